"""Whether two shots show one set-up, one subject that was moved, or different subjects."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np

from hldata.capture.same_print import compare_print
from hldata.imaging import Array, size_of
from hldata.imaging.align import TILE_LEVEL, Alignment, at_level, best_shift, centre_weights, turns_of
from hldata.imaging.colour import CLIPPED, brightest
from hldata.imaging.geometry import halve, pull, resize, translation, travel
from hldata.imaging.register import LEAST_MATCH, Registrar, Registration
from hldata.imaging.view import View, band_pass, levelled, smooth

Kinship: TypeAlias = Literal["same", "shifted", "conflict", "backdrop", "unrelated"]
"""One set-up; one subject, moved against its desk; one template with other words; only the desk agrees; nothing does."""

_SECOND_MOTION_SHARE = 0.04


@dataclass(frozen=True)
class Relation:
    kinship: Kinship
    match: float
    travel: float
    """How far the picture moved, in pixels of a view."""
    veiled: bool
    """Whether much of the middle is white in one shot only, which hides what the subject is."""


def _second_motion(registrar: Registrar, moving: View, first: Alignment) -> tuple[Alignment, Array] | None:
    """Another motion that fits a good part of the frame where `first` does not, and that part."""
    unexplained = (first.correlation < 0.5) & (first.texture > 0.3)
    if first.texture[first.correlation > 0.75].sum() < 0.2 * first.texture.sum() or unexplained.mean() < _SECOND_MOTION_SHARE:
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
                return second, won
    return None


def kinship_of(registrar: Registrar, pair: Registration) -> Kinship:
    rough = pair.rough
    if not pair.by_relief and (found := _second_motion(registrar, pair.moving, rough)):
        second, background = found
        subject = pair
        if second.central > rough.central:
            subject, background = registrar.finish(pair.moving, second), rough.correlation > second.correlation + 0.3
        zone = (centre_weights(size_of(background)) > 0.5) & (cv2.dilate(background.astype(np.uint8), None) == 0)
        seen = compare_print(subject)
        if subject.rough.central > 0.45 and seen.agreeing.sum() >= 8:
            return "conflict" if not subject.shaken and seen.differs(zone, 0.15) else "shifted"
    if rough.crisp and rough.central < 0.35 and compare_print(pair).testable.sum() >= 8:
        return "backdrop"
    if rough.match < LEAST_MATCH or rough.central < LEAST_MATCH / 2:
        return "backdrop" if rough.crisp else "unrelated"
    return "conflict" if not (pair.by_relief or pair.shaken) and compare_print(pair).differs() else "same"


def relate(first: View, second: View) -> Relation:
    sharper, softer = sorted((first, second), key=lambda view: -view.sharpness)
    registrar = Registrar(sharper)
    pair = registrar(softer)
    still = registrar.aligner.standstill(softer, turns_of(pair.warp))
    moved = travel(np.linalg.inv(still) @ pair.warp, sharper.size)
    whites = [np.average(view.clipped, weights=centre_weights(view.grid)) for view in (first, second)]
    return Relation(kinship_of(registrar, pair), pair.match, moved, bool(abs(whites[0] - whites[1]) > 0.35))
