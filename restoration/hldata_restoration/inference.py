"""Apply a network to a picture of any size, in bounded memory."""

import math
import threading
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hldata_restoration.cuda_graphs import Replayed
from hldata_restoration.devices import mixed_precision, to_image

TILE, OVERLAP = 768, 64


def _starts(length: int, tile: int) -> list[int]:
    count = math.ceil((length - OVERLAP) / (tile - OVERLAP)) if length > tile else 1
    return [round(n * (length - tile) / max(count - 1, 1)) for n in range(count)]


def _fade_in(length: int, fade: bool) -> Tensor:
    return ((torch.arange(length) + 0.5) / OVERLAP).clamp(max=1) if fade else torch.ones(length)


class _ReplayedNetwork(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self._replayed = Replayed(lambda image: network(image)[:1])
        self._lock = threading.Lock()  # A graph has one set of inputs and outputs.

    def forward(self, image: Tensor) -> list[Tensor]:
        with self._lock:
            return self._replayed(image)


def for_restoring(network: nn.Module) -> nn.Module:
    """On CUDA, `network` replayed from graphs. Compiling it would take longer than restoring a card of photos."""
    return _ReplayedNetwork(network) if next(network.parameters()).is_cuda else network


@torch.inference_mode()
def restore_pixels(network: nn.Module, pixels: NDArray[Any], tile: int = TILE) -> NDArray[Any]:
    """Restore a uint8 height x width x 3 array. Larger than `tile`, it goes in pieces that fade into each other."""
    device = next(network.parameters()).device
    result = np.zeros_like(pixels)
    rows, columns = (min(side, tile) for side in pixels.shape[:2])
    for top in _starts(pixels.shape[0], rows):
        for left in _starts(pixels.shape[1], columns):
            window = np.s_[top : top + rows, left : left + columns]
            with mixed_precision(device):
                restored = network(to_image(torch.from_numpy(pixels[window].copy())[None], device))[0]
            levels = restored[0].permute(1, 2, 0).clamp(0, 1) * 255
            if top or left:
                weight = torch.outer(_fade_in(rows, top > 0), _fade_in(columns, left > 0))[..., None]
                levels = torch.lerp(torch.from_numpy(result[window]).float(), levels.cpu(), weight)
            result[window] = levels.round().byte().cpu().numpy()
    return result
