"""What people train with instead: the same network in eager float32, scanned by mambapy."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import torch
from mambapy.pscan import pscan
from torch import Tensor, nn

from hldata_restoration.networks.blocks import Depthwise


def peer_scan(
    u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, *, reverse: bool = False, backend: None = None
) -> Tensor:
    u, dt, b, c = (x.flip(1) if reverse else x for x in (u, dt, b, c))
    states = pscan(torch.exp(dt[..., None] * a), dt[..., None] * b[:, :, None] * u[..., None])
    y = (states @ c[..., None]).squeeze(3) + d * u
    return y.flip(1) if reverse else y


@contextmanager
def float32_with_mambapy() -> Iterator[None]:
    with (
        patch("hldata_restoration.networks.mamba.selective_scan", peer_scan),
        patch("hldata_restoration.objective.mixed_precision", lambda _: torch.autocast("cpu", enabled=False)),
        patch("hldata_restoration.muon.mixed_precision", lambda _: torch.autocast("cpu", enabled=False)),
        patch.object(Depthwise, "forward", nn.Conv2d.forward),
    ):
        yield
