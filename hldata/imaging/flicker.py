"""A flickering lamp under a rolling shutter: bands of light that cross the whole frame, elsewhere in each shot."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from hldata.imaging import Array, Light
from hldata.imaging.colour import BLACK, WHITE, grey
from hldata.imaging.view import DARK

_BLOCKS = 6
"""Along a band. Glare raises some of them, and a band all."""
_LEAST_DEPTH = 0.015
"""The deviation of the bands' log gain. Less is under two levels."""
_LEAST_BANDS = 5
"""Bright and dark ones. Fewer are shading."""
_LEAST_AGREEMENT = 0.8
"""The correlation between a block's bands and the whole frame's, which all but two blocks must reach."""
_GROUND = 0.7
"""Of the brightest light nearby. Darker places hold ink."""
_EVEN_DEPTH = 0.8
"""Of the usual depth: what the bands must still have at one end of the frame."""


def _row_gains(ratios: Array, valid: Array) -> Array | None:
    """From the log ratios of two pictures."""
    blocks, rows = [], np.arange(len(ratios))
    for block, known in zip(*(np.array_split(each, _BLOCKS, axis=1) for each in (ratios, valid)), strict=True):
        if (is_known := known.any(axis=1)).mean() > 1 / 2:
            means = (block * known).sum(axis=1)[is_known] / known.sum(axis=1)[is_known]
            blocks.append(np.interp(rows, rows[is_known], means))
    if len(blocks) < _BLOCKS - 1:
        return None
    waves = np.array(blocks) - gaussian_filter1d(blocks, len(rows) / _LEAST_BANDS, axis=1, mode="reflect")
    usual = np.median(waves, axis=0)
    if usual.std() < _LEAST_DEPTH:
        return None
    signs = np.sign(usual[np.abs(usual) > usual.std() / 2])
    agreeing = waves @ usual > _LEAST_AGREEMENT * np.linalg.norm(waves, axis=1) * np.linalg.norm(usual)
    if 1 + np.count_nonzero(np.diff(signs)) < _LEAST_BANDS or agreeing.sum() < _BLOCKS - 2:
        return None
    depths = waves @ usual / (usual @ usual)
    if depths[[0, -1]].max() < _EVEN_DEPTH:  # The rows of a card's print end where the desk begins.
        return None
    return np.exp(waves[agreeing].mean(axis=0)).astype(np.float32)


def flicker_gains(reference: Light, shot: Light, usable: Array) -> Array | None:
    """The factors that lay the shot's bands on its aligned reference, as one column or one row. None without bands."""
    before, after = grey(reference), grey(shot)
    ratios, valid = np.log((after + BLACK) / (before + BLACK)), usable & (np.maximum(before, after) < WHITE)
    # On ink and in black, glare or another camera raises stripes of the picture as bands would.
    valid &= before > np.maximum(_GROUND * cv2.dilate(before, None, iterations=2), DARK)
    if (gains := _row_gains(ratios, valid)) is not None:
        return gains[:, None, None]
    gains = _row_gains(ratios.T, valid.T)  # The camera stood on its side.
    return None if gains is None else gains[None, :, None]
