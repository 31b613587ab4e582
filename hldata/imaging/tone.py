"""A tone: what gives a reference another shot's exposure, white balance, contrast curve and shading."""

import json
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hldata.imaging import Array, Light, Pixels, Size, Warp, size_of
from hldata.imaging.colour import BLACK, to_linear, to_srgb
from hldata.imaging.geometry import pull, translation

KNOTS = np.array([0, 16, 36, 64, 100, 140, 180, 220, 255], np.uint8)
"""The reference's levels at which the curve is given."""

_LEVEL_LIGHT = to_linear(np.arange(256, dtype=np.uint8)[None])[0]
_BAND_ROWS = 512
_DIM_LEVELS = 16
"""Added to each channel, so that the hue of the darks is steady."""


def grid_warp(grid: Size, size: Size) -> Warp:
    """From an image to a grid whose outer nodes lie on its corner pixels."""
    return np.diag([(grid[0] - 1) / (size[0] - 1), (grid[1] - 1) / (size[1] - 1), 1])


def channel_shares(pixels: Pixels) -> Array:
    """Zero for grey."""
    levels = pixels + np.float32(_DIM_LEVELS)
    return levels / levels.sum(axis=-1, keepdims=True) - np.float32(1 / 3)


@dataclass(frozen=True)
class Tone:
    """The toned light is `curve(reference) * gains`, times a factor that depends on the hue between two cameras.

    `curve` is 3 x len(KNOTS): per channel, the logarithm of the factor on the light at each knot.
    `gains` is rows x columns x 3, interpolated linearly over the image, with its corners on the image's.
    `hues` is 3 x 3: it turns each channel's share of a pixel's levels into logarithms of factors.
    """

    curve: Array
    gains: Array
    hues: Array | None = None

    def field(self, size: Size, rows: slice = slice(None)) -> Light:
        top, bottom, _ = rows.indices(size[1])
        return pull(self.gains, grid_warp(size_of(self.gains), size) @ translation(0, top), (size[0], bottom - top))

    def exposure(self, size: Size) -> Light:
        """The whole factor on a mid-grey, at each pixel."""
        return self.field(size) * np.exp(self.curve[:, len(KNOTS) // 2], dtype=np.float32)

    def light(self, reference: Pixels, rows: slice = slice(None)) -> Light:
        factors = np.exp([np.interp(np.arange(256), KNOTS, channel) for channel in self.curve])
        table = np.maximum.accumulate(np.maximum((_LEVEL_LIGHT + BLACK) * factors - BLACK, 0), axis=1)
        curved = cv2.LUT(reference[rows], np.ascontiguousarray(table.T[None], np.float32))
        if self.hues is not None:
            curved *= np.exp(cv2.transform(channel_shares(reference[rows]), self.hues))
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
        gains = pull(self.gains, grid_warp(grid, fitted) @ warp @ np.linalg.inv(grid_warp(grid, size)), grid)
        return Tone.from_json(replace(self, gains=gains).to_json())

    def to_json(self) -> str:
        parts = {"curve": self.curve.round(4).tolist(), "gains": self.gains.astype(float).round(4).tolist()}
        parts |= {} if self.hues is None else {"hues": self.hues.round(4).tolist()}
        return json.dumps(parts, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Tone":
        parts = json.loads(text)
        hues = np.array(parts["hues"]) if "hues" in parts else None
        return cls(np.array(parts["curve"]), np.array(parts["gains"], np.float32), hues)
