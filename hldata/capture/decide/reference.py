"""Which shot gives a scene its frame, and whether that shot can be the reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hldata.capture import limits
from hldata.capture.compare.glare_votes import Cleanness
from hldata.capture.compare.measure import Measurements
from hldata.capture.shots import Shot
from hldata.release.decisions import Decision

_UNSHADED_WORTH, _SUSPECT_COST = 0.5, 10
"""Being free of a shadow over a fifth of the frame gains a tenth of a shot's merit. A hot spot of 1% costs as much."""


@dataclass(frozen=True)
class Choice:
    shot: Shot
    is_clean: bool


def named_references(shots: Sequence[Shot], decisions: Mapping[str, Decision]) -> list[Shot]:
    """By a decision; or else by the file's name; or else by its folder's, unless all lie there."""
    decided = [shot for shot in shots if decisions.get(shot.id, Decision()).verdict == "reference"]
    named = [shot for shot in shots if shot.named_reference]
    filed = [shot for shot in shots if shot.filed_as_reference]
    return decided or named or (filed if len(filed) < len(shots) else [])


def sharp_shots(sharpness: Mapping[Shot, float], *, is_hand_held: bool) -> list[Shot]:
    loss = limits.HAND_HELD_DETAIL_LOSS if is_hand_held else limits.DETAIL_LOSS
    least = (1 - loss) * max(sharpness.values())
    return [shot for shot, own in sharpness.items() if own >= least]


def choose(
    candidates: Mapping[Shot, Cleanness], min_glare: float, *, is_hand_held: bool, has_other_cameras: bool = False
) -> Choice:
    """`candidates` come darkest first. From a tripod, the best exposed, sharpest and least shaded clean one wins.

    Between cameras the votes are rough, and a veil over the whole subject passes for exposure, so the darkest does.
    """
    most_glare = limits.REFERENCE_GLARE * min_glare
    if is_hand_held:
        most_glare = max(most_glare, limits.OTHER_CAMERA_VOTES if has_other_cameras else limits.HAND_HELD_VOTES)

    def rank(shot: Shot) -> tuple[float, float]:
        seen = candidates[shot]
        if is_hand_held:
            return max(seen.glare, most_glare), 0
        worth = seen.merit * (1 + _UNSHADED_WORTH * seen.unshaded - _SUSPECT_COST * seen.suspect)
        return max(seen.glare, min(min_glare, limits.GLARE_TRACE)), -worth

    best = min(candidates, key=rank)
    return Choice(best, candidates[best].glare < most_glare)


def is_confirmed(siblings: Sequence[Measurements], *, is_hand_held: bool) -> bool:
    """Whether a chosen reference is sharp all over, and has no glare, once its siblings are measured against it."""
    aligned = [each for each in siblings if each.relation == "same"]
    sound = [each for each in aligned if not each.shaken]
    is_sharp = all(each.sharper_share <= limits.SOFT_SHARE for each in sound)
    has_glare = is_hand_held and any(each.reference_glare > limits.PLAIN_GLARE for each in aligned)
    is_shaken = is_hand_held and any(each.streak > limits.REFERENCE_STREAK for each in sound)
    return is_sharp and not (has_glare or is_shaken)
