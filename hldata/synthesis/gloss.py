"""The parameters of a highlight, a glossy coat under lamps, and how they are drawn.

Lengths are in frame widths. Slopes and roughness are tangents of the surface's tilt.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from hldata.imaging import Array
from hldata.settings import Severity
from hldata.synthesis.noise import log_uniform

Shape: TypeAlias = Literal["point", "spot", "directional", "tube", "window", "ring"]
Finish: TypeAlias = Literal["laminate", "film", "sleeve", "paper"]
Outline: TypeAlias = list[tuple[float, float]]
"""A convex polygon, in shares of the frame."""

AREA_SHAPES = ("tube", "window", "ring")

COVERAGE: dict[Severity, tuple[float, float]] = {
    "glint": (0.004, 0.018),
    "mild": (0.03, 0.075),
    "moderate": (0.1, 0.24),
    "severe": (0.29, 0.7),
}
_SEVERITY_ODDS = (0.05, 0.1, 0.3, 0.55)
_ODDS_OF_AIMING = 0.92
_GLINT_RISE = 0.45
"""In units of white, added to the least peak. A spot that is both tiny and faint would not show."""
_AREA_SOFTNESS = 0.45
"""A lamp with an area fills its reach by its own size, so its coat is smoother by this factor."""


@dataclass(frozen=True)
class _Look:
    """How a finish shines: the odds of each lamp, the lobe's width against the reach, and the peak against white."""

    shapes: dict[Shape, float]
    softness: tuple[float, float]
    peak: tuple[float, float]
    rise_on_white: float = 1.0
    """Of the least peak."""


_LOOKS: dict[Finish, _Look] = {
    "laminate": _Look(
        {"point": 0.44, "spot": 0.1, "directional": 0.14, "tube": 0.15, "window": 0.15, "ring": 0.02},
        softness=(0.4, 0.9),
        peak=(0.45, 12),
    ),
    "film": _Look({"tube": 0.5, "window": 0.35, "point": 0.15}, softness=(0.2, 0.5), peak=(1.2, 12)),
    "sleeve": _Look({"window": 0.7, "directional": 0.3}, softness=(1.2, 2.2), peak=(0.08, 0.7), rise_on_white=0.2),
    "paper": _Look({"point": 0.6, "directional": 0.25, "tube": 0.15}, softness=(0.7, 1.2), peak=(0.3, 3)),
}


@dataclass(frozen=True)
class Lamp:
    """`centre` is where a flat surface mirrors it, in shares of the frame; `extent` is half that image's size."""

    shape: Shape
    centre: tuple[float, float]
    distance: float
    extent: tuple[float, float]
    angle: float
    panes: tuple[int, int]
    colour: tuple[float, float, float]


@dataclass(frozen=True)
class Coat:
    roughness: float
    anisotropy: float
    """Roughness along `angle` over roughness across it."""
    angle: float
    metallic: float
    occlusion: float
    ink_gloss: float
    """How much glossier dark print is than the ground; negative for matt ink."""
    bend: tuple[float, float]
    ripple: float
    ripple_cell: tuple[float, float]
    grain: float
    grain_cell: tuple[float, float]
    emboss: float
    pores: float
    """How much light the pits in the coat swallow; negative for flakes of glitter."""
    pore_cell: tuple[float, float]
    scratches: int
    seed: int
    wrinkle: float = 0.0
    """Of loose film, whose folds run along `angle`."""
    wrinkle_cell: tuple[float, float] = (1.0, 1.0)
    ink_sheen: float = 0.0
    """How much more the darkest ink mirrors than bare paper does. Enough of it outshines the paper."""


@dataclass(frozen=True)
class Highlight:
    """`peak` is the brightest glare, in units of white; `coverage` the share of the frame that it reaches."""

    coat: Coat
    lamps: list[Lamp]
    camera_distance: float
    peak: float
    coverage: float
    bloom: float
    outline: Outline | None = None


@dataclass(frozen=True)
class Gloss:
    """How a picture may shine. Each of its `finishes` is as likely as another, and nothing shines outside `outline`."""

    finishes: tuple[Finish, ...] = ("laminate", "laminate", "film", "sleeve", "paper")
    outline: Outline | None = None


def _aim(rng: np.random.Generator, words: Array, reach: float) -> tuple[float, float]:
    """Mostly at one of `words`, which are places in shares of the frame: glare elsewhere seldom spoils a photograph."""
    if len(words) and rng.random() < _ODDS_OF_AIMING:
        middle_pull = min(1, reach)  # A wide highlight at the print's edge would lie half outside it.
        x, y = (1 - middle_pull) * words[rng.integers(len(words))] + middle_pull * np.median(words, axis=0)
        return float(x), float(y)
    return rng.uniform(0.15, 0.85), rng.uniform(0.15, 0.85)


