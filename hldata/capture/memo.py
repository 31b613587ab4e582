"""Results of ingest's steps, remembered item by item, so that an interrupted run goes on where it stopped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import hldata
from hldata.parallel import Workers
from hldata.release.identity import stable_id
from hldata.release.workspace import Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Memo:
    """Maps a function over the workers, but only for the items whose result is not remembered."""

    workspace: Workspace
    workers: Workers

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        kind: Any,
        key: Callable[[Item], object],
        label: str,
        *,
        valid: Callable[[Result], bool] = lambda _: True,
        batch: int = 1,
    ) -> list[Result]:
        """`kind` is the result's type, and `key` gives all that an item's result depends on."""
        names = [f"memo/{stable_id(hldata.__version__, label, key(item))}.json" for item in items]
        results = [self.workspace.recall(name, kind) for name in names]
        missing = [n for n, result in enumerate(results) if result is None or not valid(result)]
        for n, result in zip(
            missing, self.workers.map(function, [items[n] for n in missing], label, batch=batch), strict=True
        ):
            self.workspace.save(names[n], kind, result)
            results[n] = result
        return results
