"""Refuse a change that would drop targets or move subjects between splits, unless it is asked for outright."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from hldata.errors import LossError
from hldata.release.schema import Split

COLUMNS = ["id", "scene_id", "subject_id", "split", "target", "reference_kind", "variant"]
"""What a forecast may read of a released sample."""


@dataclass(frozen=True, slots=True)
class Fate:
    """What a released sample is to become."""

    split: Split
    has_target: bool


def refuse_losses(
    released: Iterable[dict[str, Any]], fate_of: Callable[[dict[str, Any]], Fate | None], cause: str
) -> None:
    """`fate_of` gives None for a row that is to go. `cause` names the change, as the subject of a sentence."""
    dropped, moved = 0, set()
    for row in released:
        fate = fate_of(row)
        dropped += bool(row["target"]) and not (fate and fate.has_target)
        if fate and fate.split != row["split"]:
            moved.add(row["subject_id"])
    losses = [f"drop the targets of {dropped} of its samples"] if dropped else []
    losses += [f"move {len(moved)} of its subjects to another split"] if moved else []
    if losses:
        raise LossError(
            f"{cause} would {' and '.join(losses)}, so the release is left as it was. "
            "Name another --out, or add --force to make the change all the same."
        )
