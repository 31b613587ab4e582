"""Every file that a release has ever been given. Ingest adds: a file stays listed after its card is wiped."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from hldata.capture.shots import Shot, Unusable, copy_key, read_shot
from hldata.capture.workspace import Workspace
from hldata.errors import HldataError
from hldata.imaging.geometry import Frame
from hldata.imaging.read import CRASHED, RAW_SUFFIXES, raw_capture_time
from hldata.parallel import Workers
from hldata.release.identity import stable_id
from hldata.release.schema import FileRecord
from hldata.sources.walk import File, natural_key

INVENTORY = "inventory.json"


@dataclass(frozen=True)
class Entry:
    """A file is a shot, or has a `record` that says why not. `given_as` is its name in the source, which the name in
    the release extends when an earlier card had another file of that name."""

    given_as: str
    source: str
    stamp: tuple[int, int] | None = None
    shot: Shot | None = None
    record: FileRecord | None = None
    checksum: str | None = None
    scene_id: str | None = None
    subject_id: str | None = None

    @property
    def name(self) -> str:
        return self.shot.name if self.shot else self.record.source_file if self.record else self.given_as

    def named(self, name: str) -> "Entry":
        shot, record = (
            self.shot and replace(self.shot, name=name),
            self.record and replace(self.record, source_file=name),
        )
        return replace(self, shot=shot, record=record)

    def duplicate_of(self, original: "Entry", how: str) -> "Entry":
        record = FileRecord(
            source_file=self.name, status="duplicate", reason="duplicate", message=f"{how} {original.name}."
        )
        return replace(self, shot=None, record=record, checksum=original.checksum)


def _stamp(file: File) -> tuple[int, int] | None:
    try:
        status = file.path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _is_raw(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in RAW_SUFFIXES


def _exposure_name(name: str) -> tuple[str, str]:
    """What a raw file and its JPEG share: the folder, and the name up to the suffix or a phone's `.RAW-01`."""
    path = PurePosixPath(name.lower())
    return str(path.parent), path.stem.partition(".raw-")[0]


def _at_once(raw: File, developed: Entry) -> bool:
    """Whether nothing says that they were taken at different times, by two cameras that count alike."""
    taken = developed.shot and developed.shot.taken
    return not taken or raw_capture_time(raw.path) in (None, taken[:19])


