"""Whether two aligned shots carry the same print. Cards of one template differ in nothing else."""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.capture import limits
from hldata.imaging import Array
from hldata.imaging.align import PRINTED, TILE_LEVEL, at_level, centre_weights
from hldata.imaging.geometry import halve, pull
from hldata.imaging.register import Registration
from hldata.imaging.view import DARK, band_pass, smooth

_NEARBY = np.ones((9, 9), np.uint8)
_BLURRED_RADIUS = 1.2
"""Pixels of a view. From here on, strokes are compared at half size."""
_INK_DEPTH, _BLURRED_INK_DEPTH = 0.55, 0.75
"""The darkest light in a printed tile is less than this, against the brightest."""
_LIKE_CONTRAST, _LIKE_PAPER, _LIKE_INK = 0.6, 0.1, 0.5
"""Log ratios within which two tiles are equally lit."""
_LIGHTING_REACHES = (0.3, 0.15)
"""Log ratios within which a tile takes part in each round of the fit of the lighting."""
_SAME_SHEET = 0.3
"""The log ratio within which one sheet's paper stays, from its middle to its edge."""
_NEAR_WHITE = 0.75
"""Light from which a camera's curve flattens the print."""
_BLANK = 0.15
"""Of the other's contrast."""
_KEPT_CONTRAST = 0.6
"""Of the darker shot's print, which the other must still show."""
_TYPICAL = 0.4
"""A quantile, below the median since glare only raises."""
_SPECKS = 0.2
"""The share of a 3x3 block of tiles that must differ. Words span tiles; specks don't."""
_HUE_CHANGE = 0.2
"""A channel's log ratio."""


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
    paper: Array
    """The light of the ground."""

    def on_paper_of(self, zone: Array) -> Array:
        """`zone`, and as far around it as the same ground goes on."""
        is_alike = np.abs(np.log(self.paper / np.median(self.paper[zone]))) < _SAME_SHEET
        _, sheets = cv2.connectedComponents((zone | is_alike).astype(np.uint8), connectivity=4)
        return np.isin(sheets, sheets[zone])

    def differing(self, zone: Array | bool = True) -> Array:
        missing = self.missing & zone
        return missing & (cv2.blur(missing.astype(np.float32), (3, 3)) > _SPECKS)

    def has_other_ink(self) -> bool:
        """For relief under a moved lamp, and for other pages, of which nothing agrees."""
        other_ink = np.sum(self.differing() & self.inked & self.calm)
        return bool(other_ink > max(limits.LEAST_AGREEING_TILES, limits.OTHER_INK_SHARE * self.testable.sum()))

    def has_other_words(self, zone: Array | bool = True) -> bool:
        """Whether dark strokes differ under equal light, which neither glare nor another camera explains."""
        missing = self.differing(zone)
        least = max(limits.OTHER_WORDS_TILES, np.sum(self.testable & zone) / 100, missing.sum() / 3)
        return bool(np.sum(missing & self.inked & self.calm) >= least)

    def differs(self, zone: Array | bool = True) -> bool:
        missing = self.differing(zone)
        total, agreeing, count = np.sum(self.testable & zone), np.sum(self.agreeing & zone), missing.sum()
        if agreeing < max(limits.LEAST_AGREEING_TILES, (total - count) / 2):
            is_enough = total > 2 * limits.LEAST_AGREEING_TILES
            return bool(is_enough and np.sum(missing & self.inked) > limits.OTHER_INK_SHARE * total)
        other_print = count > max(limits.OTHER_WORDS_TILES, limits.OTHER_PRINT_SHARE * total)
        return bool(other_print or self.has_other_words(zone))


def _plane_through(values: Array, where: Array) -> Array:
    """The plane that most of these log ratios lie near, `where` they count."""
    y, x = np.indices(values.shape).reshape(2, -1)
    terms, plane = np.column_stack([x, y, np.ones_like(x)]), np.full(values.size, np.median(values[where]))
    for reach in _LIGHTING_REACHES:
        near = where.ravel() & (np.abs(values.ravel() - plane) < reach)
        plane = terms @ np.linalg.lstsq(terms[near], values.ravel()[near])[0]
    return plane.reshape(values.shape)


