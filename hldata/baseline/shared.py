"""Memory that a process shares with its workers."""

import os
import tempfile
import weakref
from pathlib import Path

import numpy as np


class SharedBytes:
    """A mapped scratch file with no name, so that even a killed run leaves nothing behind.

    On Linux, a pickled copy maps the same bytes in another process, for as long as this one lives.
    """

    def __init__(self, size: int, folder: Path | None = None) -> None:
        with tempfile.TemporaryFile(dir=folder) as file:
            self.array = np.asarray(np.memmap(file, np.uint8, "w+", shape=max(size, 1)))
            descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor)
        self.path = f"/proc/{os.getpid()}/fd/{descriptor}"

    def __getstate__(self) -> str:
        return self.path

    def __setstate__(self, path: str) -> None:
        self.path, self.array = path, np.asarray(np.memmap(path, np.uint8, "r+"))
