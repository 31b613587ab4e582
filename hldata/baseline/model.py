"""A run's trained network."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from hldata.errors import HldataError, needs_extra
from hldata.imaging import Array, Pixels, Size, size_of
from hldata.imaging.geometry import halve, resize
from hldata.imaging.view import smooth
from hldata.parallel.threads import thread_count
from hldata_restoration import RestorationError

if TYPE_CHECKING:
    from torch import nn

MODEL, METRICS, REPORT = "model.safetensors", "metrics.json", "report.html"
_TRAINED_AREA = 512 * 352
_OVERVIEW_AREAS = (1, 0.5, 2, 0.7)
_OVERVIEW_SAY = 0.8  # The two passes err differently, so a blend beats either.
_DOUBTFUL = 6  # A broad change of fewer levels is more often the network hedging than glare, and is faded out.


@contextmanager
def using_torch() -> Iterator[None]:
    """Give a missing extra, and the trainer's errors, as ours."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # Read as torch loads. Its threads then wait without spinning.
    try:
        with needs_extra("train"):
            yield
    except RestorationError as error:
        raise HldataError(str(error)) from error
    except RuntimeError as error:
        from hldata_restoration.devices import is_out_of_memory

        if not is_out_of_memory(error):
            raise
        raise HldataError(
            "The device ran out of memory. Free some, or name another --device, and run the command again."
        ) from error


def model_file(run: Path) -> Path:
    path = run if run.is_file() else run / MODEL
    if not path.is_file():
        raise HldataError(f"{run} holds no {MODEL}. Name the --out of a finished hldata train-baseline.")
    return path


class Model:
    """Restores 8-bit RGB arrays, for several threads at once, and keeps the time that each took."""

    def __init__(self, network: "nn.Module") -> None:
        from hldata_restoration.inference import Restorer

        self.network = network
        self._one_pass = Restorer(network, thread_count())
        self._turns = threading.Semaphore(self._one_pass.threads)  # So that waiting for one's turn is not timed.
        self.seconds: list[float] = []

    @classmethod
    def load(cls, run: Path, device: str | None = None) -> "Model":
        path = model_file(run)
        with using_torch():
            import torch

            from hldata_restoration.checkpoint import load_network
            from hldata_restoration.devices import choose_device

            return cls(load_network(path).to(choose_device(device), memory_format=torch.channels_last))  # type: ignore[call-overload]

    def __call__(self, image: Pixels) -> Pixels:
        with self._turns, using_torch():
            start = time.perf_counter()
            restored = self._restore(image)
        self.seconds.append(time.perf_counter() - start)
        return restored

    def _restore(self, image: Pixels) -> Pixels:
        """No crop or tile shows a large highlight whole, so broad changes are taken from smaller copies."""
        from hldata_restoration.inference import TILE

        restored, area = self._one_pass(image), image.shape[0] * image.shape[1]
        overview = getattr(self.network, "overview", 0)
        if max(size_of(image)) > TILE and area > 2 * _TRAINED_AREA:
            whole = self._restore(reduced(image, _TRAINED_AREA))
            _shift(restored, _broad_change(resize(restored, size_of(whole)), whole))
        elif overview and area > 2 * overview:
            small = reduced(image, overview)
            close = _broad_change(small, resize(restored, size_of(small)))
            blend = close + _OVERVIEW_SAY * (self._survey(image, overview, size_of(small)) - close)
            strength = smooth(np.abs(blend).mean(axis=2), 6.0)[..., None] ** 2
            _shift(restored, blend * strength / (strength + _DOUBTFUL**2) - close)
        return restored

    def _survey(self, image: Pixels, area: int, size: Size) -> Array:
        """The broad change, at `size`, that overviews at several scales and turns ask for on average."""
        changes = []
        for turns, share in enumerate(_OVERVIEW_AREAS):
            small = reduced(image, share * area)
            restored = np.rot90(self._one_pass(np.rot90(small, turns).copy()), -turns)
            changes.append(resize(restored.astype(np.float32) - small, size))
        return smooth(np.mean(changes, axis=0), 1.4)


def reduced(image: Pixels, area: float) -> Pixels:
    """`image` with about `area` pixels, or as it is if it has fewer."""
    scale = min(1, np.sqrt(area / (image.shape[0] * image.shape[1])))
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    return resize(halve(image) if scale < 0.5 and min(size) > 1 else image, size)


def _broad_change(before: Pixels, after: Pixels) -> Array:
    return smooth(after.astype(np.float32) - before, 1.5)


def _shift(image: Pixels, levels: Array) -> None:
    """Add a smaller map of `levels` to `image`, in place."""
    for sign, change in ((1, cv2.add), (-1, cv2.subtract)):
        change(image, cv2.resize(np.rint(sign * levels).clip(0, 255).astype(np.uint8), size_of(image)), image)
