"""A shot: a photo as the steps from grouping to pairing see it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from hldata.capture.scan.photos import Photo, is_filed_as_reference, is_named_reference
from hldata.capture.scan.reading import copy_key, part_name
from hldata.imaging import Pixels, Size, Warp
from hldata.imaging.geometry import Frame, quarter_turns, rescaling
from hldata.imaging.view import View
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
        )

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def stored(self, part: str) -> str:
        return part_name(self.key, part)


@lru_cache(maxsize=8)
def load_view(workspace: Workspace, shot: Shot) -> View:
    return View(workspace.load_array(shot.stored("view.npy")))


@dataclass(frozen=True)
class Picture:
    """A shot's pixels, given `turns` quarter turns."""

    workspace: Workspace
    shot: Shot
    turns: int = 0

    def _turned(self, pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels, self.turns))

    @property
    def view(self) -> View:
        view = load_view(self.workspace, self.shot)
        return View(self._turned(view.pixels)) if self.turns else view

    @cached_property
    def copy(self) -> Pixels:
        return self._turned(self.workspace.load_image(self.shot.stored("png")))

    @cached_property
    def size(self) -> Size:
        """The original's, once turned."""
        return self.shot.size[::-1] if self.turns % 2 else self.shot.size

    def to_source(self, size: Size) -> Warp:
        """From this picture at `size` to the upright original."""
        return quarter_turns(self.shot.size, self.turns) @ rescaling(self.size, size)
