"""Find the photo that each of today's files holds: one of the release's, or a new one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from hldata.capture.scan.copies import grain_agrees, same_time, weigh
from hldata.capture.scan.names import is_named_reference, stem_of, unedited_stem
from hldata.capture.scan.photos import Photo
from hldata.capture.scan.reading import Reading, Scanned, is_withdrawn
from hldata.imaging.fingerprint import FingerprintIndex
from hldata.imaging.geometry import Frame
from hldata.release.identity import stable_id
from hldata.release.ledger import stand_in_id
from hldata.release.withdrawals import Withdrawals
from hldata.release.workspace import Workspace
from hldata.sources.walk import File, natural_key

_MOST_WEIGHED = 4
"""Of the photos that a file looks like. A tripod can give dozens, and weighing one may decode both."""


def _best_first(scanned: Scanned) -> tuple[object, ...]:
    """Of several new files that hold one photo, the one nearest the camera's own gives the pixels and the id."""
    reading, name = scanned.reading, scanned.file.name
    assert reading
    area, coarseness = reading.size[0] * reading.size[1], sum(reading.steps or ())
    is_edit = bool(unedited_stem(name))
    return bool(scanned.problem), is_edit, -area, not reading.taken, coarseness, len(name), natural_key(name)


def _is_retimed(reading: Reading, stored: Reading) -> bool:
    """Whether the very same pixels have a corrected capture time, by which later copies will be known."""
    return reading.fingerprint == stored.fingerprint and same_time(reading, stored) is False


