"""Render a highlight: a GGX microfacet coat over the print, lit by lamps and seen by a pinhole camera.

What varies slowly, the lamps' geometry, is computed on a coarse grid. The lobe itself is computed per pixel,
from the slope that would mirror the lamp less the slope that the normal map gives.
"""

import math

import cv2
import numpy as np

from hldata.imaging import Array, Light, Size, size_of
from hldata.imaging.colour import BLACK, grey
from hldata.imaging.geometry import resize
from hldata.imaging.view import smooth
from hldata.synthesis.camera import paper_light
from hldata.synthesis.gloss import AREA_SHAPES, Coat, Highlight, Lamp, Outline
from hldata.synthesis.noise import smooth_noise, white_noise

_COARSE = 64
_WRINKLE_GRID = 192
_FRESNEL = 0.04
_LEAST_COATED = 0.2
"""Of a point's neighbourhood. At a sheet's corner, a quarter is."""


def _coarse_grid(size: Size) -> tuple[Array, Array]:
    """Surface positions, in frame widths from the centre."""
    rows = max(2, round(_COARSE * size[1] / size[0]))
    x, y = ((np.arange(count, dtype=np.float32) + 0.5) / count - 0.5 for count in (_COARSE, min(rows, 4 * _COARSE)))
    return np.meshgrid(x, y * np.float32(size[1] / size[0]))


def within(outline: Outline, size: Size) -> Array:
    """1 inside `outline` and 0 outside, with an antialiased edge."""
    sixteenths = np.rint(16 * np.multiply(outline, size)).astype(np.int32)
    inside = cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), sixteenths, 255, cv2.LINE_AA, 4)
    return inside * np.float32(1 / 255)


def _wrinkles(rng: np.random.Generator, coat: Coat, size: Size) -> tuple[Array, Array]:
    """The slopes of loose film: long folds that wander and fan out, with finer ones on them."""
    grid = (_WRINKLE_GRID, max(2, min(round(_WRINKLE_GRID * size[1] / size[0]), 4 * _WRINKLE_GRID)))
    x, y = (cv2.resize(axis, grid) for axis in _coarse_grid(size))
    cos, sin = math.cos(coat.angle), math.sin(coat.angle)
    along = (cos * x + sin * y) / coat.wrinkle_cell[0]
    across = (cos * y - sin * x + smooth_noise(rng, grid, (grid[0] / 3, grid[0] / 3), 0.03)) / coat.wrinkle_cell[1]

    def folds(fineness: float) -> Array:
        noise = white_noise(rng, (32, 32), coat.wrinkle / fineness**1.3)
        return cv2.remap(noise, fineness * along, fineness * across, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)

    steep, gentle = folds(1) + folds(2.7), folds(1.5)
    slopes = cos * gentle - sin * steep, sin * gentle + cos * steep
    return cv2.resize(slopes[0], size), cv2.resize(slopes[1], size)


def _relief(ink: Array) -> Array:
    """The print's own fine detail is taken for relief, faint or bold alike, so that the glare follows its surface."""
    relief = smooth(ink, 2.0) - ink
    return relief / np.sqrt(cv2.blur(relief * relief, (25, 25)) + 1e-5)


def _normal_map(coat: Coat, size: Size, luma: Light) -> tuple[Array, Array, Array]:
    """The coat's slopes across and down, and how open to the light each point lies."""
    rng, width = np.random.default_rng(coat.seed), size[0]
    grain = smooth_noise(rng, size, (max(1, coat.grain_cell[0] * width), max(1, coat.grain_cell[1] * width)))
    has_relief, flat = coat.emboss or coat.occlusion, np.zeros_like(luma)
    ink = 1 - np.sqrt(smooth(luma, 0.6)) if has_relief or coat.ink_gloss else flat
    relief = _relief(ink) if has_relief else flat
    height = cv2.addWeighted(grain, coat.grain * max(1, min(coat.grain_cell) * width), relief, coat.emboss, 0)
    if coat.scratches:
        marks = np.zeros(size[::-1], np.uint8)
        for _ in range(coat.scratches):
            start, run, curl = rng.random(2) * size, rng.normal(0, 0.1 * width, 2), rng.normal(0, 0.01 * width, 2)
            along = np.linspace(-1, 1, 8)[:, None]
            points = (start + along * run + along**2 * curl).astype(np.int32)
            cv2.polylines(marks, [points], False, int(rng.integers(30, 255)), 1, cv2.LINE_AA)
        height -= marks * np.float32(1.5 * coat.roughness / 255)
    slopes = [cv2.Sobel(height, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)]
    if coat.ripple:
        for slope in slopes:
            slope += smooth_noise(rng, size, (coat.ripple_cell[0] * width, coat.ripple_cell[1] * width), coat.ripple)
    if coat.wrinkle:
        for slope, wrinkle in zip(slopes, _wrinkles(rng, coat, size), strict=True):
            slope += wrinkle
    exposed = cv2.addWeighted(relief, coat.occlusion, ink, coat.ink_gloss, 1)
    if coat.ink_sheen:
        exposed *= 1 + coat.ink_sheen * np.maximum(1 - luma / (paper_light(luma) + BLACK), 0)
    if coat.pores:
        pits = smooth_noise(rng, size, (max(1, coat.pore_cell[0] * width), max(1, coat.pore_cell[1] * width)))
        exposed *= 1 - coat.pores * np.clip(2 * pits - 1.4, 0, 1)
    return slopes[0], slopes[1], np.maximum(exposed, 0, out=exposed)


