"""Apply a network to a picture of any size, in bounded memory."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hldata_restoration.cores import separate_threads
from hldata_restoration.cuda_graphs import Replayed
from hldata_restoration.devices import mixed_precision, to_image

TILE, OVERLAP = 768, 64


def _starts(length: int, tile: int) -> list[int]:
    count = math.ceil((length - OVERLAP) / (tile - OVERLAP)) if length > tile else 1
    return [round(n * (length - tile) / max(count - 1, 1)) for n in range(count)]


def _fade_in(length: int, fade: bool) -> NDArray[Any]:
    ramp = (np.arange(length, dtype=np.float32) + 0.5) / OVERLAP
    return ramp.clip(max=1) if fade else np.ones_like(ramp)


class Restorer:
    """Runs `network` for any number of calling threads, on `cores` tiles at a time. Each takes one core.

    A GPU takes one tile at a time, and on CUDA the network is replayed from graphs. Compiling it would take longer than
    restoring a card of photos.
    """

    def __init__(self, network: nn.Module, cores: int = 1) -> None:
        self._device = next(network.parameters()).device
        self.threads = cores if self._device.type == "cpu" else 1
        self._pool = separate_threads(self.threads)
        self._network: Callable[[Tensor], list[Tensor]] = network
        if self._device.type == "cuda":
            self._pool.submit(torch.cuda.set_device, self._device).result()  # Each thread has its own current device.
            self._network = self._pool.submit(Replayed, lambda image: network(image)[:1]).result()

    def __call__(self, pixels: NDArray[Any], tile: int = TILE) -> NDArray[Any]:
        """Restore a uint8 height x width x 3 array. Larger than `tile`, it goes in pieces that fade into each other."""
        result = np.zeros_like(pixels)
        rows, columns = (min(side, tile) for side in pixels.shape[:2])
        corners = list(product(_starts(pixels.shape[0], rows), _starts(pixels.shape[1], columns)))
        windows = [np.s_[top : top + rows, left : left + columns] for top, left in corners]
        tiles = self._pool.map(self._restore_tile, (pixels[window] for window in windows))
        for (top, left), window, restored in zip(corners, windows, tiles, strict=True):
            if top or left:
                weight = np.outer(_fade_in(rows, top > 0), _fade_in(columns, left > 0))[..., None]
                restored = np.rint(weight * restored + (1 - weight) * result[window])
            result[window] = restored
        return result

    @torch.inference_mode()
    def _restore_tile(self, pixels: NDArray[Any]) -> NDArray[Any]:
        with mixed_precision(self._device):
            restored = self._network(to_image(torch.from_numpy(pixels.copy())[None], self._device))[0]
        return (restored[0].permute(1, 2, 0).clamp(0, 1) * 255).round().byte().cpu().numpy()
