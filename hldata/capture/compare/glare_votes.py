"""Whether a shot has glare, by the votes of its siblings.

Brightness alone says nothing, since white paper is not glare. A shot has glare where it is brighter than another
shot under the same exposure, unless that shot merely has a shadow or a finger there.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.compare.occlusion import own_outline
from hldata.capture.shots import Picture, Shot, has_other_cameras
from hldata.imaging import Array, Light, Warp, size_of
from hldata.imaging.align import Alignment, at_level
from hldata.imaging.colour import BLACK, darkest, grey, to_srgb
from hldata.imaging.flicker import flicker_gains
from hldata.imaging.geometry import halve, pull
from hldata.imaging.glare import GLARE_LIFT, GLARE_PEAK, glare_lift, peaked_regions
from hldata.imaging.register import LEAST_MATCH, Registrar, relative_sharpness
from hldata.imaging.tone_fit import fit_tone
from hldata.imaging.view import View, band_pass, smooth

_MOST_VOTERS, _MOST_CANDIDATES = 7, 3
_ANCHORS_TRIED = 3
_VEIL = 0.02
"""In light. Shots are ranked by how far they are raised above it, so a veil over the darks counts as glare."""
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

    @property
    def merit(self) -> float:
        """Among clean shots: sharp, and bright without clipping, since a dark reference gives noisy targets."""
        return self.sharpness * float(np.mean(self.light * (self.light < 0.9))) ** 0.15


@dataclass(frozen=True)
class Cleanness:
    """Shares of a shot's frame: with glare, and free of a shadow that a sibling has. `merit` is its glimpse's."""

    merit: float
    glare: float = 0.0
    unshaded: float = 0.0


def _glimpse(anchor: View, view: View, found: Alignment) -> Glimpse:
    size, warp = size_of(anchor.lumas[2]), at_level(found.warp, 2)
    small = halve(halve(view.light))
    inside = pull(np.pad(np.ones(np.subtract(small.shape[:2], 4), np.uint8), 2), warp, size, cv2.INTER_NEAREST)
    light = smooth(pull(small, warp, size), 1.0)
    if (bands := flicker_gains(smooth(halve(halve(anchor.light)), 1.0), light, inside > 0)) is not None:
        light = light / bands
    return Glimpse(found.warp, light, inside > 0, relative_sharpness(anchor, view, found))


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
    logs = np.log(np.array([light[::4, ::4] for light in lights]) + 0.002).reshape(len(lights), -1, 3)
    offsets = np.median(logs - np.median(logs, axis=0), axis=1)
    return [light * np.exp(-offset) for light, offset in zip(lights, offsets, strict=True)]


def _agreement(a: Array, b: Array) -> float:
    return float(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-20))


def _is_shadow(light: Light, sibling: Light, where: Array) -> bool:
    """Whether the sibling is darker in proportion, print and all, rather than by an amount of light.

    Where there is no print to ask, it is a shadow if the brighter shot shows just its usual paper.
    """
    luma = grey(light)
    paper = np.quantile(luma, 0.8)
    if where.mean() < 0.2 and paper < 0.9 and np.mean(np.abs(luma[where] - paper) < 0.15 * paper) > 0.7:
        return True
    own, other = (band_pass(grey(each))[where] for each in (light, sibling))
    brighter = luma[where].mean() / (grey(sibling)[where].mean() + 1e-6)
    return bool(_agreement(own, other) > 0.7 and own @ other / (other @ other + 1e-20) > 1 + 0.45 * (brighter - 1))


def _is_covered(light: Light, sibling: Light, where: Array) -> bool:
    """Whether the sibling has a finger there: an outline of its own, and none of the print."""
    own, other = (band_pass(grey(each))[where] for each in (light, sibling))
    hides_print = own @ other < limits.HIDDEN_PRINT * (own @ own)
    return bool(hides_print and own_outline(sibling, light, where) > limits.OWN_OUTLINE)


def _reaches_rim(where: Array, inside: Array) -> bool:
    """As a cast shadow or an arm must."""
    rim = inside & (cv2.erode(inside.astype(np.uint8), None, borderValue=0) == 0)
    return bool(np.sum(where & rim) > _RIM_SHARE * rim.sum())


def _is_outvoted(light: Light, sibling: Light, toned: list[tuple[Light, Light]], where: Array) -> bool:
    """Whether the darker sibling is spoiled itself, while most of the others show just what the shot does."""

    def rise(own: Light, other: Light) -> Array:
        return grey(to_srgb(other)).astype(np.float32) - grey(to_srgb(own))

    has_glare = np.mean(rise(light, sibling) > GLARE_PEAK) > limits.HAND_HELD_GLARE
    agreeing = sum(np.median(np.abs(rise(*each))[where]) < GLARE_LIFT for each in toned)
    return bool(has_glare and agreeing >= max(2, len(toned) / 2))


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
        votes, plain = np.zeros(own.inside.shape, np.uint8), np.zeros_like(own.inside)
        toned = [self._alike(own, sibling, has_other_cameras=has_other_cameras) for sibling in siblings]
        for sibling, (light, other) in zip(siblings, toned, strict=True):
            inside = own.inside & sibling.inside & self._counted
            regions = _brighter(light, other, inside, is_softer=sibling.sharpness < _MUCH_SOFTER * own.sharpness)
            votes += regions > 0
            for number in np.unique(regions[regions > 0]):
                lifted = regions == number
                is_covered = len(siblings) > 1 and _is_covered(light, other, lifted)
                is_outvoted = _reaches_rim(lifted, inside) and _is_outvoted(light, other, toned, lifted)
                plain |= lifted & (not (is_covered or is_outvoted or _is_shadow(light, other, lifted)))
        glare = plain | (votes >= max(2, limits.GLARE_VOTES * len(siblings)))
        return Cleanness(own.merit, float(glare.mean()), float(np.mean((votes > 0) & ~glare)))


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

    return {shot: votes_on(shot) for shot in sorted(candidates, key=excess)[:_MOST_CANDIDATES]}
