"""A cheap guess at which of many shots share their frame, so that only a few pairs need a close look."""

from collections.abc import Iterator

import numpy as np

from hldata.capture import limits
from hldata.imaging import Array, size_of
from hldata.imaging.align import centre_weights

_BLOCK = 512
_RIM_WEIGHT = 0.1
"""Against 1 in the middle, where the subject is."""


def _vectors(sketches: Array, turns: int) -> Array:
    weights = (_RIM_WEIGHT + centre_weights(size_of(sketches[0, 0]))).astype(np.float32)
    weighted = np.rot90(sketches, turns, axes=(2, 3)) * weights
    flat = weighted.reshape(len(sketches), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6)


def alike_in_place(sketches: Array, asking: list[int], each: int) -> Iterator[tuple[int, int]]:
    """For the `asking` sketches, the `each` others that show most nearly the same in the same place, any way up."""
    upright = _vectors(sketches, 0)
    for start in range(0, len(asking), _BLOCK):
        block = asking[start : start + _BLOCK]
        likeness = np.max([_vectors(sketches[block], turns) @ upright.T for turns in range(4)], axis=0)
        likeness[np.arange(len(block)), block] = -1
        for number, values in zip(block, likeness, strict=True):
            alike = np.flatnonzero(values > limits.SKETCH_LIKENESS)
            yield from ((number, int(other)) for other in alike[np.argsort(-values[alike], kind="stable")[:each]])
