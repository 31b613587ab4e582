"""Open a release."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hldata.errors import HldataError, UnusableImageError
from hldata.imaging import Array, Pixels
from hldata.imaging.read import read_image
from hldata.release.folder import WORK, PathArg, current
from hldata.release.schema import FORMAT, FORMAT_VERSION, INFO, LEDGER, MANIFEST

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


@dataclass(frozen=True)
class Images:
    """A sample's 8-bit RGB images and its boolean glare mask. An unlabelled sample has only an input."""

    input: Pixels
    target: Pixels | None
    mask: Array | None


def read_info(root: Path) -> dict[str, Any] | None:
    """`release.json`, or None if the folder has none of ours."""
    try:
        info = json.loads(current(root, INFO).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(info, dict) or info.get("format") != FORMAT:
        return None
    if info["format_version"] > FORMAT_VERSION:
        raise HldataError(
            f"{root} has format version {info['format_version']}, and this hldata reads up to {FORMAT_VERSION}. "
            "Upgrade hldata."
        )
    return info


class Release:
    """A finished release. `release[3]` or `release[sample_id]` gives a sample's images."""

    def __init__(self, path: PathArg) -> None:
        self.path = Path(path).expanduser()
        info = read_info(self.path)
        if info is None:
            if not self.path.exists():
                raise HldataError(f"{self.path} does not exist. Name a folder written by hldata ingest or synth.")
            if (self.path / WORK).is_dir():
                raise HldataError(f"{self.path} is an unfinished release. Run the command that made it again.")
            raise HldataError(f"{self.path} is not a release: it has no valid {INFO}. Run hldata ingest or synth.")
        self.info = info

    @cached_property
    def samples(self) -> "pd.DataFrame":
        """The manifest: one row per input image."""
        return self.table(MANIFEST).to_pandas()

    @cached_property
    def files(self) -> "pd.DataFrame":
        """The ledger: one row per file seen."""
        return self.table(LEDGER).to_pandas()

    def table(self, name: str, columns: list[str] | None = None) -> "pa.Table":
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(current(self.path, name)) as file:
                return file.read(columns)
        except (OSError, pa.ArrowException) as error:
            raise HldataError(f"{self.path / name} is missing or damaged. Copy or make the release again.") from error

    def locate(self, name: str) -> Path:
        """Where a path from the manifest lies."""
        if Path(name).anchor or ".." in Path(name).parts:
            raise HldataError(f"The manifest of {self.path} points outside it, to {name}. Get a sound copy.")
        return self.path / name

    def image(self, name: str) -> Pixels:
        """The image at a path from the manifest."""
        path = self.locate(name)
        try:
            return read_image(path)
        except UnusableImageError as error:
            raise HldataError(f"{path}: {error}") from error

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {sample_id: position for position, sample_id in enumerate(self.samples["id"])}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, key: int | str) -> Images:
        row = self.samples.iloc[self._positions[key] if isinstance(key, str) else key]
        target, mask = (self.image(name) if isinstance(name, str) else None for name in (row["target"], row["mask"]))
        return Images(self.image(row["input"]), target, None if mask is None else mask[..., 0] > 127)

    def __iter__(self) -> Iterator[Images]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        return f"Release({str(self.path)!r})"


def open(path: PathArg) -> Release:
    """Open a release. Raises `HldataError` if the folder is not one, is unfinished or is too new."""
    return Release(path)
