"""A picture at the one size at which shots are compared, with what comparisons need of it."""

import math
from functools import cached_property

import cv2
import numpy as np

from hldata.imaging import Array, Light, Pixels, Size, size_of
from hldata.imaging.colour import CLIPPED, grey, to_linear
from hldata.imaging.geometry import halve, resize

AREA = 512 * 384
SKETCH = 48
TILE = 16
"""Evidence is weighed in tiles of this side. A view's sides are multiples of it."""
FAINT_PRINT = 0.004
"""The contrast, against the root of the light, at which a tile counts as half textured."""
DARK = 0.01
"""Added to light, so that ratios of the darkest tiles are steady."""
_NOISE_SIGMA, _STROKE_SIGMA = 0.8, 1.6
"""In pixels: the band that holds the strokes of print."""
_LEAST_ENERGY = 0.03
"""Of a picture's mean. Fainter detail is noise, and is not raised when contrast is evened out."""
HALF_SIZE_ENERGY = 16
"""How much more energy the same print has in the band at half size."""


def view_size(source: Size) -> Size:
    scale = min(1.0, math.sqrt(AREA / (source[0] * source[1])))
    width, height = (TILE * max(4, round(side * scale / TILE)) for side in source)
    return width, height


def smooth(values: Array, sigma: float) -> Array:
    side = 2 * math.ceil(2.5 * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma)


def band_pass(luma: Light) -> Array:
    """Detail at the scale of strokes: no sensor noise, no shading, little of any glare."""
    fine = smooth(luma, _NOISE_SIGMA)
    return fine - smooth(fine, _STROKE_SIGMA)


def levelled(band: Array) -> Array:
    """Detail with its contrast evened out, so that no one region decides a correlation."""
    energy = cv2.blur(band * band, (9, 9))
    return band / np.sqrt(np.maximum(energy, 0) + _LEAST_ENERGY * energy.mean() + 1e-12)


def texture(energy: Array, level: Array) -> Array:
    """From 0 to 1, how visible detail of a mean square `energy` is on a ground of brightness `level`."""
    return energy / (energy + FAINT_PRINT**2 * (np.maximum(level, 0) + DARK))


class View:
    """Levels count halvings: level 0 is the view's own size."""

    def __init__(self, pixels: Pixels) -> None:
        self.size = view_size(size_of(pixels))
        self.pixels = pixels if size_of(pixels) == self.size else resize(pixels, self.size)
        self.grid = (self.size[0] // TILE, self.size[1] // TILE)
        self._bands: dict[int, Array] = {}

    @cached_property
    def light(self) -> Light:
        return to_linear(self.pixels)

    @cached_property
    def lumas(self) -> list[Light]:
        full = grey(self.light)
        half = halve(full)
        return [full, half, halve(half)]

    def band(self, level: int) -> Array:
        if level not in self._bands:
            self._bands[level] = band_pass(self.lumas[level])
        return self._bands[level]

    def tiles(self, values: Array) -> Array:
        """The mean in each tile of a map at any level."""
        return resize(values, self.grid)

    @property
    def tile_centres(self) -> Array:
        """Row by row."""
        return (np.indices(self.grid).T.reshape(-1, 2) + 0.5) * TILE - 0.5

    @cached_property
    def brightness(self) -> Array:
        return self.tiles(self.lumas[2])

    @cached_property
    def clipped(self) -> Array:
        """The share of each tile that is white."""
        return self.tiles(cv2.inRange(self.pixels, (CLIPPED - 10,) * 3, (255,) * 3)) / np.float32(255)

    @cached_property
    def fineness(self) -> Array:
        """Per tile, the logarithm of fine detail against coarser detail. Blur lowers it."""
        fine, coarse = (self.tiles(self.band(level) ** 2) + 1e-12 for level in (0, 1))
        return np.log(fine / coarse) / 2

    @cached_property
    def sharpness(self) -> float:
        """The fineness of the typical printed tile. It only ranks shots of one scene."""
        weights = texture(self.tiles(self.band(1) ** 2) / HALF_SIZE_ENERGY, self.brightness) + 1e-9
        return float(np.exp(np.average(self.fineness, weights=weights)))

    @cached_property
    def features(self) -> tuple[Array, Array]:
        """SIFT points, in the view's pixels, and their descriptors."""
        small = cv2.normalize(halve(grey(self.pixels)), np.empty(0), 0, 255, cv2.NORM_MINMAX)
        points, words = cv2.SIFT.create(500, contrastThreshold=0.015).detectAndCompute(small, None)
        if not points:
            return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32)
        return np.array([point.pt for point in points], np.float32) * 2, words

    @cached_property
    def relief(self) -> "View":
        return _Relief(self)

    @cached_property
    def sketch(self) -> Array:
        """The coarse detail on a square grid, with its contrast evened out."""
        return levelled(band_pass(resize(np.log(self.lumas[2] + DARK / 2), (SKETCH, SKETCH))))


class _Relief(View):
    """Shows how strong the fine detail is, whatever its sign.

    Grain and embossing swap their light and dark sides when the lamp moves, but stay where they are.
    """

    def __init__(self, view: View) -> None:
        super().__init__(view.pixels)
        logarithm = np.log(view.lumas[0] + DARK / 2)
        self._strength = np.sqrt(smooth((logarithm - smooth(logarithm, 1.0)) ** 2, 0.7))

    @cached_property
    def lumas(self) -> list[Light]:
        half = halve(self._strength)
        return [self._strength, half, halve(half)]
