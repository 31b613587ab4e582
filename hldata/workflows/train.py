"""The `train-baseline` command."""

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

import hldata
from hldata.baseline.corpus import held_out, labelled, load_corpus, load_shown, trusted
from hldata.baseline.model import METRICS, REPORT, using_torch
from hldata.baseline.ocr import choose_reader
from hldata.baseline.record import write_record
from hldata.baseline.scoring import score_samples, summarise
from hldata.baseline.verdict import check_network, check_pairs, decide
from hldata.checks.verify import refuse_unsound
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths, write_atomically
from hldata.outputs import claimed
from hldata.report.run_page import run_page
from hldata.settings import TrainSettings

_MOST_READ = 60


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
        return _train_and_judge(corpus, folder, folder, settings, lambda: None)
    with claimed(folder, "train-baseline", paths) as scratch:
        refuse_unsound(paths)
        record = partial(write_record, folder, load_shown(paths), held_out(corpus), scratch)
        return _train_and_judge(corpus, folder, scratch, settings, record)


def _train_and_judge(
    corpus: pd.DataFrame, folder: Path, scratch: Path, settings: TrainSettings, record: Callable[[], None]
) -> dict[str, Any]:
    reader = choose_reader(settings.ocr)
    with using_torch():
        from hldata.baseline.training import train

        trained = train(corpus, folder, settings, record)
    if trained is None:
        return {}

    model, split = trained.model, held_out(corpus)
    scored, scores, network_checks, subjects = None, None, [], 0
    if split:
        samples = labelled(corpus, split)
        scored = score_samples(samples, lambda _, shot: model(shot), reader, _MOST_READ)
        scores = summarise(scored, split)
        scores["seconds_per_image"] = median(model.seconds)
        subjects = trusted(samples)["subject_id"].nunique()
        network_checks = check_network(model, trusted(samples) if subjects else samples, scores["overall"])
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
