"""How tall a picture's letters are."""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import grey

_MOST_MARKS, _LEAST_LETTERS = 600, 20


def _in_lines(boxes: Array) -> Array:
    """The heights of those marks that have two or more like them alongside, on one baseline."""
    left, top, width, height = boxes.T.astype(np.float32)
    bottom, middle = top + height, left + width / 2
    level = np.abs(bottom[:, None] - bottom) <= 0.15 * height
    near = np.abs(middle[:, None] - middle) < 3 * height
    alike = np.abs(height[:, None] - height) <= 0.4 * height
    return height[((level & near & alike).sum(axis=1) >= 3) & (width < 4 * height) & (height >= 3)]


def letter_height(image: Pixels) -> float | None:
    """The median height of marks that stand in lines, across or down. None where there is no such text."""
    levels = grey(image)
    ground = cv2.blur(levels, (21, 21))
    best = np.empty(0)
    for contrast in (cv2.subtract(ground, levels), cv2.subtract(levels, ground)):
        stats = cv2.connectedComponentsWithStats((contrast > 22).astype(np.uint8))[2][1:]
        marks = stats[stats[:, cv2.CC_STAT_AREA] >= 6, :4]
        marks = marks[max(0, (len(marks) - _MOST_MARKS) // 2) :][:_MOST_MARKS]
        for heights in (_in_lines(marks), _in_lines(marks[:, [1, 0, 3, 2]])):
            if len(heights) > max(len(best), _LEAST_LETTERS, 0.4 * len(marks)):
                best = heights
    return float(np.median(best)) if len(best) else None
