"""Where a shot is brighter than its clean counterpart."""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import brightest, grey
from hldata.imaging.view import smooth

GLARE_LIFT = 12
"""The rise, in levels of any channel, from which a pixel is glare."""
GLARE_PEAK = 24
"""A region is glare only if it rises this far somewhere."""
_BLUR_MISFIT = 5
"""Levels for each root of a pixel of blur radius. A blur is never fitted exactly."""
_SQUARE = np.ones((3, 3), np.uint8)


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def glare_lift(shot: Pixels, expected: Pixels, slack: int = 1) -> Pixels:
    """Levels by which `shot` exceeds `expected`, forgiving what a misfit of `slack` pixels explains.

    A misfit edge is too dark on one side for being too bright on the other, whereas glare darkens nothing.
    """
    allowed = cv2.addWeighted(expected, 0.75, cv2.dilate(expected, _SQUARE, iterations=slack), 0.25, 0)
    shot = smooth(shot, 0.8)
    rise = cv2.subtract(shot, smooth(allowed, 0.8))
    lift = cv2.min(brightest(rise), cv2.transform(rise, np.full((1, 3), 2 / 3)))  # One channel alone is a tint.
    darkened = cv2.subtract(grey(smooth(expected, 0.8)), grey(shot))
    lift = cv2.subtract(lift, smooth(cv2.dilate(darkened, _disc(3 * slack)), 1.0))
    return cv2.morphologyEx(lift, cv2.MORPH_CLOSE, _disc(slack + 2))


def peaked_regions(lift: Pixels, blur_radius: int = 0) -> Array:
    """The lifted regions, numbered, that have a peak. Those without one are shading that the fit missed."""
    count, regions = cv2.connectedComponents(glare_mask(lift))
    numbers = np.zeros(count, np.int32)
    peaked = regions[lift >= GLARE_PEAK + _BLUR_MISFIT * min(blur_radius, 5) ** 0.5]
    numbers[peaked] = peaked
    return numbers.take(regions)


def glare_mask(lift: Pixels) -> Array:
    """255 where there is glare, else 0."""
    return cv2.threshold(lift, GLARE_LIFT - 1, 255, cv2.THRESH_BINARY)[1]


def sharpened_mask(lift: Pixels, shot: Pixels, target: Pixels) -> Array:
    """The mask of a sharp pair, whose outline follows the pair's own pixels. `lift` was measured at another size."""
    near = cv2.dilate(glare_mask(lift), _disc(3))
    return glare_mask(smooth(glare_lift(shot, target), 1.0)) & near
