"""Map a pure function over worker processes, here or on a cluster, in order, with a progress bar."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, Protocol, Self, TypeVar

import cv2
import loky
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from hldata.errors import HldataError
from hldata.parallel.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCHES_PER_WORKER = 4


class Engine(Protocol):
    crash: type[Exception]
    """What a task's result raises when the task may have killed its worker."""

    def size(self) -> int: ...
    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any: ...
    def close(self, *, kill: bool) -> None: ...


def progress(label: str, total: int, *, hidden: bool = False) -> tqdm:
    """A bar on stderr; sparse when stderr is a log."""
    return tqdm(desc=label, total=total, disable=hidden or not total, mininterval=0.2 if sys.stderr.isatty() else 10)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Libraries round differently on several threads, and the bytes must not depend on where the work is done."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(threads)


def _apply(function: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    cv2.setNumThreads(1)  # For a cluster's workers, where Dask limits only BLAS.
    return [function(item) for item in batch]


def _give_up(item: object) -> Any:
    raise HldataError(
        "A worker process keeps dying, most likely for lack of memory. Run the command again with fewer --workers."
    )


class Workers:
    """A local pool that starts on first use, or the Dask cluster at `scheduler`. A count of 1 means this process."""

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        self._engine: Engine | None = None
        if scheduler:
            from hldata.parallel.cluster import Cluster

            self._engine = Cluster(scheduler)
        elif count != 1 and (size := count or loky.cpu_count()) > 1:
            self._engine = Pool(size)

    def __enter__(self) -> Self:
        self._limits = ExitStack()
        self._limits.enter_context(_one_thread())
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._limits.close()
        if self._engine:
            self._engine.close(kill=failure is not None)

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        label: str,
        *,
        batch: int = 1,
        crashed: Callable[[Item], Result] = _give_up,
    ) -> Iterator[Result]:
        """`function` of each item. At most `batch` items travel together, and few batches are in flight.

        Work that a dead worker held is done again. An item that kills its worker when alone gives `crashed(item)`.
        """
        if not items:
            return
        with progress(label, len(items)) as bar:
            engine = self._engine
            for result in _spread(engine, function, items, batch, crashed) if engine else map(function, items):
                bar.update()
                yield result


def _spread(
    engine: Engine,
    function: Callable[[Item], Result],
    items: Sequence[Item],
    batch: int,
    crashed: Callable[[Item], Result],
) -> Iterator[Result]:
    def alone(item: Item) -> Result:
        for _ in range(2):
            try:
                return engine.submit(_apply, function, [item]).result()[0]
            except engine.crash:
                continue
        return crashed(item)

    size = max(1, min(batch, len(items) // (_BATCHES_PER_WORKER * engine.size())))
    batches = (items[start : start + size] for start in range(0, len(items), size))
    flying: deque[tuple[Sequence[Item], Any]] = deque()
    while True:
        room = max(0, _BATCHES_PER_WORKER * engine.size() - len(flying))
        flying.extend((some, engine.submit(_apply, function, some)) for some in islice(batches, room))
        if not flying:
            return
        try:
            results = flying[0][1].result()
        except engine.crash:
            suspects, _ = flying.popleft()
            for _, future in flying:  # So that the suspects run with nothing beside them.
                future.exception()
            results = list(map(alone, suspects))
            flying = deque(
                (some, engine.submit(_apply, function, some) if future.exception() else future)
                for some, future in flying
            )
        else:
            flying.popleft()
        yield from results
