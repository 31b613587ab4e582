"""The selective scan in Triton.

A few hundred channels can't fill a GPU, so the length is cut into chunks, and each pass is three launches. The first
finds where each chunk would end if it started from zero. The second carries those ends from chunk to chunk. The third
scans every chunk from its true start. The backward pass is the same recurrence the other way. No atomics are used.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from hldata_restoration.kernels import one_operation

TILE = {"STEPS": 64, "LANES": 32}
"""A chunk's steps, and the channels that one program takes: 32 of float32 fill a cache line."""


@triton.jit
def _then(decay: tl.tensor, state: tl.tensor, next_decay: tl.tensor, next_state: tl.tensor) -> tuple:
    """Two stretches of the recurrence as one."""
    return decay * next_decay, state * next_decay + next_state


@triton.jit
def _rows(steps: tl.tensor, length: int, REVERSE: tl.constexpr) -> tl.tensor:
    """Where this sample's `steps` lie among the batch x length rows."""
    return tl.program_id(2).to(tl.int64) * length + (length - 1 - steps if REVERSE else steps)


@triton.jit
def _chunk_ends(
    x: tl.tensor,
    dt: tl.tensor,
    a: tl.tensor,
    weights: tl.tensor,
    decays: tl.tensor,
    ends: tl.tensor,
    length: int,
    channels: int,
    STATES: tl.constexpr,
    REVERSE: tl.constexpr,
    BACKWARD: tl.constexpr,
    STEPS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """Each chunk's whole decay, and what it hands to the next. `x` and `weights` are u and b, or the gradient and c."""
    steps = (tl.program_id(0) + 1) * STEPS - 1 - tl.arange(0, STEPS)  # Last first, so that a cumsum is what follows.
    lanes = tl.program_id(1) * LANES + tl.arange(0, LANES)
    rows = _rows(steps, length, REVERSE)
    cells = rows[:, None] * channels + lanes[None, :]
    inside = (steps < length)[:, None] & (lanes < channels)[None, :]
    dts = tl.load(dt + cells, inside, 0.0)
    drive = tl.load(x + cells, inside, 0.0)
    remaining = tl.cumsum(dts, 0)
    if not BACKWARD:  # A state does not decay in the step that it enters; a gradient does.
        drive *= dts
        remaining -= dts
    whole = tl.sum(dts, 0)
    chunk = tl.program_id(2) * tl.num_programs(0) + tl.program_id(0)
    for n in range(STATES):
        rate = tl.load(a + lanes * STATES + n, lanes < channels, 0.0)
        weight = tl.load(weights + rows * STATES + n, steps < length, 0.0)
        end = tl.sum(tl.exp(remaining * rate[None, :]) * drive * weight[:, None], 0)
        slots = (chunk * STATES + n) * channels + lanes
        tl.store(decays + slots, tl.exp(whole * rate), lanes < channels)
        tl.store(ends + slots, end, lanes < channels)


@triton.jit
def _carry(
    decays: tl.tensor,
    ends: tl.tensor,
    carried: tl.tensor,
    chunks: int,
    width: int,
    STEPS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """The same recurrence over batch x chunks x width, which gives each chunk's true end."""
    lanes = tl.program_id(0) * LANES + tl.arange(0, LANES)
    state = tl.zeros((LANES,), tl.float32)
    first = 0
    while first < chunks:
        steps = first + tl.arange(0, STEPS)
        cells = (tl.program_id(1) * chunks + steps)[:, None] * width + lanes[None, :]
        inside = (steps < chunks)[:, None] & (lanes < width)[None, :]
        pair = (tl.load(decays + cells, inside, 1.0), tl.load(ends + cells, inside, 0.0))
        decay, from_zero = tl.associative_scan(pair, 0, _then)
        states = from_zero + decay * state[None, :]
        tl.store(carried + cells, states, inside)
        state = tl.sum(tl.where((steps == first + STEPS - 1)[:, None], states, 0.0), 0)
        first += STEPS


@triton.jit
def _scan_chunks(
    u: tl.tensor,
    dt: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    d: tl.tensor,
    carried: tl.tensor,
    y: tl.tensor,
    states: tl.tensor,
    length: int,
    channels: int,
    STATES: tl.constexpr,
    REVERSE: tl.constexpr,
    STEPS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    steps = tl.program_id(0) * STEPS + tl.arange(0, STEPS)
    lanes = tl.program_id(1) * LANES + tl.arange(0, LANES)
    rows = _rows(steps, length, REVERSE)
    cells = rows[:, None] * channels + lanes[None, :]
    inside = (steps < length)[:, None] & (lanes < channels)[None, :]
    us = tl.load(u + cells, inside, 0.0)
    dts = tl.load(dt + cells, inside, 0.0)
    total = us * tl.load(d + lanes, lanes < channels, 0.0)[None, :]
    chunk = tl.program_id(2) * tl.num_programs(0) + tl.program_id(0)
    for n in range(STATES):
        rate = tl.load(a + lanes * STATES + n, lanes < channels, 0.0)[None, :]
        bs = tl.load(b + rows * STATES + n, steps < length, 0.0)[:, None]
        cs = tl.load(c + rows * STATES + n, steps < length, 0.0)[:, None]
        slots = ((chunk - 1) * STATES + n) * channels + lanes
        start = tl.load(carried + slots, (lanes < channels) & (tl.program_id(0) > 0), 0.0)
        decay, from_zero = tl.associative_scan((tl.exp(dts * rate), dts * us * bs), 0, _then)
        state = from_zero + decay * start[None, :]
        tl.store(states + (rows * STATES + n)[:, None] * channels + lanes[None, :], state, inside)
        total += state * cs
    tl.store(y + cells, total, inside)


@triton.jit
def _scan_gradients(
    grad: tl.tensor,
    u: tl.tensor,
    dt: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    d: tl.tensor,
    states: tl.tensor,
    carried: tl.tensor,
    grad_u: tl.tensor,
    grad_dt: tl.tensor,
    grad_ad: tl.tensor,
    grad_bc: tl.tensor,
    length: int,
    channels: int,
    STATES: tl.constexpr,
    REVERSE: tl.constexpr,
    STEPS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """`REVERSE` is the direction of this pass. `grad_ad` gets a part from each chunk, `grad_bc` from each tile."""
    steps = tl.program_id(0) * STEPS + tl.arange(0, STEPS)
    lanes = tl.program_id(1) * LANES + tl.arange(0, LANES)
    rows = _rows(steps, length, REVERSE)
    cells = rows[:, None] * channels + lanes[None, :]
    inside = (steps < length)[:, None] & (lanes < channels)[None, :]
    grads = tl.load(grad + cells, inside, 0.0)
    us = tl.load(u + cells, inside, 0.0)
    dts = tl.load(dt + cells, inside, 0.0)
    # Earlier and later are as the forward pass went. The gradient that is carried into a chunk has decayed already.
    earlier = _rows(steps + 1, length, REVERSE)[:, None]
    later = _rows(steps - 1, length, REVERSE)[:, None]
    has_earlier = inside & (steps + 1 < length)[:, None]
    later_dts = tl.load(dt + later * channels + lanes[None, :], inside & (steps % STEPS > 0)[:, None], 0.0)
    total_u = grads * tl.load(d + lanes, lanes < channels, 0.0)[None, :]
    total_dt = tl.zeros((STEPS, LANES), tl.float32)
    chunk = tl.program_id(2) * tl.num_programs(0) + tl.program_id(0)
    by_lane = grad_ad + (chunk * channels + lanes) * (STATES + 1)
    by_step = grad_bc + (rows * tl.num_programs(1) + tl.program_id(1)) * 2 * STATES
    for n in range(STATES):
        rate = tl.load(a + lanes * STATES + n, lanes < channels, 0.0)[None, :]
        bs = tl.load(b + rows * STATES + n, steps < length, 0.0)[:, None]
        cs = tl.load(c + rows * STATES + n, steps < length, 0.0)[:, None]
        slots = ((chunk - 1) * STATES + n) * channels + lanes
        start = tl.load(carried + slots, (lanes < channels) & (tl.program_id(0) > 0), 0.0)
        decay, from_zero = tl.associative_scan((tl.exp(later_dts * rate), grads * cs), 0, _then)
        grad_state = from_zero + decay * start[None, :]
        kept = tl.exp(dts * rate) * tl.load(
            states + (earlier * STATES + n) * channels + lanes[None, :], has_earlier, 0.0
        )
        total_u += grad_state * dts * bs
        total_dt += grad_state * (kept * rate + us * bs)
        tl.store(by_lane + n, tl.sum(grad_state * kept * dts, 0), lanes < channels)
        tl.store(by_step + n, tl.sum(grad_state * dts * us, 1), steps < length)
        tl.store(by_step + STATES + n, tl.sum(grads * (kept + dts * us * bs), 1), steps < length)
    tl.store(by_lane + STATES, tl.sum(grads * us, 0), lanes < channels)
    tl.store(grad_u + cells, total_u, inside)
    tl.store(grad_dt + cells, total_dt, inside)


def _grid(u: Tensor) -> tuple[int, int, int]:
    batch, length, channels = u.shape
    return triton.cdiv(length, TILE["STEPS"]), triton.cdiv(channels, TILE["LANES"]), batch


def _carried(x: Tensor, dt: Tensor, a: Tensor, weights: Tensor, *, reverse: bool, backward: bool) -> Tensor:
    """What each chunk hands to the next: batch x chunks x state x channels."""
    chunks, _, batch = grid = _grid(x)
    decays, ends, carried = (x.new_empty(batch, chunks, a.numel()) for _ in range(3))
    _chunk_ends[grid](
        x, dt, a, weights, decays, ends, *x.shape[1:], STATES=a.shape[1], REVERSE=reverse, BACKWARD=backward, **TILE
    )
    _carry[triton.cdiv(a.numel(), TILE["LANES"]), batch](decays, ends, carried, chunks, a.numel(), **TILE)
    return carried


def _forward_results(u: Tensor, dt: Tensor, a: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    batch, length, channels = u.shape
    return u.new_empty(u.shape), u.new_empty(batch, length, a.shape[1], channels)


@one_operation(_forward_results)
def _scan_forward(
    u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, reverse: bool
) -> tuple[Tensor, Tensor]:
    u, dt, a, b, c, d = (each.contiguous() for each in (u, dt, a, b, c, d))
    y, states = _forward_results(u, dt, a)
    carried = _carried(u, dt, a, b, reverse=reverse, backward=False)
    _scan_chunks[_grid(u)](
        u, dt, a, b, c, d, carried, y, states, *u.shape[1:], STATES=a.shape[1], REVERSE=reverse, **TILE
    )
    return y, states


def _backward_results(grad: Tensor, u: Tensor, dt: Tensor, a: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    chunks, tiles, batch = _grid(u)
    channels, state = a.shape
    grad_ad = u.new_empty(batch * chunks, channels, state + 1)
    grad_bc = u.new_empty(batch, u.shape[1], tiles, 2 * state)
    return u.new_empty(u.shape), u.new_empty(u.shape), grad_ad, grad_bc


@one_operation(_backward_results)
def _scan_backward(
    grad: Tensor, u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, states: Tensor, reverse: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    grad, u, dt, a, b, c, d, states = (each.contiguous() for each in (grad, u, dt, a, b, c, d, states))
    results = _backward_results(grad, u, dt, a)
    carried = _carried(grad, dt, a, c, reverse=not reverse, backward=True)
    _scan_gradients[_grid(u)](
        *(grad, u, dt, a, b, c, d, states, carried, *results, *u.shape[1:]),
        STATES=a.shape[1],
        REVERSE=not reverse,
        num_warps=8,  # Twice the usual, for the registers that its many tiles take.
        **TILE,
    )
    return results


class FusedScan(torch.autograd.Function):
    """Takes float32 tensors, laid out as for `selective_scan`."""

    @staticmethod
    def forward(ctx: Any, u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, reverse: bool) -> Tensor:
        b, c = b.contiguous(), c.contiguous()
        y, states = _scan_forward(u, dt, a, b, c, d, reverse)
        ctx.save_for_backward(u, dt, a, b, c, d, states)
        ctx.reverse = reverse
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        u, dt, a, b, c, d, states = ctx.saved_tensors
        grad_u, grad_dt, grad_ad, grad_bc = _scan_backward(grad, u, dt, a, b, c, d, states, ctx.reverse)
        grad_ad = grad_ad.sum(0)
        grad_b, grad_c = grad_bc.sum(2).chunk(2, -1)
        return grad_u, grad_dt, grad_ad[:, :-1], grad_b, grad_c, grad_ad[:, -1], None
