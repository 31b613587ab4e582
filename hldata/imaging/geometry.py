"""Resampling, and fitting a picture to a release's frame."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import cv2
import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Array, Pixels, Size, Warp, size_of
from hldata.imaging.colour import grey
from hldata.settings import Fit, FrameSettings

MIN_SIDE = 32
Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom, as in a slice."""


def translation(x: float, y: float) -> Warp:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def zoom(x: float, y: float) -> Warp:
    """The warp under which one output pixel covers `x` by `y` source pixels."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]], float)


def rescaling(source: Size, output: Size) -> Warp:
    return zoom(source[0] / output[0], source[1] / output[1])


def quarter_turns(source: Size, turns: int) -> Warp:
    """The warp that does `np.rot90(image, turns)`."""
    right, bottom = source[0] - 1, source[1] - 1
    rows = (
        [[1, 0, 0], [0, 1, 0]],
        [[0, -1, right], [1, 0, 0]],
        [[-1, 0, right], [0, -1, bottom]],
        [[0, 1, 0], [-1, 0, bottom]],
    )
    return np.array([*rows[turns % 4], [0, 0, 1]], float)


def project(warp: Warp, points: Array) -> Array:
    """Where `warp` takes an n x 2 array of points."""
    moved = points @ warp[:, :2].T + warp[:, 2]
    return moved[:, :2] / moved[:, 2:]


def local_stretch(warp: Warp, point: Array) -> Array:
    """The 2x2 derivative of a warp at a point."""
    here, *beside = project(warp, point + np.array([[0, 0], [1, 0], [0, 1]], float))
    return (np.array(beside) - here).T


def corners(size: Size) -> Array:
    """The corner pixels, clockwise from the top left."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * (size[0] - 1, size[1] - 1)


def travel(warp: Warp, size: Size) -> float:
    """How far `warp` moves a frame's corners at most, in pixels."""
    return float(np.linalg.norm(project(warp, corners(size)) - corners(size), axis=1).max())


def hull_mask(points: Array, size: Size) -> Array:
    """True within the convex hull of these points."""
    return cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), cv2.convexHull(points.astype(np.int32)), 1) > 0


def shared_box(size: Size, others: list[tuple[Warp, Size]]) -> Box:
    """A box in a frame of `size` that every other frame covers. Each warp leads from this frame to the other."""
    low, high = np.zeros(2), np.array(size) - 1.0
    for warp, other in others:
        x, y = np.sort(project(np.linalg.inv(warp), corners(other)), axis=0).T
        low, high = np.maximum(low, (x[1], y[1])), np.minimum(high, (x[2], y[2]))
    (left, top), (right, bottom) = np.ceil(low - 0.5).astype(int), np.floor(high + 0.5).astype(int) + 1
    return int(left), int(top), int(right), int(bottom)


def resize(image: Array, size: Size) -> Array:
    """Area averaging to shrink, linear interpolation to enlarge."""
    while image.shape[1] >= 4 * size[0] and image.shape[0] >= 4 * size[1] and not any(n % 2 for n in size_of(image)):
        image = halve(image)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] <= image.shape[1] else cv2.INTER_LINEAR)


def halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def pull(image: Array, warp: Warp, size: Size, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Sample `image` through a warp that does not shrink it."""
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(maxsize=8)
def _pixel_grid(size: Size) -> Array:
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))


def pull_bent(
    image: Array, warp: Warp, shifts: Array | None, size: Size, interpolation: int = cv2.INTER_LINEAR
) -> Array:
    """As `pull`, with each output pixel first moved by its own of `shifts`."""
    if shifts is None:
        return pull(image, warp, size, interpolation)
    places = cv2.perspectiveTransform(_pixel_grid(size) + shifts, warp)
    return cv2.remap(image, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def _area_filter(step: float) -> Array:
    """Taps as wide, by variance, as an average over `step` pixels. From 1.5 up they cancel one-pixel stripes."""
    taps = np.array([0.5, 0.5] if step >= 1.5 else [1.0])
    variance = (step**2 - 1) / 12 - (len(taps) - 1) / 4
    passes = math.ceil(2 * variance) if variance > 0.01 else 0
    for _ in range(passes):
        side = variance / passes / 2
        taps = np.convolve(taps, [side, 1 - 2 * side, side])
    return taps


def resample(image: Array, warp: Warp, size: Size, shifts: Array | None = None, *, is_steep: bool = False) -> Array:
    """Warp and shrink in one interpolation, without aliasing. A whole-pixel shift copies exactly.

    In a perspective that `is_steep`, how much the warp shrinks is read in the middle of the output.
    """
    stretch = local_stretch(warp, np.array(size) / 2).round(9) if is_steep else warp[:2, :2] / warp[2, 2]
    across, down = map(_area_filter, np.linalg.norm(stretch, axis=1))
    if len(across) + len(down) > 2:
        image = cv2.sepFilter2D(image, -1, across, down)
        warp = translation((1 - len(across) % 2) / 2, (1 - len(down) % 2) / 2) @ warp
    left, top = np.rint(warp[:2, 2]).astype(int)
    if shifts is None and min(left, top) >= 0 and travel(translation(-left, -top) @ warp, size) < 1e-3:
        window = image[top : top + size[1], left : left + size[0]]
        if size_of(window) == size:
            return np.ascontiguousarray(window)
    return pull_bent(image, warp, shifts, size, cv2.INTER_CUBIC)


def interest_map(image: Pixels, glare: Array | None = None) -> Array:
    """What a crop should keep, on a coarse grid: the print, and with equal weight any glare."""
    small = grey(cv2.resize(image, (256, 256), interpolation=cv2.INTER_LINEAR))
    edges = resize(cv2.convertScaleAbs(cv2.Laplacian(small, cv2.CV_16S)), (64, 64)).astype(np.float32) + 0.01
    if glare is None or not glare.any():
        return edges / edges.sum()
    shine = resize(glare, (64, 64)).astype(np.float32)
    return edges / edges.sum() + shine / (shine.sum() + 1e-9)


def _best_offset(interest: Array, length: int, window: int) -> int:
    """Where a window holds the most interest; among near equals, the most central place."""
    total = np.interp(np.linspace(0, len(interest), length + 1), range(len(interest) + 1), [0, *interest.cumsum()])
    held = total[window:] - total[: length + 1 - window]
    return int(np.argmax(held - 0.05 * total[-1] * np.linspace(-1, 1, len(held)) ** 2))


@dataclass(frozen=True)
class Window:
    """The part of a picture that is released: `warp` fills `content`, which is centred in `size`."""

    warp: Warp
    content: Size
    size: Size

    @property
    def margin(self) -> tuple[int, int]:
        return (self.size[0] - self.content[0]) // 2, (self.size[1] - self.content[1]) // 2

    def pad(self, image: Array) -> Array:
        if self.content == self.size:
            return image
        left, top = self.margin
        right, bottom = self.size[0] - self.content[0] - left, self.size[1] - self.content[1] - top
        return cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT)


@dataclass(frozen=True)
class Frame:
    """A release's image size, None for native, and how pictures are fitted to it."""

    size: Size | None
    fit: Fit = "crop"

    @classmethod
    def of(cls, settings: FrameSettings) -> "Frame":
        return cls(settings.dimensions, settings.fit)

    def scale(self, source: Size) -> float:
        """Output pixels per source pixel."""
        if self.size is None:
            return 1.0
        ratios = (self.size[0] / source[0], self.size[1] / source[1])
        return min(*ratios, 1.0) if self.fit == "pad" else max(ratios)

    def check(self, source: Size) -> None:
        """Refuse a picture that would have to be enlarged."""
        found = f"It is {source[0]}x{source[1]}"
        if min(source) < MIN_SIDE:
            raise UnusableImageError(f"{found}; use the original, at least {MIN_SIDE} pixels a side.", "too_small")
        if self.size and self.fit == "crop" and self.scale(source) > 1:
            advice = "use a larger original, or --size native, or --fit pad"
            raise UnusableImageError(f"{found}, smaller than {self.size[0]}x{self.size[1]}; {advice}.", "too_small")

    def check_either_way(self, source: Size) -> None:
        """For a photo that may yet be turned."""
        self.check(min(source, source[::-1], key=self.scale) if self.scale(source) > 1 else source)

    def window(self, source: Size, interest: Array, shared: Box | None = None) -> Window:
        """Fit a picture, or its part `shared`. A crop keeps as much as it can of `interest`, a map over the picture."""
        if shared:
            left, top, right, bottom = shared
            columns, rows = np.array(size_of(interest)) / source
            part = interest[
                int(top * rows) : math.ceil(bottom * rows), int(left * columns) : math.ceil(right * columns)
            ]
            inner = self.window((right - left, bottom - top), part)
            return Window(translation(left, top) @ inner.warp, inner.content, inner.size)
        if self.size is None:
            return Window(np.eye(3), source, source)
        if self.fit == "stretch":
            return Window(rescaling(source, self.size), self.size, self.size)
        scale = self.scale(source)
        width, height = (max(1, math.floor(side * scale + 1e-6)) for side in source)
        if self.fit == "pad":
            return Window(zoom(1 / scale, 1 / scale), (width, height), self.size)
        left = _best_offset(interest.sum(axis=0), width, self.size[0])
        top = _best_offset(interest.sum(axis=1), height, self.size[1])
        return Window(zoom(1 / scale, 1 / scale) @ translation(left, top), self.size, self.size)
