"""The part of a hand-held scene's shots that shows the subject, brought into one frame."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.cut.lines import lines_in, text_lines, whole_share, with_whole_lines
from hldata.capture.shots import Picture, Shot, load_copy
from hldata.imaging import Array, Size, Warp, size_of
from hldata.imaging.align import PRINTED, Template
from hldata.imaging.features import Plane
from hldata.imaging.geometry import Box, corners, hull_mask, local_stretch, project, translation, zoom
from hldata.imaging.view import TILE, View, smooth, texture
from hldata.release.workspace import Workspace

_CELLS = 96
"""Along the region's longer side, when the largest box in it is sought."""
_ROUNDED_CORNERS = 0.03
"""Of that side. The hull is widened by this, within its rectangle, since it cuts a subject's corners."""
_ASTRIDE = 0.07
"""Of the tiles that agree, on each side. The outermost lie astride the subject's edge."""
_SEARCHED = 0.3
"""Of the features' longer side: how far around them the print is compared."""
_AGREEING = 0.65
"""The correlation of a tile at half size."""
_LEAST_SUPPORT, _UNCONFIRMED = 0.15, 0.1
"""A patch counts with this share of the features of the best; and one on a tile that disagrees counts for this much."""
_CLEAR_DIRECTION = 0.1
"""The share of the edges that must run along or across one direction for it to be the print's."""


def _largest_box(mask: Array) -> Box:
    """In a convex region."""
    columns = np.arange(mask.shape[1])
    lefts, rights = np.where(mask, columns, mask.shape[1]).min(axis=1), np.where(mask, columns + 1, 0).max(axis=1)
    best, box = 0, (0, 0, 0, 0)
    for top in range(len(mask)):
        left, right = np.maximum.accumulate(lefts[top:]), np.minimum.accumulate(rights[top:])
        areas = np.maximum(right - left, 0) * np.arange(1, len(left) + 1)
        if areas[last := int(areas.argmax())] > best:
            best, box = areas[last], (int(left[last]), top, int(right[last]), top + last + 1)
    return box


def _shared_points(sets: list[Array]) -> Array:
    """Those within the hulls of most sets. Two shots may share some of their desk too, but hardly all."""
    points, hulls = np.concatenate(sets), [cv2.convexHull(each) for each in sets]
    counts = np.array(
        [sum(cv2.pointPolygonTest(hull, point, False) >= 0 for hull in hulls) for point in points.tolist()]
    )
    return points[counts > min(len(sets) / 2, counts.max() - 1)]


def _direction(view: View, points: Array) -> float:
    """In radians, within an eighth of a turn: that of the edges among these points of a view, such as lines of text."""
    among = hull_mask(points, view.size)
    down, across = np.gradient(smooth(np.sqrt(view.lumas[0]), 1.2))
    slopes = (across + 1j * down)[among]
    quartic = np.sum(slopes**4 / (np.abs(slopes) ** 2 + 1e-12)) / (np.sum(np.abs(slopes) ** 2) + 1e-12)
    return float(np.angle(quartic) / 4) if abs(quartic) > _CLEAR_DIRECTION else 0.0


@dataclass(frozen=True)
class _Rectangle:
    """`warp` leads from it into the anchor's original."""

    warp: Warp
    sides: Array

    @classmethod
    def around(cls, points: Array, angle: float, margin: float = 0.0, left_out: float = 0.0) -> "_Rectangle":
        turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
        straight = np.quantile(project(turn.T, points), (left_out, 1 - left_out), axis=0)
        room = margin * np.ptp(straight, axis=0).max()
        return cls(turn @ translation(*straight.min(axis=0) - room), np.ptp(straight, axis=0) + 2 * room + 1)

    def box_in(self, picture: Picture) -> Array:
        """In the view of a picture that stands as this does."""
        return project(np.linalg.inv(picture.from_view) @ self.warp, np.array([[0, 0], self.sides])).ravel()

    def largest_within(self, is_allowed: Callable[[Array, float], Array]) -> "_Rectangle":
        """`is_allowed` is asked of a grid of points in the anchor's original, and is told their spacing."""
        cell = self.sides.max() / _CELLS
        columns, rows = np.maximum(np.rint(self.sides / cell).astype(int), 1)
        centres = project(self.warp, cell * np.indices((columns, rows)).T.reshape(-1, 2))
        left, top, right, bottom = cell * np.array(_largest_box(is_allowed(centres, cell).reshape(rows, columns)))
        return _Rectangle(self.warp @ translation(left, top), np.array([right - left, bottom - top]))

    def pictures(self, work: Workspace, warps: dict[Shot, Warp], scale: float = 1.0) -> dict[Shot, Picture]:
        width, height = (max(1, int(side * scale)) for side in self.sides)
        to_anchor = self.warp @ zoom(1 / scale, 1 / scale)
        return {shot: Picture(work, shot, (width, height), warp @ to_anchor) for shot, warp in warps.items()}


def _covered(warp: Warp, size: Size, points: Array, margin: float) -> Array:
    landing = project(warp, points)
    return ((landing > margin) & (landing < corners(size)[2] - margin)).all(axis=1)


