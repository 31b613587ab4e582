"""Pictures for artwork: a user's own, or invented landscapes, portraits and still lifes."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from hldata.errors import HldataError, UnusableImageError
from hldata.files import checksum
from hldata.imaging import Array, Pixels, Size, size_of
from hldata.imaging.geometry import Frame, resize
from hldata.imaging.read import decode, read_bytes
from hldata.release.schema import Split
from hldata.sources.walk import walk
from hldata.synthesis.noise import log_uniform, smooth_noise
from hldata.synthesis.surfaces.colours import HAIRS, SKINS, Colour, as_colour, dark, ground_colour, one_of, strong
from hldata.synthesis.surfaces.textures import blend, clouds, shaded

_SKIES = ((70, 125, 195), (125, 165, 205), (35, 45, 80), (135, 140, 150), (190, 115, 85))
_HORIZONS = ((225, 228, 230), (240, 205, 150), (190, 205, 220))
_LANDS = ((55, 80, 40), (100, 115, 55), (140, 110, 70), (60, 60, 65), (35, 65, 85), (30, 35, 28))
_FRUITS = ((185, 45, 35), (225, 140, 35), (140, 160, 55), (225, 195, 75), (95, 45, 70), (140, 90, 50))
_MOST_SIDE = 1024
"""In pixels. An invented picture has no finer detail to show."""


def share_out(folder: Path, shares: Sequence[float]) -> dict[Split, tuple[Path, ...]]:
    """Give each picture to one split, so that no test scene shows what training has seen. Names don't matter."""
    by_content = {checksum(file.path): file.path for file in walk(folder) if file.is_image}
    if not by_content:
        raise HldataError(f"--pictures {folder} holds no pictures. Name one, or a folder of JPEG, PNG or HEIC files.")
    paths = tuple(by_content[key] for key in sorted(by_content))
    train, _, test = shares
    first, second = (round(len(paths) * share) for share in (train, train + test))
    return {"train": paths[:first], "test": paths[first:second], "val": paths[second:]}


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


class _Modelling:
    """Round things before a backdrop, lit from one side."""

    def __init__(self, rng: np.random.Generator, size: Size) -> None:
        self.rng, self.size = rng, size
        self.canvas = blend(size, ground_colour(rng, 0.4), dark(rng), 0.3 + smooth_noise(rng, (24, 24), (9, 9), 0.3))
        self.light = np.ones(size[::-1], np.float32)
        x, y = np.mgrid[-1:1:33j, -1:1:33j].astype(np.float32)
        facing = rng.uniform(-0.5, 0) * x + rng.uniform(-0.6, 0.6) * y
        self._ball = 0.45 + 0.6 * np.sqrt(np.maximum(1 - x * x - y * y, 0)) + 0.6 * facing

    def add(self, centre: Array, radii: Array, colour: Colour) -> None:
        (x, y), (across, down) = centre.astype(int).tolist(), np.maximum(radii, 1).astype(int).tolist()
        cv2.ellipse(self.canvas, (x, y), (across, down), 0, 0, 360, colour, -1, cv2.LINE_AA)
        left, top = max(x - across, 0), max(y - down, 0)
        light = self.light[top : max(top, y + down + 1), left : max(left, x + across + 1)]
        if light.size:
            inside = np.zeros(light.shape, np.uint8)
            cv2.ellipse(inside, (x - left, y - top), (across, down), 0, 0, 360, 1, -1)
            ball = cv2.resize(self._ball, (2 * across + 1, 2 * down + 1))[top - y + down :, left - x + across :]
            np.copyto(light, ball[: light.shape[0], : light.shape[1]], where=inside > 0)

    def picture(self) -> Pixels:
        mottle = clouds(self.rng, self.size, self.size[0] / 8, fineness=0.7) * self.rng.uniform(0.02, 0.1)
        return shaded(self.canvas, self.light + mottle)


def _portrait(rng: np.random.Generator, size: Size, *, alone: bool = False) -> Pixels:
    """Heads and shoulders of nobody."""
    scene = _Modelling(rng, size)
    count = 1 if alone else 1 + int(rng.random() * 2 * size[0] / size[1])
    for place in rng.permutation(count):
        unit = min(size[0] / count**0.5, size[1]) * rng.uniform(0.16, 0.22)
        head = np.array([(place + 0.5) / count, rng.uniform(0.36, 0.5)]) * size
        skin, hair, clothes = one_of(rng, SKINS), one_of(rng, HAIRS), strong(rng) if rng.random() < 0.5 else dark(rng)
        parts = [
            (0, -0.2, 1.1, rng.uniform(1.2, 1.6), hair),
            (0, 4.3, 2.5, 3, clothes),
            (0, 1.2, 0.5, 0.7, skin),
            (0, 0.1, 0.9, 1.2, skin),
            (rng.normal(0, 0.2), -0.9, 0.8, 0.42, hair),
            (0, 0.3, 0.13, 0.22, skin),
            (0, 0.75, 0.28, 0.06, as_colour(np.multiply(skin, (0.8, 0.55, 0.55)))),
            *((side, down, 0.16, 0.05, hair) for side in (-0.37, 0.37) for down in (-0.22, -0.03)),
        ]
        for x, y, across, down, colour in parts:
            scene.add(head + unit * np.array([x, y]), unit * np.array([across, down]), colour)
    return scene.picture()


def _still_life(rng: np.random.Generator, size: Size) -> Pixels:
    """A heap of fruit or pebbles."""
    scene = _Modelling(rng, size)
    radius, kinds = min(size) * log_uniform(rng, 0.08, 0.22), (one_of(rng, _FRUITS), one_of(rng, _FRUITS + _LANDS))
    for down in np.sort(rng.uniform(0.3, 1, min(40, round(0.3 * size[0] * size[1] / radius**2) + 1))):
        scene.add(np.array([rng.random(), down]) * size, radius * rng.uniform(0.75, 1.1, 2), one_of(rng, kinds))
    return scene.picture()


_PAINTERS = (_landscape, _landscape, _portrait, _still_life)


def invented_picture(rng: np.random.Generator, size: Size, *, of_a_person: bool = False) -> Pixels:
    painter = partial(_portrait, alone=True) if of_a_person else _PAINTERS[rng.integers(len(_PAINTERS))]
    scale = min(0.6, _MOST_SIDE / max(size))  # A sheet is drawn larger than it is seen.
    return cv2.resize(painter(rng, (max(8, round(size[0] * scale)), max(8, round(size[1] * scale)))), size)
