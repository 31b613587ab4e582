"""Workers of a Dask cluster, which see the same files under the same paths."""

import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import hldata
from hldata.errors import HldataError, needs_extra

with needs_extra("cluster"):
    from distributed import Client, KilledWorker

_CONNECT_SECONDS = 15
_RECOUNT_SECONDS = 5


class Cluster:
    crash: type[Exception] = KilledWorker

    def __init__(self, address: str) -> None:
        def version() -> str | None:  # Local, so that it travels whole, to a worker that may lack hldata.
            return __import__("hldata").__version__ if find_spec("hldata") else None

        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise HldataError(
                f"No Dask scheduler answers at {address}. Start one, and give its address as tcp://HOST:PORT."
            ) from error
        if not self._client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
            self._client.wait_for_workers(1)
        if others := [name for name, found in self._client.run(version).items() if found != hldata.__version__]:
            self._client.close()
            raise HldataError(f"The worker {others[0]} does not have hldata {hldata.__version__}. Install it there.")
        self._threads, self._counted = 1, -float("inf")

    def size(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:  # Workers come and go.
            self._threads, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
        return self._threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        # In a closure, Dask does not search the arguments for futures, which takes longer than many a task.
        return self._client.submit(lambda: function(*arguments), pure=False)

    def close(self, *, kill: bool) -> None:
        self._client.close()
