"""Decoded images in a memory-mapped scratch file, filled as they are first asked for."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from hldata.baseline.corpus import read
from hldata.errors import HldataError
from hldata.imaging import Pixels


class ImageCache:
    """Takes at most `share` of the free disk under `folder`; images beyond that are decoded each time."""

    def __init__(self, samples: pd.DataFrame, folder: Path, share: float = 0.5) -> None:
        room, end = share * shutil.disk_usage(folder).free, 0
        self._slots: dict[str, tuple[int, int, int]] = {}
        for role in ("target", "input"):
            for path, width, height in samples.dropna(subset=role)[[role, "width", "height"]].itertuples(index=False):
                if path not in self._slots and end + 3 * width * height <= room:
                    self._slots[path] = (end, height, width)
                    end += 3 * width * height
        with tempfile.TemporaryFile(dir=folder) as file:
            self._bytes = np.asarray(np.memmap(file, np.uint8, "w+", shape=max(end, 1)))
        self._filled: set[str] = set()

    def __getitem__(self, path: str) -> Pixels:
        if path not in self._slots:
            return read(path)
        start, height, width = self._slots[path]
        slot = self._bytes[start : start + 3 * width * height].reshape(height, width, 3)
        if path not in self._filled:
            image = read(path)
            if image.shape != slot.shape:
                raise HldataError(f"{path} is not {width}x{height}, as its manifest says. Copy the release again.")
            slot[:] = image
            self._filled.add(path)
        return slot
