"""Filtering with a kernel of its own at every pixel."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from hldata_restoration.kernels import Parity, one_operation, relative_error


def _windows(weights: Tensor, dilation: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Each tap, and its window into the padded image."""
    _, taps, height, width = weights.shape
    for tap in range(taps):
        top, left = (dilation * each for each in divmod(tap, math.isqrt(taps)))
        yield tap, (..., slice(top, top + height), slice(left, left + width))


@one_operation(lambda padded, weights, _: padded.new_empty(*padded.shape[:2], *weights.shape[2:]))
def _shifted_sum(padded: Tensor, weights: Tensor, dilation: int) -> Tensor:
    out = padded.new_zeros(*padded.shape[:2], *weights.shape[2:])
    for tap, window in _windows(weights, dilation):
        out.addcmul_(padded[window], weights[:, tap, None])
    return out


@one_operation(lambda _, padded, weights, __: (padded.new_empty(padded.shape), weights.new_empty(weights.shape)))
def _shifted_sum_gradients(grad: Tensor, padded: Tensor, weights: Tensor, dilation: int) -> tuple[Tensor, Tensor]:
    grad = grad.contiguous()
    grad_padded, grad_weights = padded.new_zeros(padded.shape), weights.new_empty(weights.shape)
    for tap, window in _windows(weights, dilation):
        grad_padded[window].addcmul_(grad, weights[:, tap, None])
        grad_weights[:, tap, None] = (grad * padded[window]).sum_to_size(weights[:, tap, None].shape)
    return grad_padded, grad_weights


class _PlainFilter(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, padded: Tensor, weights: Tensor, dilation: int) -> Tensor:
        ctx.save_for_backward(padded, weights)
        ctx.dilation = dilation
        return _shifted_sum(padded, weights, dilation)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        padded, weights = ctx.saved_tensors
        grad_padded, grad_weights = _shifted_sum_gradients(grad, padded, weights, ctx.dilation)
        return grad_padded, grad_weights, None


def plain_filter(padded: Tensor, weights: Tensor, dilation: int) -> Tensor:
    """Shifted multiply-adds. All of a sample's channels share its `weights`, batch x taps x height x width."""
    return _PlainFilter.apply(padded, weights, dilation)


def fused_filter(padded: Tensor, weights: Tensor, dilation: int) -> Tensor:
    from hldata_restoration.kernels.filtering import FusedFilter

    return FusedFilter.apply(padded, weights, dilation)


def _fused_error(device: torch.device) -> float:
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(shape, generator=generator).to(device) for shape in ((2, 19, 15, 21), (2, 9, 11, 17))]
    return relative_error(partial(fused_filter, dilation=2), partial(plain_filter, dilation=2), inputs)


FILTER_PARITY = Parity("filter", _fused_error)


def _planar(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32)).contiguous()


def _filtered(x: Tensor, weights: Tensor, size: int, dilation: int) -> Tensor:
    padded = F.pad(x, (size // 2 * dilation,) * 4, mode="replicate")
    is_fused = x.dtype == torch.float32 and FILTER_PARITY.holds_on(x.device)
    return (fused_filter if is_fused else plain_filter)(padded, weights, dilation)


def outer_product_filter(x: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """POFM. Each pixel's kernel is the outer product of its two k-vectors, each batch x k x height x width."""
    weights = (_planar(down)[:, :, None] * _planar(across)[:, None]).flatten(1, 2)
    return _filtered(_planar(x), weights, down.shape[1], 1)


def kernel_filter(x: Tensor, kernels: Tensor, dilation: int = 1) -> Tensor:
    """3x3 kernels: nine channels shared by all of `x`'s, or nine for each."""
    weights = _planar(kernels).view(-1, 9, *x.shape[2:])
    return _filtered(_planar(x).view(len(weights), -1, *x.shape[2:]), weights, 3, dilation).view(x.shape)
