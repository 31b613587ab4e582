"""Score outputs against targets, always beside the untouched input."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from hldata.baseline.corpus import read, spread, trusted
from hldata.baseline.ocr import Piece, Reader, character_error_rate, recall, words_of
from hldata.imaging import Array, Pixels
from hldata.imaging.metrics import SSIM_BORDER, psnr, ssim_map
from hldata.imaging.view import smooth
from hldata.parallel import progress
from hldata.parallel.threads import in_threads
from hldata.release import filters
from hldata.release.facts import fact_columns, facts_in
from hldata.release.scene_sheet import PERSONAL_DATA, TRANSCRIPT

Row = dict[Hashable, Any]
Figures = dict[str, float]
Producer = Callable[[Row, Pixels], Pixels]

MEASURES = {
    "psnr": "PSNR, dB",
    "psnr_inside": "PSNR in glare",
    "psnr_outside": "PSNR outside glare",
    "ssim": "SSIM",
    "ssim_inside": "SSIM in glare",
    "ssim_outside": "SSIM outside glare",
    "colour_error": "Colour error outside glare",
    "recall": "Word recall",
    "cer": "Character error rate",
}
GROUPINGS = ("source", "kind", "grade", "reference_kind")
ESTIMATES = "Every target here is fused, so these scores are against estimates."
LEAST_SUBJECTS = 5
"""For an interval. Resampling fewer gives one that is far too narrow."""
READ_PER_KIND = 60
"""Pairs that OCR reads for a run's own scores."""
_PERFECT = 50.0
"""dB. An error of under a level counts as none, so that one perfect image can't carry a mean."""
_RESAMPLES = 2000
_MOST_GROUPS = 30
"""A column of the user's with more values than this names scenes, and is no grouping."""


def measure(image: Pixels, target: Pixels, glare: Array) -> dict[str, float]:
    def mean(values: Array) -> float:
        return float(values.mean()) if values.size else math.nan

    def capped_psnr(where: Array | None = None) -> float:
        return float(np.minimum(psnr(image, target, where), _PERFECT))

    similarity, inner = ssim_map(image, target), glare[SSIM_BORDER:-SSIM_BORDER, SSIM_BORDER:-SSIM_BORDER]
    cast = smooth((image.astype(np.float32) - target) * ~glare[..., None], 5.0)
    return {
        "psnr": capped_psnr(),
        "psnr_inside": capped_psnr(glare),
        "psnr_outside": capped_psnr(~glare),
        "ssim": mean(similarity),
        "ssim_inside": mean(similarity[inner]),
        "ssim_outside": mean(similarity[~inner]),
        "colour_error": mean(np.abs(cast)[~glare]),
    }


def untouched(_: Row, shot: Pixels) -> Pixels:
    return shot


def _measure_text(seen: list[Piece], row: Row, in_target: list[Piece]) -> dict[str, float]:
    """The truth is the user's transcript, or else the stored words, or else what was read in the target.

    Words that the frame cuts are not stored, so what is read beside the stored ones is no error.
    """
    texts = counted = [piece.text for piece in seen]
    if transcript := facts_in(row["facts"]).get(TRANSCRIPT):
        truth = [transcript]
    elif isinstance(words := row["words"], list) and words:
        truth = [word["text"] for word in words]
        counted = [piece.within([word["box"] for word in words]) for piece in seen]
    else:
        truth = [piece.text for piece in in_target]
    return {"recall": recall(words_of(texts), words_of(truth)), "cer": character_error_rate(counted, truth)}


