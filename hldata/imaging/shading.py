"""Shadows and flicker: local gains, which a smooth fit of tone leaves.

Where there is print, `shot = gain * reference + offset` in linear light. The gain is shading, and the offset is glare.
So a brighter place is shading only if its print has gained contrast in step. Under glare, and where there is no print,
the gain is carried over from around, and is never raised to fit.
"""

from collections.abc import Callable

import cv2
import numpy as np

from hldata.imaging import Array, Light, size_of
from hldata.imaging.colour import BLACK, WHITE, brightest, darkest, grey
from hldata.imaging.geometry import resize
from hldata.imaging.view import smooth, texture

_LEAST_CHANGE, _CHANGE_SPREADS = 3.0, 1.5
"""In levels, and in spreads of the smooth fit. Less is within that fit's noise."""
_LEAST_SHADED = 0.015
"""Of the frame, for each shadow."""
_LEAST_CORRELATION = 0.7
_LIFTED_CORRELATION = 0.85
"""The print in real shadows gave from 0.93, and the grain that glare brings out up to 0.75."""
IN_STEP = 0.5
"""Of the rise in brightness, the share by which the contrast must rise. Shading gives 1 and glare 0."""
_MAJORITY = 0.1
"""The lead of the print that is in step over that which is not, as a share of the cells around."""
_LIGHT_GROUND, _LIGHT_SHARE = 0.3, 0.3
"""Of the picture's paper, the light from which a ground is light; and of a shadow, the share that lies on it."""
_LONG_RIM = 0.15
"""Of the frame's outline. A shadow that runs along as much was cast from outside, even if it lies on a dark desk."""
_TINT_NOISE, _TINT_SHARE = 0.015, 0.15
"""How far the channels' log ratios differ under a shadow: by noise, and by a share of its depth. Glare gave 0.22."""
_CAST_SHARE = 0.6
"""Of a brighter region's gain, which a shadow from outside must explain."""
_OWN_OUTLINE, _OUTLINE_REACH = 0.75, 4
"""Of the change across a region's outline, within this many cells, which must lie in the reference."""
_PAPER = 0.9
"""The quantile of the light that is read as the paper's."""
_SAME_LIGHT = 1.02
_LIT_PREFERENCE = 5.0
"""The power of a shaded cell's gain in its say: at half the light, a thirtieth is left."""
_PRIOR_WEIGHT = 0.05
"""Of the usual cell's say: that of the wider pass, where a narrower one has no evidence."""
# In cells, of which a view has about 128 across.
_EDGE_SIGMA, _PRINT_SIGMA, _CARRY_REACH, _GLARE_MARGIN = 1.2, 2.0, 12, 4
_BRIDGE_SIGMAS = (20.0, 6.0, _EDGE_SIGMA)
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
    return texture(energy, level) > 1 / 2, shared / np.sqrt(energy * other), shared / energy


def _square(reach: int) -> Array:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def rim_of(region: Array, width: int = 1) -> Array:
    return region & (cv2.erode(region.astype(np.uint8), _square(width), borderValue=0) == 0)


def cast_from_outside(gains: Array, inside: Array) -> Array:
    """What a shadow can explain of these gains: each peak is cut down to the pass that leads to it from the rim."""
    reached = np.where(rim_of(inside) | ~inside, gains, gains.min())
    while not np.array_equal(reached, further := np.minimum(cv2.dilate(reached, None), gains)):
        reached = further
    return reached


def _regions_that(is_shading: Callable[[Array], bool], where: Array) -> Array:
    _, regions, stats, _ = cv2.connectedComponentsWithStats(where.astype(np.uint8))
    large = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > _LEAST_SHADED * where.size)
    return np.isin(regions, [number for number in large if is_shading(regions == number)])


