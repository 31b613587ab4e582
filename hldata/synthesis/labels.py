"""Tell from its pixels whether a source's pair shows glare, blur, both or neither."""

from dataclasses import replace

import cv2
import numpy as np

from hldata.checks.pairs import measure_pair
from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import BLACK, grey, to_linear
from hldata.imaging.geometry import resize
from hldata.release.images import share
from hldata.synthesis.pairs import Fitted

_MAYBE_BLURRED, _PLAINLY_BLURRED = 0.9, 0.7
"""Of the fine detail that an input keeps. Above the first, no blur is looked for; below the second, a pair is blurred
even if it can't be aligned."""
_LEAST_GLARE_UNDER_BLUR = 0.005
"""Of the frame. A blur is never fitted exactly, and what it leaves can be taken for a glint."""
_LEAST_ADDED_LIGHT, _BLUR_REACH = 1.03, 16
"""Glare adds light, while blur only moves it: the least ratio of the two images' light, within so many pixels of it."""
_TILE, _JUDGED_DETAIL = 32, 0.25
"""Blur is judged in tiles of so many pixels, which together hold this share of the target's detail."""
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))
_FAR = 6
"""In steps: the distance over which coarse detail is measured."""


def _least_lit(target: Pixels, shot: Pixels) -> Pixels:
    """The tiles that gain the least light. Glare wipes out fine detail too, so blur is judged away from it."""
    width, height = size_of(target)
    tiles = (-(-width // _TILE), -(-height // _TILE))
    gain = resize(shot, tiles).astype(np.float32) - resize(target, tiles)
    detail = resize(cv2.absdiff(target, cv2.blur(target, (5, 5))), tiles).astype(np.float64) ** 2 + 1e-6
    most_gain = np.quantile(gain, _JUDGED_DETAIL, weights=detail, method="inverted_cdf")
    return cv2.resize((gain <= most_gain).astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)


def _fineness(levels: Pixels, where: Pixels) -> Array:
    """In each of four directions, the differences over one step against those over several."""
    levels = cv2.GaussianBlur(levels, (3, 3), 0)
    height, width = levels.shape
    inner = np.s_[: height - _FAR, _FAR : width - _FAR]

    def change(down: int, across: int) -> float:
        moved = levels[down : height - _FAR + down, _FAR + across : width - _FAR + across]
        return cv2.norm(levels[inner], moved, cv2.NORM_L2, where[inner]) + 1e-6

    return np.array([change(down, across) / change(_FAR * down, _FAR * across) for down, across in _STEPS])


def detail_kept(target: Pixels, shot: Pixels) -> float:
    """The share of its fine detail that `shot` keeps in its most blurred direction. Needs no alignment."""
    target, shot = grey(target), grey(shot)
    where = _least_lit(target, shot)
    return float((_fineness(shot, where) / _fineness(target, where)).min())


def _adds_light(target: Pixels, shot: Pixels, glare: Pixels) -> bool:
    """Whether `shot` has more light around `glare` than its exposure elsewhere explains."""
    near = cv2.dilate(glare, np.ones((2 * _BLUR_REACH + 1,) * 2, np.uint8)) > 0
    if near.all():
        return True
    before, after = (grey(to_linear(image)) + BLACK for image in (target, shot))
    exposure = after[~near].sum() / before[~near].sum()
    return bool(after[near].sum() > _LEAST_ADDED_LIGHT * exposure * before[near].sum())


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
                glare = cv2.compare(resize(flaws.glare, size_of(shot)), 127, cv2.CMP_GT)
                mask = glare if _adds_light(fitted.target, shot, glare) else mask
    if radius == 0 and not mask.any():
        return replace(fitted, input=None, mask=None)
    return replace(fitted, mask=mask, blur_radius=radius)
