"""Choose the shot that leads a group: the named reference, or else the sharp shot with the least glare."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from hldata.capture.shots import Picture, Shot
from hldata.capture.takes import Bench
from hldata.capture.witnesses import Glimpse, Testimony, glimpse, testimonies
from hldata.imaging import Warp
from hldata.imaging.align import turns_of
from hldata.imaging.geometry import quarter_turns
from hldata.imaging.register import LEAST_MATCH, Registrar

_ANCHORS_TRIED = 3
_SHARP = 0.87  # The fine detail, against the sharpest shot's, from which a shot counts as sharp.


@dataclass(frozen=True)
class Leader:
    """If `clean`, it is the reference. `starts` are rough warps from its view to the shots that align with it."""

    picture: Picture
    clean: bool
    named: bool
    starts: dict[Shot, Warp]
    sharp: list[Shot]


def _glimpses(bench: Bench, anchors: list[Shot], shots: list[Shot]) -> dict[Shot, Glimpse]:
    """The shots that align with the sharpest anchor that most of them do align with."""
    best: dict[Shot, Glimpse] = {}
    for anchor in sorted(anchors, key=lambda shot: -bench.view(shot).sharpness)[:_ANCHORS_TRIED]:
        registrar, seen = Registrar(bench.view(anchor)), {}
        for shot in shots:
            found, _ = registrar.rough(bench.view(shot))
            if found.match > LEAST_MATCH or shot == anchor:
                seen[shot] = glimpse(registrar.fixed, bench.view(shot), found)
        best = max(best, seen, key=len)
        if len(best) > len(shots) / 2:
            break
    return best


def choose_leader(bench: Bench, shots: list[Shot]) -> Leader:
    named = [shot for shot in shots if bench.decision(shot).verdict == "reference"]
    named = named or [shot for shot in shots if shot.named_reference and not bench.decision(shot).verdict]
    filed = [shot for shot in shots if shot.filed_as_reference and not bench.decision(shot).verdict]
    named = named or (filed if len(filed) < len(shots) else [])
    glimpses = _glimpses(bench, named or shots, shots)
    aligned, sharpest = list(glimpses), max(each.sharpness for each in glimpses.values())
    sharp = [shot for shot in aligned if glimpses[shot].sharpness >= _SHARP * sharpest]
    candidates = [shot for shot in named if shot in glimpses] or sharp
    said = {candidates[0]: Testimony()}
    if len(aligned) > 1 and (len(candidates) > 1 or not named):
        numbers = [aligned.index(shot) for shot in candidates]
        said = dict(zip(candidates, testimonies(list(glimpses.values()), numbers), strict=True))
    least = bench.settings.min_glare
    leader = min(said, key=lambda s: (max(said[s].glare, least), -glimpses[s].merit * (1 + 4 * said[s].unshaded)))
    clean = bool(named) or (len(aligned) > 1 and said[leader].glare < 3 * least)

    # The scene stands the way most of its shots do.
    starts = {shot: each.warp @ np.linalg.inv(glimpses[leader].warp) for shot, each in glimpses.items()}
    ((usual, _),) = Counter([0, *(turns_of(starts[shot]) for shot in aligned if shot != leader)]).most_common(1)
    turning = quarter_turns(bench.view(leader).size, -usual)
    turned = {shot: start @ turning for shot, start in starts.items()}
    return Leader(Picture(bench.workspace, leader, -usual % 4), clean, bool(named), turned, sharp)
