"""CBAMamba: MobileMamba's block, with CBAM on the local branch and on the mixed features."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hldata_restoration.devices import full_precision
from hldata_restoration.networks.blocks import (
    CBAM,
    Depthwise,
    Residual,
    haar,
    inverse_haar,
    pad_to_multiple,
    pointwise,
    zero_norm,
)
from hldata_restoration.scan import Backend, selective_scan


class Scale(nn.Module):
    """A learned factor per channel."""

    def __init__(self, channels: int, start: float = 1.0) -> None:
        super().__init__()
        self.factor = nn.Parameter(torch.full((channels, 1, 1), start))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factor.to(x.dtype)


class Scan(nn.Module):
    """One direction's selective scan over batch x length x channels."""

    def __init__(self, channels: int, state: int, *, reverse: bool) -> None:
        super().__init__()
        rank = math.ceil(channels / 32)
        self.sizes, self.reverse = [rank, state, state], reverse
        self.backend: Backend | None = None
        self.project = nn.Linear(channels, sum(self.sizes), bias=False)
        self.step = nn.Linear(rank, channels)
        dt = torch.empty(channels).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.step.bias = nn.Parameter(dt.expm1().log())
        self.log_a = nn.Parameter(torch.arange(1.0, state + 1).log().repeat(channels, 1))
        self.d = nn.Parameter(torch.ones(channels))

    def forward(self, u: Tensor) -> Tensor:
        with full_precision(u):
            low, b, c = self.project(u).split(self.sizes, -1)
            dt = F.softplus(self.step(low))
            return selective_scan(u, dt, -self.log_a.exp(), b, c, self.d, reverse=self.reverse, backend=self.backend)


def use_scan(network: nn.Module, backend: Backend | None) -> None:
    for module in network.modules():
        if isinstance(module, Scan):
            module.backend = backend


class SS2D(nn.Module):
    """Scans the pixels in row-major order and in reverse."""

    def __init__(self, channels: int, state: int) -> None:
        super().__init__()
        inner = 2 * channels
        self.value, self.gate = pointwise(channels, inner), pointwise(channels, inner)
        self.local = Depthwise(inner, 3)
        self.ahead, self.back = Scan(inner, state, reverse=False), Scan(inner, state, reverse=True)
        self.norm = nn.LayerNorm(inner)
        self.out = pointwise(inner, channels)

    def forward(self, x: Tensor) -> Tensor:
        u = F.silu(self.local(self.value(x))).permute(0, 2, 3, 1).flatten(1, 2).to(self.norm.weight.dtype)
        y = self.norm(self.ahead(u) + self.back(u)).unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)
        gate = F.silu(self.gate(x))
        return self.out(y.to(gate.dtype) * gate)


class WaveletMamba(nn.Module):
    """The global branch: a scan, beside a convolution of the Haar bands that keeps edges."""

    def __init__(self, channels: int, kernel: int, state: int) -> None:
        super().__init__()
        self.scan = nn.Sequential(SS2D(channels, state), Scale(channels))
        self.bands = nn.Sequential(Depthwise(4 * channels, kernel), Scale(4 * channels, 0.1))

    def forward(self, x: Tensor) -> Tensor:
        edges = inverse_haar(self.bands(haar(pad_to_multiple(x, 2))))
        return self.scan(x) + edges[..., : x.shape[2], : x.shape[3]]


class MRFFI(nn.Module):
    """Splits the channels among a global, a local and an identity branch."""

    def __init__(self, channels: int, kernel: int, state: int, cbam: bool) -> None:
        super().__init__()
        local, same = max(1, round(0.2 * channels)), max(1, round(0.1 * channels))
        self.sizes = [channels - local - same, local, same]
        self.wide = WaveletMamba(self.sizes[0], kernel, state)
        self.local = nn.Sequential(
            Depthwise(local, kernel),
            nn.BatchNorm2d(local),
            nn.ReLU(inplace=True),
            Scale(local),
            nn.BatchNorm2d(local),
            CBAM(local) if cbam else nn.Identity(),
        )
        self.mix = nn.Sequential(
            nn.ReLU(), pointwise(channels, channels), zero_norm(channels), CBAM(channels) if cbam else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        wide, local, same = (part.contiguous(memory_format=torch.channels_last) for part in x.split(self.sizes, 1))
        return self.mix(torch.cat([self.wide(wide), self.local(local), same], 1))


def cbamamba(channels: int, kernel: int, *, state: int = 1, cbam: bool = True) -> nn.Sequential:
    """Five residual steps. Without `cbam` it is the plain MobileMamba block."""

    def mix_space() -> Residual:
        return Residual(Depthwise(channels, 3), zero_norm(channels))

    def mix_channels() -> Residual:
        hidden = 2 * channels
        expand = (pointwise(channels, hidden), nn.BatchNorm2d(hidden), nn.ReLU(inplace=True))
        return Residual(*expand, pointwise(hidden, channels), zero_norm(channels))

    interact = Residual(MRFFI(channels, kernel, state, cbam))
    return nn.Sequential(mix_space(), mix_channels(), interact, mix_space(), mix_channels())
