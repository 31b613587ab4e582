"""Which scenes a name in `scenes.csv` means. Ingest binds a name to its scenes, so that a row outlives the name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from hldata.errors import HldataError
from hldata.release.identity import stable_id
from hldata.release.info import Info, SceneBinding
from hldata.release.ledger import read_ledger
from hldata.release.names import Names, loosely, names_of
from hldata.release.reader import Release
from hldata.release.scene_sheet import Key
from hldata.release.schema import MANIFEST, FileRecord

COLUMNS = ["id", "scene_id", "subject_id", "split_group", "source"]
EVERYTHING = "*"

ALL, FORMER_FOLDER, FOLDER, SUBJECT, SCENE = 0, 1, 2, 1000, 1001
"""Ranks: the row of the higher has its way. A folder's is `FOLDER` plus its depth."""


@dataclass(frozen=True)
class Meaning:
    """By a scene's id, the rank that the name has there."""

    ranks: dict[str, int]

    @property
    def binding(self) -> SceneBinding:
        rank = max(self.ranks.values(), default=SCENE)
        return rank if rank >= SUBJECT else FORMER_FOLDER, sorted(self.ranks)


def binding_key(key: Key, name: str) -> str:
    return stable_id(key, loosely(name).strip("/"))


def _folders(path: str) -> Iterator[tuple[str, int]]:
    """Each way to name a folder on a file's path, with that folder's depth."""
    parts = loosely(path).split("/")[:-1]
    for depth in range(len(parts)):
        yield from (("/".join(parts[start : depth + 1]), depth) for start in range(depth + 1))


class SceneNames:
    """Built from a manifest's `COLUMNS` and its ledger.

    `subjects` has each scene's subject, `members_of` its photos and samples, and `groups` each subject's split group.
    """

    def __init__(self, samples: Iterable[dict[str, Any]], files: Iterable[FileRecord], info: Info) -> None:
        self._merged, self.bindings = info.merged, info.scene_bindings
        self.subjects, self.groups = dict[str, str](), dict[str, str]()
        self._members, self.members_of = dict[str, str](), defaultdict[str, set[str]](set)
        self._folders = defaultdict[str, dict[str, int]](dict)
        files, named = list(files), list[tuple[str, str]]()
        for file in (file for file in files if file.scene_id):
            self._add(file.photo_id, str(file.scene_id), str(file.subject_id), file.split_group)
        for row in samples:
            self._add(row["id"], row["scene_id"], row["subject_id"], row["split_group"])
            self._folders[loosely(row["source"])].setdefault(row["scene_id"], FOLDER)
        for file in files:
            if scene := file.scene_id or self._members.get(file.photo_id or ""):
                named += [(name, scene) for name in names_of(file)]
                for folder, depth in (each for path in _paths(file) for each in _folders(path)):
                    self._folders[folder][scene] = max(FOLDER + depth, self._folders[folder].get(scene, 0))
        self._files, self.scenes_of = Names(named), defaultdict[str, list[str]](list)
        for scene, subject in self.subjects.items():
            self.scenes_of[subject].append(scene)

    @classmethod
    def of(cls, release: Release) -> Self:
        return cls(release.rows(MANIFEST, COLUMNS), read_ledger(release), release.header)

    def _add(self, member: str | None, scene: str, subject: str, group: str | None) -> None:
        self.subjects[scene] = subject
        self.groups[subject] = group or self.groups.get(subject, subject)
        if member:
            self._members[member] = scene
            self.members_of[scene].add(member)

    def successor(self, subject: str) -> str:
        """The subject that it has proved to be, or else itself."""
        return self._merged.get(subject, subject)

    def is_id(self, name: str) -> bool:
        plain = loosely(name)
        return plain == EVERYTHING or any(plain in ids for ids in (self.subjects, self.scenes_of, self._members))

    def _ranked(self, scenes: Iterable[str], rank: int) -> Meaning:
        known = [scene for scene in scenes if scene in self.subjects]
        if rank == SUBJECT:
            known = [each for scene in known for each in self.scenes_of[self.subjects[scene]]]
        return Meaning(dict.fromkeys(known, rank))

    def meaning(self, key: Key, name: str) -> Meaning:
        """A file or a sample means its scene, or in the column `subject`, its subject. Raises if a name is unclear."""
        plain, rank = loosely(name).strip("/"), SUBJECT if key == "subject" else SCENE
        bound = self.bindings.get(binding_key(key, name))
        if plain == EVERYTHING:
            return self._ranked(self.subjects, ALL)
        if (scene := self._members.get(plain, plain)) in self.subjects:
            return self._ranked([scene], rank)
        if (subject := self.successor(plain)) in self.scenes_of:
            return self._ranked(self.scenes_of[subject], SUBJECT)
        if bound and bound[0] != FORMER_FOLDER:
            return self._ranked(bound[1], bound[0])
        if bound or plain in self._folders:
            return Meaning(self._ranked(bound[1] if bound else [], FORMER_FOLDER).ranks | self._folders.get(plain, {}))
        fits = self._files.fitting(name)
        if len(fits) > 1:
            rivals = " and ".join(f"{file} (scene {scene})" for scene, file in fits.items())
            raise HldataError(f"{name!r} fits {rivals}. Write the id of the scene that you mean.")
        if not fits:
            advice = self._files.suggestion(name) or " Correct it, or take the row out."
            raise HldataError(f"no scene, subject, folder or usable file is called {name!r}.{advice}")
        return self._ranked(fits, rank)

    def clear_meaning(self, key: Key, name: str) -> Meaning | None:
        try:
            return self.meaning(key, name)
        except HldataError:
            return None

    def bind(self, names: Iterable[tuple[Key, str]]) -> dict[str, SceneBinding]:
        """The bindings of those that are clear."""
        meanings = ((binding_key(*name), self.clear_meaning(*name)) for name in names)
        return {key: meaning.binding for key, meaning in meanings if meaning}

    def carried_to(self, later: "SceneNames", bindings: Mapping[str, SceneBinding]) -> dict[str, SceneBinding]:
        """A scene that `later` lacks gives way to those that its photos have gone to."""
        heirs = defaultdict[str, set[str]](set)
        for member, scene in self._members.items():
            if scene not in later.subjects and member in later._members:
                heirs[scene].add(later._members[member])
        return {
            key: (rank, sorted({heir for scene in scenes for heir in heirs.get(scene, [scene])}))
            for key, (rank, scenes) in bindings.items()
        }


def _paths(file: FileRecord) -> list[str]:
    """Each starts one level above the file's name in the release, so that their depths can be compared."""
    own, *others = names_of(file)
    return [f"/{own}", *others]
