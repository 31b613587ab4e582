"""The splits to which `scenes.csv` pins subjects. A pin holds for a subject's whole split group."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast

from hldata.release.scene_names import FORMER_FOLDER, SUBJECT, Meaning, SceneNames
from hldata.release.scene_sheet import SPLIT, SceneRow, SceneSheet
from hldata.release.schema import Split


@dataclass(frozen=True)
class Pin:
    """A row's split, as it applies to one scene of a `subject`. `rank` is that of the row's name there."""

    row: SceneRow
    subject: str
    scene: str
    rank: int

    @property
    def split(self) -> Split:
        return cast(Split, self.row.values[SPLIT])


def _standing(pins: list[Pin]) -> list[Pin]:
    """Of one split group's pins, those that count. A folder's row gives way to a narrower row within that folder."""
    highest = {pin.scene: pin.rank for pin in sorted(pins, key=lambda pin: pin.rank)}
    overruled = {pin.row for pin in pins if pin.rank < min(SUBJECT, highest[pin.scene])}
    standing = [pin for pin in pins if pin.row not in overruled] or pins
    return [pin for pin in standing if pin.rank != FORMER_FOLDER] or standing[:1]


def find_pins(sheet: SceneSheet, names: SceneNames, meanings: Iterable[tuple[SceneRow, Meaning]]) -> dict[str, Pin]:
    """By a subject's id. Raises for rows that pin one split group to two splits."""
    by_group = defaultdict[str, list[Pin]](list)
    for row, meaning in meanings:
        for scene, rank in meaning.ranks.items() if SPLIT in row.values else ():
            subject = names.subjects[scene]
            by_group[names.groups[subject]].append(Pin(row, subject, scene, rank))
    deciding = {}
    for group, pins in by_group.items():
        first, *others = _standing(pins)
        if rival := next((pin for pin in others if pin.split != first.split), None):
            alike = f"the subjects {first.subject} and {rival.subject} may be one"
            why = f"both are of the subject {first.subject}" if first.subject == rival.subject else alike
            advice = "so they must share a split. Change one of the rows."
            raise sheet.clash(first.row, rival.row, SPLIT, f"{why}, {advice}")
        deciding[group] = first
    return {subject: deciding[group] for subject, group in names.groups.items() if group in deciding}


def _meant(row: SceneRow, before: SceneNames, now: SceneNames) -> Meaning:
    """The released scenes that a row names. A folder also has those that have since been moved into it."""
    known = before.clear_meaning(*row.names[0])
    ranks = now.meaning(*row.names[0]).ranks
    unchanged = (scene for scene in ranks if now.members_of[scene] <= before.members_of[scene])
    moved_in = {scene: ranks[scene] for scene in unchanged if ranks[scene] < SUBJECT}
    return Meaning((known.ranks if known else {}) | moved_in)


def refuse_unasked_moves(sheet: SceneSheet, before: SceneNames, now: SceneNames, splits: Mapping[str, Split]) -> None:
    """A released subject must not come under a pin only because it has proved to be, or may be, a pinned one.

    It would leave its own pin, or be held out though a network may have learnt it. `splits` are the released ones.
    """
    rows = [row for row in sheet.rows() if SPLIT in row.values]
    earlier = find_pins(sheet, before, ((row, _meant(row, before, now)) for row in rows))
    later = find_pins(sheet, now, ((row, now.meaning(*row.names[0])) for row in rows))
    for subject, released in splits.items():
        pin = later.get(now.successor(subject))
        split = earlier[subject].split if subject in earlier else released
        if pin is None or pin.split == split or (pin.split == "train" and subject not in earlier):
            continue
        raise sheet.error(
            pin.row.line,
            f"{pin.row.names[0][1]} is pinned to {pin.split}, but it shows, or may show, the subject {subject}, "
            f"which is in {split}. The release is left as it was. Pin both to train or, if nothing has been trained "
            "on either, to any one split.",
        )
