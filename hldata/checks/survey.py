"""Measure every pair of a release, or of a dataset as it lies."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from hldata.checks.pairs import measure_pair
from hldata.errors import HldataError, UnusableImageError
from hldata.imaging import Array, Pixels, size_of
from hldata.imaging.colour import dark_channel, grey
from hldata.imaging.geometry import Frame, resize
from hldata.imaging.near_duplicates import sketch
from hldata.parallel import Workers
from hldata.release.identity import stable_id
from hldata.release.leaks import Shown, find_links
from hldata.sources.dataset import Dataset, Item
from hldata.sources.load import load_item

REGIONS = ("glare", "other", "bright", "dim")
"""In and outside the glare; and the paper's regions, above and below an intensity of 0.9."""
_DARK_FIGURES = tuple(f"dark_{region}{moment}" for region in REGIONS for moment in ("", "_square"))
_FIGURES = ("shift", "tone", "glare_area", "blur_radius", *_DARK_FIGURES, "sharper_share", "brighter_share")
_FRAME = Frame((512, 352))


def _dark_moments(shot: Pixels, glare: Array | None) -> dict[str, float]:
    dark, bright, moments = dark_channel(shot), grey(shot) > 0.9 * 255, dict[str, float]()
    regions = {"bright": bright, "dim": ~bright} | ({} if glare is None else {"glare": glare, "other": ~glare})
    for name, where in regions.items():
        if where.any():
            mean, deviation = (each.item() / 255 for each in cv2.meanStdDev(dark, mask=where.view(np.uint8)))
            moments |= {f"dark_{name}": mean, f"dark_{name}_square": mean**2 + deviation**2}
    return moments


def _measure(item: Item) -> dict[str, Any]:
    """Lengths are in the pixels of the source."""
    try:
        loaded = load_item(item, _FRAME)
    except UnusableImageError as error:
        return {"error": str(error)}
    assert loaded.input is not None
    flaws, scale = measure_pair(loaded.input, loaded.target), loaded.size[0] / loaded.target.shape[1]
    mask = flaws.glare if loaded.mask is None else loaded.mask
    glare = None if mask is None else resize(mask, size_of(loaded.input)) > 127
    return _dark_moments(loaded.input, glare) | {
        "mismatched": flaws.related is False,
        "shift": flaws.shift and flaws.shift * scale,
        "tone": flaws.tone,
        "sharper_share": flaws.sharper_share,
        "brighter_share": flaws.brighter_share,
        "glare_area": None if glare is None else float(glare.mean()),
        "blur_radius": flaws.blur_radius and flaws.blur_radius * scale,
        "input_pixels": hashlib.sha256(np.ascontiguousarray(loaded.input).data).digest()[:12],
        "sketch": sketch(loaded.target).tobytes(),
    }


def _target(item: Item) -> Pixels:
    return load_item(replace(item, input=None, mask=None), _FRAME).target


def _relate(pairs: pd.DataFrame, items: list[Item], workers: Workers) -> None:
    """Name for each pair one with the same input, one of another subject with its target, and one in another split."""
    read = pairs[pairs["error"].isna()]
    first = read.groupby("input_pixels")["input"].transform("first")
    pairs["duplicate_of"] = first[read.duplicated("input_pixels")]
    owners = read.drop_duplicates(["target", "split", "subject"]).fillna({"split": ""})
    shown = [
        Shown(row["split"], row["subject"], items[n], sketch=np.frombuffer(row["sketch"], np.int8))
        for n, row in zip(owners.index, owners.to_dict("records"), strict=True)
    ]
    same, crossing = {}, {}
    for link in find_links(shown, workers, _target, within=True):
        for own, other in ((link.first, link.second), (link.second, link.first)):
            if own.subject != other.subject:
                same[own.picture.target.name, own.split] = other.picture.name
            if own.split != other.split:
                crossing[own.subject, own.split] = other.picture.name
    leaks = {(each.picture.target.name, each.split): crossing.get((each.subject, each.split)) for each in shown}
    keys = list(zip(pairs["target"], pairs["split"].fillna(""), strict=True))
    pairs["same_target_as"], pairs["leaks_with"] = ([found.get(key) for key in keys] for found in (same, leaks))


def survey(source: Path, dataset: Dataset, count: int | None, workers: Workers) -> tuple[pd.DataFrame, list[Item]]:
    """One row for each pair, or for `count` of them; and those pairs."""
    if not dataset.paired:
        raise HldataError(
            f"{source} holds no pairs to audit. Give --layout, or make pairs with hldata ingest or synth."
        )
    items = sorted(dataset.items, key=lambda item: stable_id(item.name))[:count] if count else dataset.items
    columns: dict[str, list[Any]] = {name: [] for name in ("mismatched", *_FIGURES, "error", "input_pixels", "sketch")}
    for measured in workers.map(_measure, items, "Measuring", batch=32):
        for name, values in columns.items():
            values.append(measured.get(name))
    named = {
        "input": [item.name for item in items],
        "target": [item.target.name for item in items],
        "split": [item.split for item in items],
        "subject": [item.subject_id or item.target.name for item in items],
    }
    pairs = pd.DataFrame(named | columns, dtype=object).astype(dict.fromkeys(_FIGURES, float) | {"mismatched": bool})
    if pairs["error"].notna().all():
        raise HldataError(f"No pair in {source} can be read. For example, {pairs['error'].iloc[0]}")
    _relate(pairs, items, workers)
    return pairs.drop(columns=["input_pixels", "sketch"]), items
