"""Work a group of shots out into scenes, each with its leader and the verdict on every other shot."""

from dataclasses import dataclass, field

import cv2

from hldata.capture.fusion import MOST_FUSED, fuse, typical
from hldata.capture.leader import Leader, choose_leader
from hldata.capture.occlusion import is_occluded
from hldata.capture.shots import Picture, Shot
from hldata.capture.strangers import find_strangers
from hldata.capture.takes import Bench, Take
from hldata.capture.witnesses import level_exposures
from hldata.imaging import Pixels
from hldata.imaging.colour import to_linear, to_srgb
from hldata.imaging.geometry import pull
from hldata.imaging.tone import Tone
from hldata.imaging.view import View


@dataclass(frozen=True)
class Scene:
    """`leader` gives the frame. If it is `clean` it is the reference, and has no take. Otherwise `fused` holds the
    shots that a reference can be estimated from, each with the tone to undo first."""

    leader: Picture
    clean: bool
    takes: list[Take]
    fused: dict[Shot, Tone] = field(default_factory=dict)
    fused_view: View | None = None


def find_scenes(bench: Bench, shots: list[Shot], *, declared: bool) -> list[Scene]:
    scenes, waiting = [], [shots]
    while waiting:
        group = waiting.pop()
        if len(group) == 1:
            scenes.append(Scene(Picture(bench.workspace, group[0]), False, [Take.alone(group[0])]))
            continue
        leader, takes = _lead(bench, group)
        if strangers := find_strangers(bench, leader, takes, declared=declared):
            waiting += [[shot for shot in group if (shot in strangers) == side] for side in (True, False)]
        else:
            scenes.append(Scene(leader.picture, True, takes) if leader.clean else _unlabelled(bench, leader, takes))
    return scenes


def _lead(bench: Bench, shots: list[Shot]) -> tuple[Leader, list[Take]]:
    def follow(leader: Leader) -> tuple[Leader, list[Take]]:
        others = [shot for shot in shots if shot != leader.picture.shot]
        return leader, bench.takes(leader.picture.view, others, leader.starts, judged=leader.clean)

    leader, takes = follow(choose_leader(bench, shots))
    if sum(take.kinship == "shifted" for take in takes) > max(1, len(takes) / 2) and not leader.named:
        # When most shots seem moved, it is the leader that was.
        still = [take.shot for take in takes if take.kinship == "shifted"]
        leader, takes = follow(choose_leader(bench, still))
    unfit = [take.shot for take in takes if take.shaken or take.kinship in ("shifted", "backdrop", "conflict")]
    if not leader.clean and 0 < len(unfit) < len(takes):
        # They are no witnesses: against them, any shot looks glared.
        again = choose_leader(bench, [shot for shot in shots if shot not in unfit])
        if again.clean:
            return follow(again)
    return leader, takes


def _unlabelled(bench: Bench, leader: Leader, others: list[Take]) -> Scene:
    """Judge the shots against their median, then measure the sound ones against their fusion."""
    picture = leader.picture

    def aligned(take: Take) -> Pixels:
        return pull(bench.view(take.shot).pixels, take.warp, picture.view.size, cv2.INTER_CUBIC)

    first = [Take(picture.shot, leader.starts[picture.shot]), *others]
    usable = [take for take in first if take.kinship == "same" and (take.shot in leader.sharp or take is first[0])]
    usable = usable[:MOST_FUSED]
    levelled = [to_srgb(light) for light in level_exposures([to_linear(aligned(take)) for take in usable])]
    starts = {take.shot: take.warp for take in first if take.kinship != "unrelated"}
    takes = bench.takes(View(typical(levelled)), [take.shot for take in first], starts, judged=True)
    for n, take in enumerate(takes):
        siblings = [image for image, each in zip(levelled, usable, strict=True) if each.shot != take.shot]
        # The median may keep glare that most shots share, and a shot without it is not occluded.
        if take.fault == "occluded" and siblings:
            comparison = bench.compare(take, View(fuse(siblings)))
            takes[n] = take if is_occluded(comparison, doubtful=True) else take.measured(comparison)
    if all(take.fault for take in takes):
        return Scene(picture, False, [first[0], *takes[1:]])
    sound = [(take, take.tone) for take in takes if take.tone and take.blur_radius < bench.settings.min_blur][
        :MOST_FUSED
    ]
    if len(sound) < 2:
        return Scene(picture, False, takes)
    base = View(fuse([tone.undo(aligned(take)) for take, tone in sound]))
    takes = [take if take.fault else take.measured(bench.compare(take, base)) for take in takes]
    return Scene(picture, False, takes, {take.shot: tone for take, tone in sound}, base)
