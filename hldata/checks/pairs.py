"""Measure a pair's flaws from its pixels alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, Size, size_of
from hldata.imaging.colour import to_linear, to_srgb
from hldata.imaging.compare import Comparison
from hldata.imaging.geometry import corners, project, rescaling
from hldata.imaging.glare import GLARE_LIFT, glare_mask
from hldata.imaging.register import Registrar, Registration
from hldata.imaging.view import View, smooth

MOST_SHIFT, MOST_TONE = 0.5, 3.0
"""Of a sound pair, in pixels and in levels."""

_LEAST_MATCH = 0.3
_LEAST_PRINT = 0.02


@dataclass(frozen=True)
class PairFlaws:
    """`related` is None for a blank target. The figures are None where they can't be told."""

    related: bool | None
    shift: float | None = None
    """Mean misalignment, in pixels."""
    tone: float | None = None
    """Mean difference of tone outside the glare, in levels."""
    blur_radius: float | None = None
    glare: Pixels | None = None
    """A mask, at the size at which the two were compared."""


def _tone_difference(comparison: Comparison, clear: Array) -> float:
    """Blur keeps the local mean of light if a lens made it, and of levels if a program did. The nearer counts."""
    pair = (comparison.shot, comparison.registration.fixed.pixels)
    where = cv2.erode(clear.astype(np.uint8), None, iterations=8)
    in_levels = [smooth(image, 5.0) for image in pair]
    in_light = [to_srgb(smooth(to_linear(image), 5.0)) for image in pair]
    return min(sum(cv2.mean(cv2.absdiff(*means), where)) / 3 for means in (in_levels, in_light))


def _shift(registration: Registration, size: Size) -> float:
    to_view = rescaling(registration.fixed.size, size)
    points = corners(size) / 2 + np.array(size) / 4
    moved = project(np.linalg.inv(to_view) @ registration.warp @ to_view, points)
    return float(np.linalg.norm(moved - points, axis=1).mean())


def measure_pair(shot: Pixels, target: Pixels) -> PairFlaws:
    clean = View(target)
    registration = Registrar(clean)(View(shot))
    if registration.fine.texture.mean() < _LEAST_PRINT and registration.rough.texture.mean() < _LEAST_PRINT:
        return PairFlaws(None)
    if registration.match < _LEAST_MATCH or (registration.by_relief and registration.match < 2 * _LEAST_MATCH):
        return PairFlaws(False)
    comparison = Comparison(registration)
    clear = (comparison.lift < GLARE_LIFT / 2) & comparison.inside
    # A shake's own path hides where the picture lies.
    shift = None if registration.shaken else _shift(registration, size_of(target))
    if shift and shift > MOST_SHIFT / 2 and registration.blur.radius:
        # A blur of levels, as a program makes, moves edges when they are seen in light. So look at levels too.
        as_light = [View(to_srgb(image / np.float32(255))) for image in (target, shot)]
        again = Registrar(as_light[0])(as_light[1])
        shift = min(shift, _shift(again, size_of(target))) if again.match > 2 * _LEAST_MATCH else shift
    tone = _tone_difference(comparison, clear) if clear.mean() > 0.2 else None
    radius = registration.blur.radius * target.shape[1] / clean.size[0] if registration.blur.radius >= 1 else 0.0
    return PairFlaws(True, shift, tone, radius, glare_mask(comparison.lift))
