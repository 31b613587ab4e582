"""Tell apart two subjects that linking took for one, against the sharpest shot of each."""

import numpy as np

from hldata.capture import limits
from hldata.capture.compare.measure import Measured, compared, register
from hldata.capture.compare.relation import relation_of
from hldata.capture.compare.same_print import compare_print
from hldata.capture.shots import Shot
from hldata.imaging import Array
from hldata.imaging.align import TILE_LEVEL, at_level
from hldata.imaging.compare import FLAT_MATCH
from hldata.imaging.geometry import pull
from hldata.imaging.register import Registrar, Registration
from hldata.imaging.view import View

_RIVALS_TRIED = 3
"""The sharpest odd shot may be a stray one."""


def _fits_rival_better(own: Measured, theirs: Measured, between: Registration, telling: Array) -> bool:
    """Glare and blur can hide words, so a shot is asked only where the two subjects differ."""
    assert own.fit and theirs.fit
    if between.match < limits.CENTRAL_MATCH:
        return theirs.numbers.match > own.numbers.match
    correlation = theirs.fit.fine.correlation.astype(np.float32)
    with_rival = pull(correlation, at_level(between.warp, TILE_LEVEL), between.fixed.grid)
    return bool(np.sum((with_rival - own.fit.fine.correlation) * (telling + 1e-3)) > 0)


def _plainly_differs(shot: Measured, base: View) -> bool:
    """A finger hides words too."""
    if shot.numbers.relation != "other_print":
        return False
    return compared(shot, base, slice(None)).numbers.occluded_area <= limits.OCCLUDED_SHARE


def _rivals_party(base: View, rival: Measured, shots: list[Measured], odd: set[Shot]) -> list[Shot] | None:
    """The rival and the shots that clearly show its subject. None if it shows the base's."""
    between = (registrar := Registrar(base))(rival.picture.view)
    if relation_of(registrar, between) == "same":
        return None
    theirs = register(rival.picture.view, [each.picture for each in shots], {})
    misfit = np.clip(1 - limits.TILE_MISFIT - between.fine.correlation, 0, 1)
    telling = between.fine.texture * misfit * compare_print(between).testable
    followers = [
        other
        for own, other in zip(shots, theirs, strict=True)
        if own.shot != rival.shot and _fits_rival_better(own, other, between, telling)
    ]
    # Relief under a moving lamp is no second subject. That takes shots that clearly match each other, and that are
    # unlike the base, unless only a few words differ or they match as only flat print does.
    is_subtle = rival.numbers.relation == "other_print"
    is_clear = any(
        each.numbers.match > (limits.CLEAR_MATCH if is_subtle or each.shot in odd else FLAT_MATCH) for each in followers
    )
    return [rival.shot, *(each.shot for each in followers if is_clear)]


def look_alikes(base: View, shots: list[Measured], *, is_declared: bool, may_be_one: bool) -> list[Shot]:
    """Those of `shots` that show another subject than `base`. Unless there `may_be_one`, it takes two to say so.

    A scene that `is_declared` by its folder keeps even unrelated shots, which are then rejected.
    """
    foreign = ("other_print", "same_desk") if is_declared else ("other_print", "same_desk", "unrelated")
    odd = [each for each in shots if each.numbers.relation in foreign]
    for rival in sorted(odd, key=lambda each: -each.picture.view.sharpness)[:_RIVALS_TRIED]:
        party = _rivals_party(base, rival, shots, {each.shot for each in odd})
        if party and (len(party) > 1 or (may_be_one and _plainly_differs(rival, base))):
            return party
    return []
