"""How two shots' whole frames are related, measured once on the workers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from hldata.capture import limits
from hldata.capture.compare.relation import Relation, is_plainly_same, relation_of, travel_of
from hldata.capture.memo import Memo
from hldata.capture.shots import Shot, load_view
from hldata.imaging.align import Alignment, centre_weights
from hldata.imaging.register import Registrar
from hldata.release.workspace import Workspace

Pair = tuple[int, int]


@dataclass(frozen=True)
class FrameLink:
    relation: Relation
    match: float
    travel: float
    """How far the picture moved, in pixels of a view."""
    shared: float
    """The share of the frame's print that agrees."""
    veiled: bool
    """Whether much of the middle is white in one shot only, which hides what the subject is."""

    @property
    def shares_frame(self) -> bool:
        """Shots from another place may agree on their subject alone, which is for its features to show."""
        return self.relation == "same" and (self.travel < limits.TRIPOD_TRAVEL or self.shared > limits.SHARED_FRAME)


def _shared(rough: Alignment) -> float:
    """What lies outside the other's frame does not agree."""
    agreeing = rough.texture[rough.correlation > limits.UNEXPLAINED_TILE].sum()
    return float(agreeing / (rough.texture.sum() + np.sum(~rough.inside) + 1e-9))


def _link(work: Workspace, pair: tuple[Shot, Shot]) -> FrameLink:
    sharper, softer = sorted((load_view(work, shot) for shot in pair), key=lambda view: -view.sharpness)
    registrar = Registrar(sharper)
    rough, by_relief = registrar.rough(softer)
    is_plain = not by_relief and is_plainly_same(rough)
    relation = "same" if is_plain else relation_of(registrar, registrar.finish(softer, rough, by_relief))
    whites = [np.average(view.clipped, weights=centre_weights(view.grid)) for view in (sharper, softer)]
    veiled = bool(abs(whites[0] - whites[1]) > limits.VEILED_SHARE)
    return FrameLink(relation, rough.match, travel_of(registrar, softer, rough), _shared(rough), veiled)


@dataclass
class FrameLinks:
    shots: list[Shot]
    memo: Memo
    known: dict[Pair, FrameLink] = field(default_factory=dict)

    def measure(self, pairs: Iterable[Pair]) -> dict[Pair, FrameLink]:
        """Those of `pairs` that were not measured before, each with its lower number first."""
        new = sorted({(min(pair), max(pair)) for pair in pairs} - self.known.keys())
        items = [(self.shots[a], self.shots[b]) for a, b in new]
        found = self.memo.map(partial(_link, self.memo.workspace), items, FrameLink, repr, "Grouping", batch=8)
        self.known.update(measured := dict(zip(new, found, strict=True)))
        return measured
