"""Stream typed rows into a Parquet file."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hldata.release.schema import arrow_schema

_ROW_GROUP_BYTES = 8 << 20


class TableWriter:
    def __init__(self, path: Path, row: type) -> None:
        self._path, self._row = path, row
        self._lines = io.BytesIO()
        self._file: Any = None

    def close(self) -> None:
        self._flush()
        self._file.close()

    def take_back(self) -> Callable[[list[str] | None], Iterator[dict[str, Any]]]:
        """Start the table again. Returns what reads some or all columns of the rows that it had."""
        from pyarrow import parquet

        self.close()
        self._file, draft = None, self._path.replace(self._path.with_suffix(".draft"))

        def rows(columns: list[str] | None) -> Iterator[dict[str, Any]]:
            with parquet.ParquetFile(draft) as file:
                for batch in file.iter_batches(1024, columns=columns, use_threads=False):
                    yield from batch.to_pylist()

        return rows

    def abandon(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()

    def append(self, row: object) -> None:
        self._lines.write(json.dumps(row, default=vars).encode() + b"\n")
        if self._lines.tell() > _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        # Arrow's JSON reader converts rows without importing pandas, which takes longer than a small job.
        from pyarrow import json as arrow_json
        from pyarrow import parquet

        schema = arrow_schema(self._row)
        self._file = self._file or parquet.ParquetWriter(
            self._path, schema, compression="zstd", write_page_checksum=True
        )
        if self._lines.tell():
            self._lines.seek(0)
            options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
            whole = arrow_json.ReadOptions(use_threads=False, block_size=4 * _ROW_GROUP_BYTES)
            self._file.write_table(arrow_json.read_json(self._lines, whole, options).cast(schema))
        self._lines = io.BytesIO()
