"""Whether a shot has glare, by the votes of its siblings.

Brightness alone says nothing, since white paper is not glare. A shot has glare where it is brighter than another
shot under the same exposure, unless that shot merely has a shadow or a finger there.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.compare.occlusion import own_outline
from hldata.capture.shots import Picture, Shot, has_other_cameras
from hldata.imaging import Array, Light, Warp, size_of
from hldata.imaging.align import TILE_LEVEL, Alignment, at_level
from hldata.imaging.colour import BLACK, darkest, grey, to_srgb
from hldata.imaging.flicker import flicker_gains
from hldata.imaging.geometry import halve, pull
from hldata.imaging.glare import GLARE_LIFT, GLARE_PEAK, glare_lift, peaked_regions
from hldata.imaging.register import LEAST_MATCH, Registrar, relative_sharpness
from hldata.imaging.shading import IN_STEP, cast_from_outside, contrast_gain, rim_of
from hldata.imaging.tone_fit import fit_tone
from hldata.imaging.view import View, band_pass, smooth

_MOST_VOTERS = 7
_CANDIDATES = 3
"""The darkest shots. Others are put to the vote only until a clean one is found."""
_ANCHORS_TRIED = 3
_VEIL = 0.02
"""In light. Shots are ranked by how far they are raised above it, so a veil over the darks counts as glare."""
_PAPER, _LIKE_PAPER, _MOSTLY = 0.8, 0.15, 0.7
"""The quantile of a shot's light that is its paper; how far that varies; and how much of a region must show it."""
_LEAST_READABLE = 0.25
"""Of a region, with the same print in both shots, for that print to be asked."""
_RISE_SIGMA = 2.0
"""In pixels of a glimpse."""
_NEAR_WHITE = 0.9
"""In light."""
_PLAIN_GLARE = 0.01
"""Of the frame."""
_BOLD_RISE = 45
"""In levels. A sibling's own wide glare can mislead the fit of its tone by up to this much elsewhere."""
_HOT_SPOT, _FAINT_SPOT = 12, 7
"""In levels."""
_MISFIT_EDGE = np.ones((5, 5), np.uint8)
_BRIGHTNESS_WORTH = 0.15
"""The power of a shot's mean light in its merit: twice as bright makes up for a tenth of the fine detail."""
_RIM_SHARE = 0.05
"""Of the frame's outline."""
_MUCH_SOFTER = 0.75
"""Of a shot's fine detail. Against such a sibling, both are compared blurred."""


@dataclass(frozen=True)
class Glimpse:
    """A shot roughly aligned to its scene's anchor, small and slightly blurred, so that focus does not matter."""

    warp: Warp
    light: Light
    inside: Array
    sharpness: float
    contrast: float
    """Of its print against its ground, as a factor on the anchor's. A veil of glare lowers it."""

    @property
    def merit(self) -> float:
        """Among clean shots: crisp, and bright without clipping, since a dark reference gives noisy targets."""
        brightness = float(np.mean(self.light * (self.light < _NEAR_WHITE)))
        return self.sharpness * self.contrast * brightness**_BRIGHTNESS_WORTH


@dataclass(frozen=True)
class Cleanness:
    """`merit` is the glimpse's. The rest are shares of the shot's frame."""

    merit: float
    glare: float = 0.0
    suspect: float = 0.0
    """With a spot that is too faint to count as glare, as the typical sibling sees it."""
    unshaded: float = 0.0
    """Free of a shadow that a sibling has."""


def _contrast(anchor: View, view: View, found: Alignment) -> float:
    brightness = pull(view.brightness, at_level(found.warp, TILE_LEVEL), anchor.grid)
    exposure = (brightness + BLACK) / (anchor.brightness + BLACK)
    ratios = np.sqrt(found.moving_energy / found.fixed_energy) / exposure
    return float(np.exp(np.average(np.log(ratios), weights=found.texture * anchor.brightness + 1e-9)))


