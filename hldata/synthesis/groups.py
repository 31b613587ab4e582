"""Find the subjects of a source that show one thing: near-copies, and the frames of a clip.

The whole pictures are compared, so the groups are the same at any size and crop.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.align import Aligner
from hldata.imaging.geometry import pull, resize, shared_box
from hldata.imaging.near_duplicates import candidate_pairs, nearly_identical
from hldata.imaging.view import View
from hldata.parallel import Workers
from hldata.sources.dataset import Item
from hldata.sources.load import STANDARD_FRAME, load_item

_SKETCH_SHAPE = (12, 16)
_LEAST_LIKENESS = 0.4
"""The correlation of two sketches at their best shift. Unrelated pictures reach about 0.25."""
_LEAST_MATCH = 0.7
"""Of the rough alignment. Below this, two pictures can't be nearly identical."""
_LEAST_OVERLAP = 0.5
"""Of the frame."""


@dataclass(frozen=True)
class Pictured:
    """An item, with the subject and the sketch of its whole clean image."""

    item: Item
    subject: str
    sketch: Array


def _may_overlap(first: Array, second: Array) -> bool:
    """By their sketches, with the camera moved by up to an eighth of the frame."""
    whole, other = (each.reshape(_SKETCH_SHAPE).astype(np.float32) for each in (first, second))
    return bool(cv2.matchTemplate(whole, other[2:-2, 2:-2], cv2.TM_CCORR_NORMED).max() > _LEAST_LIKENESS)


def _candidates(pictured: Sequence[Pictured]) -> Iterator[tuple[int, int]]:
    """Neighbours by name, as a clip's frames are, and look-alikes from anywhere."""
    sketches = [each.sketch for each in pictured]
    yield from (pair for pair in pairwise(range(len(sketches))) if _may_overlap(*(sketches[n] for n in pair)))
    yield from candidate_pairs(sketches, [""] * len(sketches), within=True)


def _clean_image(item: Item) -> Pixels:
    return load_item(replace(item, input=None, mask=None), STANDARD_FRAME).target


def _show_one_thing(items: tuple[Item, Item]) -> bool:
    """The leak rule's test of two pictures, once the camera's motion between them is undone."""
    first, second = (View(_clean_image(item)) for item in items)
    if nearly_identical(first.pixels, second.pixels):
        return True
    second = View(resize(second.pixels, first.size))
    found = Aligner(first).nearby(second, 0)
    if found.match < _LEAST_MATCH:
        return False
    left, top, right, bottom = shared_box(first.size, [(found.warp, second.size)])
    if min(right - left, bottom - top) < 1 or (right - left) * (bottom - top) < _LEAST_OVERLAP * np.prod(first.size):
        return False
    shared = np.s_[top:bottom, left:right]
    return nearly_identical(first.pixels[shared], pull(second.pixels, found.warp, first.size, cv2.INTER_CUBIC)[shared])


def split_groups(pictured: Sequence[Pictured], workers: Workers) -> dict[str, str]:
    """For each subject that is like another, its group, which is named after its first subject by id."""
    distinct = list({each.subject: each for each in pictured}.values())
    if len(distinct) < 2:
        return {}
    pairs = [(distinct[a], distinct[b]) for a, b in sorted(set(_candidates(distinct)))]
    verdicts = workers.map(_show_one_thing, [(a.item, b.item) for a, b in pairs], "Comparing look-alikes", batch=16)
    links = [(a.subject, b.subject) for (a, b), is_one in zip(pairs, verdicts, strict=True) if is_one]
    return _joined(links) if links else {}


def _joined(links: list[tuple[str, str]]) -> dict[str, str]:
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and most sources have no links.

    groups = DisjointSet(subject for link in links for subject in link)
    for first, second in links:
        groups.merge(first, second)
    names = [(min(group), group) for group in groups.subsets()]
    return {subject: name for name, group in names for subject in group}
