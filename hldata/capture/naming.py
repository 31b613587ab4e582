"""Give scenes their ids, subjects and splits. What has been released stays, unless two subjects prove to be one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from scipy.cluster.hierarchy import DisjointSet

from hldata.capture.scan.photos import Photo
from hldata.release.identity import split_of, stable_id
from hldata.release.schema import FileRecord, Split
from hldata.settings import IngestSettings

Value = TypeVar("Value")


@dataclass(frozen=True)
class Found:
    """A scene's photos. Scenes with an equal `subject` show one, and those with an equal `split_group` may."""

    photos: list[Photo]
    subject: object
    split_group: object
    same_subject: Sequence[str] = ()
    """The ids of the photos that are said to show its subject."""


@dataclass(frozen=True)
class Place:
    scene_id: str
    subject_id: str
    split_group: str
    split: Split


@dataclass
class Naming:
    """`merged` maps the id of a released subject to that of the one that it has proved to be."""

    places: list[Place] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)
    followed: set[str] = field(default_factory=set)
    """The subjects that have left their split, since one of their split group has."""

    def notes(self, pins: Mapping[str, Split]) -> list[str]:
        """What to say of the subjects that were joined. `pins` are the splits that `scenes.csv` gives."""
        splits = {place.subject_id: place.split for place in self.places} | dict(pins)
        return [
            f"Subject {old} proved to be subject {new}, which is now in {splits[new]}."
            for old, new in self.merged.items()
        ] + [
            f"Subject {each} shares a split with them, and is now in {splits[each]}." for each in sorted(self.followed)
        ]


def _commonest(values: Iterable[Value | None]) -> list[Value]:
    return [value for value, _ in Counter(value for value in values if value).most_common()]


def _first_checksum(scenes: Iterable[Found]) -> str:
    return min(photo.checksums[0] for scene in scenes for photo in scene.photos)


def _scene_ids(scenes: list[Found], before: list[list[FileRecord]]) -> list[str]:
    """Each scene takes the id that most of its photos had. Where a scene has split, its larger part keeps it."""
    ids, taken = [""] * len(scenes), set[str]()
    earlier = {file.scene_id for files in before for file in files}
    for n in sorted(range(len(scenes)), key=lambda n: -len(before[n])):
        fresh = (stable_id("scene", _first_checksum([scenes[n]]), again) for again in count())
        kept = (name for name in _commonest(file.scene_id for file in before[n]) if name not in taken)
        ids[n] = next(kept, None) or next(name for name in fresh if name not in taken | earlier)
        taken.add(ids[n])
    return ids


def _sets(keys: list[list[object]]) -> list[list[int]]:
    """The numbers of the scenes that share a key, directly or by way of others."""
    sets, first = DisjointSet(range(len(keys))), dict[object, int]()
    for number, its_keys in enumerate(keys):
        for key in its_keys:
            sets.merge(number, first.setdefault(key, number))
    return [sorted(members) for members in sets.subsets()]


def name_scenes(scenes: list[Found], released: Mapping[str, FileRecord], settings: IngestSettings) -> Naming:
    """`released` has the earlier rows of the photos that bring their ids and their split along."""
    before = [[released[photo.id] for photo in scene.photos if photo.id in released] for scene in scenes]
    keys: list[list[object]] = [
        [scene.subject, *(file.subject_id for file in files)] for scene, files in zip(scenes, before, strict=True)
    ]
    for scene, its_keys in zip(scenes, keys, strict=True):
        its_keys += [("photo", each) for each in (*scene.same_subject, *(photo.id for photo in scene.photos))]
    subjects, naming, scene_ids = _sets(keys), Naming(), _scene_ids(scenes, before)

    def split_for(file: FileRecord) -> Split:
        return file.split or split_of(file.split_group or str(file.subject_id), settings.shares, settings.seed)

    subject_ids: dict[int, str] = {}
    for members in subjects:
        subject_id, *others = _commonest(file.subject_id for n in members for file in before[n]) or [
            stable_id("subject", _first_checksum(scenes[n] for n in members))
        ]
        naming.merged |= dict.fromkeys(others, subject_id)
        subject_ids |= dict.fromkeys(members, subject_id)

    # Subjects that prove to be one join their split groups too.
    placed: dict[int, tuple[str, str | None, Split | None]] = {}
    groups = [[file.split_group or file.subject_id for file in files] for files in before]
    for members in _sets([[subject_ids[n], *its_groups] for n, its_groups in enumerate(groups)]):
        splits = {split_for(file) for n in members for file in before[n]}
        split: Split | None = "train" if len(splits) > 1 else next(iter(splits), None)
        group = next((each for n in members for each in groups[n]), None)
        placed |= {n: (subject_ids[n], group, split) for n in members}
        naming.followed |= {subject_ids[n] for n in members if any(split_for(file) != split for file in before[n])}
    naming.followed -= set(naming.merged.values())

    places: dict[int, Place] = {}
    for members in _sets([[("doubt", scene.split_group), placed[n][0]] for n, scene in enumerate(scenes)]):
        homes = [(group, split) for _, group, split in map(placed.__getitem__, members) if group and split]
        fresh = min(placed[n][0] for n in members)
        home = min(
            homes, key=lambda each: each[1] != "train", default=(fresh, split_of(fresh, settings.shares, settings.seed))
        )
        for n in members:
            subject_id, group, split = placed[n]
            places[n] = Place(scene_ids[n], subject_id, *((group, split) if group and split else home))
    naming.places = [places[n] for n in range(len(scenes))]
    return naming
