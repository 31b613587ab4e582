"""Recognise a subject across poses, desks and cameras: by retrieval, then by its features, then by its print."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, TypeAlias

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from hldata.capture import limits
from hldata.capture.compare.same_print import compare_print
from hldata.capture.link.planes import features_of, keep_detail, subject_plane
from hldata.capture.link.scenes import Group, is_subject_folder
from hldata.capture.memo import Memo
from hldata.capture.shots import Picture, Shot, load_view
from hldata.imaging import Array
from hldata.imaging.align import Template
from hldata.imaging.features import Plane, likely_partners, retrieved
from hldata.imaging.geometry import Frame, hull_mask, project, resize, translation
from hldata.imaging.register import Registrar, Registration
from hldata.imaging.view import DARK, TILE, View
from hldata.release.workspace import Workspace

Likeness: TypeAlias = Literal["same", "doubtful", "other_words", "different"]
_TYPICAL_SHOTS = 6
_UNLIT = 0.4
"""The quantile of a shot's rise that is its exposure, below the median since glare only raises."""
_MIDDLE = 0.08
"""Of the frame: the deviation of the weights that make its middle."""
_CLOSE_UP_MARGIN = 0.1
_AGREEING = 0.6
"""The correlation of a tile at half size."""


@dataclass(frozen=True)
class Linked:
    """A group, with the numbers of its subject and of the subjects that must share its split."""

    group: Group
    subject: int
    split_group: int


def _clearest(work: Workspace, shots: list[Shot]) -> Shot:
    """Of shots that share their frame, the sharp one that is least raised above the others. Glare hides words."""
    views = [load_view(work, shot) for shot in shots]
    logs = np.array([np.log(resize(view.brightness, views[0].grid) + DARK) for view in views])
    rises = logs - np.median(logs, axis=0)
    rises -= np.quantile(rises, _UNLIT, axis=(1, 2), keepdims=True)
    glare = np.mean(np.maximum(rises, 0) ** 2, axis=(1, 2))
    sharpness = np.array([view.sharpness for view in views])
    is_sharp = sharpness >= (1 - limits.HAND_HELD_DETAIL_LOSS) * sharpness.max()
    return shots[int(np.argmin(np.where(is_sharp, glare, np.inf)))]


def _portrait(work: Workspace, shots: list[Shot]) -> tuple[Shot, Array]:
    """The shot that stands for a group, and its features for retrieval."""
    known = [shot for shot in shots if work.find(shot.stored("features.npy"))]
    portrait = known[0] if known else _clearest(work, shots[:_TYPICAL_SHOTS])
    return portrait, retrieved(features_of(work, portrait))


@dataclass(frozen=True)
class _Overlay:
    """One photo's subject laid onto another's frame. The maps have one value per tile."""

    views: tuple[View, View]
    shown: Array
    """By both photos."""
    points: Array
    """The features that agree, in tiles."""

    @classmethod
    def of(cls, frame: Picture, other: Shot, plane: Plane) -> "_Overlay":
        """`plane` leads from the original of the frame's shot."""
        laid = Picture(frame.work, other, frame.size, plane.warp if frame.part is None else plane.warp @ frame.part)
        points = project(np.linalg.inv(frame.from_view), plane.clustered) / TILE
        return cls((frame.view, laid.view), laid.shown, points)

    @cached_property
    def zone(self) -> Array:
        return hull_mask(self.points, self.views[0].grid)

    def _confirmed_zone(self, registration: Registration) -> Array:
        """Among the features whose tiles fit too. On a desk just below the subject, they agree only roughly."""
        columns, rows = self.points.astype(int).clip(0, np.subtract(self.views[0].grid, 1)).T
        fits = registration.fine.correlation[rows, columns] > limits.FITTING_TILE
        return hull_mask(self.points[fits], self.views[0].grid) if fits.sum() >= limits.LEAST_POINTS else self.zone

    def central_agreement(self) -> float:
        found = Template(self.views[0], 1).measure(self.views[1], np.eye(3))
        across, down = (np.exp(-((np.linspace(-0.5, 0.5, side) / _MIDDLE) ** 2) / 2) for side in self.views[0].grid)
        return float(np.average(found.correlation > _AGREEING, weights=np.outer(down, across) * found.texture + 1e-9))

    def _registration(self) -> Registration:
        sharper, softer = sorted(self.views, key=lambda view: -np.median(view.fineness[self.zone]))
        return Registrar(sharper).in_place(softer)

    def has_other_words(self) -> bool:
        return compare_print(self._registration(), self.zone).has_other_words(self.zone & self.shown)

    def print_likeness(self) -> Likeness:
        registration = self._registration()
        subject = self._confirmed_zone(registration)
        printed, zone = compare_print(registration, subject), subject & self.shown
        differing, compared = printed.differing(zone) & printed.calm, int(np.sum(printed.testable & zone))
        has_other_words = printed.has_other_words(zone)
        if has_other_words and np.sum(differing & printed.inked) > limits.OTHER_WORDS_SHARE * compared:
            return "other_words"
        sheet = printed.on_paper_of(subject) & self.shown  # The features of a form may all lie in its labels.
        is_unread = compared < limits.LEAST_AGREEING_TILES or registration.blur.radius > limits.READABLE_BLUR
        has_other_print = differing.sum() > limits.DOUBTFUL_PRINT_SHARE * compared
        has_odd_letters = np.sum(printed.differing(zone) & printed.inked) >= limits.ODD_LETTER_TILES
        may_have_other_words = has_other_words or has_odd_letters or printed.has_other_words(sheet)
        is_doubtful = may_have_other_words or is_unread or has_other_print
        return "doubtful" if is_doubtful else "same"


