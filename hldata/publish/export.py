"""The `export` command."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hldata.errors import HldataError
from hldata.parallel import progress
from hldata.publish.card import CARD, Contents, dataset_card, is_as_written
from hldata.publish.croissant import CROISSANT, croissant
from hldata.publish.formats import COLUMNS, SAMPLES, WRITERS, Exported, row_schema
from hldata.release.folder import PathArg, as_paths, check_apart, check_unused, checksum, files_under, locked
from hldata.release.images import ROLES
from hldata.release.reader import Release
from hldata.release.rejections import rejected_samples
from hldata.release.schema import MANIFEST, SPLITS
from hldata.settings import ExportSettings
from hldata.sources.walk import printable

SUMS = "SHA256SUMS"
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


def _overview(release: Release, rejected: set[str]) -> pa.Table:
    """The few columns that the card counts, of the rows to export."""
    table = release.table(MANIFEST, ["id", "subject_id", "split", "kind", "reference_kind"])
    ids, places = (
        table["id"].to_pylist(),
        set(zip(table["subject_id"].to_pylist(), table["split"].to_pylist(), strict=True)),
    )
    sound_ids = len(set(ids)) == len(ids) and all(re.fullmatch(r"[\w-]+", each or "") for each in ids)
    if not sound_ids or len(dict(places)) < len(places) or any(split not in SPLITS for _, split in places):
        raise HldataError(f"The manifest of {release.path} has faulty ids or splits. Run hldata verify, and mend it.")
    return table.filter([each not in rejected for each in ids]) if rejected else table


def _write(release: Release, rejected: set[str], contents: Contents, folder: Path) -> None:
    """One part for each split. Where a reader expects every sample to have a target, the unlabelled lie apart."""

    def batches(chosen: pc.Expression) -> Iterator[pa.RecordBatch]:
        for batch in release.batches(MANIFEST, [*COLUMNS, *ROLES, *(f"{role}_sha256" for role in ROLES)]):
            yield from pa.table(batch).filter(chosen).to_batches()

    def samples(chosen: pc.Expression) -> Iterator[Exported]:
        for row in (row for batch in batches(chosen) for row in batch.to_pylist()):
            images = {role: release.read_checked(row[role], row[f"{role}_sha256"]) for role in ROLES if row[role]}
            yield Exported({name: row[name] for name in COLUMNS}, images)
            bar.update()

    kept, paired = ~pc.field("id").isin(pa.array(rejected, pa.string())), pc.field("target").is_valid()
    with progress("Exporting", contents.totals["samples"]) as bar:
        for split, counts in contents.counts.items():
            within = kept & (pc.field("split") == split)
            apart = {split: within & paired, f"unlabelled-{split}": within & ~paired}
            for name, chosen in (
                apart if counts["unlabelled"] and contents.format != "hf" else {split: within}
            ).items():
                WRITERS[contents.format](folder, name, samples(chosen))
    if contents.format != "hf":
        with pq.ParquetWriter(folder / SAMPLES, row_schema(), compression="zstd") as file:
            for batch in batches(kept):
                file.write_batch(batch.select(COLUMNS).cast(row_schema()))


def _listed(out: Path) -> dict[str, str]:
    lines = (out / SUMS).read_text(encoding="utf-8", errors="replace").splitlines() if (out / SUMS).exists() else []
    return {match[2]: match[1] for match in map(_OWN_LINE.fullmatch, lines) if match}


def _replace(out: Path, staging: Path, names: list[str]) -> list[str]:
    """Swap the earlier export's files for the staged ones, and touch no others. Returns notes."""
    earlier, notes = _listed(out), []
    edited = {
        out / CARD: lambda path: not is_as_written(path.read_bytes()),
        out / CROISSANT: lambda path: checksum(path) != earlier.get(CROISSANT),
    }
    for path in (path for path, is_edited in edited.items() if path.is_file() and is_edited(path)):
        kept = next(each for n in count(1) if not (each := path.with_stem(f"{path.stem}-edited-{n}")).exists())
        path.rename(kept)
        notes.append(f"Your edited {path.name} is kept as {kept.name}. Carry its changes over, then delete it.")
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
    settings, source, (folder,) = ExportSettings.parse(options), Release(release), as_paths(out)
    check_apart(folder, [source.path])
    if not {CARD, CROISSANT} <= _listed(folder).keys():
        check_unused(folder, (".git", ".gitattributes"))
    source.check_tables()
    table = _overview(source, rejected := rejected_samples(source))
    if not len(table):
        raise HldataError(f"{source.path} has no samples to export.")
    name = settings.name or printable(source.path.resolve().name)
    contents = Contents.of(name, settings.licence or source.info["licence"], settings.format, source, table)
    with locked(folder, tidy=True) as work:
        shutil.rmtree(staging := work / "staging", ignore_errors=True)
        staging.mkdir()
        _write(source, rejected, contents, staging)
        sums = {name: checksum(Path(entry)) for name, entry in files_under(staging)}
        for file, text in (
            (CARD, dataset_card(contents)),
            (CROISSANT, json.dumps(croissant(contents, sums), indent=2)),
        ):
            (staging / file).write_bytes(f"{text}\n".encode())
            sums[file] = checksum(staging / file)
        (staging / SUMS).write_bytes("".join(f"{digest}  {file}\n" for file, digest in sums.items()).encode())
        notes = _replace(folder, staging, list(sums))
    if rejected:
        notes.append(f"Left out, as rejected in decisions.csv: {len(rejected)}.")
    if not contents.licence:
        notes.append("No licence is stated. Give --licence before you publish.")
    return Export(folder, settings.format, len(table), contents.splits, len(sums) + 1, notes)
