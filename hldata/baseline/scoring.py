"""Score outputs against targets, always beside the untouched input."""

import math
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from hldata.baseline.corpus import read, spread, trusted
from hldata.baseline.ocr import Reader, recall, words_of
from hldata.imaging import Array, Pixels
from hldata.imaging.metrics import SSIM_BORDER, psnr, ssim_map
from hldata.imaging.view import smooth
from hldata.parallel import progress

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
}
GROUPINGS = ("source", "kind", "grade", "reference_kind")
_RESAMPLES = 2000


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


def score_samples(samples: pd.DataFrame, produce: Producer, reader: Reader | None, most_read: int) -> pd.DataFrame:
    """`samples` with a column per measure and side, such as `psnr_input`. At most `most_read` are read by OCR."""
    to_read = set(spread(trusted(samples) if len(trusted(samples)) else samples, most_read).index) if reader else set()
    read_target = lru_cache(maxsize=4)(lambda path: reader(read(path)) if reader else words_of([]))
    rows = []
    with progress("Scoring", len(samples)) as bar, ThreadPoolExecutor(2) as pool:
        for index, row in samples.to_dict("index").items():
            shot, target, glare = read(row["input"]), read(row["target"]), read(row["mask"])[..., 0] > 127
            sides = {"input": shot, "output": produce(row, shot)}
            measured = zip(sides, pool.map(partial(measure, target=target, glare=glare), sides.values()), strict=True)
            figures = {f"{name}_{side}": value for side, values in measured for name, value in values.items()}
            if reader and index in to_read:
                readings = {side: reader(image) for side, image in sides.items()} | {
                    "target": read_target(row["target"])
                }
                stored = words_of(word["text"] for word in row["words"]) if isinstance(row["words"], list) else None
                figures |= {
                    f"recall_{side}": recall(seen, stored or readings["target"]) for side, seen in readings.items()
                }
            rows.append(figures)
            bar.update()
    return samples.join(pd.DataFrame(rows, samples.index))


def _figure(scored: pd.DataFrame, name: str) -> dict[str, Any] | None:
    """Means over samples, and the gain's 95% interval from resampling whole subjects."""
    before, after = f"{name}_input", f"{name}_output"
    if before not in scored or (rows := scored.dropna(subset=[before, after])).empty:
        return None
    sums, counts = (rows[after] - rows[before]).groupby(rows["subject_id"]).agg(["sum", "count"]).to_numpy().T
    rng = np.random.default_rng(0)
    picks = (rng.integers(len(sums), size=(_RESAMPLES // 10, len(sums))) for _ in range(10))
    gains = np.concatenate([sums[pick].sum(axis=1) / counts[pick].sum(axis=1) for pick in picks])
    sides = {
        side: float(rows[f"{name}_{side}"].mean()) for side in ("input", "output", "target") if f"{name}_{side}" in rows
    }
    interval = np.quantile(gains, [0.025, 0.975]).tolist() if len(sums) > 1 else None
    return sides | {"gain": sides["output"] - sides["input"], "interval": interval, "samples": len(rows)}


def _group(scored: pd.DataFrame) -> dict[str, Any]:
    sizes = {"samples": len(scored), "subjects": int(scored["subject_id"].nunique())}
    return sizes | {name: _figure(scored, name) for name in MEASURES}


def summarise(scored: pd.DataFrame, split: str) -> dict[str, Any]:
    """The overall figures leave out fused pairs, unless there are no others."""
    counted, notes = trusted(scored), []
    if counted.empty:
        counted = scored
        notes.append("Every target here is fused, so these scores are against estimates.")
    elif len(counted) < len(scored):
        notes.append("Fused pairs are scored apart, and left out of the other figures.")
    if "recall_input" not in scored:
        notes.append('Word recall was not measured. It needs the ocr extra: pip install ".[ocr]"')
    by = {
        column: {
            name: _group(rows) for name, rows in (scored if column == "reference_kind" else counted).groupby(column)
        }
        for column in GROUPINGS
    }
    return {"split": split, "measures": MEASURES, "overall": _group(counted), "by": by, "notes": notes}
