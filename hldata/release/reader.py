"""Open a release."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hldata.errors import HldataError, UnusableImageError, needs_extra
from hldata.files import WORK, PathArg, as_path, checksum
from hldata.imaging import Array, Pixels
from hldata.imaging.png import encode_png
from hldata.imaging.read import read_image
from hldata.outputs import UNFINISHED, current
from hldata.release.info import INFO, read_info
from hldata.release.schema import LEDGER, MANIFEST, OPTIONAL_COLUMNS, TABLES, arrow_schema

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from hldata.release.dataset import ReleaseDataset, Transform

_ESCAPING = re.compile(r"^/|[\\:\0]|(^|/)\.\.(/|$)")  # On any system.


@dataclass(frozen=True)
class Images:
    """A sample's 8-bit RGB images and its boolean glare mask. An unlabelled sample has only an input."""

    input: Pixels
    target: Pixels | None
    mask: Array | None

    def _repr_html_(self) -> str:
        from hldata.release.notebook import sample_html

        return sample_html(self)

    def _repr_png_(self) -> bytes:
        from hldata.release.notebook import sample_picture

        return encode_png(sample_picture(self))


def _completed(rows: Any, name: str, columns: list[str] | None) -> Any:
    """A table or batch, with nulls for the optional columns that were asked for and are lacking."""
    import pyarrow as pa

    for column in OPTIONAL_COLUMNS[name]:
        if column not in rows.schema.names and (columns is None or column in columns):
            field = arrow_schema(TABLES[name]).field(column)
            rows = rows.append_column(field, pa.nulls(len(rows), field.type))
    return rows


