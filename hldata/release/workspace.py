"""The files in a release's working folder. Cards get wiped, so they are the user's data, and damage is an error."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from pydantic import TypeAdapter

from hldata.errors import HldataError, UnusableImageError
from hldata.files import write_atomically
from hldata.imaging import Array
from hldata.imaging.read import decode

_TRAILER = b"\ncrc32 "
"""Each file ends in this and eight hexadecimal digits, unless hldata 0.2 wrote it."""


class DamageError(HldataError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged. Restore it from a backup; or delete it, and give all the sources again.")
        self.path = path

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return DamageError, (self.path,)


@cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind)


def _trailer(data: bytes) -> bytes:
    return _TRAILER + b"%08x" % isal_zlib.crc32(data)


@dataclass(frozen=True)
class Workspace:
    """Writes to `folder`. A dry run's workspace is a temporary one, which also reads from the release's, `behind`."""

    folder: Path
    behind: Path | None = None

    def find(self, name: str) -> Path | None:
        return next((root / name for root in (self.folder, self.behind) if root and (root / name).exists()), None)

    def write(self, name: str, data: bytes) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        write_atomically(self.folder / name, b"".join((data, _trailer(data))))

    def _read(self, name: str, parse: Callable[[bytes], Any]) -> Any:
        path = self.find(name) or self.folder / name
        data, length = path.read_bytes(), len(_trailer(b""))
        if data[-length:].startswith(_TRAILER):
            data, trailer = data[:-length], data[-length:]
            if trailer != _trailer(data):
                raise DamageError(path)
        try:
            return parse(data)
        except (ValueError, EOFError, UnusableImageError) as error:
            raise DamageError(path) from error

    def check_whole(self, name: str) -> None:
        """Raise for a file that is cut short, without reading it. It must be one that has a trailer."""
        path, length = self.find(name) or self.folder / name, len(_trailer(b""))
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - length))
            if not file.read().startswith(_TRAILER):
                raise DamageError(path)

    def save_array(self, name: str, array: Array) -> None:
        buffer = io.BytesIO()
        np.save(buffer, array)
        self.write(name, buffer.getvalue())

    def load_array(self, name: str) -> Array:
        return self._read(name, lambda data: np.load(io.BytesIO(data)))

    def load_image(self, name: str) -> Array:
        return self._read(name, lambda data: decode(data).pixels)

    def save(self, name: str, kind: Any, value: object) -> None:
        self.write(name, _adapter(kind).dump_json(value))

    def load(self, name: str, kind: Any) -> Any:
        """None if it was never saved."""
        return self._read(name, _adapter(kind).validate_json) if self.find(name) else None

    def recall(self, name: str, kind: Any) -> Any:
        """For what can be worked out again: None if it is damaged, too."""
        try:
            return self.load(name, kind)
        except DamageError:
            return None
