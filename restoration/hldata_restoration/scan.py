"""Mamba's selective scan in plain torch, for any device."""

import os
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from hldata_restoration import RestorationError

_CHUNK = 16


def _recur(decay: Tensor, drive: Tensor, reverse: bool) -> Tensor:
    """h[t] = decay[t] * h[t - 1] + drive[t] along dimension 1 of batch x length x lanes.

    All chunks run side by side from zero; the same recurrence over their ends gives their true starts; then they
    run again. Nothing is divided, so strong decay can't overflow.
    """
    batch, length, lanes = drive.shape
    size = min(length, _CHUNK)
    if spare := -length % size:
        decay, drive = F.pad(decay, (0, 0, 0, spare)), F.pad(drive, (0, 0, 0, spare))
    decay, drive = decay.reshape(batch, -1, size, lanes), drive.reshape(batch, -1, size, lanes)
    order = range(size)[::-1] if reverse else range(size)
    decays, drives = decay.unbind(2), drive.unbind(2)
    state = torch.zeros_like(drives[0])
    if length > size:
        for t in order:
            torch.addcmul(drives[t], decays[t], state, out=state)
        ends = _recur(decay.prod(2), state, reverse)
        state = _previous(ends, reverse)
    states = torch.empty_like(drive)
    for t in order:
        state = torch.addcmul(drives[t], decays[t], state, out=states[:, :, t])
    return states.view(batch, -1, lanes)[:, :length]


def _previous(values: Tensor, reverse: bool) -> Tensor:
    """Each step's predecessor, and zero for the first."""
    return F.pad(values[:, 1:], (0, 0, 0, 1)) if reverse else F.pad(values[:, :-1], (0, 0, 1, 0))


class _OneState(torch.autograd.Function):
    """c h for one of the state's dimensions. The backward pass is the same recurrence, the other way."""

    @staticmethod
    def forward(ctx: Any, u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, reverse: bool) -> Tensor:
        decay = (dt * a).exp_()
        states = _recur(decay, (dt * u).mul_(b), reverse)
        ctx.save_for_backward(u, dt, a, b, c, decay, states)
        ctx.reverse = reverse
        return states * c

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        u, dt, a, b, c, decay, states = ctx.saved_tensors
        scratch = grad * states
        grad_c = scratch.sum(-1, keepdim=True)
        grad_states = _recur(_previous(decay, not ctx.reverse), torch.mul(grad, c, out=scratch), not ctx.reverse)
        grad_exponent = _previous(states, ctx.reverse).mul_(decay).mul_(grad_states)
        grad_a = torch.mul(grad_exponent, dt, out=scratch).sum((0, 1))
        grad_dt = grad_exponent.mul_(a).addcmul_(torch.mul(grad_states, u, out=scratch), b)
        grad_b = scratch.mul_(dt).sum(-1, keepdim=True)
        return grad_states.mul_(dt).mul_(b), grad_dt, grad_a, grad_b, grad_c, None


def _mamba_kernel(u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, reverse: bool) -> Tensor:
    try:
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn
    except ImportError as error:
        raise RestorationError('HLDATA_SCAN=mamba needs a GPU and the mamba extra: pip install ".[mamba]"') from error
    u, dt, b, c = ((x.flip(1) if reverse else x).mT.contiguous() for x in (u, dt, b, c))
    y = selective_scan_fn(u, dt, a, b, c, d).mT
    return y.flip(1) if reverse else y


def selective_scan(
    u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, *, reverse: bool = False
) -> Tensor:
    """h = exp(dt a) h + dt b u, and y = c h + d u, in at least float32.

    `u` and `dt` are batch x length x channels; `a` is channels x state; `b` and `c` are batch x length x state;
    `d` has one value per channel. With HLDATA_SCAN=mamba in the environment, mamba-ssm's CUDA kernel does the work.
    """
    precision = torch.promote_types(u.dtype, torch.float32)
    u, dt, a, b, c, d = (tensor.to(precision) for tensor in (u, dt, a, b, c, d))
    if os.environ.get("HLDATA_SCAN") == "mamba":
        return _mamba_kernel(u, dt, a, b, c, d, reverse)
    y = u * d
    for n in range(a.shape[1]):
        y += _OneState.apply(u, dt, a[:, n], b[..., n : n + 1], c[..., n : n + 1], reverse)
    return y
