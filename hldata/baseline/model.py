"""A run's trained network."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from hldata.errors import HldataError, needs_extra
from hldata.imaging import Pixels, size_of
from hldata.imaging.geometry import resize
from hldata.imaging.view import smooth
from hldata_restoration import RestorationError

if TYPE_CHECKING:
    from torch import nn

MODEL, METRICS, REPORT = "model.safetensors", "metrics.json", "report.html"
_TRAINED_AREA = 512 * 352


@contextmanager
def using_torch() -> Iterator[None]:
    """Give a missing extra, and the trainer's errors, as ours."""
    try:
        with needs_extra("train"):
            yield
    except RestorationError as error:
        raise HldataError(str(error)) from error


class Model:
    """Restores 8-bit RGB arrays, and keeps the time that each took."""

    def __init__(self, network: "nn.Module") -> None:
        self.network = network
        self.seconds: list[float] = []

    @classmethod
    def load(cls, run: Path, device: str | None = None) -> "Model":
        path = run if run.is_file() else run / MODEL
        if not path.is_file():
            raise HldataError(f"{run} holds no {MODEL}. Name the --out of a finished hldata train-baseline.")
        with using_torch():
            import torch

            from hldata_restoration.checkpoint import load_network
            from hldata_restoration.devices import choose_device

            return cls(load_network(path).to(choose_device(device), memory_format=torch.channels_last))  # type: ignore[call-overload]

    def __call__(self, image: Pixels) -> Pixels:
        from hldata_restoration.inference import TILE, restore_pixels

        start = time.perf_counter()
        restored = restore_pixels(self.network, image)
        scale = np.sqrt(_TRAINED_AREA / (image.shape[0] * image.shape[1]))
        if max(size_of(image)) > TILE and scale < 0.7:
            # No tile sees a large highlight whole, so broad changes are taken from a pass at the training size.
            size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
            whole = restore_pixels(self.network, resize(image, size))
            missing = smooth(whole.astype(np.float32) - resize(restored, size), 2.0)
            for sign, change in ((1, cv2.add), (-1, cv2.subtract)):
                change(restored, cv2.resize(np.rint(sign * missing).clip(0).astype(np.uint8), size_of(image)), restored)
        self.seconds.append(time.perf_counter() - start)
        return restored
