"""Draw a surface and lay it on a desk, as a clean photograph would show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, Size, Warp, size_of
from hldata.imaging.geometry import corners, project, pull
from hldata.imaging.legibility import Print
from hldata.imaging.view import smooth
from hldata.release.schema import Word
from hldata.synthesis.gloss import Gloss
from hldata.synthesis.noise import smooth_noise, white_noise
from hldata.synthesis.renderer import within
from hldata.synthesis.surfaces.designs import DESIGNS
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.pictures import own_picture
from hldata.synthesis.surfaces.sheet import Sheet
from hldata.synthesis.surfaces.textures import desk, ground

_OVERSAMPLING = 1.5
_WHOLE, _CLOSE_UP = (0.78, 1.04), (1.04, 1.35)
"""A sheet's width, against that at which it just fits the frame."""
_ODDS_OF_CLOSE_UP, _ODDS_OF_CARELESS = 0.3, 0.25
_CAREFUL, _CARELESS = (0.025, 0.006), (0.1, 0.022)
"""The deviations of a sheet's turn, in radians, and of its corners' places, in its widths."""


@dataclass(frozen=True)
class Surface:
    """`words` are those that are wholly in the frame."""

    pixels: Pixels
    words: list[Word]
    print: Print
    gloss: Gloss


def _photograph(rng: np.random.Generator, frame: Pixels, shade: Array) -> Pixels:
    """No photograph has a drawing's even light, pure blacks and hard edges. A network must not come to expect them."""
    size = size_of(frame)
    exposure = rng.uniform(0.72, 1.08) if rng.random() < 0.88 else rng.uniform(0.45, 0.7)
    x, y = np.mgrid[-1:1:32j, -1:1:32j] + rng.normal(0, 0.3, (2, 1, 1))
    falloff = 1 / (1 + rng.uniform(0, 0.4) ** 2 * (x * x + y * y)).astype(np.float32)
    lighting = cv2.resize(exposure * falloff * (1 + smooth_noise(rng, (32, 32), (32, 32), rng.uniform(0, 0.07))), size)
    lighting = (lighting + white_noise(rng, lighting.shape, rng.uniform(0, 0.012))) * shade
    haze = rng.uniform(0, 0.16) * (rng.random() < 0.5)
    frame = cv2.addWeighted(frame, 1 - haze, frame, 0, haze * float(np.mean(cv2.mean(frame)[:3])))
    warmth, green = rng.normal(0.015, 0.035), rng.normal(0, 0.01)  # Room light is more often warm than cool.
    casts = cv2.merge([lighting * (1 + cast) for cast in (warmth, green, -warmth)])
    return cv2.multiply(smooth(frame, rng.uniform(0.2, 0.5)), casts, dtype=cv2.CV_8U)


def _pose(rng: np.random.Generator, sheet_size: Size, width: float, size: Size) -> Warp:
    """From the sheet to a frame of `size`, in which it is `width` wide."""
    most_turn, skew = _CARELESS if rng.random() < _ODDS_OF_CARELESS else _CAREFUL
    turn = rng.normal(0, most_turn)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    quad = (corners(sheet_size) - np.array(sheet_size) / 2) * width / sheet_size[0] @ rotation
    quad += np.array(size) / 2 + rng.normal(0, skew * width, 2) + rng.normal(0, skew * width, (4, 2))
    return cv2.getPerspectiveTransform(corners(sheet_size).astype(np.float32), quad.astype(np.float32))


def _outline(sheet: Sheet) -> Array:
    """A polygon with rounded corners, just inside the sheet."""
    radius = sheet.corner_radius * sheet.image.width / 2
    centres = corners(sheet.image.size) + (radius + 2) * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    angles = np.pi / 2 * (np.arange(2, 6)[:, None] + np.linspace(0, 1, 5 if radius else 1))
    return (centres[:, None] + radius * np.dstack([np.cos(angles), np.sin(angles)])).reshape(-1, 2)


def _words_in_frame(sheet: Sheet, to_frame: Warp, size: Size) -> list[Word]:
    points = np.vstack(sheet.boxes)[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)
    quads = (project(to_frame, points - 0.5) + 0.5).reshape(-1, 4, 2)
    boxes = np.hstack([quads.min(axis=1), quads.max(axis=1)])
    is_whole = (boxes[:, :2] >= 0).all(axis=1) & (boxes[:, 2:] <= size).all(axis=1)
    placed = zip(sheet.words, boxes.round(1).tolist(), np.ravel(is_whole), strict=True)
    return [Word(text, box) for text, box, is_seen in placed if is_seen]


def draw_surface(rng: np.random.Generator, size: Size, lettering: Lettering, pictures: Sequence[Path] = ()) -> Surface:
    """`pictures` take the place of the invented artwork, and of every other desk."""
    design = DESIGNS[rng.integers(len(DESIGNS))]
    zoom = rng.uniform(*(_CLOSE_UP if rng.random() < _ODDS_OF_CLOSE_UP else _WHOLE))
    width = min(size[0], size[1] * design.aspect) * zoom
    drawn = max(256, round(width * _OVERSAMPLING))
    sheet_size = (drawn, round(drawn / design.aspect))
    sheet = Sheet(rng, lettering, ground(rng, sheet_size, design.odds_of_pale), pictures)
    design.fill(sheet)

    to_frame = _pose(rng, sheet_size, width, size)
    outline = [(x, y) for x, y in (project(to_frame, _outline(sheet)) / size).round(4).tolist()]
    cover = within(outline, size)
    shadow = within(np.add(outline, rng.normal(0, 0.004, 2)).tolist(), (size[0] // 4, size[1] // 4))
    shadow = cv2.resize(smooth(shadow, 0.7) * rng.uniform(0.2, 0.7), size)
    printed = pull(smooth(np.asarray(sheet.image), 0.4), np.linalg.inv(to_frame), size)
    below = own_picture(rng, size, pictures) if pictures and rng.random() < 0.5 else desk(rng, size)
    lit = _photograph(rng, cv2.blendLinear(printed, below, cover, 1 - cover), 1 - shadow * (1 - cover))

    words = _words_in_frame(sheet, to_frame, size)
    boxes = np.reshape([word.box for word in words], (-1, 4))
    heights = np.array(sheet.letter_heights) * width / drawn
    return Surface(lit, words, Print.of(boxes, heights), Gloss(design.finishes, outline))
