"""What `decisions.csv` means for a shoot."""

from dataclasses import dataclass
from pathlib import Path

from hldata.capture.inventory import Entry
from hldata.release.decisions import Names, Sheet, Verdict


@dataclass(frozen=True)
class Decision:
    """`joins` is the checksum of a shot whose scene this one belongs in."""

    verdict: Verdict | None = None
    joins: str | None = None


def read_decisions(root: Path, entries: list[Entry]) -> dict[str, Decision]:
    """The decisions, by the checksum of the shot that each is about."""
    sheet, checksums = Sheet(root), {entry.name: entry.checksum or "" for entry in entries}
    rows, names, decisions = list(sheet.rows()), Names(checksums), dict[str, Decision]()
    moved = {name for row in rows if row.scene for name in names.matching(row.file)}
    scenes = {entry.scene_id: entry.checksum for entry in reversed(entries) if entry.shot and entry.name not in moved}
    for row in rows:
        try:
            checksum, verdict = checksums[names.find(row.file)], row.verdict
            if not checksum and verdict != "reject":
                raise ValueError(f"{row.file} is not a usable photo, so it can't be kept. Take the row out.")
            joins = (scenes.get(row.scene.lower()) or checksums[names.find(row.scene)]) if row.scene else None
            earlier = decisions.get(checksum, Decision())
            if (verdict and earlier.verdict not in (None, verdict)) or (joins and earlier.joins not in (None, joins)):
                raise ValueError(f"an earlier row says otherwise of {row.file}. Keep one of the two.")
        except ValueError as error:
            raise sheet.error(row.line, error) from None
        decisions[checksum] = Decision(verdict or earlier.verdict, joins or earlier.joins)
    return decisions
