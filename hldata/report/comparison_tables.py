"""A comparison's tables: as text for Markdown, LaTeX and the page, and as numbers for a spreadsheet."""

from collections.abc import Container
from dataclasses import dataclass, replace

import pandas as pd

from hldata.baseline.comparison import INPUT, TABLED, Cell, Dataset
from hldata.baseline.scoring import column_of
from hldata.release.facts import fact_columns
from hldata.release.scene_sheet import TRANSCRIPT

_DESCRIBED = ["id", "dataset", "source", "split", "kind", "grade", "scene_id", "subject_id"]


@dataclass(frozen=True)
class Tables:
    """What the templates draw on. `methods` start with the input."""

    split: str
    methods: list[str]
    datasets: dict[str, Dataset]

    @property
    def measures(self) -> list[str]:
        return [measure for measure in TABLED if any(measure in each.cells for each in self.datasets.values())]

    def only(self, measures: Container[str]) -> "Tables":
        """With the datasets that have any of these measures."""
        narrowed = {
            name: replace(each, cells={measure: cells for measure, cells in each.cells.items() if measure in measures})
            for name, each in self.datasets.items()
        }
        return replace(self, datasets={name: each for name, each in narrowed.items() if each.cells})

    @staticmethod
    def title(measure: str) -> str:
        return TABLED[measure].title

    @staticmethod
    def lower_is_better(measure: str) -> bool:
        return TABLED[measure].is_error

    @staticmethod
    def number(value: float, measure: str, sign: str = "") -> str:
        column = TABLED[measure]
        return f"{value * column.scale:{sign}z.{column.digits}f}"

    def against_best(self, cell: Cell, measure: str) -> str:
        interval = [self.number(end, measure, "+") for end in cell.interval or ()]
        return self.number(cell.difference, measure, "+") + (f" [{', '.join(interval)}]" if interval else "")

    @property
    def sizes(self) -> str:
        sizes = (f"{name} {each.pairs:,} ({each.subjects:,})" for name, each in self.datasets.items())
        return f"Pairs (subjects): {', '.join(sizes)}."

    def as_frame(self) -> pd.DataFrame:
        """A row for each method: the means first, and then the differences from the best."""
        columns = {
            f"{name} {measure}": cells for name, each in self.datasets.items() for measure, cells in each.cells.items()
        }
        means = {title: [cell.mean for cell in cells.values()] for title, cells in columns.items()}
        differences: dict[str, list[float | None]] = {}
        for title, cells in columns.items():
            differences[f"{title} against best"] = [cell.difference for cell in cells.values()]
            for end, word in enumerate(("low", "high")):
                differences[f"{title} {word}"] = [
                    cell.interval[end] if cell.interval else None for cell in cells.values()
                ]
        return pd.DataFrame({"method": self.methods} | means | differences)


def score_rows(samples: pd.DataFrame, scores: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each image and method, with the user's own columns last."""
    described = samples[_DESCRIBED].assign(release=samples["name"])
    taken = {*described, *scores[INPUT], "method"}
    own = [name for name in fact_columns(samples["facts"]) if name != TRANSCRIPT]
    facts = pd.DataFrame({f"own_{name}" if name in taken else name: column_of(samples, name) for name in own})
    rows = [described.assign(method=method).join(each).join(facts) for method, each in scores.items()]
    table = pd.concat(rows).sort_index(kind="stable")
    return table[["id", "method", *table.columns.drop(["id", "method"])]]
