"""Read text with RapidOCR, and score it: word recall and the character error rate."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np

from hldata.errors import needs_extra
from hldata.imaging import Array, Pixels

# Chinese and Japanese set no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_SHORT_SIDE = 352
"""A smaller picture is enlarged to this, in pixels. A thorough reading doubles it, for small print."""
_COLUMN_SHAPE = 1.5
"""A box that is this many times as high as wide is read downwards, as RapidOCR does."""
_LEAST_INSIDE = 1 / 3
"""Of a word's letters. It is low, since their places are only estimated."""


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(texts: Iterable[str]) -> Counter[str]:
    """Runs of letters and digits, without case."""
    return Counter(word for text in texts for word in _WORD.findall(_folded(text)))


def recall(read: Counter[str], truth: Counter[str]) -> float:
    return (read & truth).total() / truth.total() if truth else float("nan")


def _edit_distances(text: str, truth: str, *, anywhere: bool = False) -> Array:
    """Levenshtein's, from `text` to each start of `truth`; or with `anywhere`, to the best part that ends there."""
    letters, steps = np.fromiter(map(ord, truth), int, len(truth)), np.arange(len(truth) + 1)
    row = steps * (not anywhere)
    for letter in text:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (letters != ord(letter)))]
        row = np.minimum.accumulate(row - steps) + steps
    return row


def character_error_rate(read: Iterable[str], truth: Iterable[str]) -> float:
    """Edits for each true character, up to 1, without case and spaces.

    The order in which OCR finds a card's pieces of text is arbitrary, so they are also tried in that of the truth.
    """
    pieces = ["".join(_folded(piece).split()) for piece in read]
    if not (text := "".join(_folded("".join(truth)).split())):
        return float("nan")
    placed = sorted(pieces, key=lambda piece: _edit_distances(piece, text, anywhere=True).argmin())
    edits = min(_edit_distances("".join(order), text)[-1] for order in (pieces, placed))
    return min(1.0, float(edits) / len(text))


@dataclass(frozen=True)
class Piece:
    """A run of text, with the four corners of its box."""

    text: str
    corners: Array

    def within(self, boxes: Sequence[Sequence[float]]) -> str:
        """The words that lie mostly in these boxes, each left, top, right and bottom. Letters count as equally wide."""
        top_left, top_right, bottom_right, bottom_left = self.corners
        start, end = (top_left + bottom_left) / 2, (top_right + bottom_right) / 2
        if np.linalg.norm(top_left - bottom_left) > _COLUMN_SHAPE * np.linalg.norm(top_left - top_right):
            start, end = (top_left + top_right) / 2, (bottom_left + bottom_right) / 2
        letters = np.linspace(start, end, 2 * len(self.text) + 1)[1::2, None]
        edges = np.array(boxes)
        is_between: Array = (edges[:, :2] <= letters) & (letters <= edges[:, 2:])
        is_inside = (is_between[..., 0] & is_between[..., 1]).sum(axis=1) > 0
        words = re.finditer(r"\S+", self.text)
        return " ".join(word[0] for word in words if is_inside[slice(*word.span())].mean() >= _LEAST_INSIDE)


def _rows(pieces: Sequence[Piece], along: int) -> list[str]:
    """The pieces that stand side by side along an axis, joined."""
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.corners[:, along].min()):
        middle = piece.corners[:, 1 - along].mean()
        beside = (
            row for row in rows if row[-1].corners[:, 1 - along].min() < middle < row[-1].corners[:, 1 - along].max()
        )
        if row := next(beside, None):
            row.append(piece)
        else:
            rows.append([piece])
    return [" ".join(piece.text for piece in row) for row in rows if len(row) > 1]


class Reader:
    """Releases are small and upright, so only a `thorough` reader enlarges them and tests for turned lines.

    Each thread that calls gets an engine of its own, which takes so many `cores`, or else all.
    """

    def __init__(self, *, thorough: bool = False, cores: int | None = None) -> None:
        with needs_extra("ocr"):
            import onnxruntime  # noqa: F401
            from rapidocr import RapidOCR
        settings = {
            "Global.log_level": "error",
            "Global.use_cls": thorough,
            "Det.limit_side_len": _SHORT_SIDE * (2 if thorough else 1),
            "EngineConfig.onnxruntime.intra_op_num_threads": cores or -1,
        }
        self._new_engine, self._own = partial(RapidOCR, params=settings), threading.local()

    def pieces(self, image: Pixels) -> list[Piece]:
        if not hasattr(self._own, "engine"):
            self._own.engine = self._new_engine()
        found = self._own.engine(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        return list(map(Piece, found.txts, found.boxes)) if getattr(found, "txts", None) else []

    def lines(self, image: Pixels) -> list[str]:
        """Each piece, and each row of pieces, since the groups of a long number are often found apart."""
        pieces = self.pieces(image)
        is_upright = [np.ptp(piece.corners[:, 0]) >= np.ptp(piece.corners[:, 1]) for piece in pieces]
        level, turned = (
            [piece for piece, up in zip(pieces, is_upright, strict=True) if up == way] for way in (True, False)
        )
        return [piece.text for piece in pieces] + _rows(level, 0) + _rows(turned, 1)

    def __call__(self, image: Pixels) -> Counter[str]:
        return words_of(piece.text for piece in self.pieces(image))


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def choose_reader(setting: str) -> Reader | None:
    """For scoring, which gives each core a sample of its own."""
    return Reader(cores=1) if setting == "on" or (setting == "auto" and is_installed()) else None


def unread_notes(setting: str) -> list[str]:
    """What to say of the text's measures where this setting of `--ocr` leaves them out."""
    unread = "Word recall and the character error rate were not measured."
    if setting == "off":
        return [unread]
    return [] if is_installed() else [f'{unread} They need the ocr extra: pip install ".[ocr]"']
