"""A CSV file in a release, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from hldata.errors import HldataError
from hldata.outputs import current

SEPARATORS = ",;\t|"
_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking a name such as =1+1.jpg for a formula, or a number."""
    return "'" + cell if re.match(r"[\s=+\-@#']|\d+(e\d+)?$", cell) else cell


def bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


class CsvFile:
    """Saving keeps the file's separator, title, further columns and other rows.

    `_lines` are all its rows, each with its line number. Those from `_first` on lie below the header.
    """

    def __init__(self, root: Path, name: str, header: str, is_header: Callable[[list[str]], bool]) -> None:
        """A file that is missing or empty has only the `header`. `is_header` is given a row's `bare` cells."""
        self.path = root / name
        newest = current(root, name)
        self.exists = newest.exists()
        try:
            text = newest.read_bytes().decode() if self.exists else ""
            self._mark, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
            self.is_blank = not text.strip()
            self._text = header if self.is_blank else text
            found = any(self._parse(separator, is_header) for separator in SEPARATORS)
        except (UnicodeError, csv.Error) as error:
            raise HldataError(f"{self.path} is not CSV in UTF-8. Save it again as 'CSV UTF-8'.") from error
        if not found:
            raise HldataError(
                f"{self.path} has no header. Save it as 'CSV UTF-8', with the first line: {header.strip()}"
            )

    def _parse(self, separator: str, is_header: Callable[[list[str]], bool]) -> bool:
        reader = csv.reader(io.StringIO(self._text, newline=None), delimiter=separator, skipinitialspace=True)
        self.separator, self._lines, first_line = separator, list[tuple[int, list[str]]](), 1
        for cells in reader:
            self._lines.append((first_line, cells))
            first_line = reader.line_num + 1
        for place, (_, cells) in enumerate(self._lines):
            if is_header(list(map(bare, cells))):
                self._first = place + 1
                return True
        return False

    def error(self, line: int, problem: object) -> HldataError:
        return HldataError(f"{self.path}, line {line}: {problem}")

    def _append(self, cells: list[str]) -> None:
        self._lines.append((self._lines[-1][0] + 1, cells))

    def _remove(self, cells: list[str]) -> None:
        self._lines = [line for line in self._lines if line[1] is not cells]

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator="\n").writerows(cells for _, cells in self._lines)
        return (self._mark + text.getvalue()).encode()
