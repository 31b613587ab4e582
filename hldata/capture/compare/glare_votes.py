"""Whether a shot has glare, by the votes of its siblings.

Brightness alone says nothing, since white paper is not glare. A shot has glare where it is brighter than another
shot under the same exposure, unless that shot merely has a shadow or a finger there.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.compare.disputes import Dispute, faint_spots
from hldata.capture.compare.glimpses import Glimpse, level_exposures
from hldata.capture.shots import Shot, has_other_cameras
from hldata.imaging import Array, Light
from hldata.imaging.colour import BLACK, darkest, to_srgb
from hldata.imaging.glare import glare_lift, peaked_regions
from hldata.imaging.tone_fit import fit_tone
from hldata.imaging.view import smooth

_MOST_VOTERS = 7
_CANDIDATES = 3
"""The darkest shots. Others are put to the vote only until a clean one is found."""
_VEIL = 0.02
"""In light. Shots are ranked by how far they are raised above it, so a veil over the darks counts as glare."""
_MUCH_SOFTER = 0.75
"""Of a shot's fine detail. Against such a sibling, both are compared blurred."""


@dataclass(frozen=True)
class Cleanness:
    """`merit` is the glimpse's. The rest are shares of the shot's frame."""

    merit: float
    glare: float = 0.0
    suspect: float = 0.0
    """With a spot that is too faint to count as glare, as the typical sibling sees it."""
    unshaded: float = 0.0
    """Free of a shadow that a sibling has."""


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
            suspect.append(faint_spots(light, other, inside).mean())
            disputes = [Dispute(light, other, regions == n, inside) for n in np.unique(regions[regions > 0])]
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
