"""What the rows of `decisions.csv` mean. A row is bound to its picture when it is first applied."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from hldata.errors import HldataError
from hldata.imaging.geometry import Box
from hldata.release.identity import stable_id
from hldata.release.info import Info
from hldata.release.names import Names, loosely, names_of
from hldata.release.schema import FileRecord
from hldata.release.sheet import DECISION, HEADER, SAME_SUBJECT, SCENE, WINDOW, Row, Sheet, Verdict, geometry
from hldata.release.withdrawals import Withdrawals

Binding: TypeAlias = tuple[str, str]
"""The hash of a cell, and the id of the photo or synthetic sample that it means."""

NEW_SCENE = "new"
"""With or without a number, this word splits shots off into a scene of their own."""
_NO_PHOTO = ""
"""Stands for the id of a file that is damaged, or no photo."""


@dataclass(frozen=True)
class Decision:
    """`joins` is the id of a photo in whose scene this one belongs, or the name of a new scene.

    `same_subject` is the id of a photo of its subject, and `window` is its scene's, in its own upright pixels.
    """

    verdict: Verdict | None = None
    joins: str | None = None
    same_subject: str | None = None
    window: Box | None = None

    @property
    def said(self) -> dict[str, Any]:
        return {field: value for field, value in vars(self).items() if value}


def destination(photo_id: str, decisions: Mapping[str, Decision]) -> str:
    """The end of a chain of moves. Shots that are moved to each other all go to one of them."""
    followed = [photo_id]
    while (joins := decisions.get(followed[-1], Decision()).joins) and joins not in followed:
        followed.append(joins)
    return min(followed[followed.index(joins) :]) if joins else followed[-1]


def applied(decision: Decision | None) -> str | None:
    """A decision as the ledger records it, so that it is seen when its row is taken out again."""
    if decision is None:
        return None
    words = [decision.verdict, decision.joins and "move", decision.same_subject and "same_subject"]
    words.append(decision.window and geometry(decision.window))
    return " ".join(filter(None, words)) or None


def is_aligned(photo: FileRecord) -> bool:
    """Whether ingest has found where a photo lies in its scene, as far as the ledger tells."""
    relation = json.loads(photo.measurements or "{}").get("relation")
    return relation != "unrelated" and photo.reason not in ("unaligned", "too_small")


def gives_window(photo: FileRecord, decision: Decision) -> bool:
    """Whether a photo's scene has been cut to the window that is drawn on it."""
    is_applied = decision.window is not None and geometry(decision.window) in (photo.decided or "").split()
    return is_applied and decision.verdict != "reject" and is_aligned(photo)


def _of_pixels(decision: Decision) -> set[str]:
    """Those of a decision's words in the ledger that are about one file's pixels, and not just about its photo."""
    words = ["reference"] if decision.verdict == "reference" else []
    return {*words, geometry(decision.window)} if decision.window else set(words)


def _key(column: str, cell: str) -> str:
    return stable_id(column, loosely(cell.removeprefix("'")))