def _glimpse(anchor: View, view: View, found: Alignment) -> Glimpse:
    size, warp = size_of(anchor.lumas[2]), at_level(found.warp, 2)
    small = halve(halve(view.light))
    inside = pull(np.pad(np.ones(np.subtract(small.shape[:2], 4), np.uint8), 2), warp, size, cv2.INTER_NEAREST)
    light = smooth(pull(small, warp, size), 1.0)
    if (bands := flicker_gains(smooth(halve(halve(anchor.light)), 1.0), light, inside > 0)) is not None:
        light = light / bands
    return Glimpse(
        found.warp, light, inside > 0, relative_sharpness(anchor, view, found), _contrast(anchor, view, found)
    )


def glimpses_of(anchors: list[Picture], pictures: list[Picture]) -> dict[Shot, Glimpse]:
    """Of the pictures that align with the sharpest anchor that most of them do align with."""
    best: dict[Shot, Glimpse] = {}
    for anchor in sorted(anchors, key=lambda picture: -picture.view.sharpness)[:_ANCHORS_TRIED]:
        registrar, seen = Registrar(anchor.view), {}
        for picture in pictures:
            view = picture.view
            found = registrar.rough(view)[0] if picture.part is None else registrar.aligner.from_start(view, np.eye(3))
            if found.match > LEAST_MATCH or picture is anchor:
                seen[picture.shot] = _glimpse(registrar.fixed, view, found)
        best = max(best, seen, key=len)
        if len(best) > len(pictures) / 2:
            break
    return best


def level_exposures(lights: list[Light]) -> list[Light]:
    """The lights under one overall exposure and white balance, the scene's usual one."""
    logs = np.log(np.array([light[::4, ::4] for light in lights]) + BLACK).reshape(len(lights), -1, 3)
    offsets = np.median(logs - np.median(logs, axis=0), axis=1)
    return [light * np.exp(-offset) for light, offset in zip(lights, offsets, strict=True)]


@dataclass(frozen=True)
class _Dispute:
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
        luma = grey(self.light)
        paper = np.quantile(luma, _PAPER)
        is_usual = np.abs(luma[self.where] - paper) < _LIKE_PAPER * paper
        return bool(self.where.mean() < 1 - _PAPER and paper < _NEAR_WHITE and is_usual.mean() > _MOSTLY)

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
        is_white = grey(self.light)[self.where].max() > _NEAR_WHITE
        is_faint = _rise(self.sibling, self.light)[self.where].max() < _BOLD_RISE and not is_white
        is_cast = self.comes_from_outside and (has_glare or not (is_white or self._print_says == "glare"))
        return bool(agreeing >= max(2, len(toned) / 2) and (is_cast or (is_faint and has_glare)))


def _rise(own: Light, other: Light) -> Array:
    """In levels."""
    return grey(to_srgb(other)).astype(np.float32) - grey(to_srgb(own))


def _beyond_shadow(light: Light, sibling: Light, inside: Array) -> Array:
    """In levels: the rise that no shadow from outside explains, since such a shadow is deepest at the rim."""
    own, other = (smooth(grey(each), 1.0) + BLACK for each in (light, sibling))
    return _rise(sibling * cast_from_outside(own / other, inside)[..., None], light)


def _faint_spots(light: Light, sibling: Light, inside: Array) -> Array:
    is_raised = np.minimum(_beyond_shadow(light, sibling, inside), _rise(sibling, light)) > _FAINT_SPOT
    return cv2.morphologyEx((is_raised & inside).astype(np.uint8), cv2.MORPH_OPEN, _MISFIT_EDGE)


def _brighter(light: Light, sibling: Light, inside: Array, *, is_softer: bool) -> Array:
    """The numbered regions in which `light` is brighter in every channel. Other colours raise some channels only."""
    shown, seen = (to_srgb(smooth(each, 2.0) if is_softer else each) for each in (light, sibling))
    whiter = cv2.subtract(darkest(shown), darkest(seen))
    return peaked_regions(cv2.min(glare_lift(shown, seen), cv2.add(whiter, whiter)) * inside)


