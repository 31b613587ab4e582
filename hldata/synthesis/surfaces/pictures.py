"""Pictures for artwork: a user's own, or invented landscapes, portraits and still lifes."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from hldata.errors import HldataError, UnusableImageError
from hldata.imaging import Array, Pixels, Size, size_of
from hldata.imaging.geometry import Frame, resize
from hldata.imaging.read import decode, read_bytes
from hldata.imaging.view import smooth
from hldata.synthesis.noise import log_uniform, smooth_noise
from hldata.synthesis.surfaces.colours import Colour, as_colour, dark, ground_colour, one_of
from hldata.synthesis.surfaces.faces import face
from hldata.synthesis.surfaces.textures import blend, clouds, shaded

_SKIES = ((70, 125, 195), (125, 165, 205), (35, 45, 80), (135, 140, 150), (190, 115, 85))
_HORIZONS = ((225, 228, 230), (240, 205, 150), (190, 205, 220))
_LANDS = ((55, 80, 40), (100, 115, 55), (140, 110, 70), (60, 60, 65), (35, 65, 85), (30, 35, 28))
_FRUITS = ((185, 45, 35), (225, 140, 35), (140, 160, 55), (225, 195, 75), (95, 45, 70), (140, 90, 50))
_ODDS_OF_PORTRAIT, _ODDS_OF_LANDSCAPE = 0.25, 0.6
"""The first is for an upright picture, and the second among the rest."""
_MOST_SIDE = 1024
"""In pixels. An invented picture has no finer detail to show."""


@lru_cache(maxsize=16)
def _read(path: Path, _changed: int, side: int) -> Pixels:
    try:
        return decode(read_bytes(path), path.suffix, Frame((side, side))).pixels
    except UnusableImageError as error:
        raise HldataError(f"{path} can't be used: {error} Replace it, or take it out of --pictures.") from error


def own_picture(rng: np.random.Generator, size: Size, pictures: Sequence[Path]) -> Pixels:
    """A random part of one of `pictures`."""
    path = pictures[int(rng.integers(len(pictures)))]
    whole = _read(path, path.stat().st_mtime_ns, 2 ** max(8, max(size).bit_length() - 1))
    fit = min(np.divide(size_of(whole), size)) * rng.uniform(0.6, 1)
    width, height = (max(1, int(side * fit)) for side in size)
    left, top = rng.integers(np.subtract(size_of(whole), (width, height)) + 1)
    return resize(whole[top : top + height, left : left + width], size)


def _ridge(rng: np.random.Generator, size: Size, level: float) -> Array:
    """The polygon under a skyline, which is `level` of the way down."""
    walk = rng.normal(size=96).cumsum()
    heights = (level + (walk - walk.mean()) * rng.uniform(0.002, 0.015)) * size[1]
    skyline = np.column_stack([np.linspace(0, size[0], len(walk)), heights])
    return np.vstack([skyline, [size, (0, size[1])]]).astype(np.int32)


def _landscape(rng: np.random.Generator, size: Size) -> Pixels:
    """Hills under a cloudy sky. The far ones fade into the haze."""
    haze, horizon = one_of(rng, _HORIZONS), rng.uniform(0.25, 0.65)
    height_in_sky = np.linspace(0, 0.8 / horizon, size[1], dtype=np.float32)[:, None]
    cloud = np.maximum(clouds(rng, size, size[0] / 4, stretch=2.5), 0) * rng.uniform(0, 0.8)
    canvas = blend(size, one_of(rng, _SKIES), haze, height_in_sky + cloud)
    roughness, count = np.zeros(size[::-1], np.float32), rng.integers(2, 6)
    for nearness in np.linspace(0.4, 1, count):
        ridge = _ridge(rng, size, horizon + (nearness - 0.4) * (1 - horizon))
        land = nearness * np.array(one_of(rng, _LANDS)) + (1 - nearness) * 0.8 * np.array(haze)
        cv2.fillPoly(canvas, [ridge], as_colour(land), cv2.LINE_AA)
        cv2.fillPoly(roughness, [ridge], 0.22 * nearness**2)
    return shaded(canvas, 1 + roughness * clouds(rng, size, size[0] / 12, stretch=2, fineness=0.85))


def _portrait(rng: np.random.Generator, size: Size) -> Pixels:
    """As much of a face's picture as fills `size`."""
    whole = face(rng)
    width, height = np.maximum(np.multiply(size, min(np.divide(size_of(whole), size))), 1).astype(int)
    left, top = (whole.shape[1] - width) // 2, (whole.shape[0] - height) // 3
    return cv2.resize(whole[top : top + height, left : left + width], size, interpolation=cv2.INTER_CUBIC)


