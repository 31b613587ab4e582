"""Find lines of text, roughly, so that a window can keep them whole."""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import grey
from hldata.imaging.geometry import halve

_STROKE = np.ones((5, 5), np.uint8)
_BOLD = 40
"""In levels, against the ground within five pixels."""
_LETTER_GAP = np.ones((1, 7), np.uint8)
_LEAST_HEIGHT, _MOST_HEIGHT = 5, 24
"""In pixels. Larger letters are found at half and at a quarter of the size."""
_LEAST_ASPECT = 3
_LEAST_FILL, _MOST_INK = 0.5, 0.75
"""Of a line's box: what its joined letters cover, and what their strokes do. A rule or an edge is all stroke."""


def _lines_at(levels: Pixels) -> Array:
    found = []
    for operation in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT):
        strokes = (cv2.morphologyEx(levels, operation, _STROKE) > _BOLD).astype(np.uint8)
        count, regions, stats, _ = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, _LETTER_GAP)
        )
        left, top, width, height, area = stats[1:].T
        ink = np.bincount(regions[strokes > 0], minlength=count)[1:]
        is_flat = (height >= _LEAST_HEIGHT) & (height <= _MOST_HEIGHT) & (width > _LEAST_ASPECT * height)
        is_lettered = (area > _LEAST_FILL * width * height) & (ink < _MOST_INK * area)
        found.append(np.column_stack([left, top, left + width, top + height])[is_flat & is_lettered])
    return np.concatenate(found)


def text_lines(view: Pixels) -> Array:
    """Left, top, right and bottom of each line that runs across."""
    levels, found = grey(view), []
    for scale in (1, 2, 4):
        found.append(scale * _lines_at(levels))
        levels = halve(levels)
    return np.concatenate(found).astype(float)


def whole_share(lines: Array, box: Array) -> float:
    """The share of the text, by area, that lies in lines which are wholly in `box`."""
    areas = np.prod(lines[:, 2:] - lines[:, :2], axis=1)
    is_whole = (lines[:, :2] >= box[:2] - 1).all(axis=1) & (lines[:, 2:] <= box[2:] + 1).all(axis=1)
    return float(areas[is_whole].sum() / (areas.sum() + 1e-9))