def _margins(view: View, is_blank: Array, among_features: Array) -> Array:
    """The blank paper that goes on from among the features, up to the subject's edge. Dark ground may be its shadow."""
    inner = cv2.erode(among_features.astype(np.uint8), None) > 0
    is_paper = is_blank & (view.brightness > np.mean(view.brightness[among_features]))
    _, regions = cv2.connectedComponents(is_paper.astype(np.uint8), connectivity=4)
    return is_paper & np.isin(regions, regions[inner])


def _agreeing_points(anchor: Picture, others: list[Picture], seeds: Array) -> Array:
    """The tiles that agree in half of the others and hang together with `seeds`, in the anchor's original."""
    template, view = Template(anchor.view, 1), anchor.view
    agreeing, blank = [], []
    for other in others:
        seen, is_shown = template.measure(other.view, np.eye(3)), anchor.shown & other.shown
        agreeing.append((seen.correlation > _AGREEING) & (seen.texture > PRINTED) & is_shown)
        blank.append((texture(np.maximum(seen.fixed_energy, seen.moving_energy), view.brightness) < PRINTED) & is_shown)
    places = project(np.linalg.inv(anchor.from_view), seeds).clip(0, np.subtract(view.size, 1)) / TILE
    columns, rows = places.astype(int).T
    square = np.ones((2, 2), np.uint8)
    cores = cv2.erode((np.mean(agreeing, axis=0) >= 1 / 2).astype(np.uint8), square, anchor=(0, 0))
    patches = cv2.dilate(cores, square, anchor=(1, 1))
    is_confirmed = patches[rows, columns] > 0
    patches[rows, columns] = 1
    _, regions = cv2.connectedComponents(cv2.dilate(patches, None))
    support = np.bincount(regions[rows, columns], is_confirmed + _UNCONFIRMED)
    printed = np.isin(regions, np.flatnonzero(support > _LEAST_SUPPORT * support.max())) & (patches > 0)
    chosen = printed | _margins(view, np.all(blank, axis=0), hull_mask(places, view.grid))
    return project(anchor.from_view, view.tile_centres[chosen.ravel()])


def _inscribed(points: Array, angle: float) -> _Rectangle:
    """The largest box among the points."""
    around, hull = _Rectangle.around(points, angle, left_out=_ASTRIDE), cv2.convexHull(points.astype(np.float32))

    def is_among(centres: Array, cell: float) -> Array:
        depths = np.array([cv2.pointPolygonTest(hull, centre, True) for centre in centres.tolist()])
        return depths > -_ROUNDED_CORNERS * _CELLS * cell

    return around.largest_within(is_among)


def _shared(region: _Rectangle, warps: dict[Shot, Warp]) -> _Rectangle:
    """The largest part that the shots cover. One that covers little has no say."""

    def is_covered(centres: Array, cell: float) -> Array:
        shared = np.ones(len(centres), bool)
        for shot, warp in warps.items():
            covered = shared & _covered(warp, shot.size, centres, cell)
            shared = covered if covered.sum() > limits.LEAST_SHARED * shared.sum() else shared
        return shared

    return region.largest_within(is_covered)


def subject_pictures(work: Workspace, anchor: Shot, planes: dict[Shot, Plane]) -> dict[Shot, Picture]:
    """Each shot's picture of the region on which they agree. `planes` lead from the anchor's original to the others'.

    The pictures stand straight, and have as many pixels as the smallest of the shots can give.
    """
    warps, whole = (
        {anchor: np.eye(3)} | {shot: plane.warp for shot, plane in planes.items()},
        Picture.whole(work, anchor),
    )
    seeds = _shared_points([plane.clustered for plane in planes.values()])
    angle = _direction(whole.view, project(np.linalg.inv(whole.from_view), seeds))
    own, *others = _Rectangle.around(seeds, angle, _SEARCHED).pictures(work, warps).values()
    lines = text_lines(own.view.pixels)
    points = _agreeing_points(own, others, seeds)
    held = lines_in(lines, _Rectangle.around(points, angle).box_in(own))
    agreed = with_whole_lines(held, _inscribed(points, angle).box_in(own))
    region = _Rectangle.around(project(own.from_view, agreed.reshape(2, 2)), angle)
    box = _shared(region, warps)
    if len(warps) > 2:  # The most offset shot is left out, if the others then keep a title whole.
        roomier = {out: _shared(region, {shot: warps[shot] for shot in warps if shot != out}) for out in planes}
        offset = max(roomier, key=lambda shot: np.prod(roomier[shot].sides))
        with_it, without = (whole_share(lines, each.box_in(own)) for each in (box, roomier[offset]))
        if without - with_it > limits.CUT_LINES_SHARE:
            box = roomier[offset]
            del warps[offset]

    def resolution(shot: Shot) -> float:
        """Pixels of its working copy for each of the anchor's original."""
        area = abs(np.linalg.det(local_stretch(warps[shot] @ box.warp, box.sides / 2)))
        return float(np.sqrt(area) * size_of(load_copy(work, shot))[0] / shot.size[0])

    resolutions = list(map(resolution, warps))
    return box.pictures(
        work, warps, min(max(resolutions), min(resolutions) / limits.LEAST_SCALE / (1 + limits.MOST_TRIM))
    )
