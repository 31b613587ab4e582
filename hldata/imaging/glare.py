"""Where a shot is brighter than its clean counterpart."""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import brightest
from hldata.imaging.view import smooth

GLARE_LIFT = 12
"""The rise, in levels of any channel, from which a pixel is glare."""
_SQUARE = np.ones((3, 3), np.uint8)


def glare_lift(shot: Pixels, expected: Pixels, slack: int = 1) -> Pixels:
    """Levels by which `shot` exceeds `expected`, forgiving half of what an edge within `slack` pixels explains."""
    allowed = cv2.addWeighted(expected, 0.5, cv2.dilate(expected, _SQUARE, iterations=slack), 0.5, 0)
    lift = brightest(cv2.subtract(smooth(shot, 0.8), smooth(allowed, 0.8)))
    return cv2.morphologyEx(lift, cv2.MORPH_CLOSE, _SQUARE, iterations=slack + 1)


def glare_mask(lift: Pixels) -> Array:
    """255 where there is glare, else 0."""
    return cv2.threshold(lift, GLARE_LIFT - 1, 255, cv2.THRESH_BINARY)[1]