def _geometry(lamp: Lamp, highlight: Highlight, size: Size) -> tuple[Array, Array, Array]:
    """On the coarse grid: the mirroring slopes, less the bend; and all of the BRDF but its distribution."""
    x, y = _coarse_grid(size)
    centre_x, centre_y = lamp.centre[0] - 0.5, (lamp.centre[1] - 0.5) * size[1] / size[0]
    height, beyond = highlight.camera_distance, 1 + lamp.distance / highlight.camera_distance
    to_camera = np.stack([-x, -y, np.full_like(x, height)])
    to_lamp = np.stack([centre_x * beyond - x, centre_y * beyond - y, np.full_like(x, lamp.distance)])
    lamp_range = np.linalg.norm(to_lamp, axis=0)
    view, light = to_camera / np.linalg.norm(to_camera, axis=0), to_lamp / lamp_range
    half = (view + light) / np.linalg.norm(view + light, axis=0)
    fresnel = _FRESNEL + (1 - _FRESNEL) * (1 - (view * half).sum(axis=0)) ** 5
    alpha = highlight.coat.roughness
    masking = math.prod(2 / (1 + np.sqrt(1 + alpha**2 * (1 / ray[2] ** 2 - 1))) for ray in (view, light))
    strength = fresnel * masking / (view[2] * half[2] ** 4) * (lamp.distance / lamp_range) ** 2
    if lamp.shape == "spot":
        strength /= 1 + (np.hypot(x - centre_x, y - centre_y) / lamp.extent[0]) ** 12
    bend_x, bend_y = (bend * _slope_per_width(lamp, highlight) for bend in highlight.coat.bend)
    return half[0] / half[2] - bend_x * (x - centre_x), half[1] / half[2] - bend_y * (y - centre_y), strength


def _slope_per_width(lamp: Lamp, highlight: Highlight) -> float:
    return (1 / highlight.camera_distance + 1 / lamp.distance) / 2


def _beyond_panes(offset: Array, half_size: float, panes: int) -> Array:
    """How far `offset` lies outside a row of panes with bars between them."""
    pitch = 2 * half_size / panes
    nearest = np.clip(np.floor(offset / pitch + panes / 2), 0, panes - 1) if panes > 1 else 0.0
    gap = np.abs(offset - (nearest + 0.5 - panes / 2) * pitch) - pitch * (0.42 if panes > 1 else 0.5)
    return np.maximum(gap, 0, out=gap)


def _lobe(lamp: Lamp, highlight: Highlight, slope_x: Array, slope_y: Array) -> Array:
    """GGX. An area lamp counts as its point nearest to the mirror direction."""
    size, coat = size_of(slope_x), highlight.coat
    wanted_x, wanted_y, strength = (cv2.resize(field, size) for field in _geometry(lamp, highlight, size))
    wanted_x -= slope_x
    wanted_y -= slope_y
    area = lamp.shape in AREA_SHAPES
    cos, sin = (turn(lamp.angle if area else coat.angle) / coat.roughness for turn in (math.cos, math.sin))
    along, across = cv2.addWeighted(wanted_x, cos, wanted_y, sin, 0), cv2.addWeighted(wanted_x, -sin, wanted_y, cos, 0)
    length, width = (side * _slope_per_width(lamp, highlight) / coat.roughness for side in lamp.extent)
    if lamp.shape == "ring":
        along, across = _beyond_panes(cv2.magnitude(along, across) - length, width, 1), across * 0
    elif area:
        along, across = _beyond_panes(along, length, lamp.panes[0]), _beyond_panes(across, width, lamp.panes[1])
    spread = cv2.addWeighted(along * along, 1 / coat.anisotropy, across * across, coat.anisotropy, 1)
    return strength / (spread * spread)


def render_glare(highlight: Highlight, light: Light) -> Light:
    """The light that the coat adds to a print. It is exactly zero beyond the highlight's coverage and outline."""
    size, coat = size_of(light), highlight.coat
    slope_x, slope_y, exposed = _normal_map(coat, size, grey(light))
    coated = within(highlight.outline, size) if highlight.outline else np.float32(1)
    exposed *= coated
    lobes = [_lobe(lamp, highlight, slope_x, slope_y) * exposed for lamp in highlight.lamps]
    coarse = [resize(lobe, (max(4, size[0] // 4), max(4, size[1] // 4))) for lobe in lobes]
    total = np.sum([lobe * max(lamp.colour) for lobe, lamp in zip(coarse, highlight.lamps, strict=True)], axis=0)
    spread = total.shape[1] * 0.02 * min(1, 4 * math.sqrt(highlight.coverage))
    halo = on_coat = smooth(total, spread)
    if highlight.outline:  # Averaged over the coat alone, so that glare keeps its strength up to the edge.
        inside = resize(np.asarray(coated), size_of(total))
        halo = halo / np.maximum(smooth(inside, spread), _LEAST_COATED)
        on_coat = halo * inside
    # The lobe's endless tail belongs to the evenly lit print, so it is faded out where the coverage ends.
    floor = float(np.quantile(on_coat, 1 - highlight.coverage)) + 1e-12
    fade = np.maximum(1 - floor / (halo + 1e-12), 0)
    fade *= np.sqrt(fade)
    gain = highlight.peak / (float((fade * (total + highlight.bloom * halo)).max()) + 1e-12)
    sharp, bloom = (cv2.resize(gain * field, size) for field in (fade, highlight.bloom * fade * halo))
    bloom *= coated
    colours = np.array([highlight.lamps[0].colour, *(lamp.colour for lamp in highlight.lamps)])
    glare = cv2.transform(cv2.merge([bloom, *(lobe * sharp for lobe in lobes)]), colours.T)
    if coat.metallic:  # A metal's reflection has the print's own colour.
        glare *= cv2.addWeighted(light, coat.metallic / (max(cv2.mean(light)) + 0.05), light, 0, 1 - coat.metallic)
    return glare
