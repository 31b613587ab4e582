"""The `export` command."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hldata.errors import HldataError
from hldata.files import PathArg, as_path, checksum, files_under
from hldata.outputs import EXPORT_SUMS, claimed, made_from, read_object, set_aside
from hldata.parallel import Workers, progress
from hldata.publish.card import CARD, Contents, dataset_card, is_as_written
from hldata.publish.croissant import CROISSANT, croissant
from hldata.publish.formats import COLUMNS, SAMPLES, WRITERS, Exported, row_schema
from hldata.release import lineage
from hldata.release.images import ROLES
from hldata.release.leaks import find_links, refuse_leaks, shown_in, with_sketches
from hldata.release.reader import Release
from hldata.release.schema import SPLITS
from hldata.release.selection import Selection
from hldata.settings import ExportSettings
from hldata.sources.walk import printable

SUMS = EXPORT_SUMS
_OWN_LINE = re.compile(
    r"([0-9a-f]{64})  (README\.md|croissant\.json|samples\.parquet|data/\w+-\d{5}\.parquet|[\w-]+-\d{6}\.tar"
    r"|[\w-]+/(?:input|target|mask)/[\w-]+\.png)"
)


@dataclass(frozen=True)
class Export:
    path: Path
    format: str
    samples: int
    splits: dict[str, int]
    files: int
    notes: list[str]


def _overview(usable: Selection) -> pa.Table:
    """The few columns that the card counts. Ids and splits become file names, so they are checked."""
    table, path = usable.table(["subject_id", "split", "kind", "reference_kind"]), usable.release.path
    ids = table["id"].to_pylist()
    sound_ids = len(set(ids)) == len(ids) and all(re.fullmatch(r"[\w-]+", each or "") for each in ids)
    if not sound_ids or not set(table["split"].to_pylist()) <= set(SPLITS):
        raise HldataError(f"The manifest of {path} has faulty ids or splits. Run hldata verify, and mend it.")
    if not len(table):
        raise HldataError(f"{path} has no samples to export.")
    return table


def _check_no_leak(usable: Selection) -> None:
    with Workers() as workers:
        shown = with_sketches(shown_in(usable.release, usable.rejected), workers)
        refuse_leaks(find_links(shown, workers), "Withdraw one of the two; hldata verify lists every leak.")


def _check_same_source(out: Path, release: Release, name: str) -> None:
    tables = [out / file for file in _listed(out) if file.endswith(".parquet")]
    rows = []
    for path in tables:
        with suppress(OSError, pa.ArrowException):  # An interrupted export may lack some.
            rows += pq.ParquetFile(path).read(lineage.COLUMNS).to_pylist()
    if rows:
        has_same_name = read_object(out / CROISSANT).get("name") == name
        made_from(out, release.path, same=lineage.Lineage(release).is_source_of(rows, by_name=has_same_name))


def _write(usable: Selection, contents: Contents, folder: Path) -> None:
    """One part for each split. Where a reader expects every sample to have a target, the unlabelled lie apart."""

    def batches(chosen: pc.Expression) -> Iterator[pa.RecordBatch]:
        for batch in usable.batches([*COLUMNS, *ROLES, *(f"{role}_sha256" for role in ROLES)]):
            yield from pa.table(batch).filter(chosen).to_batches()

    def samples(chosen: pc.Expression) -> Iterator[Exported]:
        for row in (row for batch in batches(chosen) for row in batch.to_pylist()):
            images = {
                role: usable.release.read_checked(row[role], row[f"{role}_sha256"]) for role in ROLES if row[role]
            }
            yield Exported({name: row[name] for name in COLUMNS}, images)
            bar.update()

    paired = pc.field("target").is_valid()
    with progress("Exporting", contents.totals["samples"]) as bar:
        for split, counts in contents.counts.items():
            within = pc.field("split") == split
            apart = {split: within & paired, f"unlabelled-{split}": within & ~paired}
            for name, chosen in (
                apart if counts["unlabelled"] and contents.format != "hf" else {split: within}
            ).items():
                WRITERS[contents.format](folder, name, samples(chosen))
    if contents.format != "hf":
        with pq.ParquetWriter(folder / SAMPLES, row_schema(), compression="zstd") as file:
            for batch in usable.batches(COLUMNS):
                file.write_batch(batch.select(COLUMNS).cast(row_schema()))


def _listed(out: Path) -> dict[str, str]:
    lines = (out / SUMS).read_text(encoding="utf-8", errors="replace").splitlines() if (out / SUMS).exists() else []
    return {match[2]: match[1] for match in map(_OWN_LINE.fullmatch, lines) if match}


def _replace(out: Path, staging: Path, names: list[str]) -> list[str]:
    """Swap the earlier export's files for the staged ones, and touch no others. Returns notes."""
    earlier = _listed(out)
    if mine := next((name for name in names if name not in earlier and (out / name).exists()), None):
        raise HldataError(f"{out / mine} is not from an earlier export, and would be replaced. Move it away.")
    edited = {
        out / CARD: lambda path: not is_as_written(path.read_bytes()),
        out / CROISSANT: lambda path: checksum(path) != earlier.get(CROISSANT),
    }
    notes = [set_aside(path) for path, is_edited in edited.items() if path.is_file() and is_edited(path)]
    for name in earlier:
        (out / name).unlink(missing_ok=True)
    for folder in {name.rpartition("/")[0] for name in earlier} - {""}:
        with suppress(OSError):
            (out / folder).rmdir()
            (out / folder).parent.rmdir()
    (staging / SUMS).replace(out / SUMS)  # First, so that it covers whatever an interruption leaves.
    for folder in {name.rpartition("/")[0] for name in names}:
        (out / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        (staging / name).replace(out / name)
    return notes


def export(release: PathArg, out: PathArg, **options: Any) -> Export:
    """Write a release to `out` for others to use, with a dataset card and Croissant metadata.

    `options` are the fields of `ExportSettings`. An earlier export in `out` is replaced once the new one is whole.
    """
    settings, source, folder = ExportSettings.parse(options), Release(release), as_path(out)
    with claimed(folder, "export", [source.path]) as work:
        source.check_tables()
        table = _overview(usable := Selection(source))
        _check_no_leak(usable)
        name = settings.name or printable(source.path.resolve().name)
        _check_same_source(folder, source, name)
        contents = Contents.of(name, settings.licence or source.header.licence, settings.format, source, table)
        shutil.rmtree(staging := work / "staging", ignore_errors=True)
        staging.mkdir()
        _write(usable, contents, staging)
        sums = {name: checksum(Path(entry)) for name, entry in files_under(staging)}
        for file, text in (
            (CARD, dataset_card(contents)),
            (CROISSANT, json.dumps(croissant(contents, sums), indent=2)),
        ):
            (staging / file).write_bytes(f"{text}\n".encode())
            sums[file] = checksum(staging / file)
        (staging / SUMS).write_bytes("".join(f"{digest}  {file}\n" for file, digest in sums.items()).encode())
        source.check_none_withdrawn()
        notes = _replace(folder, staging, list(sums))
    if usable.rejected:
        notes.append(f"Left out, as rejected in decisions.csv: {len(usable.rejected)}.")
    if not contents.licence:
        notes.append("No licence is stated. Give --licence before you publish.")
    return Export(folder, settings.format, len(table), contents.splits, len(sums) + 1, notes)
