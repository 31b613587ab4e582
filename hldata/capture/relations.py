"""Relations between shots, measured once on the workers, and the sets that they join."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from hldata.capture.candidates import alike_anywhere, central_words
from hldata.capture.kinship import Relation, relate
from hldata.capture.memo import Memo
from hldata.capture.shots import Shot, load_view
from hldata.imaging import Array
from hldata.release.identity import stable_id
from hldata.release.workspace import Workspace

Pair = tuple[int, int]


class Partition:
    """Disjoint sets of the numbers below `count`."""

    def __init__(self, count: int) -> None:
        self._sets = [[number] for number in range(count)]

    def __getitem__(self, number: int) -> list[int]:
        return self._sets[number]

    def together(self, a: int, b: int) -> bool:
        return self._sets[a] is self._sets[b]

    def join(self, a: int, b: int) -> None:
        if not self.together(a, b):
            small, large = sorted((self._sets[a], self._sets[b]), key=len)
            large += small
            for number in small:
                self._sets[number] = large

    def sets(self) -> list[list[int]]:
        found = defaultdict(list)
        for number, members in enumerate(self._sets):
            found[id(members)].append(number)
        return list(found.values())


def _relate(workspace: Workspace, closely: bool, pair: tuple[Shot, Shot]) -> Relation:
    return relate(*(load_view(workspace, shot) for shot in pair), closely=closely)


def _words(workspace: Workspace, shot: Shot) -> Array:
    if not workspace.find(shot.stored("words.npy")):
        workspace.save_array(shot.stored("words.npy"), central_words(load_view(workspace, shot)))
    return workspace.load_array(shot.stored("words.npy"))


@dataclass
class Relations:
    shots: list[Shot]
    memo: Memo
    known: dict[Pair, Relation] = field(default_factory=dict)

    def measure(self, pairs: Iterable[Pair], label: str, *, closely: bool = True) -> dict[Pair, Relation]:
        """The relations of those `pairs` that were not measured before, each with its lower number first."""
        new = sorted({(min(pair), max(pair)) for pair in pairs} - self.known.keys())
        items = [(self.shots[a], self.shots[b]) for a, b in new]
        work = partial(_relate, self.memo.workspace, closely)
        found = self.memo.map(work, items, Relation, lambda pair: (pair[0].key, pair[1].key, closely), label, batch=8)
        self.known.update(measured := dict(zip(new, found, strict=True)))
        return measured

    def sharing_features(self, numbers: list[int], each: int) -> list[Pair]:
        """Pairs among `numbers` that may show one subject, in any place."""
        shots, workspace = [self.shots[number] for number in numbers], self.memo.workspace
        name = f"memo/{stable_id('features', each, *(shot.key for shot in shots))}.json"
        self.memo.used.add(name)
        if (pairs := workspace.recall(name, list[Pair])) is None:
            words = list(self.memo.workers.map(partial(_words, workspace), shots, "Finding features", batch=8))
            workspace.save(name, list[Pair], pairs := list(alike_anywhere(words, each)))
        return [(numbers[a], numbers[b]) for a, b in pairs]
