"""One release under review. The files are the truth: whatever changes them, the next request sees it."""

import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hldata.errors import BusyError, HldataError
from hldata.outputs import current
from hldata.pages.assessment import counted
from hldata.release.decisions import Decision
from hldata.release.facts import Facts
from hldata.release.identity import stable_id
from hldata.release.reader import Release
from hldata.release.scene_names import SCENE
from hldata.release.scene_sheet import SCENES, SceneSheet, column_name
from hldata.release.schema import LEDGER, MANIFEST
from hldata.release.sheet import DECISIONS, Sheet
from hldata.release.store import deciding, set_facts
from hldata.report.review.catalogue import Catalogue, Shot
from hldata.report.review.edits import Edit, make_edits
from hldata.report.review.plan import Plan

Values = Mapping[str, Mapping[str, str | None]]
"""Cells of `scenes.csv`, by scene and column."""


def key_of(root: Path) -> str:
    """Tells releases apart, should another be served at the same address."""
    return stable_id(root.resolve())


def _stamp(root: Path, *names: str) -> str:
    stats = [path.stat() if (path := current(root, name)).exists() else None for name in names]
    return stable_id([each and (each.st_ino, each.st_size, each.st_mtime_ns) for each in stats])


@dataclass(frozen=True, eq=False)
class State:
    """`problems` are by the sheet that is unclear. `changed` are the shots that the last Apply changed."""

    plan: Plan
    facts: Facts | None = None
    problems: dict[str, str] = field(default_factory=dict)
    changed: frozenset[str] = frozenset()

    @property
    def catalogue(self) -> Catalogue:
        return self.plan.catalogue


def _outcome(shot: Shot | None) -> object:
    images = shot and [shot.sample.get(role) for role in ("input", "target")]
    return shot and (shot.scene_id, shot.status, shot.file.subject_id, shot.file.split, images)


class Session:
    def __init__(self, release: Release) -> None:
        self.root, self.is_applying = release.path, False
        self._loading, self._reading, self._writing = threading.Lock(), threading.RLock(), threading.Lock()
        self._tables, self._catalogue = _stamp(self.root, MANIFEST, LEDGER), Catalogue(release)
        self._stamps, self._state = dict[str, str](), State(Plan(self._catalogue, {}))
        self.state()

    def revision(self) -> str:
        """Changes whenever the state does."""
        with self._reading:
            state = self.state()
            return stable_id(state.catalogue.edition, self._stamps, len(state.changed))

    def catalogue(self) -> Catalogue:
        """All that a picture needs, so none waits while a long sheet is read."""
        with self._loading:
            if (tables := _stamp(self.root, MANIFEST, LEDGER)) != self._tables:
                self._catalogue, self._tables = Catalogue(Release(self.root)), tables
            return self._catalogue

    def state(self) -> State:
        """Read again whatever has changed."""
        with self._reading:
            if (catalogue := self.catalogue()) is not self._state.catalogue:
                self._state, self._stamps = State(Plan(catalogue, {})), {}
            for name, read in ((DECISIONS, self._read_decisions), (SCENES, self._read_facts)):
                if (stamp := _stamp(self.root, name)) != self._stamps.get(name):
                    problems = {sheet: text for sheet, text in self._state.problems.items() if sheet != name}
                    try:
                        self._state = replace(read(), problems=problems)
                    except HldataError as error:
                        self._state = replace(self._state, problems=problems | {name: str(error)})
                    self._stamps[name] = stamp
            return self._state

    def _read_decisions(self) -> State:
        catalogue = self._state.catalogue
        decisions = catalogue.decisions.of_sheet(Sheet(self.root), Release(self.root).header)
        return replace(self._state, plan=Plan(catalogue, decisions.by_id))

    def _read_facts(self) -> State:
        sheet = SceneSheet(self.root)
        is_used = sheet.rows() or sheet.names_outside_rows()
        return replace(self._state, facts=Facts(sheet, self._state.catalogue.scene_names) if is_used else None)

    def _refuse_while_applying(self) -> None:
        if self.is_applying:
            raise BusyError("The decisions are being applied.")

    def edit(self, edits: list[Edit]) -> list[dict[str, Any]]:
        """Save these in order, and return the result of each."""
        self._refuse_while_applying()
        with self._writing:
            with deciding(self.root) as (info, sheet):
                catalogue = self.catalogue()
                decisions = catalogue.decisions.of_sheet(sheet, info)
                changes, results = make_edits(Plan(catalogue, decisions.by_id), edits)
                info.bindings = decisions.change(changes, catalogue.sheet_names)
            saved = {key: each for key, each in (decisions.by_id | changes).items() if each != Decision()}
            self._adopt(Plan(catalogue, saved), sheet)
        return results

    def _adopt(self, plan: Plan, sheet: Sheet) -> None:
        """Spare reading the sheet that was just saved, unless something else has changed meanwhile."""
        with self._reading:
            stamp = _stamp(self.root, DECISIONS)
            is_ours = plan.catalogue is self._state.catalogue and sheet.path.read_bytes() == sheet.to_bytes()
            if is_ours and DECISIONS not in self._state.problems:
                self._state, self._stamps[DECISIONS] = replace(self._state, plan=plan), stamp

    def describe(self, values: Values) -> Values:
        """Write into `scenes.csv`, in a scene's own row if it has one. Returns those cells as they were."""
        self._refuse_while_applying()
        if private := [title for cells in values.values() for title in cells if title.strip().startswith("_")]:
            raise HldataError(f"{private[0]} is private, so hldata leaves it alone. Fill it in {SCENES} yourself.")
        with self._writing:
            names, own = self.catalogue().scene_names, dict[tuple[str, str], tuple[str, str]]()
            for row in SceneSheet(self.root).rows():
                meaning = names.clear_meaning(*row.names[0])
                for scene in (scene for scene, rank in meaning.ranks.items() if rank == SCENE) if meaning else ():
                    own |= {(scene, column): (row.names[0][1], text) for column, text in row.values.items()}
            changes: dict[str, dict[str, str | None]] = {}
            earlier: dict[str, dict[str, str | None]] = {scene: {} for scene in values}
            for scene, cells in values.items():
                for title, text in cells.items():
                    name, earlier[scene][title] = own.get((scene, column_name(title)), (scene, None))
                    changes.setdefault(name, {})[title] = text
            set_facts(self.root, changes)
        return earlier

    def apply(self) -> dict[str, Any]:
        """Run ingest on the working copies alone. Returns what it changed, in words."""
        from hldata.capture.ingest import ingest

        self._refuse_while_applying()
        with self._writing, tempfile.TemporaryDirectory() as no_photos:
            before, self.is_applying = self.catalogue(), True
            try:
                notes = ingest(no_photos, self.root).notes
            finally:
                self.is_applying = False
            with self._reading:
                after = self.state().catalogue
                changed = {
                    key for key, shot in after.shots.items() if _outcome(shot) != _outcome(before.shots.get(key))
                }
                self._state = replace(self._state, changed=frozenset(changed))
        old, new = ({shot.id for scene in each.scenes.values() for shot in scene.pairs} for each in (before, after))
        pairs = (
            f"{counted(len(new - old), 'pair')} gained, {len(old - new):,} lost, {len(old & new & changed):,} changed"
        )
        return {"said": " ".join([f"Applied: {pairs}.", *notes]), "changed": len(changed)}
