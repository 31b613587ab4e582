"""A small, roughly aligned look at each shot of a scene, from which its reference is chosen."""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.capture.shots import Picture, Shot
from hldata.imaging import Array, Light, Warp, size_of
from hldata.imaging.align import TILE_LEVEL, Alignment, at_level
from hldata.imaging.colour import BLACK
from hldata.imaging.flicker import flicker_gains
from hldata.imaging.geometry import halve, pull
from hldata.imaging.register import LEAST_MATCH, Registrar, relative_sharpness
from hldata.imaging.view import View, smooth

_ANCHORS_TRIED = 3
NEAR_WHITE = 0.9
"""In light."""
_BRIGHTNESS_WORTH = 0.15
"""The power of a shot's mean light in its merit: twice as bright makes up for a tenth of the fine detail."""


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
        brightness = float(np.mean(self.light * (self.light < NEAR_WHITE)))
        return self.sharpness * self.contrast * brightness**_BRIGHTNESS_WORTH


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
