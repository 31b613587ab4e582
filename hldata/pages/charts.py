"""Bar charts as plain data. `charts.html` draws them, which takes no plotting library's time to import."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Bars: TypeAlias = list[tuple[str, int]]

GLARE_EDGES = (0, 1, 2, 5, 10, 20, 30, 40, 50, 70)
BLUR_EDGES = (0, 1, 2, 3, 4, 5, 6, 8, 12)


def histogram(values: ArrayLike, edges: Sequence[float]) -> Bars:
    """The last bar has all from the last edge up. NaN is in none."""
    counts, _ = np.histogram(np.asarray(values, float), [*edges, np.inf])
    labels = [f"{low:g}–{high:g}" for low, high in pairwise(edges)] + [f"{edges[-1]:g}+"]
    return list(zip(labels, counts.tolist(), strict=True))


def ranking(counts: Counter[str]) -> Bars:
    return sorted(counts.items(), key=lambda bar: (-bar[1], bar[0]))


def degradation_charts(glare_areas: ArrayLike, blur_radii: ArrayLike, counted: str) -> dict[str, Bars]:
    glare, blur = np.asarray(glare_areas, float), np.asarray(blur_radii, float)
    return {
        f"{counted} with glare, by the % of the frame that it covers": histogram(100 * glare[glare > 0], GLARE_EDGES),
        f"{counted} with blur, by its radius in pixels": histogram(blur[blur > 0], BLUR_EDGES),
    }
