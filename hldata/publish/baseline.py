"""A run's results for the card. It is scored anew, so that the figures are those of the pairs that are published."""

from pathlib import Path
from typing import Any

from hldata.outputs import read_object
from hldata.release.collection import Collection
from hldata.settings import ExportSettings, HeldOutSettings


def baseline_scores(run: Path, collection: Collection, settings: ExportSettings) -> dict[str, Any]:
    """Laid out as `scores` in a run's `metrics.json`, with its `training` and its `releases` where it has them."""
    # These bring in pandas, which takes longer to import than a small export takes.
    from hldata.baseline.methods import HeldOut, Method
    from hldata.baseline.model import METRICS
    from hldata.baseline.ocr import choose_reader
    from hldata.baseline.scoring import READ_PER_KIND, score_samples, summarise

    pairs = HeldOut.of(
        [release.path for release in collection.releases], HeldOutSettings.parse({"where": settings.where})
    )
    method = Method.of_run(run, pairs, settings.device)
    scores = summarise(score_samples(pairs.samples, method.produce, choose_reader("auto"), READ_PER_KIND), pairs.split)
    notes = scores["notes"]
    if method.notes:  # They name the run's path, which is not for publication.
        notes.append("The run has no record of what it was trained on, so these pairs may not be held out.")
    metrics = read_object(run / METRICS)
    return scores | {"notes": notes, "training": metrics.get("training"), "releases": metrics.get("releases")}
