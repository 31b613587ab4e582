"""`decisions.csv`: the author's last word on single shots, as edited in a spreadsheet or on the review page."""

import csv
import difflib
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from hldata.errors import HldataError
from hldata.release.folder import WORK, write_atomically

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
_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking a name such as =1+1.jpg for a formula, or a number."""
    return "'" + cell if re.match(r"[\s=+\-@#']|\d+(e\d+)?$", cell) else cell


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


class Names:
    """Finds the name that a cell means: by its path or bare name, in any letter case.

    `identities` tells names apart; those with the same identity are copies of one thing.
    """

    def __init__(self, identities: Mapping[str, object]) -> None:
        self._identities = identities
        self._loose = defaultdict(list)
        for name in identities:
            for loose in {name.casefold().strip(), name.rpartition("/")[2].casefold().strip()}:
                self._loose[loose].append(name)

    def matching(self, cell: str) -> list[str]:
        unquoted = cell.removeprefix("'")
        for name in (unquoted, cell, unquoted.replace("\\", "/").removeprefix("./")):
            if found := [name] if name in self._identities else self._loose.get(name.casefold().strip()):
                return found
        return []

    def find(self, cell: str) -> str:
        """Raises `ValueError` unless the cell means one thing."""
        if not (found := self.matching(cell)):
            nearest = difflib.get_close_matches(cell, self._identities, 1)
            raise ValueError(f"no file is called {cell!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))
        if len({self._identities[name] for name in found}) > 1:
            raise ValueError(f"{cell!r} could be {found[0]} or {found[1]}. Give the folder too.")
        return found[0]


@dataclass(frozen=True)
class Row:
    """`cells` are the sheet's own, so changing them changes it."""

    line: int
    file: str
    verdict: Verdict | None
    scene: str
    cells: list[str]

    @property
    def sample_id(self) -> str:
        """What `file` means in a synthetic release."""
        return self.file.removeprefix("'").lower()


class Sheet:
    """The file in a release's folder. Saving keeps its separator, title, further columns and other rows."""

    def __init__(self, root: Path) -> None:
        self.path = root / DECISIONS
        try:
            text = self.path.read_bytes().decode() if self.path.exists() else ""
            self._mark, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
            found = any(self._parse(text if text.strip() else HEADER, separator) for separator in ",;\t|")
        except (UnicodeError, csv.Error) as error:
            raise HldataError(f"{self.path} is not CSV in UTF-8. Save it again as 'CSV UTF-8'.") from error
        if not found:
            raise HldataError(
                f"{self.path} has no header. Save it as 'CSV UTF-8', with the first line: {HEADER.strip()}"
            )

    def _parse(self, text: str, separator: str) -> bool:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        self._separator, self._lines = separator, [(reader.line_num, cells) for cells in reader]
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

    def rows(self) -> Iterator[Row]:
        """The rows that decide something."""
        for line, cells in self._lines[self._first :]:
            file, said, scene = (
                cells[n].strip() if n is not None and n < len(cells) else ""
                for n in (self._file, self._decision, self._scene)
            )
            word = _bare(said)
            if not (said or scene) or word == "decision" or (file.startswith("#") and word not in _VERDICTS):
                continue
            if word not in _VERDICTS:
                raise self.error(line, f"{said!r} is no decision. Write accept, reject, reference or move.")
            if word.startswith("move") and not scene:
                raise self.error(line, "move needs a scene. Give its id, or the name of any file in it.")
            yield Row(line, file, _VERDICTS[word], scene, cells)

    def verdicts(self, names: Names) -> dict[str, Verdict]:
        """By name. Rows about anything else are passed over."""
        return {name: row.verdict for row in self.rows() if row.verdict for name in names.matching(row.file)}

    def decide(self, names: Names, verdicts: Mapping[str, Verdict | None]) -> None:
        """Set these names' verdicts; None takes one back."""
        unwritten = {name: verdict for name, verdict in verdicts.items() if verdict}
        for row in list(self.rows()):
            for name in verdicts.keys() & names.matching(row.file):
                unwritten.pop(name, None)
                if self._decision >= len(row.cells):
                    row.cells.extend([""] * (self._width - len(row.cells)))
                row.cells[self._decision] = verdicts[name] or ""
                if sum(bool(cell.strip()) for cell in row.cells) == 1:
                    self._drop(row)
        for name, verdict in unwritten.items():
            cells = [""] * self._width
            cells[self._file], cells[self._decision] = as_text(name), verdict
            self._lines.append((len(self._lines) + 1, cells))

    def forget(self, names: Names, gone: Set[str]) -> None:
        """Drop the rows that speak of the names `gone`."""

        def speaks_of_them(cells: list[str]) -> bool:
            return any(not gone.isdisjoint([*names.matching(cell.strip()), cell.strip().lower()]) for cell in cells)

        self._lines[self._first :] = [line for line in self._lines[self._first :] if not speaks_of_them(line[1])]

    def _drop(self, row: Row) -> None:
        self._lines = [line for line in self._lines if line[1] is not row.cells]

    def save(self) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=self._separator, lineterminator="\n").writerows(cells for _, cells in self._lines)
        (work := self.path.with_name(WORK)).mkdir(exist_ok=True)
        write_atomically(self.path, (self._mark + text.getvalue()).encode(), work)
