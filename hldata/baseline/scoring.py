"""Score outputs against targets, always beside the untouched input."""

import math
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from hldata.baseline.corpus import read, spread, trusted
from hldata.baseline.ocr import Piece, Reader, character_error_rate, is_installed, recall, words_of
from hldata.imaging import Array, Pixels
from hldata.imaging.metrics import SSIM_BORDER, psnr, ssim_map
from hldata.imaging.view import smooth
from hldata.parallel import progress
from hldata.release import filters
from hldata.release.facts import fact_columns, facts_in
from hldata.release.scene_sheet import PERSONAL_DATA, TRANSCRIPT

Row = dict[Hashable, Any]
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
_RESAMPLES = 2000
_MOST_GROUPS = 30
"""A column of the user's with more values than this names scenes, and is no grouping."""


def no_ocr_note() -> str:
    advice = "" if is_installed() else ' They need the ocr extra: pip install ".[ocr]"'
    return f"Word recall and the character error rate were not measured.{advice}"


def measure(image: Pixels, target: Pixels, glare: Array) -> dict[str, float]:
    def mean(values: Array) -> float:
        return float(values.mean()) if values.size else math.nan

    similarity, inner = ssim_map(image, target), glare[SSIM_BORDER:-SSIM_BORDER, SSIM_BORDER:-SSIM_BORDER]
    cast = smooth((image.astype(np.float32) - target) * ~glare[..., None], 5.0)
    return {
        "psnr": psnr(image, target),
        "psnr_inside": psnr(image, target, glare),
        "psnr_outside": psnr(image, target, ~glare),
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
    """Each method's measures, and the target's of text, on the samples' index. OCR reads at most `most_read`."""
    to_read = set(spread(trusted(samples) if len(trusted(samples)) else samples, most_read).index) if reader else set()

    def text_in(image: Pixels) -> list[Piece]:
        return reader.pieces(image) if reader else []

    text_at = lru_cache(maxsize=4)(lambda path: text_in(read(path)))
    rows, target_rows = {name: list[dict[str, float]]() for name in methods}, {}
    with progress("Scoring", len(samples)) as bar, ThreadPoolExecutor(2) as pool:
        for index, row in samples.to_dict("index").items():
            shot, target, glare = read(row["input"]), read(row["target"]), read(row["mask"])[..., 0] > 127
            outputs = [produce(row, shot) for produce in methods.values()]
            measured = list(pool.map(partial(measure, target=target, glare=glare), outputs))
            if index in to_read:
                in_target = text_at(row["target"])
                target_rows[index] = _measure_text(in_target, row, in_target)
                for figures, output in zip(measured, outputs, strict=True):
                    figures |= _measure_text(text_in(output), row, in_target)
            for name, figures in zip(methods, measured, strict=True):
                rows[name].append(figures)
            bar.update()
    scores = {name: pd.DataFrame(each, samples.index) for name, each in rows.items()}
    return scores, pd.DataFrame.from_dict(target_rows, "index")


def score_samples(samples: pd.DataFrame, produce: Producer, reader: Reader | None, most_read: int) -> pd.DataFrame:
    """`samples` with a column per measure and side, such as `psnr_input`."""
    scores, target = score_methods(samples, {"input": untouched, "output": produce}, reader, most_read)
    for side, figures in (scores | {"target": target}).items():
        samples = samples.join(figures.add_suffix(f"_{side}"))
    return samples


def mean_interval(values: pd.Series, subjects: pd.Series) -> list[float] | None:
    """The 95% interval of the mean, from resampling whole subjects. One subject gives none."""
    sums, counts = values.groupby(subjects).agg(["sum", "count"]).to_numpy().T
    rng = np.random.default_rng(0)
    picks = (rng.integers(len(sums), size=(_RESAMPLES // 10, len(sums))) for _ in range(10))
    means = np.concatenate([sums[pick].sum(axis=1) / counts[pick].sum(axis=1) for pick in picks])
    return np.quantile(means, [0.025, 0.975]).tolist() if len(sums) > 1 else None


def flat_rows(samples: pd.DataFrame) -> list[dict[str, Any]]:
    """As filters take them."""
    rows: Any = samples[[*filters.COLUMNS, "facts"]].assign(release=samples["name"]).to_dict("records")
    return list(map(filters.flat, rows))


def column_of(samples: pd.DataFrame, name: str) -> pd.Series:
    """A column of the manifest or of the user's, as text. Values that differ only in letter case are made one."""
    spellings, texts = dict[str, str](), (filters.text_of(row.get(name)) for row in flat_rows(samples))
    return pd.Series([spellings.setdefault(text.casefold(), text) or None for text in texts], samples.index, object)


def _figure(scored: pd.DataFrame, name: str) -> dict[str, Any] | None:
    """Means over samples, and the gain's interval."""
    before, after = f"{name}_input", f"{name}_output"
    if before not in scored or (rows := scored.dropna(subset=[before, after])).empty:
        return None
    sides = {
        side: float(rows[f"{name}_{side}"].mean()) for side in ("input", "output", "target") if f"{name}_{side}" in rows
    }
    interval = mean_interval(rows[after] - rows[before], rows["subject_id"])
    return sides | {"gain": sides["output"] - sides["input"], "interval": interval, "samples": len(rows)}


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
    if "recall_input" not in scored:
        notes.append(no_ocr_note())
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
