"""The `evaluate` command."""

from collections.abc import Iterable
from typing import Any

from hldata.baseline.methods import HeldOut, Method
from hldata.baseline.ocr import choose_reader, unread_notes
from hldata.baseline.scoring import score_samples, summarise
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths
from hldata.settings import EvaluateSettings


def evaluate(release: PathArg | Iterable[PathArg], **options: Any) -> dict[str, Any]:
    """Score the network in `run`, or the images in `outputs`, on the held-out pairs of one release or several.

    `options` are the fields of `EvaluateSettings`. The result is laid out as `scores` in a run's `metrics.json`.
    """
    settings = EvaluateSettings.parse(options)
    if bool(settings.run) == bool(settings.outputs):
        raise HldataError("Give either --run or --outputs, to say what is scored.")
    pairs = HeldOut.of(as_paths(release), settings)
    if settings.run:
        method = Method.of_run(as_path(settings.run), pairs, settings.device)
    else:
        method = Method.of_outputs(as_path(settings.outputs or ""), pairs)
    scored = score_samples(pairs.samples, method.produce, choose_reader(settings.ocr), len(pairs.samples))
    scores = summarise(scored, pairs.split)
    scores["notes"] += unread_notes(settings.ocr) + pairs.notes + method.notes
    gain = {"psnr_gain_db": scores["overall"]["psnr"]["gain"]}
    return gain | scores | {"seconds_per_image": method.seconds_per_image}
