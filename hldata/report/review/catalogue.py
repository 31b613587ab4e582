"""A release's shots, by scene, as its tables have them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from hldata.imaging.geometry import Frame
from hldata.release.decisions import Decisions
from hldata.release.facts import fact_columns
from hldata.release.identity import stable_id
from hldata.release.ledger import photos_of, read_ledger
from hldata.release.names import loosely
from hldata.release.reader import Release
from hldata.release.scene_names import SceneNames
from hldata.release.schema import MANIFEST, FileRecord, Sample
from hldata.release.sheet import Sheet
from hldata.report.review.doubt import Doubt, doubt_of
from hldata.settings import FrameSettings

NO_SCENE = "none"
"""Stands for the scene of the files that could not be used at all."""
_BULKY = ("tone", "parameters", "words")
_COLUMNS = [field.name for field in fields(Sample) if field.name not in _BULKY and "sha256" not in field.name]


@dataclass(frozen=True, eq=False)
class Shot:
    """A photo, or a synthetic sample. `sample` is its row of the manifest, or empty."""

    id: str
    name: str
    scene_id: str
    file: FileRecord
    sample: dict[str, Any]

    @property
    def status(self) -> str:
        return self.file.status

    @cached_property
    def doubt(self) -> Doubt:
        return doubt_of(self.file.reason, self.sample)


@dataclass(frozen=True, eq=False)
class Scene:
    """Its `shots` are the reference, and then the others from the least certain."""

    id: str
    shots: list[Shot]

    @property
    def reference(self) -> Shot | None:
        return self.shots[0] if self.shots[0].status == "reference" else None

    @cached_property
    def kept(self) -> list[Shot]:
        return [shot for shot in self.shots if shot.sample]

    @cached_property
    def pairs(self) -> list[Shot]:
        return [shot for shot in self.kept if shot.sample["target"]]


def _photos(ledger: list[FileRecord], samples: dict[str, dict[str, Any]]) -> Iterator[Shot]:
    for key, file in photos_of(ledger).items():
        yield Shot(key, file.source_file, file.scene_id or NO_SCENE, file, samples.get(key, {}))
    for file in ledger:
        if file.status == "rejected" and not file.photo_id:
            yield Shot(stable_id(NO_SCENE, file.source_file), file.source_file, NO_SCENE, file, {})


def _sample_alone(row: dict[str, Any]) -> Shot:
    place = {column: row[column] for column in ("scene_id", "subject_id", "split", "source")}
    file = FileRecord(source_file=row["source_file"] or "", status="input", photo_id=row["id"], **place)
    return Shot(row["id"], row["source_file"] or row["id"], row["scene_id"], file, row)


class Catalogue:
    """`scenes` come least certain first. Only a release that `is_ingested` can be cut anew."""

    def __init__(self, release: Release) -> None:
        self.release, header = release, release.header
        self.is_ingested = header.command == "ingest"
        self.edition = stable_id(header.checksums)
        ledger, samples = read_ledger(release), {row["id"]: row for row in release.rows(MANIFEST, _COLUMNS)}
        shots = _photos(ledger, samples) if self.is_ingested else map(_sample_alone, samples.values())
        self.shots = {shot.id: shot for shot in shots}
        self.scenes = {scene.id: scene for scene in self._scenes()}
        self.stored_columns = set(fact_columns(row["facts"] for row in samples.values()))
        self._ledger, self._samples = ledger, samples
        files, ids = (ledger, []) if header.maker == "ingest" else ([], list(samples))
        self.decisions = Decisions(Sheet(release.path), header, files, ids)

    def _scenes(self) -> list[Scene]:
        members = defaultdict(list)
        for shot in sorted(self.shots.values(), key=lambda shot: (shot.status != "reference", -shot.doubt.degree)):
            members[shot.scene_id].append(shot)
        scenes = [Scene(scene_id, shots) for scene_id, shots in members.items()]
        return sorted(scenes, key=lambda scene: -max(shot.doubt.degree for shot in scene.shots))

    @cached_property
    def frame(self) -> Frame:
        return Frame.of(FrameSettings.over(self.release.header.settings, {}))

    @cached_property
    def scene_names(self) -> SceneNames:
        return SceneNames(self._samples.values(), self._ledger, self.release.header)

    @cached_property
    def file_names(self) -> dict[str, str]:
        """By a shot's id, its name and those of its copies, as they are searched."""
        names = {key: loosely(shot.name) for key, shot in self.shots.items()}
        for file in self._ledger:
            if file.status == "duplicate" and file.photo_id in names:
                names[file.photo_id] += f"\n{loosely(file.source_file)}"
        return names

    @cached_property
    def sheet_names(self) -> dict[str, str]:
        """By its id, what a shot is called in `decisions.csv`."""
        is_named = self.release.header.maker == "ingest"
        return {key: shot.name if is_named else key for key, shot in self.shots.items()}
