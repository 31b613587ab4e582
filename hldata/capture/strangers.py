"""Tell apart two subjects that grouping took for one, against the cleanest shot of each."""

import numpy as np

from hldata.capture.kinship import kinship_of
from hldata.capture.leader import Leader, choose_leader
from hldata.capture.same_print import compare_print
from hldata.capture.shots import Shot
from hldata.capture.takes import Bench, Take
from hldata.imaging.align import TILE_LEVEL, at_level
from hldata.imaging.geometry import pull
from hldata.imaging.register import Registrar, Registration
from hldata.release.decisions import Decision


def _sides_with_rival(own: Take, other: Take, between: Registration, telling: np.ndarray) -> bool:
    """Glare can hide words, so a shot is asked only where the two leaders differ."""
    if between.match < 0.4 or not (own.found and other.found):
        return other.match > own.match
    with_rival = pull(
        other.found[1].correlation.astype(np.float32), at_level(between.warp, TILE_LEVEL), between.fixed.grid
    )
    return bool(((with_rival - own.found[1].correlation) * (telling + 1e-3)).sum() > 0)


def find_strangers(bench: Bench, leader: Leader, takes: list[Take], *, declared: bool) -> list[Shot]:
    """The shots of another subject than the leader's. A `declared` scene gives up only look-alikes, two or more."""
    free = [take for take in takes if bench.decision(take.shot) == Decision()]
    foreign = ("conflict", "backdrop") if declared else ("conflict", "backdrop", "unrelated")
    odd = {take.shot: take for take in free if take.kinship in foreign and take.fault not in ("occluded", "washed_out")}
    if len(odd) < 2:
        return [shot for shot, take in odd.items() if take.kinship == "conflict" and leader.clean and not declared]
    rival, registrar = choose_leader(bench, list(odd)).picture, Registrar(leader.picture.view)
    between = registrar(rival.view)
    theirs = bench.takes(rival.view, [take.shot for take in free], {}, judged=False)
    # Weakly matched relief is no second subject: that takes shots that clearly match each other.
    if sum(take.shot in odd and take.match > 0.6 for take in theirs) < 2 or kinship_of(registrar, between) == "same":
        return []
    telling = between.fine.texture * np.clip(0.8 - between.fine.correlation, 0, 1) * compare_print(between).testable
    strangers = [
        own.shot
        for own, other in zip(free, theirs, strict=True)
        if own.shot == rival.shot
        or (own.shot in odd and other.kinship != "same")
        or _sides_with_rival(own, other, between, telling)
    ]
    followed = {shot.id for shot in strangers}
    return strangers + [take.shot for take in takes if bench.decision(take.shot).joins in followed]
