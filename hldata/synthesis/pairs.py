"""Fit a source's item to the release's frame, as it is or repaired."""

from dataclasses import dataclass

import cv2
import numpy as np

from hldata.errors import UnusableImageError
from hldata.imaging import Pixels, Size, Warp, size_of
from hldata.imaging.colour import to_linear, to_srgb
from hldata.imaging.compare import Comparison
from hldata.imaging.geometry import (
    Frame,
    Window,
    interest_map,
    pull_bent,
    resample,
    rescaling,
    resize,
    shared_box,
)
from hldata.imaging.glare import glare_lift, glare_mask
from hldata.imaging.register import Registrar
from hldata.imaging.tone import Tone
from hldata.imaging.tone_fit import fit_tone
from hldata.imaging.view import View, view_size
from hldata.sources.load import Loaded

_LEAST_MATCH = 0.35


@dataclass(frozen=True)
class Fitted:
    """Images of the window's content, not yet padded. `input` is None for a clean image or an unharmed pair."""

    window: Window
    target: Pixels
    input: Pixels | None = None
    mask: Pixels | None = None
    warp: Warp | None = None
    """From the content to the source's input."""
    tone: Tone | None = None
    match: float | None = None
    blur_radius: float | None = 0.0
    """Of the input's own blur. None if it is blurred, by how much is not known."""


def _plain_lift(target: Pixels, shiny: Pixels) -> Pixels:
    """The glare in a pair that is taken as aligned. A difference of tone is not glare."""
    size = view_size(size_of(target))
    clean, shot = resize(target, size), resize(shiny, size)
    tone = fit_tone(to_linear(clean), to_linear(shot), np.ones(size[::-1], bool))
    return glare_lift(shot, to_srgb(tone.light(clean)))


def _cut_mask(levels: Pixels, size: Size, warp: Warp, content: Size) -> Pixels:
    """`warp` leads into a picture of `size`, which `levels` covers at any resolution."""
    cut = resample(levels, rescaling(size_of(levels), size) @ warp, content)
    return cv2.threshold(cut, 127, 255, cv2.THRESH_BINARY)[1]


def fit_as_is(loaded: Loaded, frame: Frame) -> Fitted:
    frame.check(loaded.size)
    size, to_source = size_of(loaded.target), rescaling(loaded.size, size_of(loaded.target))
    if loaded.input is None:
        window = frame.window(size, interest_map(loaded.target))
        return Fitted(window, resample(loaded.target, window.warp, window.content), warp=to_source @ window.warp)
    glare = glare_mask(_plain_lift(loaded.target, loaded.input)) if loaded.mask is None else loaded.mask
    window = frame.window(size, interest_map(loaded.target, glare))
    target, shiny = (resample(image, window.warp, window.content) for image in (loaded.target, loaded.input))
    mask = _cut_mask(glare, size, window.warp, window.content)
    return Fitted(window, target, shiny, mask, to_source @ window.warp)


def fit_repaired(loaded: Loaded, frame: Frame) -> Fitted:
    """Align the input to the target, and give the target the input's tone."""
    if loaded.input is None:
        return fit_as_is(loaded, frame)
    frame.check(loaded.size)
    size, clean = size_of(loaded.target), View(loaded.target)
    comparison = Comparison(Registrar(clean)(View(loaded.input)))
    if comparison.registration.match < _LEAST_MATCH:
        raise UnusableImageError(
            "The input can't be aligned to its target; check that they belong together.", "unaligned"
        )
    to_view = rescaling(clean.size, size)
    to_input = np.linalg.inv(to_view) @ comparison.registration.warp @ to_view
    window = frame.window(
        size, interest_map(clean.pixels, glare_mask(comparison.lift)), shared_box(size, [(to_input, size)])
    )
    from_window = to_view @ window.warp
    tone = comparison.tone.within(clean.size, from_window, window.content)
    placement = comparison.registration.placement(from_window, window.content)
    cut_input = np.linalg.inv(to_view) @ placement.warp
    if loaded.mask is None:
        mask = glare_mask(pull_bent(comparison.lift, from_window, placement.back, window.content))
    else:
        mask = _cut_mask(loaded.mask, size, cut_input, window.content)
    return Fitted(
        window,
        tone.apply(resample(loaded.target, window.warp, window.content, placement.back)),
        resample(loaded.input, cut_input, window.content),
        mask,
        rescaling(loaded.size, size) @ cut_input,
        tone,
        comparison.registration.match,
    )
