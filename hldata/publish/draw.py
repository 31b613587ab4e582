"""Draw exact numbers of samples. A choice only grows with its counts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

from hldata.errors import HldataError
from hldata.release.filters import matching
from hldata.release.identity import stable_id
from hldata.settings import DrawSettings

Row = dict[str, Any]
_COUNTS = ("pairs", "unlabelled")


@dataclass(frozen=True)
class Take:
    """How many to keep of the samples that meet the `conditions`. None keeps all."""

    conditions: list[str]
    pairs: int | None = None
    unlabelled: int | None = None
    name: str = ""
    """What to call those samples."""

    @classmethod
    def parse(cls, typed: str) -> Self:
        """From text such as `source=LSH,split=train,pairs=500`."""
        conditions, counts = [], {}
        for part in re.split(r"[,;](?=[^,;=]*=)", typed.strip(" ,;")):
            name, _, value = (each.strip() for each in part.partition("="))
            if name.lower() not in _COUNTS:
                conditions.append(part.strip())
            elif not value.isdecimal() or name.lower() in counts:
                raise HldataError(f"--take can't be {typed!r}: give {name.lower()} once, in digits, such as 1000.")
            else:
                counts[name.lower()] = int(value)
        if not counts:
            raise HldataError(f"--take {typed!r} has no count. Add pairs=N, unlabelled=N or both.")
        return cls(conditions, counts.get("pairs"), counts.get("unlabelled"), ",".join(conditions) or "all")


def by_scene(row: Row) -> str:
    return row["scene_id"]


def by_pair(row: Row) -> str:
    """Pairs then come from as many scenes as chance gives, while an unlabelled shot keeps its partners."""
    return row["id"] if row["reference_kind"] else row["scene_id"]


def draw(
    rows: Sequence[Row], takes: Sequence[Take], settings: DrawSettings, unit: Callable[[Row], str], notes: list[str]
) -> set[str]:
    """The ids to keep. A sample that no take counts is kept. `unit` names what is drawn together."""
    rows = sorted(rows, key=lambda row: (stable_id(settings.seed, unit(row)), row["id"]))
    kept, counted_by = {row["id"] for row in rows}, dict[str, Take]()
    for take in takes:
        offered = list(compress(rows, matching(rows, take.conditions)))
        for what, count in (("labelled", take.pairs), ("unlabelled", take.unlabelled)):
            if count is None:
                continue
            ids = [row["id"] for row in offered if bool(row["reference_kind"]) == (what == "labelled")]
            if rival := next((counted_by[each] for each in ids if each in counted_by), None):
                raise HldataError(
                    f"Some samples are counted both under {rival.name} and under {take.name}. Make the two differ."
                )
            if count > len(ids):
                shortfall = f"{take.name} has {len(ids)} {what} samples, not {count}."
                if settings.exact:
                    raise HldataError(f"{shortfall} Add some, ask for fewer, or give --no-exact.")
                notes.append(shortfall)
            counted_by |= dict.fromkeys(ids, take)
            kept.difference_update(ids[count:])
    return kept
