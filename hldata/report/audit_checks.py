"""What an audit's figures say of a dataset, and what to do about it."""

from typing import Any

from hldata.checks.pairs import MOST_SHIFT, MOST_TONE
from hldata.pages.assessment import Check, Outcome, counted, worst_first

_WIDESPREAD = 0.05
"""Of the pairs. A flaw in more of them is one that a network will learn."""
_MANY_UNMEASURED = 0.2
"""Of the pairs. With more, the measured ones do not speak for the dataset."""
_REJECT = "Reject the pairs that are listed below with `hldata review RELEASE`, or shoot them again."
_REMOVE = "Take the pairs that are listed below out of the dataset."
_REPAIR = "Align the pairs and match their tone with `hldata synth SOURCE --repair --out RELEASE`."


def audit_checks(summary: dict[str, Any], unmeasured: int, *, is_release: bool) -> list[Check]:
    """`unmeasured` pairs could be read, but neither their alignment nor their tone could be told."""
    pairs = summary["pairs"]
    drop, repair = (_REJECT, _REJECT) if is_release else (_REMOVE, _REPAIR)
    misaligned, off_tone = ((summary[key] or {}).get("over_limit", 0) for key in ("misalignment_px", "tone_levels"))

    def fault(count: int, finding: str, advice: str, outcome: Outcome | None = None) -> list[Check]:
        by_share: Outcome = "fail" if count > _WIDESPREAD * pairs else "inconclusive"
        said = f"{finding}: {count:,} of {counted(pairs, 'pair')}."
        return [Check(outcome or by_share, said, advice)] if count else []

    checks = [
        *fault(summary["leaks"], "Leaking between splits", "Put each subject that leaks into one split.", "fail"),
        *fault(summary["mismatched"], "The target shows something else", drop, "fail"),
        *fault(summary["unreadable"], "Unreadable", "Restore the unreadable files, or take them out.", "fail"),
        *fault(misaligned, f"Misaligned by over {MOST_SHIFT:g} px", repair),
        *fault(off_tone, f"Over {MOST_TONE:g} levels apart in tone", repair),
        *fault(summary["soft_targets"], "The target is blurrier than its input", drop),
        *fault(summary["brighter_targets"], "The target has glare of its own", drop),
        *fault(summary["duplicates"], "The input repeats another", drop, "inconclusive"),
    ]
    if unmeasured > _MANY_UNMEASURED * pairs:
        checks += fault(unmeasured, "Too little clear print to measure", "Look at the pairs yourself.", "inconclusive")
    if summary["unpaired"]:
        finding = f"Files without a partner: {summary['unpaired']:,}."
        checks.append(Check("inconclusive", finding, "Add the missing files, or check `--layout`."))
    if (summary.get("personal_data") or {}).get("exposed"):
        checks.append(
            Check("inconclusive", "Some subjects show personal data.", "Read the notes on personal data below.")
        )
    for key, count, said in (
        ("misalignment_px", misaligned, f"aligned within {MOST_SHIFT:g} px"),
        ("tone_levels", off_tone, f"within {MOST_TONE:g} levels in tone"),
    ):
        if summary[key] and not count:
            checks.append(
                Check("pass", f"All that could be measured are {said}: {counted(summary[key]['pairs'], 'pair')}.")
            )
    if not summary["leaks"]:
        checks.append(Check("pass", "No leak between splits was found."))
    return worst_first(checks)
