"""The samples that may be used: by export, subset, synth, training, scoring and a torch `Dataset` alike."""

from collections.abc import Iterator, Set
from typing import TYPE_CHECKING, Any

from hldata.release.decisions import Decisions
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


def _rejected(release: Release, also_rejected: Set[str]) -> set[str]:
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

    Raises for a row of `decisions.csv` that is unclear, or that only ingest can apply.
    """

    def __init__(self, release: Release, *, also_rejected: Set[str] = frozenset()) -> None:
        self.release, self.rejected = release, _rejected(release, also_rejected)

    def _usable(self, rows: Any) -> Any:
        return rows.filter([each not in self.rejected for each in rows["id"].to_pylist()]) if self.rejected else rows

    def table(self, columns: list[str]) -> "pa.Table":
        """These columns, and `id`."""
        return self._usable(self.release.table(MANIFEST, _with_id(columns)))

    def batches(self, columns: list[str]) -> Iterator["pa.RecordBatch"]:
        return map(self._usable, self.release.batches(MANIFEST, _with_id(columns)))

    def rows(self, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
        rows = self.release.rows(MANIFEST, columns and _with_id(columns))
        return (row for row in rows if row["id"] not in self.rejected)


def _with_id(columns: list[str]) -> list[str]:
    return list(dict.fromkeys(["id", *columns]))
