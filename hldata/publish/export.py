"""The `export` command."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from hldata.errors import HldataError
from hldata.files import PathArg, as_path, as_paths, checksum, files_under
from hldata.outputs import EXPORT_SUMS, claimed
from hldata.parallel import progress
from hldata.publish import personal_data
from hldata.publish.about import About
from hldata.publish.baseline import baseline_scores
from hldata.publish.card import CARD, EXAMPLES, dataset_card
from hldata.publish.contents import Contents
from hldata.publish.croissant import CROISSANT, croissant
from hldata.publish.formats import COLUMNS, SAMPLES, UNLABELLED, WRITERS, Exported, row_schema, write_table
from hldata.publish.replacing import check_same_source, replace_export
from hldata.release.collection import Collection
from hldata.release.display import contact_sheet
from hldata.release.filters import flat
from hldata.release.images import ROLES
from hldata.release.licences import check_licence
from hldata.release.schema import SPLITS
from hldata.settings import ExportSettings


@dataclass(frozen=True)
class Export:
    """`unstated` are the keys of the card's file that a reviewer would miss."""

    path: Path
    format: str
    samples: int
    splits: dict[str, int]
    files: int
    notes: list[str]
    unstated: list[str]


def _check_samples(collection: Collection) -> None:
    """Ids and splits become file names."""
    for row in collection.rows:
        if not re.fullmatch(r"[\w-]+", row["id"] or "") or row["split"] not in SPLITS:
            path = collection.parts[row["release"]].release.path
            raise HldataError(f"The manifest of {path} has faulty ids or splits. Run hldata verify, and mend it.")
    if not collection.rows:
        raise HldataError(f"{', '.join(str(each.path) for each in collection.releases)} has no samples to export.")


def _contents(collection: Collection, settings: ExportSettings, out: Path) -> Contents:
    """Raises for whatever must not be published, with the quick checks first."""
    about = About.read(as_path(settings.card)) if settings.card else About()
    name = settings.name or about.name or " + ".join(collection.parts)
    licence, sources = settings.licence or about.licence or collection.licence, collection.sources()
    _check_samples(collection)
    check_licence(licence, sources)
    collection.refuse_leaks()
    check_same_source(out, collection, name)
    search = personal_data.search(collection)
    if search.exposed:
        subjects = "".join(f"\n  {each}" for each in search.exposed)
        raise HldataError(
            f"These subjects may hold personal data, so nothing is exported:{subjects}\n{personal_data.ADVICE}"
        )
    baseline = baseline_scores(as_path(settings.run), collection, settings) if settings.run else None
    return Contents(
        name,
        licence,
        settings.format,
        about,
        collection.rows,
        settings.where,
        sources,
        collection.origins(),
        search,
        baseline,
    )


def _write_samples(collection: Collection, contents: Contents, folder: Path) -> None:
    """One part for each split. Where a reader expects every sample to have a target, the unlabelled lie apart."""
    schema, parts = row_schema(contents.own_columns), dict[str, set[str]]()
    columns = [*COLUMNS, "facts", *ROLES, *(f"{role}_sha256" for role in ROLES)]

    def published(row: dict[str, Any]) -> dict[str, Any]:
        whole = flat(row)
        return {name: whole.get(name) for name in schema.names}

    def samples(ids: set[str]) -> Iterator[Exported]:
        for name, row in collection.samples(columns, ids):
            read = collection.parts[name].release.read_checked
            yield Exported(
                published(row), {role: read(row[role], row[f"{role}_sha256"]) for role in ROLES if row[role]}
            )
            bar.update()

    for row in collection.rows:
        lies_apart = not row["reference_kind"] and contents.format != "hf"
        parts.setdefault(f"{UNLABELLED}-{row['split']}" if lies_apart else row["split"], set()).add(row["id"])
    with progress("Exporting", len(collection.rows)) as bar:
        for part, ids in parts.items():
            WRITERS[contents.format](folder, part, samples(ids), schema)
    if contents.format != "hf":
        write_table(folder / SAMPLES, (published(row) for _, row in collection.samples(columns)), schema)


def _write_examples(collection: Collection, contents: Contents, folder: Path) -> None:
    ids, pictures = [row["id"] for row in contents.examples], {}
    for name, row in collection.samples(list(ROLES), set(ids)):
        pictures[row["id"]] = [collection.parts[name].release.image(row[role]) for role in ROLES if row[role]]
    Image.fromarray(contact_sheet(map(pictures.__getitem__, ids))).save(folder / EXAMPLES, quality=90)


def _stage(collection: Collection, contents: Contents, staging: Path) -> list[str]:
    """Write the whole export. Returns the files that its `EXPORT_SUMS` lists."""
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    _write_samples(collection, contents, staging)
    _write_examples(collection, contents, staging)
    sums = {name: checksum(Path(entry)) for name, entry in files_under(staging)}
    for file, text in ((CARD, dataset_card(contents)), (CROISSANT, json.dumps(croissant(contents, sums), indent=2))):
        (staging / file).write_bytes(f"{text}\n".encode())
        sums[file] = checksum(staging / file)
    (staging / EXPORT_SUMS).write_bytes("".join(f"{digest}  {file}\n" for file, digest in sums.items()).encode())
    return list(sums)


def export(release: PathArg | Iterable[PathArg], out: PathArg, **options: Any) -> Export:
    """Write one release or several to `out` for others to use, with a dataset card and Croissant metadata.

    `options` are the fields of `ExportSettings`. An earlier export in `out` is replaced once the new one is whole.
    """
    settings, paths, folder = ExportSettings.parse(options), as_paths(release), as_path(out)
    collection = Collection(paths, settings.where)
    with claimed(folder, "export", [*paths, *filter(None, [settings.run])]) as work:
        contents = _contents(collection, settings, folder)
        files = _stage(collection, contents, work / "staging")
        collection.check_none_withdrawn()
        notes = replace_export(folder, work / "staging", files)
    if rejected := sum(len(part.rejected) for part in collection.parts.values()):
        notes.append(f"Left out, as rejected in decisions.csv: {rejected}.")
    if contents.search.is_incomplete:
        notes.append(personal_data.NOT_SEARCHED)
    if not contents.licence:
        notes.append("No licence is stated. Give --licence before you publish.")
    unstated = contents.about.unstated(has_photographs=bool(contents.search.subjects))
    return Export(folder, settings.format, len(collection.rows), contents.splits, len(files) + 1, notes, unstated)
