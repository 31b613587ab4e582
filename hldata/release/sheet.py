"""`decisions.csv` as a file, as a spreadsheet or the review page saves it."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from hldata.errors import HldataError
from hldata.outputs import current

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
_SEPARATORS = ",;\t|"
_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
_LIKE_A_DECISION = re.compile(
    rf"(\.\w{{3,4}}|[0-9a-f]{{16}})\W+({'|'.join([*_VERDICTS, *_MOVES])})\W*([{_SEPARATORS}]|$)",
    re.IGNORECASE | re.MULTILINE,
)
"""A file's name or an id, and then a decision."""


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking a name such as =1+1.jpg for a formula, or a number."""
    return "'" + cell if re.match(r"[\s=+\-@#']|\d+(e\d+)?$", cell) else cell


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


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


class Sheet:
    """Saving keeps the file's separator, title, further columns and other rows."""

    def __init__(self, root: Path) -> None:
        self.path = root / DECISIONS
        newest = current(root, DECISIONS)
        self.exists = newest.exists()
        try:
            text = newest.read_bytes().decode() if self.exists else ""
            self._mark, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
            self.is_blank = not text.strip()
            found = any(self._parse(HEADER if self.is_blank else text, separator) for separator in _SEPARATORS)
        except (UnicodeError, csv.Error) as error:
            raise HldataError(f"{self.path} is not CSV in UTF-8. Save it again as 'CSV UTF-8'.") from error
        if not found:
            raise HldataError(
                f"{self.path} has no header. Save it as 'CSV UTF-8', with the first line: {HEADER.strip()}"
            )

    def _parse(self, text: str, separator: str) -> bool:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        self._separator, self._lines, first_line = separator, [], 1
        for cells in reader:
            self._lines.append((first_line, cells))
            first_line = reader.line_num + 1
        for place, (_, cells) in enumerate(self._lines):
            header = [_bare(cell) for cell in cells]
            file = next((name for name in _FILE_COLUMNS if name in header), None)
            if file and "decision" in header:
                self._first, self._width = place + 1, len(header)
                self._file, self._decision = header.index(file), header.index("decision")
                self._scene = next((header.index(name) for name in ("scene", "sceneid") if name in header), None)
                return True
        return False

    def error(self, line: int, problem: object) -> HldataError:
        return HldataError(f"{self.path}, line {line}: {problem}")

    def rows(self) -> list[Row]:
        """Raises for a line that may hold a decision which is in no row."""
        for line, cells in self._lines[: self._first]:
            if _LIKE_A_DECISION.search(self._separator.join(cells)):
                raise self.error(line, "this looks like a decision, but is not below the header. Move it there.")
        rows = (self._row(line, cells) for line, cells in self._lines[self._first :])
        return [row for row in rows if row]

    def _row(self, line: int, cells: list[str]) -> Row | None:
        columns = (self._file, self._decision, self._scene)
        file, said, scene = (cells[n].strip() if n is not None and n < len(cells) else "" for n in columns)
        word = _bare(said)
        is_comment = file.startswith("#") and word not in (*_VERDICTS, *_MOVES)
        if is_comment or word == "decision" or not "".join(cells).strip():
            return None
        others = [cell for n, cell in enumerate(cells) if n not in columns]
        if any("\n" in cell and _LIKE_A_DECISION.search(cell) for cell in cells):
            raise self.error(line, "a quotation mark is not closed, so the rows below are part of this one. Close it.")
        if _LIKE_A_DECISION.search(file) and not said:
            raise self.error(line, f"the row is one cell. Put {self._separator!r} between its cells, without quotes.")
        is_shifted = not said and any(_bare(cell) in _VERDICTS for cell in others)
        if is_shifted or _LIKE_A_DECISION.search(self._separator.join(others)):
            raise self.error(line, "a decision stands in another column. Put each in a row of its own, as the header.")
        if said and word not in (*_VERDICTS, *_MOVES):
            raise self.error(line, f"{said!r} is no decision. Write accept, reject, reference or move.")
        if word in _MOVES and not scene:
            raise self.error(line, "move needs a scene. Give its id, or the name of any file in it.")
        return Row(line, file, _VERDICTS.get(word), scene, cells) if file or said or scene else None

    def add(self, name: str, verdict: Verdict) -> None:
        cells = [""] * self._width
        cells[self._file], cells[self._decision] = as_text(name), verdict
        self._lines.append((len(self._lines) + 1, cells))

    def set_verdict(self, row: Row, verdict: Verdict | None) -> None:
        """A row that is left with only its name is dropped."""
        if self._decision >= len(row.cells):
            row.cells.extend([""] * (self._width - len(row.cells)))
        row.cells[self._decision] = verdict or ""
        if sum(bool(cell.strip()) for cell in row.cells) == 1:
            self.drop(row)

    def drop(self, row: Row) -> None:
        self._lines = [line for line in self._lines if line[1] is not row.cells]

    def erase(self, is_secret: Callable[[str], bool]) -> None:
        """Empty such cells, except the rows' own names. A move to an erased scene goes with it."""
        for row in self.rows():
            for column, cell in enumerate(row.cells):
                if column not in (self._file, self._decision) and is_secret(cell.strip()):
                    row.cells[column] = ""
                    if column == self._scene:
                        self.set_verdict(row, row.verdict)

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self._separator, lineterminator="\n").writerows(cells for _, cells in self._lines)
        return (self._mark + text.getvalue()).encode()
