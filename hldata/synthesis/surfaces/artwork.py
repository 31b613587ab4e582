"""Grounds and ornaments: what lies under and around the text."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from hldata.imaging import Array, Pixels, Size
from hldata.imaging.view import smooth
from hldata.synthesis.noise import log_uniform, smooth_noise
from hldata.synthesis.surfaces.sheet import Colour, Sheet, colour, ground_colour


def blend(size: Size, first: Colour, second: Colour, amount: Array) -> Pixels:
    """`first` where `amount` is 0 and `second` where it is 1."""
    ramp = np.linspace(first, second, 256).round().astype(np.uint8)[None]
    steps = cv2.resize(np.clip(255 * amount, 0, 255).astype(np.uint8), size)
    return cv2.LUT(cv2.merge([steps] * 3), ramp)


def ground(rng: np.random.Generator, size: Size, odds_of_pale: float) -> Pixels:
    """Flat, graded, cloudy or grainy colour. Both colours are about as bright, so that one ink reads on all of it."""
    base = ground_colour(rng, odds_of_pale)
    if rng.random() < 0.25:
        return material(rng, size, base)
    other = np.clip(np.array(base) * rng.uniform(0.75, 1.1) + rng.normal(0, 14, 3), 0, 255).astype(int)
    cell = rng.choice([400.0, 90.0, 25.0])
    amount = smooth_noise(rng, (96, 64), (cell, cell), 0.35) + 0.5 if rng.random() < 0.65 else np.zeros((2, 2))
    return blend(size, base, tuple(other), amount)


def material(rng: np.random.Generator, size: Size, base: Colour | None = None) -> Pixels:
    """A desk, wall or cloth: noise at several scales, streaked like wood or not, sometimes tiled."""
    contrast = rng.uniform(0.6 if base else 0.35, 0.9)
    base = base or colour(rng, (0.03, 0.9), (0, 0.5 if rng.random() < 0.7 else 0.9))
    other = (np.array(base) * contrast + rng.normal(0, 5, 3)).clip(0, 255).astype(int)
    stretch = log_uniform(rng, 4, 30) if rng.random() < 0.5 else 1.0
    across, down = (stretch, 1.0) if rng.random() < 0.5 else (1.0, stretch)
    cells = (log_uniform(rng, 1.2, 3), log_uniform(rng, 4, 14), log_uniform(rng, 20, 90))
    amount = 0.4 + np.sum(
        [smooth_noise(rng, size, (cell * across, cell * down), rng.uniform(0.03, 0.2)) for cell in cells], axis=0
    )
    if rng.random() < 0.25:
        pitch, joint = int(log_uniform(rng, 14, 130)), int(rng.integers(1, 5))
        amount[np.arange(size[1]) % pitch < joint] = 1
        amount[:, np.arange(size[0]) % (pitch * int(rng.integers(1, 4))) < joint] = 1
    return blend(size, base, tuple(other), amount if rng.random() < 0.7 else 1 - amount)


def ornament(sheet: Sheet, opacity: int) -> None:
    """Discs, bands or fine waves over the whole sheet."""
    rng, (width, height) = sheet.rng, sheet.image.size
    style = rng.integers(4)
    tint = (*colour(rng, (0.2, 1), (0.2, 1)), opacity)
    if style == 0:
        for x, y, radius in rng.random((rng.integers(2, 9), 3)) * (width, height, height / 2):
            sheet.draw.ellipse((x - radius, y - radius, x + radius, y + radius), tint)
    elif style == 1:
        for x, lean, breadth in rng.random((rng.integers(1, 6), 3)) * (width, width / 2, width / 5):
            sheet.draw.polygon([(x, 0), (x + breadth, 0), (x + breadth - lean, height), (x - lean, height)], tint)
    elif style == 2:
        x = np.linspace(0, width, 60)
        swing, pace = rng.uniform(0.03, 0.2) * height, rng.uniform(3, 12) / width
        for n, y in enumerate(np.linspace(-0.1, 1.1, rng.integers(15, 50)) * height):
            sheet.draw.line(np.column_stack([x, y + swing * np.sin(pace * x + n / 6)]).ravel().tolist(), tint, 2)


def pattern(sheet: Sheet) -> None:
    """One motif all over the sheet, in a few colours, as on wrapping paper."""
    rng, (width, height) = sheet.rng, sheet.image.size
    pitch, sides = width * log_uniform(rng, 0.04, 0.25), int(rng.choice([3, 4, 6, 24]))
    palette = [(*ground_colour(rng, 0.15), int(rng.integers(90, 256))) for _ in range(rng.integers(1, 5))]
    edge, line = (*ground_colour(rng, 0.3), 255), int(rng.integers(0, 2 + int(pitch / 12)))
    radius, turn, scatter = pitch * rng.uniform(0.2, 0.7), rng.uniform(0, 360), pitch * rng.choice([0, 0, 0.2])
    for row, y in enumerate(np.arange(0, height + pitch, 0.87 * pitch)):
        for x in np.arange(-pitch * (row % 2) / 2, width + pitch, pitch):
            centre = (rng.normal((x, y), scatter)).tolist()
            fill = palette[rng.integers(len(palette))]
            sheet.draw.regular_polygon((*centre, radius), sides, turn, fill, edge if line else None, line)


def picture(sheet: Sheet, area: tuple[float, float, float, float]) -> None:
    """An illustration: overlapping shapes of all sizes on a textured ground, as in a photograph."""
    rng = sheet.rng
    left, top, right, bottom = map(round, sheet.box(*area))
    size = (max(2, right - left), max(2, bottom - top))
    canvas = Image.fromarray(material(rng, size))
    draw, palette = ImageDraw.Draw(canvas, "RGBA"), [ground_colour(rng, 0.15) for _ in range(4)]
    for radius in sorted((log_uniform(rng, 0.015, 0.35) * size[0] for _ in range(rng.integers(8, 70))), reverse=True):
        centre = rng.random(2) * size
        fill = (*(np.array(palette[rng.integers(4)]) * rng.uniform(0.5, 1)).astype(int).tolist(), 215)
        if rng.random() < 0.5:
            reach = radius * rng.uniform(0.4, 1, 2)
            draw.ellipse((*(centre - reach), *(centre + reach)), fill)
        else:
            draw.polygon((centre + rng.normal(0, radius, (rng.integers(3, 6), 2))).ravel().tolist(), fill)
    pixels = np.asarray(canvas)
    if rng.random() < 0.6:  # A photograph is shaded, and partly out of focus.
        focus = np.clip(smooth_noise(rng, size, (size[0] / 2, size[0] / 2)) + 0.5, 0, 1)
        pixels = cv2.blendLinear(pixels, smooth(pixels, rng.uniform(1.5, 6)), focus, 1 - focus)
        cell = max(4, size[0] * log_uniform(rng, 0.05, 0.4))
        pixels = cv2.multiply(pixels, cv2.merge([1 + smooth_noise(rng, size, (cell, cell), 0.15)] * 3), dtype=cv2.CV_8U)
    sheet.image.paste(Image.fromarray(pixels), (left, top))


def barcode(sheet: Sheet, area: tuple[float, float, float, float]) -> None:
    left, top, right, bottom = sheet.box(*area)
    sheet.draw.rectangle((left, top, right, bottom), "white")
    edges = np.cumsum(sheet.rng.integers(1, 5, 60))
    for start, end in (left + (right - left) * (0.05 + 0.9 * edges / edges[-1])).reshape(-1, 2):
        sheet.draw.rectangle((start, top + 4, max(start, end - 1), max(top + 4, bottom - 4)), (15, 15, 15))