def compare_print(pair: Registration, subject: Array | None = None) -> Print:
    """The lighting is levelled on the tiles of the `subject`, if the two may lie on different desks."""
    fixed, blurred = pair.fixed, pair.blur.radius > _BLURRED_RADIUS
    lumas = [pair.blurred(fixed.lumas[0]), pair.aligned(pair.moving.lumas[0], fixed.size)]
    halves = [halve(luma) for luma in lumas]
    bands = [band_pass(luma) for luma in (halves if blurred else lumas)]
    means = np.array([fixed.tiles(half) for half in halves]) + DARK
    inks = np.array([fixed.tiles(cv2.erode(half, _NEARBY)) for half in halves]) + DARK
    papers = np.array([fixed.tiles(cv2.dilate(half, _NEARBY)) for half in halves]) + DARK
    contrasts = np.sqrt([fixed.tiles(band * band) + 1e-12 for band in bands])
    correlation = fixed.tiles(bands[0] * bands[1]) / contrasts.prod(axis=0)
    lighting = np.exp(
        _plane_through(np.log(means[1] / means[0]), np.ones_like(correlation, bool) if subject is None else subject)
    )
    exposures = np.array([np.ones_like(lighting), lighting])
    swapped = smooth(means[1] / lighting - means[0], 0.8) < 0

    def darker_first(both: Array) -> Array:
        return np.where(swapped, both[::-1], both)

    def ratio(both: Array) -> Array:
        darker, brighter = darker_first(both / exposures)
        return brighter / darker

    def is_alike(both: Array, limit: float) -> Array:
        return np.abs(np.log(ratio(both))) < limit

    mean, ink, paper, contrast = (darker_first(both)[0] for both in (means, inks, papers, contrasts))
    is_deep = ink < (_BLURRED_INK_DEPTH if blurred else _INK_DEPTH) * paper
    bold = (contrast > limits.BOLD_CONTRAST * np.sqrt(mean)) & is_deep
    inked = 2 * mean > ink + paper
    clipped = np.array([fixed.clipped, pull(pair.moving.clipped, at_level(pair.warp, TILE_LEVEL), fixed.grid)])
    whitened = (clipped.max(axis=0) > 1 / 256) & (clipped.min(axis=0) < 1 / 3)
    is_bright, same_paper = darker_first(papers)[1] > _NEAR_WHITE, is_alike(papers, _LIKE_PAPER)
    whitened |= is_bright & ~same_paper
    comparable = bold & ~whitened & is_alike(contrasts, _LIKE_CONTRAST) & (pair.fine.texture > PRINTED)
    lacking = (correlation < limits.FITTING_TILE) & (correlation * ratio(contrasts) < _KEPT_CONTRAST)
    # On the same paper, where the other has no strokes at all, one is a form that has been filled in.
    near_glare = cv2.dilate((ratio(papers) > np.exp(2 * _LIKE_PAPER)).astype(np.uint8), None, iterations=3) > 0
    filled_in = bold & inked & same_paper & ~is_bright & ~near_glare & (ratio(contrasts) < _BLANK) & pair.fine.inside
    return Print(
        testable=comparable | filled_in,
        agreeing=comparable & (correlation > 1 - limits.TILE_MISFIT),
        missing=(comparable & lacking) | filled_in,
        inked=inked,
        calm=same_paper & (is_alike(inks, _LIKE_INK) | filled_in),
        paper=paper,
    )


def _colour_change(pair: Registration) -> Array:
    """Per tile and channel, the logarithm of the moving view's light over the fixed one's."""
    fixed = pair.fixed
    second = pull(pair.moving.tiles(pair.moving.light), at_level(pair.warp, TILE_LEVEL), fixed.grid)
    return np.log((second + 2 * DARK) / (fixed.tiles(fixed.light) + 2 * DARK))


def hue_distance(pair: Registration) -> float:
    """How far the typical tile's hue differs, whatever its brightness."""
    return float(np.quantile(np.ptp(_colour_change(pair), axis=-1), _TYPICAL))


def recoloured_share(pair: Registration) -> float:
    """Of the middle: where there is more of one colour and less of another."""
    change = _colour_change(pair)
    change -= np.quantile(change, _TYPICAL, axis=(0, 1))
    swapped = (change.max(axis=-1) > _HUE_CHANGE) & (change.min(axis=-1) < -_HUE_CHANGE)
    return float(np.average(swapped, weights=centre_weights(pair.fixed.grid)))
