"""Results as text, or as JSON."""

import json
import unicodedata
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hldata.baseline.restore import Restored
    from hldata.release.summary import Summary

_LISTED = 20


def _say(line: str = "") -> None:
    """Print a line that may hold a user's file name, with any control characters made visible."""
    print("".join(ascii(mark)[1:-1] if unicodedata.category(mark) == "Cc" else mark for mark in line))


def _json(result: object) -> None:
    print(json.dumps(result, indent=2, default=lambda value: str(value) if isinstance(value, Path) else vars(value)))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _counts(label: str, counts: Counter[str]) -> None:
    if counts:
        _say(f"  {label:<9}" + ", ".join(f"{count} {name}" for name, count in counts.most_common()))


def release(summary: "Summary", as_json: bool) -> None:
    if as_json:
        return _json(summary)
    sizes = [
        _counted(*each)
        for each in ((summary.samples, "sample"), (summary.scenes, "scene"), (summary.subjects, "subject"))
    ]
    _say(f"{summary.path or 'Dry run, nothing written'}: {', '.join(sizes)}")
    _counts("kinds", summary.kinds)
    _counts("targets", summary.references)
    _counts("splits", summary.splits)
    _counts("files", summary.files)
    _counts("reasons", summary.reasons)
    listed = summary.problems if summary.path is None else summary.problems[:_LISTED]
    if listed:
        _say("To shoot again, or mend:")
    for file in listed:
        _say(f"  {file.source_file}: {file.reason}. {file.message}")
    if len(listed) < len(summary.problems):
        _say(f"  ... and {len(summary.problems) - len(listed)} more in files.parquet.")
    for note in summary.notes:
        _say(note)
    if summary.samples and not summary.splits["test"]:
        _say("No subject fell in the test split. Add subjects, or change --split or --seed.")


def _scores(scores: dict[str, Any]) -> None:
    overall = scores["overall"]
    _say(f"{scores['split']}: {_counted(overall['samples'], 'pair')} of {_counted(overall['subjects'], 'subject')}")
    _say(f"  {'':<28}{'input':>8}{'output':>8}   gain (95% interval)")
    rows = [(label, overall.get(key)) for key, label in scores["measures"].items()]
    for column in ("kind", "source", "reference_kind"):
        groups = scores["by"][column]
        rows += [(f"PSNR, {name}", group["psnr"]) for name, group in groups.items() if len(groups) > 1]
    for label, figure in rows:
        if figure:
            digits = 2 if label.startswith("PSNR") else 3
            interval = " ({:+.{n}f} to {:+.{n}f})".format(*figure["interval"], n=digits) if figure["interval"] else ""
            both = f"{figure['input']:8.{digits}f}{figure['output']:8.{digits}f}"
            _say(f"  {label[:27]:<28}{both}   {figure['gain']:+.{digits}f}{interval}")
    for note in scores["notes"]:
        _say(note)


def evaluation(scores: dict[str, Any], as_json: bool) -> None:
    _json(scores) if as_json else _scores(scores)


def run(metrics: dict[str, Any], folder: Path, as_json: bool) -> None:
    if as_json:
        return _json(metrics)
    training = metrics["training"]
    _say(f"Trained {training['model']} for {_counted(training['steps'], 'step')} on {training['device']}.")
    if metrics["scores"]:
        _scores(metrics["scores"])
    _say(f"Verdict: {metrics['verdict']}. {metrics['reason']}")
    _say(f"Pictures and tables: {folder / 'report.html'}")


def restored(result: "Restored", folder: Path, as_json: bool) -> None:
    if as_json:
        return _json(result)
    _say(f"Restored {_counted(len(result.written), 'photo')} into {folder}.")
    for name, path in result.written.items():
        if path.stem != PurePosixPath(name).stem:
            _say(f"  {name} is {path.name}, since its plain name is taken.")
    for name, message in result.failed.items():
        _say(f"  {name}: {message}")