def score_methods(
    samples: pd.DataFrame, methods: Mapping[str, Producer], reader: Reader | None, most_read: int
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Each method's measures, and the target's of text, on the samples' index. OCR reads `most_read` of each kind."""
    kinds = (trusted(samples) if len(trusted(samples)) else samples).groupby("kind")
    to_read = {index for _, rows in kinds for index in spread(rows, most_read).index} if reader else set()

    def text_in(image: Pixels) -> list[Piece]:
        return reader.pieces(image) if reader else []

    text_at = cache(lambda path: text_in(read(path)))  # Pairs share targets.

    def score(index: Hashable) -> tuple[list[Figures], Figures]:
        row = rows[index]
        shot, target, glare = read(row["input"]), read(row["target"]), read(row["mask"])[..., 0] > 127
        outputs = [produce(row, shot) for produce in methods.values()]
        measured = [measure(output, target, glare) for output in outputs]
        if index not in to_read:
            return measured, {}
        in_target = text_at(row["target"])
        for figures, output in zip(measured, outputs, strict=True):
            figures |= _measure_text(text_in(output), row, in_target)
        return measured, _measure_text(in_target, row, in_target)

    rows, by_sample, of_targets = samples.to_dict("index"), [], []
    with progress("Scoring", len(samples)) as bar:
        for measured, of_target in in_threads(score, rows):
            by_sample.append(measured)
            of_targets.append(of_target)
            bar.update()
    scores = {name: pd.DataFrame([each[n] for each in by_sample], samples.index) for n, name in enumerate(methods)}
    return scores, pd.DataFrame(of_targets, samples.index)


def score_samples(
    samples: pd.DataFrame, produce: Producer, reader: Reader | None, most_read: int, start: Producer | None = None
) -> pd.DataFrame:
    """`samples` with a column per measure and side, such as `psnr_input`. `start` is the network of `--init`."""
    methods = {"input": untouched, "output": produce} | ({"start": start} if start else {})
    scores, target = score_methods(samples, methods, reader, most_read)
    for side, figures in (scores | {"target": target}).items():
        samples = samples.join(figures.add_suffix(f"_{side}"))
    return samples


def mean_interval(values: pd.Series, subjects: pd.Series) -> list[float] | None:
    """The 95% interval of the mean, from resampling whole subjects. Too few give none."""
    sums, counts = values.groupby(subjects).agg(["sum", "count"]).to_numpy().T
    if len(sums) < LEAST_SUBJECTS:
        return None
    rng = np.random.default_rng(0)
    picks = (rng.integers(len(sums), size=(_RESAMPLES // 10, len(sums))) for _ in range(10))
    means = np.concatenate([sums[pick].sum(axis=1) / counts[pick].sum(axis=1) for pick in picks])
    return np.quantile(means, [0.025, 0.975]).tolist()


def flat_rows(samples: pd.DataFrame) -> list[dict[str, Any]]:
    """As filters take them."""
    rows: Any = samples[[*filters.COLUMNS, "facts"]].assign(release=samples["name"]).to_dict("records")
    return list(map(filters.flat, rows))


def column_of(samples: pd.DataFrame, name: str) -> pd.Series:
    """A column of the manifest or of the user's, as text. Values that differ only in letter case are made one."""
    spellings, texts = dict[str, str](), (filters.text_of(row.get(name)) for row in flat_rows(samples))
    return pd.Series([spellings.setdefault(text.casefold(), text) or None for text in texts], samples.index, object)


def _figure(scored: pd.DataFrame, name: str) -> dict[str, Any] | None:
    """Means over samples, and the gain with its interval: over the input, and over any starting network."""
    if f"{name}_input" not in scored or (rows := scored.dropna(subset=[f"{name}_input", f"{name}_output"])).empty:
        return None

    def gain_over(side: str) -> dict[str, Any]:
        gains = rows[f"{name}_output"] - rows[f"{name}_{side}"]
        return {"gain": float(gains.mean()), "interval": mean_interval(gains, rows["subject_id"])}

    sides = [side for side in ("input", "start", "output", "target") if f"{name}_{side}" in rows]
    figure = (
        {side: float(rows[f"{name}_{side}"].mean()) for side in sides} | gain_over("input") | {"samples": len(rows)}
    )
    return figure | ({"over_start": gain_over("start")} if "start" in sides else {})


def _group(scored: pd.DataFrame) -> dict[str, Any]:
    sizes = {"samples": len(scored), "subjects": int(scored["subject_id"].nunique())}
    return sizes | {name: _figure(scored, name) for name in MEASURES}


def summarise(scored: pd.DataFrame, split: str) -> dict[str, Any]:
    """The overall figures leave out fused pairs, unless there are no others."""
    counted, notes = trusted(scored), []
    if counted.empty:
        counted = scored
        notes.append(ESTIMATES)
    elif len(counted) < len(scored):
        notes.append("Fused pairs are scored apart, and left out of the other figures.")
    by = {
        column: {
            name: _group(rows) for name, rows in (scored if column == "reference_kind" else counted).groupby(column)
        }
        for column in GROUPINGS
    }
    for column in (name for name in fact_columns(counted["facts"]) if name not in (TRANSCRIPT, PERSONAL_DATA)):
        if (values := column_of(counted, column)).nunique() <= _MOST_GROUPS:
            by[column] = {name: _group(rows) for name, rows in counted.groupby(values)}
    return {"split": split, "measures": MEASURES, "overall": _group(counted), "by": by, "notes": notes}
