"""A shot: one decoded photograph, known by the checksum of its file."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

import numpy as np

from hldata.capture.workspace import Workspace
from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, Size, Warp
from hldata.imaging.geometry import Frame, quarter_turns, rescaling
from hldata.imaging.png import encode_png
from hldata.imaging.read import decode, read_bytes
from hldata.imaging.view import View
from hldata.release.identity import stable_id
from hldata.sources.walk import File

_REFERENCE_WORDS = frozenset({"gt", "clean", "ref"})


@dataclass(frozen=True)
class Shot:
    """`key` names its working copy, which depends on the file's bytes and on the release's frame."""

    name: str
    checksum: str
    key: str
    size: Size
    taken: str | None = None
    camera: str | None = None

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def named_reference(self) -> bool:
        return not _REFERENCE_WORDS.isdisjoint(re.findall(r"[^\W\d_]+", PurePosixPath(self.name).stem.lower()))

    @property
    def filed_as_reference(self) -> bool:
        return re.sub(r"[\W_]", "", self.folder.rpartition("/")[2].lower()) in {*_REFERENCE_WORDS, "groundtruth"}

    def stored(self, part: str) -> str:
        return f"copies/{self.key}.{part}"

    @property
    def stored_parts(self) -> list[str]:
        return [self.stored(part) for part in ("png", "view.npy", "sketch.npy", "json")]


@dataclass(frozen=True)
class Unusable:
    reason: str
    message: str


def copy_key(checksum: str, frame: Frame) -> str:
    return stable_id(checksum, frame.size, frame.size and frame.fit == "pad")


def sketch_of(view: View) -> Pixels:
    """A small signature of print and relief, for finding likely kin."""
    return np.clip(40 * np.array([view.sketch, view.relief.sketch]), -127, 127).astype(np.int8)


def read_shot(workspace: Workspace, frame: Frame, file: File) -> Shot | Unusable:
    """Decode a file into the workspace, unless the same bytes are there already."""
    try:
        data = read_bytes(file.path)
        checksum = hashlib.sha256(data).hexdigest()
        shot = Shot(file.name, checksum, copy_key(checksum, frame), (0, 0))
        known = workspace.load(shot.stored("json"), Shot) if all(map(workspace.find, shot.stored_parts)) else None
        photo = known or decode(data, file.path.suffix, frame)
        # Whether it is upright is not known yet, so it may be large enough either way up.
        frame.check(min(photo.size, photo.size[::-1], key=frame.scale) if frame.scale(photo.size) > 1 else photo.size)
    except UnusableImageError as error:
        return Unusable(error.reason, str(error))
    shot = Shot(file.name, checksum, shot.key, photo.size, photo.taken, photo.camera)
    if not isinstance(photo, Shot):
        view = View(photo.pixels)
        workspace.write(shot.stored("png"), encode_png(photo.pixels))
        for part, array in (("view", view.pixels), ("sketch", sketch_of(view))):
            workspace.save_array(shot.stored(f"{part}.npy"), array)
        workspace.save(shot.stored("json"), Shot, shot)
    return shot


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
