"""The samples that may be used: by export, subset, synth, training, scoring and a torch `Dataset` alike."""

from collections.abc import Iterator, Set
from typing import TYPE_CHECKING, Any

from hldata.release import facts
from hldata.release.decisions import Decisions
from hldata.release.facts import Facts
from hldata.release.info import Origin, Source, renamed
from hldata.release.ledger import photos_of, read_ledger
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST
from hldata.release.sheet import Sheet

if TYPE_CHECKING:
    import pyarrow as pa


def decisions_of(release: Release) -> Decisions:
    sheet = Sheet(release.path)
    if release.header.maker == "ingest":
        return Decisions(sheet, release.header, read_ledger(release))
    return Decisions(sheet, release.header, [], (row["id"] for row in release.rows(MANIFEST, ["id"])))


def rejected_in(release: Release, also_rejected: Set[str] = frozenset()) -> set[str]:
    if not (Sheet(release.path).rows() or also_rejected):
        return set()
    decisions = decisions_of(release)
    rejected, scenes = decisions.rejected | also_rejected, set()
    if release.header.maker == "ingest":
        photos = photos_of(read_ledger(release))
        scenes = {photo.scene_id for key, photo in photos.items() if key in rejected and photo.status == "reference"}
        if release.header.bindings is not None:  # hldata 0.2 let rows stand that had no effect.
            decisions.check_in_effect(photos, "Run hldata ingest to apply the row, or take it out.")
    rows = release.rows(MANIFEST, ["id", "scene_id"])
    return {row["id"] for row in rows if row["id"] in rejected or row["scene_id"] in scenes}


class Selection:
    """A release's manifest, without the samples that are rejected, themselves or by their reference.

    `split`, `source` and `facts` are as `scenes.csv` has them. Raises for a row of either sheet that is unclear, and
    for one of `decisions.csv` that only ingest can apply.
    """

    def __init__(self, release: Release, *, also_rejected: Set[str] = frozenset()) -> None:
        self.release, self.rejected, self.facts = release, rejected_in(release, also_rejected), Facts.of(release)

    def rejected_pictures(self) -> set[tuple[str, str]]:
        """The rejected samples' ids, each with its input's checksum, since releases of one seed share their ids."""
        rows = self.release.rows(MANIFEST, ["id", "input_sha256"], self.rejected.__contains__) if self.rejected else ()
        return {(row["id"], row["input_sha256"]) for row in rows}

    def _read(self, columns: list[str]) -> list[str]:
        return list(dict.fromkeys(["id", *columns, *(facts.COLUMNS if self.facts else ())]))

    def _usable(self, rows: Any, columns: list[str]) -> Any:
        if self.rejected:
            rows = rows.filter([each not in self.rejected for each in rows["id"].to_pylist()])
        return self.facts.applied_to_table(rows).select(list(dict.fromkeys(["id", *columns])))

    def table(self, columns: list[str]) -> "pa.Table":
        """These columns, and `id`."""
        return self._usable(self.release.table(MANIFEST, self._read(columns)), columns)

    def rows(self, columns: list[str] | None = None, ids: Set[str] | None = None) -> Iterator[dict[str, Any]]:
        """All, or those with these `ids`. Each has `id` and the `columns`, and perhaps others."""

        def is_wanted(sample_id: str) -> bool:
            return sample_id not in self.rejected and (ids is None or sample_id in ids)

        rows = self.release.rows(MANIFEST, columns and self._read(columns), is_wanted)
        return map(self.facts.applied, rows) if self.facts else rows

    def sources(self) -> list[Source]:
        """Under the names that `scenes.csv` gives them."""
        rows = self.release.rows(MANIFEST, facts.COLUMNS)
        return renamed(
            self.release.header.sources, ((row["source"], self.facts.applied(row)["source"]) for row in rows)
        )

    def origin(self, name: str, taken: int) -> Origin:
        header = self.release.header
        counts = {"samples": header.samples, "rejected": len(self.rejected), "pinned": len(self.facts.pins)}
        return header.as_origin(name).model_copy(update=counts | {"taken": taken})
