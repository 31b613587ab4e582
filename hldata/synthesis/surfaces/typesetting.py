"""Set a line of type from glyphs that are rendered once, which makes a dense page about as quick as a card."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hldata.imaging import Array, Pixels

_LEAST_EM, _MOST_EM = 16, 256
"""In pixels. Glyphs are rendered at the powers of two between these, and scaled."""


@dataclass(frozen=True, slots=True)
class Glyph:
    """`left` and `top` place the `ink` from the pen, which is on the baseline."""

    ink: Pixels
    left: int
    top: int
    advance: float


@dataclass(frozen=True)
class Line:
    """`ink` starts at `origin`, from the pen's first place. The words' boxes are measured from the ink's corner."""

    ink: Pixels
    origin: tuple[float, float]
    boxes: Array
    letter_heights: list[float]


class Face(dict[str, Glyph]):
    """The glyphs of one font at one size, each rendered when it is first asked for."""

    def __init__(self, path: Path, em: int) -> None:
        self.font = ImageFont.truetype(path, em, layout_engine=ImageFont.Layout.BASIC)

    def __missing__(self, character: str) -> Glyph:
        left, top, right, bottom = map(int, self.font.getbbox(character, anchor="ls"))
        ink = Image.new("L", (max(1, right - left), max(1, bottom - top)))
        ImageDraw.Draw(ink).text((-left, -top), character, 255, self.font, anchor="ls")
        glyph = self[character] = Glyph(np.asarray(ink), left, top, self.font.getlength(character))
        return glyph


load_face = lru_cache(maxsize=192)(Face)


def em_for(size: float) -> int:
    """The size at which to render glyphs for type of `size` pixels."""
    return min(max(2 ** math.ceil(math.log2(size)), _LEAST_EM), _MOST_EM)


def length_of(word: list[Glyph]) -> float:
    return sum(glyph.advance for glyph in word)


def set_line(words: list[list[Glyph]], space: float, scale: tuple[float, float]) -> Line:
    """`space` lies between the words, in the glyphs' own pixels. The line is scaled across and down."""
    glyphs = [glyph for word in words for glyph in word]
    starts = np.cumsum([0, *map(len, words)])[:-1]
    lefts, tops, heights, widths, advances = np.array(
        [(glyph.left, glyph.top, *glyph.ink.shape, glyph.advance) for glyph in glyphs]
    ).T
    advances[starts[1:] - 1] += space
    lefts += np.rint(advances.cumsum() - advances)
    origin = np.array([lefts.min(), tops.min()]) - 2  # A margin, so that scaling cuts off no edge.
    corners = np.column_stack([lefts, tops]) - origin
    edges = np.hstack([corners, corners + np.column_stack([widths, heights])]).astype(int)

    width, height = edges[:, 2:].max(axis=0) + 2
    ink = np.zeros((height, width), np.uint8)
    for glyph, (left, top, right, bottom) in zip(glyphs, edges.tolist(), strict=True):
        ink[top:bottom, left:right] |= glyph.ink
    size = np.maximum(np.rint(np.multiply((width, height), scale)), 1).astype(int)
    across, down = size / (width, height)
    boxes = np.hstack([np.minimum.reduceat(edges[:, :2], starts), np.maximum.reduceat(edges[:, 2:], starts)])
    return Line(
        cv2.resize(ink, size.tolist()),
        (origin[0] * across, origin[1] * down),
        boxes * (across, down, across, down),
        (heights * down).tolist(),
    )
