"""Grounds for print, and desks to lay it on."""

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, Size
from hldata.imaging.view import smooth
from hldata.synthesis.noise import log_uniform, smooth_noise, white_noise
from hldata.synthesis.surfaces.colours import PLAIN_DESKS, WOODS, Colour, as_colour, dark, ground_colour, one_of, paper


def blend(size: Size, first: Colour, second: Colour, amount: Array) -> Pixels:
    """`first` where `amount` is 0 and `second` where it is 1."""
    ramp = np.linspace(first, second, 256).round().astype(np.uint8)[:, None]
    steps = cv2.resize(cv2.convertScaleAbs(cv2.max(amount, 0), alpha=255), size)
    return cv2.applyColorMap(steps, ramp)


def shaded(image: Pixels, light: Array) -> Pixels:
    return cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)


def clouds(rng: np.random.Generator, size: Size, cell: float, *, stretch: float = 1, fineness: float = 0.55) -> Array:
    """Noise at all scales from `cell` pixels down. Each halving of the scale multiplies its strength by `fineness`."""
    total, strength = np.zeros((2, 2), np.float32), 0.7
    while cell > 1.5:
        grid = (round(size[0] / cell / stretch) + 2, round(size[1] / cell) + 2)
        total = cv2.resize(total, grid, interpolation=cv2.INTER_CUBIC) + white_noise(rng, grid[::-1], strength)
        cell, strength = cell / 2, strength * fineness
    return cv2.resize(total, size)


def ground(rng: np.random.Generator, size: Size, odds_of_pale: float) -> Pixels:
    """Flat, graded or grainy colour. Both colours are about as bright, so that one ink reads on all of it."""
    base = ground_colour(rng, odds_of_pale)
    other = as_colour(np.array(base) * rng.uniform(0.75, 1.05) + rng.normal(0, 8, 3))
    style = rng.random()
    if style < 0.15:
        return blend(size, base, other, _grain(rng, (size[0] // 2, size[1] // 2), streaked=rng.random() < 0.4))
    return blend(size, base, other, 0.5 + smooth_noise(rng, (48, 32), (60, 60), 0.35 * (style < 0.55)))


def _grain(rng: np.random.Generator, size: Size, *, streaked: bool) -> Array:
    """Around 0.45."""
    is_upright = rng.random() < 0.5
    stretch = log_uniform(rng, 8, 40) if streaked else 1
    cell, fineness = log_uniform(rng, 10, 50), rng.uniform(0.7, 1.1)
    noise = clouds(rng, size[::-1] if is_upright else size, cell, stretch=stretch, fineness=fineness)
    return 0.45 + rng.uniform(0.08, 0.22) * (cv2.transpose(noise) if is_upright else noise)


def desk(rng: np.random.Generator, size: Size) -> Pixels:
    """Wood, laminate, cloth or tiles, often with blank papers and dark things on it. White paper is not glare."""
    is_wood = rng.random() < 0.5
    base = one_of(rng, WOODS) if is_wood else one_of(rng, PLAIN_DESKS) if rng.random() < 0.75 else dark(rng)
    amount = _grain(rng, size, streaked=is_wood)
    if rng.random() < 0.12:
        pitch, joint = int(log_uniform(rng, 40, 200)), int(rng.integers(1, 4))
        amount[np.arange(size[1]) % pitch < joint] = 1
        amount[:, np.arange(size[0]) % (pitch * int(rng.integers(1, 4))) < joint] = 1
    top = blend(size, base, as_colour(np.array(base) * rng.uniform(0.55, 0.85)), amount)
    for _ in range(rng.choice(4, p=(0.5, 0.25, 0.15, 0.1))):
        place = (rng.random(2) * size).tolist(), (rng.uniform(0.3, 0.9, 2) * size).tolist(), rng.uniform(0, 180)
        outline = cv2.boxPoints(place).astype(np.int32)
        cv2.fillConvexPoly(top, outline + 2, as_colour(0.45 * np.array(base)), cv2.LINE_AA)
        cv2.fillConvexPoly(top, outline, paper(rng) if rng.random() < 0.55 else dark(rng), cv2.LINE_AA)
    return smooth(top, rng.uniform(1, 3)) if rng.random() < 0.25 else top  # The sheet is held above it.
