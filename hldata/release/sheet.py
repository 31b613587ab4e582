"""`decisions.csv` as a file, as a spreadsheet or the review page saves it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from hldata.release.csv_file import SEPARATORS, CsvFile, as_text, bare

DECISIONS = "decisions.csv"
HEADER = "source_file,decision,scene\n"

Verdict: TypeAlias = Literal["accept", "reject", "reference"]
_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(("accept", "accepted", "keep"), "accept"),
    **dict.fromkeys(("reject", "rejected"), "reject"),
    **dict.fromkeys(("reference", "makereference", "ref"), "reference"),
}
_MOVES = ("move", "movetoscene")
_FILE_COLUMNS = ("sourcefile", "file", "filename")
_WORDS = (*_VERDICTS, *_MOVES)
_NAME = r"(?:\.[a-z]\w{2,3}|[0-9a-f]{16})"
"""The end of a file's name, or an id."""
_NAME_AND_DECISION = re.compile(rf"{_NAME}\W+(?:{'|'.join(_WORDS)})\b", re.IGNORECASE)
_SWALLOWED_ROW = re.compile(rf"\n.*{_NAME}\"?\s*[{SEPARATORS}]", re.IGNORECASE)


def _is_header(cells: list[str]) -> bool:
    return "decision" in cells and any(name in cells for name in _FILE_COLUMNS)


def _is_name(cell: str) -> bool:
    return bool(re.search(rf"{_NAME}$", cell.strip(), re.IGNORECASE))


@dataclass(frozen=True, eq=False)
class Row:
    """A row that names something. With neither a verdict nor a scene, it is only a note."""

    line: int
    file: str
    verdict: Verdict | None
    scene: str
    cells: list[str]
    """The sheet's own, so changing them changes it."""

    @property
    def is_note(self) -> bool:
        return not (self.verdict or self.scene)


class Sheet(CsvFile):
    def __init__(self, root: Path) -> None:
        super().__init__(root, DECISIONS, HEADER, _is_header)
        self._header = header = list(map(bare, self._lines[self._first - 1][1]))
        self._width, self._decision = len(header), header.index("decision")
        self._file = next(header.index(name) for name in _FILE_COLUMNS if name in header)
        self._scene = next((header.index(name) for name in ("scene", "sceneid") if name in header), None)

    def rows(self) -> list[Row]:
        """Raises for a line that may hold a decision which is in no row."""
        for line, cells in self._lines:
            if any(map(_SWALLOWED_ROW.search, cells)):
                raise self.error(line, "a quotation mark is not closed, so the rows below are part of this one.")
        for line, cells in self._lines[: self._first - 1]:
            filled = [cell for cell in cells if cell.strip()]
            has_two_cells = len(filled) > 1 and (bare(filled[1]) in _WORDS or _is_name(filled[0]))
            if has_two_cells or any(map(_NAME_AND_DECISION.search, filled)):
                raise self.error(line, "this looks like a decision, but is not below the header. Move it there.")
        if self._header.count("decision") > 1:
            raise self.error(self._lines[self._first - 1][0], "there are two decision columns. Keep one.")
        rows = (self._row(line, cells) for line, cells in self._lines[self._first :])
        return [row for row in rows if row]

    def _row(self, line: int, cells: list[str]) -> Row | None:
        columns = (self._file, self._decision, self._scene)
        file, said, scene = (cells[n].strip() if n is not None and n < len(cells) else "" for n in columns)
        word = bare(said)
        is_comment = file.startswith("#") and word not in _WORDS
        if is_comment or word == "decision" or not "".join(cells).strip():
            return None
        if _NAME_AND_DECISION.search(file) and not said:
            raise self.error(line, f"the row is one cell. Put {self.separator!r} between its cells, without quotes.")
        if self._has_stray_decision(cells, has_own=bool(said)):
            raise self.error(line, "a decision stands in another column. Put each in a row of its own, as the header.")
        if said and word not in _WORDS:
            raise self.error(line, f"{said!r} is no decision. Write accept, reject, reference or move.")
        if word in _MOVES and not scene:
            raise self.error(line, "move needs a scene. Give its id, or the name of any file in it.")
        return Row(line, file, _VERDICTS.get(word), scene, cells) if file or said or scene else None

    def _has_stray_decision(self, cells: list[str], *, has_own: bool) -> bool:
        """Whether the row's decision has slipped into another column, or a second row follows on its line."""
        for column, cell in enumerate(cells):
            is_ledgers = self._header[column : column + 1] == ["status"]  # In a sheet made from files.parquet.
            if column != self._decision and not is_ledgers and bare(cell) in _WORDS:
                follows_a_name = column > 0 and column - 1 != self._file and _is_name(cells[column - 1])
                if follows_a_name or not has_own:
                    return True
        return False

    def add(self, name: str, verdict: Verdict) -> None:
        cells = [""] * self._width
        cells[self._file], cells[self._decision] = as_text(name), verdict
        self._append(cells)

    def set_verdict(self, row: Row, verdict: Verdict | None) -> None:
        """A row that is left with only its name is dropped."""
        if self._decision >= len(row.cells):
            row.cells.extend([""] * (self._width - len(row.cells)))
        row.cells[self._decision] = verdict or ""
        if sum(bool(cell.strip()) for cell in row.cells) == 1:
            self.drop(row)

    def drop(self, row: Row) -> None:
        self._remove(row.cells)

    def erase(self, is_secret: Callable[[str], bool]) -> None:
        """Empty such cells, except the rows' own names. A move to an erased scene goes with it."""
        for row in self.rows():
            for column, cell in enumerate(row.cells):
                if column not in (self._file, self._decision) and is_secret(cell.strip()):
                    row.cells[column] = ""
                    if column == self._scene:
                        self.set_verdict(row, row.verdict)
