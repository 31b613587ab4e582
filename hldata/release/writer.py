"""The one release writer. A release is whole, or recognisably unfinished, at every moment.

Images go straight to their final names. The tables and `release.json` are written aside and committed together
by one rename, after which unused images are swept away.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import hldata
from hldata.errors import BusyError, HldataError
from hldata.release.decisions import DECISIONS
from hldata.release.folder import COMMITTED, WORK, check_apart, check_unused, checksum, locked
from hldata.release.images import ROLES, ImageStore
from hldata.release.page import ReleasePage
from hldata.release.reader import read_info
from hldata.release.schema import FORMAT, FORMAT_VERSION, INFO, LEDGER, MANIFEST, PAGE, FileRecord, Sample
from hldata.release.summary import Summary
from hldata.release.tables import TableWriter


class ReleaseWriter:
    """Collects a release's rows. Get one from `write_release`."""

    def __init__(self, root: Path, staging: Path) -> None:
        self.work = root.absolute() / WORK
        self.images = ImageStore(root.absolute())
        self.summary = Summary(root)
        self.info: dict[str, Any] = {"licence": None, "sources": [], "settings": {}}
        self._manifest = TableWriter(staging / MANIFEST, Sample)
        self._ledger = TableWriter(staging / LEDGER, FileRecord)
        self._page = ReleasePage()
        self._used: set[str] = set()
        self._scenes: set[str] = set()
        self._subjects: set[str] = set()

    @property
    def withdrawn(self) -> frozenset[str]:
        """Ids of the subjects, and of their files, that must stay out."""
        return frozenset(self.info.get("withdrawn", ()))

    def add(self, samples: Iterable[Sample] = (), files: Iterable[FileRecord] = ()) -> None:
        summary = self.summary
        for sample in samples:
            self._manifest.append(sample)
            self._page.add(sample)
            self._used.update(filter(None, (sample.input, sample.target, sample.mask)))
            self._scenes.add(sample.scene_id)
            self._subjects.add(sample.subject_id)
            summary.samples += 1
            summary.kinds[sample.kind or "unknown"] += 1
            summary.splits[sample.split] += 1
            summary.references[sample.reference_kind or "unlabelled"] += 1
        for file in files:
            self._ledger.append(file)
            summary.files[file.status] += 1
            if file.reason:
                summary.reasons[file.reason] += 1
            if file.reason not in (None, "by_decision") and file.status not in ("duplicate", "skipped"):
                summary.problems.append(file)
        summary.scenes, summary.subjects = len(self._scenes), len(self._subjects)


def check_destination(out: Path, sources: Iterable[Path], command: str) -> dict[str, Any] | None:
    """Refuse an `out` that `command` may not write. Returns the info of the release already there."""
    check_apart(out, sources)
    earlier = read_info(out)
    if earlier is None:
        check_unused(out, (DECISIONS, *ROLES) if (out / WORK).is_dir() else ())
    elif earlier["command"] != command:
        raise HldataError(f"--out {out} is a release made by {earlier['command']}. Name another folder.")
    return earlier


@contextmanager
def write_release(out: Path, sources: Sequence[Path], command: str) -> Iterator[ReleaseWriter]:
    """Commit the rows added inside the block; on an error, leave any earlier release as it was."""
    check_destination(out, sources, command)
    fresh = not out.exists()
    try:
        with locked(out) as work:
            for folder in (work / "staging", *(out / role for role in ROLES)):
                folder.mkdir(exist_ok=True)
            _move_into_place(out)
            writer = ReleaseWriter(out, work / "staging")
            if withdrawn := (read_info(out) or {}).get("withdrawn"):
                writer.info["withdrawn"] = withdrawn
            with writer._manifest, writer._ledger:
                yield writer
            _describe(writer, work / "staging", command)
            (work / "staging").rename(out / COMMITTED)
            _move_into_place(out)
            writer.images.sweep(writer._used)
    except BusyError:
        raise
    except HldataError:
        if fresh and not any((out / "input").iterdir()):
            shutil.rmtree(out, ignore_errors=True)
        raise


def _describe(writer: ReleaseWriter, staging: Path, command: str) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "tool_version": hldata.__version__}
    info = header | {"command": command, "samples": writer.summary.samples} | dict(sorted(writer.info.items()))
    (staging / PAGE).write_bytes(writer._page.render(info, writer.summary).encode(errors="backslashreplace"))
    info["checksums"] = {name: checksum(staging / name) for name in (MANIFEST, LEDGER, PAGE)}
    (staging / INFO).write_bytes((json.dumps(info, indent=2) + "\n").encode())


def _move_into_place(out: Path) -> None:
    for name in (MANIFEST, LEDGER, PAGE, INFO):
        with suppress(FileNotFoundError):
            (out / COMMITTED / name).replace(out / name)
    shutil.rmtree(out / COMMITTED, ignore_errors=True)
