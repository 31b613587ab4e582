"""Filtering with a kernel at every pixel, in Triton: one launch for all taps, and one for each gradient.

Images are batch x channels x height x width, and padded. A sample's channels share its batch x taps x height x width
weights.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from hldata_restoration.kernels import one_operation

_PIXELS, _MOST_LANES = 128, 16  # What one program takes: a pixel for each of its threads, and so many channels.


@triton.jit
def _sum_taps(
    source: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    height: int,
    width: int,
    CHANNELS: tl.constexpr,
    SIZE: tl.constexpr,
    DILATION: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    PIXELS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """Filters a padded image. `TRANSPOSED`, it takes the result's gradient back to the padded image."""
    margin = (SIZE - 1) * DILATION
    if TRANSPOSED:
        out_height, out_width, source_area = height + margin, width + margin, height * width
    else:
        out_height, out_width, source_area = height, width, (height + margin) * (width + margin)
    pixels = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    lanes = tl.program_id(1) * LANES + tl.arange(0, LANES)
    sample = tl.program_id(2).to(tl.int64)
    planes = (sample * CHANNELS + lanes)[:, None]
    y, x = pixels // out_width, pixels % out_width
    total = tl.zeros((LANES, PIXELS), tl.float32)
    for tap in range(SIZE * SIZE):
        down, across = tap // SIZE * DILATION, tap % SIZE * DILATION
        if TRANSPOSED:
            inside = (y >= down) & (y - down < height) & (x >= across) & (x - across < width)
            read = (y - down) * width + x - across
            owner = read
        else:
            inside = y < height
            read = (y + down) * (width + margin) + x + across
            owner = pixels
        weight = tl.load(weights + (sample * SIZE * SIZE + tap) * height * width + owner, inside, 0.0)
        values = tl.load(
            source + planes * source_area + read[None, :], (lanes < CHANNELS)[:, None] & inside[None, :], 0.0
        )
        total += values * weight[None, :]
    is_real = (lanes < CHANNELS)[:, None] & (y < out_height)[None, :]
    tl.store(out + planes * out_height * out_width + pixels[None, :], total, is_real)


@triton.jit
def _tap_gradients(
    grad: tl.tensor,
    padded: tl.tensor,
    out: tl.tensor,
    height: int,
    width: int,
    CHANNELS: tl.constexpr,
    SIZE: tl.constexpr,
    DILATION: tl.constexpr,
    PIXELS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """A program takes one row of taps, whose windows overlap in the cache."""
    margin = (SIZE - 1) * DILATION
    pixels = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    row, columns = tl.program_id(1), tl.arange(0, COLUMNS)
    sample = tl.program_id(2).to(tl.int64)
    corners = (pixels // width + row * DILATION) * (width + margin) + pixels % width
    windows = corners[None, :] + columns[:, None] * DILATION
    inside = (columns < SIZE)[:, None] & (pixels < height * width)[None, :]
    total = tl.zeros((COLUMNS, PIXELS), tl.float32)
    for channel in range(CHANNELS):
        plane = sample * CHANNELS + channel
        grads = tl.load(grad + plane * height * width + pixels, pixels < height * width, 0.0)
        total += tl.load(padded + plane * (height + margin) * (width + margin) + windows, inside, 0.0) * grads[None, :]
    taps = (sample * SIZE + row) * SIZE + columns
    tl.store(out + taps[:, None] * height * width + pixels[None, :], total, inside)


def _apply(source: Tensor, weights: Tensor, out: Tensor, dilation: int, *, transposed: bool) -> None:
    batch, channels, height, width = out.shape
    lanes = min(triton.next_power_of_2(channels), _MOST_LANES)
    _sum_taps[triton.cdiv(height * width, _PIXELS), triton.cdiv(channels, lanes), batch](
        *(source.contiguous(), weights.contiguous(), out, *weights.shape[2:]),
        CHANNELS=channels,
        SIZE=math.isqrt(weights.shape[1]),
        DILATION=dilation,
        TRANSPOSED=transposed,
        PIXELS=_PIXELS,
        LANES=lanes,
    )


def _forward_result(padded: Tensor, weights: Tensor, *_: Any) -> Tensor:
    return padded.new_empty(*padded.shape[:2], *weights.shape[2:])


@one_operation(_forward_result)
def _filter_forward(padded: Tensor, weights: Tensor, dilation: int) -> Tensor:
    out = _forward_result(padded, weights)
    _apply(padded, weights, out, dilation, transposed=False)
    return out


def _backward_results(grad: Tensor, padded: Tensor, weights: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return padded.new_empty(padded.shape), weights.new_empty(weights.shape)


@one_operation(_backward_results)
def _filter_backward(grad: Tensor, padded: Tensor, weights: Tensor, dilation: int) -> tuple[Tensor, Tensor]:
    grad = grad.contiguous()
    grad_padded, grad_weights = _backward_results(grad, padded, weights)
    _apply(grad, weights, grad_padded, dilation, transposed=True)
    batch, channels, height, width = grad.shape
    size = math.isqrt(weights.shape[1])
    _tap_gradients[triton.cdiv(height * width, _PIXELS), size, batch](
        *(grad, padded.contiguous(), grad_weights, height, width),
        CHANNELS=channels,
        SIZE=size,
        DILATION=dilation,
        PIXELS=_PIXELS,
        COLUMNS=triton.next_power_of_2(size),
    )
    return grad_padded, grad_weights


class FusedFilter(torch.autograd.Function):
    """Takes float32 tensors."""

    @staticmethod
    def forward(ctx: Any, padded: Tensor, weights: Tensor, dilation: int) -> Tensor:
        ctx.save_for_backward(padded, weights)
        ctx.dilation = dilation
        return _filter_forward(padded, weights, dilation)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        padded, weights = ctx.saved_tensors
        grad_padded, grad_weights = _filter_backward(grad, padded, weights, ctx.dilation)
        return grad_padded, grad_weights, None
