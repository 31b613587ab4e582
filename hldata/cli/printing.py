"""Results as text, or as JSON."""

import json
import unicodedata
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hldata.baseline.restore import Restored
    from hldata.checks.verify import Verification
    from hldata.publish.export import Export
    from hldata.release.summary import Summary
    from hldata.workflows.run import Outcome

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


def releases(summaries: "list[Summary]", as_json: bool) -> None:
    if as_json:
        return _json(summaries)
    for summary in summaries:
        release(summary, False)


def _scores(scores: dict[str, Any]) -> None:
    overall = scores["overall"]
    _say(f"{scores['split']}: {_counted(overall['samples'], 'pair')} of {_counted(overall['subjects'], 'subject')}")
    _say(f"  {'':<28}{'input':>8}{'output':>8}   gain (95% interval)")
    rows = [(label, overall.get(key)) for key, label in scores["measures"].items()]
    for column, groups in scores["by"].items():
        if len(groups) > 1 and column != "grade":
            rows += [(f"PSNR, {name}", group["psnr"]) for name, group in groups.items()]
            rows += [(f"Recall, {name}", group["recall"]) for name, group in groups.items() if column == "kind"]
    for key, label in (("psnr", "PSNR"), ("recall", "Recall")):
        if (figure := overall[key]) and "start" in figure:
            rows.append((f"{label}, from --init's", figure | {"input": figure["start"]} | figure["over_start"]))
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


def comparison(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return _json(summary)
    for name, dataset in summary["datasets"].items():
        sizes = f"{_counted(dataset['pairs'], 'pair')} of {_counted(dataset['subjects'], 'subject')}"
        _say(f"{name}, {summary['split']}: {sizes}")
        _say(f"  {'':<28}" + "".join(f"{measure:>9}" for measure in dataset["cells"]))
        for method in summary["methods"]:
            _say(
                f"  {method[:27]:<28}" + "".join(f"{cells[method]['mean']:9.3f}" for cells in dataset["cells"].values())
            )
    for note in summary["notes"]:
        _say(note)
    _say(f"Tables, intervals and the figure: {summary['out'] / 'report.html'}")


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


def verification(result: "Verification", as_json: bool) -> None:
    if as_json:
        return _json(result)
    for finding in result.findings:
        _say(f"{finding.release}: {finding.problem}: {finding.culprit}. {finding.message}")
    checked = f"{_counted(result.releases, 'release')} with {_counted(result.images, 'image')}"
    _say(f"Checked {checked}: {'all sound' if result else _counted(len(result.findings), 'problem')}.")


def audit(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return _json(summary)
    _say(f"{summary['source']}, layout {summary['layout']}: {_counted(summary['pairs'], 'pair')}")
    _say(f"  {'':<26}{'median':>8}{'90%':>8}{'largest':>9}")
    labels = {
        "misalignment_px": "Misalignment, px",
        "tone_levels": "Tone difference, levels",
        "glare_area": "Glare, share of frame",
        "blur_radius_px": "Blur radius, px",
    }
    for key, label in labels.items():
        if figure := summary[key]:
            beyond = f"   {figure['over_limit']} over {figure['limit']:g}" if "limit" in figure else ""
            _say(f"  {label:<26}{figure['median']:8.2f}{figure['p90']:8.2f}{figure['max']:9.2f}{beyond}")
    faults = ("mismatched", "unreadable", "unpaired", "duplicates", "same_targets", "leaks")
    for names in (faults, ("soft_targets", "brighter_targets")):
        _say("  " + ", ".join(f"{summary[name]} {name.replace('_', ' ')}" for name in names))
    for key, label in (("by_mask", "in glare"), ("by_intensity", "above intensity 0.9")):
        if table := summary["dark_channel"][key]:
            inside, outside = (
                "{mean:.2f} (variance {variance:.3f})".format(**table[n]) for n in ("highlight", "other")
            )
            test = "" if table["p"] is None else f", p = {table['p']:.2g}"
            _say(f"  Dark channel {label}: {inside}; elsewhere {outside}{test}")
    for note in summary["personal_data"]["notes"] if summary["personal_data"] else ():
        _say(note)
    _say(
        f"Plots and the worst pairs: {summary['out'] / 'report.html'}. Each pair's figures are in pairs.csv beside it."
    )


def exported(result: "Export", as_json: bool) -> None:
    if as_json:
        return _json(result)
    _say(f"{result.path}: {_counted(result.samples, 'sample')} as {result.format}, in {_counted(result.files, 'file')}")
    _counts("splits", Counter(result.splits))
    for note in result.notes:
        _say(note)
    if result.unstated:
        _say(f"The card does not state: {', '.join(result.unstated)}. Give them in a TOML file, with --card.")


def recipe(outcomes: "list[Outcome]", as_json: bool) -> None:
    if as_json:
        return _json(outcomes)
    printers: dict[str, Any] = dict.fromkeys(("ingest", "synth", "subset", "merge"), release)
    printers |= {"verify": verification, "audit": audit, "evaluate": evaluation, "export": exported}
    printers |= {"compare": comparison}
    for number, outcome in enumerate(outcomes, 1):
        _say(f"{number}. {outcome.command}{f' {outcome.out}' if outcome.out else ''}: {outcome.status}")
        if outcome.result is not None and outcome.command in printers:
            printers[outcome.command](outcome.result, False)
        elif outcome.result is not None and outcome.out:
            (restored if outcome.command == "restore" else run)(outcome.result, outcome.out, False)
