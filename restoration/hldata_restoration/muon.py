"""Muon for a network's kernels, and Adam for the rest. On a CPU's budget it learns far faster than Adam alone."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from hldata_restoration.devices import mixed_precision

_MOMENTUM, _DECAY = 0.9, 0.15
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def is_matrix(parameter: Tensor) -> bool:
    """Whether a parameter mixes channels, unlike a bias, a scale or a depthwise kernel."""
    return parameter.ndim > 1 and min(parameter.shape[:2]) > 1


def orthogonalised(matrices: Tensor) -> Tensor:
    """A batch of wide matrices with their singular values brought near 1."""
    a, b, c = _NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    with mixed_precision(x.device):
        for _ in range(5):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum, scaled to the size of an Adam step. torch's own takes no kernels.

    Parameters of one shape are stepped together, and `spread` maps that work over the shapes.
    """

    def __init__(self, parameters: Iterable[Tensor], spread: Callable[..., Iterable[None]] = map) -> None:
        super().__init__(parameters, {"lr": 0.0})
        self._spread = spread

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for parameter in group["params"]:
            if parameter.grad is not None:
                by_shape.setdefault(parameter.shape, []).append(parameter)
        list(self._spread(self._step_together, by_shape.values()))

    @torch.no_grad()
    def _step_together(self, parameters: list[Tensor]) -> None:
        rate = self.param_groups[0]["lr"]  # A tensor, so that a captured step can follow it.
        kept = 1 - _DECAY * rate
        updates = []
        for parameter in parameters:
            assert parameter.grad is not None
            if not self.state[parameter]:
                self.state[parameter]["momentum"] = torch.zeros_like(parameter)
            momentum = self.state[parameter]["momentum"]
            updates.append(parameter.grad.lerp(momentum.lerp_(parameter.grad, 1 - _MOMENTUM), _MOMENTUM))
        flat = torch.stack(updates).flatten(2)
        steps = orthogonalised(flat) if flat.shape[1] <= flat.shape[2] else orthogonalised(flat.mT).mT
        for parameter, step in zip(parameters, steps, strict=True):
            parameter.mul_(kept).addcmul_(step.reshape(parameter.shape), rate, value=-0.2 * max(step.shape) ** 0.5)
