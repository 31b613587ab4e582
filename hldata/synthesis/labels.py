"""Tell from its pixels whether a source's pair shows glare, blur, both or neither."""

from dataclasses import replace

import cv2
import numpy as np

from hldata.checks.pairs import measure_pair
from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import BLACK, grey, to_linear, to_srgb
from hldata.imaging.geometry import pull, resize, translation
from hldata.imaging.view import band_pass
from hldata.release.images import share
from hldata.synthesis.pairs import Fitted

_MAYBE_BLURRED, _PLAINLY_BLURRED = 0.9, 0.7
"""Of the fine detail that an input keeps. Above the first, no blur is looked for; below the second, a pair is blurred
even if it can't be aligned."""
_PARTLY_BLURRED = 0.96
"""The same, around a part that has changed and so takes in sharp print too. JPEG and a shift keep all of it."""
_LEAST_GLARE_UNDER_BLUR = 0.005
"""Of the frame. A blur is never fitted exactly, and what it leaves can be taken for a glint."""
_LEAST_ADDED_LIGHT, _BLUR_REACH = 1.03, 16
"""Glare adds light, while blur only moves it: the least ratio of the two images' light, within so many pixels of it."""
_NOISE = 6
"""In levels. Smaller differences are neither a gain of light nor a loss."""
_LEAST_NET_GAIN = 0.6
"""Of all the change within that reach. Under glare nearly all is gain; under blur or a shift, losses balance it."""
_LEAST_GAINING = 0.1
"""Of a mask's pixels, for it to be of glare."""
_SURE_SHIFT = 0.3
"""The peak of a phase correlation. Unrelated pictures stay below 0.1."""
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


def detail_kept(target: Pixels, shot: Pixels, where: Pixels | None = None) -> float:
    """The share of its fine detail that `shot` keeps in its most blurred direction. Needs no alignment."""
    target, shot = grey(target), grey(shot)
    where = _least_lit(target, shot) if where is None else where
    return float((_fineness(shot, where) / _fineness(target, where)).min())


def _adds_light(target: Pixels, shot: Pixels, glare: Pixels) -> bool:
    """Whether `shot` has more light around `glare` than its exposure elsewhere explains."""
    near = cv2.dilate(glare, np.ones((2 * _BLUR_REACH + 1,) * 2, np.uint8)) > 0
    if near.all():
        return True
    before, after = (grey(to_linear(image)) + BLACK for image in (target, shot))
    exposure = after[~near].sum() / before[~near].sum()
    return bool(after[near].sum() > _LEAST_ADDED_LIGHT * exposure * before[near].sum())


def _in_place(target: Pixels, shot: Pixels) -> Pixels:
    """`target`, shifted to where `shot` has it, if their print leaves no doubt about that."""
    shift, agreement = cv2.phaseCorrelate(*(band_pass(grey(image).astype(np.float32)) for image in (shot, target)))
    return pull(target, translation(*shift), size_of(target)) if agreement > _SURE_SHIFT else target


def _only_moves_light(target: Pixels, shot: Pixels, mask: Pixels) -> bool:
    """Whether what `shot` gains under `mask` it loses close by, as where a part of it is blurred or out of place.

    A lens keeps the sum of light, and a program's blur that of levels. Glare raises both.
    """
    before, after, reach = grey(to_linear(target)), grey(to_linear(shot)), (2 * _BLUR_REACH + 1,) * 2
    is_clear = cv2.blur(mask, reach)[::4, ::4] < 128
    if not is_clear.any():
        return False
    exposures = (cv2.blur(after, reach) + BLACK) / (cv2.blur(before, reach) + BLACK)
    exposure = np.median(exposures[::4, ::4][is_clear])
    in_levels = grey(shot).astype(np.float32) - grey(to_srgb(exposure * to_linear(target)))
    is_changed, is_gaining = np.abs(in_levels) > _NOISE, mask > 0
    for change in (in_levels * is_changed, (after - exposure * before) * is_changed):
        is_gaining &= cv2.blur(change, reach) > _LEAST_NET_GAIN * cv2.blur(np.abs(change), reach)
    return share(is_gaining) < min(_LEAST_GAINING * share(mask), _LEAST_GLARE_UNDER_BLUR)


def labelled(fitted: Fitted, *, has_own_mask: bool) -> Fitted:
    """With the input's blur and the mask that goes with it, or without an input that shows neither glare nor blur."""
    shot, mask = fitted.input, fitted.mask
    if shot is None or mask is None:
        return fitted
    radius: float | None = 0.0
    can_be_judged = min(size_of(shot)) > 4 * _FAR
    if can_be_judged and (kept := detail_kept(fitted.target, shot)) < _MAYBE_BLURRED:
        flaws = measure_pair(shot, fitted.target)
        radius = flaws.blur_radius or (None if kept < _PLAINLY_BLURRED else 0.0)
        if radius != 0 and not has_own_mask:  # Blur alone brightens dark strokes, which the first mask took for glare.
            mask = np.zeros_like(mask)
            if flaws.glare is not None and share(flaws.glare) >= _LEAST_GLARE_UNDER_BLUR:
                glare = cv2.compare(resize(flaws.glare, size_of(shot)), 127, cv2.CMP_GT)
                mask = glare if _adds_light(fitted.target, shot, glare) else mask
    if can_be_judged and not has_own_mask and mask.any():
        target = _in_place(fitted.target, shot)
        if _only_moves_light(target, shot, mask):
            around = cv2.dilate(mask, np.ones((2 * _FAR + 1,) * 2, np.uint8))
            is_partly_blurred = radius == 0 and detail_kept(target, shot, around) < _PARTLY_BLURRED
            mask, radius = np.zeros_like(mask), None if is_partly_blurred else radius
    if radius == 0 and not mask.any():
        return replace(fitted, input=None, mask=None)
    return replace(fitted, mask=mask, blur_radius=radius)
