"""Find the subjects of a source that show one thing: near-copies, and the frames of a clip.

The whole pictures are compared, so the groups are the same at any size and crop.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, Warp
from hldata.imaging.align import Aligner
from hldata.imaging.colour import grey
from hldata.imaging.geometry import pull, rescaling, resize, shared_box, translation
from hldata.imaging.legibility import find_print
from hldata.imaging.near_duplicates import candidate_pairs, nearly_identical, sketch
from hldata.imaging.view import View, levelled, smooth
from hldata.parallel import Workers
from hldata.sources.dataset import Item
from hldata.sources.load import STANDARD_FRAME, load_item

_THUMBNAIL, _MARGIN = (64, 48), (12, 9)
"""In pixels. The margin is how far the camera may have moved."""
_LINE = 15
"""In a thumbnail's pixels."""
_LEAST_SKETCH_LIKENESS = 0.55
"""For a look-alike from anywhere in the source. It allows for a trimmed border, which shifts the sketch."""
_LEAST_SHIFTED, _LEAST_FITTED = 0.35, 0.55
"""The correlation of two thumbnails at their best shift, and once turn and zoom are undone too."""
_TRIED_SHIFTS = 3
"""A page also matches itself a line further down."""
_FIT_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
_LEAST_MATCH, _SURE_MATCH = 0.6, 0.9
"""Of the rough alignment. Below the first, two pictures can't be nearly identical; from the second, no other fit is
sought."""
_LEAST_OVERLAP = 0.5
"""Of the frame."""
_PRINT_SIGMA, _MOVED_LEVELS = 4.0, 10
"""Where two pictures still differ by so many levels once their print is smoothed away, something has moved."""
_AROUND_MOVED = np.ones((21, 21), np.uint8)
_MOST_MOVED = 0.3
"""Of the frame, and of its print. If more has changed, it is another subject in the same place."""


@dataclass(frozen=True)
class Glimpse:
    """A whole picture in 3 kB. Most pairs are told apart by this, without being read again."""

    sketch: Array
    thumbnail: Pixels

    @classmethod
    def of(cls, image: Pixels) -> "Glimpse":
        thumbnail = cv2.pyrDown(resize(grey(image), (2 * _THUMBNAIL[0], 2 * _THUMBNAIL[1])))  # Or lines of print alias.
        return cls(sketch(cv2.cvtColor(thumbnail, cv2.COLOR_GRAY2RGB)), thumbnail)

    def detail(self) -> Array:
        """Without long lines, in which all pages and all cards are alike."""
        levels = self.thumbnail.astype(np.float32)
        band = smooth(levels, 0.5) - smooth(levels, 1.5)
        for run in ((_LINE, 1), (1, _LINE)):
            band -= cv2.blur(band, run)
        return levelled(band)


@dataclass(frozen=True)
class Pictured:
    """An item, with its subject and a glimpse of its clean image."""

    item: Item
    subject: str
    glimpse: Glimpse


def _fitted(middle: Array, whole: Array, corner: Array) -> tuple[float, Warp]:
    """The correlation and warp of `middle` in `whole`, from a start at `corner`."""
    shift = translation(*corner)
    try:
        start = shift[:2].astype(np.float32)
        likeness, fit = cv2.findTransformECC(middle, whole, start, cv2.MOTION_AFFINE, _FIT_STEPS, None, 1)
    except cv2.error:  # It does not converge.
        return 0.0, shift
    return likeness, np.vstack([fit, (0, 0, 1)])


def _camera_motion(first: Glimpse, second: Glimpse) -> Warp | None:
    """From the first thumbnail to the second. None if they show different things."""
    across, down = _MARGIN
    middle, whole = first.detail()[down:-down, across:-across], second.detail()
    shifted = cv2.matchTemplate(whole, middle, cv2.TM_CCORR_NORMED)
    is_peak = (shifted > _LEAST_SHIFTED) & (shifted == cv2.dilate(shifted, np.ones((3, 3), np.uint8)))
    peaks = np.argwhere(is_peak)[np.argsort(-shifted[is_peak])[:_TRIED_SHIFTS]]
    fits = [_fitted(middle, whole, peak[::-1]) for peak in peaks]
    fits += [(float(shifted[row, column]), translation(column, row)) for row, column in peaks[:1]]
    likeness, warp = max(fits, key=lambda fit: fit[0], default=(0.0, np.eye(3)))
    return warp @ translation(-across, -down) if likeness > _LEAST_FITTED else None


