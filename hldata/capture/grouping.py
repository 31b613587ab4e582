"""Group shots into scenes by their content, helped by their order and their folders.

Neighbours in capture order are compared first, then a few likely kin from anywhere, so the cost is about linear.
Grouping errs towards joining look-alikes: they are told apart later, against a scene's cleanest shot.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from hldata.capture.candidates import alike_in_place
from hldata.capture.kinship import CLEAR_MATCH, Relation
from hldata.capture.memo import Memo
from hldata.capture.relations import Pair, Partition, Relations
from hldata.capture.shots import Shot
from hldata.imaging import Array
from hldata.sources.walk import natural_key

_CAMERA_FOLDER = re.compile(r"\d{3}[0-9a-z_]{5}|dcim|camera( roll)?", re.IGNORECASE)
_REACH = 3  # Shots this near in capture order are neighbours.
_TRIPOD_TRAVEL = 12
_SESSION_SECONDS = 3600
_ROUNDS = 8


@dataclass(frozen=True)
class Group:
    """`declared` says that a folder of its own makes it one scene, whatever some of its shots look like."""

    shots: list[Shot]
    declared: bool = False


def _seconds_between(first: Shot, second: Shot) -> float:
    try:
        a, b = (datetime.strptime((shot.taken or "")[:19], "%Y:%m:%d %H:%M:%S") for shot in (first, second))
    except ValueError:
        return 0.0
    return abs((a - b).total_seconds())


class _Grouper:
    def __init__(self, shots: list[Shot], memo: Memo) -> None:
        self.shots = sorted(
            shots, key=lambda s: (natural_key(s.folder), s.camera or "", s.taken or "", natural_key(s.name))
        )
        self.relations, self.scenes = Relations(self.shots, memo), Partition(len(shots))
        self.declared: set[int] = set()
        self.sketches = np.array([memo.workspace.load_array(shot.stored("sketch.npy")) for shot in self.shots])

    def _neighbours(self, a: int, b: int) -> bool:
        return abs(a - b) <= _REACH and self.shots[a].folder == self.shots[b].folder

    def _adjoining(self, a: int, b: int) -> bool:
        others = set(self.scenes[b])
        return any(
            n + step in others and self._neighbours(n, n + step)
            for n in self.scenes[a]
            for step in range(-_REACH, _REACH + 1)
        )

    def _may_join(self, a: int, b: int) -> bool:
        """A subject shot again later is another scene. Only a clock can tell that."""
        first, second = self.shots[a], self.shots[b]
        if not self.declared.isdisjoint((*self.scenes[a], *self.scenes[b])):  # Such a scene takes in only lone shots.
            return any(len(self.scenes[n]) == 1 and n not in self.declared for n in (a, b))
        if min(len(self.scenes[a]), len(self.scenes[b])) == 1 or not (first.taken and second.taken):
            return True
        in_turn = (first.folder, first.camera) != (second.folder, second.camera) or self._adjoining(a, b)
        return in_turn and _seconds_between(first, second) < _SESSION_SECONDS

    def _join(self, found: dict[Pair, Relation]) -> bool:
        """Join the shots of one set-up. Between groups that are not neighbours, the camera must have stood still."""
        joined = False
        for (a, b), relation in sorted(found.items(), key=lambda each: -each[1].match):
            if relation.kinship == "same" and not self.scenes.together(a, b) and self._may_join(a, b):
                lone = min(len(self.scenes[a]), len(self.scenes[b])) == 1
                # A faint match will do where the camera stood still and no clock speaks against it.
                still = relation.travel < _TRIPOD_TRAVEL
                faint_will_do = still and not (self.shots[a].taken and self.shots[b].taken)
                if faint_will_do or ((lone or still) and relation.match > CLEAR_MATCH) or self._adjoining(a, b):
                    self.scenes.join(a, b)
                    joined = True
        return joined

    def join_neighbours(self) -> None:
        for step in range(1, _REACH + 1):
            pairs = [(a, a + step) for a in range(len(self.shots) - step)]
            open_pairs = [pair for pair in pairs if self._neighbours(*pair) and self._is_open(*pair)]
            self._join(self.relations.measure(open_pairs, "Grouping", closely=step > 1))

    def _is_open(self, a: int, b: int) -> bool:
        """Whether a look past the nearest neighbours may tell something new."""
        if b == a + 1 or self.scenes.together(a, b):
            return b == a + 1
        links = (self.relations.known[n, n + 1].kinship for n in range(a, b))
        return any(len(self.scenes[n]) == 1 for n in range(a, b + 1)) or (b == a + 2 and "conflict" in links)

    def _groups(self, pool: list[int]) -> list[list[int]]:
        return [sorted(group) for group in {id(self.scenes[n]): self.scenes[n] for n in pool}.values()]

    def _typical(self, members: list[int]) -> tuple[Array, list[int]]:
        """A group's mean sketch, and its shots from the most typical, which is usually the cleanest, down."""
        sketches = self.sketches[members].astype(np.float32)
        mean = sketches.mean(axis=0)
        return mean, [members[n] for n in np.argsort(-np.tensordot(sketches, mean, 3), kind="stable")]

    def join_lookalikes(self, numbers: list[list[int]]) -> None:
        """Within each of these sets of shots, join the groups that belong together though they are not neighbours."""
        for _ in range(_ROUNDS):
            pairs = []
            for pool in numbers:
                groups = self._groups(pool)
                if len(groups) > 1:
                    means, ranked = zip(*map(self._typical, groups), strict=True)
                    for a, b in alike_in_place(np.array(means), 2):
                        # A lone shot gets a second chance, against another of the group.
                        pairs += [(ranked[a][0], other) for other in ranked[b][: 2 if len(groups[a]) == 1 else 1]]
            if not self._join(self.relations.measure((pair for pair in pairs if self._may_join(*pair)), "Grouping")):
                break

    def join_strays(self, pool: list[int]) -> None:
        """Give lone shots a last chance by their features, then put spoiled ones with their neighbours."""
        lone = {n for n in pool if len(self.scenes[n]) == 1}
        if lone and len(pool) > 1:
            typical = sorted(self._typical(group)[1][0] for group in self._groups(pool))
            pairs = [pair for pair in self.relations.sharing_features(typical, 2) if pair[0] in lone]
            self._join(self.relations.measure(pairs, "Grouping"))
        for (a, b), relation in sorted(self.relations.known.items(), key=lambda each: -each[1].match):
            for stray, other in ((a, b), (b, a)):
                if stray in lone and len(self.scenes[stray]) == 1 and self._is_spoiled(stray, other, relation):
                    self.scenes.join(stray, other)

    def _is_spoiled(self, stray: int, other: int, relation: Relation) -> bool:
        if not self._neighbours(stray, other) or relation.kinship in ("same", "unrelated"):
            return False
        amid = 0 < stray < len(self.shots) - 1 and self.scenes.together(stray - 1, stray + 1)
        hidden = relation.veiled and len(self.scenes[other]) > 1
        return relation.kinship == "shifted" or hidden or (amid and self.scenes.together(stray - 1, other))

    def is_one_scene(self, folder: str, members: list[int]) -> bool:
        if not folder or _CAMERA_FOLDER.fullmatch(folder.rpartition("/")[2]):
            return False
        sizes = sorted(Counter(id(self.scenes[n]) for n in members).values(), reverse=True)
        named = sum(self.shots[n].named_reference for n in members)
        return (sizes[0] > len(members) / 2 or named == 1) and len(members) > 1 and max(sizes[1:], default=1) == 1


def group_shots(shots: list[Shot], memo: Memo) -> list[Group]:
    grouper = _Grouper(shots, memo)
    folders = defaultdict(list)
    for number, shot in enumerate(grouper.shots):
        folders[shot.folder].append(number)
    grouper.join_neighbours()
    grouper.join_lookalikes(list(folders.values()))
    declared = [members for folder, members in folders.items() if grouper.is_one_scene(folder, members)]
    for members in declared:
        grouper.declared.update(members)
        for number in members:
            grouper.scenes.join(members[0], number)
    pool = [number for number in range(len(shots)) if number not in grouper.declared]
    if pool and len(folders) > 1:
        grouper.join_lookalikes([list(range(len(shots)))])
    grouper.join_strays(pool)
    return [
        Group([grouper.shots[n] for n in members], not grouper.declared.isdisjoint(members))
        for members in grouper.scenes.sets()
    ]