def _draw_lamp(rng: np.random.Generator, shape: Shape, words: Array, reach: float, strength: float) -> Lamp:
    extent = {
        "tube": (reach * rng.uniform(1.2, 2.5), reach * rng.uniform(0.03, 0.12)),
        "window": (reach * rng.uniform(0.4, 0.9), reach * rng.uniform(0.3, 0.6)),
        "ring": (reach * 0.55, reach * rng.uniform(0.02, 0.08)),
        "spot": (reach * rng.uniform(0.7, 1.2),) * 2,
    }.get(shape, (0.0, 0.0))
    warmth, green = rng.normal(-0.02, 0.07 if rng.random() < 0.8 else 0.2), rng.normal(0, 0.015)
    colour = np.exp([warmth, green, -warmth])
    return Lamp(
        shape=shape,
        centre=_aim(rng, words, reach),
        distance=50.0 if shape == "directional" else log_uniform(rng, 0.8, 4),
        extent=extent,
        angle=rng.uniform(0, math.pi) if rng.random() < 0.6 else rng.integers(2) * math.pi / 2 + rng.normal(0, 0.06),
        panes=(int(rng.integers(1, 4)), int(rng.integers(1, 3))) if shape == "window" else (1, 1),
        colour=tuple((strength * colour / colour.max()).tolist()),
    )


def _draw_coat(rng: np.random.Generator, finish: Finish, roughness: float, reach: float) -> Coat:
    def sometimes(odds: float, value: float) -> float:
        return value if rng.random() < odds else 0.0

    def cell(low: float, high: float, odds_of_streaks: float) -> tuple[float, float]:
        side, stretch = log_uniform(rng, low, high), 1 + sometimes(odds_of_streaks, log_uniform(rng, 1, 12))
        return (side * stretch, side) if rng.random() < 0.5 else (side, side * stretch)

    laminate = Coat(
        roughness=roughness,
        anisotropy=1 + sometimes(0.45, log_uniform(rng, 0.1, 2.5)),
        angle=rng.uniform(0, math.pi),
        metallic=sometimes(0.2, rng.uniform(0.3, 0.9)),
        occlusion=sometimes(0.35, rng.uniform(0.05, 0.2)),
        ink_gloss=sometimes(0.4, rng.uniform(-0.5, 0.3)),
        bend=(sometimes(0.4, rng.uniform(-0.25, 0.6)), sometimes(0.4, rng.uniform(-0.25, 0.6))),
        ripple=sometimes(0.7, reach * log_uniform(rng, 0.008, 0.05)),
        ripple_cell=cell(0.04, 0.2, 0.4),
        grain=sometimes(0.85, roughness * log_uniform(rng, 0.06, 0.45)),
        grain_cell=cell(0.002, 0.004, 0.2),
        emboss=sometimes(0.35, roughness * log_uniform(rng, 0.1, 0.7)),
        pores=sometimes(0.2, rng.uniform(0.3, 0.8) if rng.random() < 0.6 else -rng.uniform(0.5, 3)),
        pore_cell=cell(0.002, 0.005, 0.6),
        scratches=int(sometimes(0.35, rng.uniform(3, 40))),
        seed=int(rng.integers(2**31)),
    )
    if finish == "laminate":
        return laminate
    smooth = replace(laminate, metallic=0, occlusion=0, ink_gloss=0, emboss=0, pores=0, scratches=0)
    if finish == "sleeve":  # It mirrors the room as an even veil.
        return replace(smooth, grain=smooth.grain / 4)
    if finish == "paper":
        return replace(smooth, ink_sheen=sometimes(0.75, rng.uniform(0.5, 2.5)), ripple=smooth.ripple / 2)
    return replace(
        smooth,
        anisotropy=1,
        grain=smooth.grain / 2,
        ripple=0,
        wrinkle=reach * rng.uniform(0.25, 0.7),
        wrinkle_cell=(rng.uniform(0.2, 0.5), log_uniform(rng, 0.03, 0.09)),
    )


def draw_severity(rng: np.random.Generator) -> Severity:
    return list(COVERAGE)[rng.choice(len(COVERAGE), p=_SEVERITY_ODDS)]


def draw_highlight(
    rng: np.random.Generator, severity: Severity, gloss: Gloss, words: Array, brightness: float
) -> Highlight:
    """`brightness` is the print's mean light: a faint sheen that shows on black is lost on white."""
    finish = gloss.finishes[rng.integers(len(gloss.finishes))]
    look, coverage = _LOOKS[finish], rng.uniform(*COVERAGE[severity])
    shape = list(look.shapes)[rng.choice(len(look.shapes), p=list(look.shapes.values()))]
    count = int(rng.choice([1, 2, 3], p=[0.8, 0.14, 0.06]))
    reach = math.sqrt(0.8 * coverage / math.pi / count)
    lamps = [_draw_lamp(rng, shape, words, reach, rng.uniform(0.3, 1) if n else 1.0) for n in range(count)]
    camera_distance = log_uniform(rng, 0.9, 2.2)
    slope_per_width = (1 / camera_distance + 1 / lamps[0].distance) / 2
    softness = rng.uniform(*look.softness) * (_AREA_SOFTNESS if shape in AREA_SHAPES else 1)
    least_peak, most_peak = look.peak
    least_peak += _GLINT_RISE if severity == "glint" else look.rise_on_white * brightness
    return Highlight(
        coat=_draw_coat(rng, finish, reach * slope_per_width * softness, reach),
        lamps=lamps,
        camera_distance=camera_distance,
        peak=log_uniform(rng, least_peak, most_peak),
        coverage=coverage,
        bloom=rng.uniform(0.03, 0.2),
        outline=gloss.outline,
    )
