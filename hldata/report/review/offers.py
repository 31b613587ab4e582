"""What can be asked of a shot, and what it would cost."""

import json

from hldata.pages.assessment import counted
from hldata.release.decisions import is_aligned
from hldata.report.review.catalogue import NO_SCENE, Shot
from hldata.report.review.plan import Plan

_FINAL_REASONS = ("off_frame", "too_small")
"""Like a shot that can't be aligned, these stay rejected though accepted."""
_WRONG_PAIRS = {
    "other_subject": "seems to show another subject than its target. If it does, move it to its own scene instead",
    "subject_moved": "does not line up with its target",
    "misaligned": "does not line up with its target",
    "occluded": "is partly covered, and its target is not",
    "other_tone": "differs from its target in tone",
    "soft_target": "is sharper than its target",
    "glare_in_target": "has a target with glare of its own",
}
"""By the reason for a rejection, what a pair would teach wrongly if it were accepted."""


def offers(plan: Plan, shot: Shot) -> list[str]:
    """The names of the edits that would have an effect on it."""
    if shot.scene_id == NO_SCENE:
        return []
    decision, is_ingested = plan.decision(shot), plan.catalogue.is_ingested
    is_placed = is_aligned(shot.file) and shot.file.reason not in _FINAL_REASONS
    has_siblings = len(plan.members(plan.home(shot))) > 1
    is_chosen = shot.status == decision.verdict == "reference"
    possible = {
        "accept": is_placed and not is_chosen and not plan.gets_another_target(shot),
        "reject": True,
        "clear": bool(decision.said),
        "reference": is_ingested and has_siblings and shot.file.reason != "too_small",
        "move": is_ingested,
        "split": is_ingested and has_siblings,
        "window": is_ingested and is_placed and decision.verdict != "reject" and not plan.is_leaving(shot),
    }
    return [name for name, is_possible in possible.items() if is_possible]


def _flaw(plan: Plan, shot: Shot) -> str | None:
    """Why a shot would make a bad reference."""
    measured, settings = (
        json.loads(shot.file.measurements or "{}") or shot.sample,
        plan.catalogue.release.header.settings,
    )
    if not is_aligned(shot.file) or shot.file.reason in ("other_subject", "subject_moved"):
        return "does not line up with the other shots"
    if shot.file.reason == "shake" or measured.get("shaken"):
        return "is shaken"
    if shot.file.reason == "occluded":
        return "is partly covered"
    if (measured.get("blur_radius") or 0) >= settings["min_blur"]:
        return "is blurred"
    if (glare := measured.get("glare_area") or 0) >= settings["min_glare"]:
        return f"has glare on {glare:.1%} of the frame"
    return None


def costs(plan: Plan, shot: Shot, pairs: int) -> dict[str, str]:
    """By the name of an edit, what the user should know before asking for it. Its scene has so many `pairs`."""
    if not plan.catalogue.is_ingested:
        return {}
    said = {}
    if shot.status == "reference" and pairs:
        loss = (
            f"{shot.name} is the target of {counted(pairs, 'pair')}, which will be lost unless another shot is clean."
        )
        said = dict.fromkeys(("reject", "move", "split"), loss)
        said["reject"] += " Training and exports leave them out at once."
    if shot.status == "rejected" and (wrong := _WRONG_PAIRS.get(shot.file.reason or "")):
        said["accept"] = f"{shot.name} {wrong}. Once accepted, the pair is released and trained on unchecked."
    if shot.status != "reference" and (flaw := _flaw(plan, shot)):
        risk = (
            f"The scene's {counted(pairs, 'pair')} will probably be lost" if pairs else "Its pairs will probably fail"
        )
        said["reference"] = f"{shot.name} {flaw}. {risk}, since a target must be clean, sharp and in line."
    if shot.status != "reference" and plan.has_accepted(plan.home(shot)):
        said["reference"] = f"{said.get('reference', '')} The shots that you accepted will be judged again.".strip()
    if plan.decision(shot).window:
        for name in ("reject", "move"):
            said[name] = f"{said.get(name, '')} The window that is drawn on {shot.name} will be dropped.".strip()
    return said
