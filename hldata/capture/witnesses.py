"""Whether a shot has glare, by the witness of its siblings.

Brightness alone says nothing, since white paper is not glare. A shot has glare where it is brighter than another
shot under the same exposure, unless that shot merely has a shadow or a finger there.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.capture.occlusion import owns_outline, skin
from hldata.imaging import Array, Light, Warp, size_of
from hldata.imaging.align import Alignment, at_level
from hldata.imaging.colour import grey, to_srgb
from hldata.imaging.geometry import halve, pull
from hldata.imaging.glare import glare_lift, peaked_regions
from hldata.imaging.register import relative_sharpness
from hldata.imaging.tone import fit_tone
from hldata.imaging.view import View, band_pass, smooth

_WITNESSES = 8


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
class Testimony:
    """Shares of a shot's frame: with glare, and free of a shadow that a sibling has."""

    glare: float = 0.0
    unshaded: float = 0.0


def glimpse(anchor: View, view: View, found: Alignment) -> Glimpse:
    size, warp = size_of(anchor.lumas[2]), at_level(found.warp, 2)
    small = halve(halve(view.light))
    inside = pull(np.pad(np.ones(np.subtract(small.shape[:2], 4), np.uint8), 2), warp, size, cv2.INTER_NEAREST)
    return Glimpse(
        found.warp, smooth(pull(small, warp, size), 1.0), inside > 0, relative_sharpness(anchor, view, found)
    )


def level_exposures(lights: list[Light]) -> list[Light]:
    """The lights under one overall exposure and white balance, the scene's usual one."""
    logs = np.log(np.array([light[::4, ::4] for light in lights]) + 0.002).reshape(len(lights), -1, 3)
    offsets = np.median(logs - np.median(logs, axis=0), axis=1)
    return [light * np.exp(-offset) for light, offset in zip(lights, offsets, strict=True)]


def _agreement(a: Array, b: Array) -> float:
    return float(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-20))


def _is_shadow(light: Light, witness: Light, where: Array) -> bool:
    """Whether the witness is darker in proportion, print and all, rather than by an amount of light.

    Where there is no print to ask, it is a shadow if the brighter shot shows just its usual paper.
    """
    luma = grey(light)
    paper = np.quantile(luma, 0.8)
    if where.mean() < 0.2 and paper < 0.9 and np.mean(np.abs(luma[where] - paper) < 0.15 * paper) > 0.7:
        return True
    own, other = (band_pass(grey(each))[where] for each in (light, witness))
    brighter = luma[where].mean() / (grey(witness)[where].mean() + 1e-6)
    return bool(_agreement(own, other) > 0.7 and own @ other / (other @ other + 1e-20) > 1 + 0.45 * (brighter - 1))


def _is_hidden(light: Light, witness: Light, where: Array, others: list[Light]) -> bool:
    """Whether something covers the witness: it lacks print that another shot confirms, on ordinary paper."""
    core, luma = cv2.erode(where.astype(np.uint8), None, iterations=2) > 0, grey(light)
    if not core.any() or np.quantile(luma[core], 0.9) > 1.15 * np.quantile(luma, 0.8):
        return False
    own, seen = band_pass(luma)[core], band_pass(grey(witness))[core]
    confirmed = any(_agreement(own, band_pass(grey(other))[core]) > 0.8 for other in others)
    return confirmed and _agreement(own, seen) < 0.4


def _testify(own: Glimpse, toned: Light, witnesses: list[tuple[Glimpse, Light]]) -> Testimony:
    """Each glimpse comes with one clean picture under its tone, so that any two can be given the same."""
    votes, plain = np.zeros(own.inside.shape, np.uint8), np.zeros_like(own.inside)
    for other, other_toned in witnesses:
        witness = other.light * toned / other_toned
        blurred = other.sharpness < 0.75 * own.sharpness
        shown, seen = (to_srgb(smooth(light, 2.0) if blurred else light) for light in (own.light, witness))
        regions = peaked_regions(glare_lift(shown, seen) * (own.inside & other.inside))
        votes += regions > 0
        others = [each.light for each, _ in witnesses if each is not other]
        for number in np.unique(regions[regions > 0]):
            lifted = regions == number
            finger = len(witnesses) > 1 and skin(witness)[lifted].mean() > 0.4
            suspect = finger or _is_hidden(own.light, witness, lifted, others)
            covered = suspect and owns_outline(witness, own.light, lifted)
            if not covered and not _is_shadow(own.light, witness, lifted):
                plain |= lifted
    glare = plain | (votes >= max(2, 0.6 * len(witnesses)))
    return Testimony(float(glare.mean()), float(np.mean((votes > 0) & ~glare)))


def testimonies(glimpses: list[Glimpse], candidates: list[int]) -> list[Testimony]:
    """What its siblings show of each candidate."""
    witnesses = list(range(len(glimpses)))[:: -(-len(glimpses) // _WITNESSES)]
    base = np.min(level_exposures([glimpses[n].light for n in witnesses]), axis=0)
    pixels = to_srgb(base)
    toned = {
        n: fit_tone(base, glimpses[n].light, glimpses[n].inside).light(pixels) + 0.001
        for n in {*witnesses, *candidates}
    }
    return [_testify(glimpses[n], toned[n], [(glimpses[m], toned[m]) for m in witnesses if m != n]) for n in candidates]
