"""Where things lie in a release's folder, and which folders may be written to."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from hldata.errors import HldataError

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


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}.part")
    partial.write_bytes(data)
    partial.replace(path)


def check_apart(out: Path, sources: Iterable[Path]) -> None:
    """Refuse an output folder that is, holds or lies in one of its sources."""
    if out.exists() and not out.is_dir():
        raise HldataError(f"--out {out} is a file. Name a new or empty folder.")
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(out.resolve()):
            raise HldataError(f"--out {out} overlaps {source}, which is only ever read. Name a folder outside it.")


def check_unused(out: Path, own: Iterable[str] = ()) -> None:
    """Refuse an output folder that holds anything but the names in `own`."""
    harmless = OS_LITTER | set(own)
    foreign = sorted(path.name for path in out.glob("*") if path.name.lower() not in harmless)
    if foreign:
        raise HldataError(f"--out {out} holds other files, such as {foreign[0]}. Name a new or empty folder.")
