"""Group shots that share their whole frame, by their content, helped by their order and their folders.

Neighbours in capture order are compared first, then a few likely partners from anywhere, so the cost is about linear.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from hldata.capture import limits
from hldata.capture.link.relations import FrameLink, FrameLinks, Pair
from hldata.capture.link.retrieval import alike_in_place
from hldata.capture.memo import Memo
from hldata.capture.shots import Shot
from hldata.imaging import Array
from hldata.sources.walk import natural_key

_CAMERA_FOLDER = re.compile(r"\d{3}[0-9a-z_]{5}|dcim|camera( roll)?", re.IGNORECASE)
_MOST_ROUNDS = 8
_RETRIEVED = 2


@dataclass(frozen=True)
class Group:
    """The shots of what is to be one scene."""

    shots: list[Shot]
    is_declared: bool = False
    """A folder of its own makes it one scene, whatever some of its shots look like."""
    is_hand_held: bool = False
    """Its shots agree only on the subject."""
    has_roamed: bool = False
    """They share their frame, but the camera did not stand still."""
    origin: str | None = None
    """Shared by look-alikes that were taken for one group until their words were read. They are other subjects."""

    def split(self, numbers: list[int]) -> list["Group"]:
        """Into the shots that have one number."""
        parts = defaultdict(list)
        for shot, number in zip(self.shots, numbers, strict=True):
            parts[number].append(shot)
        origin = self.origin or self.shots[0].id
        return [replace(self, shots=part, origin=origin) for part in parts.values()] if len(parts) > 1 else [self]


def is_subject_folder(folder: str) -> bool:
    """Whether the user, rather than the camera, has made a folder."""
    return bool(folder) and not _CAMERA_FOLDER.fullmatch(folder.rpartition("/")[2])


def capture_order(shot: Shot) -> tuple[object, ...]:
    return natural_key(shot.folder), shot.camera or "", shot.taken or "", natural_key(shot.name)


def _seconds_between(first: Shot, second: Shot) -> float:
    try:
        a, b = (datetime.strptime((shot.taken or "")[:19], "%Y:%m:%d %H:%M:%S") for shot in (first, second))
    except ValueError:
        return 0.0
    return abs((a - b).total_seconds())


class _Grouper:
    """Shots are known by their numbers in capture order. Released groups gain shots, but never join each other."""

    def __init__(self, new: list[Shot], released: list[Group], memo: Memo) -> None:
        self.shots = sorted([*new, *(shot for group in released for shot in group.shots)], key=capture_order)
        self.links, self.sets = FrameLinks(self.shots, memo), DisjointSet(range(len(self.shots)))
        self.declared: set[int] = set()
        self.sketches = np.array([memo.workspace.load_array(shot.stored("sketch.npy")) for shot in self.shots])
        numbers = {shot: number for number, shot in enumerate(self.shots)}
        self.released = {numbers[shot]: group for group in released for shot in group.shots}
        for number, group in self.released.items():
            self.sets.merge(number, numbers[group.shots[0]])

    def _is_lone(self, shot: int) -> bool:
        return self.sets.subset_size(shot) == 1

    def _has(self, shot: int, some: Iterable[int]) -> bool:
        return any(member in some for member in self.sets.subset(shot))

    def _are_neighbours(self, a: int, b: int) -> bool:
        return abs(a - b) <= limits.NEIGHBOUR_REACH and self.shots[a].folder == self.shots[b].folder

    def _adjoin(self, a: int, b: int) -> bool:
        others, steps = self.sets.subset(b), range(-limits.NEIGHBOUR_REACH, limits.NEIGHBOUR_REACH + 1)
        return any(
            n + step in others and self._are_neighbours(n, n + step) for n in self.sets.subset(a) for step in steps
        )

    def _is_open(self, a: int, b: int) -> bool:
        both_released = self._has(a, self.released) and self._has(b, self.released)
        return not (self.sets.connected(a, b) or both_released)

    def _may_join(self, a: int, b: int) -> bool:
        """A subject shot again later is another scene. Only a clock can tell that."""
        first, second = self.shots[a], self.shots[b]
        if not self._is_open(a, b):
            return False
        if self._has(a, self.declared) or self._has(b, self.declared):  # Such a scene takes in only lone shots.
            return any(self._is_lone(n) and n not in self.declared for n in (a, b))
        if self._is_lone(a) or self._is_lone(b) or not (first.taken and second.taken):
            return True
        in_turn = (first.folder, first.camera) != (second.folder, second.camera) or self._adjoin(a, b)
        return in_turn and _seconds_between(first, second) < limits.SESSION_SECONDS

    def _is_enough(self, a: int, b: int, link: FrameLink) -> bool:
        """Between groups that are not neighbours, a match must be clear, or the camera must have stood still."""
        still, clear = link.travel < limits.TRIPOD_TRAVEL, link.match > limits.CLEAR_MATCH
        has_clock = bool(self.shots[a].taken and self.shots[b].taken)
        lone = self._is_lone(a) or self._is_lone(b)
        return (still and not has_clock) or (clear and (still or lone)) or self._adjoin(a, b)

    def _join(self, pairs: Iterable[Pair]) -> bool:
        joined = False
        for (a, b), link in sorted(self.links.measure(pairs).items(), key=lambda each: -each[1].match):
            if link.shares_frame and self._may_join(a, b) and self._is_enough(a, b, link):
                joined |= self.sets.merge(a, b)
        return joined

    def join_neighbours(self) -> None:
        for step in range(1, limits.NEIGHBOUR_REACH + 1):
            pairs = ((a, a + step) for a in range(len(self.shots) - step))
            self._join([pair for pair in pairs if self._are_neighbours(*pair) and self._may_tell(*pair)])

    def _may_tell(self, a: int, b: int) -> bool:
        """Whether a look past the nearest neighbours may tell something new: a ruined shot may lie between."""
        if b == a + 1 or not self._is_open(a, b):
            return self._is_open(a, b)
        between = [link.relation for n in range(a, b) if (link := self.links.known.get((n, n + 1)))]
        if between == ["other_print"] * (b - a) and b > a + 2:  # A pile of look-alikes.
            return False
        is_odd_one_between = b == a + 2 and not {"other_print", "moved"}.isdisjoint(between)
        return is_odd_one_between or any(map(self._is_lone, range(a, b + 1)))

    def _groups(self, pool: list[int]) -> list[list[int]]:
        return [sorted(self.sets.subset(root)) for root in dict.fromkeys(self.sets[shot] for shot in pool)]

    def _typical(self, members: list[int]) -> tuple[Array, list[int]]:
        """A group's mean sketch, and its shots from the most typical, which is usually the cleanest, down."""
        sketches = self.sketches[members].astype(np.float32)
        mean = sketches.mean(axis=0)
        return mean, [members[n] for n in np.argsort(-np.tensordot(sketches, mean, 3), kind="stable")]

    def join_alike(self, pools: list[list[int]]) -> None:
        """Within each pool of shots, join the groups that belong together though they are not neighbours."""
        for _ in range(_MOST_ROUNDS):
            pairs = []
            for groups in (groups for groups in map(self._groups, pools) if len(groups) > 1):
                means, ranked = zip(*map(self._typical, groups), strict=True)
                asking = [n for n, group in enumerate(groups) if not self._has(group[0], self.released)]
                for a, b in alike_in_place(np.array(means), asking, _RETRIEVED):
                    tries = 2 if len(groups[a]) == 1 else 1  # A lone shot gets a second chance.
                    pairs += [(ranked[a][0], other) for other in ranked[b][:tries]]
            if not self._join([pair for pair in pairs if self._may_join(*pair)]):
                break

    def join_spoiled(self) -> None:
        """Put a lone shot that is moved or hidden with its neighbours, to be rejected there."""
        for (a, b), link in sorted(self.links.known.items(), key=lambda each: -each[1].match):
            for shot, other in ((a, b), (b, a)):
                if self._is_lone(shot) and shot not in self.released and self._is_spoiled(shot, other, link):
                    self.sets.merge(shot, other)

    def _is_spoiled(self, shot: int, other: int, link: FrameLink) -> bool:
        if self._is_lone(other) or not self._are_neighbours(shot, other) or link.relation in ("same", "unrelated"):
            return False
        if self._has_roamed(sorted(self.sets.subset(other))) or self.shots[shot].named_reference:
            return False
        around = [n for n in (shot - 1, shot + 1) if 0 <= n < len(self.shots) and self.sets.connected(n, other)]
        return link.relation == "moved" or link.veiled or len(around) == 2

    def declare(self, folder: str, members: list[int]) -> None:
        """A user's folder whose shots are mostly one tripod scene is that scene."""
        counts = Counter(self.sets[n] for n in members).most_common()
        (root, most), others = counts[0], [count for _, count in counts[1:]]
        is_mostly_one = most > max(1, len(members) / 2) and max(others, default=1) == 1
        if is_subject_folder(folder) and is_mostly_one and not self._has_roamed(sorted(self.sets.subset(root))):
            joining = [n for n in members if self._is_open(n, root) and not self.shots[n].named_reference]
            self.declared.update(joining, self.sets.subset(root))
            for number in joining:
                self.sets.merge(root, number)

    def _has_roamed(self, members: list[int]) -> bool:
        links = (self.links.known.get(pair) for pair in pairwise(members))
        return any(link.shares_frame and link.travel > limits.TRIPOD_TRAVEL for link in links if link)

    def groups(self) -> list[Group]:
        """Each starts with its most typical shot."""
        return [
            Group(
                [self.shots[n] for n in self._typical(members)[1]],
                is_declared=not self.declared.isdisjoint(members),
                is_hand_held=any(self.released[n].is_hand_held for n in members if n in self.released),
                has_roamed=self._has_roamed(members),
            )
            for members in self._groups(list(range(len(self.shots))))
        ]


def group_frames(new: list[Shot], released: list[Group], memo: Memo) -> list[Group]:
    """The `released` groups with the `new` shots that belong in them, and the groups of the other new shots."""
    if not new:
        return released
    grouper = _Grouper(new, released, memo)
    folders = defaultdict(list)
    for number, shot in enumerate(grouper.shots):
        folders[shot.folder].append(number)
    grouper.join_neighbours()
    grouper.join_alike(list(folders.values()))
    for folder, members in folders.items():
        grouper.declare(folder, members)
    if len(folders) > 1:
        grouper.join_alike([list(range(len(grouper.shots)))])
    grouper.join_spoiled()
    return grouper.groups()
