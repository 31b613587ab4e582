"""Decoded images in a memory-mapped scratch file, filled as they are first asked for. Workers share it."""

import shutil
from pathlib import Path

import pandas as pd

from hldata.baseline.corpus import read
from hldata.baseline.shared import SharedBytes
from hldata.errors import HldataError
from hldata.imaging import Pixels


class ImageCache:
    """Takes at most `share` of the free disk under `folder`; images beyond that are decoded each time."""

    def __init__(self, samples: pd.DataFrame, folder: Path, share: float = 0.5) -> None:
        room, end = share * shutil.disk_usage(folder).free, 0
        self._slots: dict[str, tuple[int, int, int, int]] = {}
        for role in ("target", "input"):
            for path, width, height in samples.dropna(subset=role)[[role, "width", "height"]].itertuples(index=False):
                if path not in self._slots and end + 3 * width * height <= room:
                    self._slots[path] = (len(self._slots), end, height, width)
                    end += 3 * width * height
        self._pixels, self._is_filled = SharedBytes(end, folder), SharedBytes(len(self._slots), folder)

    def __getitem__(self, path: str) -> Pixels:
        if path not in self._slots:
            return read(path)
        number, start, height, width = self._slots[path]
        slot = self._pixels.array[start : start + 3 * width * height].reshape(height, width, 3)
        if not self._is_filled.array[number]:
            image = read(path)
            if image.shape != slot.shape:
                raise HldataError(f"{path} is not {width}x{height}, as its manifest says. Copy the release again.")
            slot[:] = image
            self._is_filled.array[number] = True
        return slot
