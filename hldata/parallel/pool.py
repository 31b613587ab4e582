"""Worker processes on this machine. loky starts them afresh, so nothing relies on fork or on a `__main__` guard."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import loky

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# glibc otherwise hands each image-sized array back to the kernel and faults it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


def _follow(lifeline: Any) -> None:
    """Leave Ctrl-C to the driver, and end with it however it ends, since it holds the lock on what we write."""

    def wait() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


class Pool:
    crash: type[Exception] = BrokenExecutor

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: loky.ProcessPoolExecutor | None = None
        self._theirs, self._ours = loky.backend.get_context().Pipe(duplex=False)

    def size(self) -> int:
        return self._count

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        if self._pool:
            try:
                return self._pool.submit(function, *arguments)
            except BrokenExecutor:
                self._pool.shutdown(kill_workers=True)
        self._pool = loky.ProcessPoolExecutor(
            self._count, initializer=_follow, initargs=(self._theirs,), env=_ONE_THREAD | _KEEP_MEMORY
        )
        return self._pool.submit(function, *arguments)

    def close(self, *, kill: bool) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=kill)
        self._ours.close()
        self._theirs.close()
