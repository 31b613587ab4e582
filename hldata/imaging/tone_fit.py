"""Find the tone between two aligned pictures.

Shading multiplies and glare adds. The fit is made on the logarithm of light, and gives no say to whatever is brighter
than it explains.
"""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from scipy.linalg import block_diag

from hldata.imaging import Array, Light, Size, size_of
from hldata.imaging.colour import BLACK, WHITE, grey, to_linear, to_srgb
from hldata.imaging.flicker import flicker_gains
from hldata.imaging.geometry import halve, pull, resize
from hldata.imaging.shading import local_gains
from hldata.imaging.tone import KNOTS, Tone, channel_shares, grid_warp

_KNOT_LIGHT = to_linear(KNOTS[None])[0]
_SMOOTH_GRID, _SHADE_GRID = (9, 7), (33, 25)
_CELLS = 12000
"""In a picture as it is fitted."""
_CLIPPED_LIGHT, _CLIPPED_PART = 0.98, 1 / 20
"""A cell with such a part of such light is too dark on average, so it counts as clipped."""
_LEVELS_PER_LOG = 127
"""At white: the levels that a unit of log light makes."""

# The model's terms, in the order in which they are let in.
_GAINS, _SLOPES, _CURVATURES = slice(0, 3), slice(3, 5), slice(5, 8)
_CURVE = slice(8, 8 + len(KNOTS))
_CONTRASTS, _HUES = slice(_CURVE.stop, _CURVE.stop + 3), slice(_CURVE.stop + 3, _CURVE.stop + 12)
_STEPS = [_SLOPES] * 3 + [_CURVATURES] * 2 + [_CONTRASTS] * 3
_HUE_STEPS = [_HUES] * 4
_CURVE_BENDS = np.diff(np.eye(len(KNOTS)), 2, axis=0)
_PRICES = block_diag(
    1e-6 * np.eye(3),
    1e-3 * np.eye(2),
    3e-3 * np.eye(3),
    3e-4 * np.eye(len(KNOTS)) + 5e-4 * _CURVE_BENDS.T @ _CURVE_BENDS,
    3e-3 * np.eye(3),
    3e-5 * np.eye(9),
)
"""Of each term's square, against the mean squared misfit. They hold still what the pictures leave open."""

# Spreads of the misfit, in levels.
_FIRST_SPREAD, _LEAST_SPREAD = 4.0, 0.6
_FIRST_HUE_SPREAD = 16.0
"""Wide, so that the cells whose hue is off get their say back."""
_OTHER_CAMERA = 2.0
"""A fit that leaves more is tried with hues. One camera on a tripod leaves about 1."""
_HUE_MISFIT, _RECOLOURED = 4.0, 0.03
"""So is one that is off in hue by this much, in this share of the cells."""
_GLARE_FREE = 0.3
"""The quantile that is read where glare may raise the rest."""
_SPREAD_PER_QUANTILE = 2.5
_SHADOW_SPREADS, _MISFIT_SPREADS = 1.5, 4.0
"""From which a darker cell, and one that is off in any channel, lose their say. A brighter one does from 1."""
_CLIPPED_LIFT = 30
"""The levels of glare that a cell is taken to have if only the shot clips it."""


@lru_cache(maxsize=16)
def _shading_terms(size: Size) -> Array:
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    return np.stack([x, y, x * x - 1 / 3, x * y, y * y - 1 / 3]).reshape(5, -1)


