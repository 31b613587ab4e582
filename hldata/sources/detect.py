"""Work out a source's layout, and ask rather than guess."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from hldata.errors import HldataError, UnusableImageError
from hldata.imaging.colour import brightest, darkest, grey
from hldata.imaging.geometry import Frame, resize
from hldata.imaging.read import decode, read_bytes
from hldata.imaging.view import band_pass
from hldata.outputs import owner_of
from hldata.release.info import read_info
from hldata.sources.advice import layout_advice, repeated_names
from hldata.sources.dataset import Dataset, Item, apply_layout, from_release, with_splits
from hldata.sources.layouts import Layout, built_in, load_layout
from hldata.sources.walk import File, walk_all

_SAMPLED = 5
_SD1_SIDE = 512  # Other strips are not credited to SD1 unless the user names it.
_PAIRED_SHARE = 1 / 3  # With fewer of its files in pairs, a folder may as well be one of clean images.


def find_dataset(
    source: Path, layout: str | None = None, *, every_kind: bool = False, may_be_empty: bool = False
) -> Dataset:
    """Read `source` by the named layout or layout file, or else by the one that fits.

    Of a release, blurred pairs are taken only with `every_kind`, and there must be some unless it `may_be_empty`.
    """
    wanted = (layout or "").strip().lower()
    if wanted == "release" or (
        not wanted and (read_info(source) or owner_of(source) in ("ingest", "synth", "subset", "merge"))
    ):
        dataset = from_release(source, every_kind=every_kind)
        if not dataset.items and not may_be_empty:
            wanted = "pairs" if every_kind else "highlight pairs to blur"
            raise HldataError(f"{source} has no labelled {wanted}. Ingest it with --fuse, or add some.")
        return dataset
    files = walk_all([source])
    images = [file for file in files if file.is_image]
    if wanted == "clean":
        dataset = _clean(images)
    elif wanted in built_in():
        dataset = _named(source, wanted, built_in()[wanted], images)
    elif layout and (Path(layout).is_file() or wanted.endswith(".toml")):
        dataset = _named(source, Path(layout).stem, load_layout(Path(layout)), images)
    elif layout:
        raise HldataError(f"There is no layout '{layout}'. Give a TOML file of patterns, or one of: {_choices()}.")
    else:
        dataset = _detect(source, images, [key for key, each in built_in().items() if each.detect and not each.one_of])
    skipped = [file.skipped() for file in files if not file.is_image]
    held_out = dataset.paired and source.resolve().name.lower() in ("val", "test")
    return with_splits(replace(dataset, unused=dataset.unused + skipped), all_held_out=held_out)


def _choices() -> str:
    return ", ".join([*built_in(), "clean", "release"])


def _clean(images: list[File]) -> Dataset:
    return Dataset("clean", [Item(file) for file in images])


def _named(source: Path, key: str, layout: Layout, images: list[File]) -> Dataset:
    if layout.one_of:
        found = _best_fit(source, images, layout.one_of)
        expected = f"one of the layouts {', '.join(layout.one_of)}"
    else:
        found = apply_layout(key, layout, images)
        expected = "strips" if layout.strip else f"inputs like {layout.input[0]} with targets like {layout.target[0]}"
    if not (found and found.items):
        raise HldataError(f"{source} holds no pairs in the {key} layout: expected {expected}. {layout_advice(images)}")
    return replace(found, layout=key, name=layout.name, terms=layout.terms)


def _detect(source: Path, images: list[File], keys: list[str]) -> Dataset:
    found = _best_fit(source, images, keys)
    if found and len(found.explained) < _PAIRED_SHARE * len(images):
        raise HldataError(
            f"Only {len(found.explained)} of the {len(images)} images in {source} pair up, as {found.layout}. "
            f"Give --layout {found.layout} to use those pairs, or --layout clean if all the images are clean."
        )
    if not found and (_looks_paired(images) or all(map(_has_twin_halves, images[:_SAMPLED]))):
        raise HldataError(
            f"{source} looks like pairs, but fits no layout. {layout_advice(images)}\n"
            f"Or give --layout one of: {_choices()}."
        )
    return found or _clean(images)


def _best_fit(source: Path, images: list[File], keys: list[str]) -> Dataset | None:
    layouts = {key: built_in()[key] for key in keys}
    fits = [fit for key, each in layouts.items() if not each.strip and (fit := apply_layout(key, each, images)).items]
    if not fits:
        shapes = {_strip_shape(file) for file in images[:: max(1, len(images) // _SAMPLED)][: _SAMPLED + 1]}
        shapes |= {"any"} if "square" in shapes else set()
        strips = (apply_layout(key, each, images) for key, each in layouts.items() if each.strip in shapes - {None})
        return next(strips, None)
    explained = [fit.explained for fit in fits]
    best, most = max(zip(fits, explained, strict=True), key=lambda each: len(each[1]))
    for rival, files in zip(fits, explained, strict=True):
        if not files <= most or (files == most and rival.items != best.items):
            raise HldataError(
                f"Two layouts fit {source}: {best.layout} finds {len(best.items)} pairs, and {rival.layout} "
                f"{len(rival.items)}. Choose with --layout."
            )
    return best


def _strip_shape(file: File) -> str | None:
    """Whether an image is a strip, by its panels: two views of one picture, then a mask."""
    try:
        photo = decode(read_bytes(file.path), file.path.suffix, Frame((96, 32)), keep_alpha=False)
    except UnusableImageError:
        return None
    clean, shiny, mask = np.hsplit(resize(photo.pixels, (192, 64)), 3)
    if photo.size[0] % 3 or np.mean(cv2.absdiff(brightest(mask), darkest(mask))[:, 1:]) > 4:
        return None
    square, blank = photo.size[0] == 3 * photo.size[1], np.mean(grey(mask) < 16)
    twins = np.mean(cv2.absdiff(clean, shiny) < 24) > 0.4 and np.mean(cv2.absdiff(clean, mask) < 24) < 0.4
    if square and (twins or blank > 0.3):
        return "square" if photo.size[1] == _SD1_SIDE else "any"
    likeness = cv2.matchTemplate(grey(clean), grey(shiny), cv2.TM_CCOEFF_NORMED).item()
    return "any" if twins and blank > 0.3 and likeness > 0.4 else None


def _has_twin_halves(file: File) -> bool:
    """Whether an image is two views of one picture, side by side, in an order that nothing tells."""
    try:
        pixels = decode(read_bytes(file.path), file.path.suffix, Frame((64, 32))).pixels
    except UnusableImageError:
        return False
    left, right = (band_pass(half.astype(np.float32)) for half in np.hsplit(grey(resize(pixels, (192, 96))), 2))
    detailed = np.abs(np.diff(left, axis=1)).mean() > 0.5  # Blank or ruled pictures have equal halves too.
    return bool(detailed and cv2.matchTemplate(left, right, cv2.TM_CCOEFF_NORMED).item() > 0.8)


def _looks_paired(images: list[File]) -> bool:
    """Whether roles are named but keys differ, or names repeat under two or three folders or endings."""
    roles = {place[0] for file in images if (place := built_in()["folders"].place(file.stem))}
    return {"input", "target"} <= roles or bool(repeated_names(images))
