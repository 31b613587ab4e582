"""Every file that a release has been given. Ingest adds: a photo stays after its card is wiped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hldata.capture.scan.photos import Photo, unused_name
from hldata.capture.scan.reading import Scanned, stored_reading
from hldata.capture.scan.recognition import Recogniser, main_file
from hldata.capture.scan.scanner import Scanner
from hldata.errors import HldataError
from hldata.imaging.geometry import Frame
from hldata.parallel import Workers
from hldata.release.ledger import photos_of
from hldata.release.names import without_card
from hldata.release.schema import FileRecord
from hldata.release.store import Store
from hldata.release.withdrawals import companions
from hldata.sources.walk import File, natural_key


@dataclass(frozen=True)
class Inventory:
    """`others` are the ledger's rows for all but the photos' own files: duplicates, and what can't be used."""

    photos: list[Photo]
    others: list[FileRecord]

    @property
    def records(self) -> Iterator[FileRecord]:
        """The ledger as far as it is known before the photos are judged."""
        for photo in self.photos:
            yield (row := described(FileRecord(source_file="", status="input"), photo))
            yield from (replace(row, source=scanned.file.source) for scanned in photo.files)
        yield from self.others


def described(outcome: FileRecord, photo: Photo) -> FileRecord:
    """A photo's row in the ledger."""
    return replace(
        outcome,
        source_file=photo.name,
        photo_id=photo.id,
        scene_id=photo.scene_id,
        subject_id=photo.subject_id,
        source=photo.source,
        first_name=photo.first_name,
        checksums=photo.checksums,
        fingerprint=photo.fingerprint,
    )


def released_photos(ledger: list[FileRecord], store: Store, frame: Frame) -> list[Photo]:
    return [
        Photo.released(row, stored_reading(store.work, frame, row.checksums[0]) if row.checksums else None)
        for row in photos_of(ledger).values()
    ]


def take_inventory(
    files: list[File], ledger: list[FileRecord], store: Store, frame: Frame, workers: Workers, *, follow_turns: bool
) -> Inventory:
    """The release's earlier `ledger` with today's `files` merged in."""
    found = Recogniser(released_photos(ledger, store, frame), store.withdrawn, store.work, frame, follow_turns)
    scanner = Scanner(found, workers)
    scanner.scan([file for file in files if file.is_image])
    _check_none_lost(found.photos)
    scanner.save()
    store.withdrawn = found.withdrawn
    if found.turned:
        note = f"{len(found.turned)} photos, such as {found.turned[0].name}, have been turned since they were ingested."
        store.summary.notes.append(f"{note} Add --force to turn them in the release too.")

    unused = [*map(_complaint, found.unusable), *(file.skipped() for file in files if not file.is_image)]
    withdrawn = {file.name for file in found.withdrawn_files}
    staying = {scanned.file.name for photo in found.photos for scanned in photo.files}
    withdrawn |= companions((row.source_file for row in unused), withdrawn, staying)
    withdrawn |= {file.name for file in files if not file.is_image and store.withdrawn.subjects_called(file.name)}
    store.summary.count_withdrawn(len(withdrawn))
    unused = [row for row in unused if row.source_file not in withdrawn]
    others = _named(found.photos, unused, _absent(ledger, found.photos, files), ledger)
    return Inventory(sorted(found.photos, key=lambda photo: natural_key(photo.first_name)), others)


def _check_none_lost(photos: list[Photo]) -> None:
    lost = [photo for photo in photos if not photo.reading]
    for scanned in (scanned for photo in lost for scanned in photo.files):
        if scanned.problem:
            raise HldataError(f"{scanned.file.name} is in this release, and would be lost. {scanned.problem.message}")
    if lost:
        raise HldataError(
            f"{len(lost)} photos of this release, such as {lost[0].name}, are not among today's sources, and have no "
            "working copy for this --size and --fit. Give all the sources, keep the earlier settings, or restore the "
            "release's .hldata folder."
        )


def _complaint(scanned: Scanned) -> FileRecord:
    assert scanned.problem
    reason, message = scanned.problem.reason, scanned.problem.message
    return FileRecord(source_file=scanned.file.name, status="rejected", reason=reason, message=message)


def _absent(ledger: list[FileRecord], photos: list[Photo], files: list[File]) -> list[FileRecord]:
    """The earlier rows that nothing of today's replaces."""
    names, gone = {file.name for file in files}, {photo.id for photo in photos if not photo.files}

    def is_absent(row: FileRecord) -> bool:
        if row.photo_id:
            return row.photo_id in gone
        return names.isdisjoint((row.source_file, without_card(row.source_file)))

    return list(filter(is_absent, ledger))


def _named(
    photos: list[Photo], unused: list[FileRecord], absent: list[FileRecord], ledger: list[FileRecord]
) -> list[FileRecord]:
    """Name today's photos, and return all other rows. A file keeps its name, and a new one gives way to an old one."""
    earlier = {(without_card(row.source_file), row.photo_id): row.source_file for row in ledger}
    earlier |= {(row.source_file, row.photo_id): row.source_file for row in ledger}
    held = [(scanned.file, photo) for photo in photos for scanned in photo.files]
    names = {file: name for file, photo in held if (name := earlier.get((file.name, photo.id)))}
    taken = {row.source_file for row in absent} | set(names.values())
    names |= {file: unused_name(file.name, taken) for file, _ in held if file not in names}
    first_names = {photo.first_name for photo in photos}
    others = [row for row in absent if not row.photo_id or row.status == "duplicate"]
    for photo in (photo for photo in photos if photo.files):
        main = main_file(photo)
        photo.name = names[main.file]
        photo.first_name = photo.first_name or unused_name(main.file.name, first_names)
        others += [_duplicate(names[each.file], photo) for each in photo.files if each is not main]
    return others + [replace(row, source_file=unused_name(row.source_file, taken)) for row in unused]


def _duplicate(name: str, photo: Photo) -> FileRecord:
    message = f"The same photo as {photo.name}."
    return FileRecord(source_file=name, status="duplicate", reason="duplicate", message=message, photo_id=photo.id)
