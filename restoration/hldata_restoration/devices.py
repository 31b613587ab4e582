"""Where and at what precision the networks run, in one process or under torchrun."""

import ctypes
import os
import platform

import torch
from torch import Tensor, distributed

from hldata_restoration import RestorationError

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def choose_device(name: str | None = None) -> torch.device:
    name = (name or "auto").strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        device = torch.device(name)
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise RestorationError(
            f"--device {name} is not available to this torch. Use --device cpu, or leave the option out."
        ) from error
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, has_bfloat16, cache_enabled=False)  # No graph may keep a cast.
    has_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, has_bfloat16, cache_enabled=False)  # Threads must share no cast.


def _autocast_type(x: Tensor) -> str:
    """Mixed precision is only ever on for these two."""
    return "cuda" if x.is_cuda else "cpu"


def full_precision(x: Tensor) -> torch.autocast:
    return torch.autocast(_autocast_type(x), enabled=False)


def working_type(x: Tensor) -> torch.dtype:
    """What a convolution of `x` would run in, here and now."""
    return torch.get_autocast_dtype(_autocast_type(x)) if torch.is_autocast_enabled(_autocast_type(x)) else x.dtype


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator has a type for it. The CPU's, Apple's, cuBLAS and the compiler have only their words."""
    words = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    says_so = isinstance(error, RuntimeError) and any(each in str(error) for each in words)
    return says_so or isinstance(error, torch.OutOfMemoryError)


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel and faults it in again, which takes much of a CPU step."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_TRIM_THRESHOLD, 2**31 - 1), (_MMAP_THRESHOLD, 2**30)):
            ctypes.CDLL(None).mallopt(option, value)


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Only CUDA keeps the source safe during a copy that is not waited for."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def to_image(pixels: Tensor, device: torch.device) -> Tensor:
    """From uint8 batch x height x width x 3 to a channels-last image on `device`."""
    return to_device(pixels, device).permute(0, 3, 1, 2) / 255


class Team:
    """The processes that train together. Without torchrun it is a team of one."""

    def __init__(self, device: torch.device) -> None:
        self.size, self.rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
        self.local_size = int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # Those on this machine.
        self.leads, self.device = self.rank == 0, device
        if self.size > 1 and not distributed.is_initialized():
            distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")

    def agree(self, value: float = 0.0) -> float:
        """Wait for the leader, and take its value. It travels between CPUs, so that no GPU is waited for."""
        if self.size == 1:
            return value
        shared = torch.tensor(value if self.leads else 0.0, dtype=torch.float64)
        distributed.all_reduce(shared)
        return shared.item()

    def leave(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
