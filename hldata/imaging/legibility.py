"""Where a picture's print is, and how tall its letters are."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import grey
from hldata.imaging.geometry import halve

_GROUND = (21, 21)
"""In pixels: the neighbourhood against which ink stands out. Letters much larger than this are found at half size."""
_LEAST_CONTRAST = 18
"""In levels. Noise and the grain of paper stay below this."""
_LEAST_HEIGHT, _MOST_HEIGHT = 3, 40
"""Of a mark, in pixels."""
_MOST_SLOPE = 0.3
"""Of a line of text, which may be tilted by 17 degrees."""
_LEAST_LETTERS = 8
_MOST_MARKS = 600
"""That are compared at once, which bounds the time and the memory."""
_LEAST_IN_LINES = 0.3
"""Of the marks near print. In gravel and foliage, fewer line up by chance."""
_LEAST_SIDE = 64


@dataclass(frozen=True)
class Print:
    """`boxes` hold letters or words, each as left, top, right and bottom. Without any, there is no height."""

    boxes: Array = field(default_factory=lambda: np.empty((0, 4)))
    letter_height: float | None = None
    """Of the median letter, in pixels."""

    def share_under(self, mask: Pixels) -> float | None:
        """The share of the boxes' area in which `mask` is set."""
        printed = np.zeros(mask.shape, bool)
        for left, top, right, bottom in np.rint(self.boxes).astype(int).clip(0).tolist():
            printed[top:bottom, left:right] = True
        return float(np.mean(mask[printed] > 0)) if printed.any() else None


def _marks(levels: Pixels) -> list[Array]:
    """The left, top, width and height of the dark marks, and of the light ones.

    Ink is the rarer of the two tones around it, so it lies further from their mean than the gaps between letters do.
    """
    ground = cv2.blur(levels, _GROUND)
    contrasts = cv2.subtract(ground, levels), cv2.subtract(levels, ground)
    peaks = [cv2.dilate(contrast, np.ones((9, 9), np.uint8)) for contrast in contrasts]
    found = []
    for contrast, peak, rival in zip(contrasts, peaks, peaks[::-1], strict=True):
        ink = (contrast > cv2.max(peak // 3, _LEAST_CONTRAST)) & (peak > rival)
        stats = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:]
        found.append(stats[stats[:, cv2.CC_STAT_AREA] >= 6, :4])
    return found


def _stands_in_a_line(marks: Array) -> Array:
    """Which marks have a like one close by on either side. Small letters run together, so a mark may be a word."""
    left, top, width, height = marks.T.astype(np.float32)[..., None]
    middle, level = left + width / 2, top + height / 2
    is_letter = (height >= _LEAST_HEIGHT) & (height <= _MOST_HEIGHT) & (width < 8 * height)
    run = middle.T - middle
    gap = np.abs(run) - (width + width.T) / 2
    is_close = (gap > -0.2 * height) & (gap < height)
    is_level = np.abs(level.T - level) <= 0.1 * height + _MOST_SLOPE * np.minimum(np.abs(run), height)
    is_alike = np.maximum(height, height.T) <= 1.6 * np.minimum(height, height.T)
    beside = is_close & is_level & is_alike & is_letter & is_letter.T
    is_inner = (beside & (run > 0)).any(axis=1) & (beside & (run < 0)).any(axis=1)
    # A word of three letters has one inner mark, as chance often gives. Four letters have two side by side.
    is_inner &= beside[:, is_inner].any(axis=1)
    return beside[:, is_inner].any(axis=1)


def _letters(marks: Array) -> Array:
    """Those of the marks that stand in lines across the picture."""
    by_row = marks[np.argsort(marks[:, 1] + marks[:, 3] / 2, kind="stable")]
    bands = np.array_split(by_row, 1 + len(marks) // _MOST_MARKS)
    return np.concatenate([band[_stands_in_a_line(band)] for band in bands])


def _print_at_one_scale(levels: Pixels) -> tuple[Array, Array]:
    """The boxes and heights of the letters, in the direction in which more of them stand: across or down."""
    marks = _marks(levels)
    across = np.concatenate([_letters(each) for each in marks])
    down = np.concatenate([_letters(each[:, [1, 0, 3, 2]]) for each in marks])
    letters, heights = (across, across[:, 3]) if len(across) >= len(down) else (down[:, [1, 0, 3, 2]], down[:, 3])
    return np.hstack([letters[:, :2], letters[:, :2] + letters[:, 2:]]), heights


def find_print(image: Pixels) -> Print:
    """The letters that stand in lines, at the scale that shows the most of them."""
    levels, scale, best = grey(image), 1, Print()
    while True:
        boxes, heights = _print_at_one_scale(levels)
        if len(boxes) >= max(_LEAST_LETTERS, len(best.boxes) + 1):
            best = Print(scale * boxes, scale * float(np.median(heights)))
        if min(levels.shape) < 2 * _LEAST_SIDE:
            return best
        levels, scale = halve(levels), 2 * scale


def letter_height(image: Pixels) -> float | None:
    """None where there is no text."""
    return find_print(image).letter_height
