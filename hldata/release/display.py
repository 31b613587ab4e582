"""Samples as pictures: in a notebook, on a page, and on a dataset card."""

import base64
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from hldata.imaging import Pixels, Size, size_of
from hldata.imaging.geometry import resize
from hldata.imaging.png import encode_png
from hldata.release.identity import stable_id

_PANEL = (384, 264)
"""The room for one picture, in pixels."""
_GAP = 6
_EXAMPLES = 4
_JPEG_QUALITY = 88


def within(image: Pixels, room: Size = _PANEL) -> Pixels:
    """Reduced to fit, and never enlarged."""
    scale = min(1, *np.divide(room, size_of(image)))
    return resize(image, (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))))


def contact_sheet(rows: Iterable[Iterable[Pixels]]) -> Pixels:
    """Pictures in a grid on white, none enlarged."""
    panels = [list(map(within, row)) for row in rows]
    width, height = np.max([size_of(panel) for row in panels for panel in row], axis=0) + _GAP
    sheet = np.full((len(panels) * height - _GAP, max(map(len, panels)) * width - _GAP, 3), 255, np.uint8)
    for down, row in enumerate(panels):
        for across, panel in enumerate(row):
            sheet[down * height :, across * width :][: panel.shape[0], : panel.shape[1]] = panel
    return sheet


def encode_jpeg(image: Pixels) -> bytes:
    """For pictures that are only looked at."""
    stored = image[..., ::-1] if image.ndim == 3 else image
    return bytes(cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1])


def jpeg_url(image: Pixels) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(image)).decode()}"


def data_url(image: Pixels) -> str:
    return f"data:image/png;base64,{base64.b64encode(encode_png(image)).decode()}"


def examples(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """A few samples, drawn by their ids: pairs first, and of as many sources, subjects and kinds as there are."""
    offered, chosen = sorted(rows, key=lambda row: stable_id(row["id"])), list[dict[str, Any]]()

    def repeats(row: dict[str, Any]) -> tuple[int, ...]:
        same = (sum(row[column] == other[column] for other in chosen) for column in ("source", "subject_id", "kind"))
        return (not row["reference_kind"], *same)

    while offered and len(chosen) < _EXAMPLES:
        chosen.append(offered.pop(min(range(len(offered)), key=lambda n: repeats(offered[n]))))
    return chosen
