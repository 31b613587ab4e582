"""A shot beside what it would look like without glare: the step that ingest and `synth --repair` share."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import BLACK, CLIPPED, darkest, grey, to_linear, to_srgb
from hldata.imaging.geometry import halve, pull, resize
from hldata.imaging.glare import GLARE_LIFT, GLARE_PEAK, glare_lift, peaked_regions
from hldata.imaging.register import Registration
from hldata.imaging.shading import contrast_gain
from hldata.imaging.tone import Tone
from hldata.imaging.tone_fit import fit_tones
from hldata.imaging.view import HALF_SIZE_ENERGY, View, smooth, texture

_SAME_STROKES = 0.8
"""The correlation of a tile's coarse detail, from which its finer detail is the print's too, and not the glare's."""
_CLEARLY_FINER, _SLIGHTLY_FINER = 0.35, 0.2
"""Log ratios of fine to coarse detail, which blur radii of 2.5 and 1.5 pixels take."""
FLAT_MATCH = 0.9
"""Flat print from one camera matches better than this. Relief under another lamp is slightly finer by itself."""
_WIDEST_STROKE = np.ones((15, 15), np.uint8)
_STRAY_DEPTH, _BLURRED_STRAY_DEPTH, _BLURRED_RADIUS = 30, 18, 1.5
"""In levels: how deep a stroke is, and one that is blurred from this radius on."""
_GAUSSIAN_SIGMAS = (0.5, 0.8)
"""Of a disc's radius: the range of the Gaussian blurs that are measured as that disc."""
_LEAST_TILES = 100
_WHOLE_TILE = 0.9
_LAMPS_SHARE = 0.1
"""Of the frame. If more is white, it is overexposed paper."""
_PLAIN_GLARE = 40
"""In levels. Between two cameras, the fit of tone leaves up to 30."""
_WIDEST_STREAK = np.ones((61, 61), np.uint8)
_STREAK_HEIGHT, _LACKING = 50, 0.4
"""Levels above its surroundings; and the share of them that white print keeps under any camera's curve."""


