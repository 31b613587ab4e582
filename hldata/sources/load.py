"""Decode a source's item."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, Size, size_of
from hldata.imaging.geometry import Frame, resize
from hldata.imaging.png import decode_plain_png
from hldata.imaging.read import MAX_PIXELS, Decoded, decode, read_bytes
from hldata.sources.dataset import Item
from hldata.sources.masks import CUT, mask_levels, read_mask
from hldata.sources.walk import File

STANDARD_FRAME = Frame((512, 352))
"""Pictures are told apart as they are decoded for this frame, whatever the size of the release."""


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


def _read_strip(file: File) -> Pixels:
    with suppress(UnusableImageError):  # The general reader names the file and its fault.
        if (pixels := decode_plain_png(read_bytes(file.path), MAX_PIXELS)) is not None:
            return pixels
    return _read(file, None, keep_alpha=False).pixels


def _unstrip(item: Item) -> Loaded:
    strip = _read_strip(item.target)
    width, height = size_of(strip)
    if width % 3 or (item.strip == "square" and width != 3 * height):
        expected = f"three square panels, {3 * height}x{height}" if item.strip == "square" else "three equal panels"
        raise UnusableImageError(f"It is {width}x{height}; expected {expected}: clean, highlight, mask.", "wrong_shape")
    clean, shiny, mask = np.hsplit(strip, 3)
    # SD1's soft masks are cut as they are, in their first channel. Any other panel may be of classes or in colour.
    is_soft = mask[::4, ::4, 0].max() > CUT
    mask = mask[..., 0] if is_soft else mask_levels(mask, keep_faint=True)
    under_mask = cv2.compare(mask[::4, ::4], 127, cv2.CMP_GT)
    if sum(cv2.mean(clean[::4, ::4], under_mask)) > sum(cv2.mean(shiny[::4, ::4], under_mask)) + 15:
        message = "Under the mask its first panel is the brighter; expected clean, highlight, mask. Swap the first two."
        raise UnusableImageError(message, "wrong_order")
    return Loaded((width // 3, height), clean, shiny, mask)


def _is_rescaled(first: Size, second: Size) -> bool:
    """Whether two sizes have one shape, to within a pixel of the smaller."""
    (width, height), (large_width, large_height) = sorted((first, second))
    return abs(height - width * large_height / large_width) <= 1


def load_item(item: Item, frame: Frame | None = None) -> Loaded:
    """Raises `UnusableImageError` for a damaged file, a strip of the wrong shape or images of unequal size."""
    if item.strip:
        return _unstrip(item)
    target = _read(item.target, frame)
    if item.input is None:
        return Loaded(target.size, target.pixels)

    def unequal(file: File, size: Size) -> UnusableImageError:
        found, expected = ("{}x{}".format(*each) for each in (size, target.size))
        message = f"{file.name} is {found}; expected {expected}, like {item.target.name}. Export both at one size."
        return UnusableImageError(message, "unequal_sizes")

    shot = _read(item.input, frame)
    if shot.size != target.size:
        raise unequal(item.input, shot.size)
    shiny = resize(shot.pixels, size_of(target.pixels))
    if item.mask is None:
        return Loaded(target.size, target.pixels, shiny)
    # The one reader names what is wrong with a file, but keeps only what the eye sees of it.
    mask_size = _read(item.mask, frame).size
    if not _is_rescaled(mask_size, target.size):
        raise unequal(item.mask, mask_size)
    return Loaded(target.size, target.pixels, shiny, read_mask(read_bytes(item.mask.path), target.pixels, shiny))
