"""One step of training: the network, its critic, their losses and optimisers."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hldata_restoration.devices import Team, mixed_precision, to_image
from hldata_restoration.losses import PatchDiscriminator, distances, pyramid
from hldata_restoration.muon import Muon, is_matrix
from hldata_restoration.recipe import Recipe
from hldata_restoration.vgg import DEFAULT_VGG, FirstLayer


@dataclass(frozen=True)
class Batch:
    """uint8 tensors of batch x height x width x 3.

    In stage 2, `views` holds two views of each of some unlabelled scenes, all first views before all second ones,
    and `gains` the float factors that take each view to the tone that the two share.
    """

    inputs: Tensor
    targets: Tensor
    views: Tensor | None = None
    gains: Tensor | None = None


class Learner:
    def __init__(self, recipe: Recipe, team: Team, *, seed: int = 0, vgg: str | None = None) -> None:
        self.recipe, self.team, self.device = recipe, team, team.device
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.network = recipe.build()
            self.critic = PatchDiscriminator(recipe.width) if recipe.adversarial else None
        self.vgg = FirstLayer(vgg or DEFAULT_VGG).to(self.device) if recipe.content or recipe.style else None
        self.parts = nn.ModuleDict({"network": self.network} | ({"critic": self.critic} if self.critic else {}))
        self.parts.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimisers: dict[str, torch.optim.Optimizer] = {}
        for name, part in self.parts.items():
            matrices = [each for each in part.parameters() if recipe.muon and is_matrix(each)]
            others = [each for each in part.parameters() if not (recipe.muon and is_matrix(each))]
            self.optimisers[f"{name}-adam"] = torch.optim.Adam(
                others, betas=(0.9, 0.99 if recipe.muon else 0.999), fused=True
            )
            if matrices:
                self.optimisers[f"{name}-muon"] = Muon(matrices)

    def step(self, batch: Batch, rate: float, consistency: float = 0.0) -> dict[str, Tensor]:
        """Learn from a batch at `rate`, with the consistency term weighted as given. Returns the losses."""
        self.parts.train()
        self.network.train(self.recipe.batch_norm)
        inputs = batch.inputs if batch.views is None else torch.cat([batch.inputs, batch.views])
        labelled = len(batch.inputs)
        with mixed_precision(self.device):
            restored = self.network(to_image(inputs, self.device))
            outputs = [scale[:labelled] for scale in restored]
            targets = pyramid(to_image(batch.targets, self.device), len(outputs))
            losses = distances(self.recipe, self.vgg, outputs, targets)
            if batch.gains is not None:
                gains = pyramid(batch.gains.to(self.device).permute(0, 3, 1, 2), len(outputs))
                levelled = [(scale[labelled:] * gain).chunk(2) for scale, gain in zip(restored, gains, strict=True)]
                apart = distances(self.recipe, self.vgg, [pair[0] for pair in levelled], [pair[1] for pair in levelled])
                losses["consistency"] = consistency * torch.stack(list(apart.values())).sum()
            if self.critic:
                losses["adversarial"] = self.recipe.adversarial * self.critic.loss(outputs, targets)
        self._descend("network", torch.stack(list(losses.values())).sum(), rate)
        if self.critic:
            with mixed_precision(self.device):
                losses["critic"] = self.critic.loss(targets, [output.detach() for output in outputs])
            self._descend("critic", losses["critic"], rate)
        return {name: loss.detach() for name, loss in losses.items()}

    def _descend(self, name: str, loss: Tensor, rate: float) -> None:
        parameters = list(self.parts[name].parameters())
        self.parts[name].zero_grad()
        loss.backward(inputs=parameters)
        self.team.average(parameter.grad for parameter in parameters if parameter.grad is not None)
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        for key, optimiser in self.optimisers.items():
            if key.startswith(name):
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()

    def state(self) -> dict[str, Tensor]:
        """Weights and optimiser moments, under flat names."""
        moments = {
            f"{name}/{index}/{key}": value
            for name, optimiser in self.optimisers.items()
            for index, values in optimiser.state_dict()["state"].items()
            for key, value in values.items()
        }
        return self.parts.state_dict() | moments

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.parts.load_state_dict({name: tensor for name, tensor in tensors.items() if "/" not in name})
        for name, optimiser in self.optimisers.items():
            saved = optimiser.state_dict()
            parameters = optimiser.param_groups[0]["params"]
            for path in (path for path in tensors if path.startswith(f"{name}/")):
                _, index, key = path.split("/")
                value = tensors[path]
                if value.ndim:  # The fused optimiser needs moments laid out like their parameters.
                    value = torch.empty_like(parameters[int(index)]).copy_(value)
                saved["state"].setdefault(int(index), {})[key] = value
            optimiser.load_state_dict(saved)
