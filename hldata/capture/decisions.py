"""`decisions.csv`: the photographer's last word on single shots, as edited in a spreadsheet."""

import csv
import difflib
import io
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from hldata.capture.inventory import Entry
from hldata.errors import HldataError

DECISIONS = "decisions.csv"
HEADER = "source_file,decision,scene\n"

Verdict: TypeAlias = Literal["accept", "reject", "reference"]
_VERDICTS: dict[str, Verdict | None] = {
    **dict.fromkeys(("accept", "accepted", "keep"), "accept"),
    **dict.fromkeys(("reject", "rejected"), "reject"),
    **dict.fromkeys(("reference", "makereference", "ref"), "reference"),
    **dict.fromkeys(("", "move", "movetoscene"), None),
}
_FILE_COLUMNS = ("sourcefile", "file", "filename")


@dataclass(frozen=True)
class Decision:
    """`joins` is the checksum of a shot whose scene this one belongs in."""

    verdict: Verdict | None = None
    joins: str | None = None


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _rows(path: Path) -> list[tuple[int, str, str, str]]:
    """Line number, file, decision and scene of each row below the header, whatever separates the cells."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for header in map(lambda cells: [_bare(cell) for cell in cells], reader):  # noqa: C417
                file = next((name for name in _FILE_COLUMNS if name in header), None)
                if file and "decision" in header:
                    scene = "sceneid" if "scene" not in header else "scene"
                    rows = (
                        (reader.line_num, dict(zip(header, map(str.strip, cells), strict=False))) for cells in reader
                    )
                    return [
                        (line, row.get(file, ""), row.get("decision", ""), row.get(scene, "")) for line, row in rows
                    ]
    except (UnicodeError, csv.Error) as error:
        raise HldataError(f"{path} is not CSV in UTF-8. Save it again as 'CSV UTF-8'.") from error
    if text.strip():
        raise HldataError(f"{path} has no header. Save it as 'CSV UTF-8', with the first line: {HEADER.strip()}")
    return []


class _Names:
    """Finds the shot that a cell means: by its path or bare name, in any letter case, or by its scene's id."""

    def __init__(self, entries: list[Entry]) -> None:
        self._exact = {entry.name: entry for entry in entries}
        self._loose = defaultdict(list)
        for entry in entries:
            for name in {entry.name.casefold(), entry.name.rpartition("/")[2].casefold()}:
                self._loose[name].append(entry)

    def checksum(self, cell: str) -> str:
        # A leading apostrophe is how a spreadsheet keeps a name such as =1+1.jpg as text.
        for name in (cell, cell.removeprefix("'").replace("\\", "/").removeprefix("./")):
            if found := [self._exact[name]] if name in self._exact else self._loose.get(name.casefold()):
                break
        else:
            nearest = difflib.get_close_matches(cell, self._exact, 1)
            raise ValueError(f"no file is called {cell!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))
        if len({entry.checksum for entry in found}) > 1:
            raise ValueError(f"{cell!r} could be {found[0].name} or {found[1].name}. Give the folder too.")
        return found[0].checksum or ""


def read_decisions(path: Path, entries: list[Entry]) -> dict[str, Decision]:
    """The decisions, by the checksum of the shot that each is about."""
    rows = [row for row in _rows(path) if row[2] or row[3]] if path.exists() else []
    names, decisions = _Names(entries), dict[str, Decision]()
    moved = {file.casefold() for _, file, _, scene in rows if scene}
    scenes = {
        entry.scene_id: entry.checksum
        for entry in reversed(entries)
        if entry.shot and entry.name.casefold() not in moved
    }
    for line, file, said, scene in rows:
        if _bare(said) == "decision" or (file.startswith("#") and _bare(said) not in _VERDICTS):
            continue
        try:
            if _bare(said) not in _VERDICTS:
                raise ValueError(f"{said!r} is no decision. Write accept, reject, reference or move.")
            if _bare(said).startswith("move") and not scene:
                raise ValueError("move needs a scene. Give its id, or the name of any file in it.")
            checksum, verdict = names.checksum(file), _VERDICTS[_bare(said)]
            if not checksum and verdict != "reject":
                raise ValueError(f"{file} is not a usable photo, so it can't be kept. Take the row out.")
            joins = (scenes.get(scene.lower()) or names.checksum(scene)) if scene else None
            earlier = decisions.get(checksum, Decision())
            if (verdict and earlier.verdict not in (None, verdict)) or (joins and earlier.joins not in (None, joins)):
                raise ValueError(f"an earlier row says otherwise of {file}. Keep one of the two.")
        except ValueError as error:
            raise HldataError(f"{path}, line {line}: {error}") from None
        decisions[checksum] = Decision(verdict or earlier.verdict, joins or earlier.joins)
    return decisions
