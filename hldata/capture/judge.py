"""Whether a shot makes a sound pair with its scene's reference."""

import cv2
import numpy as np

from hldata.capture.kinship import Kinship
from hldata.capture.occlusion import is_occluded
from hldata.imaging import size_of
from hldata.imaging.align import centre_weights
from hldata.imaging.colour import CLIPPED, darkest, grey
from hldata.imaging.compare import Comparison
from hldata.settings import IngestSettings

ADVICE = {
    "shake": "The camera shook. Shoot again with a timer or a remote, or keep such shots with --keep-shake.",
    "subject_moved": "The subject moved between shots. Tape it down, and shoot this one again.",
    "occluded": "A hand or something else covers part of the frame. Shoot again with the frame clear.",
    "unaligned": "It can't be aligned with its scene. Shoot again from the tripod, or move it in decisions.csv.",
    "washed_out": "Most of the text is clipped to white. Shoot again with less exposure, or the lamp further away.",
    "no_degradation": "It is as clean as the reference, so it teaches nothing. Add glare or defocus.",
    "no_glare": "Its glare lies outside the crop. Aim the lamp at the middle, or use --fit pad.",
    "too_small": "It has far fewer pixels than the rest of its scene. Use the original.",
    "no_partner": "No other usable shot shows this scene. Shoot it both clean and with glare to make a pair.",
    "no_reference": "No shot of this scene is clean and sharp, so it is unlabelled. Shoot one, or use --fuse.",
    "small_text": "The text is too small to read at this --size. Move closer, or choose a larger size.",
    "by_decision": "Rejected in decisions.csv.",
}
_NEARBY = np.ones((5, 5), np.uint8)


def washed_share(comparison: Comparison) -> float:
    """The share of the reference's print that is clipped to white in the shot."""
    edges = cv2.morphologyEx(grey(comparison.registration.fixed.pixels), cv2.MORPH_GRADIENT, _NEARBY)
    weights = (edges > 40) * centre_weights(size_of(edges))
    white = cv2.erode(darkest(comparison.shot), _NEARBY) >= CLIPPED - 10
    return float((weights * white).sum() / (weights.sum() + 1e-9))


def fault_of(comparison: Comparison, kinship: Kinship, settings: IngestSettings) -> str | None:
    """The reason to reject a shot, if there is one."""
    if comparison.registration.shaken and not settings.keep_shake:
        return "shake"
    if kinship == "shifted":
        return "subject_moved"
    if washed_share(comparison) > settings.max_washed:
        return "washed_out"
    if kinship == "unrelated":
        return "unaligned"
    if is_occluded(comparison):
        return "occluded"
    return None if kinship == "same" else "subject_moved"
