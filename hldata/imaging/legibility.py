"""Where a picture's print is, and how tall its letters are."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import grey
from hldata.imaging.geometry import halve

_GROUND = (21, 21)
"""In pixels: the neighbourhood against which ink stands out. Letters much larger than this are found at half size."""
_LEAST_CONTRAST = 14
"""In levels. Noise and the grain of paper stay below this."""
_LEAST_HEIGHT, _MOST_HEIGHT = 3, 32
"""Of a mark, in pixels."""
_MOST_WIDTH = 8
"""Of a mark, in its heights. A longer one is a rule."""
_LEAST_AREA = 6
"""Of a mark, in pixels. Smaller ones are dots and dust."""
_PROBES = np.linspace(0, 1.2, 20, dtype=np.float32)
"""In letter heights beyond a mark's end: where the next letter is looked for."""
_MOST_STEP = 0.4
"""In letter heights, up or down to the next letter. It allows for ascenders, and for a line tilted by 17 degrees."""
_MOST_RATIO = 1.6
"""Of two neighbours' heights, as of a capital's to a small letter's."""
_IN_A_ROW = 4
"""Marks that make a line. Three often line up by chance."""
_TILE, _LEAST_IN_LINES = 64, 0.33
"""Of the ink in a tile of so many pixels, the share that stands in lines. In wood, gravel and leaves less does."""
_LEAST_LETTERS, _ENOUGH_LETTERS = 8, 40
"""Below the first there is no print. From the second, larger print is not looked for."""
_X_TO_CAPITAL = 0.72
"""The ratio of the two heights in common typefaces."""
_LEAST_SIDE = 128
"""In pixels. At smaller scales, things in a row would pass for letters."""


@dataclass(frozen=True)
class Print:
    """`boxes` hold letters or words, each as left, top, right and bottom. Without any, there is no height."""

    boxes: Array = field(default_factory=lambda: np.empty((0, 4)))
    letter_height: float | None = None
    """Of the median letter, in pixels."""
    x_height: float | None = None
    """Of the small letters, or what it would be beside these capitals. It decides how much blur the words can bear."""

    @classmethod
    def of(cls, boxes: Array, letter_heights: Array) -> "Print":
        small, median, tall = np.quantile(letter_heights, (0.25, 0.5, 0.85)).tolist()
        return cls(boxes, round(median, 1), min(small, _X_TO_CAPITAL * tall))

    def share_under(self, mask: Pixels) -> float | None:
        """The share of the boxes' area in which `mask` is set."""
        left, top, right, bottom = np.rint(self.boxes).astype(int).clip(0, 2 * size_of(mask)).T
        if not (area := ((right - left) * (bottom - top)).sum()):
            return None
        sums = cv2.integral(cv2.min(mask, 1))
        return float((sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]).sum() / area)


def _ink(levels: Pixels) -> Pixels:
    """Dark marks on a light ground, and light ones on a dark ground.

    Ink is the rarer of the two tones around it, so it lies further from their mean than the gaps between letters do.
    """
    ground = cv2.blur(levels, _GROUND)
    darker, lighter = cv2.subtract(ground, levels), cv2.subtract(levels, ground)
    darkest, lightest = (cv2.dilate(contrast, np.ones((9, 9), np.uint8)) for contrast in (darker, lighter))
    contrast = cv2.copyTo(darker, cv2.compare(darkest, lightest, cv2.CMP_GE), lighter)
    third_of_peak = cv2.convertScaleAbs(cv2.max(darkest, lightest), alpha=1 / 3)
    return cv2.compare(contrast, cv2.max(third_of_peak, _LEAST_CONTRAST), cv2.CMP_GT)


def _in_lines(labels: Array, marks: Array) -> Array:
    """The numbers of the marks that stand in lines across `labels`. Small letters run together, so one may be a word.

    `marks` has each label's left, top, width, height and area.
    """
    left, top, width, height, area = marks.T
    middle = top + height // 2
    is_mark = np.maximum(width, height) < _TILE
    is_mark[0] = False  # The ground, which also stands for "no next letter".
    is_letter = is_mark & (height >= _LEAST_HEIGHT) & (height <= _MOST_HEIGHT) & (area >= _LEAST_AREA)
    is_letter &= width < _MOST_WIDTH * height
    letters = np.flatnonzero(is_letter)
    columns = (left + width)[letters, None] + (height[letters, None] * _PROBES).astype(np.int32)
    met = labels[middle[letters, None], np.minimum(columns, labels.shape[1] - 1)]
    met[~is_letter[met] | (met == letters[:, None])] = 0
    following = np.zeros(len(marks), int)
    following[letters] = met[np.arange(len(met)), (met > 0).argmax(axis=1)]

    taller, shorter = np.maximum(height, height[following]), np.minimum(height, height[following])
    is_alike = taller <= _MOST_RATIO * shorter
    is_level = np.abs(middle[following] - middle) <= _MOST_STEP * taller
    following[~(is_alike & is_level)] = 0
    rows = [letters]
    for _ in range(_IN_A_ROW - 1):
        rows.append(following[rows[-1]])
    is_lined = np.bincount(np.array(rows)[:, rows[-1] > 0].ravel(), minlength=len(marks)) > 0

    tile = middle // _TILE * labels.shape[1] + left // _TILE
    share_lined = np.bincount(tile, is_lined * area) / np.maximum(np.bincount(tile, is_mark * area), 1)
    return np.flatnonzero(is_lined & (share_lined[tile] >= _LEAST_IN_LINES))


def _print_at_one_scale(levels: Pixels) -> tuple[Array, Array]:
    """The boxes and heights of the letters, in the direction in which more of them stand: across or down."""
    _, labels, marks, _ = cv2.connectedComponentsWithStatsWithAlgorithm(_ink(levels), 8, cv2.CV_32S, cv2.CCL_BBDT)
    across, down = marks[_in_lines(labels, marks)], marks[_in_lines(labels.T, marks[:, [1, 0, 3, 2, 4]])]
    letters, heights = (across, across[:, 3]) if len(across) >= len(down) else (down, down[:, 2])
    return np.hstack([letters[:, :2], letters[:, :2] + letters[:, 2:4]]), heights


def find_print(image: Pixels) -> Print:
    """The letters that stand in lines, at the finest scale, unless a coarser one shows twice as many."""
    levels, scale, best = grey(image), 1, Print()
    while True:
        boxes, heights = _print_at_one_scale(levels)
        if len(boxes) >= max(_LEAST_LETTERS, 2 * len(best.boxes)):
            best = Print.of(scale * boxes, scale * heights)
        if len(best.boxes) >= _ENOUGH_LETTERS or min(levels.shape) < 2 * _LEAST_SIDE:
            return best
        levels, scale = halve(levels), 2 * scale


def letter_height(image: Pixels) -> float | None:
    """None where there is no text."""
    return find_print(image).letter_height
