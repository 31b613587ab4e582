"""The verdict on a release.

A PSNR gain alone proves nothing: a network also gains on shuffled or misaligned targets, by learning to blur.
So the pairs themselves are checked too, and what the network does where there is nothing to restore.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hldata.baseline.corpus import read, spread, trusted
from hldata.baseline.scoring import LEAST_SUBJECTS
from hldata.checks.pairs import MOST_SHIFT, MOST_TONE, measure_pair
from hldata.imaging import Pixels
from hldata.imaging.metrics import psnr
from hldata.parallel import progress
from hldata.parallel.threads import in_threads

LEAST_STEPS = 500
_PAIRS_PER_RELEASE = 120
_CLEAN_IMAGES = 24
_LEAST_CLEAN = 27.0  # dB: an error of 11 levels, which is plain to see.
_MOST_COLOUR_SHIFT = 2.5  # Levels.


@dataclass(frozen=True)
class Check:
    """`cause` is the sentence to give if it fails."""

    name: str
    about: str
    value: float
    limit: float
    passed: bool
    cause: str


def _at_most(name: str, about: str, value: float, limit: float, cause: str) -> Check:
    return Check(name, about, float(value), limit, bool(value <= limit), cause)


def check_pairs(corpus: pd.DataFrame) -> list[Check]:
    """Measure a sample of each release's pairs, so that a large release can't hide a small one's faults."""
    releases = [
        spread(rows, _PAIRS_PER_RELEASE) for _, rows in trusted(corpus.dropna(subset="target")).groupby("release")
    ]
    checks = []
    with progress("Checking pairs", sum(map(len, releases))) as bar:
        for rows in releases:
            measured = []
            for flaws in in_threads(
                lambda paths: measure_pair(*map(read, paths)), rows[["input", "target"]].to_numpy()
            ):
                measured.append({"related": flaws.related, "shift": flaws.shift, "tone": flaws.tone})
                bar.update()
            checks += _judge_pairs(pd.DataFrame(measured, dtype=float), rows["name"].iloc[0])
    return checks


def _judge_pairs(flaws: pd.DataFrame, release: str) -> list[Check]:
    strangers = 1 - flaws["related"].mean()
    shift, tone = (float(flaws[column].quantile(0.8)) for column in ("shift", "tone"))
    mend = "Mend them with synth --repair."
    checks = [
        _at_most("mismatched", f"{release}: share of targets unlike their input", strangers, 0.1,
                 f"In {release}, {strangers:.0%} of the targets are mismatched: they show something else than their "
                 "input, as if shuffled. Pair them by key."),
        _at_most("misaligned", f"{release}: misalignment, px, 80th percentile", shift, MOST_SHIFT,
                 f"In {release}, a fifth of the pairs are misaligned by {shift:.1f} px or more. {mend}"),
        _at_most("tone", f"{release}: tone difference, levels, 80th percentile", tone, MOST_TONE,
                 f"In {release}, a fifth of the pairs differ in tone by {tone:.1f} levels or more. {mend}"),
    ]  # fmt: skip
    # Strangers have no alignment or tone to speak of.
    return [check for check in checks[: 1 if strangers > 0.5 else None] if np.isfinite(check.value)]


def _no_sure_loss(name: str, about: str, figure: dict[str, Any] | None, cause: str) -> list[Check]:
    """Fails where a gain's whole interval lies below zero. Without an interval there is nothing to check."""
    if not figure or not figure["interval"]:
        return []
    top = figure["interval"][1]
    return [Check(name, f"{about}, top of its interval", top, 0.0, top >= 0, f"{cause} ({figure['gain']:+.3f}).")]


def check_words(scores: dict[str, Any]) -> list[Check]:
    """Each kind by itself too, so that a gain on blurred words can't hide a loss on sharp ones."""
    kinds = scores["by"]["kind"]
    checks = []
    for kind, group in ({"all": scores["overall"]} | (kinds if len(kinds) > 1 else {})).items():
        cause = f"The network loses words over {kind} pairs"
        checks += _no_sure_loss("words", f"Gain in word recall, {kind} pairs", group["recall"], cause)
    return checks


