"""Triton kernels, which stand in for plain torch on CUDA once they have agreed with it there."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from hldata_restoration.devices import is_out_of_memory

Function = TypeVar("Function", bound=Callable[..., Any])

DEVICE_TYPE = "cuda"
TOLERANCE = 1e-4  # Relative error. Rounding in float32 gives about 1e-6, and one wrong step or tap far more.


def one_operation(shapes: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have torch.compile call a function rather than look inside it. `shapes` makes its results, unfilled."""

    def decorate(function: Function) -> Function:
        operation = torch.library.custom_op(f"hldata::{function.__name__.strip('_')}", function, mutates_args=())
        operation.register_fake(shapes)

        def call(*arguments: Any) -> Any:
            return operation(*arguments) if torch.compiler.is_compiling() else function(*arguments)

        return cast(Function, call)

    return decorate


def relative_error(ours: Callable[..., Tensor], reference: Callable[..., Tensor], inputs: list[Tensor]) -> float:
    """The largest over the result and its gradients, against `reference` in float64."""
    results = []
    for function, dtype in ((ours, inputs[0].dtype), (reference, torch.float64)):
        leaves = [each.detach().to(dtype, copy=True).requires_grad_() for each in inputs]
        output = function(*leaves)
        weights = torch.arange(output.numel(), device=output.device).sin().view(output.shape)
        results.append([output.detach(), *torch.autograd.grad(output, leaves, weights.to(output.dtype))])
    return torch.stack([(a - b).norm() / b.norm() for a, b in zip(*results, strict=True)]).max().item()


class Parity:
    """Whether a kernel may be used. `measure` gives its relative error on a device, and is called once."""

    def __init__(self, name: str, measure: Callable[[torch.device], float]) -> None:
        self.name, self.measure = name, measure
        self._passed: bool | None = None

    def holds_on(self, device: torch.device) -> bool:
        if device.type != DEVICE_TYPE:
            return False
        if self._passed is None:
            self._passed = _passes_check(self, device)
        return self._passed


def _passes_check(parity: Parity, device: torch.device) -> bool:
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
            error = parity.measure(device)
    except Exception as failure:  # No Triton, no C compiler for it, or a GPU that is too old.
        if is_out_of_memory(failure):
            raise
        problem = f"can't run here ({type(failure).__name__}: {failure})"
    else:
        if error < TOLERANCE:
            return True
        problem = f"differs from the plain one by {error:.1e}"
    logging.getLogger(__name__).warning(
        "The fused %s %s. The plain one is used, which is slower.", parity.name, problem
    )
    return False
