"""Tell a recompressed copy from a second exposure on the tripod, which differs only in its sensor noise.

JPEG moves each cosine coefficient of a block by at most half its quantisation step. Other noise oversteps that.
"""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import brightest, darkest, grey

_BLOCK = 8
_BAND = 4
"""The lowest frequencies each way, which compression keeps best."""
_MOST_BLOCKS = 20_000
_ROUNDING = 1.25
"""In levels: three deviations of what rounding to 8 bits adds to a coefficient."""
_COLOUR_SHARE = 0.05
"""Of a coefficient. A colour profile that was applied to only one of the two changes it by less."""
_QUIET_SENSOR = 1.0
"""In levels: the least noise by which two exposures are taken to differ."""
_LEAST_TELLING = 30
"""That noise must make this many coefficients overstep, or else the compression is too coarse to tell."""
_COPY_SHARE = 0.2
"""Of that number. Copies overstep in under a twentieth of it, and second exposures in over half."""

_COSINES = np.cos(np.pi * np.outer(np.arange(_BAND), np.arange(_BLOCK) + 0.5) / _BLOCK) / 2
_COSINES[0] /= np.sqrt(2)


def _blocks(image: Pixels, top: int, left: int) -> Pixels:
    """An even choice of the blocks of the grid that starts at `top` and `left`, stacked into one tall picture."""
    rows, columns = (image.shape[0] - top) // _BLOCK, (image.shape[1] - left) // _BLOCK
    grid = image[top : top + rows * _BLOCK, left : left + columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK, 3)
    stride = 1 + int(np.sqrt(rows * columns / _MOST_BLOCKS))
    return grid[::stride, :, ::stride].swapaxes(1, 2).reshape(-1, _BLOCK, 3)


def _coefficients(blocks: Pixels) -> Array:
    """Zero in a block that clips, since clipping moves them too."""
    levels = grey(blocks.astype(np.float32)).reshape(-1, _BLOCK, _BLOCK)
    clipped = ((darkest(blocks) == 0) | (brightest(blocks) == 255)).reshape(len(levels), -1).any(axis=1)
    detail = levels - levels.mean(axis=(1, 2), keepdims=True)
    return _COSINES @ detail @ _COSINES.T * ~clipped[:, None, None]


def _overstepping(a: Array, b: Array, half_steps: Array) -> int:
    """Only coefficients that both keep count, since some encoders round small ones down to nothing."""
    kept = np.minimum(np.abs(a), np.abs(b)) > half_steps
    beyond = np.abs(a - b) > half_steps + _ROUNDING + _COLOUR_SHARE * np.abs(a)
    return int(np.sum(kept & beyond))


def with_levels_of(original: Pixels, edited: Pixels) -> Pixels:
    """Undo an edit of brightness or contrast. What it has clipped stays clipped."""
    before, after = (image[::_BAND, ::_BAND].reshape(-1, 3).T for image in (original, edited))
    table = np.array(
        [np.bincount(b, a, 256) / np.bincount(b, minlength=256).clip(1) for a, b in zip(before, after, strict=True)]
    )
    table[:, [0, 255]] = 0, 255
    return cv2.LUT(np.ascontiguousarray(edited), np.ascontiguousarray(np.rint(table).astype(np.uint8).T[None]))


def same_grain(first: Pixels, second: Pixels, steps: Array) -> bool | None:
    """Whether one of two pictures of one size is the other, compressed with 8x8 `steps`. None if that can't be told."""
    half_steps = np.maximum(steps, steps.T)[:_BAND, :_BAND] / 2
    counts = []
    for top in {0, first.shape[0] % _BLOCK}:  # The grid of a turned picture starts in another corner.
        for left in {0, first.shape[1] % _BLOCK}:
            a, b = (_coefficients(_blocks(image, top, left)) for image in (first, second))
            noise = np.random.default_rng(0).normal(0, _QUIET_SENSOR, a.shape)
            counts.append((_overstepping(a, b, half_steps), _overstepping(a + noise, b, half_steps)))
    found, with_noise = min(counts)
    return found <= _COPY_SHARE * with_noise if with_noise >= _LEAST_TELLING else None