def check_start(overall: dict[str, Any]) -> list[Check]:
    """Against the network that `--init` named, if there was one."""
    checks = []
    for measure, title in (("psnr", "PSNR"), ("recall", "word recall")):
        figure, cause = (overall[measure] or {}).get("over_start"), f"Training lowered the starting network's {title}"
        checks += _no_sure_loss("start", f"Gain in {title} over the starting network", figure, cause)
    return checks


def check_network(restore: Callable[[Pixels], Pixels], samples: pd.DataFrame, scores: dict[str, Any]) -> list[Check]:
    targets = map(read, spread(samples.drop_duplicates("target"), _CLEAN_IMAGES)["target"])
    kept = float(np.quantile(list(in_threads(lambda target: psnr(restore(target), target), targets)), 0.25))
    gain, colour = scores["overall"]["psnr"]["gain"], scores["overall"]["colour_error"]
    checks = [
        Check("gain", "PSNR gain, dB", gain, 0.0, gain > 0, f"The network does not beat its input ({gain:+.2f} dB)."),
        Check("clean", "PSNR of held-out targets after the network, dB, lowest quarter", kept, _LEAST_CLEAN,
              kept >= _LEAST_CLEAN, f"The network harms clean images: a quarter come out under {kept:.1f} dB."),
    ]  # fmt: skip
    if colour:
        cause = f"The network shifts colour outside the glare by {colour['gain']:.1f} levels."
        about = "Added colour error outside glare, levels"
        checks.append(_at_most("colour", about, colour["gain"], _MOST_COLOUR_SHIFT, cause))
    return checks + check_words(scores) + check_start(scores["overall"])


def _findings(network: list[Check], gain: dict[str, Any]) -> str:
    """What was checked of a network that passes, and no more."""
    values = {check.name: check.value for check in network}
    more = f", {gain['over_start']['gain']:.2f} more than the starting network" if "over_start" in gain else ""
    sentences = [f"The pairs are sound, and the network gains {gain['gain']:.2f} dB{more}."]
    if "clean" in values:
        sentences.append(f"Three in four of the held-out targets come through it at {values['clean']:.0f} dB or more.")
    sentences.append("No loss of words shows." if "words" in values else "Its effect on words was not judged.")
    return " ".join(sentences)


def decide(pairs: list[Check], network: list[Check], subjects: int, steps: int, gain: Any) -> tuple[str, str]:
    """The verdict and its reason. `subjects` counts those held out with real targets; `gain` is the PSNR figure."""
    flaws = " ".join(check.cause for check in pairs if not check.passed)
    if subjects < LEAST_SUBJECTS:
        counted = f"{subjects} held-out subject{'' if subjects == 1 else 's'}"
        reason = f"Too little held-out data: {counted} with real targets, and a verdict needs {LEAST_SUBJECTS}."
        return "inconclusive", f"{reason} Add subjects, or hold out more with --split. {flaws}".strip()
    if flaws:
        return "fail", flaws
    harm = " ".join(check.cause for check in network if not check.passed)
    if steps < LEAST_STEPS:
        return (
            "inconclusive",
            f"The pairs are sound, but judging a network takes {LEAST_STEPS} steps. Train for longer.",
        )
    if harm:
        return "fail", harm
    if gain["interval"][0] <= 0:
        return "inconclusive", "The pairs are sound, but the gain's interval includes zero. Train for longer."
    if "over_start" in gain and gain["over_start"]["interval"][0] <= 0:
        added = f"{gain['over_start']['gain']:+.2f} dB"
        return (
            "inconclusive",
            f"The pairs are sound, but what they add to the starting network ({added}) may be chance.",
        )
    return "pass", _findings(network, gain)
