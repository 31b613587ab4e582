"""Whether something was made from a release, told by the ids that the two share."""

from hldata.release.ledger import read_ledger
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST


class Lineage:
    """All that a release holds, or has let go of at the user's word."""

    def __init__(self, release: Release) -> None:
        self._ids = set(release.table(MANIFEST, ["id"])["id"].to_pylist())
        self._ids |= {thing for _, thing in release.header.bindings or ()}
        if release.header.maker == "ingest":
            self._ids |= {file.photo_id for file in read_ledger(release)} - {None}
        self._withdrawn = set(release.header.withdrawn)

    def knows(self, sample_id: str | None, subject_id: str | None) -> bool:
        return sample_id in self._ids or subject_id in self._withdrawn
