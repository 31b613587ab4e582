"""Estimate a scene's clean look from shots whose glare lies in different places."""

from collections.abc import Sequence

import numpy as np

from hldata.imaging import Pixels

MOST_FUSED = 12


def _sorted(images: Sequence[Pixels]) -> list[Pixels]:
    """Each pixel's values in rising order. Whole-image exchanges are far faster than sorting pixel by pixel."""
    ranked = list(images)
    for end in range(len(ranked) - 1, 0, -1):
        for n in range(end):
            ranked[n], ranked[n + 1] = np.minimum(ranked[n], ranked[n + 1]), np.maximum(ranked[n], ranked[n + 1])
    return ranked


def typical(images: Sequence[Pixels]) -> Pixels:
    """The lower median of aligned, equally exposed images: free of what only one of them has, dark or bright."""
    return _sorted(images)[(len(images) - 1) // 2]


def fuse(images: Sequence[Pixels]) -> Pixels:
    """Glare only adds, so the mean of each pixel's darker values; of many, not the very darkest, which is noise."""
    darker = _sorted(images)[(len(images) - 1) // 6 : (len(images) - 1) // 4 + 1]
    total = np.sum(darker, axis=0, dtype=np.uint16)
    return np.asarray((total + len(darker) // 2) // len(darker), np.uint8)
