"""The papers' losses, each summed over the output scales."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from hldata_restoration.networks.blocks import dark_channel
from hldata_restoration.networks.dcp import DARK_PATCHES
from hldata_restoration.recipe import Recipe


def pyramid(image: Tensor, scales: int) -> list[Tensor]:
    return [F.avg_pool2d(image, 1 << level) if level else image for level in range(scales)]


def psnr_loss(a: Tensor, b: Tensor) -> Tensor:
    """The logarithm of each image's squared error, levelling off near 34 dB, on about the scale of L1.

    Like the mean PSNR, it minds harm to a nearly clean image as much as glare left in a bad one.
    """
    return 0.05 * torch.log1p((a - b).square().mean((1, 2, 3)) / 4e-4).mean()


def gram(features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):
        flat = features.float().flatten(2)
        return flat @ flat.mT / features[0].numel()


def distances(recipe: Recipe, vgg: nn.Module | None, first: list[Tensor], second: list[Tensor]) -> dict[str, Tensor]:
    """The weighted colour, dark-channel and feature terms between two pyramids."""
    terms: dict[str, list[Tensor]] = {"colour": [], "dark": [], "feature": []}
    for a, b, patch, share in zip(first, second, DARK_PATCHES, (1.0, 0.3, 0.3), strict=False):
        terms["colour"].append(F.l1_loss(a, b) if recipe.colour == "l1" else share * psnr_loss(a, b))
        if recipe.dark:
            terms["dark"].append(recipe.dark * F.l1_loss(dark_channel(a, patch), dark_channel(b, patch)))
        if vgg:
            seen_a, seen_b = vgg(a), vgg(b)
            content, style = F.l1_loss(seen_a, seen_b), F.l1_loss(gram(seen_a), gram(seen_b))
            terms["feature"].append(recipe.content * content + recipe.style * style)
    return {name: torch.stack(values).sum() for name, values in terms.items() if values}


def relativistic(favoured: Tensor, other: Tensor) -> Tensor:
    """Low when the `favoured` logits stand above the other side's average, and the others below theirs."""
    favoured, other = favoured.float(), other.float()
    return (F.softplus(other.mean() - favoured).mean() + F.softplus(other - favoured.mean()).mean()) / 2


class PatchDiscriminator(nn.Sequential):
    """A spectral-norm PatchGAN, shared across scales."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in ((3, width), (width, 2 * width), (2 * width, 4 * width)):
            layers += [spectral_norm(nn.Conv2d(inputs, outputs, 4, 2, 1)), nn.LeakyReLU(0.2)]
        super().__init__(*layers, spectral_norm(nn.Conv2d(4 * width, 1, 3, padding=1)))

    def loss(self, favoured: list[Tensor], other: list[Tensor]) -> Tensor:
        """The discriminator favours targets over outputs; the network, the reverse."""
        each = (relativistic(*self(torch.cat(pair)).chunk(2)) for pair in zip(favoured, other, strict=True))
        return torch.stack(list(each)).sum()
