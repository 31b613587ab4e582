"""A shot: a photo as the steps from linking to cutting see it, and its pixels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from hldata.capture.scan.names import is_filed_as_reference, is_named_reference
from hldata.capture.scan.photos import Photo
from hldata.capture.scan.reading import copy_key, part_name
from hldata.imaging import Array, Pixels, Size, Warp, size_of
from hldata.imaging.geometry import Frame, project, quarter_turns, resample, rescaling, translation
from hldata.imaging.view import View, view_size
from hldata.release.workspace import Workspace


@dataclass(frozen=True)
class Shot:
    """`name` is the photo's first, so that renaming changes no scene. `key` names its working copy."""

    id: str
    name: str
    key: str
    size: Size
    taken: str | None
    camera: str | None
    named_reference: bool
    filed_as_reference: bool
    path: Path | None = field(default=None, compare=False, repr=False)
    """Of its file, if that is among today's."""

    @classmethod
    def of(cls, photo: Photo, frame: Frame) -> "Shot":
        reading, names = photo.reading, (photo.first_name, photo.name)
        assert reading
        return cls(
            id=photo.id,
            name=photo.first_name,
            key=copy_key(reading.checksum, frame),
            size=reading.size,
            taken=reading.taken,
            camera=reading.camera,
            named_reference=any(map(is_named_reference, names)),
            filed_as_reference=any(map(is_filed_as_reference, names)),
            path=next((scanned.file.path for scanned in photo.files if scanned.reading == reading), None),
        )

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def stored(self, part: str) -> str:
        return part_name(self.key, part)


def has_other_cameras(shots: Iterable[Shot]) -> bool:
    return len({shot.camera for shot in shots}) > 1


@lru_cache(maxsize=8)
def load_view(work: Workspace, shot: Shot) -> View:
    return View(work.load_array(shot.stored("view.npy")))


@lru_cache(maxsize=4)
def _load_image(work: Workspace, name: str) -> Pixels:
    return work.load_image(name)


def load_copy(work: Workspace, shot: Shot) -> Pixels:
    """The largest working copy."""
    return _load_image(work, shot.stored("detail.png" if work.find(shot.stored("detail.png")) else "png"))


def forget_loaded() -> None:
    """A process may outlive a command, and the files may change before the next."""
    load_view.cache_clear()
    _load_image.cache_clear()


@dataclass(frozen=True, eq=False)
class Picture:
    """A shot's whole frame, or the part that `part` leads into from a picture of `size`."""

    work: Workspace
    shot: Shot
    size: Size
    part: Warp | None = None
    turns: int = 0

    @classmethod
    def whole(cls, work: Workspace, shot: Shot) -> "Picture":
        return cls(work, shot, shot.size)

    def turned(self, turns: int) -> "Picture":
        """Only a whole frame is turned."""
        if self.part is not None or not turns % 4:
            return self
        return Picture(self.work, self.shot, self.size[::-1] if turns % 2 else self.size, turns=turns % 4)

    def widened(self, margin: float) -> "Picture":
        """A part, with this share of its sides added all around."""
        assert self.part is not None
        across, down = (round(margin * side) for side in self.size)
        size = (self.size[0] + 2 * across, self.size[1] + 2 * down)
        return Picture(self.work, self.shot, size, self.part @ translation(-across, -down))

    @property
    def view(self) -> View:
        if self.part is not None:
            return self._part_view
        view = load_view(self.work, self.shot)
        return View(np.ascontiguousarray(np.rot90(view.pixels, self.turns))) if self.turns else view

    @cached_property
    def _part_view(self) -> View:
        return View(self.cut(self.from_view, view_size(self.size)))

    @property
    def from_view(self) -> Warp:
        """From the view's pixels to the upright original's."""
        to_source = quarter_turns(self.shot.size, self.turns) if self.part is None else self.part
        return to_source @ rescaling(self.size, view_size(self.size))

    @property
    def shown(self) -> Array:
        """The tiles of the view that lie within the photo."""
        centres = project(self.from_view, self.view.tile_centres)
        return np.reshape(((centres > 0) & (centres < self.shot.size)).all(axis=1), self.view.grid[::-1])

    def cut(self, to_source: Warp, size: Size, shifts: Array | None = None) -> Pixels:
        """Resample the working copy once. `to_source` leads from the result into the upright original."""
        copy = load_copy(self.work, self.shot)
        return resample(
            copy, rescaling(size_of(copy), self.shot.size) @ to_source, size, shifts, is_steep=self.part is not None
        )
