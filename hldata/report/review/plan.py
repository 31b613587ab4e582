"""A release as its decisions will leave it: which shots will share a scene, and what still waits for ingest."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from hldata.release.decisions import Decision, applied, destination
from hldata.report.review.catalogue import Catalogue, Shot

_UNDECIDED = Decision()


@dataclass(frozen=True, eq=False)
class Plan:
    catalogue: Catalogue
    decisions: Mapping[str, Decision]
    _members: dict[str, list[Shot]] = field(default_factory=dict)

    def decision(self, shot: Shot) -> Decision:
        return self.decisions.get(shot.id, _UNDECIDED)

    def home(self, shot: Shot) -> str:
        """The id of the scene that a shot will be in, or the name of a new one."""
        if not self.decision(shot).joins:
            return shot.scene_id
        last = destination(shot.id, self.decisions)
        return self.catalogue.shots[last].scene_id if last in self.catalogue.shots else last

    @cached_property
    def _arrivals(self) -> dict[str, list[Shot]]:
        arrivals, shots = defaultdict(list), self.catalogue.shots
        for shot in (shots[key] for key, decision in self.decisions.items() if decision.joins and key in shots):
            if (home := self.home(shot)) != shot.scene_id:
                arrivals[home].append(shot)
        return arrivals

    def members(self, home: str) -> list[Shot]:
        """Those that are there already come first."""
        if home not in self._members:
            present = self.catalogue.scenes[home].shots if home in self.catalogue.scenes else []
            self._members[home] = [shot for shot in present if self.home(shot) == home] + self._arrivals.get(home, [])
        return self._members[home]

    def has_accepted(self, home: str) -> bool:
        return any(self.decision(shot).verdict == "accept" for shot in self.members(home))

    def is_leaving(self, shot: Shot) -> bool:
        home = self.home(shot)
        if home in self.catalogue.scenes:
            return home != shot.scene_id
        has_been_split_off = "move" in (shot.file.decided or "")
        return not has_been_split_off or any(each.scene_id != shot.scene_id for each in self.members(home))

    def gets_another_target(self, shot: Shot) -> bool:
        """Whether ingest will compare a shot with another picture than the one that it is shown beside."""
        if self.is_leaving(shot):
            return True
        reference = self.catalogue.scenes[shot.scene_id].reference
        chosen = next((each for each in self.members(self.home(shot)) if self._is_chosen(each)), None)
        if chosen:
            return chosen is not reference
        if not reference:  # A shot that arrives may be the clean one.
            return any(each.scene_id != shot.scene_id for each in self.members(self.home(shot)))
        was_chosen = "reference" in (reference.file.decided or "")
        return was_chosen or self.decision(reference).verdict == "reject" or self.is_leaving(reference)

    def _is_chosen(self, shot: Shot) -> bool:
        return self.decision(shot).verdict == "reference"

    def unjoined_partner(self, shot: Shot) -> Shot | None:
        """The shot whose subject this one is said to show, while they still have two ids."""
        partner = self.catalogue.shots.get(self.decision(shot).same_subject or "")
        return partner if partner and partner.file.subject_id != shot.file.subject_id else None

    def is_waiting(self, shot: Shot) -> bool:
        """Whether ingest has yet to apply a decision on this shot, or to take one back."""
        decision = self.decisions.get(shot.id)
        if decision is None:
            return bool(shot.file.decided)
        return applied(decision) != shot.file.decided or self.is_leaving(shot) or bool(self.unjoined_partner(shot))

    @cached_property
    def waiting(self) -> int:
        return sum(map(self.is_waiting, self.catalogue.shots.values())) if self.catalogue.is_ingested else 0
