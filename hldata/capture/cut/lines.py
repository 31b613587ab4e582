"""Find lines of text, roughly, so that a window can keep them whole."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import grey
from hldata.imaging.geometry import halve

_GROUND = (21, 21)
_BOLD = 25
"""In levels, against the mean of the ground."""
_LEAST_HEIGHT, _MOST_HEIGHT = 4, 36
"""In pixels. Larger letters are found at half the size."""
_MOST_WIDTH, _MOST_GAP, _MOST_STEP = 8.0, 0.9, 0.3
"""In heights: of a word whose letters touch; of the space to the next mark; of the step between their edges."""
_LIKE_HEIGHT = 1.7
"""A capital against a small letter."""
_LEAST_MARKS, _LEAST_ASPECT = 4, 2.0
_MARGIN = 4
"""In pixels: the room that is left around a line."""
_MOST_CLUTTER = 0.5
"""The ink just above or below a line, against that within it. A woven or grained picture has as much."""


def _marks(ink: Array) -> Array:
    """Left, top, right and bottom of whatever is the size of a letter or a word."""
    left, top, width, height, _ = cv2.connectedComponentsWithStats(ink)[2][1:].T
    is_letter = (height >= _LEAST_HEIGHT) & (height <= _MOST_HEIGHT) & (width < _MOST_WIDTH * height)
    return np.column_stack([left, top, left + width, top + height])[is_letter]


def _chains(marks: Array) -> list[Array]:
    """The sets of marks that follow each other on one line."""
    left, top, right, bottom = marks.T
    middle, height = (top + bottom) / 2, bottom - top
    nearest = KDTree(np.column_stack([left, middle])).query(np.column_stack([right, middle]), _LEAST_MARKS)[1]
    this, following = np.repeat(np.arange(len(marks)), _LEAST_MARKS), nearest.ravel()
    smaller, larger = np.sort([height[this], height[following]], axis=0)
    step = np.minimum(np.abs(bottom[this] - bottom[following]), np.abs(top[this] - top[following]))
    is_near = np.abs(left[following] - right[this]) < _MOST_GAP * larger
    follows = is_near & (step < _MOST_STEP * smaller) & (larger < _LIKE_HEIGHT * smaller)
    links = coo_array((follows[follows], (this[follows], following[follows])), (len(marks),) * 2)
    _, chains = connected_components(links, directed=False)
    return [marks[chains == number] for number in np.flatnonzero(np.bincount(chains) >= _LEAST_MARKS)]


def _is_line(box: Array, ink: Array) -> bool:
    left, top, right, bottom = box
    rows, margin = ink[:, left:right].mean(axis=1), 1 + (bottom - top) // 4
    beside = np.concatenate([rows[max(0, top - margin) : top], rows[bottom : bottom + margin]])
    is_clear = beside.sum() < _MOST_CLUTTER * rows[top:bottom].mean() * len(beside)
    return bool(is_clear and right - left > _LEAST_ASPECT * (bottom - top))


def _lines_at(levels: Pixels) -> list[Array]:
    ground, lines = cv2.blur(levels, _GROUND), []
    for contrast in (cv2.subtract(ground, levels), cv2.subtract(levels, ground)):
        ink = (contrast > _BOLD).astype(np.uint8)
        chains = _chains(marks) if len(marks := _marks(ink)) >= _LEAST_MARKS else []
        boxes = (np.append(chain[:, :2].min(axis=0), chain[:, 2:].max(axis=0)) for chain in chains)
        lines += [box for box in boxes if _is_line(box, ink)]
    return lines


def text_lines(view: Pixels) -> Array:
    """Left, top, right and bottom of each line that runs across."""
    levels = grey(view)
    return np.array([*_lines_at(levels), *(2 * box for box in _lines_at(halve(levels)))], float).reshape(-1, 4)


def lines_in(lines: Array, box: Array) -> Array:
    """Those that lie mostly in `box`."""
    shared = np.minimum(lines[:, 2:], box[2:]) - np.maximum(lines[:, :2], box[:2])
    return lines[np.prod(shared.clip(0), axis=1) > np.prod(lines[:, 2:] - lines[:, :2], axis=1) / 2]


def with_whole_lines(lines: Array, box: Array) -> Array:
    """`box`, grown to hold these lines."""
    held = np.vstack([lines + _MARGIN * np.array([-1, -1, 1, 1]), box])
    return np.append(held[:, :2].min(axis=0), held[:, 2:].max(axis=0))


def whole_share(lines: Array, box: Array) -> float:
    """The share of the text, by area, that lies in lines which are wholly in `box`."""
    areas = np.prod(lines[:, 2:] - lines[:, :2], axis=1)
    is_whole = (lines[:, :2] >= box[:2] - 1).all(axis=1) & (lines[:, 2:] <= box[2:] + 1).all(axis=1)
    return float(areas[is_whole].sum() / (areas.sum() + 1e-9))
