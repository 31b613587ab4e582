"""The papers' losses, each summed over the output scales."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from hldata_restoration.contrast import local_mean, relative_detail
from hldata_restoration.devices import working_type
from hldata_restoration.networks.blocks import dark_channel
from hldata_restoration.networks.dcp import DARK_PATCHES
from hldata_restoration.recipe import Recipe

_LEAK = 0.2
_SQUARED_UP_TO = 0.5  # Of the contrast. A larger error, such as a word that glare has erased, counts only linearly.


def pyramid(image: Tensor, scales: int) -> list[Tensor]:
    return [F.avg_pool2d(image, 1 << level) if level else image for level in range(scales)]


def psnr_loss(a: Tensor, b: Tensor) -> Tensor:
    """The logarithm of each image's squared error, levelling off near 34 dB, on about the scale of L1.

    Like the mean PSNR, it minds harm to a nearly clean image as much as glare left in a bad one.
    """
    return 0.05 * torch.log1p((a - b).square().mean((1, 2, 3)) / 4e-4).mean()


def detail_loss(output: Tensor, target: Tensor, shot: Tensor) -> Tensor:
    """The error in detail, as a share of the `shot`'s local contrast, so that faint print counts as much as bold."""
    error = output - target
    _, contrast = relative_detail(shot)
    relative = (error - local_mean(error)) / contrast
    return F.smooth_l1_loss(relative, torch.zeros_like(relative), beta=_SQUARED_UP_TO)


def gram_gap(gap: Tensor, total: Tensor) -> Tensor:
    """Gram(a) - Gram(b), from a - b and a + b. So it is one product, which keeps its precision in bfloat16."""
    _, channels, height, width = gap.shape
    # A GPU would leave one long product to a few cores, so it is summed from parts.
    parts = math.gcd(height * width, 64) if height * width >= 256 * channels else 1
    left, right = (x.permute(0, 2, 3, 1).reshape(len(x), parts, -1, channels) for x in (gap, total))
    product = (left.mT @ right).sum(1, dtype=torch.promote_types(gap.dtype, torch.float32))
    return (product + product.mT) / (2 * channels * height * width)


def distances(recipe: Recipe, vgg: nn.Module | None, first: list[Tensor], second: list[Tensor]) -> dict[str, Tensor]:
    """The weighted colour, dark-channel and feature terms between two pyramids."""
    terms: dict[str, list[Tensor]] = {"colour": [], "dark": [], "content": [], "style": []}
    for a, b, patch, share in zip(first, second, DARK_PATCHES, (1.0, 0.3, 0.3), strict=False):
        terms["colour"].append(F.l1_loss(a, b) if recipe.colour == "l1" else share * psnr_loss(a, b))
        if recipe.dark:
            terms["dark"].append(F.l1_loss(dark_channel(a, patch), dark_channel(b, patch)))
        for seen_a, seen_b in zip(vgg(a), vgg(b), strict=True) if vgg else ():
            gap = seen_a - seen_b
            terms["content"].append(gap.abs().mean(dtype=a.dtype))
            terms["style"].append(gram_gap(gap, seen_a + seen_b).abs().mean())
    sums = {name: torch.stack(values).sum() for name, values in terms.items() if values}
    losses = {"colour": sums["colour"]}
    if recipe.dark:
        losses["dark"] = recipe.dark * sums["dark"]
    if vgg:
        losses["feature"] = recipe.content * sums["content"] + recipe.style * sums["style"]
    return losses


def relativistic(favoured: Tensor, other: Tensor) -> Tensor:
    """Low when the `favoured` logits stand above the other side's average, and the others below theirs."""
    return F.softplus(torch.stack([other.mean() - favoured, other - favoured.mean()])).sum() / favoured.numel()


class PatchDiscriminator(nn.Sequential):
    """A spectral-norm PatchGAN, shared across scales."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in ((3, width), (width, 2 * width), (2 * width, 4 * width)):
            layers += [spectral_norm(nn.Conv2d(inputs, outputs, 4, 2, 1)), nn.LeakyReLU(_LEAK)]
        super().__init__(*layers, spectral_norm(nn.Conv2d(4 * width, 1, 3, padding=1)))

    def losses(self, outputs: list[Tensor], targets: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The network's loss, which favours outputs and reaches only them; and the critic's, the reverse."""
        convolutions: list[Any] = list(self)[::2]
        dtype = working_type(outputs[0])
        layers = [(each.weight.to(dtype), each.bias.to(dtype)) for each in convolutions]  # Normalised and cast once.
        frozen = [(weight.detach(), bias.detach()) for weight, bias in layers]
        fooling, judging = [], []
        for output, target in zip(outputs, targets, strict=True):
            real, restored = _logits(torch.cat([target, output.detach()]), layers).chunk(2)
            judging.append(relativistic(real, restored))
            fooling.append(relativistic(_logits(output, frozen), real.detach()))
        return torch.stack(fooling).sum(), torch.stack(judging).sum()


def _logits(x: Tensor, layers: list[tuple[Tensor, Tensor]]) -> Tensor:
    for weight, bias in layers[:-1]:
        x = F.leaky_relu(F.conv2d(x, weight, bias, stride=2, padding=1), _LEAK)
    return F.conv2d(x, *layers[-1], padding=1).float()
