"""A photo is its picture: one exposure, whatever files have held it and whatever they were called."""

from dataclasses import dataclass, field

from hldata.capture.scan.reading import Reading, Scanned
from hldata.release.identity import stable_id
from hldata.release.names import without_card
from hldata.release.schema import FileRecord
from hldata.sources.walk import File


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