class _Change:
    """What a smooth fit has left between two pictures, in cells."""

    def __init__(self, expected: Light, shot: Light, usable: Array, spread: float) -> None:
        size = size_of(usable)
        self.printed, self.correlation, self.contrast = contrast_gain(expected, shot, size)
        self.expected, self.shot = resize(expected, size), resize(shot, size)
        self.usable, self.valid = usable, usable & (brightest(self.shot) < WHITE)
        self.before, self.after = (smooth(grey(light), _EDGE_SIGMA) + BLACK for light in (self.expected, self.shot))
        levels = 255 * (np.sqrt(self.after) - np.sqrt(self.before))
        margin = max(_LEAST_CHANGE, _CHANGE_SPREADS * spread)
        self.darker, self.brighter = self.valid & (levels < -margin), self.valid & (levels > margin)

    def in_step(self) -> Array:
        """Positive where the brighter print around has gained contrast with its brightness, negative where not."""
        rise = smooth(self.after, _PRINT_SIGMA) / smooth(self.before, _PRINT_SIGMA)
        agrees = self.correlation > _LEAST_CORRELATION
        plain = self.printed & self.valid & ~self.brighter & agrees
        usual = np.median((self.contrast / rise)[plain]) if plain.any() else 1.0  # A blur is never fitted exactly.
        is_in_step = agrees & (self.contrast / usual - 1 > IN_STEP * (rise - 1))
        return smooth((self.printed & self.brighter) * np.where(is_in_step, 1, -1).astype(np.float32), _PRINT_SIGMA)

    def _print_agrees(self, region: Array, least: float) -> bool:
        printed = region & self.printed
        return bool(printed.sum() < region.sum() / 2 or np.median(self.correlation[printed]) > least)

    def _is_on_light_ground(self, region: Array) -> bool:
        """On dark ground, a sheen brings out the grain just as a gain would."""
        ground = np.minimum(self.before, self.after)
        return bool(np.mean(ground[region] > _LIGHT_GROUND * np.quantile(ground, _PAPER)) > _LIGHT_SHARE)

    def is_shadow(self, region: Array) -> bool:
        rim = rim_of(self.usable, 2)
        is_cast = np.sum(region & rim) > _LONG_RIM * rim.sum()
        is_possible = is_cast or (self._is_on_light_ground(region) and not self._has_more_contrast(region))
        return is_possible and self._print_agrees(region, _LEAST_CORRELATION)

    def _has_more_contrast(self, region: Array) -> bool:
        """Then it is darker because the reference has glare there."""
        printed = region & self.printed
        return bool(printed.any() and np.median(self.contrast[printed]) > 1)

    def is_references_shadow(self, region: Array) -> bool:
        """Where there is no print to ask: the shot shows just its usual paper, and the outline is the reference's."""
        ring = cv2.morphologyEx(region.astype(np.uint8), cv2.MORPH_GRADIENT, _square(_OUTLINE_REACH)) > 0
        ring &= self.valid & ~self.printed
        if np.sum(ring & ~region) < _LEAST_SHADED * ring.size:
            return False
        brightest_within, paper = (np.quantile(self.after[where], _PAPER) for where in (region, ring & ~region))
        own, other = (np.array(np.gradient(np.log(light)))[:, ring] for light in (self.before, self.after))
        change = other - own
        explained = -np.sum(own * change) / (np.sum(change**2) + 1e-12)
        return bool(brightest_within < _SAME_LIGHT * paper and explained > _OWN_OUTLINE and self._keeps_colours(region))

    def _keeps_colours(self, region: Array) -> bool:
        """More light does, and glare washes them out."""
        before, after = (smooth(light, _EDGE_SIGMA)[region] + 5 * BLACK for light in (self.expected, self.shot))
        ratios = np.log(after / before)
        return bool(np.median(np.ptp(ratios, axis=1)) < _TINT_NOISE + _TINT_SHARE * np.median(ratios))

    def _is_hot_spot(self, region: Array) -> bool:
        gains = self.after / self.before
        cast = cast_from_outside(gains, self.usable)
        return bool(np.sum(np.log(cast[region])) < _CAST_SHARE * np.sum(np.log(gains[region])))

    def is_lifted_shadow(self, region: Array) -> bool:
        """A shadow falls from outside, and its print agrees."""
        is_possible = self._keeps_colours(region) and self._is_on_light_ground(region)
        return is_possible and self._print_agrees(region, _LIFTED_CORRELATION) and not self._is_hot_spot(region)


def _bridged(ratios: Array, say: Array, start: Array) -> Array:
    """`ratios`, smoothed by their `say`, and carried over where they have none.

    The lamp reaches a place that glares, so the wide passes carry over the lit cells rather than the shaded ones.
    """
    lighting = ratios.mean(axis=-1, keepdims=True)
    lit = np.exp(_LIT_PREFERENCE * np.minimum(lighting - np.quantile(lighting[say > 0], 1 / 2), 0)) if say.any() else 1
    gains, prior = start, _PRIOR_WEIGHT * float(say.mean()) + 1e-9
    for sigma in _BRIDGE_SIGMAS:
        weights = say if sigma == _EDGE_SIGMA else say * lit
        gains = (smooth(ratios * weights, sigma) + prior * gains) / (smooth(weights, sigma)[..., None] + prior)
    return gains


def local_gains(expected: Light, shot: Light, usable: Array, field: Array, spread: float) -> Array | None:
    """RGB factors on `expected`, in the cells of `usable`, or None if there is no shadow in either picture.

    `field` is the smooth shading that `expected` has already, and `spread` the levels that its fit left.
    """
    change = _Change(expected, shot, usable, spread)
    in_step = change.in_step()
    shaded = _regions_that(change.is_shadow, change.darker)
    lifted = _regions_that(change.is_lifted_shadow, change.brighter & (in_step > _MAJORITY))
    lifted |= _regions_that(change.is_references_shadow, change.brighter)
    if not (shaded.any() or lifted.any()):
        return None

    lighting = change.after / change.before * field
    known = cv2.erode(lighting * (lifted | (change.valid & ~change.brighter)), _square(1))
    lifted |= (in_step > -_MAJORITY) & (lighting < _SAME_LIGHT * cv2.dilate(known, _square(_CARRY_REACH)))
    glare = (change.brighter & ~lifted) | (usable & ~change.valid)
    is_clear = change.valid & (cv2.dilate(glare.astype(np.uint8), _square(_GLARE_MARGIN)) == 0)
    say = (is_clear * np.sqrt(darkest(change.expected) + BLACK))[..., None]
    smooth_gains = np.log(field)[..., None]
    ratios = np.log((change.shot + BLACK) / (change.expected + BLACK)) + smooth_gains
    return np.exp(_bridged(ratios, say, smooth_gains) - smooth_gains)
