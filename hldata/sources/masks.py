"""Read a source's mask, however it was saved, as levels of which those above 127 are glare."""

import io

import cv2
import numpy as np
from PIL import Image, ImageOps

from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import grey
from hldata.imaging.geometry import resize

CUT = 127.5
"""Where the authors of SD1 cut their soft masks."""
_MOST_CLASSES = 8
"""A mask of so few values is of classes, whatever their shapes."""
_LEAST_GROUND = 0.01
"""Of the pixels."""
_ABOVE_RINGING = 1 / 6
"""Of the peak. What JPEG leaves around an edge stays below this."""
_EDGE, _BEYOND_EDGE = np.ones((7, 7), np.uint8), np.ones((15, 15), np.uint8)
_LEAST_RISE = 0.75
"""A hard edge, antialiased or compressed, makes this much of its rise within `_EDGE`. A ramp makes under half."""
_CLEARLY_BRIGHTER = 5
"""In levels. Noise and rounding move a region's mean by less."""


def _samples(data: bytes) -> Array:
    """Height x width x channels, upright and at the file's own depth. Where anything is transparent, only the alpha."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA"))[..., 3:]
        if alpha.min() < alpha.max() / 2:
            return alpha
    if image.mode in ("I;16", "I;16B", "I", "F"):
        return np.atleast_3d(np.asarray(image))
    colours = np.asarray(image.convert("RGB"))
    if colours.any():
        return colours
    # All black to the eye, it may still hold class numbers: in a palette's indices, or in the low bytes of 16 bits.
    stored = image if image.mode == "P" else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH)
    return colours if stored is None else np.atleast_3d(np.asarray(stored))


def _ground(pixels: Array) -> Array:
    """The darkest colour, or where that is only JPEG's ringing, the commonest of the dark ones."""
    sums = pixels @ np.ones(len(pixels.T), np.float32)
    level = sums.min()
    if np.mean(sums == level) < _LEAST_GROUND:
        dark, counts = np.unique(sums[sums <= level + np.ptp(sums) / 4], return_counts=True)
        level = dark[counts.argmax()] if counts.max() >= _LEAST_GROUND * len(sums) else level
    return pixels[np.argmax(sums == level)]


def _from_ground(samples: Array) -> Array:
    """How far each pixel's colour is from the ground's. An even grey keeps its level."""
    values = np.nan_to_num(samples.astype(np.float32))
    ground = _ground(values.reshape(-1, values.shape[2]))
    is_coloured = np.ptp(ground) > 0
    return np.maximum.reduce(cv2.split(np.abs(values - ground) if is_coloured else np.maximum(values, ground)))


def _rim(marked: Pixels) -> Pixels:
    return cv2.subtract(marked, cv2.erode(marked, np.ones((3, 3), np.uint8)))


def _class_cut(levels: Array, peak: float) -> float | None:
    """The level above which all classes lie, in a mask whose ground is 0. None for a soft mask."""
    marked = cv2.compare(levels, 0, cv2.CMP_GT)
    has_few_values = len(np.unique(levels[::2, ::2])) <= _MOST_CLASSES
    has_solid_rim = cv2.mean(levels, _rim(marked))[0] > cv2.mean(levels, marked)[0] / 2
    if has_few_values or has_solid_rim:
        return 0
    rim = _rim(cv2.compare(levels, _ABOVE_RINGING * peak, cv2.CMP_GT)) > 0
    inside, outside = cv2.dilate(levels, _EDGE)[rim], cv2.erode(levels, _EDGE)[rim]
    is_hard = np.median((inside - outside) / cv2.dilate(levels, _BEYOND_EDGE)[rim]) > _LEAST_RISE
    weakest_class = float(np.quantile(inside, 0.1))
    return weakest_class / 2 if is_hard else None


def mask_levels(samples: Array, *, keep_faint: bool = False) -> Pixels:
    """Every class but the ground is glare. A soft mask keeps its levels if they are 8-bit greys that reach the cut,
    or with `keep_faint`. Any other is scaled to its peak."""
    levels = _from_ground(samples)
    lowest, peak = float(levels.min()), float(levels.max())
    if lowest == peak:
        return np.full(levels.shape, 255 * (peak == 1 or peak > CUT), np.uint8)
    if (cut := _class_cut(levels - lowest, peak - lowest)) is not None:
        return cv2.compare(levels, lowest + cut, cv2.CMP_GT)
    is_grey = samples.dtype == np.uint8 and np.array_equal(samples[..., 0], samples[..., -1])
    is_grey = is_grey and samples[..., 0].max() == peak
    return cv2.convertScaleAbs(levels, alpha=1 if is_grey and (keep_faint or peak > CUT) else 255 / peak)


def read_mask(data: bytes, target: Pixels, shiny: Pixels) -> Pixels:
    """At the size of the pair, which tells the ground. `data` is a file that the image reader has accepted."""
    samples = _samples(data)
    mask = resize(mask_levels(samples), size_of(target))
    if _marks_the_darker(mask, target, shiny):
        return resize(mask_levels(np.nanmax(samples) - samples), size_of(target))
    return mask


def _marks_the_darker(mask: Pixels, target: Pixels, shiny: Pixels) -> bool:
    """Whether the input gains clearly more light outside the mask than under it, or none under one that marks all."""
    under = np.s_[::4, ::4]
    marked = mask[under] > CUT
    if not marked.any():
        return False
    rise = grey(shiny[under]).astype(np.float32) - grey(target[under])
    if marked.all():
        return bool(rise.mean() < _CLEARLY_BRIGHTER)
    return bool(rise[~marked].mean() > rise[marked].mean() + _CLEARLY_BRIGHTER)
