"""Local features, which find a flat subject again at any turn, tilt and distance."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, Size, Warp, size_of
from hldata.imaging.colour import grey
from hldata.imaging.geometry import local_stretch, project, rescaling, resize

_SIDE = 900
"""In pixels: the longer side at which features are found."""
_MOST_POINTS = 2500
_FAINT_CONTRAST = 0.02
"""Half of SIFT's usual threshold, since glare and cheap cameras flatten the print."""
_CLEAR_RATIO = 0.85
"""A match counts if the second nearest descriptor is further by this factor."""
_SLACK = 3.0
"""In pixels of `_SIDE`: how far a point may lie from the homography, through a lens or a bent page."""
_MOST_ZOOM, _MOST_SQUEEZE = 5.0, 3.0
"""Of a homography at the matched points. Beyond these it is a degenerate fit."""
_LEAST_SEEDS, _MOST_DRAWS = 7, 10_000
_GROWTH, _GROWTH_ROUNDS = 5, 2
"""Times the slack: how far a plane that was fitted to one corner may be out in the next."""
_SAMPLED_POINTS = 400
_CLUSTER, _ISOLATED = 4, 3.0
"""A point is isolated if its fourth nearest is three times as far away as is usual."""
_RETRIEVED_POINTS, _NEIGHBOURS = 800, 8


@dataclass(frozen=True)
class Features:
    """Points in the picture's pixels, the strongest first, and their RootSIFT descriptors as bytes."""

    points: Array
    descriptors: Array
    unit: float
    """The picture's pixels per pixel of `_SIDE`."""


@dataclass(frozen=True)
class Plane:
    """A homography from one picture to another, and the points of the first that agree on it."""

    warp: Warp
    points: Array

    @property
    def clustered(self) -> Array:
        """A sample of the points, without the isolated ones, which agree by chance."""
        some = self.points[:: 1 + len(self.points) // _SAMPLED_POINTS]
        distances = np.sort(np.linalg.norm(some[:, None] - some, axis=-1), axis=1)
        spacing = distances[:, min(_CLUSTER, len(some) - 1)]
        return some[spacing <= _ISOLATED * np.median(spacing)]

    def reversed(self) -> "Plane":
        return Plane(np.linalg.inv(self.warp), project(self.warp, self.points))


def unit_of(size: Size) -> float:
    return max(1.0, max(size) / _SIDE)


def find_features(image: Pixels) -> Features:
    unit = unit_of(size_of(image))
    size = (round(image.shape[1] / unit), round(image.shape[0] / unit))
    levels = cv2.createCLAHE(2.0, (6, 6)).apply(resize(grey(image), size))
    found, descriptors = cv2.SIFT.create(_MOST_POINTS, contrastThreshold=_FAINT_CONTRAST).detectAndCompute(levels, None)
    if not found:
        return Features(np.zeros((0, 2), np.float32), np.zeros((0, 128), np.uint8), unit)
    order = np.argsort([-point.response * point.size for point in found], kind="stable")
    points = project(rescaling(size_of(image), size), np.array([point.pt for point in found]))
    roots = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))
    return Features(points[order].astype(np.float32), np.rint(512 * roots[order]).clip(0, 255).astype(np.uint8), unit)


def _matched(first: Features, second: Features) -> tuple[Array, Array, Array]:
    """Each place in the first with its two nearest descriptors' in the second, and which of these matches are clear."""
    a, b = (each.descriptors.astype(np.float32) for each in (first, second))
    distances = (b * b).sum(axis=1) - 2 * a @ b.T + (a * a).sum(axis=1)[:, None]
    rows, nearest = np.arange(len(a)), distances.argmin(axis=1)
    best = distances[rows, nearest]
    is_mutual = best <= distances.min(axis=0)[nearest]
    distances[rows, nearest] = np.inf
    runner_up = distances.argmin(axis=1)
    is_clear = is_mutual & (best < _CLEAR_RATIO**2 * distances[rows, runner_up])
    places = np.tile(first.points, (2, 1)), second.points[np.concatenate([nearest, runner_up])]
    _, once = np.unique(np.rint(np.hstack(places)), axis=0, return_index=True)
    return places[0][once], places[1][once], np.append(is_clear, np.zeros_like(is_clear))[once]


def _is_sound(warp: Warp, points: Array, zoom: float) -> bool:
    """Whether a camera could have seen these points so: not mirrored, folded or far squeezed."""
    for extreme in points[[*points.argmin(axis=0), *points.argmax(axis=0)]]:
        stretch = local_stretch(warp, extreme) / zoom
        if not np.isfinite(stretch).all() or np.linalg.det(stretch) <= 0:
            return False
        most, least = np.linalg.svd(stretch, compute_uv=False)
        if most > _MOST_ZOOM or least < 1 / _MOST_ZOOM or most > _MOST_SQUEEZE * least:
            return False
    return True


def find_planes(first: Features, second: Features, least_points: int, most: int = 2) -> list[Plane]:
    """The homographies that enough points agree on, the largest first. A subject and its desk each have their own."""
    if min(len(first.points), len(second.points)) < least_points:
        return []
    source, dest, is_clear = _matched(first, second)
    planes, slack = list[Plane](), _SLACK * second.unit

    def fitted(chosen: Array) -> tuple[Warp | None, Array]:
        """The homography that most of the chosen matches agree on, and every match's distance from it."""
        warp = (
            cv2.findHomography(source[chosen], dest[chosen], cv2.USAC_MAGSAC, slack, maxIters=_MOST_DRAWS)[0]
            if chosen.sum() >= _LEAST_SEEDS
            else None
        )
        return warp, np.full(len(source), np.inf) if warp is None else np.linalg.norm(
            project(warp, source) - dest, axis=1
        )

    for _ in range(most + 1):
        warp, errors = fitted(is_clear)
        if np.sum(is_clear & (errors < slack)) < _LEAST_SEEDS or len(planes) == most:
            break
        for _ in range(_GROWTH_ROUNDS):  # Where the plane says they should be, unclear matches count too.
            warp, errors = fitted(errors < _GROWTH * slack)
        agreeing = source[errors < slack]
        if warp is not None and len(agreeing) >= least_points and _is_sound(warp, agreeing, second.unit / first.unit):
            planes.append(Plane(warp, agreeing))
        is_clear &= errors > 2 * slack
    return planes


def retrieved(features: Features) -> Array:
    """The descriptors that `likely_partners` needs."""
    return features.descriptors[:_RETRIEVED_POINTS].copy()


def likely_partners(kept: Sequence[Array], asking: Sequence[int], each: int) -> Iterator[tuple[int, int]]:
    """For each of the `asking` pictures, the others that share the most features with it.

    A feature votes by how much nearer its match is than its further neighbours, so a desk or a layout that many
    pictures share has no say.
    """
    owners = np.repeat(np.arange(len(kept)), [len(some) for some in kept])
    if len(owners) < _NEIGHBOURS:
        return
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(stacked := np.concatenate(kept).astype(np.float32), {"algorithm": 1, "trees": 4})
    for number in (number for number in asking if len(kept[number])):
        found, distances = index.knnSearch(stacked[owners == number], _NEIGHBOURS, params={"checks": 48})
        weights = np.maximum(0.7 - distances / (distances[:, -1:] + 1), 0) * (owners[found] != number)
        votes = Counter[int]()
        for other, weight in zip(owners[found][weights > 0].tolist(), weights[weights > 0].tolist(), strict=True):
            votes[other] += weight
        yield from ((number, other) for other, _ in votes.most_common(each))