def _from_middle(knot: Array) -> Array:
    """From -1 at black to 1 at white."""
    return knot / (len(KNOTS) // 2) - 1


def _say(residual: Array, spread: float) -> Array:
    """Each pixel's weight, given residual levels. Brighter is suspect sooner, and taints its surroundings."""
    lift = cv2.blur(residual.mean(axis=0), (3, 3))
    glare = cv2.dilate(np.maximum(lift, 0), None) / spread
    shadow = np.maximum(-lift, 0) / (_SHADOW_SPREADS * spread)
    misfit = np.abs(residual).max(axis=0) / (_MISFIT_SPREADS * spread)
    return 1 / ((1 + glare**4 + shadow**4) * (1 + misfit**2))


class _SmoothFit:
    """Reweighted least squares. Arrays have a row for each channel and a column for each cell."""

    def __init__(self, reference: Light, shot: Light, usable: Array) -> None:
        reference, shot, self._usable = reference[::2, ::2], shot[::2, ::2], usable[::2, ::2]
        before, after = (light.reshape(-1, 3).T + np.float32(BLACK) for light in (reference, shot))
        self._ratio = np.log(after / before)
        self._per_log = _LEVELS_PER_LOG * np.sqrt(np.sqrt(before * after))
        self._is_clipped = self._usable.ravel() & (before < WHITE) & (after >= WHITE)
        self._is_valid = self._usable.ravel() & (before < WHITE) & (after < WHITE)
        self._design = self._terms(reference, before)
        self._fit, self.spread = np.zeros(_HUES.stop), _FIRST_SPREAD
        for channel, (ratio, is_valid) in enumerate(zip(self._ratio, self._is_valid, strict=True)):
            self._fit[channel] = np.quantile(ratio[is_valid], _GLARE_FREE) if is_valid.any() else 0
        for step in _STEPS:
            self._improve(step.stop)
        if self.spread > _OTHER_CAMERA or self._recoloured_share() > _RECOLOURED:
            self.spread = max(self.spread, _FIRST_HUE_SPREAD)
            for step in _HUE_STEPS:
                self._improve(step.stop)

    @staticmethod
    def _terms(reference: Light, before: Array) -> Array:
        knot = np.interp(np.sqrt(before), np.sqrt(_KNOT_LIGHT + BLACK), range(len(KNOTS))).astype(np.float32)
        design, own_channel = np.zeros((_HUES.stop, *before.shape), np.float32), np.eye(3)[..., None]
        design[_GAINS] = own_channel
        design[_SLOPES.start : _CURVATURES.stop] = _shading_terms(size_of(reference))[:, None]
        design[_CURVE] = np.maximum(1 - np.abs(knot - np.arange(len(KNOTS), dtype=np.float32)[:, None, None]), 0)
        design[_CONTRASTS] = own_channel * _from_middle(knot)
        shares = channel_shares(to_srgb(np.ascontiguousarray(reference))).reshape(-1, 3).T
        for channel, terms in enumerate(np.split(design[_HUES], 3)):
            terms[:, channel] = shares
        return design.reshape(len(design), -1)

    def _misfit(self) -> Array:
        return (self._ratio - (self._fit.astype(np.float32) @ self._design).reshape(3, -1)) * self._is_valid

    def _recoloured_share(self) -> float:
        """Of the cells, with one channel too high and another too low, which neither glare nor shadow gives."""
        levels = self._misfit() * self._per_log
        return float(np.mean(np.minimum(levels.max(axis=0), -levels.min(axis=0)) > _HUE_MISFIT))

    def _improve(self, count: int) -> None:
        """One step in the first `count` terms."""
        design, fit, prices = self._design[:count], self._fit[:count], _PRICES[:count, :count]
        misfit = self._misfit()
        levels = misfit * self._per_log
        darker = -levels[levels < 0]
        seen = _SPREAD_PER_QUANTILE * float(np.quantile(darker, _GLARE_FREE)) if len(darker) else 0
        self.spread = max(_LEAST_SPREAD, self.spread / 2, seen)
        say = _say(np.where(self._is_clipped, _CLIPPED_LIFT, levels).reshape(3, *self._usable.shape), self.spread)
        weights = (self._is_valid * say.ravel() * self._per_log**2).ravel()
        weighted = design * (weights / (weights.sum() + 1e-9))
        fit += np.linalg.solve(weighted @ design.T + prices, weighted @ misfit.ravel() - prices @ fit)

    @property
    def tone(self) -> Tone:
        fit = self._fit
        shading = (fit[_SLOPES.start : _CURVATURES.stop] @ _shading_terms(_SMOOTH_GRID)).reshape(*_SMOOTH_GRID[::-1], 1)
        curve = fit[_CURVE] + fit[_CONTRASTS, None] * _from_middle(np.arange(len(KNOTS)))
        hues = fit[_HUES].reshape(3, 3) if fit[_HUES].any() else None
        return Tone(curve, np.exp(shading + fit[_GAINS]).astype(np.float32), hues)


def _reduced(reference: Light, shot: Light, usable: Array) -> tuple[Light, Light, Array]:
    step = max(1, round(np.sqrt(usable.size / _CELLS)))
    size = (usable.shape[1] // step, usable.shape[0] // step)
    white = resize(cv2.threshold(shot, _CLIPPED_LIGHT, 1 / _CLIPPED_PART, cv2.THRESH_BINARY)[1], size).clip(0, 1)
    few = usable[step // 2 :: step, step // 2 :: step][: size[1], : size[0]]
    return resize(reference, size), np.maximum(resize(shot, size), np.floor(white)), few


def fit_tone(reference: Light, shot: Light, usable: Array) -> Tone:
    """Fit aligned, equally sharp pictures where `usable`, with smooth shading only."""
    return _SmoothFit(*_reduced(reference, shot, usable)).tone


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
    return replace(tone, gains=tone.field((width, height)) * bands)


def _fit_shadows(reference: Light, shot: Light, usable: Array) -> tuple[Tone, Tone]:
    small_reference, small_shot, usable = _reduced(reference, shot, usable)
    fit = _SmoothFit(small_reference, small_shot, usable)
    tone = fit.tone
    expected = tone.light(to_srgb(halve(reference)))
    shade = local_gains(expected, halve(shot), usable, grey(tone.field(size_of(usable))), fit.spread)
    if shade is None:
        return tone, tone
    to_grid = np.linalg.inv(grid_warp(_SHADE_GRID, size_of(shade)))
    return tone, replace(tone, gains=pull(shade, to_grid, _SHADE_GRID) * tone.field(_SHADE_GRID))
