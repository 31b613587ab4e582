"""Run GPU code without a GPU: on the meta device, whose tensors have shapes and types but no values."""

import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import torch._dynamo  # It notes which functions are torch's on import, so that must precede the stand-ins below.
from safetensors.torch import save_file
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

META = torch.device("meta")

# CUDA's autocast, as far as the networks and losses meet it. torch has none for the meta device.
_IN_BFLOAT16 = {"conv2d", "linear", "matmul", "__matmul__", "bmm", "baddbmm"}
_IN_FLOAT32 = {"layer_norm", "softplus", "sum", "exp", "log1p", "pow", "l1_loss", "prod", "norm"}
_NO_KERNEL = {"empty", "empty_like", "new_empty", "empty_strided", "new_empty_strided", "as_strided_", "_unsafe_view"}
_READ_NOTHING = {"zeros_like", "ones_like", "new_zeros"}
_VGG19_BLOCKS = ((64, 2), (128, 2), (256, 4), (512, 4), (512, 1))  # Channels and convolutions, up to relu5_1.


class HostAccessError(Exception):
    """The traced work would wait for the device, or mixes a CPU tensor with the device's."""


@dataclass
class Trace:
    """Views are not counted. An operation moves the bytes of all its inputs and outputs, once each."""

    operations: Counter[str] = field(default_factory=Counter)
    moved: Counter[str] = field(default_factory=Counter)
    held: int = 0
    peak: int = 0
    """The most bytes that tensors made during the trace held at once."""
    launches: list[tuple[Any, tuple[Any, ...], dict[str, Any]]] = field(default_factory=list)
    """Each Triton kernel, with its arguments. A tensor is given as its type."""

    def count(self, name: str, tensors: list[Tensor]) -> None:
        self.operations[name] += 1
        self.moved[name] += sum(min(each.nbytes, each.untyped_storage().nbytes()) for each in tensors)

    def hold(self, storage: torch.UntypedStorage) -> None:
        self.held += storage.nbytes()
        self.peak = max(self.peak, self.held)
        weakref.finalize(storage, self._release, storage.nbytes())

    def _release(self, size: int) -> None:
        self.held -= size


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _channels_last(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


class _Counting(TorchDispatchMode):
    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, inputs = operation.overloadpacket.__name__, _tensors((args, kwargs))
        on_device = any(each.is_meta for each in inputs)
        if on_device and (name == "_local_scalar_dense" or not all(each.is_meta for each in inputs)):
            raise HostAccessError(name)
        result = None if name == "_fused_adam_" else operation(*args, **kwargs or {})  # It has no meta kernel.
        if name.startswith(("convolution", "native_batch_norm")) and inputs[0].stride(1) == 1:
            result = tree_map_only(Tensor, _channels_last, result)  # As cuDNN does.
        outputs = [each for each in _tensors(result) if each.is_meta]
        if operation.is_view or not (on_device or outputs):
            return result
        given = {id(each.untyped_storage()) for each in inputs}
        for each in outputs:
            if id(each.untyped_storage()) not in given:
                self.trace.hold(each.untyped_storage())
        if name not in _NO_KERNEL:
            self.trace.count(name, outputs if name in _READ_NOTHING else _tensors(args) + outputs)
        return result


class _Autocast(TorchFunctionMode):
    def __init__(self, bfloat16: bool) -> None:
        super().__init__()
        self.bfloat16, self.enabled = bfloat16, False

    @contextmanager
    def switched(
        self, device: str, dtype: torch.dtype | None = None, enabled: bool = True, **_: bool
    ) -> Iterator[None]:
        """Stands in for `torch.autocast`. It is on wherever a type is asked for."""
        before, self.enabled = self.enabled, dtype is not None and self.bfloat16
        try:
            yield
        finally:
            self.enabled = before

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if self.enabled and name == "sum":  # It reads any type.
            kwargs = {"dtype": torch.float32} | (kwargs or {})
        elif self.enabled and name in _IN_BFLOAT16 | _IN_FLOAT32:
            dtype = torch.bfloat16 if name in _IN_BFLOAT16 else torch.float32
            args, kwargs = tree_map_only(Tensor, lambda each: each.to(dtype), (args, kwargs))
        return function(*args, **kwargs or {})


@contextmanager
def kernels_on_meta(trace: Trace) -> Iterator[None]:
    """Meta tensors take the Triton kernels, whose launches are noted and not run."""

    def launch(kernel: Any, *args: Any, grid: Any, warmup: bool, **constants: Any) -> None:
        trace.count(kernel.__name__, _tensors(args))
        trace.launches.append((kernel, tree_map_only(Tensor, lambda each: each.dtype, args), constants))

    with (
        patch("hldata_restoration.kernels.Parity.holds_on", lambda _, device: device == META),
        patch("triton.JITFunction.run", launch),
    ):
        yield


@contextmanager
def tracing(*, bfloat16: bool = True) -> Iterator[Trace]:
    """Count the work on meta tensors, which take the paths that CUDA tensors do."""
    trace, autocast = Trace(), _Autocast(bfloat16)
    with ExitStack() as stack:
        if find_spec("hldata_restoration.kernels"):  # An older checkout has none, and can be traced too.
            stack.enter_context(kernels_on_meta(trace))
        stack.enter_context(patch("torch.autocast", autocast.switched))
        stack.enter_context(patch("torch.is_autocast_enabled", lambda *_: autocast.enabled))
        stack.enter_context(patch("torch.get_autocast_dtype", lambda _: torch.bfloat16))
        stack.enter_context(patch("torch.optim.adam._device_dtype_check_for_fused"))
        stack.enter_context(patch("torch.nn.utils.clip_grad._device_has_foreach_support", return_value=True))
        stack.enter_context(patch("torch.nn.utils.clip_grad._has_foreach_support", return_value=True))
        stack.enter_context(autocast)
        stack.enter_context(_Counting(trace))
        yield trace


def write_random_vgg(path: Path, narrower: int = 1) -> str:
    """VGG19's layers with random weights, which cost what the real ones do and teach nothing."""
    weights, index, inputs, generator = {}, 0, 3, torch.Generator().manual_seed(0)
    for channels, convolutions in _VGG19_BLOCKS:
        for _ in range(convolutions):
            kernel = torch.randn(channels // narrower, inputs, 3, 3, generator=generator) * (2 / (9 * inputs)) ** 0.5
            weights |= {f"features.{index}.weight": kernel, f"features.{index}.bias": torch.zeros(len(kernel))}
            index, inputs = index + 2, len(kernel)
        index += 1  # The pooling has a number too.
    save_file(weights, path)
    return str(path)
