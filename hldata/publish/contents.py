"""All that an export says about itself, for its card and its Croissant metadata."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hldata.publish.about import About
from hldata.publish.history import steps
from hldata.publish.personal_data import Search
from hldata.release import display, filters
from hldata.release.info import Origin, Source
from hldata.release.scene_sheet import TRANSCRIPT
from hldata.release.schema import SPLITS


def _counted(rows: list[dict[str, Any]]) -> Counter[str]:
    counts = Counter(row["kind"] if row["reference_kind"] else "unlabelled" for row in rows)
    counts.update("fused" for row in rows if row["reference_kind"] == "fused")
    return counts + Counter(samples=len(rows), subjects=len({row["subject_id"] for row in rows}))


@dataclass(frozen=True)
class Contents:
    """`rows` are a `Collection`'s, and `where` the filter that chose them. `baseline` has a run's scores."""

    name: str
    licence: str | None
    format: str
    about: About
    rows: list[dict[str, Any]]
    where: list[str]
    sources: list[Source]
    origins: list[Origin]
    search: Search
    baseline: dict[str, Any] | None

    @cached_property
    def counts(self) -> dict[str, Counter[str]]:
        """By split, what is counted and how many."""
        counts = {split: _counted([row for row in self.rows if row["split"] == split]) for split in SPLITS}
        return {split: each for split, each in counts.items() if each}

    @property
    def counts_by_source(self) -> dict[tuple[str, str], Counter[str]]:
        groups = defaultdict(list)
        for row in sorted(self.rows, key=lambda row: SPLITS.index(row["split"])):
            groups[row["split"], row["source"]].append(row)
        return {key: _counted(rows) for key, rows in groups.items()}

    @property
    def totals(self) -> Counter[str]:
        return sum(self.counts.values(), Counter())

    @property
    def splits(self) -> dict[str, int]:
        return {split: each["samples"] for split, each in self.counts.items()}

    @property
    def paired_splits(self) -> list[str]:
        return [split for split, counts in self.counts.items() if counts["samples"] > counts["unlabelled"]]

    @property
    def unlabelled_splits(self) -> list[str]:
        return [split for split, counts in self.counts.items() if counts["unlabelled"]]

    @cached_property
    def own_columns(self) -> list[str]:
        """Those of `scenes.csv`."""
        return sorted({name for row in self.rows for name in row} - {*filters.COLUMNS, "release"})

    @property
    def own_values(self) -> dict[str, Counter[str]]:
        """How many samples have each value of the user's columns, but for the transcript."""
        columns = (name for name in self.own_columns if name != TRANSCRIPT)
        return {name: Counter(row[name] for row in self.rows if name in row) for name in columns}

    @cached_property
    def examples(self) -> list[dict[str, Any]]:
        return display.examples(self.rows)

    @property
    def makers(self) -> list[Origin]:
        """The runs of `ingest` and `synth` that made the images."""
        return [origin for origin in steps(self.origins) if origin.command in ("ingest", "synth")]

    @property
    def description(self) -> str:
        origin = "Photographs" if all(maker.command == "ingest" for maker in self.makers) else "Images"
        return (
            f"{origin} of text spoiled by specular highlights and blur, with clean targets and glare masks: "
            f"{self.totals['samples']:,} samples of {self.totals['subjects']:,} subjects."
        )
