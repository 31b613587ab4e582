"""Work a group of shots out into scenes: register them, choose the reference, and measure each shot against it."""

from collections import Counter
from dataclasses import dataclass, field

import cv2
import numpy as np

from hldata.capture.compare.canvas import subject_pictures
from hldata.capture.compare.glare_votes import cleanness
from hldata.capture.compare.glimpses import Glimpse, glimpses_of, level_exposures
from hldata.capture.compare.measure import Measured, Measurements, compared, is_covered, register, with_reference_glare
from hldata.capture.compare.stamps import unstamped_rows
from hldata.capture.cut.fusion import MOST_FUSED, fuse, typical
from hldata.capture.decide.reference import choose, is_confirmed, named_references, sharp_shots
from hldata.capture.decide.verdict import fault_of
from hldata.capture.link.look_alikes import look_alikes
from hldata.capture.link.planes import planes_from_anchor
from hldata.capture.shots import Picture, Shot, has_other_cameras
from hldata.imaging import Pixels, Warp
from hldata.imaging.align import turns_of
from hldata.imaging.colour import to_linear, to_srgb
from hldata.imaging.geometry import quarter_turns
from hldata.imaging.tone import Tone
from hldata.imaging.view import View
from hldata.release.decisions import Decision
from hldata.release.workspace import Workspace
from hldata.settings import IngestSettings

_STAMP_SIBLINGS = 3
_FUSED_FROM = 2


@dataclass(frozen=True)
class Scene:
    """`base` gives the frame. If it `is_reference` it is not among `shots`. Otherwise `fused` holds the shots that a
    reference can be estimated from, each with the tone to undo first."""

    base: Picture
    is_reference: bool
    shots: list[Measured]
    rows: slice = field(default_factory=lambda: slice(None))
    """Of the base's view: those that no stamp lies in."""
    fused: dict[Shot, Tone] = field(default_factory=dict)


@dataclass(frozen=True)
class _Base:
    """`starts` are rough warps from its view to the shots that align with it."""

    picture: Picture
    is_clean: bool
    is_named: bool
    starts: dict[Shot, Warp]
    sharp: list[Shot]
    rows: slice


