"""The colours of print, which is mixed from four inks and so is never as pure as a screen's, and of desks."""

from typing import TypeAlias

import numpy as np

from hldata.imaging import Array

Colour: TypeAlias = tuple[int, int, int]

_PROCESS_INKS = np.array([(10, 160, 220), (220, 35, 120), (250, 225, 30), (30, 28, 30)]) / 255
"""Solid cyan, magenta, yellow and black on white paper."""
_MIXES = np.array(
    [
        (1.0, 0.7, 0.1),  # Blue
        (0.9, 0.3, 0.1),  # Sky
        (0.9, 0.2, 0.5),  # Teal
        (0.8, 0.25, 0.9),  # Green
        (0.05, 0.25, 0.9),  # Yellow
        (0.1, 0.6, 0.9),  # Orange
        (0.1, 0.95, 0.9),  # Red
        (0.3, 0.95, 0.65),  # Wine
        (0.65, 0.85, 0.25),  # Plum
        (0.55, 0.45, 0.4),  # Slate
    ]
)
"""Shares of cyan, magenta and yellow."""
_MID_GREY = 125

WOODS = ((205, 175, 125), (175, 130, 80), (135, 85, 50), (85, 52, 35), (215, 200, 165))
PLAIN_DESKS = ((215, 213, 208), (150, 148, 145), (85, 85, 88), (32, 32, 35), (170, 160, 140), (55, 65, 85))
SKINS = ((235, 195, 170), (215, 165, 130), (170, 120, 85), (110, 72, 50))
HAIRS = ((25, 22, 22), (38, 31, 28), (55, 42, 35), (80, 58, 42), (135, 110, 80), (125, 122, 120))


def as_colour(levels: Array) -> Colour:
    red, green, blue = np.clip(levels, 0, 255).astype(int).tolist()
    return red, green, blue


def one_of(rng: np.random.Generator, colours: tuple[Colour, ...]) -> Colour:
    """About one of `colours`."""
    return as_colour(np.array(colours[rng.integers(len(colours))]) * rng.uniform(0.85, 1.1) * rng.normal(1, 0.03, 3))


def _printed(rng: np.random.Generator, strength: tuple[float, float], black: tuple[float, float]) -> Colour:
    mix = (_MIXES[rng.integers(len(_MIXES))] + rng.normal(0, 0.1, 3)).clip(0, 1) * rng.uniform(*strength)
    coverage = np.append(mix, rng.uniform(*black))[:, None]
    return as_colour(255 * np.prod(1 - coverage * (1 - _PROCESS_INKS), axis=0))


def paper(rng: np.random.Generator) -> Colour:
    """White, a little warm or cool."""
    return as_colour(rng.uniform(232, 255) - np.array([0, 0.3, 1]) * rng.normal(4, 6))


def pale(rng: np.random.Generator) -> Colour:
    return _printed(rng, (0.03, 0.3), (0, 0.08))


def strong(rng: np.random.Generator) -> Colour:
    return _printed(rng, (0.6, 1), (0, 0.3))


def dark(rng: np.random.Generator) -> Colour:
    return _printed(rng, (0.2, 1), (0.5, 1))


def ground_colour(rng: np.random.Generator, odds_of_pale: float) -> Colour:
    if rng.random() < odds_of_pale:
        return pale(rng) if rng.random() < 0.6 else paper(rng)
    return strong(rng) if rng.random() < 0.55 else dark(rng)


def is_light(ground: Array) -> bool:
    """Whether dark ink reads better on `ground` than light ink does."""
    return bool(ground @ (0.3, 0.59, 0.11) > _MID_GREY)


def dark_ink(rng: np.random.Generator) -> Colour:
    return _printed(rng, (0, 0.6), (0.85, 1)) if rng.random() < 0.8 else _printed(rng, (0.9, 1), (0.5, 0.7))


def light_ink(rng: np.random.Generator) -> Colour:
    return paper(rng) if rng.random() < 0.75 else pale(rng)
