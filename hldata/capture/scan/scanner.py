"""Read those of today's files that have to be read, and hand all to the recogniser."""

from functools import partial
from pathlib import PurePosixPath

from hldata.capture.scan.photos import Photo
from hldata.capture.scan.reading import Reading, Scanned, Unusable, read_file
from hldata.capture.scan.recognition import Recogniser
from hldata.files import checksum
from hldata.imaging.read import CRASHED, RAW_SUFFIXES, raw_capture_time
from hldata.parallel import Workers
from hldata.receipts import stamp
from hldata.sources.walk import File

SEEN = "seen.json"
"""In the working folder: the checksum of each file of the last run, by its stamp."""


def _is_raw(file: File) -> bool:
    return file.path.suffix.lower() in RAW_SUFFIXES


def _exposure_name(file: File) -> tuple[str, str]:
    """What a raw file and its JPEG share: the folder, and the name up to the suffix or a phone's `.RAW-01`."""
    path = PurePosixPath(file.name.lower())
    return str(path.parent), path.stem.partition(".raw-")[0]


def _second(photo: Photo) -> str | None:
    return photo.reading.taken[:19] if photo.reading and photo.reading.taken else None


def _hashed(file: File) -> Scanned:
    try:
        return Scanned(file, Reading(checksum(file.path), (0, 0)))
    except OSError as error:
        return Scanned(file, problem=Unusable("unreadable", f"It can't be opened ({error.strerror}); copy it again."))


def _crashed(file: File) -> Scanned:
    return Scanned(file, problem=Unusable("unreadable", CRASHED))


class Scanner:
    def __init__(self, recogniser: Recogniser, workers: Workers) -> None:
        self._recogniser, self._workers = recogniser, workers
        self._seen: dict[str, str] = recogniser.work.recall(SEEN, dict[str, str]) or {}
        self._stamps: dict[File, str] = {}

    def scan(self, images: list[File]) -> None:
        self._stamps = {file: stamp([(file.name, file.path)]) for file in images}
        self._recogniser.add(self._read([file for file in images if not _is_raw(file)]))
        self._scan_raws([file for file in images if _is_raw(file)])

    def save(self) -> None:
        held = (scanned for photo in self._recogniser.photos for scanned in photo.files)
        seen = {self._stamps[scanned.file]: scanned.reading.checksum for scanned in held if scanned.reading}
        self._recogniser.work.save(SEEN, dict[str, str], seen)

    def _unchanged(self, file: File) -> Scanned | None:
        """A file of the last run, whose photo still has its working copy, is not read."""
        known = self._seen.get(self._stamps[file], "")
        photo = self._recogniser.by_checksum.get(known)
        if not (photo and photo.reading):
            return None
        return Scanned(file, photo.reading if known == photo.reading.checksum else Reading(known, (0, 0)))

    def _read(self, files: list[File]) -> list[Scanned]:
        known = {file: scanned for file in files if (scanned := self._unchanged(file))}
        read = partial(read_file, self._recogniser.work, self._recogniser.frame, self._recogniser.withdrawn)
        unread = [file for file in files if file not in known]
        return [*known.values(), *self._workers.map(read, unread, "Reading", batch=4, crashed=_crashed)]

    def _scan_raws(self, raws: list[File]) -> None:
        """A raw file with the name and capture time of a developed photo is its duplicate, and is not decoded."""
        recogniser = self._recogniser
        developed = {_exposure_name(scanned.file): photo for photo in recogniser.photos for scanned in photo.files}
        timed = {(name, _second(photo)): photo for (_, name), photo in developed.items() if _second(photo)}
        withdrawn = set(map(_exposure_name, recogniser.withdrawn_files))
        twins, alone = dict[File, Photo](), list[File]()
        for raw in raws:
            taken, beside = raw_capture_time(raw.path), developed.get(_exposure_name(raw))
            if beside and (not taken or _second(beside) in (None, taken)):
                twins[raw] = beside
            elif elsewhere := timed.get((_exposure_name(raw)[1], taken)):
                twins[raw] = elsewhere
            elif _exposure_name(raw) in withdrawn:
                recogniser.withdrawn_files.append(raw)
            else:
                alone.append(raw)
        self._attach_raws(twins)
        recogniser.add(self._read(alone))

    def _attach_raws(self, twins: dict[File, Photo]) -> None:
        """Their checksums are kept, so that they are known when their JPEG files are gone."""
        known = [scanned for raw in twins if (scanned := self._unchanged(raw))]
        unread = [raw for raw in twins if not self._unchanged(raw)]
        for scanned in (*known, *self._workers.map(_hashed, unread, "Reading raw files", batch=4)):
            if not scanned.reading:
                self._recogniser.unusable.append(scanned)
            else:  # A raw file that was ingested before its JPEG stays the photo that it is.
                photo = self._recogniser.by_checksum.get(scanned.reading.checksum, twins[scanned.file])
                photo.files.append(scanned)
                self._recogniser.remember(scanned.reading.checksum, photo)
