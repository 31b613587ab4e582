"""Capture work as CUDA graphs, so that its many launches cost the host one."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from hldata_restoration.devices import is_out_of_memory

_WARM_UPS = 2  # Calls that run as usual first, in which libraries compile, tune and allocate what they keep.
_MOST_GRAPHS = 16  # Enough for a few sizes of photo, with their overviews. Further shapes run as usual.

Shapes = tuple[torch.Size, ...]


@dataclass(frozen=True)
class _Capture:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: list[Tensor]


class Replayed:
    """`work`, replayed from a graph once its inputs' shapes recur.

    `work` must not read from the GPU, and all that varies between its calls must be among its inputs.
    """

    def __init__(self, work: Callable[..., list[Tensor]]) -> None:
        self._work = work
        self._stream = torch.cuda.Stream()
        self._calls: Counter[Shapes] = Counter()
        self._captures: dict[Shapes, _Capture] = {}
        self._room = _MOST_GRAPHS

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        shapes = tuple(each.shape for each in inputs)
        self._calls[shapes] += 1
        if shapes not in self._captures and self._calls[shapes] > _WARM_UPS and len(self._captures) < self._room:
            self._capture(shapes, [each.clone() for each in inputs])
        if shapes not in self._captures:
            return self._run(inputs)
        capture = self._captures[shapes]
        for kept, given in zip(capture.inputs, inputs, strict=True):
            kept.copy_(given)
        capture.graph.replay()
        return [each.clone() for each in capture.outputs]  # The graphs share their memory.

    def clear(self) -> None:
        """Give up the graphs and their memory."""
        self._calls.clear()
        self._captures.clear()

    def _run(self, inputs: tuple[Tensor, ...]) -> list[Tensor]:
        """On the stream that captures, since libraries keep their workspaces by stream."""
        self._stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self._stream):
                return self._work(*inputs)
        finally:
            torch.cuda.current_stream().wait_stream(self._stream)

    def _capture(self, shapes: Shapes, inputs: list[Tensor]) -> None:
        graph = torch.cuda.CUDAGraph()
        pool = next((capture.graph.pool() for capture in self._captures.values()), None)
        try:
            # The outer context leaves the stream even where ending the capture fails.
            with torch.cuda.stream(self._stream), torch.cuda.graph(graph, pool, self._stream, "thread_local"):
                outputs = self._work(*inputs)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            logging.getLogger(__name__).warning("No CUDA graph can be captured (%s), so this runs slower.", error)
            self._room = 0
        else:
            self._captures[shapes] = _Capture(graph, inputs, outputs)
