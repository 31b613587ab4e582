"""List the files under a source, in an order that does not depend on the file system."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hldata.errors import HldataError
from hldata.files import OS_LITTER, WORK, printable
from hldata.imaging.read import IMAGE_SUFFIXES
from hldata.release.schema import FileRecord

_SYSTEM_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin", "system volume information"})


@dataclass(frozen=True)
class File:
    """`name` is the POSIX path that a release records, and `source` the name of the folder that was given."""

    path: Path
    name: str
    source: str = ""

    @property
    def is_hidden(self) -> bool:
        parts = self.name.lower().split("/")
        return parts[-1] in OS_LITTER or any(part.startswith(".") or part in _SYSTEM_FOLDERS for part in parts)

    @property
    def is_image(self) -> bool:
        return self.path.suffix.lower() in IMAGE_SUFFIXES and not self.is_hidden

    @property
    def stem(self) -> str:
        """`name` without its image suffixes: `a/1.jpg.bmp` is `a/1`."""
        name = PurePosixPath(self.name)
        while name.suffix.lower() in IMAGE_SUFFIXES:
            name = name.with_suffix("")
        return str(name)

    def skipped(self) -> FileRecord:
        reason, message = ("hidden", "A hidden or system file.") if self.is_hidden else ("not_image", "Not a photo.")
        return FileRecord(source_file=self.name, status="skipped", reason=reason, message=message)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `2` before `10`."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name.lower()))], name


def folder_of(source: Path) -> Path:
    """The folder that a source is, or lies in. It names the source, since a file's name is not published."""
    return source.resolve().parent if source.is_file() else source.resolve()


def walk(source: Path, prefix: str = "") -> list[File]:
    """Every file under `source`, or `source` itself. Links to folders are followed, once each."""
    if source.is_file():
        return [File(source.absolute(), printable(prefix + source.name), printable(folder_of(source).name))]
    if not source.is_dir():
        raise HldataError(f"{source} does not exist. Check the path.")

    def refuse(error: OSError) -> None:
        if Path(error.filename).name.lower() not in _SYSTEM_FOLDERS and not Path(error.filename).name.startswith("."):
            raise HldataError(f"{error.filename} can't be listed ({error.strerror}). Check its permissions.")

    files, visited, label, source = [], set(), printable(source.resolve().name), source.absolute()
    for top, folders, names in os.walk(source, onerror=refuse, followlinks=True):
        folder = Path(top)
        if folder.resolve() in visited:
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders[:] = sorted(name for name in folders if name != WORK)
        inside = "".join(f"{part}/" for part in folder.relative_to(source).parts)
        files += [
            File(path, printable(prefix + inside + name), label)
            for name in names
            if not (path := folder / name).is_fifo()
        ]
    return sorted(files, key=lambda file: natural_key(file.name))


def walk_all(sources: list[Path], *, may_be_empty: bool = False) -> list[File]:
    """The files of several sources, each under the shortest prefix that tells it from the others."""
    if not sources:
        raise HldataError("No source was given. Name a folder of photos.")
    folders = [folder_of(source) for source in sources]
    distinct = set(folders)
    depth = 0 if len(distinct) == 1 else 1
    while depth and len({folder.parts[-depth:] for folder in distinct}) < len(distinct):
        depth += 1
    found: dict[Path, File] = {}
    for source, folder in zip(sources, folders, strict=True):
        parts = [part for part in folder.parts[-depth:] if part != folder.anchor] if depth else []
        files = walk(source, "".join(f"{part}/" for part in parts))
        if not may_be_empty and not any(file.is_image for file in files):
            raise HldataError(f"{source} holds no photos. Name a folder with JPEG, HEIC, PNG, TIFF or raw files.")
        for file in files:
            found.setdefault(file.path.absolute(), file)
    return list(found.values())
