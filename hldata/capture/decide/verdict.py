"""Whether a shot makes a sound pair with its scene's reference."""

from hldata.capture import limits
from hldata.capture.compare.measure import Measurements
from hldata.checks.pairs import PairFlaws
from hldata.release.schema import Kind, kind_of
from hldata.settings import IngestSettings

ADVICE = {
    "shake": "The camera shook. Shoot again with a timer or a remote, or keep such shots with --keep-shake.",
    "subject_moved": "The subject moved between shots. Tape it down, and shoot this one again.",
    "occluded": "A hand or something else covers part of the frame. Shoot again with the frame clear.",
    "other_subject": "Its print is not that of its scene's reference. Move it in decisions.csv, or to another folder.",
    "unaligned": "It can't be aligned with its scene. Shoot again from the tripod, or move it in decisions.csv.",
    "off_frame": "It shares too little of the frame with its scene. Shoot again with the subject in the middle.",
    "washed_out": "Most of the text is clipped to white. Shoot again with less exposure, or the lamp further away.",
    "no_degradation": "It is as clean as the reference, so it teaches nothing. Add glare or defocus.",
    "no_glare": "Its glare lies outside the crop. Aim the lamp at the middle, or use --fit pad.",
    "too_small": "It has far fewer pixels than the rest of its scene. Use the original.",
    "misaligned": "It stays out of line with its target. Keep the subject flat, and shoot again.",
    "other_tone": "Its tone can't be matched. Shoot it with the reference's camera and settings.",
    "soft_target": "It is sharper than its target. Shoot the reference again, in focus all over.",
    "glare_in_target": "Its target has glare of its own. Shoot the reference again, with the lamp off.",
    "unchecked": "The pair has too little clear print to be checked. Look at it with hldata review.",
    "no_partner": "No other usable shot shows this scene. Shoot it both clean and with glare to make a pair.",
    "no_reference": "No shot of this scene is clean and sharp, so it is unlabelled. Shoot one, or use --fuse.",
    "small_text": "The text is too small to read at this --size. Move closer, or choose a larger size.",
    "by_decision": "Rejected in decisions.csv.",
}
_BY_FLAW = {
    "mismatched": "other_subject",
    "misaligned": "misaligned",
    "soft_target": "soft_target",
    "brighter_target": "glare_in_target",
    "tone": "other_tone",
}
GATE_REASONS = frozenset(_BY_FLAW.values())
_BY_RELATION = {"moved": "subject_moved", "other_print": "other_subject", "same_desk": "other_subject"}


def fault_of(shot: Measurements, settings: IngestSettings, *, accepted: bool = False) -> str | None:
    """The reason to reject a shot, if there is one. Only one that can't be aligned is rejected though `accepted`."""
    if accepted:
        return "unaligned" if shot.relation == "unrelated" else None
    if shot.shaken and not settings.keep_shake:
        return "shake"
    if shot.relation == "moved":
        return "subject_moved"
    if shot.washed_share > settings.max_washed:
        return "washed_out"
    if shot.relation == "unrelated":
        return "unaligned"
    if shot.occluded_area > limits.OCCLUDED_SHARE:
        return "occluded"
    return _BY_RELATION.get(shot.relation)


def kind_in(shot: Measurements, settings: IngestSettings) -> Kind | None:
    return kind_of(glare=shot.glare_area >= settings.min_glare, blur=shot.blur_radius >= settings.min_blur)


def fault_of_pair(flaws: PairFlaws) -> str | None:
    """The last gate: what `audit` would say of the pair as it is released."""
    return next((_BY_FLAW[fault] for fault in flaws.faults), None)
