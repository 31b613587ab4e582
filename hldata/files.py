"""Paths, checksums and atomic writes."""

import errno
import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from hldata.errors import HldataError

PathArg: TypeAlias = str | os.PathLike[str]

WORK = ".hldata"
"""The folder in which a command keeps its lock and working files, inside the folder that it writes."""
OS_LITTER = frozenset({".ds_store", "thumbs.db", "desktop.ini"})


def as_path(given: PathArg) -> Path:
    path = Path(given).expanduser()
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise HldataError(f"{path} is, or lies under, a link that leads back to itself. Mend the link.") from error
    return path


def as_paths(given: PathArg | Iterable[PathArg]) -> list[Path]:
    """One path or several, each once."""
    paths = map(as_path, [given] if isinstance(given, str | os.PathLike) else given)
    return list({path.resolve(): path for path in paths}.values())


def printable(name: str) -> str:
    """A file name as valid Unicode, whatever bytes it has on disk."""
    return os.fsencode(name).decode(errors="backslashreplace")


def checksum(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_under(root: Path | str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every file and link, with its POSIX path from `root`, in order of name. Working folders are left out."""
    with os.scandir(root) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name, entry
        elif entry.name != WORK:
            yield from files_under(entry.path, f"{prefix}{entry.name}/")


def write_atomically(path: Path, data: bytes, scratch: Path | None = None) -> None:
    """The unfinished file lies in `scratch`, or else beside `path`."""
    partial = (scratch or path.parent) / f"{path.name[-80:]}.{secrets.randbits(48)}.part"
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError):
            error.filename = str(path)
        raise