class Release:
    """A finished release. `release[3]` or `release[sample_id]` gives a sample's images."""

    def __init__(self, path: PathArg) -> None:
        self.path = as_path(path)
        header = read_info(self.path)
        if header is None:
            if not self.path.exists():
                raise HldataError(f"{self.path} does not exist. Name a folder written by hldata ingest or synth.")
            if (self.path / WORK / UNFINISHED).exists():
                raise HldataError(f"{self.path} is unfinished. Run the command that made it again.")
            raise HldataError(f"{self.path} is not a release: it has no valid {INFO}. Run hldata ingest or synth.")
        self.header = header
        self._inside: dict[str, bool] = {}

    @property
    def info(self) -> dict[str, Any]:
        """`release.json`, as plain data."""
        return self.header.plain()

    @cached_property
    def samples(self) -> "pd.DataFrame":
        """The manifest, with the columns of `scenes.csv`: one row per input image."""
        from hldata.release.facts import Facts, fact_columns, facts_in

        samples = Facts.of(self).applied_to_table(self.table(MANIFEST)).to_pandas()
        facts = list(map(facts_in, stored := samples.pop("facts")))
        for column in fact_columns(stored):
            samples[column] = [each.get(column) for each in facts]
        return samples

    @cached_property
    def _images(self) -> "pd.DataFrame":
        return self.table(MANIFEST, ["id", "input", "target", "mask"]).to_pandas()

    @cached_property
    def files(self) -> "pd.DataFrame":
        """The ledger: one row per file seen."""
        return self.table(LEDGER).to_pandas()

    def table(self, name: str, columns: list[str] | None = None) -> "pa.Table":
        with self._parquet(name) as file:
            return _completed(file.read(columns), name, columns)

    def batches(self, name: str, columns: list[str] | None = None) -> Iterator["pa.RecordBatch"]:
        """A table in pieces, of which only one is in memory."""
        with self._parquet(name) as file:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(1024, [group], columns, use_threads=False):
                    yield _completed(batch, name, columns)

    def rows(
        self, name: str, columns: list[str] | None = None, is_wanted: Callable[[str], bool] | None = None
    ) -> Iterator[dict[str, Any]]:
        """`is_wanted` chooses among a manifest's rows by their `id`."""
        for batch in self.batches(name, columns):
            with self._reading(name):
                wanted = list(map(is_wanted, batch["id"].to_pylist())) if is_wanted else []
                rows = (batch if all(wanted) else batch.filter(wanted)).to_pylist()
            yield from rows

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        import pyarrow as pa

        try:
            yield
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise HldataError(f"{self.path / name} is missing or damaged. Copy or make the release again.") from error

    @contextmanager
    def _parquet(self, name: str) -> Iterator[Any]:
        import pyarrow.parquet as pq

        with self._reading(name), pq.ParquetFile(current(self.path, name), page_checksum_verification=True) as file:
            required = set(arrow_schema(TABLES[name]).names) - set(OPTIONAL_COLUMNS[name])
            if lacking := required - set(file.schema_arrow.names):
                raise HldataError(f"{self.path / name} lacks the column {min(lacking)}. Get a sound copy.")
            yield file

    def locate(self, name: str) -> Path:
        """Where a path from the manifest lies. Neither it nor a link on its way may lead outside the release."""
        if not _ESCAPING.search(name):
            path, folder = self.path / name, name.rpartition("/")[0]
            if folder not in self._inside:
                self._inside[folder] = self._holds(path.parent)
            if self._inside[folder] and (not path.is_symlink() or self._holds(path)):
                return path
        raise HldataError(f"The manifest of {self.path} points outside it, to {name}. Get a sound copy.")

    def _holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.path.resolve())

    def check_tables(self) -> None:
        """Refuse to build on tables that have changed since they were written."""
        for name, expected in self.header.checksums.items():
            if name in TABLES and not ((path := current(self.path, name)).is_file() and checksum(path) == expected):
                raise HldataError(f"{self.path / name} is missing or has changed. Copy or make the release again.")

    def check_none_withdrawn(self) -> None:
        """Refuse to finish what was made from this release, if a subject was withdrawn since it was opened."""
        if Release(self.path).header.withdrawn != self.header.withdrawn:
            raise HldataError(f"A subject was withdrawn from {self.path} meanwhile. Run the command again.")

    def read_checked(self, name: str, expected: str) -> bytes:
        """A file's bytes, which must be those that the manifest describes."""
        path = self.locate(name)
        if not path.is_file() or hashlib.sha256(data := path.read_bytes()).hexdigest() != expected:
            raise HldataError(f"{path} is missing or has changed. Run hldata verify, and mend the release.")
        return data

    def dataset(
        self,
        split: str | None = None,
        transform: "Transform | None" = None,
        *,
        labelled: bool = True,
        where: Mapping[str, Any] | None = None,
    ) -> "ReleaseDataset":
        """A torch `Dataset` of one split's pairs, or all; or of the unlabelled shots. Rejected samples are left out.

        An item is a dict of `id` and the 8-bit arrays `input`, `target` and `mask`, which `transform` may replace.
        Those three, if still arrays, then become float tensors, channels first, from 0 to 1. An item also has the
        columns of `scenes.csv`. `where` keeps the samples that have these values, as in `{"setting": "outdoor"}`.
        """
        with needs_extra("train"):
            from hldata.release.dataset import ReleaseDataset
        return ReleaseDataset(self, split, transform, labelled, where)

    def image(self, name: str) -> Pixels:
        """The image at a path from the manifest."""
        path = self.locate(name)
        try:
            return read_image(path)
        except UnusableImageError as error:
            raise HldataError(f"{path}: {error}") from error

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {sample_id: position for position, sample_id in enumerate(self._images["id"])}

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, key: int | str) -> Images:
        row = self._images.iloc[self._positions[key] if isinstance(key, str) else key]
        target, mask = (self.image(name) if isinstance(name, str) else None for name in (row["target"], row["mask"]))
        return Images(self.image(row["input"]), target, None if mask is None else mask[..., 0] > 127)

    def __iter__(self) -> Iterator[Images]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        return f"Release({str(self.path)!r})"

    def _repr_html_(self) -> str:
        from hldata.release.notebook import release_html

        return release_html(self)


def open(path: PathArg) -> Release:
    """Open a release. Raises `HldataError` if the folder is not one, is unfinished or is too new."""
    return Release(path)
