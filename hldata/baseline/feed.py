"""Batches for the trainer. Each follows from the seed and its index, so workers and restarts change nothing."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from hldata.baseline.augment import Augmenter
from hldata.baseline.cache import ImageCache
from hldata.baseline.model import reduced
from hldata.baseline.remix import glare_of, recolour, rephotograph, scatter, with_glare
from hldata.imaging import Array, size_of
from hldata.imaging.tone import Tone
from hldata.release.identity import item_rng
from hldata.synthesis.degrade import Degrade
from hldata_restoration.batch import Batch
from hldata_restoration.recipe import Recipe

GLARE_KINDS = ("highlight", "highlight_blur")

_GAMMA = 2.2
_SCATTERED = 0.6
_OVERVIEWS_REMIXED = 3
_FEW_SUBJECTS, _LEAST_REMIXED = 40, 0.1
_AS_RELEASED, _GLARE_ON_CLEAN, _GLARE_ON_BLUR = 0.25, 0.45, 0.25


@lru_cache(maxsize=8)
def _order(seed: int, stream: str, epoch: int, count: int) -> Array:
    return item_rng(seed, stream, epoch).permutation(count)


def _stack(images: Sequence[Array]) -> torch.Tensor:
    return torch.from_numpy(np.stack(images))


class Feed:
    def __init__(self, samples: pd.DataFrame, recipe: Recipe, folder: Path, seed: int, processes: int = 1) -> None:
        self.recipe, self.seed = recipe, seed
        self._images = ImageCache(samples, folder, 0.5 / processes)
        pairs = samples.dropna(subset="target")
        self._pairs, self._kinds = pairs[["input", "target"]].to_numpy(), pairs["kind"].to_numpy()
        self._highlights = np.flatnonzero(self._kinds == "highlight")
        self._glared = self._highlights if len(self._highlights) else np.flatnonzero(np.isin(self._kinds, GLARE_KINDS))
        scarcity = np.clip(_FEW_SUBJECTS / pairs["subject_id"].nunique(), _LEAST_REMIXED, 1)
        self._remixed = scarcity if recipe.remix else 0
        unlabelled = samples[samples["target"].isna()].groupby(["release", "scene_id"], sort=False)
        self._scenes = [scene[["input", "tone"]].to_numpy() for _, scene in unlabelled]
        width, height = (max(32, int(samples[side].max())) for side in ("width", "height"))
        self._augment = Augmenter(recipe, (min(recipe.crop[0], width), min(recipe.crop[1], height)))

    def __len__(self) -> int:
        return len(self._pairs)

    @property
    def has_unlabelled(self) -> bool:
        return bool(self._scenes)

    @property
    def most_bytes(self) -> int:
        """Of a batch. A pair is two crops of bytes; a scene is two more, and their two gains in float32."""
        width, height = self._augment.crop
        return 3 * width * height * (2 * self.recipe.batch + 2 * (1 + 4) * self.recipe.scenes)

    def _draw(self, stream: str, position: int, count: int) -> tuple[int, np.random.Generator]:
        epoch, place = divmod(position, count)
        return _order(self.seed, stream, epoch, count)[place], item_rng(self.seed, stream, "draw", position)

    def _crop(self, number: int, rng: np.random.Generator, overview: bool) -> list[Array]:
        images = [self._images[path] for path in self._pairs[number]]
        if overview:
            area = self.recipe.overview * rng.uniform(0.8, 1.25) ** 2
            images = [reduced(image, area) for image in images]
        return self._augment(images, [], rng)

    def _pair(self, position: int) -> list[Array]:
        number, rng = self._draw("pairs", position, len(self._pairs))
        overview = bool(self.recipe.overview) and position % self.recipe.overview_every == 0
        if overview:
            number = rng.choice(self._glared)
        elif self.recipe.overview and self._kinds[number] == "highlight" and rng.random() < 0.5:
            number = int(rng.integers(len(self._pairs)))  # The overviews teach glare, so close crops lean to blur.
        shot, target = self._crop(number, rng, overview)
        if self.recipe.clean and rng.random() < self.recipe.clean:
            return [rephotograph(target, rng)] * 2
        if rng.random() >= self._remixed * (_OVERVIEWS_REMIXED if overview else 1):
            return [shot, target]
        blurred = self._kinds[number] == "blur"
        if not blurred and rng.random() < _AS_RELEASED:
            return recolour([shot, target], rng, freely=False)
        if overview and rng.random() < _SCATTERED:
            others = self._pairs[rng.integers(len(self._pairs), size=rng.integers(1, 5)), 1]
            shot = target = scatter(target, [self._images[path] for path in others], rng)
        else:
            shot, target = recolour([shot if blurred else target, target], rng, freely=True)
        if len(self._highlights) and rng.random() < (_GLARE_ON_BLUR if blurred else _GLARE_ON_CLEAN):
            glare = glare_of(*self._crop(rng.choice(self._highlights), rng, overview))
            shot = with_glare(shot, glare, rng, blurred=blurred)
        return [shot, target]

    def _views(self, position: int) -> list[Array]:
        """Two views of one unlabelled scene, then the gains that level their tones."""
        number, rng = self._draw("scenes", position, len(self._scenes))
        shots = rng.permutation(self._scenes[number])[:2]
        images = [self._images[path] for path, _ in shots]
        if len(images) == 1:
            images.append(Degrade(seed=int(rng.integers(2**63)))(images[0]))
        ratio: Array = np.ones(images[0].shape, np.float32)
        if len(shots) == 2 and all(isinstance(tone, str) for _, tone in shots):
            first, second = (Tone.from_json(tone).exposure(size_of(ratio)) for _, tone in shots)
            ratio = (second / first) ** np.float32(0.5 / _GAMMA)
        return self._augment(images, [ratio, 1 / ratio], rng)

    def batch(self, index: int, *, views: bool) -> Batch:
        size = self.recipe.batch
        inputs, targets = zip(*(self._pair(index * size + n) for n in range(size)), strict=True)
        if not views:
            return Batch(_stack(inputs), _stack(targets))
        scenes = self.recipe.scenes
        first, second, *gains = zip(*(self._views(index * scenes + n) for n in range(scenes)), strict=True)
        return Batch(_stack(inputs), _stack(targets), _stack(first + second), _stack(gains[0] + gains[1]))
