"""Find what is fixed to the frame and not to the subject, such as the time that a camera prints."""

from collections.abc import Iterable

import cv2
import numpy as np

from hldata.capture import limits
from hldata.imaging import Array, Warp
from hldata.imaging.colour import brightest
from hldata.imaging.geometry import pull
from hldata.imaging.view import View

_STROKE = np.ones((7, 7), np.uint8)
_BOLD, _BRIGHT = 60, 200
"""In levels: how far a printed digit stands out from its ground, and how bright it is."""
_LEAST_PIXELS = 12
"""Of a view: part of one digit."""
_MOST_ELSEWHERE = 0.5
"""Glints change all over the frame. A stamp has more such strokes than this many times all the rest."""
_MARGIN = 8
"""Pixels of a view: enough for the rest of the line, of which only some strokes change."""


def _brighter_strokes(own: Array, other: Array) -> Array:
    is_stroke = cv2.morphologyEx(own, cv2.MORPH_TOPHAT, _STROKE) > _BOLD
    return is_stroke & (cv2.subtract(own, cv2.dilate(other, None)) > _BOLD / 2)


def _lacking(own: Array, other: Array) -> Array:
    """The strokes of `own` that `other` lacks. A stamp is bright, and on white paper it shows by being orange."""
    white = _brighter_strokes(brightest(own), brightest(other))
    orange = _brighter_strokes(*(cv2.subtract(each[..., 0], each[..., 2]) for each in (own, other)))
    return (white | orange) & (brightest(own) > _BRIGHT)


def unstamped_rows(base: View, others: Iterable[tuple[View, Warp]]) -> slice:
    """The rows of `base` between any stamps. Near the top or bottom, each of two shots has strokes of its own."""
    height, band = base.size[1], round(limits.STAMP_BAND * base.size[1])
    top, bottom = 0, height
    for view, warp in others:
        aligned = pull(view.pixels, warp, base.size)
        own, theirs = _lacking(base.pixels, aligned).sum(axis=1), _lacking(aligned, base.pixels).sum(axis=1)
        changed = own + theirs
        for rows in (slice(0, band), slice(height - band, height)):
            both_ways = min(own[rows].sum(), theirs[rows].sum()) >= _LEAST_PIXELS / 4
            elsewhere = min(own[band:-band].sum(), theirs[band:-band].sum())
            if both_ways and changed[rows].sum() >= _LEAST_PIXELS and elsewhere < _MOST_ELSEWHERE * changed[rows].sum():
                found = rows.start + np.flatnonzero(changed[rows])
                top = max(top, found[-1] + _MARGIN) if rows.start == 0 else top
                bottom = min(bottom, found[0] - _MARGIN) if rows.start else bottom
    return slice(int(top), int(bottom))
