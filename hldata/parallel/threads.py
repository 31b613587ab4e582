"""Map over threads, for work that shares a network or a reader and spends its time outside the interpreter."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import loky

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # More would queue for the interpreter, each with a photo in memory.


def thread_count() -> int:
    return min(loky.cpu_count(), _MOST_THREADS)


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`function` of each item, in order, with few results waiting."""
    count = thread_count()
    pool, flying = ThreadPoolExecutor(count), deque[Future[Result]]()
    try:
        for item in items:
            flying.append(pool.submit(function, item))
            if len(flying) > 2 * count:
                yield flying.popleft().result()
        while flying:
            yield flying.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
