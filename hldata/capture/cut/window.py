"""One window for all of a scene's shots, in the pixels of its base picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hldata.capture import limits
from hldata.capture.compare.measure import Measured
from hldata.capture.cut.lines import text_lines, whole_share
from hldata.capture.scene import Scene
from hldata.capture.shots import load_copy
from hldata.imaging import Array, Size, Warp, size_of
from hldata.imaging.geometry import (
    MIN_SIDE,
    Box,
    Frame,
    Window,
    interest_map,
    local_stretch,
    project,
    rescaling,
    shared_box,
    translation,
)
from hldata.imaging.glare import glare_mask
from hldata.imaging.view import view_size
from hldata.release.decisions import Decision

_PLACES = 17
"""Tried along the side on which a crop can slide."""
_LINES_WORTH = 0.5
"""Of keeping every line whole, against keeping all the print and glare."""


def _sides(box: Box) -> Size:
    left, top, right, bottom = box
    return max(1, right - left), max(1, bottom - top)


def carried(box: Box | Array, warp: Warp) -> tuple[Array, Array]:
    """The centre and the sides of the upright box that stands for `box` where `warp` takes it."""
    edges = np.reshape(box, (2, 2))
    centre, sides = edges.mean(axis=0) - 0.5, edges[1] - edges[0]
    stretch = local_stretch(warp, centre)
    is_turned = abs(stretch[0, 1]) > abs(stretch[0, 0])
    sides = sides * np.linalg.norm(stretch, axis=0)
    return project(warp, centre[None])[0] + 0.5, sides[::-1] if is_turned else sides


@dataclass(frozen=True)
class Framer:
    scene: Scene
    frame: Frame
    decisions: Mapping[str, Decision] = field(default_factory=dict)

    @cached_property
    def to_view(self) -> Warp:
        return rescaling(view_size(self.scene.base.size), self.scene.base.size)

    @cached_property
    def _lines(self) -> Array:
        return text_lines(self.scene.base.view.pixels)

    def _box(self, shots: list[Measured]) -> Box:
        """What all these shots cover, clear of any stamp."""
        size, rows = self.scene.base.size, self.scene.rows
        others = [
            (rescaling(each.picture.size, view_size(each.picture.size)) @ each.warp @ self.to_view, each.picture.size)
            for each in shots
        ]
        left, top, right, bottom = shared_box(size, others)
        first, last = (round(row / self.to_view[1, 1]) for row in rows.indices(view_size(size)[1])[:2])
        return left, max(top, first), right, min(bottom, last)

    def _whole_text(self, box: Box | Array) -> float:
        return whole_share(self._lines, project(self.to_view, np.reshape(box, (2, 2))).ravel())

    def _is_too_little(self, box: Box) -> bool:
        must_enlarge = self.frame.fit == "crop" and self.frame.scale(_sides(box)) > (1 + limits.MOST_TRIM)
        is_whole_frame = self.scene.base.part is None
        shared = np.prod(_sides(box)) / np.prod(self.scene.base.size)
        return bool(shared < limits.LEAST_SHARED) or (must_enlarge and is_whole_frame)

    def fitting(self, shots: list[Measured], least: int) -> list[Measured]:
        """Without the most offset shots, until enough of the frame is common to the rest, and its lines stay whole.

        No shot is given up for the lines' sake if fewer than `least` would be left.
        """
        shots = sorted(shots, key=lambda each: -np.prod(_sides(self._box([each]))))
        while shots and self._is_too_little(self._box(shots)):
            shots.pop()
        if len(shots) > least:
            with_it, without = (self._whole_text(self._box(some)) for some in (shots, shots[:-1]))
            return shots[:-1] if without - with_it > limits.CUT_LINES_SHARE else shots
        return shots

    def _asked_for(self, shared: Box) -> Box | None:
        """The box that a decision draws on one of the shots, grown until nothing is enlarged, and within `shared`."""
        base = self.scene.base
        drawn = (
            (box, each.picture.from_view @ each.warp @ self.to_view)
            for each in (*self.scene.shots, Measured(base))
            if (box := self.decisions.get(each.shot.id, Decision()).window)
        )
        if not (first := next(drawn, None)):
            return None
        centre, sides = carried(first[0], np.linalg.inv(first[1]))
        if self.frame.size:
            is_whole_frame = base.part is None
            reduction = max(base.size) / max(size_of(load_copy(base.work, base.shot))) if is_whole_frame else 1
            ratios = reduction * np.array(self.frame.size) / sides
            sides *= max(1, ratios.min() if self.frame.fit == "pad" else ratios.max())
        sides = np.minimum(np.ceil(sides.round(1)).clip(MIN_SIDE), _sides(shared))
        left, top = np.rint(centre - sides / 2).clip(shared[:2], shared[2:] - sides).astype(int).tolist()
        return left, top, left + int(sides[0]), top + int(sides[1])

    def window(self, shots: list[Measured]) -> Window:
        """It keeps the print, whole lines of it, and the glare."""
        base, shared = self.scene.base, self._box(shots)
        box = self._asked_for(shared) or shared
        glare = np.zeros(view_size(base.size)[::-1], np.float32)
        for each in shots:
            if each.lift is not None and each.numbers.glare_area:  # Each shot's glare has an equal say, however small.
                glare += glare_mask(each.lift) / np.float32(each.numbers.glare_area)
        interest, frame = interest_map(base.view.pixels, glare), self.frame
        if frame.size and frame.fit == "crop" and frame.scale(_sides(box)) > (1 + limits.MOST_TRIM):
            # A hand-held subject that is smaller than the frame is padded, since nothing is enlarged.
            frame = Frame((min(_sides(box)[0], frame.size[0]), min(_sides(box)[1], frame.size[1])))
        window = frame.window(base.size, interest, box)
        window = self._slid(window, interest, box) if frame.size and frame.fit == "crop" else window
        return replace(window, size=self.frame.size or window.size)

    def _slid(self, window: Window, interest: Array, box: Box) -> Window:
        edges = project(window.warp, np.array([[0, 0], window.content]) - 0.5) + 0.5
        least, most = (
            (np.array(box[:2]) - edges[0]) / window.warp[0, 0],
            (np.array(box[2:]) - edges[1]) / window.warp[0, 0],
        )
        axis = int(np.argmax(most - least))
        steps = np.unique([0, *np.linspace(min(0, least[axis]), max(0, most[axis]), _PLACES).astype(int)])
        to_cells = np.array(size_of(interest)) / self.scene.base.size

        def worth(step: int) -> tuple[float, int]:
            moved = edges + step * window.warp[0, 0] * np.eye(2)[axis]
            (left, top), (right, bottom) = np.rint(moved * to_cells).astype(int).clip(0)
            held = interest[top:bottom, left:right].sum() / interest.sum()
            return round(held + _LINES_WORTH * self._whole_text(moved), 2), -abs(step)

        return replace(window, warp=window.warp @ translation(*max(steps, key=worth) * np.eye(2)[axis]))
