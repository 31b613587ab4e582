"""The `train-baseline` command."""

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import pandas as pd

import hldata
from hldata.baseline.corpus import held_out, labelled, load_corpus, load_shown, trusted
from hldata.baseline.model import METRICS, REPORT, Model, using_torch
from hldata.baseline.ocr import Reader, choose_reader, unread_notes
from hldata.baseline.record import write_record
from hldata.baseline.scoring import READ_PER_KIND, Producer, score_samples, summarise
from hldata.baseline.start import Start
from hldata.baseline.verdict import check_network, check_pairs, decide
from hldata.checks.verify import refuse_unsound
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths, write_atomically
from hldata.outputs import claimed
from hldata.report.run_page import run_page
from hldata.settings import TrainSettings

if TYPE_CHECKING:
    from hldata.baseline.training import Trained


def train_baseline(releases: PathArg | Iterable[PathArg], out: PathArg, **options: Any) -> dict[str, Any]:
    """Train on `releases`, score on their held-out split, and write the run to `out`. Returns its `metrics.json`.

    `options` are the fields of `TrainSettings`. A run that is already in `out` is resumed. Under torchrun, all but
    the first process get an empty result.
    """
    settings, paths, folder = TrainSettings.parse(options), as_paths(releases), as_path(out)
    if not paths:
        raise HldataError("No release was given. Name a folder written by hldata ingest or synth.")
    corpus = load_corpus(paths)
    if labelled(corpus, "train").empty:
        raise HldataError(
            "There is no labelled pair in the train split. Add a release that has targets, ingest with --fuse, "
            "or give train a larger --split."
        )
    if os.environ.get("RANK", "0") != "0":  # Under torchrun, only the first process writes.
        _train(corpus, folder, settings, lambda: None)
        return {}
    reader, split = choose_reader(settings.ocr), held_out(corpus)
    with claimed(folder, "train-baseline", paths) as scratch:
        refuse_unsound(paths)
        shown, start = load_shown(paths), None
        if settings.init:
            start = Start.of(as_path(settings.init), folder, [each for each in shown if each.split == split])
        record = partial(write_record, folder, shown, start.learnt if start else [], split, scratch)
        trained = _train(corpus, folder, settings, record)
        assert trained
        return _judge(trained, corpus, start, reader, settings, folder, scratch)


def _train(corpus: pd.DataFrame, folder: Path, settings: TrainSettings, record: Callable[[], None]) -> "Trained | None":
    with using_torch():
        from hldata.baseline.training import train

        return train(corpus, folder, settings, record)


def _producer(model: Model) -> Producer:
    return lambda _, shot: model(shot)


def _judge(
    trained: "Trained",
    corpus: pd.DataFrame,
    start: Start | None,
    reader: Reader | None,
    settings: TrainSettings,
    folder: Path,
    scratch: Path,
) -> dict[str, Any]:
    model, split = trained.model, held_out(corpus)
    scored, scores, network_checks, subjects = None, None, [], 0
    if split:
        samples = labelled(corpus, split)
        at_start = _producer(Model.load(start.model, settings.device)) if start else None
        scored = score_samples(samples, _producer(model), reader, READ_PER_KIND, at_start)
        scores = summarise(scored, split)
        scores["notes"] += unread_notes(settings.ocr) + (start.notes if start else [])
        scores["seconds_per_image"] = median(model.seconds)
        subjects = trusted(samples)["subject_id"].nunique()
        network_checks = check_network(model, trusted(samples) if subjects else samples, scores)
    pair_checks, gain = check_pairs(corpus), scores["overall"]["psnr"] if scores else None
    verdict, reason = decide(pair_checks, network_checks, subjects, trained.record["steps"], gain)
    metrics = {
        "verdict": verdict,
        "reason": reason,
        "psnr_gain_db": gain["gain"] if gain else None,
        "tool_version": hldata.__version__,
        "releases": list(corpus["name"].unique()),
        "checks": [
            vars(check) | {"cause": None if check.passed else check.cause} for check in pair_checks + network_checks
        ],
        "scores": scores,
        "training": trained.record,
    }
    write_atomically(folder / REPORT, run_page(metrics, scored, labelled(corpus, "train"), model).encode(), scratch)
    write_atomically(folder / METRICS, json.dumps(metrics, indent=1, allow_nan=False).encode(), scratch)
    return metrics
