"""How likely ingest is to be wrong about a shot, from 0 to 1. It only orders the page, and decides nothing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_BY_REASON = {
    **dict.fromkeys(("other_subject", "unaligned"), 0.8),  # Often a shot in the wrong scene.
    **dict.fromkeys(("subject_moved", "occluded"), 0.7),
    **dict.fromkeys(("shake", "misaligned", "other_tone", "soft_target", "glare_in_target"), 0.6),
    **dict.fromkeys(("washed_out", "unchecked", "no_partner"), 0.55),
    **dict.fromkeys(("no_degradation", "no_glare", "off_frame", "no_reference"), 0.5),
}
_WORTH_SAYING = 0.25


class Doubt(NamedTuple):
    degree: float
    why: str = ""


def doubt_of(reason: str | None, sample: Mapping[str, Any]) -> Doubt:
    """`reason` is the ledger's, and `sample` the manifest's row, or empty."""
    doubts = [Doubt(_BY_REASON.get(reason or "", 0))]
    if sample:
        glare, blur = sample["glare_area"] or 0, sample["blur_radius"] or 0
        doubts += [
            Doubt(0 if sample["match"] is None else min(1, 1.5 * (1 - sample["match"])), "weak match"),
            Doubt(0.8 - 40 * glare if glare and not blur else 0, "little glare"),
            Doubt(1.1 - 0.4 * blur if blur and not glare else 0, "little blur"),
            Doubt(min(1, 2.5 * (sample["clipped_share"] or 0)), "much is clipped"),
            Doubt(1.5 * glare - 0.5, "glare on most of it"),
            Doubt(0.45 if sample["reference_kind"] == "fused" else 0, "estimated target"),
            Doubt(0 if sample["target"] else 0.3, "no target"),
        ]
    worst = max(doubts)
    return worst if worst.degree >= _WORTH_SAYING else Doubt(worst.degree)
