"""Work out one group of shots: tell look-alikes apart, choose each scene's reference, and judge the rest."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np

from hldata.capture.decisions import Decision
from hldata.capture.fusion import MOST_FUSED, fuse, typical
from hldata.capture.judge import fault_of
from hldata.capture.kinship import Kinship, kinship_of
from hldata.capture.occlusion import is_occluded
from hldata.capture.reference import SHARP, Glimpse, Testimony, glimpse, level_exposures, testimonies
from hldata.capture.same_print import compare_print
from hldata.capture.shots import Picture, Shot
from hldata.capture.workspace import Workspace
from hldata.imaging import Array, Pixels, Warp
from hldata.imaging.align import TILE_LEVEL, at_level, turns_of
from hldata.imaging.colour import to_linear, to_srgb
from hldata.imaging.compare import Comparison
from hldata.imaging.geometry import pull, quarter_turns
from hldata.imaging.register import LEAST_MATCH, Registrar, Registration
from hldata.imaging.tone import Tone
from hldata.imaging.view import View
from hldata.settings import IngestSettings

_ANCHORS_TRIED = 3


@dataclass(frozen=True, eq=False)
class Take:
    """What was measured of a shot, in the view of its scene's leader. It holds no full-colour pixels."""

    shot: Shot
    warp: Warp
    kinship: Kinship = "same"
    match: float = 1.0
    correlation: Array = field(default_factory=lambda: np.ones((1, 1)))
    fault: str | None = None
    blur_radius: float = 0.0
    shaken: bool = False
    glare_area: float = 0.0
    tone: Tone | None = None
    lift: Pixels | None = None
    pair: Callable[[View, View], Registration] | None = None
    """Gives its registration again, for any view in the leader's frame."""


@dataclass(frozen=True)
class Scene:
    """`leader` gives the frame. If it is `clean` it is the reference, and has no take; else `fused` holds the shots
    that a reference can be estimated from, each with the tone to undo first."""

    leader: Picture
    clean: bool
    takes: list[Take]
    fused: dict[Shot, Tone] = field(default_factory=dict)
    fused_view: View | None = None


@dataclass(frozen=True)
class _Lead:
    picture: Picture
    clean: bool
    starts: dict[Shot, Warp]
    sharp: list[Shot]


