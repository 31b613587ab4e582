"""Whether two shots show one set-up, one subject that was moved, or different subjects."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

import cv2
import numpy as np

from hldata.capture.same_print import colour_distance, compare_print, recoloured
from hldata.imaging import Array, size_of
from hldata.imaging.align import Alignment, at_level, best_shift, centre_weights, is_plausible, turns_of
from hldata.imaging.geometry import pull, translation, travel
from hldata.imaging.register import LEAST_MATCH, Registrar, Registration
from hldata.imaging.view import View, levelled

Kinship: TypeAlias = Literal["same", "shifted", "conflict", "backdrop", "unrelated"]
"""One set-up; one subject moved on its desk; one template with other words; only the desk agrees; nothing does."""

CLEAR_MATCH = 0.55
"""Below this, two pictures that are not neighbours may share no more than their outline."""
_SECOND_MOTION_SHARE = 0.04
_CENTRAL_MATCH = 0.35


@dataclass(frozen=True)
class Relation:
    kinship: Kinship
    match: float
    travel: float
    """How far the picture moved, in pixels of a view."""
    veiled: bool
    """Whether much of the middle is white in one shot only, which hides what the subject is."""


def _second_motion(registrar: Registrar, moving: View, first: Alignment) -> Alignment | None:
    """Another motion that fits a good part of the frame where `first` does not."""
    unexplained = (first.correlation < 0.5) & (first.texture > 0.3)
    if (
        first.texture[first.correlation > 0.75].sum() < 0.2 * first.texture.sum()
        or unexplained.mean() < _SECOND_MOTION_SHARE
    ):
        return None
    template, size = registrar.aligner.medium, registrar.fixed.size
    where = cv2.resize(unexplained.astype(np.float32), size_of(template.band))
    warped = pull(moving.band(1), at_level(first.warp, 1), size_of(template.band))
    shift = translation(*2 * np.array(best_shift(levelled(template.band) * where, levelled(warped))))
    for start in (registrar.aligner.standstill(moving, turns_of(first.warp)), first.warp @ shift):
        if travel(np.linalg.inv(first.warp) @ start, size) > 1.5:
            second = template.refine(moving, start, unexplained, steps=4)
            won = (second.correlation > 0.7) & (second.correlation > first.correlation + 0.3) & (second.texture > 0.3)
            if won.mean() > _SECOND_MOTION_SHARE and won.sum() > 0.12 * unexplained.sum():
                return second
    return None


def _differs(pair: Registration, zone: Array | bool = True) -> bool:
    """A shake's kernel is too rough for words to be compared through it."""
    return recoloured(pair) or (not pair.shaken and compare_print(pair).differs(zone))


def _moved_by(registrar: Registrar, moving: View, found: Alignment) -> float:
    still = registrar.aligner.standstill(moving, turns_of(found.warp))
    return travel(np.linalg.inv(still) @ found.warp, registrar.fixed.size)


def _may_be_chance(registrar: Registrar, pair: Registration) -> bool:
    """Any two pictures match a little, on few tiles or after a wide search."""
    rough = pair.rough
    if (rough.crisp and not pair.by_relief) or pair.match > CLEAR_MATCH:
        return False
    far = _moved_by(registrar, pair.moving, rough) > (12 if pair.by_relief else 80)
    return bool(far or rough.match * np.sqrt(rough.texture.sum()) < 4.5 or colour_distance(pair) > 0.3)


def kinship_of(registrar: Registrar, pair: Registration) -> Kinship:
    rough = pair.rough
    if _may_be_chance(registrar, pair):
        return "unrelated"
    if pair.by_relief:
        seen = compare_print(pair)  # Other pages set in the same lines have the same relief, but all their ink differs.
        other_ink = (seen.missing & seen.inked).sum() > max(10, 0.8 * seen.testable.sum())
        return "same" if rough.central > LEAST_MATCH / 2 and not other_ink else "unrelated"
    second = None if pair.shaken else _second_motion(registrar, pair.moving, rough)  # Shake doubles the picture.
    differs = cache(lambda: _differs(pair))
    if not second:
        if rough.match < LEAST_MATCH or rough.central < LEAST_MATCH / 2:
            return "backdrop" if rough.crisp else "unrelated"
        if rough.central >= _CENTRAL_MATCH and not differs():
            return "same"
    # One homography can straddle a subject and its desk, so the subject is fitted alone.
    middle = centre_weights(size_of(rough.texture)) > 0.4
    starts = [found.warp for found in (rough, second) if found and found.central > 0.5 * rough.central]
    fits = (registrar.aligner.medium.refine(pair.moving, start, middle) for start in starts or [rough.warp])
    alone = max(fits, key=lambda found: found.central)
    if alone.central > 0.45 and is_plausible(alone.warp, pair.fixed.size):
        subject = registrar.finish(pair.moving, alone, where=middle)
        desk = np.maximum(rough.correlation, (second or rough).correlation) > alone.correlation + 0.3
        if (second or np.mean(desk & (rough.texture > 0.3)) > _SECOND_MOTION_SHARE) and compare_print(
            subject
        ).agreeing.sum() >= 8:
            zone = middle & (cv2.dilate(desk.astype(np.uint8), None) == 0)
            return "conflict" if _differs(subject, zone) else "shifted"
    if rough.crisp and rough.central < _CENTRAL_MATCH and compare_print(pair).testable.sum() >= 8:
        return "backdrop"
    if rough.match < LEAST_MATCH or rough.central < LEAST_MATCH / 2:
        return "unrelated"
    return "conflict" if differs() else "same"


def relate(first: View, second: View, *, closely: bool = True) -> Relation:
    """Unless `closely`, shots that agree well at half size are taken as the same without reading their print."""
    sharper, softer = sorted((first, second), key=lambda view: -view.sharpness)
    registrar = Registrar(sharper)
    rough, by_relief = registrar.rough(softer)
    plain = not closely and min(rough.match, rough.central) > 0.75
    kinship = "same" if plain else kinship_of(registrar, registrar.finish(softer, rough, by_relief))
    moved = _moved_by(registrar, softer, rough)
    whites = [np.average(view.clipped, weights=centre_weights(view.grid)) for view in (first, second)]
    return Relation(kinship, rough.match, moved, bool(abs(whites[0] - whites[1]) > 0.35))