def _fruit(rng: np.random.Generator, lamp: Array, colour: Colour) -> tuple[Array, Array]:
    """A small square's levels, and how much of each pixel is covered: by the fruit, or by its black shadow."""
    y, x = np.mgrid[-1.5:1.5:48j, -1.5:1.5:48j].astype(np.float32)
    distance = np.hypot(x, y) * (1 + smooth_noise(rng, (48, 48), (24, 24), 0.05))
    facing = lamp[0] * x + lamp[1] * y + lamp[2] * np.sqrt(np.maximum(1 - distance**2, 0))
    ripeness = smooth_noise(rng, (48, 48), (12, 20), 0.07)[..., None] * np.array((1, -1, 0), np.float32)
    shine = rng.uniform(0, 70) * np.exp(40 * np.minimum(facing - 1, 0))
    levels = (
        np.array(colour, np.float32) * (1 + ripeness) * (0.25 + 0.8 * np.maximum(facing, 0))[..., None]
        + shine[..., None]
    )
    solid = np.clip(16 * (1 - distance), 0, 1)
    shadow = 0.8 * np.clip(2.2 * (1.3 - np.hypot(x + 0.25 * lamp[0], y - 0.15)), 0, 1)
    cover = np.maximum(solid, shadow) + np.float32(1e-6)
    return (levels * (solid / cover)[..., None]).clip(0, 255).astype(np.uint8), cover.astype(np.float32)


def _still_life(rng: np.random.Generator, size: Size) -> Pixels:
    """A heap of fruit or pebbles, of which the far ones are out of focus."""
    canvas = blend(size, ground_colour(rng, 0.4), dark(rng), 0.5 + smooth_noise(rng, (24, 24), (9, 9), 0.3))
    lamp = np.array((rng.uniform(-0.5, 0.5), -0.45, 0.8), np.float32)
    kinds = [_fruit(rng, lamp / np.linalg.norm(lamp), one_of(rng, each)) for each in (_FRUITS, _FRUITS + _LANDS)]
    radius = min(size) * log_uniform(rng, 0.09, 0.22)
    depths = np.sort(rng.uniform(0.15, 1, min(50, round(0.45 * size[0] * size[1] / radius**2) + 1)))
    for number, depth in enumerate(depths):
        if number == len(depths) // 2:
            canvas = smooth(canvas, radius / 12)
        reach = np.maximum(1.5 * radius * (0.6 + 0.5 * depth) * rng.uniform(0.85, 1.1, 2), 1).astype(int)
        corner = (np.array([rng.random(), depth]) * size).astype(int) - reach
        (left, top), (right, bottom) = np.maximum(corner, 0), np.minimum(corner + 2 * reach, size)
        seen = np.s_[top - corner[1] : bottom - corner[1], left - corner[0] : right - corner[0]]
        levels, cover = (cv2.resize(each, (2 * reach).tolist())[seen] for each in kinds[rng.integers(2)])
        below = canvas[top:bottom, left:right]
        below[:] = cv2.blendLinear(cv2.convertScaleAbs(levels, alpha=rng.uniform(0.7, 1.1)), below, cover, 1 - cover)
    return shaded(canvas, 1 + clouds(rng, size, radius, fineness=0.85) * rng.uniform(0.03, 0.09))


def invented_picture(rng: np.random.Generator, size: Size, *, of_a_person: bool = False) -> Pixels:
    if of_a_person or (size[0] <= size[1] and rng.random() < _ODDS_OF_PORTRAIT):
        return _portrait(rng, size)
    painter = _landscape if rng.random() < _ODDS_OF_LANDSCAPE else _still_life
    scale = min(0.6, _MOST_SIDE / max(size))  # A sheet is drawn larger than it is seen.
    return cv2.resize(painter(rng, (max(8, round(size[0] * scale)), max(8, round(size[1] * scale)))), size)
