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
from hldata.parallel import progress
from hldata.publish.card import CARD, Contents, dataset_card
from hldata.publish.croissant import CROISSANT, croissant
from hldata.publish.formats import COLUMNS, SAMPLES, WRITERS, Exported, row_schema
from hldata.release.decisions import Names, Sheet
from hldata.release.folder import PathArg, as_paths, check_apart, check_unused, checksum, files_under, locked
from hldata.release.images import ROLES
from hldata.release.reader import Release
from hldata.release.schema import LEDGER, MANIFEST, SPLITS
from hldata.settings import ExportSettings
from hldata.sources.walk import printable

SUMS = "SHA256SUMS"


@dataclass(frozen=True)
class Export:
    path: Path
    format: str
    samples: int
    splits: dict[str, int]
    files: int
    notes: list[str]


def _rejected(release: Release) -> set[str]:
    """The ids of samples that a review has rejected since the release was written, or whose reference it has."""
    sheet = Sheet(release.path)
    if not any(row.verdict == "reject" for row in sheet.rows()):
        return set()
    rows, files = list(release.rows(MANIFEST, ["id", "scene_id", "source_file"])), list(release.rows(LEDGER))
    names = [*map(release.review_name, rows), *(file["source_file"] for file in files)]
    struck = {name for name, said in sheet.verdicts(Names({n: n for n in names})).items() if said == "reject"}
    scenes = {file["scene_id"] for file in files if file["status"] == "reference" and file["source_file"] in struck}
    return {row["id"] for row in rows if release.review_name(row) in struck or row["scene_id"] in scenes}


def _write(release: Release, table: pa.Table, form: str, folder: Path) -> None:
    """One part for each split. Where a reader expects every sample to have a target, the unlabelled lie apart."""

    def samples(part: pa.Table) -> Iterator[Exported]:
        for batch in part.to_batches(256):
            for row in batch.to_pylist():
                images = {role: release.read_checked(row[role], row[f"{role}_sha256"]) for role in ROLES if row[role]}
                yield Exported({name: row[name] for name in COLUMNS}, images)
                bar.update()

    with progress("Exporting", len(table)) as bar:
        for split in SPLITS:
            within, paired = pc.field("split") == split, pc.field("target").is_valid()
            parts = (
                {split: within} if form == "hf" else {split: within & paired, f"unlabelled-{split}": within & ~paired}
            )
            for name, chosen in parts.items():
                if len(part := table.filter(chosen)):
                    WRITERS[form](folder, name, samples(part))
    if form != "hf":
        pq.write_table(table.select(COLUMNS).cast(row_schema()), folder / SAMPLES, compression="zstd")


def _listed(out: Path) -> dict[str, str]:
    lines = (out / SUMS).read_text(encoding="utf-8", errors="replace").splitlines() if (out / SUMS).exists() else []
    own = (re.fullmatch(r"([0-9a-f]{64})  ((?:[\w-]+/)*[\w-]+\.\w+)", line) for line in lines)
    return {match[2]: match[1] for match in own if match}


def _replace(out: Path, staging: Path, names: list[str]) -> list[str]:
    """Swap the earlier export's files for the staged ones, and touch no others. Returns notes."""
    earlier, notes = _listed(out), []
    if (out / CARD).is_file() and checksum(out / CARD) != earlier.get(CARD):
        kept = next(path for n in range(1, 10**6) if not (path := out / f"README-edited-{n}.md").exists())
        (out / CARD).rename(kept)
        notes.append(f"Your edited card is kept as {kept.name}. Carry its changes over, then delete it.")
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
    table, rejected = source.table(MANIFEST, [*COLUMNS, *ROLES, *(f"{r}_sha256" for r in ROLES)]), _rejected(source)
    ids = table["id"].to_pylist()
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]+", each or "") for each in ids):
        raise HldataError(f"The manifest of {source.path} has unusable ids. Run hldata verify, and get a sound copy.")
    if rejected:
        table = table.filter([each not in rejected for each in ids])
    if not len(table):
        raise HldataError(f"{source.path} has no samples to export.")
    name = settings.name or printable(source.path.resolve().name)
    contents = Contents.of(name, settings.licence or source.info["licence"], settings.format, source, table)
    with locked(folder, tidy=True) as work:
        shutil.rmtree(staging := work / "staging", ignore_errors=True)
        staging.mkdir()
        _write(source, table, settings.format, staging)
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
