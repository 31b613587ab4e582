"""A release's ledger as typed rows, whichever hldata wrote it."""

import re
from dataclasses import dataclass, replace

from hldata.files import WORK
from hldata.release.identity import stable_id
from hldata.release.reader import Release
from hldata.release.schema import LEDGER, MANIFEST, FileRecord
from hldata.release.workspace import Workspace


def read_ledger(release: Release) -> list[FileRecord]:
    # hldata 0.2 listed withdrawn files by name.
    files = [FileRecord.of(row) for row in release.rows(LEDGER) if row["reason"] != "withdrawn"]
    if not any(file.scene_id and not file.subject_id for file in files):
        return files
    return _from_0_2(release, files)


def photos_of(files: list[FileRecord]) -> dict[str, FileRecord]:
    """By its id, each photo's own row, as against those of its duplicates."""
    return {file.photo_id: file for file in files if file.photo_id and file.status != "duplicate"}


def stand_in_id(name: str) -> str:
    """The id of a photo of which hldata 0.2 has left nothing but the name."""
    return stable_id("file", name)


def stand_in_subject(scene_id: str | None) -> str:
    """The subject of a scene without samples, which hldata 0.2 did not record."""
    return stable_id("subject", scene_id)


@dataclass(frozen=True)
class _Named:
    name: str


@dataclass(frozen=True)
class _Entry:
    """A photo in the inventory that hldata 0.2 kept in the working folder."""

    source: str
    shot: _Named | None
    checksum: str | None
    subject_id: str | None


def _from_0_2(release: Release, files: list[FileRecord]) -> list[FileRecord]:
    """Fill in the columns that hldata 0.2 did not write, from the manifest and from its inventory if that is there."""
    samples = list(release.rows(MANIFEST, ["id", "scene_id", "subject_id", "source", "source_file"]))
    scenes = {row["scene_id"]: row for row in samples}

    def with_scene(file: FileRecord) -> FileRecord:
        sample = scenes.get(file.scene_id, {})
        subject_id = sample.get("subject_id") or stand_in_subject(file.scene_id)
        return replace(file, subject_id=subject_id, source=sample.get("source")) if file.scene_id else file

    files = list(map(with_scene, files))
    if release.header.maker != "ingest":
        return files
    entries = Workspace(release.path / WORK).load("inventory.json", list[_Entry]) or []
    inventory = {entry.shot.name: entry for entry in entries if entry.shot}
    ids = {file.source_file: stand_in_id(file.source_file) for file in files if file.scene_id}
    ids |= {name: stable_id(entry.checksum) for name, entry in inventory.items()}
    ids |= {row["source_file"]: row["id"] for row in samples}

    def with_photo(file: FileRecord) -> FileRecord:
        name = file.source_file
        if original := re.fullmatch(r"The (?:same bytes as|raw file of) (.*)\.", file.message or "", re.DOTALL):
            return replace(file, photo_id=ids.get(original[1]))
        if not file.scene_id:
            return file
        if entry := inventory.get(name):
            subject_id = entry.subject_id or file.subject_id
            file = replace(file, subject_id=subject_id, source=entry.source, checksums=[str(entry.checksum)])
        return replace(file, photo_id=ids[name], first_name=name)

    return list(map(with_photo, files))
