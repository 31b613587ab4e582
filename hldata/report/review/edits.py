"""What the page asks for, as changes to the shots' decisions. No edit leaves two decisions at odds."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from hldata.errors import HldataError
from hldata.imaging.geometry import Box
from hldata.release.decisions import NEW_SCENE, Decision
from hldata.release.sheet import Verdict
from hldata.report.review.catalogue import NO_SCENE, Shot
from hldata.report.review.offers import offers
from hldata.report.review.plan import Plan

_Id = Annotated[str, Field(pattern=r"^[\w -]+$")]


class Fields(BaseModel):
    """Some of a `Decision`'s."""

    verdict: Verdict | None = None
    joins: _Id | None = None
    same_subject: _Id | None = None
    window: Box | None = None


class Edit(BaseModel):
    """`to` is a shot of the other scene. `earlier` is what `restore` puts back, by the shot's id."""

    do: Literal["accept", "reject", "reference", "clear", "move", "split", "merge", "same", "window", "restore"]
    shots: list[str] = []
    to: str | None = None
    window: Box | None = None
    earlier: dict[str, Fields] = {}


class Editor:
    """Makes one edit. `changes` are the new decisions, by the shot's id."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.changes = plan, dict[str, Decision]()

    def make(self, edit: Edit) -> None:
        shots = list(map(self._shot, dict.fromkeys(edit.shots)))
        match edit.do:
            case "accept" | "reject" | "reference":
                self._judge(self._offered(shots, edit.do), edit.do)
            case "clear":
                self._clear(shots)
            case "move":
                self._move(self._offered(shots, "move"), self._host(edit.to))
            case "split":
                self._split(self._offered(shots, "split"))
            case "merge" | "same":
                self._join(self._offered(shots, "move"), self._host(edit.to), is_one_scene=edit.do == "merge")
            case "window":
                self._frame(self._offered(shots, "window")[0], edit.window)
            case "restore":
                self._restore(edit.earlier)

    @property
    def earlier(self) -> dict[str, dict[str, Any]]:
        """The fields that have changed, as they were. Restoring these undoes the edit, and no other."""
        before = {key: vars(self.plan.decisions.get(key, Decision())) for key in self.changes}
        return {
            key: {field: value for field, value in before[key].items() if value != getattr(new, field)}
            for key, new in self.changes.items()
        }

    def _shot(self, key: str | None) -> Shot:
        shot = self.plan.catalogue.shots.get(key or "")
        if shot is None or shot.scene_id == NO_SCENE:
            raise HldataError("That shot is in no scene of the release any more.")
        return shot

    def _offered(self, shots: list[Shot], name: str) -> list[Shot]:
        if possible := [shot for shot in shots if name in offers(self.plan, shot)]:
            return possible
        raise HldataError(f"To {name} would have no effect on {', '.join(shot.name for shot in shots) or 'nothing'}.")

    def _now(self, shot: Shot) -> Decision:
        return self.changes.get(shot.id) or self.plan.decision(shot)

    def _set(self, shot: Shot, **fields: Any) -> None:
        if (new := replace(self._now(shot), **fields)) != self._now(shot):
            self.changes[shot.id] = new

    def _siblings(self, shot: Shot) -> list[Shot]:
        return [each for each in self.plan.members(self.plan.home(shot)) if each is not shot]

    def _judge(self, shots: list[Shot], verdict: Verdict) -> None:
        for shot in shots:
            if verdict == "reference":
                self._take_back("reference", self._siblings(shot))
            if verdict == ("reject" if self._is_reference(shot) else "reference"):
                self._take_back("accept", self._siblings(shot))
            self._set(shot, verdict=verdict)
            if verdict == "reject":
                self._set(shot, window=None)

    def _is_reference(self, shot: Shot) -> bool:
        return "reference" in (shot.status, self.plan.decision(shot).verdict)

    def _take_back(self, verdict: Verdict, shots: Iterable[Shot]) -> None:
        """An `accept` was given to one pair. With another target it would pass a pair that nobody has seen."""
        for shot in shots:
            if self._now(shot).verdict == verdict:
                self._set(shot, verdict=None)

    def _frame(self, shot: Shot, window: Box | None) -> None:
        if window and not (0 <= window[0] < window[2] and 0 <= window[1] < window[3]):
            raise HldataError("The window must lie within the photo.")
        for sibling in self._siblings(shot):
            self._set(sibling, window=None)
        self._set(shot, window=window)

    def _clear(self, shots: list[Shot]) -> None:
        self._leave([shot for shot in shots if self._now(shot).joins])
        for shot in shots:
            if shot.status == self._now(shot).verdict == "reference":
                self._take_back("accept", self._siblings(shot))
            self._set(shot, **vars(Decision()))

    def _host(self, key: str | None) -> Shot:
        """A shot that will be in the scene in which this one is now."""
        shot = self._shot(key)
        staying = (each for each in self.plan.catalogue.scenes[shot.scene_id].shots if not self.plan.is_leaving(each))
        return next(staying, shot)

    def _new_scene(self) -> str:
        taken = {each.joins for each in (*self.plan.decisions.values(), *self.changes.values())}
        return next(name for number in count(1) if (name := f"{NEW_SCENE}{number}") not in taken)

    def _leave(self, shots: list[Shot]) -> None:
        """What was said of a scene by way of these shots stays with that scene."""
        for home in dict.fromkeys(map(self.plan.home, shots)):
            gone = {shot.id: shot for shot in shots if self.plan.home(shot) == home}
            if not (staying := [shot for shot in self.plan.members(home) if shot.id not in gone]):
                continue
            if any(map(self._is_reference, gone.values())):
                self._take_back("accept", staying)
            heir = min(staying, key=lambda shot: bool(self._now(shot).joins))
            for follower in (shot for shot in staying if self._now(shot).joins in gone):
                new_home = home if home.startswith(NEW_SCENE) else self._new_scene()
                self._set(follower, joins=new_home if follower is heir else heir.id)
            for key, decision in self.plan.decisions.items():
                if decision.same_subject in gone and key in self.plan.catalogue.shots:
                    self._set(self.plan.catalogue.shots[key], same_subject=heir.id)
            for shot in gone.values():
                self._set(shot, same_subject=None)
                if (partner := self.plan.unjoined_partner(shot)) and not self.plan.is_leaving(shot):
                    self._tie(staying, partner)

    def _move(self, shots: list[Shot], host: Shot) -> None:
        shots = [shot for shot in shots if self.plan.home(shot) != self.plan.home(host)]
        self._leave(shots)
        self._take_back("reference", shots)
        self._take_back("accept", shots)
        if shots and not any(map(self._is_reference, hosts := self.plan.members(self.plan.home(host)))):
            self._take_back("accept", hosts)  # One of the shots may become their reference.
        for shot in shots:
            is_back_home = shot.scene_id == self.plan.home(host) and "move" not in (shot.file.decided or "")
            self._set(shot, joins=None if is_back_home else host.id, window=None)

    def _split(self, shots: list[Shot]) -> None:
        if set(shots) == set(self.plan.members(self.plan.home(shots[0]))):
            raise HldataError("That is the whole scene. Select only the shots that are to leave it.")
        self._leave(shots)
        self._take_back("accept", shots)
        name = self._new_scene()
        for shot in shots:
            self._set(shot, joins=name)

    def _tie(self, shots: list[Shot], partner: Shot) -> None:
        """Say on one of a scene's shots that it shows the subject of `partner`."""
        free = [shot for shot in shots if not (self._now(shot).same_subject and self.plan.unjoined_partner(shot))]
        if not free:
            raise HldataError(f"{shots[0].name} already waits to be joined to another subject. Apply that first.")
        self._set(free[0], same_subject=partner.id)

    def _join(self, shots: list[Shot], host: Shot, *, is_one_scene: bool) -> None:
        """Make the scenes of these shots one subject with the host's, so that none of their other scenes can leak."""
        for home in dict.fromkeys(self.plan.home(self._host(shot.id)) for shot in shots):
            members = self.plan.members(home)
            if members[0].file.subject_id != host.file.subject_id:
                self._tie(members, host)
            elif not is_one_scene and len(shots) == 1:
                raise HldataError("They are one subject already.")
            if is_one_scene:
                self._move(members, host)

    def _restore(self, earlier: dict[str, Fields]) -> None:
        for key, fields in earlier.items():
            shot, values = self._shot(key), fields.model_dump(exclude_unset=True)
            is_moving = "joins" in values
            if fields.verdict == "reference" and not is_moving:  # Another tab may have chosen one since.
                self._take_back("reference", self._siblings(shot))
            if fields.window and not is_moving:
                self._frame(shot, fields.window)
            self._set(shot, **values)


def make_edits(plan: Plan, edits: list[Edit]) -> tuple[dict[str, Decision], list[dict[str, Any]]]:
    """The decisions that have changed; and for each edit its `earlier` fields, or why it was `refused`."""
    changes, results = dict[str, Decision](), list[dict[str, Any]]()
    for edit in edits:
        editor = Editor(Plan(plan.catalogue, {**plan.decisions, **changes}))
        try:
            editor.make(edit)
        except HldataError as error:
            results.append({"refused": str(error)})
        else:
            results.append({"earlier": editor.earlier})
            changes |= editor.changes
    return changes, results
