"""The `restore` command."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from hldata.baseline.model import Model
from hldata.errors import HldataError, UnusableImageError
from hldata.files import PathArg, as_path, as_paths, write_atomically
from hldata.imaging.png import encode_png
from hldata.imaging.read import read_image
from hldata.outputs import claimed
from hldata.parallel import progress
from hldata.parallel.threads import in_threads
from hldata.settings import DeviceSettings
from hldata.sources.walk import File, walk_all


@dataclass
class Restored:
    """By source file: where its output went, or why it has none."""

    written: dict[str, Path] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)


def _output_names(photos: list[File]) -> list[str]:
    """`<stem>.png`. Photos that share a stem, in any letter case, keep their suffix too: `a.jpg.png`."""
    stems = [str(PurePosixPath(photo.name).with_suffix("")) for photo in photos]
    counts = Counter(stem.casefold() for stem in stems)
    taken, names = {stem for stem, count in counts.items() if count == 1}, []
    for photo, stem in zip(photos, stems, strict=True):
        if counts[stem.casefold()] > 1:
            stem = photo.name
            while stem.casefold() in taken:
                stem += "_"
            taken.add(stem.casefold())
        names.append(f"{stem}.png")
    return names


def _restored_png(model: Model, photo: File) -> bytes | UnusableImageError:
    try:
        return encode_png(model(read_image(photo.path)))
    except UnusableImageError as error:
        return error


def restore(photos: PathArg | Iterable[PathArg], run: PathArg, out: PathArg, **options: Any) -> Restored:
    """Restore photos, or folders of them, with the network in `run`. Writes PNG files under `out`.

    Subfolders are mirrored, and a file that is already there is never replaced by a different one.
    """
    settings, sources, folder = DeviceSettings.parse(options), as_paths(photos), as_path(out)
    files = [file for file in walk_all(sources) if file.is_image]
    model, result = Model.load(as_path(run), settings.device), Restored()
    folders = [source for source in sources if source.is_dir()]
    with claimed(folder, "restore", folders) as scratch, progress("Restoring", len(files)) as bar:
        outputs = in_threads(partial(_restored_png, model), files)
        for file, name, data in zip(files, _output_names(files), outputs, strict=True):
            if isinstance(data, UnusableImageError):
                result.failed[file.name] = str(data)
            else:
                path = folder / name
                while path.exists() and path.read_bytes() != data:
                    path = path.with_stem(path.stem + "_")
                path.parent.mkdir(parents=True, exist_ok=True)
                if not path.exists():
                    write_atomically(path, data, scratch)
                result.written[file.name] = path
            bar.update()
    if not result.written:
        raise HldataError(f"No photo could be read. For example, {files[0].name}: {result.failed[files[0].name]}")
    return result
