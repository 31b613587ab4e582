"""May this command write to this folder? The one answer, for every command.

A folder belongs to the command that made it, which is told from its files. A command writes only to its own folder, or
to a new or empty one. Whether its own folder was made from the same source is for the command to say, with `made_from`.
"""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from hldata.errors import BusyError, HldataError
from hldata.files import OS_LITTER, WORK, write_atomically

LOCK = "lock"
UNFINISHED = "unfinished"
"""In the working folder, this file names the command that has begun an output which can't yet be told by its files."""
COMMITTED = "committed"
"""In the working folder, this folder holds a release's finished files while they are moved into place."""

RELEASE_INFO, RELEASE_FORMAT = "release.json", "hldata-release"
RUN_RECORD, RUN_FORMAT = "run.json", "hldata-run"
AUDIT_SUMMARY = "audit.json"
COMPARISON, COMPARISON_FORMAT = "comparison.json", "hldata-comparison"
EXPORT_SUMS = "SHA256SUMS"
DEMO_MARK = ".hldata-demo"

_NEVER_IN_THE_WAY = OS_LITTER | {".git", ".gitattributes", WORK}
_ONLY_ADDS = "restore"
"""This command replaces no file, so it may share a folder with the user's own."""


def current(root: Path, name: str) -> Path:
    """The newest whole copy of one of a release's top-level files."""
    committed = root / WORK / COMMITTED / name
    return committed if committed.exists() else root / name


def read_object(path: Path) -> dict[str, Any]:
    """A JSON file's object. Empty if the file is missing, or holds anything else."""
    try:
        found = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def _start_of(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(64)
    return b""


def _release_command(folder: Path) -> str | None:
    info = read_object(current(folder, RELEASE_INFO))
    return str(info.get("command")) if info.get("format") == RELEASE_FORMAT else None


def _is_run(folder: Path) -> bool:
    has_record = read_object(folder / RUN_RECORD).get("format") == RUN_FORMAT
    has_checkpoint = b'{"__metadata__":{"hldata"' in _start_of(folder / "checkpoint.safetensors")
    return has_record or has_checkpoint


def _is_export(folder: Path) -> bool:
    sums = folder / EXPORT_SUMS
    listed = re.findall(rb"^[0-9a-f]{64}  (\S+)", sums.read_bytes(), re.MULTILINE) if sums.is_file() else []
    return {b"README.md", b"croissant.json"} <= set(listed)


def owner_of(folder: Path) -> str | None:
    """The command that made a folder, or has begun to."""
    if command := _release_command(folder):
        return command
    if _is_run(folder):
        return "train-baseline"
    if _is_export(folder):
        return "export"
    if {"misalignment_px", "dark_channel"} <= read_object(folder / AUDIT_SUMMARY).keys():
        return "audit"
    if read_object(folder / COMPARISON).get("format") == COMPARISON_FORMAT:
        return "compare"
    if (folder / DEMO_MARK).exists():
        return "demo"
    return _start_of(folder / WORK / UNFINISHED).decode(errors="replace") or None


def check_output(out: Path, command: str, reads: Iterable[Path]) -> None:
    """Raise unless `command`, which reads `reads`, may write to `out`."""
    if out.exists() and not out.is_dir():
        raise HldataError(f"--out {out} is a file. Name a new or empty folder.")
    place = out.resolve()
    for source in reads:
        if place.is_relative_to(source.resolve()) or source.resolve().is_relative_to(place):
            raise HldataError(f"--out {out} overlaps {source}, which is only ever read. Name a folder outside it.")
    for parent in place.parents:
        if (parent / WORK).is_dir() and place.is_relative_to(parent / WORK):
            raise HldataError(f"--out {out} lies in the working folder of {parent}. Name a folder outside it.")
        with suppress(PermissionError):
            if _release_command(parent):
                raise HldataError(f"--out {out} lies in the release {parent}. Name a folder outside it.")
    owner = owner_of(out)
    if owner not in (None, command):
        raise HldataError(f"--out {out} was made by hldata {owner}. Name another folder.")
    if owner is None and (foreign := _in_the_way(out, command)):
        advice = "Name a new or empty folder."
        if (out / RELEASE_INFO).exists() or (out / "manifest.parquet").exists():
            advice = f"If it is a release, its {RELEASE_INFO} is missing or damaged: restore that from a backup."
        raise HldataError(f"--out {out} holds other files, such as {foreign[0]}. {advice}")


def _in_the_way(out: Path, command: str) -> list[str]:
    working = [f"{WORK}/{path.name}" for path in out.glob(f"{WORK}/*") if path.name != LOCK and path.suffix != ".part"]
    others = [path.name for path in out.glob("*") if path.name.lower() not in _NEVER_IN_THE_WAY]
    return sorted(working) if command == _ONLY_ADDS else sorted(others) + sorted(working)


def made_from(out: Path, source: object, *, same: bool) -> None:
    """Raise unless what `out` holds was made from `source` too."""
    if not same:
        raise HldataError(
            f"--out {out} was made from another source than {source}, and would be lost. "
            "Name another folder, or delete this one first."
        )


@contextmanager
def locked(out: Path) -> Iterator[Path]:
    """Keep other commands out of a folder. Gives its working folder. A failed write gets the folder's name."""
    (out / WORK).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / WORK / LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BusyError(f"Another hldata command is writing {out}. Wait until it has ended.") from None
    try:
        yield out / WORK
    except OSError as error:
        error.filename = error.filename or str(out)
        raise
    finally:
        lock.release()


@contextmanager
def claimed(out: Path, command: str, reads: Iterable[Path], *, keep_work: bool = False) -> Iterator[Path]:
    """Check and lock `out`, and give its working folder, which is removed afterwards unless `keep_work`."""
    check_output(out, command, reads)
    is_new, is_ours = not out.exists(), False
    try:
        with locked(out) as work:
            check_output(out, command, [])  # Another command may have come first.
            is_ours = True
            if owner_of(out) is None:
                write_atomically(work / UNFINISHED, command.encode())
            try:
                yield work
            finally:
                if not keep_work:
                    shutil.rmtree(work, ignore_errors=True)
    finally:
        if is_ours and not keep_work:
            with suppress(OSError):  # Windows deletes the lock only once it is released.
                (out / WORK).rmdir()
        if is_ours and is_new:
            with suppress(OSError):
                out.rmdir()


def set_aside(path: Path) -> str:
    """Keep a file that the user has edited under another name, and say so."""
    names = (path.with_stem(f"{path.stem}-edited-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    return f"Your edited {path.name} is kept as {kept.name}. Carry its changes over, then delete it."
