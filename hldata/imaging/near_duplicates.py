"""Find pictures that are all but identical: re-encoded, resized, retoned or shifted a little.

Small sketches propose a few pairs, in about linear time. A pair is then compared at the scale of text, because two
cards of one template have all but the same sketch.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import grey
from hldata.imaging.geometry import pull, resize, translation
from hldata.imaging.view import band_pass, smooth

_SKETCH = (16, 12)
_NEAREST, _LEAST_LIKENESS = 3, 0.8
_WIDEST, _TILE = 512, 8
_FAINT = 1.0  # Detail, in levels, that noise and compression can make or hide.
_MOST_SHIFT = 0.05
_DIFFERING_TILES = 0.002


def sketch(image: Pixels) -> Array:
    """The coarse layout as int8, whatever the size and tone. All zero for a blank picture."""
    small = resize(grey(image), _SKETCH).astype(np.float32)
    detail = (small - smooth(small, 1.5)).ravel()
    detail = np.sign(detail) * np.sqrt(np.abs(detail))  # So that one bold edge does not drown the rest.
    length = np.linalg.norm(detail)
    return np.clip(500 * detail / length if length > 3 else 0 * detail, -127, 127).astype(np.int8)


def nearly_identical(first: Pixels, second: Pixels) -> bool:
    """Whether the bold detail of each is in the other, nearly everywhere."""
    size = min(size_of(first), size_of(second))
    size = (min(size[0], _WIDEST), max(1, round(size[1] * min(1, _WIDEST / size[0]))))
    if min(size) < 2 * _TILE:
        return False
    a, b = (band_pass(resize(grey(image), size).astype(np.float32)) for image in (first, second))
    shift, _ = cv2.phaseCorrelate(a.copy(), b.copy())
    if np.hypot(*shift) > _MOST_SHIFT * size[0] + 1:
        return False
    margin = 2 + int(np.abs(shift).max())
    a, b = (each[margin:-margin, margin:-margin] for each in (a, pull(b, translation(*shift), size)))
    grid = (max(1, a.shape[1] // _TILE), max(1, a.shape[0] // _TILE))
    own_a, own_b, shared = (resize(product, grid) for product in (a * a, b * b, a * b))
    gain = np.sqrt((own_a.sum() + 1e-6) / (own_b.sum() + 1e-6))
    energy = (own_a / gain + own_b * gain) / 2
    bold = energy > max(_FAINT**2, 0.1 * np.quantile(energy, 0.9))
    return bool(bold.any() and np.sum(bold & (shared < 0.55 * energy)) <= _DIFFERING_TILES * bold.size)


def _alike(sketches: Array, asking: Array, among: Array, least_likeness: float) -> Iterator[tuple[int, int]]:
    asking, among = (numbers[sketches[numbers].any(axis=1)] for numbers in (asking, among))
    if len(asking) and len(among):
        cv2.setRNGSeed(0)
        index = cv2.flann.Index(points := sketches[among].astype(np.float32), {"algorithm": 1, "trees": 4})
        count = min(_NEAREST, len(points))
        found, distances = index.knnSearch(sketches[asking].astype(np.float32), count, params={"checks": 128})
        for row, column in zip(*np.nonzero(distances < 2 * (1 - least_likeness) * 500**2), strict=True):
            yield int(asking[row]), int(among[found[row, column]])


def candidate_pairs(
    sketches: Sequence[Array], sides: Sequence[str], *, within: bool = False, least_likeness: float = _LEAST_LIKENESS
) -> list[tuple[int, int]]:
    """Pairs of alike sketches on different `sides`, and with `within` on one side too."""
    stacked, names = np.array(sketches), np.array(sides)
    groups = sorted((np.flatnonzero(names == side) for side in sorted(set(sides))), key=len)
    searches = [(a, b) for n, a in enumerate(groups) for b in groups[n + (not within) :]]
    found = (pair for a, b in searches for pair in _alike(stacked, a, b, least_likeness))
    return sorted({(min(pair), max(pair)) for pair in found if pair[0] != pair[1]})
