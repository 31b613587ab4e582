"""A photo is its picture: one exposure, whatever files have held it and whatever they were called."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from hldata.capture.scan.reading import Reading, Scanned
from hldata.release.identity import stable_id
from hldata.release.names import without_card
from hldata.release.schema import FileRecord
from hldata.sources.walk import File

_REFERENCE_WORDS = frozenset({"gt", "clean", "ref"})
_EDIT_MARK = re.compile(r"(?<=^img_)e(?=\d{4}$)|~\d+$|[-_ ](edit|edited|effects|enhanced(-nr|-sr)?)(-\d+)?$")
"""What iPhones, Google Photos and Lightroom add to an edited copy's name. `(1)` also marks a burst's shots."""


@dataclass(eq=False)
class Photo:
    """`reading` is that of its working copy, or None if that is lost. `files` are those of today that hold it."""

    id: str
    name: str
    first_name: str
    source: str
    checksums: list[str]
    fingerprint: str
    reading: Reading | None
    scene_id: str | None = None
    subject_id: str | None = None
    files: list[Scanned] = field(default_factory=list)

    @classmethod
    def released(cls, row: FileRecord, reading: Reading | None) -> "Photo":
        assert row.photo_id
        return cls(
            id=row.photo_id,
            name=row.source_file,
            first_name=row.first_name or row.source_file,
            source=row.source or "",
            checksums=list(row.checksums or ()),
            fingerprint=row.fingerprint or (reading.fingerprint if reading else ""),
            reading=reading,
            scene_id=row.scene_id,
            subject_id=row.subject_id,
        )

    @classmethod
    def new(cls, file: File, reading: Reading) -> "Photo":
        """It is named once all of today's files are known."""
        checksums = [reading.checksum]
        return cls(stable_id(reading.checksum), "", "", file.source, checksums, reading.fingerprint, reading)

    def take_pixels_from(self, reading: Reading) -> None:
        """Work from another of its files from now on."""
        self.checksums = list(dict.fromkeys([reading.checksum, *self.checksums]))
        self.reading, self.fingerprint = reading, reading.fingerprint

    def was_called(self, file: File) -> bool:
        return file.name in (self.name, without_card(self.name))


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, or that under the first free `card-N`. It is then added to `taken`."""
    free, card = name, 1
    while free in taken:
        card += 1
        free = f"card-{card}/{name}"
    taken.add(free)
    return free


def stem_of(name: str) -> str:
    """A file's name with its folders, in lower case and without its extension."""
    return str(PurePosixPath(name.lower()).with_suffix(""))


def unedited_stem(name: str) -> str | None:
    """The `stem_of` the original, if `name` is that of an edited copy."""
    path = PurePosixPath(stem_of(name))
    plain, marks = _EDIT_MARK.subn("", path.name)
    return str(path.parent / plain) if marks else None


def is_named_reference(name: str) -> bool:
    return not _REFERENCE_WORDS.isdisjoint(re.findall(r"[^\W\d_]+", PurePosixPath(name).stem.lower()))


def is_filed_as_reference(name: str) -> bool:
    return re.sub(r"[\W_]", "", PurePosixPath(name).parent.name.lower()) in {*_REFERENCE_WORDS, "groundtruth"}
