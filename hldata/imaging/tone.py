"""Tone matching: a reference under another shot's exposure, white balance, contrast curve and shading.

Shading multiplies and glare adds. The fit is made in linear light, and gives no say to whatever is brighter than
it explains.
"""

import json
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from hldata.imaging import Array, Light, Pixels, Size, Warp, size_of
from hldata.imaging.colour import BLACK, WHITE, grey, to_linear, to_srgb
from hldata.imaging.flicker import flicker_gains
from hldata.imaging.geometry import halve, pull, resize, translation
from hldata.imaging.shading import local_gains

KNOTS = np.array([0, 16, 36, 64, 100, 140, 180, 220, 255], np.uint8)
"""The reference's levels at which the curve is given."""

_KNOT_LIGHT = to_linear(KNOTS[None])[0]
_LEVEL_LIGHT = to_linear(np.arange(256, dtype=np.uint8)[None])[0]
_SMOOTH_GRID, _SHADE_GRID = (9, 7), (33, 25)
_BAND_ROWS = 512
_SHADING_TERMS = 5


def _grid_warp(grid: Size, size: Size) -> Warp:
    """From an image to a grid whose outer nodes lie on its corner pixels."""
    return np.diag([(grid[0] - 1) / (size[0] - 1), (grid[1] - 1) / (size[1] - 1), 1])


