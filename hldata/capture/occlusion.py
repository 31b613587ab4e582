"""Find a hand, or anything else, between the camera and the subject."""

import cv2
import numpy as np

from hldata.imaging import Array, Light
from hldata.imaging.colour import brightest, darkest, grey, to_linear
from hldata.imaging.compare import Comparison
from hldata.imaging.geometry import halve, resize
from hldata.imaging.view import band_pass, smooth

_LEAST_SHARE = 0.006
_BLOB = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def skin(light: Light) -> Array:
    """The colours of all skin: red over green over blue, neither grey nor vivid."""
    red, green, blue = cv2.split(light)
    return (green > 0.3 * red) & (green < 0.78 * red) & (blue > 0.4 * green) & (blue < green)


def owns_outline(light: Light, other: Light, region: Array) -> bool:
    """Whether the outline of a region where two pictures differ is an edge in `light` rather than in `other`.

    A finger brings its outline into the darker picture; glare brings its own into the brighter one.
    """
    ring = cv2.morphologyEx(region.astype(np.uint8), cv2.MORPH_GRADIENT, None) > 0
    own, others = (np.square(np.gradient(smooth(each, 1.0), axis=(0, 1))).sum(axis=(0, 3)) for each in (light, other))
    return bool(np.mean(own[ring] > others[ring]) > 0.5)


def is_occluded(comparison: Comparison, *, doubtful: bool = False) -> bool:
    """Whether a part of the frame has changed in a way that is neither glare nor shadow.

    Glare and shadow both let the print show through, and neither turns a surface skin-coloured. A `doubtful`
    reference may have glare of its own, so then only a hand counts.
    """
    shot, expected = (halve(to_linear(image)) for image in (comparison.shot, comparison.unshaded))
    own, wanted = band_pass(grey(shot)), band_pass(grey(expected))
    shot, expected = smooth(halve(shot), 0.7), smooth(halve(expected), 0.7)

    def local(values: Array) -> Array:
        return cv2.blur(halve(values), (5, 5))

    level, dimming = grey(shot) + 0.01, np.minimum((grey(shot) + 0.002) / (grey(expected) + 0.002), 1)
    due = local(wanted * wanted) * dimming**2
    printed = due > 0.012**2 * level
    lost = printed & (local(own * own) < 0.15 * due) & (brightest(shot) < 0.6)
    lost |= dimming < 0.1  # No shadow is this deep.
    showing = (due > 0.003**2 * level) & (local(own * wanted) * dimming > 0.5 * due)
    changed = brightest(cv2.absdiff(np.sqrt(shot), np.sqrt(expected))) > 0.05
    # What is left of a change once it is explained as dimming, or as added white light.
    added = shot - expected
    glare_like = (darkest(added) > 0.5 * brightest(added)) & (darkest(added) > 0)
    ratios = (shot + 0.005) / (expected + 0.005)
    shade_like = (darkest(ratios) > 0.72 * brightest(ratios)) & (darkest(ratios) < 2)
    hand = skin(shot) & ~glare_like & ~shade_like & ~showing & (brightest(shot) < 0.9)
    inside = resize(comparison.inside.astype(np.uint8), shot.shape[1::-1]) > 0
    foreign = (changed & (hand if doubtful else lost | hand) & inside).astype(np.uint8)
    foreign = cv2.morphologyEx(cv2.morphologyEx(foreign, cv2.MORPH_CLOSE, _BLOB), cv2.MORPH_OPEN, _BLOB)
    _, regions, stats, _ = cv2.connectedComponentsWithStats(foreign)
    large = np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > _LEAST_SHARE * foreign.size) + 1
    return any(not doubtful or owns_outline(shot, expected, regions == number) for number in large)
