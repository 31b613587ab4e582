"""Whether two shots show one set-up, one subject that was moved, or different subjects."""

from typing import Literal, TypeAlias

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.compare.same_print import compare_print, hue_distance, recoloured_share
from hldata.imaging import Array, size_of
from hldata.imaging.align import PRINTED, Alignment, at_level, best_shift, centre_weights, is_plausible, turns_of
from hldata.imaging.flicker import flicker_gains
from hldata.imaging.geometry import halve, pull, translation, travel
from hldata.imaging.register import LEAST_MATCH, Registrar, Registration
from hldata.imaging.view import View, levelled

Relation: TypeAlias = Literal["same", "moved", "other_print", "same_desk", "unrelated"]
"""One set-up; one subject moved on its desk; one template with other words; only the desk agrees; nothing does."""

_CLEARLY_BETTER = 0.3
"""By which one motion's correlation in a tile must exceed another's, for the tile to be its own."""
_LEAST_FOLLOWING, _LEAST_WON = 1 / 5, 1 / 8
"""The share of the print that follows the first motion, and the share of the rest that follows the second."""
_BOLD_TEXTURE = 0.9
_MIDDLE = 0.4
"""The centre weight from which a tile is taken to be on the subject."""


def travel_of(registrar: Registrar, moving: View, found: Alignment) -> float:
    """How far the picture has moved, in pixels of a view, whichever way up it is tagged."""
    still = registrar.aligner.standstill(moving, turns_of(found.warp))
    return travel(np.linalg.inv(still) @ found.warp, registrar.fixed.size)


def _second_motion(registrar: Registrar, pair: Registration) -> Alignment | None:
    """Another motion that fits a good part of the frame where the first does not, however the page is bent."""
    first, moving = pair.rough, pair.moving
    explained = np.maximum(first.correlation, pair.fine.correlation)
    unexplained = (explained < limits.UNEXPLAINED_TILE) & (first.texture > PRINTED)
    has_first = first.share_above(limits.PLAIN_MATCH) > _LEAST_FOLLOWING
    if pair.shaken or not has_first or unexplained.mean() < limits.SECOND_MOTION_SHARE:  # Shake doubles the picture.
        return None
    template, size = registrar.aligner.medium, registrar.fixed.size
    where = cv2.resize(unexplained.astype(np.float32), size_of(template.band))
    warped = pull(moving.band(1), at_level(first.warp, 1), size_of(template.band))
    shift = translation(*2 * np.array(best_shift(levelled(template.band) * where, levelled(warped))))
    for start in (registrar.aligner.standstill(moving, turns_of(first.warp)), first.warp @ shift):
        if travel(np.linalg.inv(first.warp) @ start, size) > limits.SECOND_MOTION_TRAVEL:
            second = template.refine(moving, start, unexplained, steps=4)
            fits = (second.correlation > limits.FITTING_TILE) & (second.texture > PRINTED)
            won = fits & (second.correlation > explained + _CLEARLY_BETTER)
            if won.mean() > limits.SECOND_MOTION_SHARE and won.sum() > _LEAST_WON * unexplained.sum():
                return None if _is_a_flicker(pair) else second
    return None


def _is_a_flicker(pair: Registration) -> bool:
    """A lamp's bands move between shots, while all the print stays in place."""
    if pair.fine.match < 1 - limits.TILE_MISFIT:
        return False
    before, after = (
        halve(halve(light)) for light in (pair.fixed.light, pair.aligned(pair.moving.light, pair.fixed.size))
    )
    return flicker_gains(before, after, np.ones(before.shape[:2], bool)) is not None


def _differs(pair: Registration, zone: Array | bool = True) -> bool:
    """A shake's kernel is too rough for words to be compared through it."""
    if recoloured_share(pair) > limits.OTHER_COLOUR_SHARE:
        return True
    return not pair.shaken and compare_print(pair).differs(zone)


def _may_be_chance(registrar: Registrar, pair: Registration) -> bool:
    rough = pair.rough
    if (rough.crisp and not pair.by_relief) or pair.match > limits.CLEAR_MATCH:
        return False
    far = travel_of(registrar, pair.moving, rough) > (limits.TRIPOD_TRAVEL if pair.by_relief else limits.SEARCH_TRAVEL)
    weak = rough.match * np.sqrt(rough.texture.sum()) < limits.LEAST_EVIDENCE
    return bool(far or weak or hue_distance(pair) > limits.OTHER_HUE)


def _subject_alone(registrar: Registrar, pair: Registration, second: Alignment | None) -> Relation | None:
    """One homography can straddle a subject and its desk. None unless the two, fitted apart, have their own motions."""
    rough = pair.rough
    middle = centre_weights(size_of(rough.texture)) > _MIDDLE
    starts = [found.warp for found in (rough, second) if found and found.central > rough.central / 2] or [rough.warp]
    fits = (registrar.aligner.medium.refine(pair.moving, start, middle) for start in starts)
    alone = max(fits, key=lambda found: found.central)
    if alone.central < limits.UNEXPLAINED_TILE or not is_plausible(alone.warp, pair.fixed.size):
        return None
    desk = np.maximum(rough.correlation, (second or rough).correlation) > alone.correlation + _CLEARLY_BETTER
    if not second and np.mean(desk & (rough.texture > PRINTED)) <= limits.SECOND_MOTION_SHARE:
        return None
    subject = registrar.finish(pair.moving, alone, where=middle)
    if compare_print(subject).agreeing.sum() < limits.LEAST_AGREEING_TILES:
        return None
    return "other_print" if _differs(subject, middle & (cv2.dilate(desk.astype(np.uint8), None) == 0)) else "moved"


def relation_of(registrar: Registrar, pair: Registration) -> Relation:
    rough = pair.rough
    if _may_be_chance(registrar, pair):
        return "unrelated"
    middle_fits = rough.central >= LEAST_MATCH / 2
    if pair.by_relief:  # Other pages that are set in the same lines have the same relief.
        return "same" if middle_fits and not compare_print(pair).has_other_ink() else "unrelated"
    fits = rough.match >= LEAST_MATCH and middle_fits
    second = _second_motion(registrar, pair)
    if not (second or fits):
        return "same_desk" if rough.crisp else "unrelated"
    is_central, differs = rough.central >= limits.CENTRAL_MATCH, _differs(pair)
    if is_central and not (second or differs):
        return "same"
    if apart := _subject_alone(registrar, pair, second):
        return apart
    if rough.crisp and not is_central and compare_print(pair).testable.sum() >= limits.LEAST_AGREEING_TILES:
        return "same_desk"
    return "unrelated" if not fits else "other_print" if differs else "same"


def is_plainly_same(rough: Alignment) -> bool:
    """Whether two shots agree so well at half size that their print need not be read."""
    like_contrast = np.abs(np.log(rough.moving_energy / rough.fixed_energy)) < 1
    disagreeing = (rough.correlation < limits.FITTING_TILE) & (rough.texture > _BOLD_TEXTURE) & like_contrast
    return bool(min(rough.match, rough.central) > limits.PLAIN_MATCH and disagreeing.sum() < limits.OTHER_WORDS_TILES)
