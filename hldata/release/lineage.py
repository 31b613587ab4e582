"""Whether something was made from a release, told by the ids that the two share."""

from typing import Any

from hldata.release.ledger import read_ledger
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST

COLUMNS = ["id", "subject_id", "width", "height", "parameters"]


class Lineage:
    """All that a release holds, or has let go of at the user's word."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._ids = set(release.table(MANIFEST, ["id"])["id"].to_pylist())
        self._ids |= {thing for _, thing in release.header.bindings or ()}
        if release.header.maker == "ingest":
            self._ids |= {file.photo_id for file in read_ledger(release)} - {None}
        self._withdrawn = set(release.header.withdrawn)

    def knows(self, sample_id: str | None, subject_id: str | None) -> bool:
        return sample_id in self._ids or self.has_withdrawn(subject_id)

    def has_withdrawn(self, subject_id: str | None) -> bool:
        return subject_id in self._withdrawn

    def is_source_of(self, rows: list[dict[str, Any]], *, by_name: bool) -> bool:
        """Whether these rows, with `COLUMNS`, were taken from the release.

        Releases with one seed share their ids, so some row must also be unchanged, unless it is known `by_name`.
        """
        known = [row for row in rows if self.knows(row["id"], row["subject_id"])]
        if not known or by_name:
            return bool(known) or not rows
        today = {row["id"]: row for row in self._release.rows(MANIFEST, COLUMNS)}
        return any(today.get(row["id"], row) == row for row in known)
