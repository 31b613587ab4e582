"""`scenes.csv` as a file: the user's own columns, for scenes, subjects and folders."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, TypeAlias

from hldata.errors import HldataError
from hldata.release.csv_file import SEPARATORS, CsvFile, as_text, bare
from hldata.release.names import loosely
from hldata.release.schema import Sample

SCENES = "scenes.csv"
SPLIT, SOURCE, TRANSCRIPT, PERSONAL_DATA = "split", "source", "transcript", "personal_data"
CLEARED = "cleared"
HEADER = f"scene,{SOURCE},{SPLIT},{TRANSCRIPT},{PERSONAL_DATA}\n"

Key: TypeAlias = Literal["scene", "subject", "folder"]
_KEYS: dict[str, Key] = {
    **dict.fromkeys(("scene", "sceneid", "sourcefile", "file", "filename", "id"), "scene"),
    **dict.fromkeys(("subject", "subjectid"), "subject"),
    "folder": "folder",
}
"""The columns that say what a row is about, the narrowest first."""
_TAKEN = {field.name for field in fields(Sample)} - {SPLIT, SOURCE} | {"release", "pairs", "unlabelled"}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_CHOICES = {SPLIT: SPLIT_NAMES, PERSONAL_DATA: dict.fromkeys((CLEARED, "clear"), CLEARED)}


def column_name(title: str) -> str:
    """`Light source` is `light_source`."""
    name = re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", title).casefold()).strip("_")
    return PERSONAL_DATA if bare(name) == bare(PERSONAL_DATA) else name


def _is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and not _KEYS.keys().isdisjoint(cells)


def _typed(cell: str) -> str:
    """Without the apostrophe that `as_text` adds."""
    text = unicodedata.normalize("NFC", cell.strip())
    return text[1:] if as_text(text[1:]) == text else text


def _with_plain_spaces(text: str) -> str:
    """Pasted text has no-break spaces, which would make two values of one."""
    return re.sub(r"[^\S\n]+", " ", text)


@dataclass(frozen=True, eq=False)
class SceneRow:
    """It is about the first of its `names`. `values` are its filled cells, by column."""

    line: int
    names: list[tuple[Key, str]]
    values: dict[str, str]
    cells: list[str]
    """The sheet's own, so changing them changes it."""


