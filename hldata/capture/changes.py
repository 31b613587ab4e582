"""What judging a release again would change, in words."""

from collections.abc import Mapping

from hldata.release.schema import FileRecord


def _verdict(file: FileRecord) -> str:
    return f"rejected as {file.reason}" if file.status == "rejected" else file.status


def changes(before: Mapping[str, FileRecord], after: Mapping[str, FileRecord]) -> list[str]:
    """A line for each released photo that differs. Both have rows by the photo's id."""
    lines = []
    for old, new in ((old, after[key]) for key, old in before.items()):
        differences = [
            f"{was} becomes {now}" if label is None else f"{label} {was} becomes {now}"
            for label, was, now in (
                (None, _verdict(old), _verdict(new)),
                ("scene", old.scene_id, new.scene_id),
                ("subject", old.subject_id, new.subject_id),
                ("split", old.split, new.split),
            )
            if was != now
        ]
        lines += [f"{new.source_file}: {'; '.join(differences)}."] if differences else []
    return lines
