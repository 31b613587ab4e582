"""Whether a command's work is already done: a receipt says what was asked for, and how the output was left."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import hldata
from hldata.files import WORK, files_under, write_atomically
from hldata.outputs import COMMITTED


def stamp(files: Iterable[tuple[str, Path | os.DirEntry[str]]]) -> str:
    """A digest of these files' names, sizes and times. Unlike the time of writing, that of change can't be set back."""
    digest = hashlib.sha256()
    for name, file in files:
        try:
            status = file.stat()
        except OSError:
            continue
        digest.update(repr((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class Receipt:
    """Kept at `path`, for the folder `out`. `asked` is all that the output depends on, taken before the work."""

    path: Path
    out: Path
    asked: object

    def _seal(self, result: bytes) -> bytes:
        is_whole = self.out.is_dir() and not (self.out / WORK / COMMITTED).exists()
        left = stamp(files_under(self.out)) if is_whole else None
        return hashlib.sha256(repr((hldata.__version__, self.asked, left)).encode() + result).hexdigest().encode()

    def result(self) -> bytes | None:
        """What the work gave, or None if it has to be done."""
        if not self.path.is_file():
            return None
        seal, _, result = self.path.read_bytes().partition(b"\n")
        return result if seal == self._seal(result) else None

    def write(self, result: bytes = b"") -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, self._seal(result) + b"\n" + result)
