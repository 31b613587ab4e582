"""Draw a surface and lay it on a desk, as a clean photograph would show it."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from hldata.imaging import Pixels, Size
from hldata.imaging.geometry import corners, project, pull, resample, translation
from hldata.imaging.view import smooth
from hldata.release.schema import Word
from hldata.synthesis.noise import smooth_noise
from hldata.synthesis.surfaces.artwork import ground, material
from hldata.synthesis.surfaces.designs import DESIGNS
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.sheet import Sheet

_OVERSAMPLING = 1.5


@dataclass(frozen=True)
class Surface:
    pixels: Pixels
    words: list[Word]


def draw_surface(rng: np.random.Generator, size: Size, lettering: Lettering) -> Surface:
    design = DESIGNS[rng.integers(len(DESIGNS))]
    width = min(size[0], size[1] * design.aspect) * rng.uniform(0.82, 1.06)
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
    frame = cv2.blendLinear(printed, material(rng, size), cover, 1 - cover)
    lighting = rng.uniform(0.68, 1.12) + smooth_noise(rng, size, size, rng.uniform(0, 0.06))
    lighting += smooth_noise(rng, size, (1.5, 1.5), rng.uniform(0, 0.012))
    lighting *= 1 - shadow * (1 - cover)
    lit = cv2.multiply(frame, cv2.merge([lighting * cast for cast in rng.normal(1, 0.02, 3).tolist()]), dtype=cv2.CV_8U)

    words = []
    for text, (left, top, right, bottom) in sheet.words:
        quad = project(to_frame, np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) - 0.5) + 0.5
        if quad.min() >= 0 and (quad.max(axis=0) <= size).all():
            words.append(Word(text, [round(float(edge), 1) for edge in (*quad.min(axis=0), *quad.max(axis=0))]))
    return Surface(lit, words)