@dataclass
class Inventory:
    workspace: Workspace
    frame: Frame
    workers: Workers
    earlier: list[Entry]
    withdrawn: frozenset[str]

    def _is_stored(self, entry: Entry) -> bool:
        shot = entry.shot
        return bool(
            shot
            and shot.key == copy_key(shot.checksum, self.frame)
            and all(map(self.workspace.find, shot.stored_parts))
        )

    def _read(self, files: list[File]) -> list[Entry]:
        """Read the files that are new or changed."""
        known: dict[tuple[str, object], Entry] = {
            (entry.given_as, entry.stamp): entry for entry in self.earlier if entry.stamp and self._is_stored(entry)
        }
        entries = [
            known.get((file.name, stamp := _stamp(file)), Entry(file.name, file.source, stamp)) for file in files
        ]
        unread = [n for n, entry in enumerate(entries) if not entry.shot]
        read = partial(read_shot, self.workspace, self.frame)
        crash = Unusable("unreadable", CRASHED)
        results = self.workers.map(read, [files[n] for n in unread], "Reading", batch=4, crashed=lambda _: crash)
        for n, result in zip(unread, results, strict=True):
            if isinstance(result, Unusable):
                record = FileRecord(
                    source_file=entries[n].name, status="rejected", reason=result.reason, message=result.message
                )
                entries[n] = replace(entries[n], record=record)
            else:
                entries[n] = replace(entries[n], shot=result, checksum=result.checksum)
        return [entry.named(entry.given_as) for entry in entries]

    def _scan(self, files: list[File]) -> list[Entry]:
        """Today's files. A raw file is only decoded when it has no usable JPEG beside it."""
        entries = self._read([file for file in files if file.is_image and not _is_raw(file.name)])
        developed = {_exposure_name(entry.name): entry for entry in entries if entry.shot}
        timed = {
            (name[1], entry.shot.taken[:19]): entry
            for name, entry in developed.items()
            if entry.shot and entry.shot.taken
        }
        raws = [file for file in files if file.is_image and _is_raw(file.name)]
        twins = {raw: twin for raw in raws if (twin := developed.get(_exposure_name(raw.name))) and _at_once(raw, twin)}
        for entry in self._read([raw for raw in raws if raw not in twins]):
            twin = timed.get((_exposure_name(entry.name)[1], (entry.shot and entry.shot.taken) or ""))
            entries.append(entry.duplicate_of(twin, "The raw file of") if twin else entry)
        entries += [Entry(raw.name, raw.source).duplicate_of(twin, "The raw file of") for raw, twin in twins.items()]
        return entries + [Entry(file.name, file.source, record=file.skipped()) for file in files if not file.is_image]

    def update(self, files: list[File]) -> list[Entry]:
        """The earlier entries with today's files merged in."""
        today = [self._unless_withdrawn(entry) for entry in self._scan(files)]
        kept = [entry for entry in self._still_wanted(today) if not self._is_withdrawn(entry)]
        if lost := [entry.name for entry in kept if entry.shot and not self._is_stored(entry)]:
            raise HldataError(
                f"{len(lost)} shots of this release, such as {lost[0]}, are not among today's sources and have no "
                "working copy for this --size and --fit. Give their folders too, keep the earlier settings, or name "
                "another --out."
            )
        merged = self._with_earlier_ids(self._named_apart(today, kept))
        return _without_copies([*kept, *merged], {entry.name for entry in self.earlier if entry.shot})

    def _is_withdrawn(self, entry: Entry) -> bool:
        return bool(self.withdrawn) and not self.withdrawn.isdisjoint(map(stable_id, (entry.checksum, entry.name)))

    def _unless_withdrawn(self, entry: Entry) -> Entry:
        if not self._is_withdrawn(entry):
            return entry
        return Entry(entry.given_as, entry.source, record=FileRecord.withdrawn(entry.name))

    def _named_apart(self, today: list[Entry], kept: list[Entry]) -> Iterator[tuple[Entry, bool]]:
        """Each entry under its name in the release, and whether that had to be a new card's."""
        history = {(entry.given_as, entry.checksum): entry.name for entry in self.earlier}
        known = [history.get((entry.given_as, entry.checksum)) for entry in today]
        taken = {*known, *(entry.name for entry in kept)}
        for entry, earlier_name in zip(today, known, strict=True):
            name, card = earlier_name or entry.given_as, 1
            while not earlier_name and name in taken:
                name = f"card-{(card := card + 1)}/{entry.given_as}"
            taken.add(name)
            yield entry.named(name), card > 1

    def _with_earlier_ids(self, named: Iterator[tuple[Entry, bool]]) -> Iterator[Entry]:
        """A renamed or edited photo keeps its scene and subject."""
        by_content = {entry.checksum: entry for entry in self.earlier if entry.shot}
        by_name = {entry.given_as: entry for entry in self.earlier if entry.shot}
        for entry, from_new_card in named:
            before = by_content.get(entry.checksum) or (None if from_new_card else by_name.get(entry.given_as))
            yield (
                replace(entry, scene_id=before.scene_id, subject_id=before.subject_id, source=before.source)
                if before
                else entry
            )

    def _still_wanted(self, today: list[Entry]) -> list[Entry]:
        """The earlier entries that none of today's files is, renames or replaces."""
        present, contents = (
            {entry.given_as: entry for entry in today},
            {entry.checksum for entry in today if entry.shot},
        )
        seen_before = {(entry.given_as, entry.checksum) for entry in self.earlier}
        unwiped = Counter[str]()  # Above zero where most of a folder's earlier shots are still there.
        for entry in self.earlier:
            if entry.shot:
                unwiped[entry.shot.folder] += 1 if entry.checksum in contents else -1

        def superseded(old: Entry) -> bool:
            new = present.get(old.given_as)
            if not old.shot:
                return new is not None
            if old.checksum in contents:
                return True
            # Under the same name is either an edit of this photo, or another photo from a wiped card.
            if not (new and new.shot) or (new.given_as, new.checksum) in seen_before:
                return False
            same_moment = (new.shot.taken, new.shot.camera) == (old.shot.taken, old.shot.camera)
            return same_moment and unwiped[old.shot.folder] > 0

        return [entry for entry in self.earlier if not superseded(entry)]


def _without_copies(entries: list[Entry], released: set[str]) -> list[Entry]:
    """Of files with the same bytes one stays a shot: the one named a reference, released before, or shortest named."""
    twins = defaultdict(list)
    for entry in entries:
        if entry.shot:
            rank = (
                not entry.shot.named_reference,
                entry.name not in released,
                len(entry.name),
                natural_key(entry.name),
            )
            twins[entry.checksum].append((rank, entry))
    first = {checksum: min(ranked, key=lambda each: each[0])[1] for checksum, ranked in twins.items()}
    single = (
        entry.duplicate_of(first[entry.checksum], "The same bytes as")
        if entry.shot and first[entry.checksum] is not entry
        else entry
        for entry in entries
    )
    return sorted(single, key=lambda entry: natural_key(entry.name))
