"""Where things lie in a release's folder, and which folders may be written to."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import filelock

from hldata.errors import BusyError, HldataError

PathArg: TypeAlias = str | os.PathLike[str]

WORK = ".hldata"
"""The writer's own folder. Without `release.json` beside it, it marks an unfinished release."""
COMMITTED = f"{WORK}/committed"
"""Finished tables that are being moved into place, and already count."""
OS_LITTER = frozenset({".ds_store", "thumbs.db", "desktop.ini"})


def as_paths(paths: PathArg | Iterable[PathArg]) -> list[Path]:
    """One path or several, each once."""
    given = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    return list({path.resolve(): path for path in given}.values())


def current(root: Path, name: str) -> Path:
    """The newest whole copy of one of a release's top-level files."""
    committed = root / COMMITTED / name
    return committed if committed.exists() else root / name


def checksum(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        digest = hashlib.sha256()
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def files_under(root: Path | str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every file and link, with its POSIX path from `root`, in order of name. The writer's folder is left out."""
    with os.scandir(root) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name, entry
        elif entry.name != WORK:
            yield from files_under(entry.path, f"{prefix}{entry.name}/")


def stamp(files: Iterable[tuple[str, Path | os.DirEntry[str]]]) -> str:
    """A digest of these files' names, sizes and times, which any change to them changes."""
    digest = hashlib.sha256()
    for name, file in files:
        try:
            status = file.stat()
        except OSError:
            continue
        digest.update(repr((name, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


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


@contextmanager
def locked(out: Path, *, tidy: bool = False) -> Iterator[Path]:
    """Keep other commands out of a folder. Gives the writer's own folder in it, which `tidy` removes afterwards."""
    fresh = not out.exists()
    (out / WORK).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / WORK / "lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BusyError(f"Another hldata command is writing {out}. Wait for it, or name another --out.") from None
    try:
        for unfinished in (out / WORK).glob("*.part"):
            unfinished.unlink()
        yield out / WORK
    finally:
        if tidy:
            shutil.rmtree(out / WORK, ignore_errors=True)
        lock.release()
        if tidy and os.name == "nt":  # Where a held lock can't be deleted.
            shutil.rmtree(out / WORK, ignore_errors=True)
        if tidy and fresh and not any(out.iterdir()):
            out.rmdir()


def check_apart(out: Path, sources: Iterable[Path]) -> None:
    """Refuse an output folder that is, holds or lies in one of its sources."""
    if out.exists() and not out.is_dir():
        raise HldataError(f"--out {out} is a file. Name a new or empty folder.")
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(out.resolve()):
            raise HldataError(f"--out {out} overlaps {source}, which is only ever read. Name a folder outside it.")


def check_unused(out: Path, own: Iterable[str] = ()) -> None:
    """Refuse an output folder that holds anything but the names in `own`, and the writer's own folder."""
    harmless = {*OS_LITTER, WORK, *own}
    foreign = sorted(path.name for path in out.glob("*") if path.name.lower() not in harmless)
    if foreign:
        raise HldataError(f"--out {out} holds other files, such as {foreign[0]}. Name a new or empty folder.")
