"""Filtering with a kernel of its own at every pixel."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def _shifts(size: int, dilation: int, like: Tensor) -> Iterator[tuple[int, int, tuple[Any, ...]]]:
    """Each tap's row, column, and window into the padded image."""
    height, width = like.shape[-2:]
    for row in range(size):
        for column in range(size):
            top, left = row * dilation, column * dilation
            yield row, column, (..., slice(top, top + height), slice(left, left + width))


class _OuterProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, padded: Tensor, down: Tensor, across: Tensor) -> Tensor:
        ctx.save_for_backward(padded, down, across)
        out = padded.new_zeros(*padded.shape[:2], *down.shape[2:])
        for row, column, window in _shifts(down.shape[1], 1, out):
            out.addcmul_(padded[window], down[:, row, None] * across[:, column, None])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        padded, down, across = ctx.saved_tensors
        grad_padded, grad_down, grad_across = (torch.zeros_like(saved) for saved in ctx.saved_tensors)
        grad = grad.contiguous()
        for row, column, window in _shifts(down.shape[1], 1, grad):
            grad_padded[window].addcmul_(grad, down[:, row, None] * across[:, column, None])
            grad_tap = (grad * padded[window]).sum(1)
            grad_down[:, row].addcmul_(grad_tap, across[:, column])
            grad_across[:, column].addcmul_(grad_tap, down[:, row])
        return grad_padded, grad_down, grad_across


class _Kernels(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, padded: Tensor, kernels: Tensor, dilation: int) -> Tensor:
        ctx.save_for_backward(padded, kernels)
        ctx.dilation = dilation
        out = padded.new_zeros(*padded.shape[:2], *kernels.shape[-2:])
        for row, column, window in _shifts(3, dilation, out):
            out.addcmul_(padded[window], kernels[:, :, 3 * row + column])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        padded, kernels = ctx.saved_tensors
        grad_padded, grad_kernels, grad = torch.zeros_like(padded), torch.empty_like(kernels), grad.contiguous()
        for row, column, window in _shifts(3, ctx.dilation, grad):
            tap = kernels[:, :, 3 * row + column]
            grad_padded[window].addcmul_(grad, tap)
            grad_kernels[:, :, 3 * row + column] = (grad * padded[window]).sum_to_size(tap.shape)
        return grad_padded, grad_kernels, None


def _planar(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32)).contiguous()


def outer_product_filter(x: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """POFM. Each pixel's kernel is the outer product of its two k-vectors, each batch x k x height x width."""
    padded = F.pad(_planar(x), (down.shape[1] // 2,) * 4, mode="replicate")
    return _OuterProduct.apply(padded, _planar(down), _planar(across))


def kernel_filter(x: Tensor, kernels: Tensor, dilation: int = 1) -> Tensor:
    """3x3 kernels: nine channels shared by all of `x`'s, or nine for each."""
    padded = F.pad(_planar(x), (dilation,) * 4, mode="replicate")
    return _Kernels.apply(padded, _planar(kernels).unflatten(1, (-1, 9)), dilation)
