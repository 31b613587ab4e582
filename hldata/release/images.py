"""A release's images. Each is named after its content, so writing never changes what a manifest points to."""

import hashlib
import re
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import cv2
import numpy as np

from hldata.files import write_atomically
from hldata.imaging import Array, Pixels, Size
from hldata.imaging.colour import CLIPPED
from hldata.imaging.png import encode_png

Role: TypeAlias = Literal["input", "target", "mask"]
ROLES: tuple[Role, ...] = get_args(Role)

_OWN_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{12}\.png(\.\d+\.part)?")


@dataclass(frozen=True)
class ImageStore:
    """Travels to the workers, which write their own pixels."""

    root: Path
    _empty_masks: dict[Size, dict[str, Any]] = field(default_factory=dict)

    def put(self, role: Role, scene_id: str, image: Pixels) -> dict[str, Any]:
        """Write an image, and return the manifest columns that describe it."""
        data = encode_png(image)
        checksum = hashlib.sha256(data).hexdigest()
        name = f"{role}/{scene_id}-{checksum[:12]}.png"
        write_atomically(self.root / name, data)
        return {role: name, f"{role}_sha256": checksum, "width": image.shape[1], "height": image.shape[0]}

    def put_empty_mask(self, size: Size) -> dict[str, Any]:
        """All samples of one size without glare share one mask."""
        if size not in self._empty_masks:
            self._empty_masks[size] = self.put("mask", "0" * 16, np.zeros(size[::-1], np.uint8))
        return self._empty_masks[size]

    def unused(self, used: Set[str]) -> list[str]:
        """The images that this store wrote and no row uses."""
        own = (
            f"{role}/{path.name}"
            for role in ROLES
            for path in (self.root / role).glob("*")
            if _OWN_NAME.fullmatch(path.name)
        )
        return [name for name in own if name not in used]


def share(where: Array) -> float:
    return float(np.count_nonzero(where) / where.size)


def clipped_share(image: Pixels, target: Pixels) -> float:
    """The share of the frame that is white in `image` but not in `target`."""
    white = cv2.inRange(image, (CLIPPED,) * 3, (255,) * 3)
    return share(cv2.subtract(white, cv2.inRange(target, (CLIPPED,) * 3, (255,) * 3))) if white.any() else 0.0
