"""A step's images, and their division into passes that fit in memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor, cat

_NONE = slice(0)


@dataclass(frozen=True)
class Batch:
    """uint8 tensors of batch x height x width x 3.

    In stage 2, `views` holds two views of each of some unlabelled scenes, all first views before all second ones,
    and `gains` the float factors that take each view to the tone that the two share.
    """

    inputs: Tensor
    targets: Tensor
    views: Tensor | None = None
    gains: Tensor | None = None

    @property
    def tensors(self) -> list[Tensor]:
        return [each for each in (self.inputs, self.targets, self.views, self.gains) if each is not None]

    @property
    def pairs(self) -> int:
        return len(self.inputs)

    @property
    def scenes(self) -> int:
        return 0 if self.views is None else len(self.views) // 2

    @property
    def images(self) -> int:
        """How many go through the network."""
        return self.pairs + 2 * self.scenes

    def passes(self, most: int | None) -> list["Batch"]:
        """Parts of at most `most` images, but a scene's two views stay together. The last part holds pairs."""
        if most is None or self.images <= most:
            return [self]
        of_scenes = [self._part(_NONE, scenes) for scenes in _even_parts(self.scenes, max(1, most // 2))]
        return of_scenes + [self._part(pairs, _NONE) for pairs in _even_parts(self.pairs, most)]

    def halves(self) -> list["Batch"]:
        pairs, scenes = math.ceil(self.pairs / 2), self.scenes // 2
        return [self._part(slice(pairs), slice(scenes)), self._part(slice(pairs, None), slice(scenes, None))]

    def _part(self, pairs: slice, scenes: slice) -> "Batch":
        if self.views is None or self.gains is None or not range(self.scenes)[scenes]:
            return Batch(self.inputs[pairs], self.targets[pairs])
        views, gains = (cat([half[scenes] for half in both.chunk(2)]) for both in (self.views, self.gains))
        return Batch(self.inputs[pairs], self.targets[pairs], views, gains)


def _even_parts(count: int, most: int) -> Iterator[slice]:
    parts = math.ceil(count / most)
    return (slice(n * count // parts, (n + 1) * count // parts) for n in range(parts))
