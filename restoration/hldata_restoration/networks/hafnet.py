"""HAFNet: hierarchical adaptive filtering, of features for large highlights and of the image for detail."""

from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hldata_restoration.devices import full_precision
from hldata_restoration.networks.blocks import CBAM, HEAD_SCALE, Residual, pad_to_multiple, pointwise, zero_conv
from hldata_restoration.networks.filtering import kernel_filter, outer_product_filter

Filtering: TypeAlias = Literal["adaptive", "plain", "none"]
"""The paper's module; one predicted 3x3 kernel in its place; or nothing."""

_LARGE = 15


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU(inplace=True))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs), nn.Upsample(scale_factor=2, mode="bilinear"))


def _kernel_head(inputs: int, taps: int, kernels: int) -> nn.Conv2d:
    """Predicts `kernels` kernels of `taps` values each, which start as the identity."""
    head = zero_conv(inputs, taps * kernels, 1)
    head.bias = nn.Parameter(torch.eye(taps)[taps // 2].repeat(kernels))
    return head


class PlainFilter(nn.Module):
    def __init__(self, guide: int) -> None:
        super().__init__()
        self.kernel = _kernel_head(guide, 9, 1)

    def forward(self, x: Tensor, guide: Tensor) -> Tensor:
        return kernel_filter(x, self.kernel(guide))


class ACFM(nn.Module):
    """Filters features locally, over 15x15, and globally in the Fourier domain."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.small, self.large = _kernel_head(channels, 9, 1), _kernel_head(channels, _LARGE, 2)
        self.spectral = nn.Sequential(_conv(2 * channels, channels, 1), pointwise(channels, 2 * channels))
        self.mix = zero_conv(3 * channels, channels, 1)

    def forward(self, x: Tensor, guide: Tensor) -> Tensor:
        spectrum = torch.fft.rfft2(x.float(), norm="ortho")
        real, imaginary = self.spectral(torch.cat([spectrum.real, spectrum.imag], 1)).float().chunk(2, 1)
        whole = torch.fft.irfft2(torch.complex(real, imaginary), x.shape[2:], norm="ortho")
        near, far = kernel_filter(x, self.small(guide)), outer_product_filter(x, *self.large(guide).chunk(2, 1))
        return x + self.mix(torch.cat([near, far, whole], 1).contiguous(memory_format=torch.channels_last))


class ADFM(nn.Module):
    """Filters each colour with 3x3 kernels at dilations 1, 2 and 3. Starts as the identity."""

    def __init__(self, guide: int) -> None:
        super().__init__()
        self.kernels = nn.Sequential(CBAM(guide), _kernel_head(guide, 9, 9))
        self.mix = zero_conv(9, 3)
        self.mix.weight.data[:, :, 1, 1] = torch.eye(3).repeat(1, 3) / 3

    def forward(self, image: Tensor, guide: Tensor) -> Tensor:
        kernels = self.kernels(guide).chunk(3, 1)
        filtered = torch.cat([kernel_filter(image, each, n + 1) for n, each in enumerate(kernels)], 1)
        with full_precision(image):  # Half precision would band the picture.
            return self.mix(filtered)


class HAFNet(nn.Module):
    """A main branch restores the image; a U-Net that sees the input and the main features predicts its kernels."""

    def __init__(self, width: int = 16, *, acfm: Filtering = "adaptive", adfm: Filtering = "adaptive") -> None:
        super().__init__()
        half, quarter = 2 * width, 4 * width
        self.stem, self.shrink = _conv(3, width, 7), _conv(width, half, stride=2)
        self.shrink_again = _conv(half, quarter, stride=2)
        self.body = nn.Sequential(*(Residual(_conv(quarter, quarter), zero_conv(quarter, quarter)) for _ in range(4)))
        self.grow, self.grow_again = _up(quarter, half), _up(half, width)
        self.to_rgb = nn.Sequential(_conv(width, width), zero_conv(width, 3))
        self.acfm = {"adaptive": ACFM, "plain": PlainFilter}[acfm](quarter) if acfm != "none" else None
        self.adfm = {"adaptive": ADFM, "plain": PlainFilter}[adfm](width) if adfm != "none" else None
        self.guide_stem, self.guide_shrink = _conv(3, width), _conv(width, half, stride=2)
        self.guide_shrink_again = _conv(2 * half, quarter, stride=2)
        self.guide_deep = nn.Sequential(_conv(quarter, quarter, stride=2), _up(quarter, quarter))
        self.guide_grow, self.guide_grow_again = _up(quarter, half), _up(half, width)
        for only_for_adfm in (self.guide_grow, self.guide_grow_again):  # Processes would wait for their gradients.
            only_for_adfm.requires_grad_(self.adfm is not None)

    def forward(self, image: Tensor) -> list[Tensor]:
        padded = pad_to_multiple(image, 8)
        centred = (2 * padded - 1).contiguous(memory_format=torch.channels_last)
        full = self.stem(centred)
        half = self.shrink(full)
        x = self.shrink_again(half)
        guide_full = self.guide_stem(centred)
        guide_half = self.guide_shrink(guide_full)
        guide = self.guide_shrink_again(torch.cat([guide_half, half], 1))
        guide = guide + self.guide_deep(guide)
        if self.acfm:
            x = self.acfm(x, guide)
        features = self.grow_again(self.grow(F.relu(self.body(x))) + half) + full
        restored = torch.add(padded, self.to_rgb(features), alpha=HEAD_SCALE)
        if self.adfm:
            restored = self.adfm(restored, self.guide_grow_again(self.guide_grow(guide) + guide_half) + guide_full)
        return [restored[..., : image.shape[2], : image.shape[3]]]
