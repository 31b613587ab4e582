"""Tell from its pixels whether a source's pair shows glare, blur, both or neither."""

from dataclasses import replace

import cv2
import numpy as np

from hldata.checks.pairs import measure_pair
from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import grey
from hldata.imaging.geometry import resize
from hldata.release.images import share
from hldata.synthesis.pairs import Fitted

_MAYBE_BLURRED, _PLAINLY_BLURRED = 0.9, 0.7
"""Of the fine detail that an input keeps. Above the first, no blur is looked for; below the second, a pair is blurred
even if it can't be aligned."""
_LEAST_GLARE_UNDER_BLUR = 0.005
"""Of the frame. A blur is never fitted exactly, and what it leaves can be taken for a glint."""
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))
_FAR = 6
"""In steps: the distance over which coarse detail is measured."""


def _fineness(image: Pixels) -> Array:
    """In each of four directions, the differences over one step against those over several."""
    levels = cv2.GaussianBlur(grey(image), (3, 3), 0)
    height, width = levels.shape

    def change(down: int, across: int) -> float:
        moved = levels[down : height - _FAR + down, _FAR + across : width - _FAR + across]
        return cv2.norm(levels[: height - _FAR, _FAR : width - _FAR], moved) + 1e-6

    return np.array([change(down, across) / change(_FAR * down, _FAR * across) for down, across in _STEPS])


def detail_kept(target: Pixels, shot: Pixels) -> float:
    """The share of its fine detail that `shot` keeps in its most blurred direction. Needs no alignment."""
    return float((_fineness(shot) / _fineness(target)).min())


def labelled(fitted: Fitted, *, has_own_mask: bool) -> Fitted:
    """With the input's blur and the mask that goes with it, or without an input that shows neither glare nor blur."""
    shot, mask = fitted.input, fitted.mask
    if shot is None or mask is None:
        return fitted
    radius: float | None = 0.0
    if min(size_of(shot)) > 4 * _FAR and (kept := detail_kept(fitted.target, shot)) < _MAYBE_BLURRED:
        flaws = measure_pair(shot, fitted.target)
        radius = flaws.blur_radius or (None if kept < _PLAINLY_BLURRED else 0.0)
        if radius != 0 and not has_own_mask:  # Blur alone brightens dark strokes, which the first mask took for glare.
            mask = np.zeros_like(mask)
            if flaws.glare is not None and share(flaws.glare) >= _LEAST_GLARE_UNDER_BLUR:
                mask = cv2.compare(resize(flaws.glare, size_of(shot)), 127, cv2.CMP_GT)
    if radius == 0 and not mask.any():
        return replace(fitted, input=None, mask=None)
    return replace(fitted, mask=mask, blur_radius=radius)
