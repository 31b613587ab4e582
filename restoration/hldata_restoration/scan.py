"""Mamba's selective scan: in plain torch for any device, or by a kernel on CUDA."""

from functools import partial
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional as F

from hldata_restoration import RestorationError
from hldata_restoration.kernels import Parity, one_operation, relative_error

Backend: TypeAlias = Literal["triton", "plain", "mamba"]

MAMBA_INSTALL = "MAMBA_KEEP_CUDA_BUILD=TRUE pip install --no-build-isolation --no-cache-dir mamba-ssm"
_CHUNK = 16


@one_operation(lambda decay, drive, reverse: drive.new_empty(drive.shape))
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
    states = drive.new_empty(drive.shape)
    for t in order:
        state = torch.addcmul(drives[t], decays[t], state, out=states[:, :, t])
    return states.view(batch, -1, lanes)[:, :length].contiguous()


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


def _plain_scan(u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, reverse: bool) -> Tensor:
    y = u * d
    for n in range(a.shape[1]):
        y += _OneState.apply(u, dt, a[:, n], b[..., n : n + 1], c[..., n : n + 1], reverse)
    return y


def _triton_scan(u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, reverse: bool) -> Tensor:
    from hldata_restoration.kernels.scan import FusedScan

    return FusedScan.apply(u, dt, a, b, c, d, reverse)


def _mamba_scan(u: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor, reverse: bool) -> Tensor:
    try:
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

        u, dt, b, c = ((x.flip(1) if reverse else x).mT.contiguous() for x in (u, dt, b, c))
        y = selective_scan_fn(u, dt, a, b, c, d).mT
    except (ImportError, RuntimeError) as error:
        # A build without the kernel fails on import or, in newer releases, when it is called.
        if isinstance(error, RuntimeError) and "selective_scan_cuda" not in str(error):
            raise
        raise RestorationError(
            f"--scan mamba needs mamba-ssm with its CUDA kernel ({error}). Uninstall any mamba-ssm that you have, "
            f"and run: {MAMBA_INSTALL}"
        ) from error
    return y.flip(1) if reverse else y


def selective_scan(
    u: Tensor,
    dt: Tensor,
    a: Tensor,
    b: Tensor,
    c: Tensor,
    d: Tensor,
    *,
    reverse: bool = False,
    backend: Backend | None = None,
) -> Tensor:
    """h = exp(dt a) h + dt b u, and y = c h + d u, in at least float32.

    `u` and `dt` are batch x length x channels; `a` is channels x state; `b` and `c` are batch x length x state;
    `d` has one value per channel. The default back end is Triton's on CUDA, and the plain one elsewhere.
    """
    precision = torch.promote_types(u.dtype, torch.float32)
    u, dt, a, b, c, d = (tensor.to(precision) for tensor in (u, dt, a, b, c, d))
    if backend is None:
        backend = "triton" if precision == torch.float32 and SCAN_PARITY.holds_on(u.device) else "plain"
    scan = {"plain": _plain_scan, "triton": _triton_scan, "mamba": _mamba_scan}[backend]
    return scan(u, dt, a, b, c, d, reverse)


def example_inputs(batch: int, length: int, channels: int, state: int, device: torch.device) -> list[Tensor]:
    """Seeded inputs, with steps from those that remember a thousand pixels to those that forget at once."""
    normal = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    u, (b, c), d = normal(batch, length, channels), normal(2, batch, length, state), normal(channels)
    dt = torch.logspace(-3, 0, channels) * normal(u.shape).exp()
    return [each.to(device) for each in (u, dt, -normal(channels, state).exp(), b, c, d)]


def _triton_error(device: torch.device) -> float:
    def both_ways(scan: Any, *inputs: Tensor) -> Tensor:
        return torch.stack([scan(*inputs, False), scan(*inputs, True)])

    inputs = example_inputs(2, 4321, 45, 1, device)  # No tile divides these, and the chunks take two rounds to carry.
    return relative_error(partial(both_ways, _triton_scan), partial(both_ways, _plain_scan), inputs)


SCAN_PARITY = Parity("scan", _triton_error)
