"""What ingest keeps inside a release: working copies of the shots, and remembered results.

The copies let scenes be judged again, and added to, after the card has been wiped.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

import hldata
from hldata.errors import HldataError, UnusableImageError
from hldata.imaging import Array
from hldata.imaging.read import read_image
from hldata.parallel import Workers
from hldata.release.folder import write_atomically
from hldata.release.identity import stable_id

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind)


@dataclass(frozen=True)
class Workspace:
    """Writes to `folder`. A dry run's workspace is a temporary one, which also reads from the release's, `behind`."""

    folder: Path
    behind: Path | None = None

    def find(self, name: str) -> Path | None:
        return next((root / name for root in (self.folder, self.behind) if root and (root / name).exists()), None)

    def write(self, name: str, data: bytes) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        write_atomically(self.folder / name, data)

    def save_array(self, name: str, array: Array) -> None:
        buffer = io.BytesIO()
        np.save(buffer, array)
        self.write(name, buffer.getbuffer())  # type: ignore[arg-type]

    def _load(self, name: str, read: Callable[[Path], Array]) -> Array:
        path = self.find(name) or self.folder / name
        try:
            return read(path)
        except (ValueError, EOFError, UnusableImageError) as error:
            raise HldataError(f"{path} is damaged. Delete it, and ingest the sources again.") from error

    def load_array(self, name: str) -> Array:
        return self._load(name, np.load)

    def load_image(self, name: str) -> Array:
        return self._load(name, read_image)

    def save(self, name: str, kind: Any, value: object) -> None:
        self.write(name, _adapter(kind).dump_json(value))

    def load(self, name: str, kind: Any) -> Any:
        """None if it was never saved, or can't be read."""
        try:
            return _adapter(kind).validate_json(path.read_bytes()) if (path := self.find(name)) else None
        except ValueError:
            return None

    def keep_only(self, subfolder: str, names: set[str]) -> None:
        for path in (self.folder / subfolder).glob("*"):
            if f"{subfolder}/{path.name}" not in names:
                path.unlink()


@dataclass
class Memo:
    """Maps a function over the workers, but only for the items whose result is not remembered."""

    workspace: Workspace
    workers: Workers
    used: set[str] = field(default_factory=set)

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
        self.used.update(names)
        results = [self.workspace.load(name, kind) for name in names]
        missing = [n for n, result in enumerate(results) if result is None or not valid(result)]
        for n, result in zip(
            missing, self.workers.map(function, [items[n] for n in missing], label, batch=batch), strict=True
        ):
            self.workspace.save(names[n], kind, result)
            results[n] = result
        return results
