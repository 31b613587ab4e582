"""A comparison's figure: the methods side by side, each with the text enlarged below it."""

import io
import textwrap
from dataclasses import dataclass
from typing import Any

import cv2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hldata.baseline.comparison import INPUT
from hldata.baseline.corpus import read
from hldata.baseline.methods import Method
from hldata.baseline.ocr import Reader
from hldata.errors import HldataError
from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import grey

TARGET = "Target"
_LEAST_ROWS, _MOST_ROWS = 3, 6
_ZOOM = 3
_INSET_SHAPE = 2.5
"""Width over height."""
_PANEL_INCHES, _GAP_INCHES, _LINE_INCHES = 1.7, 0.04, 0.16
_MARK, _EDGE = "#e8112d", "#d0d0d0"


@dataclass(frozen=True)
class Example:
    """`images` and their `psnr` are by method. `box` is the inset's left, top, width and height."""

    id: str
    label: str
    images: dict[str, Pixels]
    psnr: dict[str, float]
    box: tuple[int, int, int, int]


def named_examples(samples: pd.DataFrame, ids: list[str]) -> list[Any]:
    """The rows' labels."""
    places = dict(zip(samples["id"], samples.index, strict=True))
    if unknown := [each for each in ids if each.strip().lower() not in places]:
        raise HldataError(f"--example {unknown[0]} is not among the pairs that are scored. Copy an id from scores.csv.")
    return [places[each.strip().lower()] for each in ids]


def typical_examples(samples: pd.DataFrame, scores: dict[str, pd.DataFrame]) -> list[Any]:
    """From each dataset in turn, the pairs whose gain, averaged over the methods, is nearest its kind's median.

    So no method is favoured. The kinds with glare come first, and subjects and kinds repeat only if they must.
    """
    gain = pd.concat([each["psnr"] - scores[INPUT]["psnr"] for each in scores.values()], axis=1).mean(axis=1)
    kinds = samples["kind"].fillna("")
    distance = (gain - gain.groupby([samples["dataset"], kinds]).transform("median")).abs()
    offered = samples.assign(distance=distance, kind=kinds, order=-kinds.str.len())
    count = min(len(samples), _MOST_ROWS, max(_LEAST_ROWS, samples["dataset"].nunique()))
    chosen, alike = list[Any](), ["dataset", "subject_id", "kind"]
    for _ in range(count):
        repeats = {name: offered[name].map(offered.loc[chosen, name].value_counts()).fillna(0) for name in alike}
        chosen.append(offered.assign(**repeats).drop(chosen).sort_values([*alike, "order", "distance"]).index[0])
    return sorted(chosen)


def _text_map(target: Pixels, words: object, reader: Reader | None) -> Array:
    """The strength of fine strokes; only within the words, where these are stored or can be read."""
    levels = grey(target)
    strokes = np.abs(levels.astype(np.float32) - cv2.medianBlur(levels, 7))
    where = np.zeros(levels.shape, np.uint8)
    for word in words if isinstance(words, list) else ():
        left, top, right, bottom = map(round, word["box"])
        cv2.rectangle(where, (left, top), (right, bottom), 1, cv2.FILLED)
    for piece in reader.pieces(target) if reader and not where.any() else ():
        cv2.fillPoly(where, [piece.corners.astype(np.int32)], 1)
    return strokes * where if where.any() else strokes


