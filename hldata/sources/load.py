"""Decode a source's item."""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, Size, size_of
from hldata.imaging.geometry import Frame, resize
from hldata.imaging.read import Decoded, decode, read_bytes
from hldata.sources.dataset import Item
from hldata.sources.walk import File


@dataclass(frozen=True)
class Loaded:
    """Images of one size, which may be a reduction of the source's `size`. The mask has one channel."""

    size: Size
    target: Pixels
    input: Pixels | None = None
    mask: Pixels | None = None


def _read(file: File, frame: Frame | None, *, keep_alpha: bool = True) -> Decoded:
    try:
        return decode(read_bytes(file.path), file.path.suffix, frame, keep_alpha=keep_alpha)
    except UnusableImageError as error:
        raise UnusableImageError(f"{file.name}: {error}", error.reason) from error


def _unstrip(item: Item) -> Loaded:
    strip = _read(item.target, None, keep_alpha=False)
    width, height = strip.size
    if width % 3 or (item.strip == "square" and width != 3 * height):
        expected = f"three square panels, {3 * height}x{height}" if item.strip == "square" else "three equal panels"
        raise UnusableImageError(f"It is {width}x{height}; expected {expected}: clean, highlight, mask.", "wrong_shape")
    clean, shiny, mask = np.hsplit(strip.pixels, 3)
    under_mask = cv2.compare(mask[::4, ::4, 0], 127, cv2.CMP_GT)
    if sum(cv2.mean(clean[::4, ::4], under_mask)) > sum(cv2.mean(shiny[::4, ::4], under_mask)) + 15:
        message = "Under the mask its first panel is the brighter; expected clean, highlight, mask. Swap the first two."
        raise UnusableImageError(message, "wrong_order")
    return Loaded((width // 3, height), clean, shiny, mask[..., 0])


def load_item(item: Item, frame: Frame | None = None) -> Loaded:
    """Raises `UnusableImageError` for a damaged file, a strip of the wrong shape or images of unequal size."""
    if item.strip:
        return _unstrip(item)
    target = _read(item.target, frame)

    def partner(file: File | None, *, keep_alpha: bool) -> Pixels | None:
        if file is None:
            return None
        photo = _read(file, frame, keep_alpha=keep_alpha)
        if photo.size != target.size:
            found, expected = ("{}x{}".format(*each.size) for each in (photo, target))
            message = f"{file.name} is {found}; expected {expected}, like {item.target.name}. Export both at one size."
            raise UnusableImageError(message, "unequal_sizes")
        return (
            photo.pixels if photo.pixels.shape == target.pixels.shape else resize(photo.pixels, size_of(target.pixels))
        )

    shiny, mask = partner(item.input, keep_alpha=True), partner(item.mask, keep_alpha=False)
    if mask is not None:
        mask = mask[..., 0] * np.uint8(255 if mask.max() == 1 else 1)
    return Loaded(target.size, target.pixels, shiny, mask)
