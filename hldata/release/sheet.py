"""`decisions.csv` as a file, as a spreadsheet or the review page saves it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from hldata.imaging.geometry import Box
from hldata.release.csv_file import SEPARATORS, CsvFile, as_text, bare

DECISIONS = "decisions.csv"
HEADER = "source_file,decision,scene\n"
DECISION, SCENE, SAME_SUBJECT, WINDOW = "decision", "scene", "same_subject_as", "window_px"
"""The last two have titles that a user's own column of notes would not have."""

Verdict: TypeAlias = Literal["accept", "reject", "reference"]
_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(("accept", "accepted", "keep"), "accept"),
    **dict.fromkeys(("reject", "rejected"), "reject"),
    **dict.fromkeys(("reference", "makereference", "ref"), "reference"),
}
_MOVES = ("move", "movetoscene")
_FILE_COLUMNS = ("sourcefile", "file", "filename", "photoid", "sampleid", "id")
"""The first that a sheet has names its rows, since beside a file's name an `id` may be the user's own."""
_WORDS = (*_VERDICTS, *_MOVES)
_NAME = r"(?:\.[a-z]\w{2,3}|[0-9a-f]{16})"
"""The end of a file's name, or an id."""
_NAME_AND_DECISION = re.compile(rf"{_NAME}\W+(?:{'|'.join(_WORDS)})\b", re.IGNORECASE)
_SWALLOWED_ROW = re.compile(rf"\n.*{_NAME}\"?\s*[{SEPARATORS}]", re.IGNORECASE)
_GEOMETRY = re.compile(r"'?([1-9]\d{0,5}) *[x×] *([1-9]\d{0,5}) *\+ *(\d{1,6}) *\+ *(\d{1,6})", re.IGNORECASE)


def geometry(box: Box) -> str:
    """A box as `WIDTHxHEIGHT+LEFT+TOP`, which no spreadsheet takes for a number."""
    left, top, right, bottom = box
    return f"{right - left}x{bottom - top}+{left}+{top}"


def _is_header(cells: list[str]) -> bool:
    return "decision" in cells and any(name in cells for name in _FILE_COLUMNS)


def _is_name(cell: str) -> bool:
    return bool(re.search(rf"{_NAME}$", cell.strip(), re.IGNORECASE))


@dataclass(frozen=True, eq=False)
class Row:
    """A row that names something. If it decides nothing, it is only a note."""

    line: int
    file: str
    verdict: Verdict | None
    scene: str
    same_subject: str
    window: Box | None
    cells: list[str]
    """The sheet's own, so changing them changes it."""

    @property
    def reshapes(self) -> bool:
        """Whether it says something that only a photo in a scene can follow."""
        return bool(self.scene or self.same_subject or self.window or self.verdict == "reference")

    @property
    def is_note(self) -> bool:
        return not (self.verdict or self.reshapes)


class Sheet(CsvFile):
    def __init__(self, root: Path) -> None:
        super().__init__(root, DECISIONS, HEADER, _is_header)
        self._header = header = list(map(bare, self._lines[self._first - 1][1]))
        self._decision = header.index(DECISION)
        self._file = next(header.index(name) for name in _FILE_COLUMNS if name in header)
        titles = [("scene_id", SCENE), *((each, each) for each in (DECISION, SCENE, SAME_SUBJECT, WINDOW))]
        self._places = {column: header.index(bare(title)) for title, column in titles if bare(title) in header}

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
        columns = (self._file, *map(self._places.get, (DECISION, SCENE, SAME_SUBJECT, WINDOW)))
        file, said, scene, same, window = (
            cells[n].strip() if n is not None and n < len(cells) else "" for n in columns
        )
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
        row = Row(line, file, _VERDICTS.get(word), scene, same, self._box(line, window) if window else None, cells)
        return row if file or not row.is_note else None

    def _box(self, line: int, cell: str) -> Box:
        if not (found := _GEOMETRY.fullmatch(cell)):
            raise self.error(line, f"{cell!r} is no window. Write WIDTHxHEIGHT+LEFT+TOP, such as 2048x1408+900+650.")
        width, height, left, top = map(int, found.groups())
        return left, top, left + width, top + height

    def _has_stray_decision(self, cells: list[str], *, has_own: bool) -> bool:
        """Whether the row's decision has slipped into another column, or a second row follows on its line."""
        for column, cell in enumerate(cells):
            is_ledgers = self._header[column : column + 1] == ["status"]  # In a sheet made from files.parquet.
            if column != self._decision and not is_ledgers and bare(cell) in _WORDS:
                follows_a_name = column > 0 and column - 1 != self._file and _is_name(cells[column - 1])
                if follows_a_name or not has_own:
                    return True
        return False

    def add(self, name: str) -> Row:
        """A row that is still to be filled."""
        cells = [""] * len(self._header)
        cells[self._file] = as_text(name)
        self._append(cells)
        return Row(self._lines[-1][0], name, None, "", "", None, cells)

    def _place_of(self, column: str) -> int:
        """A column that is lacking is added to the right of all cells, since some may have no title."""
        if column not in self._places:
            self._places[column] = max(len(cells) for _, cells in self._lines)
            for titles, title in ((self._lines[self._first - 1][1], column), (self._header, bare(column))):
                titles += [""] * (self._places[column] - len(titles)) + [title]
        return self._places[column]

    def fill(self, row: Row, texts: Mapping[str, str]) -> None:
        """Write a row's cells, by column. A row that is left with only its name is dropped."""
        cells = row.cells
        places = {self._place_of(column): text for column, text in texts.items() if text or column in self._places}
        cells.extend([""] * (len(self._header) - len(cells)))
        for place, text in places.items():
            cells[place] = as_text(text)
        has_scene = SCENE in self._places and cells[self._places[SCENE]].strip()
        if bare(cells[self._decision]) in ("", *_MOVES):
            cells[self._decision] = "move" if has_scene else ""
        if sum(bool(cell.strip()) for cell in cells) == 1:
            self.drop(row)

    def drop(self, row: Row) -> None:
        self._remove(row.cells)

    def erase(self, is_secret: Callable[[str], bool]) -> None:
        """Empty such cells, except the rows' own names. A move to an erased scene goes with it."""
        for row in self.rows():
            for column, cell in enumerate(row.cells):
                if column not in (self._file, self._decision) and is_secret(cell.strip()):
                    row.cells[column] = ""
                    if column in self._places.values():
                        self.fill(row, {})
