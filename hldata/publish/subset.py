"""The `subset` command."""

from typing import Any

from hldata.errors import HldataError
from hldata.release.folder import PathArg, as_paths, write_atomically
from hldata.release.identity import stable_id
from hldata.release.images import ROLES
from hldata.release.reader import Release
from hldata.release.rejections import rejected_samples
from hldata.release.schema import LEDGER, MANIFEST, FileRecord, Sample
from hldata.release.summary import Summary
from hldata.release.writer import write_release
from hldata.settings import SubsetSettings


def _choose(release: Release, settings: SubsetSettings, withdrawn: frozenset[str]) -> set[str]:
    """Scene by scene, so that an unlabelled shot keeps its partners. The choice only grows with the counts."""
    rows = release.rows(MANIFEST, ["id", "scene_id", "subject_id", "split", "target"])
    rejected = rejected_samples(release)
    offered = [row for row in rows if settings.on in (None, row["split"]) and row["subject_id"] not in withdrawn]
    offered = [row for row in offered if row["id"] not in rejected]
    offered.sort(key=lambda row: (stable_id(settings.seed, row["scene_id"]), row["id"]))
    chosen: set[str] = set()
    for what, count in (("labelled", settings.pairs), ("unlabelled", settings.unlabelled)):
        ids = [row["id"] for row in offered if bool(row["target"]) == (what == "labelled")]
        if (count or 0) > len(ids):
            where = f" in {settings.on}" if settings.on else ""
            raise HldataError(
                f"{release.path} has {len(ids)} {what} samples{where}, not {count}. Add some, or ask for fewer."
            )
        chosen.update(ids[:count])
    return chosen


def subset(release: PathArg, out: PathArg, **options: Any) -> Summary:
    """Copy exact numbers of a release's samples into a new release. `options` are the fields of `SubsetSettings`."""
    settings, source, (folder,) = SubsetSettings.parse(options), Release(release), as_paths(out)
    source.check_tables()
    with write_release(folder, [source.path], "subset") as writer:
        chosen, scenes = _choose(source, settings, writer.withdrawn), set()
        for row in source.rows(MANIFEST):
            if row["id"] in chosen:
                for role in filter(row.get, ROLES):
                    data = source.read_checked(row[role], row[f"{role}_sha256"])
                    write_atomically(folder / role / row[role].rpartition("/")[2], data)
                writer.add([Sample.of(row)])
                scenes.add(row["scene_id"])
        writer.add(files=(FileRecord.of(row) for row in source.rows(LEDGER) if row["scene_id"] in scenes))
        writer.info |= {name: source.info[name] for name in ("licence", "sources", "settings")}
        writer.info["subset"] = settings.model_dump() | {"of": source.maker}
    return writer.summary
