"""The `evaluate` command."""

from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from hldata.baseline.corpus import held_out, labelled, load_corpus, load_shown, read
from hldata.baseline.model import Model
from hldata.baseline.ocr import choose_reader
from hldata.baseline.record import check_held_out, read_record
from hldata.baseline.scoring import Producer, Row, score_samples, summarise
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths
from hldata.imaging import Pixels, size_of
from hldata.settings import EvaluateSettings
from hldata.sources.walk import walk_all


def _from_folder(folder: Path, samples: pd.DataFrame) -> Producer:
    """Another method's outputs, each named after its input's file or its sample's id."""
    by_stem = defaultdict(list)
    for file in walk_all([folder]):
        if file.is_image:
            by_stem[Path(file.stem).name.lower()].append(file)
    found = {row["id"]: by_stem[Path(row["input"]).stem] or by_stem[row["id"]] for row in samples.to_dict("records")}
    if missing := [sample_id for sample_id, files in found.items() if not files]:
        stem = Path(samples.loc[samples["id"] == missing[0], "input"].iloc[0]).stem
        raise HldataError(
            f"{folder} lacks {len(missing)} of the {len(found)} outputs, such as {stem}.png or {missing[0]}.png. "
            "Name each output after its input's file or its sample's id."
        )
    if rivals := next((files for files in found.values() if len(files) > 1), None):
        raise HldataError(f"{rivals[0].path} and {rivals[1].path} are outputs for the same sample. Remove one.")

    def produce(row: Row, shot: Pixels) -> Pixels:
        output = read(path := str(found[row["id"]][0].path))
        if output.shape != shot.shape:
            sizes = ["{}x{}".format(*size_of(image)) for image in (output, shot)]
            raise HldataError(f"{path} is {sizes[0]}; expected {sizes[1]}, like its input. Save it at that size.")
        return output

    return produce


def _check_held_out(run: Path, release: Path, split: str) -> list[str]:
    """Refuse a held-out split that the run has learnt from. Returns what to say where that is not looked into."""
    if split in ("train", "all"):
        return ["These scores are not held out: the run may have been trained on these pairs."]
    if (record := read_record(run)) is None:
        return [f"{run} has no record of what it was trained on, so these pairs may not be held out."]
    check_held_out(record, [each for each in load_shown([release]) if each.split == split])
    return []


def evaluate(release: PathArg, **options: Any) -> dict[str, Any]:
    """Score the network in `run`, or the images in `outputs`, on a release's held-out pairs.

    `options` are the fields of `EvaluateSettings`. The result is laid out as `scores` in a run's `metrics.json`.
    """
    settings, corpus = EvaluateSettings.parse(options), load_corpus(as_paths(release))
    if bool(settings.run) == bool(settings.outputs):
        raise HldataError("Give either --run or --outputs, to say what is scored.")
    split = settings.on or held_out(corpus)
    if not split or (samples := labelled(corpus, split)).empty:
        raise HldataError(f"{release} has no labelled pairs in {split or 'test or val'}. Choose a split with --on.")
    model = Model.load(as_path(settings.run), settings.device) if settings.run else None
    caveats = _check_held_out(as_path(settings.run), as_path(release), split) if settings.run else []
    produce = (lambda _, shot: model(shot)) if model else _from_folder(as_path(settings.outputs or ""), samples)
    scores = summarise(score_samples(samples, produce, choose_reader(settings.ocr), len(samples)), split)
    scores["notes"] += caveats
    gain = {"psnr_gain_db": scores["overall"]["psnr"]["gain"]}
    return gain | scores | {"seconds_per_image": median(model.seconds) if model else None}
