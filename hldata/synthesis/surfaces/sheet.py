"""A printed sheet being drawn, which remembers where each word went."""

import colorsys
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw

from hldata.imaging import Array
from hldata.synthesis.surfaces.lettering import Lettering, load_font

Colour: TypeAlias = tuple[int, int, int]


def colour(rng: np.random.Generator, value: tuple[float, float], saturation: tuple[float, float]) -> Colour:
    hsv = rng.random(), rng.uniform(*saturation), rng.uniform(*value)
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(*hsv))
    return red, green, blue


def ground_colour(rng: np.random.Generator, odds_of_pale: float) -> Colour:
    if rng.random() < odds_of_pale:
        return colour(rng, (0.8, 1), (0, 0.3))
    return colour(rng, (0.35, 0.95), (0.35, 0.95)) if rng.random() < 0.55 else colour(rng, (0.06, 0.35), (0, 0.8))


def ink_for(rng: np.random.Generator, ground: Array) -> Colour:
    """A colour that reads well on `ground`."""
    if ground @ (0.3, 0.59, 0.11) > 125:
        return colour(rng, (0.02, 0.2), (0, 0.8)) if rng.random() < 0.7 else colour(rng, (0.2, 0.4), (0.8, 1))
    return colour(rng, (0.9, 1), (0, 0.1 if rng.random() < 0.65 else 0.4))


class Sheet:
    """Positions are in shares of the sheet's width and height, type sizes in shares of its height."""

    def __init__(self, rng: np.random.Generator, lettering: Lettering, background: Array) -> None:
        self.rng, self.lettering = rng, lettering
        self.image = Image.fromarray(background)
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.words: list[tuple[str, tuple[float, float, float, float]]] = []
        self.corner_radius = 0.0
        self._inks = ink_for(rng, np.zeros(3)), ink_for(rng, np.full(3, 255))

    def box(self, left: float, top: float, right: float, bottom: float) -> tuple[float, float, float, float]:
        width, height = self.image.size
        return left * width, top * height, right * width, bottom * height

    def font(self, *families: str) -> Path:
        return self.lettering.family(self.rng, *families)

    def phrase(self, count: int) -> str:
        return " ".join(self.lettering.word(self.rng) for _ in range(count))

    def name(self) -> str:
        return self.lettering.name(self.rng)

    def digits(self, pattern: str) -> str:
        """`pattern` with a random digit for each `#`."""
        return "".join(str(self.rng.integers(10)) if mark == "#" else mark for mark in pattern)

    def line(
        self, text: str, font: Path, size: float, top: float, span: tuple[float, float] = (0.07, 0.93), align: float = 0
    ) -> None:
        """Set one line within `span`, from the left at `align` 0 to the right at 1.

        Words that don't fit are left out; a first word that doesn't is made smaller.
        """
        left, y, right, _ = self.box(span[0], top, span[1], 0)
        pixels = max(8, round(size * self.image.height))
        able = [(word, path) for word in text.split() if (path := self.lettering.able(font, word))]
        if not able:
            return
        first = load_font(able[0][1], pixels).getlength(able[0][0])
        pixels = max(8, min(pixels, int(0.98 * pixels * (right - left) / max(first, 1))))
        placed, end = [], 0.0
        for word, path in able:
            face = load_font(path, pixels)
            if end + (length := face.getlength(word)) > right - left:
                break
            placed.append((word, face, end))
            end += length + 0.4 * pixels
        left += align * (right - left - end + 0.4 * pixels)
        ground = self.image.crop((round(left), round(y), round(left + end) + 1, round(y) + pixels)).resize((1, 1))
        ink = self._inks[bool(np.asarray(ground)[0, 0] @ (0.3, 0.59, 0.11) > 125)]
        for word, face, offset in placed:
            origin = (round(left + offset), round(y + 0.85 * pixels))
            self.draw.text(origin, word, ink, face, anchor="ls")
            self.words.append((word, self.draw.textbbox(origin, word, face, anchor="ls")))
