"""Replace an earlier export's files, and no others."""

import re
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hldata.errors import HldataError
from hldata.files import checksum
from hldata.outputs import EXPORT_SUMS, made_from, read_object, set_aside
from hldata.publish.card import CARD, EXAMPLES, is_as_written
from hldata.publish.croissant import CROISSANT
from hldata.release import lineage
from hldata.release.collection import Collection

_OWN_LINE = re.compile(
    r"([0-9a-f]{64})  (README\.md|examples\.jpg|croissant\.json|samples\.parquet|data/\w+-\d{5}\.parquet"
    r"|[\w-]+-\d{6}\.tar|[\w-]+/metadata\.parquet|[\w-]+/(?:input|target|mask)/[\w-]+\.png)"
)


def _listed(out: Path) -> dict[str, str]:
    sums = out / EXPORT_SUMS
    lines = sums.read_text(encoding="utf-8", errors="replace").splitlines() if sums.exists() else []
    return {match[2]: match[1] for match in map(_OWN_LINE.fullmatch, lines) if match}


def check_same_source(out: Path, collection: Collection, name: str) -> None:
    rows = []
    for path in (out / file for file in _listed(out) if file.endswith(".parquet")):
        with suppress(OSError, pa.ArrowException):  # An interrupted export may lack some.
            rows += pq.ParquetFile(path).read(lineage.COLUMNS).to_pylist()
    if rows:
        has_same_name = read_object(out / CROISSANT).get("name") == name
        same = collection.is_source_of(rows, set(collection.parts) if has_same_name else set())
        made_from(out, ", ".join(str(release.path) for release in collection.releases), same=same)


def replace_export(out: Path, staging: Path, names: list[str]) -> list[str]:
    """Swap the earlier export's files for the staged ones. Returns notes."""
    earlier = _listed(out)
    if mine := next((name for name in names if name not in earlier and (out / name).exists()), None):
        raise HldataError(f"{out / mine} is not from an earlier export, and would be replaced. Move it away.")

    def is_edited(path: Path) -> bool:
        return not is_as_written(path.read_bytes()) if path.name == CARD else checksum(path) != earlier.get(path.name)

    editable = (out / name for name in (CARD, CROISSANT, EXAMPLES))
    notes = [set_aside(path) for path in editable if path.is_file() and is_edited(path)]
    for name in earlier:
        (out / name).unlink(missing_ok=True)
    for folder in {name.rpartition("/")[0] for name in earlier} - {""}:
        with suppress(OSError):
            (out / folder).rmdir()
            if "/" in folder:
                (out / folder).parent.rmdir()
    (staging / EXPORT_SUMS).replace(out / EXPORT_SUMS)  # First, so that it covers whatever an interruption leaves.
    for folder in {name.rpartition("/")[0] for name in names}:
        (out / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        (staging / name).replace(out / name)
    return notes
