"""Find the plane of a subject in two photos of it, from their features."""

from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np

from hldata.capture import limits
from hldata.capture.shots import Shot, load_copy
from hldata.errors import UnusableImageError
from hldata.imaging import Array, Size, size_of
from hldata.imaging.features import Features, Plane, find_features, find_planes, unit_of
from hldata.imaging.geometry import Frame, project, rescaling
from hldata.imaging.png import encode_png
from hldata.imaging.read import decode, read_bytes
from hldata.release.workspace import Workspace
from hldata.settings import IngestSettings

_STORED = np.dtype([("point", np.float32, 2), ("descriptor", np.uint8, 128)])
_DETAIL = 2
"""A hand-held subject may fill half of the frame's width, so its working copy has this many times the pixels across."""
_ANCHORS_TRIED = 4


def features_of(work: Workspace, shot: Shot) -> Features:
    """In the pixels of the original. They are found once, and kept with the working copy."""
    name = shot.stored("features.npy")
    if not work.find(name):
        copy = work.load_image(shot.stored("png"))
        found = find_features(copy)
        stored = np.zeros(len(found.points), _STORED)
        stored["point"], stored["descriptor"] = (
            project(rescaling(shot.size, size_of(copy)), found.points),
            found.descriptors,
        )
        work.save_array(name, stored)
    stored = work.load_array(name)
    return Features(stored["point"], stored["descriptor"], unit_of(shot.size))


def off_centre(points: Array, size: Size) -> float:
    """How far the middle of a frame lies outside the points' hull, as a share of the frame. Negative inside."""
    return -cv2.pointPolygonTest(cv2.convexHull((points / size).astype(np.float32)), (0.5, 0.5), True)


def subject_plane(work: Workspace, first: Shot, second: Shot) -> Plane | None:
    """The plane that lies in the middle of both photos. The others are a desk that they share."""

    def both(plane: Plane) -> list[tuple[Array, Size]]:
        return [(plane.points, first.size), (project(plane.warp, plane.points), second.size)]

    def nearest_points(plane: Plane) -> float:
        """A desk's hull may surround the middle, but has no points there."""
        distances = (np.linalg.norm(points / size - 0.5, axis=1) for points, size in both(plane))
        return sum(np.sort(each)[: limits.LEAST_POINTS // 2].mean() for each in distances)

    planes = find_planes(features_of(work, first), features_of(work, second), limits.LEAST_POINTS)
    central = [plane for plane in planes if max(off_centre(*each) for each in both(plane)) < limits.OFF_CENTRE]
    return min(central, key=nearest_points, default=None)


def keep_detail(work: Workspace, shots: Iterable[Shot], frame: Frame) -> None:
    """Give these shots a larger working copy, where their files are at hand and have more to give."""
    for shot in shots:
        name = shot.stored("detail.png")
        if shot.path and frame.size and not work.find(name) and size_of(load_copy(work, shot)) != shot.size:
            larger = Frame((_DETAIL * frame.size[0], _DETAIL * frame.size[1]), frame.fit)
            with suppress(UnusableImageError):
                work.write(name, encode_png(decode(read_bytes(shot.path), shot.path.suffix, larger).pixels))


def planes_from_anchor(
    work: Workspace, shots: list[Shot], named: list[Shot], settings: IngestSettings
) -> tuple[Shot, dict[Shot, Plane]]:
    """The shot that the most others can be laid onto, a `named` one if there is any, and the planes from it."""

    def planes_from(anchor: Shot) -> tuple[Shot, dict[Shot, Plane]]:
        return anchor, {
            shot: plane for shot in shots if shot != anchor and (plane := subject_plane(work, anchor, shot))
        }

    def support(found: tuple[Shot, dict[Shot, Plane]]) -> tuple[int, float]:
        """The anchor gives the perspective and the bounds, so among equals it shows the subject large and central."""
        anchor, planes = found
        shares = [(plane.points / anchor.size).astype(np.float32) for plane in planes.values()]
        areas = [cv2.contourArea(cv2.convexHull(points)) for points in shares]
        offsets = [np.linalg.norm(points.mean(axis=0) - 0.5) for points in shares]
        return len(planes), float(np.dot(areas, 1 - np.array(offsets)))

    keep_detail(work, shots, Frame.of(settings))
    return max(map(planes_from, (named or shots)[:_ANCHORS_TRIED]), key=support)
