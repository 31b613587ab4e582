"""The export formats. Each takes samples one at a time, and writes files under a folder."""

import io
import json
import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hldata.release.images import ROLES, Role
from hldata.release.schema import Sample, arrow_schema

SAMPLES, UNLABELLED = "samples.parquet", "unlabelled"
HUB_SPLITS = {"train": "train", "val": "validation", "test": "test"}
COLUMNS = [
    *("id", "scene_id", "subject_id", "split", "kind", "reference_kind", "source", "variant", "width", "height"),
    *("glare_area", "clipped_share", "blur_radius", "grade", "match", "tone", "parameters", "words"),
]
"""All that is published of a sample, beside its images and the user's own columns."""

SHARD_BYTES = 500 << 20
_GROUP_BYTES, _GROUP_ROWS = 32 << 20, 1000


@dataclass(frozen=True)
class Exported:
    """A sample's published columns, and its PNG files by role."""

    row: dict[str, Any]
    images: dict[Role, bytes]

    @property
    def size(self) -> int:
        return sum(map(len, self.images.values()))


def row_schema(own_columns: Iterable[str]) -> pa.Schema:
    """With the user's own columns last."""
    whole = arrow_schema(Sample)
    return pa.schema([*map(whole.field, COLUMNS), *((name, pa.string()) for name in own_columns)])


def write_table(path: Path, rows: Iterator[dict[str, Any]], schema: pa.Schema) -> None:
    with pq.ParquetWriter(path, schema, compression="zstd") as file:
        while group := list(islice(rows, _GROUP_ROWS)):
            file.write_table(pa.Table.from_pylist(group, schema))


def _runs(
    samples: Iterator[Exported], most_bytes: int, most_rows: float = float("inf")
) -> Iterator[Iterator[Exported]]:
    """The samples in runs that end at either limit. Finish each run before taking the next."""

    def run(first: Exported) -> Iterator[Exported]:
        size, rows = first.size, 1
        yield first
        while size < most_bytes and rows < most_rows and (sample := next(samples, None)):
            size, rows = size + sample.size, rows + 1
            yield sample

    return map(run, samples)


def write_hf(folder: Path, split: str, samples: Iterator[Exported], columns: pa.Schema) -> None:
    image = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    features = {"info": {"features": {role: {"_type": "Image"} for role in ROLES}}}
    fields = [*((role, image) for role in ROLES), *columns]
    schema = pa.schema(fields, {"huggingface": json.dumps(features)})
    (folder / "data").mkdir(exist_ok=True)
    for number, shard in enumerate(_runs(samples, SHARD_BYTES)):
        path = folder / "data" / f"{HUB_SPLITS[split]}-{number:05d}.parquet"
        packing = dict.fromkeys(("tone", "parameters"), "zstd")  # PNG is packed already.
        with pq.ParquetWriter(path, schema, compression=packing, use_dictionary=False, write_statistics=False) as file:
            for group in _runs(shard, _GROUP_BYTES, _GROUP_ROWS):
                rows = [
                    sample.row
                    | {role: {"bytes": data, "path": f"{sample.row['id']}.png"} for role, data in sample.images.items()}
                    for sample in group
                ]
                file.write_table(pa.Table.from_pylist(rows, schema))


def write_webdataset(folder: Path, split: str, samples: Iterator[Exported], _: pa.Schema) -> None:
    for number, shard in enumerate(_runs(samples, SHARD_BYTES)):
        with tarfile.open(folder / f"{split}-{number:06d}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for sample in shard:
                members = {f"{role}.png": data for role, data in sample.images.items()}
                for suffix, data in (members | {"json": json.dumps(sample.row).encode()}).items():
                    member = tarfile.TarInfo(f"{sample.row['id']}.{suffix}")
                    member.size = len(data)
                    tar.addfile(member, io.BytesIO(data))
                tar.members.clear()  # type: ignore[attr-defined]


def write_folders(folder: Path, split: str, samples: Iterator[Exported], columns: pa.Schema) -> None:
    """By `metadata.parquet`, Hugging Face pairs the files, where it would take the folders for classes."""

    def written(sample: Exported) -> dict[str, Any]:
        names = {role: f"{role}/{sample.row['id']}.png" for role in sample.images}
        for role, name in names.items():
            (folder / split / name).write_bytes(sample.images[role])
        return sample.row | {f"{role}_file_name": name for role, name in names.items()}

    first = next(samples)
    for role in first.images:
        (folder / split / role).mkdir(parents=True)
    schema = pa.schema([*((f"{role}_file_name", pa.string()) for role in first.images), *columns])
    write_table(folder / split / "metadata.parquet", map(written, chain([first], samples)), schema)


WRITERS: dict[str, Callable[[Path, str, Iterator[Exported], pa.Schema], None]] = {
    "hf": write_hf,
    "webdataset": write_webdataset,
    "folders": write_folders,
}
