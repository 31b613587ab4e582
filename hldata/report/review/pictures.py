"""The pictures of a shot. A sample's are the release's own; those of other photos come from the working copies."""

from functools import cached_property
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np

from hldata.capture.cut.fusion import MOST_FUSED, typical
from hldata.capture.cut.window import carried
from hldata.capture.scan.reading import Reading, copy_key, part_name
from hldata.errors import HldataError
from hldata.files import WORK
from hldata.imaging import Pixels, Size, Warp, size_of
from hldata.imaging.colour import dark_channel
from hldata.imaging.geometry import Box, halve, rescaling, resize
from hldata.release.display import within
from hldata.release.workspace import Workspace
from hldata.report.review.catalogue import Catalogue, Shot
from hldata.report.views import boxed, difference, outlined

Role: TypeAlias = Literal["input", "target"]

_THUMBNAIL, _WHOLE = (256, 256), (1600, 1600)
"""The room for a thumbnail and for a whole photo, in pixels."""
_DIMMED = 4
"""What lies outside a scene's window is this many times darker."""


class Pictures:
    """`shot` is the shot, and `other` its target, or what it was compared with."""

    def __init__(self, catalogue: Catalogue, shot: Shot) -> None:
        self.catalogue, self.shot, self.scene = catalogue, shot, catalogue.scenes[shot.scene_id]
        self._work = Workspace(catalogue.release.path / WORK)

    def _stored(self, shot: Shot, part: str) -> str | None:
        checksums = shot.file.checksums
        name = part_name(copy_key(checksums[0], self.catalogue.frame), part) if checksums else None
        return name if name and self._work.find(name) else None

    def _whole(self, shot: Shot) -> Pixels:
        return within(self._work.load_image(str(self._stored(shot, "png"))), _WHOLE)

    def _size(self, shot: Shot) -> Size:
        """Of the upright original."""
        reading: Reading = self._work.load(str(self._stored(shot, "json")), Reading)
        return reading.size

    @cached_property
    def _counterpart(self) -> Shot | None:
        """The shot in whose frame to show what a rejected one was compared with."""
        shots = [self.scene.reference, *self.scene.kept, *self.scene.shots]
        return next((each for each in shots if each and each is not self.shot and self._stored(each, "png")), None)

    @cached_property
    def captions(self) -> dict[str, str]:
        """Of the pictures that this shot has."""
        if sample := self.shot.sample:
            target = {"other": f"Target, {sample['reference_kind']}", "mask": "Glare mask"} if sample["target"] else {}
            return {"shot": "Input"} | target
        if not self._stored(self.shot, "png"):
            return {}
        if self.shot.status == "reference":
            return {"shot": "Reference, whole"}
        if not (other := self._counterpart):
            return {"shot": "Shot, whole"}
        estimate = "Fused reference" if self.scene.pairs else "Median of the kept shots"
        is_estimated = other.sample and len(self.scene.kept) > 1 and not self.scene.reference
        name = "Reference" if other.status == "reference" else estimate if is_estimated else other.name
        return {"shot": "Shot, whole", "other": f"{name}, not aligned"}

    def _own(self) -> Pixels:
        sample = self.shot.sample
        return self.catalogue.release.image(sample["input"]) if sample else self._whole(self.shot)

    def _other(self) -> Pixels:
        image = self.catalogue.release.image
        if self.shot.sample:
            return image(self.shot.sample["target"])
        other = self._counterpart
        assert other
        whole, kept = self._whole(other), self.scene.kept[:MOST_FUSED]
        if not other.sample or len(kept) < 2 or self.scene.reference:
            return whole
        # Only the window of an estimate is stored, so it is laid into the frame of one of its shots.
        target = other.sample["target"]
        estimate = image(target) if target else typical([image(each.sample["input"]) for each in kept])
        to_whole = rescaling(size_of(whole), self._size(other)) @ _warp(other)
        return cv2.warpPerspective(
            estimate, to_whole, size_of(whole), whole // _DIMMED, borderMode=cv2.BORDER_TRANSPARENT
        )

    def _marked(self) -> Pixels:
        """With the region outlined that it is rejected for."""
        own, region = self._own(), self.shot.file.region
        if self.shot.sample or not region:
            return own
        return boxed(own, np.reshape(region, (2, 2)) * size_of(own) / self._size(self.shot))

    def thumbnail(self, role: Role) -> Pixels | None:
        """Of the whole photo, in which a shot in the wrong scene stands out, or else of the sample's `role`."""
        if role == "input" and (view := self._stored(self.shot, "view.npy")):
            return halve(self._work.load_array(view))
        name = self.shot.sample.get(role)
        return within(self.catalogue.release.image(name), _THUMBNAIL) if name else None

    def names(self) -> set[str]:
        """Of the pictures that `draw` can give."""
        names = set(self.captions)
        names |= {"dark-shot"} if "shot" in names else set()
        names |= {"dark-other", "difference"} if "other" in names else set()
        return names | ({"whole"} if self._stored(self.shot, "png") else set())

    def draw(self, name: str) -> Pixels:
        drawers = {
            "shot": self._marked,
            "other": self._other,
            "whole": lambda: self._whole(self.shot),
            "difference": lambda: difference(own := self._own(), resize(self._other(), size_of(own))),
            "mask": lambda: outlined(self._own(), self.catalogue.release.image(self.shot.sample["mask"])[..., 0]),
            "dark-shot": lambda: dark_channel(self._own()),
            "dark-other": lambda: dark_channel(self._other()),
        }
        return drawers[name]()

    def window(self, drawn: Box | None) -> dict[str, Any]:
        """For drawing a window on the photo, in the original's pixels: where it is, and the least that it can be."""
        size, frame, sample = self._size(self.shot), self.catalogue.frame, self.shot.sample
        reduction = max(size) / max(size_of(self._work.load_image(str(self._stored(self.shot, "png")))))
        if sample:
            centre, sides = carried((0, 0, sample["width"], sample["height"]), _warp(self.shot))
        else:
            centre, sides = np.divide(size, 2), np.divide(frame.size or size, frame.scale(size))
        has_shape = frame.size is not None and frame.fit == "crop"
        return {
            "size": size,
            "box": drawn or np.concatenate([centre - sides / 2, centre + sides / 2]).tolist(),
            "aspect": sides[0] / sides[1] if has_shape else None,
            "leastSide": reduction * min(frame.size or (0,)),
        }


def thumbnail(catalogue: Catalogue, shot_id: str, role: Role) -> Pixels | None:
    """None if the shot or its picture is gone or damaged, which must not keep the others from being shown."""
    try:
        return Pictures(catalogue, catalogue.shots[shot_id]).thumbnail(role) if shot_id in catalogue.shots else None
    except (HldataError, OSError):
        return None


def _warp(shot: Shot) -> Warp:
    return np.reshape(shot.sample["warp"], (3, 3))
