"""More variety from few pairs, using only what the release holds.

A short run on a few subjects learns their colours by heart, and then takes any pale stranger for glare. So crops
are recoloured, some are shown clean, and some are given another pair's glare, which is light that simply adds.
"""

import cv2
import numpy as np

from hldata.imaging import Light, Pixels, size_of
from hldata.imaging.colour import CLIPPED, to_linear, to_srgb
from hldata.imaging.geometry import resize
from hldata.imaging.view import smooth
from hldata.synthesis.noise import log_uniform, smooth_noise

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]
_MOST_ZOOM = 2.5  # Edges then spread by about a pixel, which is far less of a letter's height than any blur.
_EXPOSURES = (0.25, 1.6)  # Factors on the levels: from a dim room to a scan whose paper is clipped.
_GRAIN = (0.3, 3.0)  # Deviation, in levels.


def recolour(images: list[Pixels], rng: np.random.Generator, *, freely: bool) -> list[Pixels]:
    """One random tone curve and channel order for all. Only images without glare may be changed `freely`."""
    curve = _LEVELS ** np.exp(rng.normal(0, 0.15))
    if freely:
        curve = 1 - curve if rng.random() < 0.3 else curve
        black, white = rng.uniform(-0.15, 0.2) + rng.normal(0, 0.04, 3), rng.uniform(0.7, 1.5) + rng.normal(0, 0.08, 3)
        curve = black + (white - black) * curve
    table = np.rint(255 * np.broadcast_to(curve, (256, 3)).clip(0, 1)).astype(np.uint8)[None]
    saturation = rng.uniform(0, 1.4) if rng.random() < 0.5 else 1.0
    mix = (saturation * np.eye(3) + (1 - saturation) / 3)[rng.permutation(3)]
    return [cv2.LUT(cv2.transform(image, mix), table) for image in images]


def rephotograph(target: Pixels, rng: np.random.Generator) -> Pixels:
    """A clean crop as another camera might have taken it: closer and so softer, dim or with white paper, and grainy."""
    size = size_of(target)
    if rng.random() < 0.5:
        zoom = log_uniform(rng, 1, _MOST_ZOOM)
        target = cv2.resize(target[: round(size[1] / zoom), : round(size[0] / zoom)], size)
    (target,) = recolour([target], rng, freely=True)
    exposure = log_uniform(rng, *_EXPOSURES) if rng.random() < 0.5 else 1.0
    grain = rng.normal(0, log_uniform(rng, *_GRAIN), (*target.shape[:2], 1))
    return np.rint(exposure * (target + grain)).clip(0, 255).astype(np.uint8)


def glare_of(shot: Pixels, target: Pixels) -> Light:
    """The light that a sharp highlight pair's input adds. Where that is clipped, it is at least white."""
    return np.where(
        shot >= np.maximum(target, CLIPPED - 5) + np.int16(5), np.float32(1), to_linear(shot) - to_linear(target)
    )


def with_glare(image: Pixels, glare: Light, rng: np.random.Generator, *, blurred: bool) -> Pixels:
    glare = np.maximum(smooth(glare, 2.0 if blurred else 0.6), 0)
    return to_srgb(cv2.scaleAdd(glare, float(np.exp(rng.normal(0, 0.35))), to_linear(image)))


def scatter(ground: Pixels, things: list[Pixels], rng: np.random.Generator) -> Pixels:
    """Small copies of `things` on an unevenly lit `ground`. In an overview, a pale card on a desk is not glare."""
    size = size_of(ground)
    shade = rng.uniform(0.15, 0.95) ** 2 * np.exp(smooth_noise(rng, size, (size[0] / 2, size[1] / 2), 0.3))
    scene = cv2.multiply(ground, cv2.merge([shade] * 3), dtype=cv2.CV_8U)
    for thing in things:
        small = resize(thing, (round(log_uniform(rng, 12, 64)), round(log_uniform(rng, 12, 64))))
        if rng.random() < 0.4:  # Plain, and shaded like something round.
            shading = 0.85 + smooth_noise(rng, size_of(small), (len(small) / 2, len(small) / 2), 0.2)
            small = cv2.multiply(smooth(small, 4.0), cv2.merge([shading] * 3), dtype=cv2.CV_8U)
        placing = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 20), 1)
        placing[:, 2] = rng.uniform(-0.1, 0.7, 2) * size
        cv2.warpAffine(small, placing, size, scene, borderMode=cv2.BORDER_TRANSPARENT)
    return scene
