"""Make batches ahead of the trainer: in a thread beside a CPU, and in worker processes for a GPU."""

import math
import pickle
import sys
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Self

import loky
import numpy as np
import torch

from hldata.baseline.feed import Feed
from hldata.baseline.shared import SharedBytes
from hldata.errors import HldataError
from hldata.imaging import Array
from hldata.parallel.pool import Pool
from hldata_restoration.batch import Batch
from hldata_restoration.devices import Team

_MOST_WORKERS = 8  # A batch of stage 2 takes about 130 ms to make, so eight give one every 17 ms.
_ALIGNMENT = 64  # Bytes. Each array starts on a cache line.

Layout = list[tuple[tuple[int, ...], np.dtype[Any]]]
"""The shape and type of each of a batch's arrays."""


class Loader:
    """Expects to be asked for every `stride`-th batch, and keeps `ahead` of them in the making. Uses threads."""

    def __init__(self, feed: Feed, stride: int, ahead: int) -> None:
        self.has_unlabelled = feed.has_unlabelled
        self._feed, self._stride, self._ahead = feed, stride, ahead
        self._threads = ThreadPoolExecutor(ahead)
        self._pending: dict[tuple[int, bool], Future[Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def batch(self, index: int, *, views: bool) -> Batch:
        wanted = [(index + n * self._stride, views) for n in range(self._ahead + 1)]
        for key in self._pending.keys() - set(wanted):
            self._pending.pop(key).exception()  # Waits, since another batch is about to take its place.
        self._pending = {key: self._pending.get(key) or self._start(*key) for key in wanted}
        return self._finish(index, self._pending.pop(wanted[0]))

    def _start(self, index: int, views: bool) -> Future[Any]:
        return self._threads.submit(self._feed.batch, index, views=views)

    def _finish(self, index: int, made: Future[Any]) -> Batch:
        return made.result()


class ProcessLoader(Loader):
    """Workers write into a ring of shared slots, so that a batch costs the trainer one copy, into `pinned` memory."""

    def __init__(self, feed: Feed, stride: int, workers: int, *, pinned: bool) -> None:
        super().__init__(feed, stride, workers)
        self._pinned, self._pool = pinned, Pool(workers)
        self._slots = [SharedBytes(feed.most_bytes + 4 * _ALIGNMENT) for _ in range(workers + 1)]
        pickled = pickle.dumps((feed, self._slots))  # Read once by each worker, rather than sent with every task.
        self._setup = SharedBytes(len(pickled))
        self._setup.array[:] = np.frombuffer(pickled, np.uint8)

    def __exit__(self, *_: object) -> None:
        self._pool.close(kill=True)

    def _slot(self, index: int) -> int:
        return index // self._stride % len(self._slots)

    def _start(self, index: int, views: bool) -> Future[Any]:
        return self._pool.submit(_make, self._setup.path, self._slot(index), index, views)

    def _finish(self, index: int, made: Future[Any]) -> Batch:
        try:
            layout = made.result()
        except BrokenExecutor as error:
            raise HldataError(
                "A process that loads images died, most likely for lack of memory. "
                "Run the command again, and it resumes from its last checkpoint."
            ) from error
        shared = map(torch.from_numpy, _arrays(self._slots[self._slot(index)], layout))
        return Batch(*(each.pin_memory() if self._pinned else each.clone() for each in shared))


def _arrays(slot: SharedBytes, layout: Layout) -> list[Array]:
    arrays: list[Array] = []
    start = 0
    for shape, dtype in layout:
        arrays.append(np.ndarray(shape, dtype, slot.array, start))
        start += math.ceil(arrays[-1].nbytes / _ALIGNMENT) * _ALIGNMENT
    return arrays


@cache
def _set_up(path: str) -> tuple[Feed, list[SharedBytes]]:
    return pickle.loads(Path(path).read_bytes())


def _make(setup: str, slot: int, index: int, views: bool) -> Layout:
    feed, slots = _set_up(setup)
    made = [each.numpy() for each in feed.batch(index, views=views).tensors]
    layout = [(each.shape, each.dtype) for each in made]
    for shared, array in zip(_arrays(slots[slot], layout), made, strict=True):
        shared[:] = array
    return layout


def loader_for(feed: Feed, team: Team) -> Loader:
    """A CPU needs its cores for the step. A GPU needs the interpreter for its launches, which threads would share."""
    if team.device.type == "cpu":
        return Loader(feed, team.size, 1)
    workers = max(1, min(loky.cpu_count() // team.local_size - 1, _MOST_WORKERS))
    if sys.platform != "linux":
        return Loader(feed, team.size, workers)
    return ProcessLoader(feed, team.size, workers, pinned=team.device.type == "cuda")