def _close_up(work: Workspace, shot: Shot, plane: Plane) -> Picture:
    """The part of a photo that holds the plane's features."""
    points = plane.clustered
    width, height = (int(side) + 1 for side in np.ptp(points, axis=0))
    return Picture(work, shot, (width, height), translation(*points.min(axis=0))).widened(_CLOSE_UP_MARGIN)


def likeness_of(work: Workspace, frame: Frame, pair: tuple[Shot, Shot]) -> Likeness:
    """A shared desk, layout or outline is no evidence: only the same print is, in the middle of a photo."""
    first, second = pair
    if not (plane := subject_plane(work, first, second)):
        return "different"
    ways = [(first, second, plane), (second, first, plane.reversed())]
    overlays = [_Overlay.of(Picture.whole(work, own), other, way) for own, other, way in ways]
    agreement = max(overlay.central_agreement() for overlay in overlays)
    if agreement < limits.DOUBTFUL_AGREEMENT:
        return "different"
    larger, (own, other, way) = max(zip(overlays, ways, strict=True), key=lambda each: each[0].zone.mean())
    likeness = larger.print_likeness()
    if likeness == "same" and larger.zone.mean() < limits.SMALL_SUBJECT:
        keep_detail(work, pair, frame)
        has_other_words = _Overlay.of(_close_up(work, own, way), other, way).has_other_words()
        likeness = "doubtful" if has_other_words else "same"
    return "doubtful" if likeness == "same" and agreement < limits.CENTRAL_AGREEMENT else likeness


def _join(
    found: dict[tuple[int, int], Likeness], groups: list[Group], subjects: DisjointSet, splits: DisjointSet
) -> None:
    """A shot whose words are hidden may pass for two look-alikes, and must not make them one subject."""
    told_apart = defaultdict(set)
    for a, b in (pair for pair, likeness in found.items() if likeness == "other_words"):
        told_apart[a].add(b)
        told_apart[b].add(a)

    def may_be_one(first: set[int], second: set[int]) -> bool:
        origins = {groups[n].origin for n in first} & {groups[n].origin for n in second}
        return origins <= {None} and all(told_apart[n].isdisjoint(second) for n in first)

    for pair, likeness in found.items():
        if likeness == "same" and may_be_one(*map(subjects.subset, pair)):
            subjects.merge(*pair)
        if likeness in ("same", "doubtful"):
            splits.merge(*pair)


def _share_folders(groups: list[Group], subjects: DisjointSet, splits: DisjointSet) -> None:
    """A user's folder that seems to hold one subject keeps it in one split, even where its shots can't be linked."""
    folders = defaultdict(list)
    for number, group in enumerate(groups):
        folders[group.shots[0].folder].append(number)
    for members in (members for folder, members in folders.items() if is_subject_folder(folder)):
        shots: defaultdict[int, int] = defaultdict(int)
        for number in members:
            shots[subjects[number]] += len(groups[number].shots)
        if len(shots) <= limits.FOLDER_SUBJECTS and sum(count > 1 for count in shots.values()) <= 1:
            for number in members:
                splits.merge(members[0], number)


def _hand_held(groups: list[Group], is_released: list[bool]) -> list[Group]:
    """Of one subject's groups, the lone shots and those from a moving camera become one scene."""
    is_loose = [
        len(group.shots) == 1 or group.is_hand_held or (group.has_roamed and not old)
        for group, old in zip(groups, is_released, strict=True)
    ]
    has_scan = any(len(group.shots) == 1 and group.shots[0].named_reference for group in groups)
    if has_scan:  # A reference that was made elsewhere serves the shots that have none of their own.
        is_loose = [
            loose or not any(shot.named_reference for shot in group.shots)
            for group, loose in zip(groups, is_loose, strict=True)
        ]
    loose = [group for group, is_so in zip(groups, is_loose, strict=True) if is_so]
    has_news = any(is_so and not old for is_so, old in zip(is_loose, is_released, strict=True))
    if len(loose) < 2 or not has_news:
        return groups
    joined = Group([shot for group in loose for shot in group.shots], is_hand_held=True)
    return [joined, *(group for group, is_so in zip(groups, is_loose, strict=True) if not is_so)]


def link_subjects(groups: list[Group], released: Set[str], frame: Frame, memo: Memo) -> list[Linked]:
    """`released` are the ids of the photos that have a subject already. Only groups with none of them are looked up."""
    is_released = [any(shot.id in released for shot in group.shots) for group in groups]
    subjects, splits = DisjointSet(range(len(groups))), DisjointSet(range(len(groups)))
    if len(groups) > 1 and not all(is_released):
        work, members = memo.workspace, [group.shots for group in groups]
        portraits, features = zip(*memo.workers.map(partial(_portrait, work), members, "Finding features"), strict=True)
        asking = [number for number, old in enumerate(is_released) if not old]
        pairs = sorted({(min(pair), max(pair)) for pair in likely_partners(features, asking, limits.RETRIEVED_SCENES)})
        shots = [(portraits[a], portraits[b]) for a, b in pairs]
        found = memo.map(partial(likeness_of, work, frame), shots, Likeness, repr, "Recognising subjects", batch=4)
        _join(dict(zip(pairs, found, strict=True)), groups, subjects, splits)
        _share_folders(groups, subjects, splits)
    linked = []
    for numbers in map(sorted, subjects.subsets()):
        scenes = _hand_held([groups[n] for n in numbers], [is_released[n] for n in numbers])
        linked += [Linked(scene, numbers[0], splits[numbers[0]]) for scene in scenes]
    return linked
