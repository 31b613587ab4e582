"""The only way to change a release: lock, read, change, commit. It is whole, or plainly unfinished, at every moment.

Images go straight to their final names. The tables and `release.json` are written aside and committed together by one
rename. Only then are unused images and working files deleted.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

import hldata
from hldata.errors import HldataError, LossError
from hldata.files import WORK, checksum, files_under, write_atomically
from hldata.outputs import COMMITTED, check_output, claimed, current, locked
from hldata.receipts import Receipt
from hldata.release import scene_names
from hldata.release.csv_file import CsvFile
from hldata.release.facts import Facts
from hldata.release.images import ROLES, ImageStore
from hldata.release.info import INFO, Info, renamed
from hldata.release.losses import Fate
from hldata.release.page import ReleasePage
from hldata.release.pins import refuse_unasked_moves
from hldata.release.reader import Release
from hldata.release.scene_names import SceneNames
from hldata.release.scene_sheet import SCENES, SceneSheet
from hldata.release.schema import LEDGER, MANIFEST, PAGE, FileRecord, Sample, Split
from hldata.release.sheet import DECISIONS, Sheet
from hldata.release.summary import Summary
from hldata.release.tables import TableWriter
from hldata.release.withdrawals import Withdrawals
from hldata.release.workspace import Workspace

_STAGING, _RECEIPT = "staging", "receipt"
_UNUSED = "unused"
"""Committed with the tables: the files to delete. If a command is killed before it has, the next one does."""
_OWN_WORK = re.compile(r"(copies|memo)/[\w.]+|receipt|unfinished|(seen|paths|inventory|finished)\.json|[\w.]+\.part")
_SUMMARY = TypeAdapter(tuple[Summary], config={"defer_build": True})


class Store:
    """A change to a release, from `changing`. Nothing counts until `commit`.

    `earlier` is the release as it was when the lock was taken. `info` and `withdrawn` start as its own, and every row
    that is to stay must be added again.
    """

    def __init__(self, root: Path, command: str, earlier: Release | None, work: Workspace) -> None:
        self.root, self.earlier, self.work = root, earlier, work
        self.info = earlier.header.model_copy(deep=True) if earlier is not None else Info.empty(command)
        self.withdrawn = Withdrawals.of(self.info)
        self.images = ImageStore(root.absolute())
        self.summary = Summary(root)
        self._staging = work.folder / _STAGING
        self._manifest = TableWriter(self._staging / MANIFEST, Sample)
        self._ledger = TableWriter(self._staging / LEDGER, FileRecord)
        self._page = ReleasePage()
        self._fates: dict[str, Fate] = {}
        self._images_used, self._scenes, self._subjects = set[str](), set[str](), set[str]()
        self._sources: set[tuple[str, str]] = set()
        """The samples' sources, each as it was given and as it is called."""
        self.pins: dict[str, Split] = {}

    def add(self, samples: Iterable[Sample] = (), files: Iterable[FileRecord] = ()) -> None:
        summary = self.summary
        for sample in samples:
            self._manifest.append(sample)
            self._page.add(sample)
            self._images_used.update(filter(None, (sample.input, sample.target, sample.mask)))
            self._scenes.add(sample.scene_id)
            self._subjects.add(sample.subject_id)
            if self.earlier is not None:
                self._fates[sample.id] = Fate(sample.split, bool(sample.target))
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

    def follow_scene_sheet(self) -> None:
        """Once all rows are added, give them the splits and sources of `scenes.csv`, and bind its names.

        Raises for rows of the sheet that are unclear, or at odds now that subjects have been joined.
        """
        if self.earlier is None or not (rows := (sheet := SceneSheet(self.earlier.path)).rows()):
            self.info.scene_bindings = {}
            return
        samples, ledger = self._manifest.take_back(), self._ledger.take_back()
        files = list(map(FileRecord.of, ledger(None)))
        before, now = SceneNames.of(self.earlier), SceneNames(samples(scene_names.COLUMNS), files, self.info)
        names = [name for row in rows for name in row.names]
        now.bindings = before.carried_to(now, before.bind(names))  # A row means the names of its own time.
        facts = Facts(sheet, now)
        splits = {row["subject_id"]: row["split"] for row in self.earlier.rows(MANIFEST, ["subject_id", "split"])}
        refuse_unasked_moves(sheet, before, now, splits)
        self.pins, self.info.scene_bindings = facts.pins, now.bind(name for name in names if not now.is_id(name[1]))
        self._page, self.summary.samples = ReleasePage(), 0
        for counter in (self.summary.kinds, self.summary.splits, self.summary.references):
            counter.clear()
        for row in samples(None):
            said = facts.applied(row)
            self._sources.add((row["source"], said["source"]))
            self.add([Sample.of(row | {"split": said["split"], "source": said["source"]})])
        for file in files:
            self._ledger.append(replace(file, split=file.split and self.pins.get(str(file.subject_id), file.split)))

    def fate_of(self, released: dict[str, Any]) -> Fate | None:
        """What the rows added so far make of a row of the earlier manifest. A move that is pinned is no loss."""
        fate = self._fates.get(released["id"])
        return replace(fate, split=released["split"]) if fate and released["subject_id"] in self.pins else fate

    def receipt(self, *asked: object) -> Receipt:
        rows = [(row.file, row.verdict, row.scene, row.same_subject, row.window) for row in Sheet(self.root).rows()]
        facts = [(row.names, row.values) for row in SceneSheet(self.root).rows()]
        return Receipt(self.work.folder / _RECEIPT, self.root, (*asked, rows, facts))

    def already_done(self, receipt: Receipt) -> Summary | None:
        """The last run's summary, if nothing has changed since."""
        result = receipt.result()
        return replace(_SUMMARY.validate_json(result)[0], path=self.root, unchanged=True) if result else None

    def record_done(self, receipt: Receipt) -> None:
        """A run that met an unreadable file is not done: that file is to be tried again."""
        if not self.summary.reasons["unreadable"]:
            receipt.write(_SUMMARY.dump_json((replace(self.summary, path=None),)))

    def commit(self, *, keep: Callable[[str], bool] = lambda _: False, sheets: Iterable[CsvFile] = ()) -> None:
        """`keep` says which working files are still needed, by name. The `sheets` replace the release's."""
        self._manifest.close()
        self._ledger.close()
        info, staging = self.info, self._staging
        info.tool_version, info.samples = hldata.__version__, self.summary.samples
        if self._sources:
            info.sources = renamed(info.sources, self._sources)
        for draft in staging.glob("*.draft"):
            draft.unlink()
        info.withdrawn, info.withdrawn_pictures = sorted(self.withdrawn.marks), list(self.withdrawn.pictures)
        (staging / PAGE).write_bytes(self._page.render(info, self.summary, self.root).encode(errors="backslashreplace"))
        info.checksums = {name: checksum(staging / name) for name in (MANIFEST, LEDGER, PAGE)}
        unused = [*self.images.unused(self._images_used), *_unused_work(self.work.folder, keep)]
        (staging / _UNUSED).write_text("\n".join(unused))
        _commit(self.root, info, sheets)

    @contextmanager
    def _open(self) -> Iterator["Store"]:
        shutil.rmtree(self._staging, ignore_errors=True)
        for folder in (self._staging, *(self.root / role for role in ROLES)):
            folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, self._staging, ignore_errors=True)
            cleanup.callback(self._manifest.abandon)
            cleanup.callback(self._ledger.abandon)
            yield self