def inset_box(shot: Pixels, target: Pixels, text: Array) -> tuple[int, int, int, int]:
    """Where the input has spoilt the most text."""
    width = max(1, target.shape[1] // _ZOOM)
    height = min(target.shape[0], max(1, round(width / _INSET_SHAPE)))
    spoilt = cv2.blur(cv2.absdiff(shot, target).mean(axis=2), (9, 9))
    # A window that falls off towards its edges puts the text in the inset's middle.
    across, down = (np.sqrt(np.hanning(side + 2)[1:-1]) for side in (width, height))
    weighted = cv2.sepFilter2D(np.sqrt(text) * (spoilt + 1), -1, across, down, anchor=(0, 0))
    inside = weighted[: target.shape[0] - height + 1, : target.shape[1] - width + 1]
    best = np.argwhere(inside >= inside.max() * 0.999)
    top, left = best[len(best) // 2]
    return int(left), int(top), width, height


def example(row: Any, methods: dict[str, Method], psnr: dict[str, float], reader: Reader | None) -> Example:
    shot, target = read(row["input"]), read(row["target"])
    outputs = {name: method.produce(row, shot) for name, method in methods.items()}
    box = inset_box(shot, target, _text_map(target, row["words"], reader))
    return Example(row["id"], row["dataset"], {INPUT: shot} | outputs | {TARGET: target}, psnr, box)


class _Canvas:
    """A figure on which things are placed in inches from its top left."""

    def __init__(self, width: float, height: float) -> None:
        self.figure, self._size = Figure((width, height)), np.array([width, height])

    def picture(self, image: Pixels, left: float, top: float, *, frame: str = _EDGE) -> Any:
        size = np.array([_PANEL_INCHES, _height_of(size_of(image))])
        corner = np.array([left, self._size[1] - top - size[1]])
        axes = self.figure.add_axes((*corner / self._size, *size / self._size), xticks=[], yticks=[])
        axes.imshow(image, interpolation="none", aspect="auto")
        axes.spines[:].set(edgecolor=frame, linewidth=0.8)
        return axes

    def text(self, text: str, across: float, down: float, **style: Any) -> None:
        place = (across / self._size[0], 1 - down / self._size[1])
        self.figure.text(*place, text, parse_math=False, ha="center", va="center", **style)


def _height_of(size: tuple[int, ...]) -> float:
    return _PANEL_INCHES * size[1] / size[0]


def _draw(examples: list[Example]) -> Figure:
    titles, step = [textwrap.fill(name, 24) for name in examples[0].images], _PANEL_INCHES + _GAP_INCHES
    heights = [_height_of(size_of(each.images[INPUT])) + _GAP_INCHES + _height_of(each.box[2:]) for each in examples]
    margin, top = 1.5 * _LINE_INCHES, _LINE_INCHES * (1.4 + max(title.count("\n") for title in titles))
    canvas = _Canvas(margin + len(titles) * step, top + sum(heights) + 1.3 * _LINE_INCHES * len(examples))
    for column, title in enumerate(titles):
        canvas.text(title, margin + column * step + _PANEL_INCHES / 2, top / 2, fontsize=9)
    for each, height in zip(examples, heights, strict=True):
        canvas.text(each.label[:26], margin / 2, top + height / 2, fontsize=9, rotation=90)
        x, y, width, tall = each.box
        for column, (name, image) in enumerate(each.images.items()):
            left = margin + column * step
            outline = Rectangle((x - 0.5, y - 0.5), width, tall, fill=False, edgecolor=_MARK, linewidth=0.8)
            canvas.picture(image, left, top).add_patch(outline)
            below = top + _height_of(size_of(image)) + _GAP_INCHES
            canvas.picture(image[y : y + tall, x : x + width], left, below, frame=_MARK)
            if name in each.psnr:
                weight = "bold" if each.psnr[name] == max(each.psnr.values()) else "normal"
                middle = (left + _PANEL_INCHES / 2, top + height + 0.6 * _LINE_INCHES)
                canvas.text(f"{each.psnr[name]:.2f} dB", *middle, fontsize=8, fontweight=weight)
        top += height + 1.3 * _LINE_INCHES
    return canvas.figure


def figure_files(examples: list[Example]) -> dict[str, bytes]:
    """By format. The PDF holds the images' own pixels, and TrueType fonts, as publishers ask."""
    figure, files = _draw(examples), {}
    formats: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "png": {}}
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        for kind, metadata in formats.items():
            figure.savefig(buffer := io.BytesIO(), format=kind, dpi=300, metadata=metadata)
            files[kind] = buffer.getvalue()
    return files
