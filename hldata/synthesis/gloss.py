"""The parameters of a highlight, a glossy coat under lamps, and how they are drawn.

Lengths are in frame widths. Slopes and roughness are tangents of the surface's tilt.
"""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from hldata.settings import Severity
from hldata.synthesis.noise import log_uniform

Shape: TypeAlias = Literal["point", "spot", "directional", "tube", "window", "ring"]

COVERAGE: dict[Severity, tuple[float, float]] = {
    "glint": (0.004, 0.018),
    "mild": (0.03, 0.075),
    "moderate": (0.1, 0.24),
    "severe": (0.29, 0.7),
}
_SEVERITY_ODDS = (0.08, 0.14, 0.3, 0.48)
_SHAPE_ODDS: dict[Shape, float] = {
    "point": 0.42,
    "spot": 0.1,
    "directional": 0.14,
    "tube": 0.13,
    "window": 0.16,
    "ring": 0.05,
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


@dataclass(frozen=True)
class Highlight:
    """`peak` is the brightest glare, in units of white; `coverage` the share of the frame that it reaches."""

    coat: Coat
    lamps: list[Lamp]
    camera_distance: float
    peak: float
    coverage: float
    bloom: float


def _draw_lamp(rng: np.random.Generator, shape: Shape, reach: float, strength: float) -> Lamp:
    extent = {
        "tube": (reach * rng.uniform(1.2, 2.5), reach * rng.uniform(0.03, 0.12)),
        "window": (reach * rng.uniform(0.4, 0.9), reach * rng.uniform(0.3, 0.6)),
        "ring": (reach * 0.55, reach * rng.uniform(0.02, 0.08)),
        "spot": (reach * rng.uniform(0.7, 1.2),) * 2,
    }.get(shape, (0.0, 0.0))
    warmth, green = rng.normal(0, 0.07 if rng.random() < 0.8 else 0.25), rng.normal(0, 0.015)
    colour = np.exp([warmth, green, -warmth])
    return Lamp(
        shape=shape,
        centre=(rng.uniform(0.08, 0.92), rng.uniform(0.08, 0.92)),
        distance=50.0 if shape == "directional" else log_uniform(rng, 0.8, 4),
        extent=extent,
        angle=rng.uniform(0, math.pi) if rng.random() < 0.6 else rng.integers(2) * math.pi / 2 + rng.normal(0, 0.06),
        panes=(int(rng.integers(1, 4)), int(rng.integers(1, 3))) if shape == "window" else (1, 1),
        colour=tuple((strength * colour / colour.max()).tolist()),
    )


def _draw_coat(rng: np.random.Generator, roughness: float, reach: float) -> Coat:
    def sometimes(odds: float, value: float) -> float:
        return value if rng.random() < odds else 0.0

    def cell(low: float, high: float, odds_of_streaks: float) -> tuple[float, float]:
        side, stretch = log_uniform(rng, low, high), 1 + sometimes(odds_of_streaks, log_uniform(rng, 1, 12))
        return (side * stretch, side) if rng.random() < 0.5 else (side, side * stretch)

    return Coat(
        roughness=roughness,
        anisotropy=1 + sometimes(0.45, log_uniform(rng, 0.1, 2.5)),
        angle=rng.uniform(0, math.pi),
        metallic=sometimes(0.35, rng.uniform(0.3, 0.95)),
        occlusion=sometimes(0.75, rng.uniform(0.05, 0.3)),
        ink_gloss=sometimes(0.5, rng.uniform(-0.6, 0.3)),
        bend=(sometimes(0.4, rng.uniform(-0.25, 0.6)), sometimes(0.4, rng.uniform(-0.25, 0.6))),
        ripple=sometimes(0.7, reach * log_uniform(rng, 0.01, 0.1)),
        ripple_cell=cell(0.03, 0.2, 0.4),
        grain=sometimes(0.85, roughness * log_uniform(rng, 0.08, 0.55)),
        grain_cell=cell(0.002, 0.005, 0.2),
        emboss=sometimes(0.75, roughness * log_uniform(rng, 0.1, 0.9)),
        pores=sometimes(0.35, rng.uniform(0.3, 0.9) if rng.random() < 0.7 else -rng.uniform(0.5, 3)),
        pore_cell=cell(0.002, 0.006, 0.6),
        scratches=int(sometimes(0.35, rng.uniform(3, 40))),
        seed=int(rng.integers(2**31)),
    )


def draw_severity(rng: np.random.Generator) -> Severity:
    return list(COVERAGE)[rng.choice(len(COVERAGE), p=_SEVERITY_ODDS)]


def draw_highlight(rng: np.random.Generator, severity: Severity, brightness: float = 0.3) -> Highlight:
    """`brightness` is the print's mean light: a faint sheen that shows on black is lost on white."""
    coverage = rng.uniform(*COVERAGE[severity])
    shape = list(_SHAPE_ODDS)[rng.choice(len(_SHAPE_ODDS), p=list(_SHAPE_ODDS.values()))]
    count = int(rng.choice([1, 2, 3], p=[0.8, 0.14, 0.06]))
    reach = math.sqrt(0.8 * coverage / math.pi / count)
    lamps = [_draw_lamp(rng, shape, reach, rng.uniform(0.3, 1) if n else 1.0) for n in range(count)]
    camera_distance = log_uniform(rng, 0.9, 2.2)
    slope_per_width = (1 / camera_distance + 1 / lamps[0].distance) / 2
    softness = log_uniform(rng, 0.12, 0.4) if shape in ("tube", "window", "ring") else rng.uniform(0.3, 0.75)
    return Highlight(
        coat=_draw_coat(rng, reach * slope_per_width * softness, reach),
        lamps=lamps,
        camera_distance=camera_distance,
        peak=log_uniform(rng, 0.6 if severity == "glint" else 0.15 + brightness, 4),
        coverage=coverage,
        bloom=rng.uniform(0.05, 0.3),
    )