def _commit(root: Path, info: Info, sheets: Iterable[CsvFile]) -> None:
    """Add these to what is staged, and make it all count at once."""
    staging = root / WORK / _STAGING
    write_atomically(staging / INFO, info.to_bytes())
    for sheet in sheets:
        write_atomically(staging / sheet.path.name, sheet.to_bytes())
    staging.rename(root / WORK / COMMITTED)
    _move_into_place(root)


def _move_into_place(root: Path) -> None:
    for name in (MANIFEST, LEDGER, PAGE, DECISIONS, SCENES, INFO):
        with suppress(FileNotFoundError):
            (root / WORK / COMMITTED / name).replace(root / name)
    if (unused := root / WORK / COMMITTED / _UNUSED).exists():
        _delete(root, unused.read_text().splitlines())
    shutil.rmtree(root / WORK / COMMITTED, ignore_errors=True)


def _unused_work(work: Path, keep: Callable[[str], bool]) -> list[str]:
    return [f"{WORK}/{name}" for name, _ in files_under(work) if _OWN_WORK.fullmatch(name) and not keep(name)]


def _delete(root: Path, names: list[str]) -> None:
    for name in names:
        if ".." not in name and name.startswith((WORK, *ROLES)):
            (root / name).unlink(missing_ok=True)