@dataclass(frozen=True)
class Comparison:
    """Every map is in the frame of the registration's fixed view, the reference."""

    registration: Registration
    rows: slice = field(default_factory=lambda: slice(None))
    """Those that count."""

    @cached_property
    def shot(self) -> Pixels:
        pair = self.registration
        return pair.aligned(pair.moving.pixels, pair.fixed.size, cv2.INTER_CUBIC)

    @cached_property
    def inside(self) -> Array:
        """Where the shot has pixels, and the blur has not mixed in any from beyond the frame."""
        pair = self.registration
        margin = 1 + math.ceil(pair.blur.radius)
        frame = np.pad(np.ones(np.array(pair.moving.size[::-1]) - 2, np.uint8), 1)
        covered = pull(frame, pair.warp, pair.fixed.size, cv2.INTER_NEAREST)
        covered[: self.rows.start or 0] = covered[self.rows.stop or len(covered) :] = 0
        return cv2.erode(covered, np.ones((2 * margin + 1,) * 2, np.uint8), borderValue=0) > 0

    @cached_property
    def _blurred_light(self) -> Array:
        return self.registration.blurred(self.registration.fixed.light)

    @cached_property
    def _tones(self) -> tuple[Tone, Tone]:
        return fit_tones(self._blurred_light, to_linear(self.shot), self.inside)

    @property
    def tone(self) -> Tone:
        return self._tones[1]

    @cached_property
    def blurred(self) -> Pixels:
        """The reference with the shot's blur."""
        fixed = self.registration.fixed
        return fixed.pixels if self._blurred_light is fixed.light else to_srgb(self._blurred_light)

    @cached_property
    def expected(self) -> Pixels:
        """The reference with the shot's blur and tone."""
        return self.tone.apply(self.blurred)

    @property
    def unshaded(self) -> Pixels:
        """`expected` without local shadows, which could also be a finger's own outline."""
        smooth, shaded = self._tones
        return self.expected if smooth is shaded else smooth.apply(self.blurred)

    @cached_property
    def lift(self) -> Pixels:
        pair, reach = self.registration, round(self.registration.blur.radius)
        lift = glare_lift(self.shot, self.expected, max(1, round(reach / 2)))
        if reach and 0 < pair.fixed.clipped.mean() < _LAMPS_SHARE:
            # A lamp that the reference clips is brighter than it shows, and blur spreads all of that light.
            lamps = cv2.inRange(pair.fixed.pixels, (CLIPPED - 15,) * 3, (255,) * 3)
            lift[cv2.dilate(lamps, None, iterations=2 * reach) > 0] = 0
        # The rim has no evidence of its own, so it follows its neighbours.
        lift = np.where(self.inside, lift, np.minimum(lift, cv2.dilate(lift * self.inside, None, iterations=7)))
        return np.where(peaked_regions(lift, reach), lift, np.minimum(lift, GLARE_LIFT - 1))

    @cached_property
    def glare_area(self) -> float:
        return float(np.mean(self.lift >= GLARE_LIFT))

    @cached_property
    def sharper_share(self) -> float:
        """The share of the print in which the shot is clearly sharper than the reference."""
        fixed, shot = self.registration.fixed, View(self.shot)
        energies = [fixed.tiles(view.band(1) ** 2) + 1e-12 for view in (fixed, shot)]
        correlation = fixed.tiles(fixed.band(1) * shot.band(1)) / np.sqrt(energies[0] * energies[1])
        is_bold = texture(np.maximum(*energies) / HALF_SIZE_ENERGY, fixed.brightness) > 1 / 2
        whole = fixed.tiles(self.inside.astype(np.float32)) > _WHOLE_TILE
        rise = fixed.tiles(grey(self.shot).astype(np.float32) - grey(self.expected))
        is_unlit = cv2.dilate(rise, None) < GLARE_LIFT / 2  # Glare brings fine grain of its own.
        printed = (is_bold & whole & is_unlit & (correlation > _SAME_STROKES)).astype(np.float32)
        finer = smooth((shot.fineness - fixed.fineness) * printed, 1.5) / (smooth(printed, 1.5) + 1e-6)
        is_crisp = self.registration.match > FLAT_MATCH and self.registration.blur.radius < _BLURRED_RADIUS
        least = _SLIGHTLY_FINER if is_crisp else _CLEARLY_FINER
        return float(np.sum((finer > least) * printed) / max(printed.sum(), _LEAST_TILES))

    @property
    def stray_ink(self) -> Array:
        """Dark strokes of the shot that the reference lacks. Glare only adds light, so it never makes any."""
        shot, expected = (smooth(grey(image), 0.7) for image in (self.shot, self.expected))
        radius = self.registration.blur.radius
        if is_blurred := radius >= _BLURRED_RADIUS:  # A program blurs levels, which spreads ink more than a lens.
            sharp = grey(self.tone.apply(self.registration.fixed.pixels))
            inkiest = np.minimum.reduce([expected, *(smooth(sharp, share * radius) for share in _GAUSSIAN_SIGMAS)])
        else:
            inkiest = cv2.erode(expected, None)
        depth, darker = cv2.morphologyEx(shot, cv2.MORPH_BLACKHAT, _WIDEST_STROKE), cv2.subtract(inkiest, shot)
        return (np.minimum(depth, darker) > (_BLURRED_STRAY_DEPTH if is_blurred else _STRAY_DEPTH)) & self.inside

    @cached_property
    def excess(self) -> Pixels:
        """Levels by which the reference, under the shot's smooth tone, is the brighter in every channel."""
        slack = max(1, round(self.registration.blur.radius / 2))
        whiter = cv2.subtract(darkest(self.unshaded), darkest(self.shot))
        return cv2.min(glare_lift(self.unshaded, self.shot, slack), whiter) * self.inside

    @property
    def white_streak_share(self) -> float:
        """Of the frame, with white streaks that the shot lacks. It needs no tone, whose fit much glare can spoil."""
        own, other = smooth(darkest(self.blurred), 1.0), smooth(grey(self.shot), 1.0)
        own_height, other_height = (cv2.morphologyEx(each, cv2.MORPH_TOPHAT, _WIDEST_STREAK) for each in (own, other))
        is_streak = own_height > _STREAK_HEIGHT
        is_lacking = cv2.dilate(other_height, None, iterations=2) < _LACKING * own_height
        is_brighter = cv2.subtract(own, cv2.dilate(other, None, iterations=2)) > GLARE_PEAK
        return float(np.mean(is_streak & is_lacking & is_brighter & self.inside))

    @property
    def far_brighter_share(self) -> float:
        """Of the frame, where the reference is far brighter, and not because the shot lies in shadow."""
        if not (is_brighter := self.excess > _PLAIN_GLARE).any():
            return 0.0
        lights = [halve(to_linear(image)) for image in (self.shot, self.unshaded)]
        size = size_of(halve(lights[0]))
        printed, correlation, contrast = contrast_gain(lights[0], lights[1], size)
        shot, reference = (smooth(grey(resize(light, size)), 2.0) + BLACK for light in lights)
        is_shadow = printed & (correlation > _SAME_STROKES) & (contrast - 1 > (reference / shot - 1) / 2)
        return float(np.mean(resize(is_brighter.astype(np.float32), size) * ~is_shadow))