@dataclass(frozen=True)
class SceneFinder:
    workspace: Workspace
    settings: IngestSettings
    decisions: dict[str, Decision]
    declared: bool

    def _view(self, shot: Shot) -> View:
        return Picture(self.workspace, shot).view

    def _decision(self, shot: Shot) -> Decision:
        return self.decisions.get(shot.checksum, Decision())

    def scenes(self, shots: list[Shot]) -> list[Scene]:
        found, waiting = [], [shots]
        while waiting:
            group = waiting.pop()
            if len(group) == 1:
                found.append(Scene(Picture(self.workspace, group[0]), False, [Take(group[0], np.eye(3))]))
                continue
            lead = self._lead(group)
            others = [shot for shot in group if shot != lead.picture.shot]
            takes = self._judge(lead.picture.view, others, lead.starts, thorough=lead.clean)
            unfit = [take.shot for take in takes if take.shaken or take.kinship in ("shifted", "backdrop", "conflict")]
            if unfit and not lead.clean and len(unfit) < len(others):
                # They are no witnesses: against them, any shot looks glared.
                again = self._lead([shot for shot in group if shot not in unfit])
                if again.clean:
                    lead, others = again, [shot for shot in group if shot != again.picture.shot]
                    takes = self._judge(lead.picture.view, others, lead.starts, thorough=True)
            if strangers := self._strangers(lead, takes):
                waiting += [[shot for shot in group if (shot in strangers) == side] for side in (True, False)]
            else:
                found.append(
                    Scene(lead.picture, True, takes) if lead.clean else self._without_reference(lead, group, takes)
                )
        return found

    def _lead(self, shots: list[Shot]) -> _Lead:
        """The named reference, or else the sharp shot with the least glare."""
        named = [shot for shot in shots if self._decision(shot).verdict == "reference"]
        named = named or [shot for shot in shots if shot.named_reference and not self._decision(shot).verdict]
        glimpses: dict[Shot, Glimpse] = {}
        for anchor in sorted(named or shots, key=lambda shot: -self._view(shot).sharpness)[:_ANCHORS_TRIED]:
            registrar = Registrar(self._view(anchor))
            found = ((shot, registrar.rough(self._view(shot))[0]) for shot in shots)
            seen = {
                shot: glimpse(registrar.fixed, self._view(shot), fit)
                for shot, fit in found
                if fit.match > LEAST_MATCH or shot == anchor
            }
            glimpses = max(glimpses, seen, key=len)
            if len(glimpses) > len(shots) / 2:
                break
        aligned = list(glimpses)
        sharpest = max(each.sharpness for each in glimpses.values())
        sharp = [shot for shot in aligned if glimpses[shot].sharpness >= SHARP * sharpest]
        candidates = [shot for shot in named if shot in glimpses] or sharp
        least = self.settings.min_glare
        settled = len(aligned) == 1 or (named and len(candidates) == 1)
        numbers = [aligned.index(shot) for shot in candidates]
        said = dict(
            zip(candidates, [Testimony()] if settled else testimonies(list(glimpses.values()), numbers), strict=True)
        )
        leader = min(
            candidates, key=lambda s: (max(said[s].glare, least), -glimpses[s].merit * (1 + 4 * said[s].unshaded))
        )
        clean = bool(named) or (len(aligned) > 1 and said[leader].glare < 3 * least)
        # The scene stands the way most of its shots do.
        starts = {shot: each.warp @ np.linalg.inv(glimpses[leader].warp) for shot, each in glimpses.items()}
        turns = -Counter([0, *(turns_of(starts[shot]) for shot in aligned if shot != leader)]).most_common(1)[0][0] % 4
        turning = quarter_turns(self._view(leader).size, turns)
        starts = {shot: start @ turning for shot, start in starts.items()}
        return _Lead(Picture(self.workspace, leader, turns), clean, starts, sharp)

    def _judge(self, base: View, shots: list[Shot], starts: dict[Shot, Warp], *, thorough: bool) -> list[Take]:
        registrar, takes = Registrar(base), []
        for shot in shots:
            pair = registrar(self._view(shot), starts.get(shot))
            again = partial(
                Registration,
                rough=pair.rough,
                fine=pair.fine,
                blur=pair.blur,
                shaken=pair.shaken,
                by_relief=pair.by_relief,
            )
            take = Take(
                shot,
                pair.warp,
                kinship_of(registrar, pair),
                pair.match,
                pair.fine.correlation,
                blur_radius=pair.blur.radius,
                shaken=pair.shaken,
                pair=again,
            )
            takes.append(self._measured(take, pair) if thorough else take)
        return takes

    def _measured(self, take: Take, pair: Registration) -> Take:
        comparison = Comparison(pair)
        fault = fault_of(comparison, take.kinship, self.settings)
        if self._decision(take.shot).verdict and take.kinship != "unrelated":
            fault = None
        if fault:
            return replace(take, fault=fault)
        return replace(take, glare_area=comparison.glare_area, tone=comparison.tone, lift=comparison.lift)

    def _strangers(self, lead: _Lead, takes: list[Take]) -> list[Shot]:
        """The shots of another subject, if the group holds two."""
        free = [take for take in takes if self._decision(take.shot) == Decision()]
        foreign = ("conflict", "backdrop") if self.declared else ("conflict", "backdrop", "unrelated")
        odd = [take.shot for take in free if take.kinship in foreign and take.fault not in ("occluded", "washed_out")]
        if len(odd) < 2:
            lone = (
                odd
                and lead.clean
                and not self.declared
                and any(take.kinship == "conflict" for take in free if take.shot in odd)
            )
            return odd if lone else []
        rival = self._lead(odd).picture
        between = Registrar(lead.picture.view)(rival.view)
        theirs = self._judge(rival.view, [take.shot for take in free], {}, thorough=False)
        # Weakly matched relief is no second subject: that takes shots that clearly match each other.
        following = sum(take.shot in odd and take.match > 0.6 for take in theirs)
        if following < 2 or kinship_of(Registrar(lead.picture.view), between) == "same":
            return []
        # Glare can hide words, so each shot goes to the leader that it matches better where the leaders differ.
        telling = between.fine.texture * np.clip(0.8 - between.fine.correlation, 0, 1) * compare_print(between).testable
        to_rival = at_level(between.warp, TILE_LEVEL)
        strangers = [rival.shot]
        for own, other in zip(free, theirs, strict=True):
            lead_by = pull(other.correlation.astype(np.float32), to_rival, lead.picture.view.grid) - own.correlation
            leaning = (lead_by * (telling + 1e-3)).sum() > 0 if between.match > 0.4 else other.match > own.match
            if own.shot != rival.shot and (leaning or (own.shot in odd and other.kinship != "same")):
                strangers.append(own.shot)
        followed = {shot.checksum for shot in strangers}
        return strangers + [take.shot for take in takes if self._decision(take.shot).joins in followed]

    def _aligned(self, takes: list[Take], size: tuple[int, int]) -> list[Pixels]:
        return [pull(self._view(take.shot).pixels, take.warp, size, cv2.INTER_CUBIC) for take in takes]

    def _without_reference(self, lead: _Lead, shots: list[Shot], first: list[Take]) -> Scene:
        """Judge the shots against their median, then measure the sound ones against their fusion."""
        leader, size = lead.picture, lead.picture.view.size
        first = [Take(leader.shot, lead.starts[leader.shot]), *first]
        usable = [take for take in first if take.kinship == "same" and take.shot in lead.sharp][:MOST_FUSED]
        levelled = [
            to_srgb(light) for light in level_exposures([to_linear(each) for each in self._aligned(usable, size)])
        ]
        starts = {take.shot: take.warp for take in first if take.kinship != "unrelated"}
        takes = self._judge(View(typical(levelled)), shots, starts, thorough=True)
        for n, take in enumerate(takes):
            others = [image for image, each in zip(levelled, usable, strict=True) if each.shot != take.shot]
            if take.fault == "occluded" and take.pair and others:
                # The median may keep glare that most shots share, and a shot without it is not occluded.
                comparison = Comparison(take.pair(View(fuse(others)), self._view(take.shot)))
                if not is_occluded(comparison, by_colour_only=True):
                    takes[n] = replace(take, fault=None, tone=comparison.tone, lift=comparison.lift)
        sound = [take for take in takes if not take.fault and take.blur_radius < self.settings.min_blur][:MOST_FUSED]
        if len(sound) < 2:
            if all(take.fault for take in takes):
                takes = [Take(take.shot, starts[take.shot]) if take.shot == leader.shot else take for take in takes]
            return Scene(leader, False, takes)
        fused = {take.shot: take.tone for take in sound if take.tone}
        base = View(
            fuse([tone.undo(image) for image, tone in zip(self._aligned(sound, size), fused.values(), strict=True)])
        )
        for n, take in enumerate(takes):
            if take.pair and not take.fault:
                comparison = Comparison(take.pair(base, self._view(take.shot)))
                takes[n] = replace(take, glare_area=comparison.glare_area, tone=comparison.tone, lift=comparison.lift)
        return Scene(leader, False, takes, fused, base)