class _Ballot:
    """Gives two glimpses one tone, and counts votes."""

    def __init__(self, voters: list[Glimpse], counted: Array) -> None:
        self._counted, self._darkest = counted, np.min(level_exposures([each.light for each in voters]), axis=0)
        self._toned: dict[int, Light] = {}

    def _darkest_as(self, glimpse: Glimpse) -> Light:
        if id(glimpse) not in self._toned:
            tone = fit_tone(self._darkest, glimpse.light, glimpse.inside)
            self._toned[id(glimpse)] = tone.light(to_srgb(self._darkest)) + BLACK / 2
        return self._toned[id(glimpse)]

    def _alike(self, own: Glimpse, sibling: Glimpse, *, has_other_cameras: bool) -> tuple[Light, Light]:
        """By way of the darkest of all, which shows even a wide sheen. Other cameras' curves spoil that picture."""
        if has_other_cameras:
            tone = fit_tone(own.light, sibling.light, own.inside & sibling.inside)
            return tone.light(to_srgb(own.light)), sibling.light
        return own.light, sibling.light * self._darkest_as(own) / self._darkest_as(sibling)

    def votes_on(self, own: Glimpse, siblings: list[Glimpse], *, has_other_cameras: bool) -> Cleanness:
        votes = np.zeros(own.inside.shape, np.uint8)
        brighter, plain = np.zeros((2, *own.inside.shape), bool)
        suspect = []
        toned = [self._alike(own, sibling, has_other_cameras=has_other_cameras) for sibling in siblings]
        for sibling, (light, other) in zip(siblings, toned, strict=True):
            inside = own.inside & sibling.inside & self._counted
            regions = _brighter(light, other, inside, is_softer=sibling.sharpness < _MUCH_SOFTER * own.sharpness)
            brighter |= regions > 0
            suspect.append(_faint_spots(light, other, inside).mean())
            disputes = [_Dispute(light, other, regions == n, inside) for n in np.unique(regions[regions > 0])]
            has_finger = len(siblings) > 1 and any(dispute.is_finger for dispute in disputes)
            for dispute in disputes:
                is_explained = dispute.is_shading or dispute.is_outvoted(toned)
                votes += dispute.unlike_shadow if is_explained else dispute.where
                if not (is_explained or dispute.is_shadow or has_finger):
                    plain |= dispute.where
        glare = plain | (votes >= max(2, limits.GLARE_VOTES * len(siblings)))
        return Cleanness(own.merit, float(glare.mean()), float(np.median(suspect)), float(np.mean(brighter & ~glare)))


def cleanness(
    glimpses: dict[Shot, Glimpse], candidates: list[Shot], rows: slice, *, by_votes: bool
) -> dict[Shot, Cleanness]:
    """What its siblings show of each of the darker candidates, in these `rows` of a view."""
    if not by_votes or len(glimpses) == 1:
        return {shot: Cleanness(glimpses[shot].merit) for shot in candidates}
    logs = {shot: np.log(glimpse.light + _VEIL) for shot, glimpse in glimpses.items()}
    usual = np.quantile(list(logs.values()), 1 / 3, axis=0)
    paper = darkest(usual.astype(np.float32))
    paper = paper >= np.quantile(paper, 2 / 3)  # Levelled there, a veil shows on the ink.
    logs = {shot: log - np.median((log - usual)[paper], axis=0) for shot, log in logs.items()}
    usual = np.quantile(list(logs.values()), 1 / 3, axis=0)

    def excess(shot: Shot) -> float:
        return float(np.mean(np.maximum(darkest((logs[shot] - usual).astype(np.float32)), 0) ** 2))

    darkest_first = sorted(glimpses, key=excess)
    counted = np.zeros((4 * len(usual), 1), bool)
    counted[rows] = True
    ballot = _Ballot([glimpses[shot] for shot in darkest_first[: _MOST_VOTERS + 1]], counted[::4])

    def votes_on(shot: Shot) -> Cleanness:
        voters = [glimpses[other] for other in darkest_first if other != shot][:_MOST_VOTERS]
        return ballot.votes_on(glimpses[shot], voters, has_other_cameras=has_other_cameras(glimpses))

    seen: dict[Shot, Cleanness] = {}
    for shot in sorted(candidates, key=excess)[:_MOST_VOTERS]:
        if len(seen) < _CANDIDATES or all(each.glare for each in seen.values()):
            seen[shot] = votes_on(shot)
    return seen
