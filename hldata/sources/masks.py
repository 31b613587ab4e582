"""Read a source's mask, however it was saved, as levels of which those above 127 are glare."""

import io

import cv2
import numpy as np
from PIL import Image, ImageOps

from hldata.imaging import Array, Pixels
from hldata.imaging.colour import grey

CUT = 127.5
"""Where the authors of SD1 cut their soft masks."""
_MOST_CLASSES = 8
"""A mask of more values than this is soft, or compressed."""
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


def _from_ground(samples: Array) -> Array:
    """How far each pixel's colour is from the darkest one, which is the ground. An even grey keeps its level."""
    values = np.nan_to_num(samples.astype(np.float32))
    pixels = values.reshape(-1, values.shape[2])
    ground = pixels[np.argmin(pixels @ np.ones(len(pixels.T), np.float32))]
    is_coloured = np.ptp(ground) > 0
    return np.maximum.reduce(cv2.split(np.abs(values - ground) if is_coloured else values))


def mask_levels(samples: Array, *, keep_faint: bool = False) -> Pixels:
    """Every class but the ground is glare. A soft mask keeps its levels if they are 8-bit greys that reach the cut,
    or with `keep_faint`. Any other is scaled to its peak."""
    levels = _from_ground(samples)
    lowest, peak = float(levels.min()), float(levels.max())
    if lowest == peak:
        return np.full(levels.shape, 255 * (peak == 1 or peak > CUT), np.uint8)
    if len(np.unique(levels[::2, ::2])) <= _MOST_CLASSES:
        return cv2.compare(levels, lowest, cv2.CMP_GT)
    is_grey = samples.dtype == np.uint8 and np.array_equal(samples[..., 0], samples[..., -1])
    is_grey = is_grey and samples[..., 0].max() == peak
    return cv2.convertScaleAbs(levels, alpha=1 if is_grey and (keep_faint or peak > CUT) else 255 / peak)


def read_mask(data: bytes) -> Pixels:
    """`data` is a file that the image reader has accepted."""
    return mask_levels(_samples(data))


def marks_the_darker(mask: Pixels, target: Pixels, shiny: Pixels) -> bool:
    """Whether the input gains clearly more light outside the mask than under it, or none under one that marks all."""
    under = np.s_[::4, ::4]
    marked = mask[under] > CUT
    if not marked.any():
        return False
    rise = grey(shiny[under]).astype(np.float32) - grey(target[under])
    if marked.all():
        return bool(rise.mean() < _CLEARLY_BRIGHTER)
    return bool(rise[~marked].mean() > rise[marked].mean() + _CLEARLY_BRIGHTER)
