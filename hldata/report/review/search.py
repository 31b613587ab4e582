"""Find shots by their names, and by any column of the tables or of `scenes.csv`."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from hldata.release.facts import facts_in
from hldata.release.filters import text_of
from hldata.release.names import loosely
from hldata.release.scene_sheet import SOURCE, SPLIT
from hldata.report.review.catalogue import Catalogue, Scene, Shot
from hldata.report.review.session import State

_OF_FILE = ("status", "reason", "setup", "scene_id", "subject_id", "split_group")
_OF_SAMPLE = ("kind", "grade", "reference_kind", "variant")
_NUMBERS = (
    "glare_area",
    "blur_radius",
    "clipped_share",
    "match",
    "letter_height",
    "print_under_glare",
    "width",
    "height",
)
_COMPARISON = re.compile(r"\s*([<>]=?|=?)\s*(\d*[.,]?\d+)\s*(%?)\s*")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NEARBY = 100
"""How many files before and after a scene are looked at for its neighbours."""
_MOST_CHOICES = 100
"""A column with more values is typed in, not chosen from."""


def values_of(state: State, shot: Shot) -> dict[str, str]:
    """The columns of `scenes.csv`, with the split and the source that it may overrule."""
    values = {SPLIT: shot.sample.get(SPLIT) or shot.file.split, SOURCE: shot.sample.get(SOURCE) or shot.file.source}
    values |= facts_in(shot.sample.get("facts"))
    if state.facts:
        values |= state.facts.values.get(shot.scene_id, {})
        values[SPLIT] = state.facts.pins.get(str(shot.file.subject_id), values[SPLIT])
    return {column: text for column, text in values.items() if text}


def _decision(state: State, shot: Shot) -> str:
    decision = state.plan.decision(shot)
    return decision.verdict or ("move" if decision.joins else "undecided")


def _reader(state: State, column: str) -> Callable[[Shot], object]:
    """A column of the user's comes first, should it have the name of one of the page's."""
    if column in own_columns(state):
        return lambda shot: values_of(state, shot).get(column)
    of_page: dict[str, Callable[[Shot], object]] = {
        "decision": lambda shot: _decision(state, shot),
        "doubt": lambda shot: shot.doubt.why,
        "folder": lambda shot: shot.name.rpartition("/")[0],
        "applied": lambda shot: "waiting" if state.plan.is_waiting(shot) else "changed" * (shot.id in state.changed),
    }
    if column in _OF_FILE:
        return lambda shot: getattr(shot.file, column) or shot.sample.get(column)
    return of_page.get(column, lambda shot: shot.sample.get(column))


def own_columns(state: State) -> list[str]:
    of_sheet = {column for values in state.facts.values.values() for column in values} if state.facts else set()
    return list(dict.fromkeys([SPLIT, SOURCE, *sorted(of_sheet | state.catalogue.stored_columns)]))


def columns(state: State) -> list[str]:
    applied = ["applied"] * state.catalogue.is_ingested
    first = ["decision", "status", "reason", "doubt", *applied, *own_columns(state), "folder"]
    return list(dict.fromkeys([*first, *_OF_SAMPLE, *_NUMBERS, *_OF_FILE]))


def choices(state: State, column: str) -> dict[str, Any]:
    """A column's commonest values, each with its number of shots, and whether those are all."""
    if column in _NUMBERS:
        return {"values": [], "isNumber": True, "areAll": False}
    counts = Counter(map(text_of, map(_reader(state, column), state.catalogue.shots.values())))
    return {"values": counts.most_common(_MOST_CHOICES), "isNumber": False, "areAll": len(counts) <= _MOST_CHOICES}


def neighbours(catalogue: Catalogue, scene: Scene) -> list[str]:
    """The ids of the scenes that its shots may belong in: those of its split group, then the nearest by file name."""
    shots = list(catalogue.shots.values())  # In the ledger's order, which is by name.
    own = [number for number, shot in enumerate(shots) if shot.scene_id == scene.id]
    group = scene.shots[0].file.split_group
    related = [shot for shot in shots if group and shot.file.split_group == group]
    places = (place for step in range(1, _NEARBY) for number in own for place in (number - step, number + step))
    nearby = [shots[place] for place in places if 0 <= place < len(shots)]
    return list(dict.fromkeys(shot.scene_id for shot in related + nearby))


def _meets(value: Any, wanted: str) -> bool:
    """`wanted` is a text, or a comparison such as `> 0.1` or `<5%`. A plain number holds to its last digit."""
    if isinstance(value, int | float) and (found := _COMPARISON.fullmatch(wanted)):
        sign, digits, percent = found[1], found[2].replace(",", "."), found[3]
        value *= 100 if percent else 1
        if sign in _OPERATORS:
            return bool(_OPERATORS[sign](value, float(digits)))
        return round(value, len(digits.partition(".")[2])) == float(digits)
    return loosely(text_of(value)) == loosely(wanted)


def found(state: State, text: str, conditions: Iterable[tuple[str, str]]) -> list[list[Shot]]:
    """By scene, the shots that have each word of `text` in their name or ids, and meet the conditions.

    Of a column's values any will do, and of its comparisons all must hold.
    """
    shots = [shot for scene in state.catalogue.scenes.values() for shot in scene.shots]
    for word in loosely(text).split():
        names = state.catalogue.file_names
        shots = [s for s in shots if word in names[s.id] or word in (s.id, s.scene_id, s.file.subject_id)]
    by_column = defaultdict(list)
    for column, value in conditions:
        by_column[column].append(value)
    for column, values in by_column.items():
        read, enough = _reader(state, column), all if column in _NUMBERS else any
        shots = [shot for shot in shots if enough(_meets(read(shot), value) for value in values)]
    scenes = defaultdict(list)
    for shot in shots:
        scenes[shot.scene_id].append(shot)
    return list(scenes.values())