class Decisions:
    """Reads a sheet against a release's `files`, or against the `sample_ids` of a synthetic release.

    A photo may be among the files twice: first under today's name, and then under the released one.
    """

    def __init__(self, sheet: Sheet, info: Info, files: Iterable[FileRecord], sample_ids: Iterable[str] = ()) -> None:
        self.sheet, self._info = sheet, info
        self._files, self._sample_ids = list(files), sample_ids
        self._withdrawn = Withdrawals.of(info)

    def of_sheet(self, sheet: Sheet, info: Info) -> "Decisions":
        """Read another state of the sheet against the same files, whose names take long to index."""
        other = Decisions(sheet, info, self._files)
        other._names, other._scenes, other._files_of = self._names, self._scenes, self._files_of
        return other

    @cached_property
    def _names(self) -> Names:
        ids = [*self._sample_ids, *(file.photo_id for file in self._files if file.photo_id)]
        files = [(name, file.photo_id or _NO_PHOTO) for file in self._files for name in names_of(file)]
        return Names([*files, *zip(ids, ids, strict=True)])

    @cached_property
    def _scenes(self) -> dict[str, list[str]]:
        scenes = defaultdict(list)
        for file in self._files:
            if file.scene_id and file.photo_id:
                scenes[file.scene_id].append(file.photo_id)
        return scenes

    @cached_property
    def _files_of(self) -> dict[str | None, list[FileRecord]]:
        """By a photo's id."""
        files = defaultdict(list)
        for file in self._files:
            files[file.photo_id].append(file)
        return files

    @cached_property
    def _bound(self) -> dict[str, tuple[str, int]]:
        """By a cell's hash, what it means and in how many rows it stood."""
        stored = self._bindings_of_0_2() if self._info.bindings is None else self._info.bindings
        return {key: (thing, rows) for (key, thing), rows in Counter(stored).items()}

    def _bindings_of_0_2(self) -> list[Binding]:
        """hldata 0.2 stored none. To it, a name meant the file of exactly that name."""
        if not self._info.checksums:
            return []  # Nothing has been committed, so no row has been applied.
        rows = self.sheet.rows()
        if self._info.maker != "ingest":
            ids = [loosely(row.file.removeprefix("'")) for row in rows]
            return [(_key("file", each), each) for each in ids if len(each) == len(stable_id()) and each.isalnum()]
        exact = {file.source_file: file.photo_id for file in self._files}
        cells = [cell for row in rows for cell in (("file", row.file), ("scene", row.scene))]
        return [(_key(*cell), thing) for cell in cells if (thing := exact.get(cell[1].removeprefix("'")))]

    def fitting(self, cell: str, column: str = "file", *, is_new: bool = False) -> dict[str, str]:
        """By id, the name of all that a cell may mean. A bound cell means one thing, unless its row `is_new`."""
        bound, _ = self._bound.get(_key(column, cell), (None, 0))
        if bound and not is_new:
            return {bound: cell}
        fits = self._names.fitting(cell)
        fits |= dict.fromkeys(self._withdrawn.subjects_called(cell), "a photo of the withdrawn subject")
        if bound:
            fits.setdefault(bound, "the photo that an earlier row of this name means")
        return {thing: name for thing, name in fits.items() if thing != _NO_PHOTO} or fits

    def _meaning(self, row: Row, cell: str, column: str, seen: Counter[str]) -> str | None:
        key = _key(column, cell)
        seen[key] += 1
        fits = self.fitting(cell, column, is_new=seen[key] > self._bound.get(key, (None, 0))[1])
        if not fits and self._info.maker != "ingest":
            raise self.sheet.error(row.line, f"{cell!r} is no sample's id. Copy one from the manifest.")
        if not fits:
            raise self.sheet.error(row.line, f"no file is called {cell!r}.{self._names.suggestion(cell)}")
        if len(fits) > 1 and row.is_note:
            return None
        if len(fits) > 1:
            rivals = " and ".join(f"{name} (id {thing})" for thing, name in fits.items())
            raise self.sheet.error(row.line, f"{cell!r} fits {rivals}. Write the id of the one that you mean.")
        (thing,) = fits
        if thing in self._withdrawn:
            raise self.sheet.error(row.line, f"{cell!r} was withdrawn. Take the row out.")
        if thing == _NO_PHOTO and (row.reshapes or row.verdict == "accept"):
            raise self.sheet.error(row.line, f"{cell} is not a usable photo. Take the row out.")
        return thing or None

    def _names_a_copy(self, row: Row, thing: str) -> bool:
        files = self._files_of.get(thing, [])
        named = (file for file in files if Names((name, thing) for name in names_of(file)).fitting(row.file))
        return {file.status for file in named} == {"duplicate"}

    def _check_pixels_are_used(self, row: Row, thing: str) -> None:
        """A reference and a window mean one file's pixels. A row that was applied stands, if its file is a copy now."""
        asked = _of_pixels(Decision(row.verdict, window=row.window))
        is_of_0_2 = self._info.bindings is None and bool(self._info.checksums)  # It let rows stand without effect.
        if not asked or is_of_0_2 or not self._names_a_copy(row, thing):
            return
        used = [file for file in self._files_of[thing] if file.status != "duplicate"]
        if used and not any(asked <= set((file.decided or "").split()) for file in used):
            advice = "Name that file instead, or take the row out."
            raise self.sheet.error(row.line, f"{row.file} is a copy, and only {used[0].source_file} is used. {advice}")

    def _destination(self, row: Row, moved: set[str | None], seen: Counter[str]) -> str | None:
        is_new = re.fullmatch(rf"{NEW_SCENE}[ _-]?\d*", loosely(row.scene))
        return loosely(row.scene) if is_new else self._photo_in(row, row.scene, moved, seen)

    def _photo_in(self, row: Row, cell: str, moved: set[str | None], seen: Counter[str]) -> str | None:
        """A photo of the scene that a cell names, by the scene's id or by one of its files."""
        if members := self._scenes.get(loosely(cell.removeprefix("'"))):
            return min(members, key=moved.__contains__)
        return self._meaning(row, cell, "scene", seen)

    @cached_property
    def _rows(self) -> list[Row]:
        """As they were before any change."""
        return self.sheet.rows()

    @cached_property
    def _resolved(self) -> list[tuple[Row, str, Decision]]:
        seen = Counter[str]()
        named = [(row, self._meaning(row, row.file, "file", seen)) for row in self._rows]
        moved = {thing for row, thing in named if row.scene}
        resolved = []
        for row, thing in named:
            if self._info.maker != "ingest" and row.reshapes:
                raise self.sheet.error(row.line, "a synthetic or merged release takes only accept and reject.")
            if thing:
                self._check_pixels_are_used(row, thing)
                joins = self._destination(row, moved, seen) if row.scene else None
                same_subject = self._photo_in(row, row.same_subject, moved, seen) if row.same_subject else None
                resolved.append((row, thing, Decision(row.verdict, joins, same_subject, row.window)))
        return resolved

    @cached_property
    def by_id(self) -> dict[str, Decision]:
        """Raises, with its line, for a row that is unclear."""
        decisions: dict[str, Decision] = {}
        for row, thing, decision in self._resolved:
            earlier = decisions[thing].said if thing in decisions else {}
            if any(earlier.get(field, value) != value for field, value in decision.said.items()):
                raise self.sheet.error(row.line, f"an earlier row says otherwise of {row.file}. Keep one of the two.")
            if not row.is_note:
                decisions[thing] = Decision(**earlier | decision.said)
        return decisions

    @property
    def rejected(self) -> set[str]:
        return {thing for thing, decision in self.by_id.items() if decision.verdict == "reject"}

    def _check_sheet_is_there(self) -> None:
        if self.sheet.is_blank and self._info.bindings:
            raise HldataError(
                f"{self.sheet.path} is missing or empty, so its decisions would be undone. Restore it; or, to undo "
                f"them, save it with only this line: {HEADER.strip()}"
            )

    def bindings(self) -> list[Binding]:
        """Of all rows, for a command that applies them."""
        self._check_sheet_is_there()
        files = [(_key("file", row.file), thing) for row, thing, _ in self._resolved]
        scenes = [
            (_key("scene", cell), thing)
            for row, _, each in self._resolved
            for cell, thing in ((row.scene, each.joins), (row.same_subject, each.same_subject))
            if thing and not thing.startswith(NEW_SCENE)
        ]
        return sorted(files + scenes)

    def standing_bindings(self, added: Iterable[Binding] = ()) -> list[Binding]:
        """Of the cells that were bound before, or are `added` now, and are still in the sheet."""
        rows = self.sheet.rows()
        cells = Counter(_key("file", row.file) for row in rows)
        cells.update(_key("scene", cell) for row in rows for cell in (row.scene, row.same_subject) if cell)
        bound = dict(self._bound)
        for key, thing in added:
            bound[key] = thing, bound.get(key, (thing, 0))[1] + 1
        return sorted((key, thing) for key, (thing, rows) in bound.items() for _ in range(min(rows, cells[key])))

    def check_in_effect(self, photos: Mapping[str, FileRecord], advice: str) -> None:
        """Raise for a row that does more than reject, and which the ledger rows of the `photos` don't follow."""
        sizes = Counter(photo.scene_id for photo in photos.values() if photo.reason != "by_decision")
        framed: dict[str | None, str] = {}
        for row, thing, decision in self._resolved:
            if not (photo := photos.get(thing)):
                continue
            partner = photos.get(decision.same_subject or "", photo)
            if decision.joins in photos and photos[str(decision.joins)].scene_id != photo.scene_id:
                state = f"is not in the scene of {row.scene}"
            elif decision.verdict in ("accept", "reference") and photo.status == "rejected":
                state = f"is rejected as {photo.reason}"
            elif decision.verdict == "reference" and photo.status != "reference" and sizes[photo.scene_id] > 1:
                state = "is not its scene's reference"
            elif partner.subject_id != photo.subject_id:
                state = f"is not of the subject of {row.same_subject}"
            elif decision.window and not gives_window(photo, self.by_id[thing]):
                state = "does not give its scene's window"
            elif decision.window and framed.setdefault(photo.scene_id, thing) != thing:
                state = "gives its scene a second window"
            else:
                continue
            raise self.sheet.error(row.line, f"{row.file} {state}. {advice}")

    def change(self, changes: Mapping[str, Decision], names: Mapping[str, str]) -> list[Binding]:
        """Write decisions, by id, in place of the earlier ones. Returns the bindings, with those of the new cells."""
        self._check_sheet_is_there()
        rows, bound = defaultdict[str, list[Row]](list), list[Binding]()
        for row, thing, _ in self._resolved:
            rows[thing].append(row)
        used = {loosely(row.file.removeprefix("'")) for row in self._rows}

        def named(thing: str | None) -> str:
            """By its name, unless that could mean another."""
            if thing is None or thing not in names:
                return thing or ""
            is_clear = list(self.fitting(names[thing], "scene", is_new=True)) == [thing]
            bound.append((_key("scene", cell := names[thing] if is_clear else thing), thing))
            return cell

        for thing, new in changes.items():
            old, texts = self.by_id.get(thing, Decision()), dict[str, str]()
            if new.verdict != old.verdict:
                texts[DECISION] = new.verdict or ""
            if new.joins != old.joins:
                texts[SCENE] = named(new.joins)
            if new.same_subject != old.same_subject:
                texts[SAME_SUBJECT] = named(new.same_subject)
            if new.window != old.window:
                texts[WINDOW] = geometry(new.window) if new.window else ""
            has_row = rows[thing] and not (_of_pixels(new) and self._names_a_copy(rows[thing][0], thing))
            if texts and not has_row:
                cell = thing if loosely(names[thing]) in used else names[thing]
                rows[thing].insert(0, self.sheet.add(cell))
                used.add(loosely(cell))
                bound.append((_key("file", cell), thing))
            for number, row in enumerate(rows[thing] if texts else ()):
                self.sheet.fill(row, dict.fromkeys(texts, "") if number else texts)
        return self.standing_bindings(bound)

    def forget(self, gone: set[str]) -> list[Binding]:
        """Take the photos, samples and scenes with these ids out of the sheet. Returns the bindings that remain."""

        if self.sheet.is_blank:  # It may yet be restored.
            return [(key, thing) for key, thing in self._info.bindings or () if thing not in gone]

        def means_them(cell: str, column: str = "scene") -> bool:
            fits = self.fitting(cell, column).keys()
            return fits <= gone if fits else loosely(cell) in gone

        for row in self.sheet.rows():
            if means_them(row.file, "file"):
                self.sheet.drop(row)
        self.sheet.erase(means_them)
        return self.standing_bindings()
