"""Ornaments: what lies under and around the text."""

import numpy as np
from PIL import Image

from hldata.synthesis.noise import log_uniform
from hldata.synthesis.surfaces.colours import ground_colour
from hldata.synthesis.surfaces.pictures import invented_picture, own_picture
from hldata.synthesis.surfaces.sheet import Area, Sheet


def ornament(sheet: Sheet, opacity: int) -> None:
    """Discs, bands or fine waves over the whole sheet."""
    rng, (width, height) = sheet.rng, sheet.image.size
    style = rng.integers(4)
    tint = (*ground_colour(rng, 0.4), opacity)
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
    pitch, sides = width * log_uniform(rng, 0.06, 0.25), int(rng.choice([3, 4, 6, 24]))
    palette = [(*ground_colour(rng, 0.15), int(rng.integers(90, 256))) for _ in range(rng.integers(1, 4))]
    edge, line = (*ground_colour(rng, 0.3), 255), int(rng.integers(0, 2 + int(pitch / 12)))
    radius, turn = pitch * rng.uniform(0.2, 0.7), rng.uniform(0, 360)
    for row, y in enumerate(np.arange(0, height + pitch, 0.87 * pitch)):
        for x in np.arange(-pitch * (row % 2) / 2, width + pitch, pitch):
            fill = palette[rng.integers(len(palette))]
            sheet.draw.regular_polygon((x, y, radius), sides, turn, fill, edge if line else None, line)


def picture(sheet: Sheet, area: Area, *, of_a_person: bool = False) -> None:
    left, top, right, bottom = map(round, sheet.box(*area))
    size = (max(2, right - left), max(2, bottom - top))
    if sheet.pictures:
        pixels = own_picture(sheet.rng, size, sheet.pictures)
    else:
        pixels = invented_picture(sheet.rng, size, of_a_person=of_a_person)
    sheet.image.paste(Image.fromarray(pixels), (left, top))


def barcode(sheet: Sheet, area: Area) -> None:
    left, top, right, bottom = sheet.box(*area)
    sheet.draw.rectangle((left, top, right, bottom), "white")
    edges = np.cumsum(sheet.rng.integers(1, 5, 60))
    for start, end in (left + (right - left) * (0.05 + 0.9 * edges / edges[-1])).reshape(-1, 2):
        sheet.draw.rectangle((start, top + 4, max(start, end - 1), max(top + 4, bottom - 4)), (15, 15, 15))