def _candidates(pictured: Sequence[Pictured]) -> Iterator[tuple[int, int]]:
    """Neighbours by name, as a clip's frames are, and look-alikes from anywhere."""
    sketches = [each.glimpse.sketch for each in pictured]
    yield from pairwise(range(len(sketches)))
    yield from candidate_pairs(sketches, [""] * len(sketches), within=True, least_likeness=_LEAST_SKETCH_LIKENESS)


def clean_image(item: Item) -> Pixels:
    return load_item(replace(item, input=None, mask=None), STANDARD_FRAME).target


def _identical_but_for_movement(first: Pixels, second: Pixels) -> bool:
    """Whether two aligned pictures differ only where something passes through, clear of most of the print."""
    before, after = (smooth(grey(image).astype(np.float32), _PRINT_SIGMA) for image in (first, second))
    exposure = float(np.median((before[::8, ::8] + 1) / (after[::8, ::8] + 1)))
    moved = cv2.dilate(cv2.compare(np.abs(before - exposure * after), _MOVED_LEVELS, cv2.CMP_GT), _AROUND_MOVED)
    if not 0 < np.mean(moved > 0) <= _MOST_MOVED or (find_print(first).share_under(moved) or 0) > _MOST_MOVED:
        return False
    return nearly_identical(first, cv2.copyTo(first, moved, cv2.convertScaleAbs(second, alpha=exposure)))


def _show_one_thing(pair: tuple[Pictured, Pictured]) -> bool:
    """The leak rule's test of two pictures, once the camera's motion between them is undone."""
    motion = _camera_motion(pair[0].glimpse, pair[1].glimpse)
    if motion is None:
        return False
    first, second = (View(clean_image(each.item)) for each in pair)
    if nearly_identical(first.pixels, second.pixels):
        return True
    start = rescaling(second.size, _THUMBNAIL) @ motion @ rescaling(_THUMBNAIL, first.size)
    aligner = Aligner(first)
    found = aligner.from_start(second, start)
    if found.match < _SURE_MATCH:
        found = max(found, aligner.nearby(second), key=lambda alignment: alignment.match)
    if found.match < _LEAST_MATCH:
        return False
    left, top, right, bottom = shared_box(first.size, [(found.warp, second.size)])
    if min(right - left, bottom - top) < 1 or (right - left) * (bottom - top) < _LEAST_OVERLAP * np.prod(first.size):
        return False
    shared = np.s_[top:bottom, left:right]
    aligned = first.pixels[shared], pull(second.pixels, found.warp, first.size, cv2.INTER_CUBIC)[shared]
    return nearly_identical(*aligned) or _identical_but_for_movement(*aligned)


def split_groups(pictured: Sequence[Pictured], workers: Workers) -> dict[str, str]:
    """For each subject that is like another, its group, which is named after its first subject by id."""
    distinct = list({each.subject: each for each in pictured}.values())
    if len(distinct) < 2:
        return {}
    pairs = [(distinct[a], distinct[b]) for a, b in sorted(set(_candidates(distinct)))]
    verdicts = workers.map(_show_one_thing, pairs, "Comparing look-alikes", batch=16)
    links = [(a.subject, b.subject) for (a, b), is_one in zip(pairs, verdicts, strict=True) if is_one]
    return _joined(links) if links else {}


def _joined(links: list[tuple[str, str]]) -> dict[str, str]:
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and most sources have no links.

    groups = DisjointSet(subject for link in links for subject in link)
    for first, second in links:
        groups.merge(first, second)
    names = [(min(group), group) for group in groups.subsets()]
    return {subject: name for name, group in names for subject in group}
