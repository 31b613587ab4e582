"""Convolutional building blocks."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HEAD_SCALE = 0.1
"""Features are far larger than a correction, so unscaled, each step of a head would shake the whole picture."""


def pointwise(inputs: int, outputs: int, *, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 1, bias=bias)


class _DepthwiseOnCpu(torch.autograd.Function):
    """Above 3x3, torch's own weight gradient is ten times slower on a CPU than this forward convolution."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return F.conv2d(x, weight, padding="same", groups=len(weight))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        grad = grad.to(x.dtype)
        grad_x = F.conv2d(grad, weight.flip(2, 3), padding="same", groups=len(weight))
        planes = x.permute(2, 3, 0, 1).flatten(2)[None].permute(0, 3, 1, 2)
        each = F.conv2d(planes, grad.flatten(0, 1)[:, None], padding=weight.shape[-1] // 2, groups=planes.shape[1])
        return grad_x, each.reshape(len(x), *weight.shape).sum(0)


class Depthwise(nn.Conv2d):
    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__(channels, channels, kernel, padding=kernel // 2, groups=channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and self.kernel_size[0] > 3:
            return _DepthwiseOnCpu.apply(x, self.weight.to(x.dtype))
        return super().forward(x)


def zero_norm(channels: int) -> nn.BatchNorm2d:
    """A BatchNorm whose scale starts at zero, so that its residual branch starts as nothing."""
    norm = nn.BatchNorm2d(channels)
    nn.init.zeros_(norm.weight)
    return norm


def zero_conv(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    for parameter in conv.parameters():
        nn.init.zeros_(parameter)
    return conv


def pad_to_multiple(image: Tensor, multiple: int) -> Tensor:
    height, width = image.shape[-2:]
    if height % multiple or width % multiple:
        return F.pad(image, (0, -width % multiple, 0, -height % multiple), mode="replicate")
    return image


def dark_channel(image: Tensor, patch: int) -> Tensor:
    """The minimum over RGB and a square patch."""
    negated = -image.min(1).values
    for _ in range(2):  # Along rows, then along columns.
        negated = F.max_pool1d(negated, patch, 1, patch // 2).transpose(1, 2)
    return -negated.unsqueeze(1)


def _butterfly(cells: Tensor) -> Tensor:
    """The orthonormal 2x2 Haar transform of ... x 2 x 2 x channels."""
    signs = torch.arange(1, -2, -2, dtype=cells.dtype, device=cells.device)
    for axis, shape in ((-2, (2, 1)), (-3, (2, 1, 1))):  # The sum and the difference along rows, then along columns.
        first, second = cells.chunk(2, axis)
        cells = torch.addcmul(first, signs.view(shape), second)
    return cells / 2


class _Butterfly(torch.autograd.Function):
    """The transform is its own transpose, which is far less work than autograd finds."""

    @staticmethod
    def forward(ctx: Any, cells: Tensor) -> Tensor:
        return _butterfly(cells)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return _butterfly(grad)


def haar(x: Tensor) -> Tensor:
    """One Haar level: four bands of C channels each, at half size."""
    cells = x.permute(0, 2, 3, 1).unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).transpose(2, 3)
    return _Butterfly.apply(cells).flatten(3).permute(0, 3, 1, 2)


def inverse_haar(bands: Tensor) -> Tensor:
    cells = _Butterfly.apply(bands.permute(0, 2, 3, 1).unflatten(3, (2, 2, -1)))
    return cells.transpose(2, 3).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class ConvMix(nn.Module):
    """Identity + 1x1 + 2x2 + 3x3, run as the one 3x3 that the sum folds into."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.one = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.two = nn.Conv2d(inputs, outputs, 2, bias=False)
        self.three = nn.Conv2d(inputs, outputs, 3)
        self.identity = nn.Buffer(torch.eye(outputs, inputs)[..., None, None], persistent=False)

    def start_with_edges(self) -> None:
        """Make most outputs start as filters of detail, which is far fainter than colour and is learnt more slowly."""
        detailed = self.three.weight.data[self.three.out_channels // 4 :, :3]
        filters = torch.randn_like(detailed[:, :1])
        detailed += (filters - filters.mean((2, 3), keepdim=True)) / 3

    def forward(self, x: Tensor) -> Tensor:
        centre = F.pad(self.one.weight + self.identity, (1,) * 4)
        kernel = self.three.weight + F.pad(self.two.weight, (0, 1, 0, 1)) + centre
        return F.conv2d(x, kernel, self.three.bias, padding=1)


class HWD(nn.Module):
    """Haar wavelet downsampling: a Haar level, PW, BN, ReLU. The first two fold into one strided 2x2."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mix = pointwise(4 * inputs, outputs)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel = _Butterfly.apply(self.mix.weight.view(-1, 2, 2, x.shape[1])).permute(0, 3, 1, 2)
        return F.relu(self.norm(F.conv2d(x, kernel, stride=2)), inplace=True)


def global_max(x: Tensor) -> Tensor:
    """Each channel's maximum. A GPU would give one window to one thread, so there the columns go first."""
    if x.is_cpu:
        return F.adaptive_max_pool2d(x, 1)
    return x.permute(0, 2, 3, 1).max(1).values.max(1).values[..., None, None]


class CBAM(nn.Module):
    """A channel gate, then a spatial gate."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 4)
        self.channel = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        pooled = torch.stack([F.adaptive_avg_pool2d(x, 1), global_max(x)]).flatten(2)
        x = x * torch.sigmoid(self.channel(pooled).sum(0)).to(x.dtype)[..., None, None]
        summary = torch.cat([x.mean(1, keepdim=True), x.max(1, keepdim=True).values], 1)
        return x * torch.sigmoid(self.spatial(summary))
