"""Shadows and flicker: local gains, which a smooth fit of tone leaves.

Where there is print, `shot = gain * reference + offset` in linear light. The gain is shading, and the offset is glare.
So a brighter place is shading only if its print has gained contrast in step. Under glare, and where there is no print,
the gain is carried over from around, and is never raised to fit.
"""

import cv2
import numpy as np

from hldata.imaging import Array, Light, size_of
from hldata.imaging.colour import BLACK, WHITE, brightest, darkest, grey
from hldata.imaging.geometry import resize
from hldata.imaging.view import smooth

_LEAST_CHANGE = 3.0
"""In levels. Less is within the noise of the smooth fit."""
_LEAST_SHADED = 0.02
"""Of the frame."""
_FAINT_PRINT = 0.004
"""The contrast, against the root of the light, below which print says nothing."""
_LEAST_CORRELATION = 0.7
_IN_STEP = 0.5
"""Of the rise in brightness, the share by which the contrast must rise. Shading gives 1 and glare 0."""
# In cells, of which a view has about 128 across.
_PRINT_SIGMA, _CARRY_REACH, _GLARE_MARGIN = 2.0, 12, 4
_BRIDGE_SIGMAS = (20.0, 6.0, 1.2)
"""The wide passes bridge the glare, and the narrow one follows a shadow's edge."""


def _strokes(light: Light) -> Array:
    """Thin print without edges, which say nothing, since glare often stops at one."""
    luma = grey(light)
    return luma - cv2.medianBlur(luma, 5)


def contrast_gain(expected: Light, shot: Light, size: tuple[int, int]) -> tuple[Array, Array, Array]:
    """In cells: where there is print, how well the shot's agrees with it, and by what factor its contrast differs."""
    wanted, found = _strokes(expected), _strokes(shot)
    products = (wanted * wanted, wanted * found, found * found, grey(expected))
    energy, shared, other, level = (smooth(resize(each, size), _PRINT_SIGMA) + 1e-12 for each in products)
    return energy > _FAINT_PRINT**2 * (level + 0.01), shared / np.sqrt(energy * other), shared / energy


def _square(reach: int) -> Array:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def local_gains(expected: Light, shot: Light, usable: Array, field: Array, spread: float) -> Array | None:
    """RGB factors on `expected`, in the cells of `usable`, or None if there is no shadow in either picture.

    `field` is the smooth shading that `expected` has already, and `spread` the levels that its fit left.
    """
    size = size_of(usable)
    printed, correlation, contrast = contrast_gain(expected, shot, size)
    expected, shot = (resize(light, size) for light in (expected, shot))
    valid = usable & (brightest(shot) < WHITE)
    before, after = (smooth(grey(light), 1.2) + BLACK for light in (expected, shot))
    change, margin = 255 * (np.sqrt(after) - np.sqrt(before)), max(_LEAST_CHANGE, 1.5 * spread)
    darker, brighter = valid & (change < -margin), valid & (change > margin)

    rise = smooth(after, _PRINT_SIGMA) / smooth(before, _PRINT_SIGMA)
    plain = printed & valid & ~brighter & (correlation > _LEAST_CORRELATION)
    usual = np.median((contrast / rise)[plain]) if plain.any() else 1.0  # A blur is never fitted exactly.
    in_step = (correlation > _LEAST_CORRELATION) & (contrast / usual - 1 > _IN_STEP * (rise - 1))
    votes = smooth((printed & brighter) * np.where(in_step, 1, -1).astype(np.float32), _PRINT_SIGMA)
    lifted = brighter & (votes > 0.1)
    if np.mean(darker | lifted) < _LEAST_SHADED:
        return None

    lighting = after / before * field
    lit_nearby = cv2.dilate(cv2.erode(lighting * (lifted | (valid & ~brighter)), _square(1)), _square(_CARRY_REACH))
    lifted |= (votes > -0.1) & (lighting < 1.02 * lit_nearby)
    glare = cv2.dilate(((brighter & ~lifted) | (usable & ~valid)).astype(np.uint8), _square(_GLARE_MARGIN))
    say = (valid * (1 - glare) * np.sqrt(darkest(expected) + BLACK))[..., None]
    ratios = np.log((shot + BLACK) / (expected + BLACK) * field[..., None]) * say
    gains = np.log(field)[..., None] + np.zeros_like(shot)
    faith = 0.05 * float(say.mean()) + 1e-9
    for sigma in _BRIDGE_SIGMAS:
        gains = (smooth(ratios, sigma) + faith * gains) / (smooth(say, sigma)[..., None] + faith)
    return np.exp(gains) / field[..., None]