def _existing(root: Path) -> Release | None:
    if not current(root, INFO).exists():
        return None
    release = Release(root)
    release.check_tables()
    return release


@contextmanager
def changing(root: Path, command: str, reads: Sequence[Path] = ()) -> Iterator[Store]:
    """Lock the release that `command` writes in `root`. If the block fails, any earlier release is as it was."""
    with claimed(root, command, reads, keep_work=True) as work:
        _move_into_place(root)
        store = Store(root, command, _existing(root), Workspace(work.absolute()))
        work_before = {name for name, _ in files_under(work)}
        try:
            with store._open():
                yield store
        except HldataError as error:
            if (kept := _existing(root)) is not None:
                used = {row[role] for row in kept.rows(MANIFEST, list(ROLES)) for role in ROLES}
                _delete(root, store.images.unused(used))
            elif not any(path for role in ROLES for path in (root / role).iterdir()):
                for folder in (WORK, *ROLES):
                    shutil.rmtree(root / folder, ignore_errors=True)
                raise
            if isinstance(error, LossError):  # After other errors, the working files spare the next try some work.
                _delete(root, _unused_work(work, work_before.__contains__))
            raise


@contextmanager
def deciding(root: Path) -> Iterator[tuple[Info, Sheet]]:
    """Lock a release to change only `decisions.csv`, and the bindings in its info. Both are saved after the block."""
    with locked(root) as work:
        _move_into_place(root)
        info, sheet = Release(root).header, Sheet(root)
        yield info, sheet
        _commit_sheet(work, info, sheet)


def _commit_sheet(work: Path, info: Info, sheet: CsvFile) -> None:
    shutil.rmtree(work / _STAGING, ignore_errors=True)
    (work / _STAGING).mkdir()
    _commit(work.parent, info, [sheet])


def set_facts(root: Path, changes: Mapping[str, Mapping[str, str | None]]) -> Facts:
    """Write values into `scenes.csv`, by the name of a scene, subject or folder. None empties a cell.

    Returns what the sheet then says. A change that would leave it unclear or at odds raises, and is not saved.
    """
    with locked(root) as work:
        _move_into_place(root)
        release, sheet = Release(root), SceneSheet(root)
        sheet.set_values(changes)
        facts = Facts(sheet, SceneNames.of(release))
        _commit_sheet(work, release.header, sheet)
    return facts


@contextmanager
def rehearsing(root: Path, command: str, reads: Sequence[Path]) -> Iterator[Store]:
    """A store that reads the release in `root`, but writes to a temporary folder."""
    check_output(root, command, reads)
    with tempfile.TemporaryDirectory() as scratch:
        work = Workspace(Path(scratch, WORK), behind=root.absolute() / WORK)
        with Store(Path(scratch), command, _existing(root), work)._open() as store:
            yield store
