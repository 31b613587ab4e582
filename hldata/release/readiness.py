"""Whether a release is fit to train and score on, as far as its tables tell. `audit` measures its pixels."""

from collections import Counter
from collections.abc import Iterator

from hldata.pages.assessment import Check, Outcome, counted, worst_first
from hldata.release.info import Info
from hldata.release.summary import Summary

_FEW_TEST_SUBJECTS = 5
"""With fewer, a score says more about those subjects than about a method."""
_MANY_REJECTED = 0.2
"""Of the files. A careful shoot loses fewer, so more points to a fault in the set-up."""
_REVIEW = "Look at the doubtful and rejected shots with `hldata review RELEASE`."


def _splits(pairs: Counter[str], test_subjects: int) -> Iterator[Check]:
    resplit = "Add subjects, or pin some to a split in `scenes.csv`."
    if not pairs["train"]:
        yield Check("inconclusive", "No pair is in the train split, so the release serves only for scoring.", resplit)
    if not test_subjects:
        yield Check("inconclusive", "The test split has no pair with a true target, so nothing can be scored.", resplit)
    elif test_subjects < _FEW_TEST_SUBJECTS:
        finding = f"The test split has only {counted(test_subjects, 'subject')}, so scores will be rough."
        yield Check("inconclusive", finding, resplit)
    else:
        yield Check("pass", f"The test split has {counted(pairs['test'], 'pair')}, and {test_subjects:,} subjects.")


def _targets(summary: Summary) -> Iterator[Check]:
    reshoot = "Add a clean, sharp shot to each scene that has none, and run `hldata ingest` again."
    if unlabelled := summary.references["unlabelled"]:
        yield Check("inconclusive", f"There is no target for {counted(unlabelled, 'shot')}.", reshoot)
    if fused := summary.references["fused"]:
        finding = f"The target of {counted(fused, 'pair')} is estimated from shots that all have glare."
        yield Check("inconclusive", finding, reshoot)


def _shoot(summary: Summary) -> Iterator[Check]:
    reasons = summary.reasons
    rejected = summary.files["rejected"] - reasons["by_decision"]
    photos = summary.files["reference"] + summary.files["input"] + summary.files["rejected"]
    if rejected:
        outcome: Outcome = "inconclusive" if rejected > _MANY_REJECTED * photos else "pass"
        yield Check(outcome, f"Ingest left out {rejected:,} of {counted(photos, 'photo')} as unfit.", _REVIEW)
    if reasons["unchecked"]:
        finding = f"There was too little clear print to check {counted(reasons['unchecked'], 'pair')}."
        yield Check("inconclusive", finding, _REVIEW)
    if reasons["small_text"]:
        finding = f"The text is too small to read in at least {counted(reasons['small_text'], 'scene')}."
        yield Check("inconclusive", finding, "Shoot small text from nearer, or choose a larger `--size`.")


def readiness(info: Info, summary: Summary, pairs: Counter[str], test_subjects: int) -> list[Check]:
    """`pairs` are counted by split. `test_subjects` are those with a target that is not fused."""
    checks = [*_targets(summary), *(_shoot(summary) if info.command == "ingest" else ())]
    if not pairs.total():
        advice = "Shoot each subject both clean and with glare or defocus."
        return worst_first([Check("fail", "There are no pairs of an input and a target.", advice), *checks])
    checks += _splits(pairs, test_subjects)
    if info.command == "ingest":
        checks.append(
            Check("pass", "Pairs that failed the check of alignment and tone were left out, unless accepted.")
        )
    elif info.maker == "synth" and not any(source.layout for source in info.sources):
        checks.append(Check("pass", "Each input was rendered from its own target, so the two are in line."))
    else:
        finding = "The pairs come from other data, and were not measured here."
        checks.append(Check("inconclusive", finding, "Measure them with `hldata audit RELEASE`."))
    if not info.terms:
        checks.append(Check("inconclusive", "No licence is stated.", "Give `--licence` before you publish it."))
    return worst_first(checks)