@dataclass(frozen=True)
class Tone:
    """The toned light is `curve(reference) * gains`.

    `curve` is 3 x len(KNOTS): per channel, the logarithm of the factor on the light at each knot.
    `gains` is rows x columns x 3, interpolated linearly over the image, with its corners on the image's.
    """

    curve: Array
    gains: Array

    def field(self, size: Size, rows: slice = slice(None)) -> Light:
        top, bottom, _ = rows.indices(size[1])
        return pull(self.gains, _grid_warp(size_of(self.gains), size) @ translation(0, top), (size[0], bottom - top))

    def exposure(self, size: Size) -> Light:
        """The whole factor on a mid-grey, at each pixel."""
        return self.field(size) * np.exp(self.curve[:, len(KNOTS) // 2], dtype=np.float32)

    def light(self, reference: Pixels, rows: slice = slice(None)) -> Light:
        factors = np.exp([np.interp(np.arange(256), KNOTS, channel) for channel in self.curve])
        table = np.maximum.accumulate(np.maximum((_LEVEL_LIGHT + BLACK) * factors - BLACK, 0), axis=1)
        curved = cv2.LUT(reference[rows], np.ascontiguousarray(table.T[None], np.float32))
        return curved * self.field(size_of(reference), rows)

    def apply(self, reference: Pixels) -> Pixels:
        bands = (slice(top, top + _BAND_ROWS) for top in range(0, len(reference), _BAND_ROWS))
        return np.concatenate([to_srgb(self.light(reference, rows)) for rows in bands])

    def undo(self, shot: Pixels) -> Pixels:
        """A shot under the reference's exposure and shading."""
        return to_srgb(to_linear(shot) / self.exposure(size_of(shot)))

    def within(self, fitted: Size, warp: Warp, size: Size) -> "Tone":
        """The same tone for an image of `size` that `warp` cuts out of the one that was fitted."""
        grid = size_of(self.gains)
        gains = pull(self.gains, _grid_warp(grid, fitted) @ warp @ np.linalg.inv(_grid_warp(grid, size)), grid)
        return Tone.from_json(Tone(self.curve, gains).to_json())

    def to_json(self) -> str:
        parts = {"curve": self.curve.round(4).tolist(), "gains": self.gains.astype(float).round(4).tolist()}
        return json.dumps(parts, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Tone":
        parts = json.loads(text)
        return cls(np.array(parts["curve"]), np.array(parts["gains"], np.float32))


@lru_cache(maxsize=16)
def _shading_terms(size: Size) -> Array:
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    return np.stack([x, y, x * x - 1 / 3, x * y, y * y - 1 / 3]).reshape(_SHADING_TERMS, -1)


def _say(residual: Array, spread: float) -> Array:
    """Each pixel's weight, given residual levels. Brighter is suspect sooner, and taints its surroundings."""
    lift = cv2.blur(residual.mean(axis=0), (3, 3))
    glare = cv2.dilate(np.maximum(lift, 0), np.ones((3, 3), np.uint8))
    shadow, misfit = np.maximum(-lift, 0), np.abs(residual).max(axis=0)
    return 1 / ((1 + (glare / spread) ** 4 + (shadow / (1.5 * spread)) ** 4) * (1 + (misfit / (4 * spread)) ** 2))


def _fit_smooth(reference: Light, shot: Light, usable: Array) -> tuple[Tone, float]:
    """Gains, quadratic shading and curve, by reweighted least squares. Returns the spread left, in levels."""
    reference, shot, usable = reference[::2, ::2], shot[::2, ::2], usable[::2, ::2]
    shape = (3, *usable.shape)
    before, after = (np.moveaxis(light, -1, 0).reshape(3, -1) + np.float32(BLACK) for light in (reference, shot))
    ratio, per_log = np.log(after / before), 127 * np.sqrt(np.sqrt(before * after))
    valid = usable.ravel() & (before < WHITE) & (after < WHITE)
    position = np.interp(np.sqrt(before), np.sqrt(_KNOT_LIGHT + BLACK), range(len(KNOTS))).astype(np.float32)
    design = np.zeros((3 + _SHADING_TERMS + len(KNOTS) + 3, *before.shape), np.float32)
    design[range(3), range(3)] = 1
    design[3:8] = _shading_terms(size_of(usable))[:, None]
    design[8:-3] = np.maximum(1 - np.abs(position - np.arange(len(KNOTS), dtype=np.float32)[:, None, None]), 0)
    design[range(-3, 0), range(3)] = position / 4 - 1
    design = design.reshape(len(design), -1)
    bends = np.diff(np.eye(len(KNOTS)), 2, axis=0)
    prior = np.diag([1e-6] * 3 + [1e-3] * 2 + [3e-3] * 3 + [3e-4] * len(KNOTS) + [3e-3] * 3)
    prior[8:-3, 8:-3] += 5e-4 * bends.T @ bends
    fit = np.zeros(len(design))
    fit[:3] = [np.quantile(r[v], 0.3) if v.any() else 0 for r, v in zip(ratio, valid, strict=True)]
    spread, say = 4.0, usable.astype(np.float32)
    for terms in (5, 5, 5, 8, 8, *[len(design)] * 3):
        residual = (ratio - (fit.astype(np.float32) @ design).reshape(3, -1)) * per_log * valid
        below = -residual[residual < 0]
        spread = max(0.6, spread / 2, 2.5 * float(np.quantile(below, 0.3)) if len(below) else 0)
        glared = np.where(valid | (before >= WHITE) | ~usable.ravel(), residual, 30).reshape(shape)
        say = _say(glared, spread)
        weights = (valid * say.ravel() * per_log**2).ravel()
        weighted = design[:terms] * (weights / (weights.sum() + 1e-9))
        fit[:terms] += np.linalg.solve(
            weighted @ design[:terms].T + prior[:terms, :terms],
            weighted @ (residual / per_log).ravel() - prior[:terms, :terms] @ fit[:terms],
        )
    shading = (fit[3:8] @ _shading_terms(_SMOOTH_GRID)).reshape(*_SMOOTH_GRID[::-1], 1)
    curve = fit[8:-3] + fit[-3:, None] * (np.arange(len(KNOTS)) / 4 - 1)
    return Tone(curve, np.exp(shading + fit[:3]).astype(np.float32)), spread


def _reduced(reference: Light, shot: Light, usable: Array) -> tuple[Light, Light, Array]:
    step = max(1, round(np.sqrt(usable.size / 12000)))
    size = (usable.shape[1] // step, usable.shape[0] // step)
    # A cell that is partly clipped is too dark, so it counts as clipped.
    white = resize(cv2.threshold(shot, 0.98, 20, cv2.THRESH_BINARY)[1], size).clip(0, 1)
    few = usable[step // 2 :: step, step // 2 :: step][: size[1], : size[0]]
    return resize(reference, size), np.maximum(resize(shot, size), np.floor(white)), few


def fit_tone(reference: Light, shot: Light, usable: Array) -> Tone:
    """Fit aligned, equally sharp pictures where `usable`, with smooth shading only."""
    return _fit_smooth(*_reduced(reference, shot, usable))[0]


def fit_tones(reference: Light, shot: Light, usable: Array) -> tuple[Tone, Tone]:
    """The smooth fit, and the fit that follows shadows too. Without shadows they are one object."""
    bands = flicker_gains(*_reduced(reference, shot, usable))
    if bands is None:
        return _fit_shadows(reference, shot, usable)
    smooth, shaded = _fit_shadows(reference, shot / resize(bands, size_of(shot))[..., None], usable)
    banded = _with_bands(smooth, bands)
    return banded, banded if shaded is smooth else _with_bands(shaded, bands)


def _with_bands(tone: Tone, bands: Array) -> Tone:
    """On a grid that has a node for each of the bands' values."""
    width, height = np.maximum(_SHADE_GRID, size_of(bands)).tolist()
    return Tone(tone.curve, tone.field((width, height)) * bands)


def _fit_shadows(reference: Light, shot: Light, usable: Array) -> tuple[Tone, Tone]:
    small_reference, small_shot, usable = _reduced(reference, shot, usable)
    tone, spread = _fit_smooth(small_reference, small_shot, usable)
    expected = tone.light(to_srgb(halve(reference)))
    shade = local_gains(expected, halve(shot), usable, grey(tone.field(size_of(usable))), spread)
    if shade is None:
        return tone, tone
    to_grid = np.linalg.inv(_grid_warp(_SHADE_GRID, size_of(shade)))
    return tone, Tone(tone.curve, pull(shade, to_grid, _SHADE_GRID) * tone.field(_SHADE_GRID))