@dataclass
class Recogniser:
    """`photos` start as the release's, and gain today's. With `follow_turns`, a turned file turns its photo."""

    photos: list[Photo]
    withdrawn: Withdrawals
    work: Workspace
    frame: Frame
    follow_turns: bool
    withdrawn_files: list[File] = field(default_factory=list)
    unusable: list[Scanned] = field(default_factory=list)
    turned: list[File] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.by_checksum = {checksum: photo for photo in self.photos for checksum in photo.checksums}
        self._by_id = {photo.id: photo for photo in self.photos}
        self._by_stem = {stem_of(photo.name): photo for photo in self.photos}
        self._edits = {stem: photo for photo in self.photos if (stem := unedited_stem(photo.name))}
        self._by_bare_name: defaultdict[str, list[Photo]] = defaultdict(list)
        self._by_moment: defaultdict[tuple[str | None, str | None], list[Photo]] = defaultdict(list)
        for photo in self.photos:
            self._by_bare_name[PurePosixPath(photo.name).name].append(photo)
            if photo.reading:
                self._by_moment[photo.reading.camera, photo.reading.taken].append(photo)

    def add(self, files: list[Scanned]) -> None:
        """Files that are known by their bytes come first, so that it is known which originals are still there."""
        unknown = []
        for scanned in files:
            if not scanned.reading:
                self.unusable.append(scanned)
            elif photo := self.by_checksum.get(scanned.reading.checksum):
                self._attach(scanned, photo)
            else:
                unknown.append(scanned)
        self._add_unknown(sorted(self._not_withdrawn(unknown), key=_best_first))

    def _not_withdrawn(self, files: list[Scanned]) -> list[Scanned]:
        """A withdrawal of hldata 0.2 knows only a file's bytes, and gains its picture when that file is seen."""
        readings = [(scanned, scanned.reading) for scanned in files if scanned.reading]
        seen = [reading.fingerprint for _, reading in readings if self.withdrawn.has_file(reading.checksum)]
        self.withdrawn = self.withdrawn.with_pictures(each for each in seen if not self.withdrawn.has_picture(each))
        gone = {scanned.file for scanned, reading in readings if is_withdrawn(self.withdrawn, scanned.file, reading)}
        self.withdrawn_files += gone
        return [scanned for scanned in files if scanned.file not in gone]

    def _add_unknown(self, files: list[Scanned]) -> None:
        owners: list[Photo | None] = [photo for photo in self.photos if photo.fingerprint]
        readings = [scanned.reading for scanned in files if scanned.reading]
        index = FingerprintIndex([each.fingerprint for each in (*owners, *readings) if each])
        unwiped = self._unwiped_folders()
        for scanned, reading in zip(files, readings, strict=True):
            founded = None
            if photo := self.by_checksum.get(reading.checksum):
                self._attach(scanned, photo)
            elif copied := self._original_of(scanned, index, owners):
                self._attach(scanned, *copied)
            elif photo := self._edit_partner(scanned.file, reading) or self._same_exposure(scanned, reading):
                self._attach(scanned, photo)
            elif scanned.problem:
                self.unusable.append(scanned)
            elif photo := self._edited(scanned.file, reading, unwiped):
                photo.checksums = []
                photo.take_pixels_from(reading)
                self._attach(scanned, photo)
            elif photo := self._by_id.get(stable_id(reading.checksum)) or self._known_only_by_name(scanned.file):
                self._attach(scanned, photo)
            else:
                self.photos.append(founded := Photo.new(scanned.file, reading))
                self._by_moment[reading.camera, reading.taken].append(founded)
                self._attach(scanned, founded)
            owners.append(founded)

    def _original_of(
        self, scanned: Scanned, index: FingerprintIndex, owners: list[Photo | None]
    ) -> tuple[Photo, int] | None:
        """The photo that a file is a copy of, and the quarter turns that lead to it."""
        assert scanned.reading
        reading, matches = scanned.reading, index.matches(scanned.reading.fingerprint)
        alike = [(photo, match) for match in matches if match.number < len(owners) and (photo := owners[match.number])]

        def unlikeliness(photo: Photo, error: float) -> tuple[bool, ...]:
            is_same_time = photo.reading and same_time(reading, photo.reading)
            return error > 0, not is_same_time, not photo.was_called(scanned.file)

        alike.sort(key=lambda each: unlikeliness(each[0], each[1].error))
        weighed = [
            (weigh(scanned, photo, match, self.work, self.frame), photo, match.turns)
            for photo, match in alike[:_MOST_WEIGHED]
        ]
        copies = [each for each in weighed if each[0].is_copy]
        return max(copies, key=lambda each: each[0].strength)[1:] if copies else None

    def _edit_partner(self, file: File, reading: Reading) -> Photo | None:
        """The photo that a file is named as the edit or the original of, if their times, or else looks, agree."""
        photo = self._by_stem.get(unedited_stem(file.name) or "") or self._edits.get(stem_of(file.name))
        if not (photo and photo.reading):
            return None
        agree = same_time(reading, photo.reading)
        if agree is None:
            agree = FingerprintIndex([photo.fingerprint]).resembles(reading.fingerprint)
        return photo if agree else None

    def _same_exposure(self, scanned: Scanned, reading: Reading) -> Photo | None:
        """An edit may change the looks and the name, but keeps the capture time and the sensor's grain."""
        photos = self._by_moment[reading.camera, reading.taken][-_MOST_WEIGHED:] if reading.taken else []
        agreeing = (photo for photo in photos if grain_agrees(scanned, photo, 0, self.work, self.frame, is_edit=True))
        return next(agreeing, None)

    def _unwiped_folders(self) -> set[PurePosixPath]:
        """Those in which most of the release's photos still lie."""
        balance = Counter[PurePosixPath]()
        for photo in self.photos:
            balance[PurePosixPath(photo.name).parent] += 1 if photo.files else -1
        return {folder for folder, surplus in balance.items() if surplus > 0}

    def _edited(self, file: File, reading: Reading, unwiped: set[PurePosixPath]) -> Photo | None:
        """Another picture under a photo's name is an edit of it only if all says that it is not from another card."""
        for photo in self._absent_namesakes(file):
            in_place = photo.was_called(file) and PurePosixPath(photo.name).parent in unwiped
            stored = photo.reading
            if in_place and stored and same_time(reading, stored) and reading.camera == stored.camera:
                return photo
        return None

    def _known_only_by_name(self, file: File) -> Photo | None:
        """Of a release of hldata 0.2 that has lost its working folder."""
        for photo in self._absent_namesakes(file):
            in_place = photo.source == file.source if photo.source else photo.was_called(file)
            if in_place and not photo.checksums and photo.id == stand_in_id(photo.name):
                return photo
        return None

    def _absent_namesakes(self, file: File) -> list[Photo]:
        """Those with the very same name come first."""
        absent = [photo for photo in self._by_bare_name[PurePosixPath(file.name).name] if not photo.files]
        return sorted(absent, key=lambda photo: not photo.was_called(file))

    def _attach(self, scanned: Scanned, photo: Photo, turns: int = 0) -> None:
        assert scanned.reading
        reading, stored = scanned.reading, photo.reading
        photo.files.append(scanned)
        self._by_stem[stem_of(scanned.file.name)] = photo
        is_edit = bool(unedited_stem(scanned.file.name))
        is_larger = stored is not None and min(reading.size) > min(stored.size) and not is_edit
        is_retimed = stored is not None and len(photo.files) == 1 and _is_retimed(reading, stored)
        is_original = self._edits.get(stem_of(scanned.file.name)) is photo and reading.checksum not in photo.checksums
        is_better = is_original or (self.follow_turns if turns else is_larger or is_retimed)
        if not scanned.problem and (stored is None or is_better):
            photo.take_pixels_from(reading)
        elif turns:  # Its bytes are not remembered, so that the turn is seen again.
            self.turned += [scanned.file] if len(photo.files) == 1 else []
            return
        self.remember(reading.checksum, photo)

    def remember(self, checksum: str, photo: Photo) -> None:
        if checksum not in photo.checksums:
            photo.checksums.append(checksum)
        self.by_checksum[checksum] = photo


def main_file(photo: Photo) -> Scanned:
    """Of today's files that hold a photo, the one that names it. The others are its duplicates."""

    def rank(scanned: Scanned) -> tuple[object, ...]:
        name, is_in_use = scanned.file.name, scanned.reading == photo.reading
        return (
            not is_named_reference(name),
            bool(unedited_stem(name)) and not is_in_use,
            not photo.was_called(scanned.file),
            not is_in_use,
            len(name),
            natural_key(name),
        )

    return min(photo.files, key=rank)
