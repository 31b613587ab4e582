"""Ways to show a pair."""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels

_MASK_COLOUR = (255, 40, 160)


def difference(shot: Pixels, target: Pixels) -> Pixels:
    """Grey where they agree, and four times their difference from it."""
    return cv2.addWeighted(shot, 4, target, -4, 128)


def boxed(shot: Pixels, corners: Array) -> Pixels:
    """The shot, with a line just inside the box between two corners."""
    width = max(2, max(shot.shape) // 250)
    first, last = (np.rint(corners) + np.array([[width // 2], [-1 - width // 2]])).astype(int).tolist()
    return cv2.rectangle(shot.copy(), first, last, _MASK_COLOUR, width)


def outlined(shot: Pixels, mask: Pixels) -> Pixels:
    """The shot, with the glare tinted and outlined."""
    inside = (mask > 127).astype(np.uint8)
    weight = np.maximum(0.25 * inside, inside - cv2.erode(inside, None))[..., None]
    return np.rint(shot + weight * (np.array(_MASK_COLOUR) - shot)).astype(np.uint8)
