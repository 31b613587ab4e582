"""Where a shot is brighter than its clean counterpart."""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import brightest, grey
from hldata.imaging.view import smooth

GLARE_LIFT = 12
"""The rise, in levels of any channel, from which a pixel is glare."""
_PEAK = 24
_SQUARE = np.ones((3, 3), np.uint8)


def glare_lift(shot: Pixels, expected: Pixels, slack: int = 1) -> Pixels:
    """Levels by which `shot` exceeds `expected`, forgiving what a misfit of `slack` pixels explains.

    A misfit edge is too dark on one side for being too bright on the other, whereas glare darkens nothing.
    """
    allowed = cv2.addWeighted(expected, 0.75, cv2.dilate(expected, _SQUARE, iterations=slack), 0.25, 0)
    shot = smooth(shot, 0.8)
    rise = cv2.subtract(shot, smooth(allowed, 0.8))
    lift = cv2.min(brightest(rise), cv2.transform(rise, np.full((1, 3), 2 / 3)))  # One channel alone is a tint.
    darkened = cv2.subtract(grey(smooth(expected, 0.8)), grey(shot))
    lift = cv2.subtract(lift, cv2.dilate(darkened, _SQUARE, iterations=3 * slack))
    return cv2.morphologyEx(lift, cv2.MORPH_CLOSE, _SQUARE, iterations=slack + 1)


def peaked_regions(lift: Pixels, blur_radius: int = 0) -> Array:
    """The lifted regions, numbered, that have a peak. Those without one are shading that the fit missed."""
    count, regions = cv2.connectedComponents(glare_mask(lift))
    numbers = np.zeros(count, np.int32)
    peaked = regions[lift >= _PEAK + 5 * min(blur_radius, 5)]  # A blur is never fitted exactly.
    numbers[peaked] = peaked
    return numbers.take(regions)


def glare_mask(lift: Pixels) -> Array:
    """255 where there is glare, else 0."""
    return cv2.threshold(lift, GLARE_LIFT - 1, 255, cv2.THRESH_BINARY)[1]
