"""Measure shots against one view of their scene. Nothing is decided here."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.compare.occlusion import occluded_region
from hldata.capture.compare.relation import Relation, relation_of
from hldata.capture.compare.same_print import compare_print
from hldata.capture.shots import Picture, Shot
from hldata.imaging import Array, Pixels, Warp, size_of
from hldata.imaging.align import centre_weights
from hldata.imaging.colour import CLIPPED, darkest, grey
from hldata.imaging.compare import Comparison
from hldata.imaging.register import LEAST_MATCH, Fit, Registrar
from hldata.imaging.tone import Tone
from hldata.imaging.view import View

_SURROUNDINGS = 0.06
"""Of a hand-held picture's sides. Glare just outside the picture veils it too."""
_SHARP_RADIUS = 1.0
"""In pixels."""
_NEARBY = np.ones((5, 5), np.uint8)
_PRINT_EDGE = 40
"""In levels, within five pixels."""
_TRACE = 0.15
"""Of the print's contrast."""


@dataclass(frozen=True)
class Measurements:
    """Of a shot against its scene's reference. Lengths are in pixels of a view, and areas are shares of it."""

    relation: Relation = "same"
    match: float = 1.0
    blur_radius: float = 0.0
    shaken: bool = False
    streak: float = 0.0
    """The share of the blur between the two that no round kernel explains."""
    glare_area: float = 0.0
    washed_share: float = 0.0
    """Of the reference's print, which is lost in white."""
    occluded_area: float = 0.0
    sharper_share: float = 0.0
    """Of the print, where the shot is sharper than the reference."""
    reference_glare: float = 0.0
    """Where a hand-held shot shows that the reference has glare of its own."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A shot in the frame of its scene's base view. It holds no view, so scenes can be large."""

    picture: Picture
    numbers: Measurements = field(default_factory=Measurements)
    fit: Fit | None = None
    """None for the shot that gives the frame."""
    tone: Tone | None = None
    lift: Pixels | None = None
    regions: dict[str, Array] = field(default_factory=dict)
    """Coarse maps of where each reason to reject it would lie."""

    @property
    def shot(self) -> Shot:
        return self.picture.shot

    @property
    def warp(self) -> Warp:
        """From the base view to the shot's."""
        return self.fit.warp if self.fit else np.eye(3)

    def relit(self, base: View, rows: slice) -> "Measured":
        """With its tone and glare against a cleaner view of the scene."""
        assert self.fit
        comparison = Comparison(self.fit.between(base, self.picture.view), rows)
        numbers = replace(self.numbers, glare_area=comparison.glare_area)
        return replace(self, numbers=numbers, tone=comparison.tone, lift=comparison.lift)


def register(base: View, pictures: list[Picture], starts: dict[Shot, Warp]) -> list[Measured]:
    registrar, measured = Registrar(base), []
    for picture in pictures:
        relation: Relation
        if picture.part is None:
            pair = registrar(picture.view, starts.get(picture.shot))
            relation = relation_of(registrar, pair)
        else:  # It is cut to the subject, whose print has been compared already.
            pair = registrar.in_place(picture.view)
            relation = "same" if pair.match > LEAST_MATCH else "unrelated"
        numbers = Measurements(relation, pair.match, pair.blur.radius, pair.shaken, pair.blur.streak)
        regions = {"other_subject": compare_print(pair).differing()} if relation == "other_print" else {}
        measured.append(Measured(picture, numbers, pair.fit, regions=regions))
    return measured


def _washed(comparison: Comparison) -> tuple[float, Array]:
    """The share of the reference's print that is clipped to white in the shot or leaves no trace there, and where."""
    printed, expected, found = (
        cv2.morphologyEx(grey(image), cv2.MORPH_GRADIENT, _NEARBY)
        for image in (comparison.registration.fixed.pixels, comparison.blurred, comparison.shot)
    )
    weights = (printed > _PRINT_EDGE) * centre_weights(size_of(printed))
    is_white = cv2.erode(darkest(comparison.shot), _NEARBY) >= CLIPPED - 10
    is_lost = is_white | ((found < _TRACE * expected) & (comparison.lift > _PRINT_EDGE))
    return float((weights * is_lost).sum() / (weights.sum() + 1e-9)), is_lost[::4, ::4]


def compared(measured: Measured, base: View, rows: slice) -> Measured:
    """A registered shot beside any view in its base's frame, of which only `rows` count."""
    assert measured.fit
    comparison = Comparison(measured.fit.between(base, measured.picture.view), rows)
    occluded = occluded_region(comparison, is_hand_held=measured.picture.part is not None)
    washed_share, washed = _washed(comparison)
    numbers = replace(
        measured.numbers,
        glare_area=comparison.glare_area,
        washed_share=washed_share,
        occluded_area=float(occluded.mean()),
        sharper_share=comparison.sharper_share,
    )
    regions = measured.regions | {"occluded": occluded, "washed_out": washed}
    return replace(measured, numbers=numbers, tone=comparison.tone, lift=comparison.lift, regions=regions)


def with_reference_glare(measured: list[Measured], reference: Picture) -> list[Measured]:
    """With what each hand-held shot shows of the reference's own glare, in its picture and just around it."""
    registrar = Registrar(reference.widened(_SURROUNDINGS).view)

    def asked(each: Measured) -> Measured:
        assert each.fit
        within = Comparison(each.fit.between(reference.view, each.picture.view))
        around = Comparison(registrar.in_place(each.picture.widened(_SURROUNDINGS).view))
        glare = max(within.white_streak_share, within.far_brighter_share, around.far_brighter_share)
        return replace(each, numbers=replace(each.numbers, reference_glare=glare))

    return list(map(asked, measured))


def is_covered(reference: Picture, siblings: list[Measured]) -> bool:
    """Whether a hand or the like lies in the reference, as its sharpest and least glared siblings all show."""
    sound = [each for each in siblings if each.numbers.relation == "same" and not each.numbers.shaken]
    asked = sorted(sound, key=lambda each: (each.numbers.blur_radius > _SHARP_RADIUS, each.numbers.glare_area))[:2]

    def shows_it(sibling: Measured) -> bool:
        comparison = Comparison(Registrar(sibling.picture.view)(reference.view, np.linalg.inv(sibling.warp)))
        region = occluded_region(comparison, is_hand_held=reference.part is not None)
        return bool(region.mean() > limits.OCCLUDED_SHARE)

    return len(asked) > 1 and all(map(shows_it, asked))