class SceneSheet(CsvFile):
    """A column whose title starts with `_` is private, and is not read."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, SCENES, HEADER, _is_header)
        self._header_line, self._titles = self._lines[self._first - 1]
        self._keys, self._columns = list[tuple[int, Key]](), dict[str, int]()
        for place, title in enumerate(self._titles):
            self._take_column(place, title)
        self._keys.sort(key=lambda key: list(_KEYS).index(bare(self._titles[key[0]])))
        if not self._keys:
            raise self.error(self._header_line, "no column is called scene, subject or folder. Add one.")

    def _take_column(self, place: int, title: str) -> None:
        name = column_name(title)
        if title.strip().startswith("_") or not name:
            return
        if bare(title) in _KEYS:
            self._keys.append((place, _KEYS[bare(title)]))
        elif name in _TAKEN or re.search("file_names?$", name):  # Hugging Face takes these for images.
            advice = f"Give it another name, or call it _{name} to keep it private."
            raise self.error(self._header_line, f"hldata has a column {title!r} of its own. {advice}")
        elif self._columns.setdefault(name, place) != place:
            raise self.error(self._header_line, f"there are two columns {name}. Keep one.")

    def rows(self) -> list[SceneRow]:
        """Raises for a value that is unclear, or in no column. Values that differ only in letter case are made one."""
        if self._has_open_quote():
            raise self.error(self._lines[-1][0], "a quotation mark is not closed. Close it, or take it out.")
        rows = [row for line, cells in self._lines[self._first :] if (row := self._row(line, cells))]
        spellings: dict[tuple[str, str], str] = {}
        for row in rows:
            for column in row.values.keys() - {TRANSCRIPT}:
                row.values[column] = spellings.setdefault((column, row.values[column].casefold()), row.values[column])
        return rows

    def _has_open_quote(self) -> bool:
        """The last cell then runs on to the end of the file."""
        last = self._lines[-1][1][-1:]
        return bool(last and last[0] and self._text.replace("\r\n", "\n").replace('""', '"').endswith(f'"{last[0]}'))

    def names_outside_rows(self) -> list[tuple[int, str]]:
        """With its line, what would be a row's name if it stood below the header, or outside another row's cell."""
        above = [(line, cells[0]) for line, cells in self._lines[: self._first - 1] if any(cells[1:])]
        line_start = re.compile(rf"\n([^\n{self.separator}]+)[{self.separator}]")
        cells = ((line, cell) for line, cells in self._lines for cell in cells)
        return above + [(line, name) for line, cell in cells for name in line_start.findall(cell)]

    def _row(self, line: int, cells: list[str]) -> SceneRow | None:
        filled = {place: _typed(cell) for place, cell in enumerate(cells) if cell.strip()}
        is_comment = len(filled) == 1 and cells[0].startswith("#")
        if not filled or is_comment or list(map(bare, cells)) == list(map(bare, self._titles)):
            return None
        if stray := [place for place in filled if not "".join(self._titles[place : place + 1]).strip()]:
            advice = f"Give its column a title, or put quotes around a value that holds {self.separator!r}."
            raise self.error(line, f"{filled[stray[0]]!r} is in no column. {advice}")
        names = [(key, filled[place]) for place, key in self._keys if place in filled]
        values = {
            column: _with_plain_spaces(filled[place]) for column, place in self._columns.items() if place in filled
        }
        if len(filled) == 1 and names and re.search(f"[{SEPARATORS}]", names[0][1]):
            raise self.error(line, f"the row is one cell. Put {self.separator!r} between its cells, without quotes.")
        if values and not names:
            raise self.error(line, "the row names no scene, subject or folder. Name one, or write * for all.")
        for column in values.keys() & _CHOICES.keys():
            if bare(values[column]) not in _CHOICES[column]:
                choices = ", ".join(dict.fromkeys(_CHOICES[column].values()))
                raise self.error(line, f"{column} can't be {values[column]!r}. Write {choices}, or leave it empty.")
            values[column] = _CHOICES[column][bare(values[column])]
        return SceneRow(line, names, values, cells) if names else None

    def clash(self, one: SceneRow, other: SceneRow, column: str, why: str) -> HldataError:
        first, second = sorted((one, other), key=lambda row: row.line)
        said = " and ".join(f"{row.names[0][1]} has {column} {row.values[column]!r}" for row in (first, second))
        return HldataError(f"{self.path}, lines {first.line} and {second.line}: {said}, but {why}")

    def _place_of(self, title: str) -> int:
        """A new column is added."""
        if column_name(title) not in self._columns and bare(title) not in _KEYS:
            self._titles.append(column_name(title))
            self._take_column(len(self._titles) - 1, self._titles[-1])
        if column_name(title) not in self._columns:
            raise self.error(self._header_line, f"{title!r} can't be a column of values. Give it another name.")
        return self._columns[column_name(title)]

    def _new_row(self, name: str) -> list[str]:
        if self._keys[0][1] != "scene":
            self._titles.append("scene")
            self._keys.insert(0, (len(self._titles) - 1, "scene"))
        cells = [""] * self._keys[0][0] + [as_text(name)]
        self._append(cells)
        return cells

    def set_values(self, changes: Mapping[str, Mapping[str, str | None]]) -> None:
        """By a row's name, its new values. None empties a cell, and a row that is left with only its name goes."""
        rows: dict[str, list[list[str]]] = {}
        for row in self.rows():
            rows.setdefault(loosely(row.names[0][1]), []).append(row.cells)
        for name, values in changes.items():
            places = {self._place_of(title): value for title, value in values.items()}
            for cells in rows.get(loosely(name)) or [self._new_row(name)]:
                cells.extend([""] * (len(self._titles) - len(cells)))
                for place, value in places.items():
                    cells[place] = as_text((value or "").strip())
                if sum(bool(cell.strip()) for cell in cells) == 1:
                    self._remove(cells)

    def drop(self, row: SceneRow) -> None:
        self._remove(row.cells)
