"""Whether two aligned shots carry the same print. Cards of one template differ in nothing else."""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.imaging import Array
from hldata.imaging.align import TILE_LEVEL, at_level, centre_weights
from hldata.imaging.geometry import halve, pull
from hldata.imaging.register import Registration
from hldata.imaging.view import band_pass, smooth

_BOLD = 0.025  # The contrast of real print, as against noise or grain.
_NEARBY = np.ones((9, 9), np.uint8)


@dataclass(frozen=True)
class Print:
    """Maps over tiles. Glare adds light and grain but, short of clipping, takes no print away: so what is asked is
    whether the darker shot's print is still there in the other."""

    testable: Array
    agreeing: Array
    missing: Array
    inked: Array
    """Dark strokes on a lighter ground, which no glint looks like."""
    calm: Array
    """Where the two are equally bright, so that neither has glare whose grain could pass for print."""

    def differs(self, zone: Array | bool = True) -> bool:
        missing = self.missing & zone
        missing &= cv2.blur(missing.astype(np.float32), (3, 3)) > 0.2  # Words span tiles; specks don't.
        total, agreeing = (self.testable & zone).sum(), (self.agreeing & zone).sum()
        count, inked = missing.sum(), (missing & self.inked).sum()
        if agreeing < max(8, 0.5 * (total - count)):  # Relief under a moved lamp agrees nowhere, nor do other pages.
            return bool(total > 20 and inked > 0.24 * total)
        plain_words = (missing & self.inked & self.calm).sum() >= max(4, 0.01 * total, 0.4 * count)
        return bool(plain_words or count > max(4, 0.12 * total))


def _plane_through(values: Array) -> Array:
    """The plane that most of `values` lie near."""
    y, x = np.indices(values.shape).reshape(2, -1)
    terms, plane = np.column_stack([x, y, np.ones_like(x)]), np.full(values.size, np.median(values))
    for reach in (0.3, 0.15):
        near = np.abs(values.ravel() - plane) < reach
        plane = terms @ np.linalg.lstsq(terms[near], values.ravel()[near])[0]
    return plane.reshape(values.shape)


def compare_print(pair: Registration) -> Print:
    fixed, blurred = pair.fixed, pair.blur.radius > 1.2
    lumas = [pair.blurred(fixed.lumas[0]), pull(pair.moving.lumas[0], pair.warp, fixed.size)]
    halves = [halve(luma) for luma in lumas]
    bands = [band_pass(luma) for luma in (halves if blurred else lumas)]
    means = np.array([fixed.tiles(half) for half in halves]) + 0.01
    floors = np.array([fixed.tiles(cv2.erode(half, _NEARBY)) for half in halves]) + 0.01
    ceilings = np.array([fixed.tiles(cv2.dilate(half, _NEARBY)) for half in halves]) + 0.01
    contrasts = np.sqrt([fixed.tiles(band * band) + 1e-12 for band in bands])
    correlation = fixed.tiles(bands[0] * bands[1]) / contrasts.prod(axis=0)
    lighting = np.exp(_plane_through(np.log(means[1] / means[0])))
    exposures = np.array([np.ones_like(lighting), lighting])
    swapped = smooth(means[1] / lighting - means[0], 0.8) < 0

    def darker_first(both: Array) -> Array:
        return np.where(swapped, both[::-1], both)

    def ratio(both: Array) -> Array:
        darker, brighter = darker_first(both / exposures)
        return brighter / darker

    mean, floor, ceiling, contrast = (darker_first(both)[0] for both in (means, floors, ceilings, contrasts))
    bold = (contrast > _BOLD * np.sqrt(mean)) & (floor < (0.75 if blurred else 0.55) * ceiling)
    clipped = np.array([fixed.clipped, pull(pair.moving.clipped, at_level(pair.warp, TILE_LEVEL), fixed.grid)])
    whitened = (clipped.max(axis=0) > 0.004) & (clipped.min(axis=0) < 0.3)
    whitened |= (darker_first(ceilings)[1] > 0.75) & (ratio(ceilings) > 1.1)
    testable = bold & ~whitened & (np.abs(np.log(ratio(contrasts))) < 0.6) & (pair.fine.texture > 0.3)
    missing = testable & (correlation < 0.7) & (correlation * ratio(contrasts) < 0.6)
    calm = (np.abs(np.log(ratio(ceilings))) < 0.1) & (np.abs(np.log(ratio(floors))) < 0.5)
    return Print(testable, testable & (correlation > 0.9), missing, 2 * mean > floor + ceiling, calm)


def _colour_change(pair: Registration) -> Array:
    """Per tile and channel, the logarithm of the moving view's light over the fixed one's."""
    fixed = pair.fixed
    second = pull(pair.moving.tiles(pair.moving.light), at_level(pair.warp, TILE_LEVEL), fixed.grid)
    return np.log((second + 0.02) / (fixed.tiles(fixed.light) + 0.02))


def colour_distance(pair: Registration) -> float:
    """How far the typical tile's hue differs, whatever its brightness."""
    return float(np.quantile(np.ptp(_colour_change(pair), axis=-1), 0.4))


def recoloured(pair: Registration) -> bool:
    """Whether much of the subject has more of one colour and less of another, which neither glare nor shade does."""
    change = _colour_change(pair)
    change -= np.quantile(change, 0.4, axis=(0, 1))
    swapped = (change.max(axis=-1) > 0.2) & (change.min(axis=-1) < -0.2)
    return bool(np.average(swapped, weights=centre_weights(pair.fixed.grid)) > 0.35)