@dataclass(frozen=True)
class SceneFinder:
    work: Workspace
    settings: IngestSettings
    decisions: dict[str, Decision]

    def fault(self, measured: Measured) -> str | None:
        return fault_of(measured.numbers, self.settings, accepted=self.is_accepted(measured.shot))

    def is_accepted(self, shot: Shot) -> bool:
        return self.decisions.get(shot.id, Decision()).verdict == "accept"

    def lone(self, shot: Shot) -> Scene:
        picture = Picture.whole(self.work, shot)
        return Scene(picture, False, [Measured(picture)])

    def hand_held(self, shots: list[Shot], *, may_label: bool = True) -> list[Scene]:
        """A shot that can't be laid onto the others stays a lone photo."""
        anchor, planes = planes_from_anchor(self.work, shots, named_references(shots, self.decisions), self.settings)
        if not planes:
            return list(map(self.lone, shots))
        pictures = subject_pictures(self.work, anchor, planes)
        base, measured = self._registered(list(pictures.values()))
        scene = self._scene(base, measured, may_label=may_label)
        return [scene, *(self.lone(shot) for shot in shots if shot not in pictures)]

    def tripod(self, shots: list[Shot], *, is_declared: bool) -> list[Scene]:
        """Linking errs towards joining look-alikes. They are told apart here, where the words can be read."""
        scenes, waiting = [], [shots]
        while waiting:
            if len(group := waiting.pop()) == 1:
                scenes.append(self.lone(group[0]))
                continue
            base, measured = self._registered([Picture.whole(self.work, shot) for shot in group])
            free = [
                each
                for each in measured
                if each.shot.id not in self.decisions and not self._is_asked_for(base.picture.shot)
            ]
            may_be_one = not is_declared and base.is_clean
            if others := look_alikes(base.picture.view, free, is_declared=is_declared, may_be_one=may_be_one):
                waiting += [[shot for shot in group if (shot in others) == side] for side in (True, False)]
            else:
                scenes.append(self._scene(base, measured))
        return scenes

    def _is_asked_for(self, shot: Shot) -> bool:
        return self.decisions.get(shot.id, Decision()).verdict == "reference"

    def _choose_base(self, pictures: list[Picture]) -> _Base:
        by_shot = {picture.shot: picture for picture in pictures}
        named, is_hand_held = named_references(list(by_shot), self.decisions), pictures[0].part is not None
        glimpses = glimpses_of([by_shot[shot] for shot in named] or pictures, pictures)
        sharp = sharp_shots({shot: glimpse.sharpness for shot, glimpse in glimpses.items()}, is_hand_held=is_hand_held)
        candidates = [shot for shot in named if shot in glimpses] or sharp
        first = by_shot[candidates[0]]
        rows = _unstamped(first, [by_shot[shot] for shot in sharp], _starts_from(first.shot, glimpses))
        needs_votes = len(candidates) > 1 or not named
        choice = choose(
            cleanness(glimpses, candidates, rows, by_votes=needs_votes),
            self.settings.min_glare,
            is_hand_held=is_hand_held,
            has_other_cameras=has_other_cameras(glimpses),
        )
        starts = _starts_from(choice.shot, glimpses)
        # The scene stands the way most of its shots do.
        ((usual, _),) = Counter([0, *(turns_of(starts[shot]) for shot in starts if shot != choice.shot)]).most_common(1)
        turning = quarter_turns(by_shot[choice.shot].view.size, -usual)
        picture, starts = by_shot[choice.shot].turned(-usual), {shot: each @ turning for shot, each in starts.items()}
        is_clean = bool(named) or (len(glimpses) > 1 and choice.is_clean)
        if picture is not first:
            rows = _unstamped(picture, [by_shot[shot] for shot in sharp], starts)
        return _Base(picture, is_clean, bool(named), starts, sharp, rows)

    def _registered(self, pictures: list[Picture]) -> tuple[_Base, list[Measured]]:
        def against(base: _Base) -> tuple[_Base, list[Measured]]:
            others = [picture for picture in pictures if picture.shot != base.picture.shot]
            return base, register(base.picture.view, others, base.starts)

        base, measured = against(self._choose_base(pictures))
        moved = [each.picture for each in measured if each.numbers.relation == "moved"]
        if len(moved) > max(1, len(measured) / 2) and not base.is_named:  # Then it is the base that was moved.
            base, measured = against(self._choose_base(moved))
        unfit = {
            each.shot for each in measured if each.numbers.shaken or each.numbers.relation not in ("same", "unrelated")
        }
        if not base.is_clean and 0 < len(unfit) < len(measured):  # Against such siblings, any shot looks glared.
            again = self._choose_base([picture for picture in pictures if picture.shot not in unfit])
            if again.is_clean:
                return against(again)
        return base, measured

    def _scene(self, base: _Base, registered: list[Measured], *, may_label: bool = True) -> Scene:
        if base.is_clean and (may_label or base.is_named):
            view = base.picture.view
            measured = [compared(each, view, base.rows) for each in registered]
            is_hand_held = base.picture.part is not None
            if is_hand_held and not base.is_named:
                measured = with_reference_glare(measured, base.picture)
            is_sound = is_confirmed([each.numbers for each in measured], is_hand_held=is_hand_held)
            if base.is_named or (is_sound and not is_covered(base.picture, measured)):
                return Scene(base.picture, True, measured, base.rows)
        return self._unlabelled(base, registered)

    def _unlabelled(self, base: _Base, others: list[Measured]) -> Scene:
        """Register the shots to their median, and measure them against the fusion of the sound ones."""
        picture, size = base.picture, base.picture.view.size

        def aligned(each: Measured) -> Pixels:
            pixels = each.picture.view.pixels
            return each.fit.aligned(pixels, size, cv2.INTER_CUBIC) if each.fit else pixels

        everyone = [Measured(picture), *others]
        usable = [
            each for each in everyone if each.numbers.relation == "same" and (each.shot in base.sharp or not each.fit)
        ]
        usable = usable[:MOST_FUSED]
        levelled = [to_srgb(light) for light in level_exposures([to_linear(aligned(each)) for each in usable])]
        starts = {each.shot: each.warp for each in everyone if each.numbers.relation != "unrelated"}
        median = View(typical(levelled))
        measured = [
            compared(each, median, base.rows) for each in register(median, [each.picture for each in everyone], starts)
        ]
        for n, each in enumerate(measured):
            siblings = [image for image, other in zip(levelled, usable, strict=True) if other.shot != each.shot]
            if self.fault(each) == "occluded" and siblings:  # The median may keep glare that most shots share.
                measured[n] = compared(each, View(fuse(siblings)), base.rows)
        if all(map(self.fault, measured)):
            return Scene(picture, False, [Measured(picture, Measurements()), *measured[1:]], base.rows)
        sound = [
            each for each in measured if not self.fault(each) and each.numbers.blur_radius < self.settings.min_blur
        ]
        tones = {each.shot: each.tone for each in sound[:MOST_FUSED] if each.tone}
        if len(tones) < _FUSED_FROM:
            return Scene(picture, False, measured, base.rows)
        fusion = View(fuse([tones[each.shot].undo(aligned(each)) for each in sound[:MOST_FUSED]]))
        measured = [each if self.fault(each) else each.relit(fusion, base.rows) for each in measured]
        return Scene(picture, False, measured, base.rows, tones)


def _unstamped(own: Picture, sharp: list[Picture], starts: dict[Shot, Warp]) -> slice:
    if own.part is not None:
        return slice(None)
    others = [other for other in sharp if other.shot != own.shot][:_STAMP_SIBLINGS]
    return unstamped_rows(own.view, [(other.view, starts[other.shot]) for other in others])


def _starts_from(base: Shot, glimpses: dict[Shot, Glimpse]) -> dict[Shot, Warp]:
    from_base = np.linalg.inv(glimpses[base].warp)
    return {shot: glimpse.warp @ from_base for shot, glimpse in glimpses.items()}
