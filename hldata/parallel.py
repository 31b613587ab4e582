"""Map a pure function over worker processes, in order, with a progress bar."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Self, TypeVar

import loky
from tqdm import tqdm

from hldata.errors import HldataError

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# glibc otherwise hands each image-sized array back to the kernel and faults it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
_BATCHES_PER_WORKER = 4


def progress(label: str, total: int, *, hidden: bool = False) -> tqdm:
    """A bar on stderr; sparse when stderr is a log."""
    return tqdm(desc=label, total=total, disable=hidden or not total, mininterval=0.2 if sys.stderr.isatty() else 10)


def _apply(function: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    return [function(item) for item in batch]


class Workers:
    """A pool that starts on first use. One worker means this process."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or loky.cpu_count()
        self._pool: loky.ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=failure is not None)

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str, *, batch: int = 1
    ) -> Iterator[Result]:
        """`function` of each item. At most `batch` items travel together, and few batches are in flight."""
        if not items:
            return
        size = max(1, min(batch, len(items) // (_BATCHES_PER_WORKER * self.count)))
        batches = (items[start : start + size] for start in range(0, len(items), size))
        with progress(label, len(items)) as bar:
            for results in self._run(function, batches):
                bar.update(len(results))
                yield from results

    def _run(self, function: Callable[[Item], Result], batches: Iterator[Sequence[Item]]) -> Iterator[list[Result]]:
        if self.count == 1:
            yield from (_apply(function, batch) for batch in batches)
            return
        self._pool = self._pool or loky.ProcessPoolExecutor(self.count, env=_ONE_THREAD | _KEEP_MEMORY)
        flying: deque[Future[list[Result]]] = deque()
        try:
            for batch in batches:
                flying.append(self._pool.submit(_apply, function, batch))
                if len(flying) > _BATCHES_PER_WORKER * self.count:
                    yield flying.popleft().result()
            yield from (future.result() for future in flying)
        except BrokenExecutor as error:
            raise HldataError(
                "A worker process died, most likely for lack of memory. Run the command again with fewer --workers."
            ) from error
