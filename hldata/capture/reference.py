"""Find a scene's clean, sharp shot, by the witness of its other shots.

Brightness alone says nothing, since white paper is not glare. A shot has glare where it is brighter than another
shot under the same exposure, unless that shot merely has a shadow or a finger there.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.capture.occlusion import skin
from hldata.imaging import Array, Light, Warp, size_of
from hldata.imaging.align import TILE_LEVEL, Alignment, at_level
from hldata.imaging.colour import brightest, grey, to_linear, to_srgb
from hldata.imaging.geometry import halve, pull
from hldata.imaging.glare import GLARE_LIFT
from hldata.imaging.tone import fit_tone
from hldata.imaging.view import View, band_pass, smooth

SHARP = 0.87
"""The fine detail, against the sharpest shot's, from which a shot counts as sharp."""
_WITNESSES = 8
_SLACK = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Glimpse:
    """A shot roughly aligned to its scene's anchor, small and slightly blurred, so that focus does not matter."""

    warp: Warp
    light: Light
    inside: Array
    sharpness: float


def glimpse(anchor: View, view: View, found: Alignment) -> Glimpse:
    size, warp = size_of(anchor.lumas[2]), at_level(found.warp, 2)
    small = halve(halve(view.light))
    inside = pull(np.pad(np.ones(np.subtract(small.shape[:2], 4), np.uint8), 2), warp, size, cv2.INTER_NEAREST)
    # Where the two agree, fine detail is the print's and not a highlight's grain.
    fineness = pull(view.fineness, at_level(found.warp, TILE_LEVEL), anchor.grid) - anchor.fineness
    fit = found.correlation * found.texture
    sharpness = np.exp(np.median(fineness[fit >= np.quantile(fit, 0.8)]))
    return Glimpse(found.warp, smooth(pull(small, warp, size), 1.0), inside > 0, float(sharpness))


def level_exposures(lights: list[Light]) -> list[Light]:
    """The lights under one overall exposure and white balance, the scene's usual one."""
    logs = np.log(np.array([light[::4, ::4] for light in lights]) + 0.002).reshape(len(lights), -1, 3)
    offsets = np.median(logs - np.median(logs, axis=0), axis=1)
    return [light * np.exp(-offset) for light, offset in zip(lights, offsets, strict=True)]


def _is_shadow(light: Light, witness: Light, where: Array) -> bool:
    """Whether the witness is darker in proportion, print and all, rather than by an amount of light."""
    own, other = (band_pass(grey(each))[where] for each in (light, witness))
    brighter = grey(light)[where].mean() / (grey(witness)[where].mean() + 1e-6)
    agreement = own @ other / np.sqrt((own @ own) * (other @ other) + 1e-20)
    return bool(agreement > 0.7 and own @ other / (other @ other + 1e-20) > 1 + 0.45 * (brighter - 1))


def glare_shares(glimpses: list[Glimpse], candidates: list[int]) -> list[float]:
    """For each candidate, the share of the frame in which its siblings show it to have glare."""
    witnesses = list(range(len(glimpses)))[:: -(-len(glimpses) // _WITNESSES)]
    levelled = level_exposures([glimpses[n].light for n in witnesses])
    usual = np.sort(levelled, axis=0)[(len(levelled) - 1) // 2]
    pixels, toned = to_srgb(usual), {}
    for n in {*witnesses, *candidates}:
        tone = fit_tone(usual, glimpses[n].light, glimpses[n].inside)
        toned[n] = tone.light(pixels) + 0.001

    def share(n: int) -> float:
        own, shown = glimpses[n], to_srgb(glimpses[n].light)
        others = [m for m in witnesses if m != n]
        votes, plain = np.zeros(own.inside.shape, np.uint8), np.zeros_like(own.inside)
        for m in others:
            witness = glimpses[m].light * toned[n] / toned[m]
            seen = to_srgb(witness)
            allowed = cv2.addWeighted(seen, 0.6, cv2.dilate(seen, _SLACK), 0.4, 0)
            lifted = (brightest(cv2.subtract(shown, allowed)) >= GLARE_LIFT) & own.inside & glimpses[m].inside
            votes += lifted
            if lifted.any() and not _is_shadow(own.light, witness, lifted):
                finger = skin(to_linear(seen)) & lifted
                plain |= lifted if finger.sum() < 0.4 * lifted.sum() or len(others) == 1 else False
        return float(np.mean(plain | (votes >= max(2, 0.6 * len(others)))))

    return [share(n) for n in candidates]
