"""A shot beside what it would look like without glare: the step that ingest and `synth --repair` share."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import CLIPPED, to_linear, to_srgb
from hldata.imaging.geometry import pull
from hldata.imaging.glare import GLARE_LIFT, glare_lift, peaked_regions
from hldata.imaging.register import Registration
from hldata.imaging.tone import Tone, fit_tones


@dataclass(frozen=True)
class Comparison:
    """Every map is in the frame of the registration's fixed view, the reference."""

    registration: Registration

    @cached_property
    def shot(self) -> Pixels:
        pair = self.registration
        return pull(pair.moving.pixels, pair.warp, pair.fixed.size, cv2.INTER_CUBIC)

    @cached_property
    def inside(self) -> Array:
        """Where the shot has pixels, and the blur has not mixed in any from beyond the frame."""
        pair = self.registration
        margin = 1 + math.ceil(pair.blur.radius)
        frame = np.pad(np.ones(np.array(pair.moving.size[::-1]) - 2, np.uint8), 1)
        covered = pull(frame, pair.warp, pair.fixed.size, cv2.INTER_NEAREST)
        return cv2.erode(covered, np.ones((2 * margin + 1,) * 2, np.uint8), borderValue=0) > 0

    @cached_property
    def _blurred(self) -> Array:
        return self.registration.blurred(self.registration.fixed.light)

    @cached_property
    def _tones(self) -> tuple[Tone, Tone]:
        return fit_tones(self._blurred, to_linear(self.shot), self.inside)

    @property
    def tone(self) -> Tone:
        return self._tones[1]

    @cached_property
    def _blurred_pixels(self) -> Pixels:
        fixed = self.registration.fixed
        return fixed.pixels if self._blurred is fixed.light else to_srgb(self._blurred)

    @cached_property
    def expected(self) -> Pixels:
        """The reference with the shot's blur and tone."""
        return self.tone.apply(self._blurred_pixels)

    @property
    def unshaded(self) -> Pixels:
        """`expected` without local shadows, which could also be a finger's own outline."""
        smooth, shaded = self._tones
        return self.expected if smooth is shaded else smooth.apply(self._blurred_pixels)

    @cached_property
    def lift(self) -> Pixels:
        pair, reach = self.registration, round(self.registration.blur.radius)
        lift = glare_lift(self.shot, self.expected, max(1, round(reach / 2)))
        if reach and 0 < pair.fixed.clipped.mean() < 0.1:
            # A lamp that the reference clips is brighter than it shows, and blur spreads all of that light.
            lamps = cv2.inRange(pair.fixed.pixels, (CLIPPED - 15,) * 3, (255,) * 3)
            lift[cv2.dilate(lamps, None, iterations=2 * reach) > 0] = 0
        # The rim has no evidence of its own, so it follows its neighbours.
        lift = np.where(self.inside, lift, np.minimum(lift, cv2.dilate(lift * self.inside, None, iterations=7)))
        return np.where(peaked_regions(lift, reach), lift, np.minimum(lift, GLARE_LIFT - 1))

    @cached_property
    def glare_area(self) -> float:
        return float(np.mean(self.lift >= GLARE_LIFT))
