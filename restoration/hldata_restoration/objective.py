"""All the losses of one pass, as one module, so that one backward pass serves the network and its critic."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from hldata_restoration.batch import Batch
from hldata_restoration.devices import mixed_precision, to_image
from hldata_restoration.losses import PatchDiscriminator, detail_loss, distances, pyramid
from hldata_restoration.recipe import Recipe
from hldata_restoration.vgg import VggFeatures


class Objective(nn.Module):
    """Its state is what training changes, which leaves VGG out."""

    def __init__(self, recipe: Recipe, vgg: VggFeatures | None) -> None:
        super().__init__()
        self.recipe = recipe
        self.network = recipe.build()
        self.critic = PatchDiscriminator(recipe.width) if recipe.adversarial else None
        self._distances = partial(distances, recipe, vgg)
        self.run_through(lambda part: part)

    def run_through(self, compiler: Callable[[Callable[..., Any]], Callable[..., Any]]) -> None:
        """Compile the network apart from the losses, so that both stages share its graph."""
        self._restore = compiler(self.network.forward)
        self._supervise = compiler(self._supervised_losses)
        self._compare = compiler(self._consistency_loss)

    def train(self, mode: bool = True) -> "Objective":
        self.network.train(mode and self.recipe.batch_norm)
        if self.critic:
            self.critic.train(mode)
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted losses, but for `consistency`, whose weight is ramped. Only `critic` teaches the critic."""
        device = batch.inputs.device
        losses: dict[str, Tensor] = {}
        pixels = batch.inputs if batch.views is None else torch.cat([batch.inputs, batch.views])
        with mixed_precision(device):
            shots = to_image(pixels, device)
            restored = self._restore(shots)
            if batch.pairs:
                outputs = [scale[: batch.pairs] for scale in restored]
                losses |= self._supervise(outputs, to_image(batch.targets, device), shots[: batch.pairs])
            if batch.scenes:
                losses["consistency"] = self._compare([scale[batch.pairs :] for scale in restored], batch.gains)
        return losses

    def _supervised_losses(self, outputs: list[Tensor], target: Tensor, shot: Tensor) -> dict[str, Tensor]:
        targets = pyramid(target, len(outputs))
        losses = self._distances(outputs, targets)
        if self.recipe.detail:
            losses["detail"] = self.recipe.detail * detail_loss(outputs[0], target, shot)
        if self.critic:
            fooling, judging = self.critic.losses(outputs, targets)
            share = 0.5 if self.recipe.adversarial_terms == "mean" else 1.0
            losses |= {"adversarial": self.recipe.adversarial * share * fooling, "critic": share * judging}
        return losses

    def _consistency_loss(self, outputs: list[Tensor], gains: Tensor) -> Tensor:
        scaled = pyramid(gains.permute(0, 3, 1, 2), len(outputs))
        levelled = [(output * gain).chunk(2) for output, gain in zip(outputs, scaled, strict=True)]
        apart = self._distances([pair[0] for pair in levelled], [pair[1] for pair in levelled])
        return torch.stack(list(apart.values())).sum()
