"""What the rows of `scenes.csv` say of each scene. They count from the moment they are saved."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Self

from hldata.errors import HldataError
from hldata.release.pins import find_pins
from hldata.release.reader import Release
from hldata.release.scene_names import FORMER_FOLDER, Meaning, SceneNames
from hldata.release.scene_sheet import PERSONAL_DATA, SOURCE, SPLIT, SceneRow, SceneSheet

COLUMNS = ["scene_id", "subject_id", "split", "source", "facts"]
"""What `Facts.applied` needs of a manifest's row."""


def facts_in(stored: object) -> dict[str, str]:
    """The user's columns, from a sample's `facts`."""
    return json.loads(stored) if isinstance(stored, str) else {}


def fact_columns(stored: Iterable[object]) -> list[str]:
    """The names of the user's columns that any of these samples has."""
    return sorted({name for each in set(stored) for name in facts_in(each)})


class Facts:
    """`values` are the columns by a scene's id, and `pins` the splits by a subject's.

    Raises, with their lines, for rows that are unclear or at odds.
    """

    def __init__(self, sheet: SceneSheet, names: SceneNames) -> None:
        self._sheet, self._names = sheet, names
        for line, name in sheet.names_outside_rows():
            if names.clear_meaning("scene", name) and (names.is_id(name) or "." in name):
                advice = "Put its row below the header, and close any quotation mark before it."
                raise sheet.error(line, f"{name} is in no row of its own. {advice}")
        self._meanings = [(row, self._meaning(row)) for row in sheet.rows() if row.values or row.names[1:]]
        self.values = self._values()
        self.pins = {subject: pin.split for subject, pin in find_pins(sheet, names, self._meanings).items()}

    @classmethod
    def of(cls, release: Release) -> Self:
        sheet = SceneSheet(release.path)
        is_used = sheet.rows() or sheet.names_outside_rows()
        return cls(sheet, SceneNames.of(release) if is_used else SceneNames([], [], release.header))

    def _meaning(self, row: SceneRow) -> Meaning:
        for key, name in row.names[1:]:
            if not self._names.is_id(name) and not self._names.clear_meaning(key, name):
                advice = f"If the column holds values of your own, give it another title, such as {key}_type."
                raise self._sheet.error(row.line, f"{name!r} is no {key} of this release. {advice}")
        try:
            return self._names.meaning(*row.names[0])
        except HldataError as error:
            raise self._sheet.error(row.line, error) from None

    def _said(self, row: SceneRow, meaning: Meaning) -> Iterator[tuple[str, str, int]]:
        """Scene, column and rank. Personal data is cleared for a whole subject."""
        names = self._names
        for column in row.values.keys() - {SPLIT}:
            for scene, rank in meaning.ranks.items():
                scenes = names.scenes_of[names.subjects[scene]] if column == PERSONAL_DATA else [scene]
                yield from ((each, column, rank) for each in scenes)

    def _values(self) -> dict[str, dict[str, str]]:
        said = [(*each, row) for row, meaning in self._meanings for each in self._said(row, meaning)]
        deciding: dict[tuple[str, str], tuple[int, SceneRow]] = {}
        values = defaultdict[str, dict[str, str]](dict)
        for scene, column, rank, row in sorted(said, key=lambda each: -each[2]):
            highest, first = deciding.setdefault((scene, column), (rank, row))
            if rank == highest != FORMER_FOLDER and first.values[column] != row.values[column]:
                why = f"both mean the scene {scene}. Keep one, or add a row for it."
                raise self._sheet.clash(first, row, column, why)
            values[scene][column] = first.values[column]
        return dict(values)

    def __bool__(self) -> bool:
        return bool(self.values or self.pins)

    def applied(self, row: dict[str, Any]) -> dict[str, Any]:
        """A manifest's row, with its `split`, `source` and `facts` as the sheet has them."""
        own = facts_in(row["facts"]) | self.values.get(row["scene_id"], {})
        source = own.pop(SOURCE, row["source"])
        facts = json.dumps(own, ensure_ascii=False, sort_keys=True) if own else None
        return row | {"split": self.pins.get(row["subject_id"], row["split"]), "source": source, "facts": facts}

    def applied_to_table(self, table: Any) -> Any:
        """The same for an Arrow table that has the `COLUMNS`."""
        import pyarrow as pa

        rows = list(map(self.applied, table.select(COLUMNS).to_pylist())) if self else []
        for name in ("split", "source", "facts") if rows else ():
            column = pa.array([row[name] for row in rows], pa.string())
            table = table.set_column(table.schema.get_field_index(name), name, column)
        return table
