"""Several methods' scores, by dataset, each against the best."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from hldata.baseline.scoring import column_of, flat_rows, mean_interval
from hldata.release.filters import known_column

INPUT, ALL = "Input", "All"


@dataclass(frozen=True)
class Column:
    """A measure as a table shows it."""

    title: str
    digits: int
    scale: int = 1
    is_error: bool = False
    """Lower is better."""


TABLED = {
    "psnr": Column("PSNR", 2),
    "ssim": Column("SSIM", 3),
    "recall": Column("Recall %", 1, 100),
    "cer": Column("CER %", 1, 100, is_error=True),
}


@dataclass(frozen=True)
class Cell:
    """A method's mean on a dataset, its `difference` from the best method's, and the 95% interval of that."""

    mean: float
    difference: float
    interval: list[float] | None

    @property
    def is_best(self) -> bool:
        return self.difference == 0

    @property
    def may_be_best(self) -> bool:
        return bool(not self.is_best and self.interval and self.interval[0] <= 0 <= self.interval[1])


@dataclass(frozen=True)
class Dataset:
    """`cells` are by measure, and then by method. A text measure is lacking where no pair has text."""

    pairs: int
    subjects: int
    cells: dict[str, dict[str, Cell]]


def dataset_names(samples: pd.DataFrame, by: str | None) -> pd.Series:
    """Each sample's value of the column `by`. By default its source, and its release too if several have that."""
    if by:
        return column_of(samples, known_column(by, flat_rows(samples))).fillna("Not stated")
    is_shared = samples.groupby("source")["name"].transform("nunique") > 1
    return samples["source"].mask(is_shared, samples["source"] + " (" + samples["name"] + ")")


def _cells(values: pd.DataFrame, subjects: pd.Series, column: Column) -> dict[str, Cell]:
    """`values` has a column for each method. Only the pairs that all of them have a value for count."""
    means: Any = values.mean()
    best = means.idxmin() if column.is_error else means.idxmax()
    return {
        str(method): Cell(
            float(mean), float(mean - means[best]), mean_interval(values[method] - values[best], subjects)
        )
        for method, mean in means.items()
    }


def _dataset(samples: pd.DataFrame, scores: dict[str, pd.DataFrame]) -> Dataset:
    cells = {}
    for measure in (measure for measure in TABLED if measure in scores[INPUT]):
        values = pd.DataFrame({method: each.loc[samples.index, measure] for method, each in scores.items()}).dropna()
        if len(values):
            cells[measure] = _cells(values, samples["subject_id"], TABLED[measure])
    return Dataset(len(samples), int(samples["subject_id"].nunique()), cells)


def compare_scores(samples: pd.DataFrame, scores: dict[str, pd.DataFrame]) -> dict[str, Dataset]:
    """By the samples' `dataset`, in the order in which they come; and if there are several, for all together."""
    groups: Any = samples.groupby("dataset", sort=False)
    datasets = {name: _dataset(rows, scores) for name, rows in groups}
    if len(datasets) > 1:
        datasets[ALL if ALL not in datasets else f"{ALL} together"] = _dataset(samples, scores)
    return datasets
