"""Small, dense print on paper. Every name and number on it is invented."""

from itertools import pairwise

import numpy as np

from hldata.synthesis.surfaces.artwork import picture
from hldata.synthesis.surfaces.colours import as_colour, pale, paper
from hldata.synthesis.surfaces.sheet import Sheet

_BODY = (0.031, 0.046)
"""Type sizes of body text: 11 to 16 pixels in a frame of 512x352."""


def _blank(sheet: Sheet) -> None:
    sheet.image.paste(paper(sheet.rng), (0, 0, *sheet.image.size))


def page(sheet: Sheet) -> None:
    """Of a book or a letter."""
    rng = sheet.rng
    _blank(sheet)
    sheet.line(sheet.phrase(3).title(), sheet.font("bold", "serif"), 0.06, 0.05, align=rng.integers(2) / 2)
    font = sheet.font("serif", "serif", "sans", "mono", "hand")
    sheet.paragraphs(font, rng.uniform(*_BODY), (0.07, 0.15, 0.93, 0.95), justified=rng.random() < 0.6)


def article(sheet: Sheet) -> None:
    """A magazine's columns, one of which starts with a picture."""
    rng = sheet.rng
    _blank(sheet)
    sheet.line(sheet.phrase(4).capitalize(), sheet.font("bold", "display"), 0.085, 0.04, (0.05, 0.95))
    font, size, count = sheet.font("serif", "sans"), rng.uniform(*_BODY) * 0.92, int(rng.integers(2, 4))
    pictured = rng.integers(count)
    for column, (left, right) in enumerate(pairwise(np.linspace(0.05, 0.98, count + 1))):
        top = 0.17
        if column == pictured:
            top = rng.uniform(0.5, 0.8)
            picture(sheet, (left, 0.18, right - 0.03, top - 0.02))
        sheet.paragraphs(font, size, (left, top, right - 0.03, 0.96), justified=True)


def table(sheet: Sheet) -> None:
    """An invoice or a timetable, with thin rules."""
    rng = sheet.rng
    _blank(sheet)
    font, size, tint = sheet.font("sans", "sans", "serif"), rng.uniform(*_BODY), pale(rng)
    sheet.line(f"{sheet.name()} {sheet.phrase(1)}".title(), sheet.font("bold"), 0.07, 0.04, (0.05, 0.65))
    sheet.line(sheet.digits("No. @@-#####"), font, size, 0.06, (0.65, 0.95), 1)
    pitch, columns = size * rng.uniform(1.6, 2.2), list(pairwise((0.05, 0.45, 0.63, 0.8, 0.95)))
    is_ruled, dates = rng.random() < 0.7, ("%d.%m.%y", "%m/%d/%y")[rng.integers(2)]
    for row, top in enumerate(np.arange(0.16, 0.95 - pitch, pitch)):
        cells = sheet.phrase(3).capitalize(), sheet.date(dates), sheet.digits("@#@-###"), f"{rng.uniform(1, 900):.2f}"
        for text, (left, right) in zip(cells, columns, strict=True):
            edge = sheet.dark_ink if is_ruled else None
            sheet.draw.rectangle(sheet.box(left, top, right, top + pitch), None if row % 2 else tint, edge)
            sheet.line(text, font, size, top + (pitch - size) / 2, (left + 0.01, right - 0.01))


def receipt(sheet: Sheet) -> None:
    """Thermal print is narrow, and often faded."""
    rng = sheet.rng
    _blank(sheet)
    sheet.dark_ink, sheet.letter_width = as_colour(rng.uniform(15, 95) + rng.normal(0, 4, 3)), rng.uniform(0.75, 1)
    font, size, total = sheet.font("mono", "mono", "sans"), rng.uniform(0.04, 0.062), 0
    case = str.upper if rng.random() < 0.7 else str.title
    sheet.line(case(f"{sheet.name()} {sheet.phrase(1)}"), font, 0.075, 0.03, align=0.5)
    sheet.line(case(f"{rng.integers(1, 99)} {sheet.name()} Rd, {sheet.digits('#####')}"), font, size, 0.12, align=0.5)
    sheet.line(f"{sheet.date()} {sheet.time()} {sheet.digits('@@#####')}", font, size, 0.19, align=0.5)
    for left in np.arange(0.07, 0.92, 0.02):
        for down in (0.275, 0.86):
            sheet.draw.line(sheet.box(left, down, left + 0.012, down), sheet.dark_ink, 2)
    for top in np.arange(0.3, 0.84 - size, rng.uniform(1.1, 1.5) * size):
        total += (price := int(rng.integers(40, 2500)))
        sheet.line(case(f"{rng.integers(1, 5)} {sheet.phrase(int(rng.integers(1, 4)))}"), font, size, top, (0.07, 0.72))
        sheet.line(f"{price / 100:.2f}", font, size, top, (0.72, 0.93), 1)
    sheet.line(f"TOTAL {total / 100:.2f}", font, 0.07, 0.885, align=1)
