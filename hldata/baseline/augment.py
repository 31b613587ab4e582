"""The paper's augmentation, with one draw for all the images of a group."""

import math
import os
import threading
from typing import Any

import cv2
import numpy as np

from hldata.imaging import Array, Pixels, Size, size_of
from hldata.imaging.colour import grey
from hldata_restoration.recipe import Recipe

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # It would otherwise call home on import.
import albumentations as A

_ANGLE, _BRIGHTNESS = 30, 0.2
_TRIES, _TRIES_FOR_PRINT = 2, 6
_STROKE_CONTRAST = 20  # Levels across two pixels. More counts as no more, so many strokes beat a few bold ones.
_UPRIGHT = 0.7  # Of crops on print. Letters are learnt sooner one way up, and most pictures have them so.
_local = threading.local()  # A transform holds its random state, so each thread has its own.


def _contrast(window: Pixels) -> float:
    return cv2.norm(window[:, 2:], window[:, :-2], cv2.NORM_L1)


def _strokes(window: Pixels) -> float:
    """How densely edges run both ways, as in small print, and unlike in stripes or at a sheet's border."""
    luma = grey(window)
    steps = (cv2.absdiff(luma[:, 2:], luma[:, :-2]), cv2.absdiff(luma[2:], luma[:-2]))
    return min(float(np.minimum(step, _STROKE_CONTRAST).sum()) for step in steps)


class Augmenter:
    """Crops, rotates, flips and brightens. A group's draw follows from its random stream alone."""

    def __init__(self, recipe: Recipe, crop: Size) -> None:
        self.recipe, self.crop = recipe, crop

    def _transforms(self) -> dict[str, Any]:
        if not hasattr(_local, "transforms"):
            # Mirrored borders, so that rotation teaches no black corners.
            turn = A.Rotate(_ANGLE, interpolation=cv2.INTER_LINEAR, border_mode=cv2.BORDER_REFLECT_101, p=1)
            _local.transforms = {
                "turn": turn,
                "flip": A.HorizontalFlip(p=1),
                "brighten": A.MultiplicativeNoise((1 - _BRIGHTNESS, 1 + _BRIGHTNESS), p=1),
            }
        return _local.transforms

    def _apply(self, name: str, images: list[Array], rng: np.random.Generator) -> list[Array]:
        transform, named = self._transforms()[name], {"image" + "_" * n: image for n, image in enumerate(images)}
        transform.add_targets(dict.fromkeys(list(named)[1:], "image"))
        transform.set_random_seed(int(rng.integers(2**63)))
        return list(transform(**named).values())

    def _window(self, target: Pixels, size: Size, rng: np.random.Generator) -> tuple[slice, slice]:
        """Of a few windows, the one with the most print, or the most contrast.

        Choosing by the difference from the input instead would teach the network to overcorrect.
        """
        spare = np.maximum(np.subtract(size_of(target), size), 0)
        tries, merit = (_TRIES_FOR_PRINT, _strokes) if self.recipe.on_print else (_TRIES, _contrast)
        starts = rng.integers(spare + 1, size=(tries if spare.min() > size[0] else 1, 2))
        windows = [np.s_[top : top + size[1], left : left + size[0]] for left, top in starts]
        if len(windows) == 1:
            return windows[0]
        return max(windows, key=lambda window: merit(target[window]))

    def _centre(self, image: Array) -> Array:
        """Trim to the crop, or mirror up to it."""
        left, top = (np.subtract(size_of(image), self.crop) // 2).clip(0)
        image = image[top : top + self.crop[1], left : left + self.crop[0]]
        right, bottom = np.subtract(self.crop, size_of(image))
        return cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_REFLECT_101) if right or bottom else image

    def __call__(self, images: list[Pixels], maps: list[Array], rng: np.random.Generator) -> list[Array]:
        """The two `images`, then `maps`, which move with them but keep their brightness."""
        turned = rng.random() < self.recipe.rotate
        reach = math.ceil(math.hypot(*self.crop))
        window = self._window(images[1], (reach, reach) if turned else self.crop, rng)
        group = [image[window] for image in (*images, *maps)]
        group = [self._centre(image) for image in (self._apply("turn", group, rng) if turned else group)]
        stays_upright = self.recipe.on_print and rng.random() < _UPRIGHT
        if self.recipe.remix and self.crop[0] == self.crop[1] and not stays_upright:
            turns = int(rng.integers(4))
            group = [np.ascontiguousarray(np.rot90(image, turns)) for image in group]
        if self.recipe.flip and rng.random() < 0.5:
            group = self._apply("flip", group, rng)
        return self._apply("brighten", group[:2], rng) + group[2:]
