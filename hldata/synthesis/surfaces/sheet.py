"""A printed sheet being drawn, which remembers where each word went."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw

from hldata.imaging import Array
from hldata.synthesis.surfaces.colours import dark_ink, is_light, light_ink
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.typesetting import Glyph, em_for, length_of, load_face, set_line

Area: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_LEAST_SIZE = 8
"""Of type, in the sheet's pixels."""
_BASELINE = 0.85
"""Below a line's top, in type sizes."""
_MOST_SPACE = 0.9
"""Between justified words, in type sizes. A line that needs more stays ragged."""
_FIRST_DAY, _DAYS = date(2012, 1, 1), 15 * 365
_DATE_FORMATS = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y-%m-%d")


class Sheet:
    """Positions are in shares of the sheet's width and height, type sizes in shares of its height.

    `boxes` and `letter_heights` are in its pixels. `pictures` are the user's own, for the artwork.
    """

    def __init__(
        self, rng: np.random.Generator, lettering: Lettering, background: Array, pictures: Sequence[Path] = ()
    ) -> None:
        self.rng, self.lettering, self.pictures = rng, lettering, pictures
        self.image = Image.fromarray(background)
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.words: list[str] = []
        self.boxes: list[Array] = []
        self.letter_heights: list[float] = []
        self.corner_radius = 0.0
        self.light_ink, self.dark_ink = light_ink(rng), dark_ink(rng)
        self.letter_width = rng.uniform(0.88, 1.08)
        self._space = rng.uniform(0.28, 0.4)

    def box(self, left: float, top: float, right: float, bottom: float) -> Area:
        width, height = self.image.size
        return left * width, top * height, right * width, bottom * height

    def font(self, *styles: str) -> Path:
        return self.lettering.font(self.rng, *styles)

    def phrase(self, count: int) -> str:
        return " ".join(self.lettering.word(self.rng) for _ in range(count))

    def name(self) -> str:
        return self.lettering.name(self.rng)

    def digits(self, pattern: str) -> str:
        """`pattern` with a random digit for each `#`, and a capital for each `@`."""
        marks = {"#": "0123456789", "@": "ABCDEFGHJKLMNPQRSTUVWXYZ"}
        choices = (marks.get(mark, mark) for mark in pattern)
        return "".join(each[int(self.rng.random() * len(each))] for each in choices)

    def date(self, pattern: str | None = None) -> str:
        day = _FIRST_DAY + timedelta(days=int(self.rng.integers(_DAYS)))
        return day.strftime(pattern or _DATE_FORMATS[self.rng.integers(len(_DATE_FORMATS))])

    def time(self) -> str:
        return f"{self.rng.integers(7, 23):02}:{self.rng.integers(60):02}"

    def line(
        self, text: str, font: Path, size: float, top: float, span: tuple[float, float] = (0.07, 0.93), align: float = 0
    ) -> None:
        """Set one line within `span`, from the left at `align` 0 to the right at 1.

        Words that don't fit are left out; a first word that doesn't is made smaller.
        """
        self._set(text.split(), font, size, top, span, align)

    def paragraphs(self, font: Path, size: float, area: Area, *, justified: bool = False) -> None:
        """Fill `area` with prose."""
        left, top, right, bottom = area
        prose, leading = self.lettering.prose(self.rng), self.rng.uniform(1.2, 1.55) * size
        for y in np.arange(top, bottom - size, leading):
            ends_paragraph = self.rng.random() < 0.15
            end = left + (right - left) * (self.rng.uniform(0.5, 0.9) if ends_paragraph else 1)
            self._set(prose, font, size, y, (left, end), None if justified and not ends_paragraph else 0)

    def _set(
        self, texts: Iterable[str], font: Path, size: float, top: float, span: tuple[float, float], align: float | None
    ) -> None:
        """Without `align`, the line is justified."""
        left, y, right, _ = self.box(span[0], top, span[1], 0)
        pixels = max(_LEAST_SIZE, size * self.image.height)
        em = em_for(pixels)
        scale, space = pixels / em, self._space * em
        room = (right - left) / (scale * self.letter_width)
        words: list[list[Glyph]] = []
        used = -space
        for text in texts:
            if (able := self.lettering.able(font, text)) is None:
                continue
            word = list(map(load_face(able, em).__getitem__, text))
            if words and used + space + length_of(word) > room:
                break
            words.append(word)
            self.words.append(text)
            used += space + length_of(word)
        if not words:
            return
        if used > room:
            scale, room = scale * room / used, used
        if align is None and len(words) > 1:
            space = min(space + (room - used) / (len(words) - 1), _MOST_SPACE * em)
        line = set_line(words, space, (scale * self.letter_width, scale))
        left += (align or 0) * (room - used) * scale * self.letter_width
        x, y = round(left + line.origin[0]), round(y + _BASELINE * pixels + line.origin[1])
        self._print(Image.fromarray(line.ink), x, y)
        self.boxes.append(line.boxes + np.array([x, y, x, y]))
        self.letter_heights += line.letter_heights

    def _print(self, ink: Image.Image, x: int, y: int) -> None:
        """In the colour that reads better on what lies there."""
        place = (x, y, x + ink.width, y + ink.height)
        ground = np.array(self.image.crop(place).reduce(ink.size).getpixel((0, 0)))
        self.image.paste(self.dark_ink if is_light(ground) else self.light_ink, place, ink)
