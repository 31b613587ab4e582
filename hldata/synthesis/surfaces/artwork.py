"""Grounds and ornaments: what lies under and around the text."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from hldata.imaging import Array, Pixels, Size
from hldata.synthesis.noise import log_uniform, smooth_noise
from hldata.synthesis.surfaces.sheet import Colour, Sheet, colour, ground_colour


def blend(size: Size, first: Colour, second: Colour, amount: Array) -> Pixels:
    """`first` where `amount` is 0 and `second` where it is 1."""
    ramp = np.linspace(first, second, 256).round().astype(np.uint8)[None]
    steps = cv2.resize(np.clip(255 * amount, 0, 255).astype(np.uint8), size)
    return cv2.LUT(cv2.merge([steps] * 3), ramp)


def ground(rng: np.random.Generator, size: Size, odds_of_pale: float) -> Pixels:
    """Flat, graded or cloudy colour. Both colours are about as bright, so that one ink reads on all of it."""
    base = ground_colour(rng, odds_of_pale)
    other = np.clip(np.array(base) * rng.uniform(0.75, 1.1) + rng.normal(0, 14, 3), 0, 255).astype(int)
    cell = rng.choice([400.0, 90.0, 25.0])
    amount = smooth_noise(rng, (96, 64), (cell, cell), 0.35) + 0.5 if rng.random() < 0.65 else np.zeros((2, 2))
    return blend(size, base, tuple(other), amount)


def material(rng: np.random.Generator, size: Size) -> Pixels:
    """A desk, wall or cloth: noise at several scales, streaked like wood or not, sometimes tiled."""
    base = colour(rng, (0.08, 0.85), (0, 0.5 if rng.random() < 0.7 else 0.9))
    other = (np.array(base) * rng.uniform(0.35, 0.9) + rng.normal(0, 5, 3)).clip(0, 255).astype(int)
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
    sheet.image.paste(canvas, (left, top))


def barcode(sheet: Sheet, area: tuple[float, float, float, float]) -> None:
    left, top, right, bottom = sheet.box(*area)
    sheet.draw.rectangle((left, top, right, bottom), "white")
    edges = np.cumsum(sheet.rng.integers(1, 5, 60))
    for start, end in (left + (right - left) * (0.05 + 0.9 * edges / edges[-1])).reshape(-1, 2):
        sheet.draw.rectangle((start, top + 4, max(start, end - 1), max(top + 4, bottom - 4)), (15, 15, 15))
