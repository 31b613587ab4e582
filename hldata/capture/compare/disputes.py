"""Why a shot is brighter than a sibling somewhere: its own glare, or the sibling's shadow or finger."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.compare.glimpses import NEAR_WHITE
from hldata.capture.compare.occlusion import own_outline
from hldata.imaging import Array, Light, size_of
from hldata.imaging.colour import BLACK, grey, to_srgb
from hldata.imaging.glare import GLARE_LIFT, GLARE_PEAK
from hldata.imaging.shading import IN_STEP, cast_from_outside, contrast_gain, rim_of
from hldata.imaging.view import band_pass, smooth

_PAPER, _LIKE_PAPER, _MOSTLY = 0.8, 0.15, 0.7
"""The quantile of a shot's light that is its paper; how far that varies; and how much of a region must show it."""
_LEAST_READABLE = 0.25
"""Of a region, with the same print in both shots, for that print to be asked."""
_RISE_SIGMA = 2.0
"""In pixels of a glimpse."""
_PLAIN_GLARE = 0.01
"""Of the frame."""
_BOLD_RISE = 45
"""In levels. A sibling's own wide glare can mislead the fit of its tone by up to this much elsewhere."""
_MANY_SIBLINGS = 3
"""So many seldom share one spot of glare."""
_HOT_SPOT, _FAINT_SPOT = 12, 7
"""In levels."""
_MISFIT_EDGE = np.ones((5, 5), np.uint8)
_RIM_SHARE = 0.05
"""Of the frame's outline."""


@dataclass(frozen=True)
class Dispute:
    """A region in which a shot is brighter than one sibling, under one tone."""

    light: Light
    sibling: Light
    where: Array
    inside: Array

    @cached_property
    def _print(self) -> tuple[Array, Array]:
        """Where it can be read, and where it is veiled: glare raises its brightness without its contrast."""
        printed, correlation, contrast = contrast_gain(self.sibling, self.light, size_of(self.where))
        readable = self.where & printed & (correlation > limits.FITTING_TILE)
        own, other = (smooth(grey(light), _RISE_SIGMA) + BLACK for light in (self.light, self.sibling))
        return readable, readable & (contrast - 1 <= IN_STEP * (own / other - 1))

    @property
    def _print_says(self) -> Literal["shadow", "glare"] | None:
        readable, veiled = self._print
        if readable.sum() < _LEAST_READABLE * self.where.sum():
            return None
        return "glare" if veiled.sum() >= readable.sum() / 2 else "shadow"

    @property
    def unlike_shadow(self) -> Array:
        """A shadow may run into glare, and make one region with it."""
        return (self.hot_spots & (not self._shows_usual_paper)) | (self._print[1] & (self._print_says == "shadow"))

    @property
    def _shows_usual_paper(self) -> bool:
        """Whether the shot has nothing there but the paper that it has elsewhere."""
        luma = grey(self.light)
        paper = np.quantile(luma, _PAPER)
        is_usual = np.abs(luma[self.where] - paper) < _LIKE_PAPER * paper
        return bool(self.where.mean() < 1 - _PAPER and paper < NEAR_WHITE and is_usual.mean() > _MOSTLY)

    @property
    def is_shadow(self) -> bool:
        return self._print_says == "shadow" if self._print_says else self._shows_usual_paper

    @property
    def is_finger(self) -> bool:
        """Whether the sibling has an outline of its own there, and none of the print."""
        own, other = (band_pass(grey(each))[self.where] for each in (self.light, self.sibling))
        hides_print = not self._print_says and own @ other < limits.HIDDEN_PRINT * (own @ own)
        return bool(hides_print and own_outline(self.sibling, self.light, self.where) > limits.OWN_OUTLINE)

    @cached_property
    def comes_from_outside(self) -> bool:
        """As a cast shadow or an arm must."""
        rim = rim_of(self.inside)
        return bool(np.sum(self.where & rim) > _RIM_SHARE * rim.sum())

    @property
    def is_shading(self) -> bool:
        """Over a dark desk a shadow may not show as far as the rim, but it has no hot spot, or hides plain paper."""
        if self.comes_from_outside:
            return self.is_shadow or self._shows_usual_paper
        return bool(self.hot_spots.mean() < limits.GLARE_TRACE) or (self.is_shadow and self._shows_usual_paper)

    @cached_property
    def hot_spots(self) -> Array:
        return self.where & (_beyond_shadow(self.light, self.sibling, self.inside) > _HOT_SPOT)

    def is_outvoted(self, toned: list[tuple[Light, Light]]) -> bool:
        """Whether most siblings show just what the shot does, and the darker one may be spoiled itself."""
        agreeing = sum(np.median(np.abs(_rise(*each))[self.where]) < GLARE_LIFT for each in toned)
        has_glare = np.mean(_rise(self.light, self.sibling) > GLARE_PEAK) > _PLAIN_GLARE
        is_white = grey(self.light)[self.where].max() > NEAR_WHITE
        is_faint = _rise(self.sibling, self.light)[self.where].max() < _BOLD_RISE and not is_white
        is_cast = self.comes_from_outside and (has_glare or not (is_white or self._print_says == "glare"))
        stands_alone = agreeing >= max(_MANY_SIBLINGS, len(toned) - 1) and not is_white
        return bool(agreeing >= max(2, len(toned) / 2) and (is_cast or (has_glare and (is_faint or stands_alone))))


def _rise(own: Light, other: Light) -> Array:
    """In levels."""
    return grey(to_srgb(other)).astype(np.float32) - grey(to_srgb(own))


def _beyond_shadow(light: Light, sibling: Light, inside: Array) -> Array:
    """In levels: the rise that no shadow from outside explains, since such a shadow is deepest at the rim."""
    own, other = (smooth(grey(each), 1.0) + BLACK for each in (light, sibling))
    return _rise(sibling * cast_from_outside(own / other, inside)[..., None], light)


def faint_spots(light: Light, sibling: Light, inside: Array) -> Array:
    is_raised = np.minimum(_beyond_shadow(light, sibling, inside), _rise(sibling, light)) > _FAINT_SPOT
    return cv2.morphologyEx((is_raised & inside).astype(np.uint8), cv2.MORPH_OPEN, _MISFIT_EDGE)
