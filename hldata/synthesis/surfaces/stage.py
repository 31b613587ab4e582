"""Draw a surface and lay it on a desk, as a clean photograph would show it."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from hldata.imaging import Array, Pixels, Size, size_of
from hldata.imaging.geometry import corners, project, pull, resample, translation
from hldata.imaging.view import smooth
from hldata.release.schema import Word
from hldata.synthesis.noise import smooth_noise
from hldata.synthesis.surfaces.artwork import ground, material
from hldata.synthesis.surfaces.designs import DESIGNS
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.sheet import Sheet

_OVERSAMPLING = 1.5
_WHOLE, _CLOSE_UP = (0.8, 1.06), (1.06, 1.4)


@dataclass(frozen=True)
class Surface:
    pixels: Pixels
    words: list[Word]


def _photograph(rng: np.random.Generator, frame: Pixels, shade: Array) -> Pixels:
    """No photograph has a drawing's even light, pure blacks and hard edges. A network must not come to expect them."""
    size = size_of(frame)
    exposure = rng.uniform(0.68, 1.2) if rng.random() < 0.85 else rng.uniform(0.35, 0.7)
    lighting = 1 + smooth_noise(rng, size, size, rng.uniform(0, 0.09))
    lighting += smooth_noise(rng, size, (1.5, 1.5), rng.uniform(0, 0.02))
    lighting *= exposure * shade
    haze = rng.uniform(0, 0.25) * (rng.random() < 0.5)
    frame = cv2.addWeighted(frame, 1 - haze, frame, 0, haze * float(np.mean(cv2.mean(frame)[:3])))
    casts = rng.normal(1, 0.03, 3).tolist()
    return cv2.multiply(
        smooth(frame, rng.uniform(0.2, 0.6)), cv2.merge([lighting * cast for cast in casts]), dtype=cv2.CV_8U
    )


def draw_surface(rng: np.random.Generator, size: Size, lettering: Lettering) -> Surface:
    design = DESIGNS[rng.integers(len(DESIGNS))]
    width = min(size[0], size[1] * design.aspect) * rng.uniform(*(_CLOSE_UP if rng.random() < 0.3 else _WHOLE))
    drawn = max(256, round(width * _OVERSAMPLING))
    sheet_size = (drawn, round(drawn / design.aspect))
    sheet = Sheet(rng, lettering, ground(rng, sheet_size, design.odds_of_pale))
    design.fill(sheet)

    turn = rng.normal(0, 0.035)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    outline = (corners(sheet_size) - np.array(sheet_size) / 2) * width / drawn @ rotation
    outline += np.array(size) / 2 + rng.normal(0, 0.008 * width, (4, 2))
    to_frame = cv2.getPerspectiveTransform(corners(sheet_size).astype(np.float32), outline.astype(np.float32))
    to_sheet = np.linalg.inv(to_frame)

    shape = Image.new("L", sheet_size)
    ImageDraw.Draw(shape).rounded_rectangle((2, 2, drawn - 3, sheet_size[1] - 3), sheet.corner_radius * drawn / 2, 255)
    cover = resample(np.asarray(shape), to_sheet, size).astype(np.float32) / 255
    shadow = smooth(pull(cover, translation(*rng.normal(0, 2, 2)), size), 2.0) * rng.uniform(0.2, 0.7)
    printed = resample(np.asarray(sheet.image), to_sheet, size)
    desk = material(rng, size)
    if rng.random() < 0.3:  # Held above the desk, which is then out of focus.
        desk = smooth(desk, rng.uniform(1, 4))
    lit = _photograph(rng, cv2.blendLinear(printed, desk, cover, 1 - cover), 1 - shadow * (1 - cover))

    words = []
    for text, (left, top, right, bottom) in sheet.words:
        quad = project(to_frame, np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) - 0.5) + 0.5
        if quad.min() >= 0 and (quad.max(axis=0) <= size).all():
            words.append(Word(text, [round(float(edge), 1) for edge in (*quad.min(axis=0), *quad.max(axis=0))]))
    return Surface(lit, words)
