"""Find something opaque, with an outline of its own, between the camera and the subject."""

import cv2
import numpy as np

from hldata.capture import limits
from hldata.imaging import Array, Light, size_of
from hldata.imaging.align import centre_weights
from hldata.imaging.colour import BLACK, brightest, darkest, grey, to_linear
from hldata.imaging.compare import Comparison
from hldata.imaging.geometry import halve, resize
from hldata.imaging.view import DARK, FAINT_PRINT, band_pass, smooth

_BLOB = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_CHANGE = 0.05
"""In the root of light, which is about 13 levels."""
_SHOWING = 0.35
"""The share of the print's contrast which glare and shadow leave."""
_BRIGHT_GLARE, _NEAR_WHITE = 0.3, 0.9
"""Light from which white glare, and glare of any colour, can hide the print as an object does."""
_NEUTRAL_GLARE, _NEUTRAL_SHADE = 0.5, 0.72
"""The weakest channel's change against the strongest's, from which added or lost light is white."""
_DEEPEST_SHADOW = 0.1
_STEEP_EDGE = 0.02
"""In the root of light, for each four pixels of a view. A sheen's flank has less."""
_SMOOTH_SURFACE = 0.0025
"""The detail, in the root of light, below which a surface has no print."""
_UNLIT = 0.4
"""The quantile of the change around a region that is read, since glare or a shadow may adjoin it."""
_RIM = 0.1
"""The centre weight below which a place lies in the outer eighth."""


def own_outline(light: Light, other: Light, region: Array) -> float:
    """The share of a region's outline that is an edge in `light`, but not in `other`."""
    ring = cv2.morphologyEx(region.astype(np.uint8), cv2.MORPH_GRADIENT, None) > 0
    normal = np.array(np.gradient(smooth(region.astype(np.float32), 1.5)))
    normal /= np.linalg.norm(normal, axis=0) + 1e-6

    def step_across(picture: Light) -> Array:
        slopes = np.array(np.gradient(np.sqrt(picture), axis=(0, 1)))
        return np.linalg.norm(np.sum(slopes * normal[..., None], axis=0), axis=-1)

    own, others = step_across(light), step_across(other)
    is_own = cv2.dilate(((own > _STEEP_EDGE) & (own > 2 * others)).astype(np.uint8), None)
    return float(is_own[ring].mean()) if ring.any() else 0.0


def _hidden(comparison: Comparison) -> tuple[Array, Light, Light]:
    """At a quarter size: where the change is neither glare nor shadow; the shot; and what was expected."""
    shot, expected = (halve(to_linear(image)) for image in (comparison.shot, comparison.unshaded))
    found, wanted = band_pass(grey(shot)), band_pass(grey(expected))
    shot, expected = smooth(halve(shot), 0.7), smooth(halve(expected), 0.7)
    energy, shared = (cv2.blur(halve(product), (5, 5)) for product in (wanted * wanted, wanted * found))
    dimming = np.minimum((grey(shot) + BLACK) / (grey(expected) + BLACK), 1)
    printed = energy * dimming**2 > FAINT_PRINT**2 * (grey(shot) + DARK)
    showing = shared > _SHOWING * dimming * energy

    added, ratios = shot - expected, (shot + DARK / 2) / (expected + DARK / 2)
    like_glare = (darkest(added) > _NEUTRAL_GLARE * brightest(added)) & (darkest(added) > 0)
    like_shade = (darkest(ratios) > _NEUTRAL_SHADE * brightest(ratios)) & (darkest(ratios) < 1)
    opaque = np.where(printed, ~showing, ~like_glare & ~like_shade) | (dimming < _DEEPEST_SHADOW)
    changed = brightest(cv2.absdiff(np.sqrt(shot), np.sqrt(expected))) > _CHANGE
    inside = resize(comparison.inside.astype(np.uint8), shot.shape[1::-1]) > 0
    is_white = like_glare | (darkest(shot) > _NEUTRAL_SHADE * brightest(shot))
    washed = (darkest(added) > -_CHANGE) & (
        brightest(shot) > np.where(is_white & (grey(added) > 0), _BRIGHT_GLARE, _NEAR_WHITE)
    )
    return changed & opaque & inside & ~washed, shot, expected


def _is_object(region: Array, shot: Light, expected: Light, details: list[Array]) -> bool:
    """It has an outline of its own, the print is gone within it, and the change ends at it."""
    mask, change = region.astype(np.uint8), brightest(cv2.absdiff(np.sqrt(shot), np.sqrt(expected)))
    core = cv2.erode(mask, None) > 0
    around = cv2.dilate(mask, None, iterations=4) > cv2.dilate(mask, None, iterations=2)
    if not (core.any() and around.any()):
        return False
    found, wanted = (detail[core] for detail in details)
    is_blank = found.mean() < limits.HIDDEN_PRINT**2 * wanted.mean() or np.median(found) < _SMOOTH_SURFACE**2
    ends = np.quantile(change[around], _UNLIT) < limits.CHANGE_AROUND * np.median(change[region])
    return bool(is_blank and ends and own_outline(shot, expected, region) > limits.OWN_OUTLINE)


def occluded_region(comparison: Comparison, *, is_hand_held: bool) -> Array:
    """A coarse map of what hides the subject. Glare and shadow both let the print show through."""
    hidden, shot, expected = _hidden(comparison)
    blobs = cv2.morphologyEx(cv2.morphologyEx(hidden.astype(np.uint8), cv2.MORPH_CLOSE, _BLOB), cv2.MORPH_OPEN, _BLOB)
    _, regions, stats, _ = cv2.connectedComponentsWithStats(blobs)
    if not len(large := np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > limits.OCCLUDED_SHARE * blobs.size) + 1):
        return np.zeros_like(hidden)
    if is_hand_held:  # Its rim may show the desk, which another viewpoint changes.
        large = np.intersect1d(large, regions[centre_weights(size_of(regions)) > _RIM])
    roots = (np.sqrt(grey(halve(to_linear(image)))) for image in (comparison.shot, comparison.unshaded))
    details = [halve(band_pass(root) ** 2) for root in roots]
    return np.isin(regions, [n for n in large if _is_object(regions == n, shot, expected, details)])
