"""Choose samples by their columns, the user's own included."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from hldata.errors import HldataError
from hldata.release.facts import facts_in
from hldata.release.names import loosely
from hldata.release.scene_sheet import SPLIT, SPLIT_NAMES, column_name

COLUMNS = ["id", "scene_id", "subject_id", "source", "split", "kind", "grade", "reference_kind", "variant"]
"""The manifest's columns that can be filtered by."""
_LISTED = 12


def flat(row: dict[str, Any]) -> dict[str, Any]:
    """A row with its `facts` as columns."""
    return {name: value for name, value in row.items() if name != "facts"} | facts_in(row["facts"])


def text_of(value: object) -> str:
    is_missing = value is None or value != value  # pandas has NaN for it.
    return "" if is_missing else str(value)


def known_column(typed: str, rows: Iterable[dict[str, Any]]) -> str:
    known = dict.fromkeys(name for row in rows for name in row)
    if column_name(typed) not in known:
        raise HldataError(f"There is no column {typed.strip()!r}. Choose from: {', '.join(known)}.")
    return column_name(typed)


def matching(rows: Sequence[dict[str, Any]], conditions: Iterable[str]) -> list[bool]:
    """Whether each `flat` row meets the conditions, each `COLUMN=VALUE`. Of those on one column, any will do.

    A column or a value that no row has is taken for a typing error.
    """
    wanted = defaultdict[str, set[str]](set)
    for condition in conditions:
        typed, equals, value = condition.partition("=")
        if not equals:
            raise HldataError(f"{condition!r} is no condition. Give COLUMN=VALUE, such as kind=blur.")
        column = known_column(typed, rows)
        value = SPLIT_NAMES.get(loosely(value), value) if column == SPLIT else value
        values = {text_of(row.get(column)) for row in rows}
        if loosely(value) not in map(loosely, values):
            listed = ", ".join(sorted(values - {""})[:_LISTED])
            raise HldataError(f"No sample has the {column} {value.strip()!r}. There are: {listed}.")
        wanted[column].add(loosely(value))
    return [all(loosely(text_of(row.get(column))) in values for column, values in wanted.items()) for row in rows]
