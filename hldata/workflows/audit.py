"""The `audit` command."""

import hashlib
import json
import sys
from dataclasses import asdict, replace
from typing import Any

from hldata.checks.findings import summarise
from hldata.checks.survey import survey
from hldata.files import PathArg, as_path, checksum, write_atomically
from hldata.outputs import AUDIT_SUMMARY, claimed, made_from, read_object, set_aside
from hldata.parallel import Workers
from hldata.publish import personal_data
from hldata.release.collection import Collection
from hldata.release.identity import stable_id
from hldata.release.reader import Release
from hldata.release.schema import PAGE
from hldata.report.audit_page import audit_page
from hldata.report.spreadsheet import as_csv
from hldata.settings import AuditSettings
from hldata.sources.detect import find_dataset
from hldata.sources.walk import printable

_PAIRS = "pairs.csv"


def _personal_data(release: Release | None, measured: set[str] | None) -> dict[str, Any] | None:
    """Of a release's photographed subjects, or of those that were `measured`. None if there are none."""
    if release is None:
        return None
    collection = Collection([release.path])
    collection.keep({row["id"] for row in collection.rows if measured is None or row["subject_id"] in measured})
    search = personal_data.search(collection)
    exposed = [replace(each, release=printable(release.path.resolve().name)) for each in search.exposed]
    notes = [f"Personal data: {each}." for each in exposed] + [personal_data.ADVICE] * bool(exposed)
    notes += [personal_data.NOT_SEARCHED] * search.is_incomplete
    return asdict(replace(search, exposed=exposed)) | {"notes": notes} if search.subjects else None


def audit(source: PathArg, out: PathArg | None = None, **options: Any) -> dict[str, Any]:
    """Measure the pairs of a release, or of a dataset as it lies. Returns the figures, and `out`.

    Writes them, a row for each pair and a page to `out`: by default `NAME-audit`, in the working folder.
    `options` are the fields of `AuditSettings`.
    """
    settings, root = AuditSettings.parse(options), as_path(source)
    folder = as_path(out or f"{root.resolve().name}-audit")
    dataset = find_dataset(root, settings.layout, every_kind=True)
    with claimed(folder, "audit", [root]) as work:
        earlier = read_object(folder / AUDIT_SUMMARY)
        identity = {"source": printable(root.resolve().name), "source_id": stable_id(root.resolve())}
        made_from(folder, root, same=all(earlier.get(key, value) == value for key, value in identity.items()))
        with Workers(settings.workers) as workers:
            pairs, items = survey(root, dataset, settings.count, workers)
        unpaired = sum(file.status == "rejected" for file in dataset.unused)
        summary: dict[str, Any] = identity | {"layout": dataset.layout, "unpaired": unpaired} | summarise(pairs)
        summary["personal_data"] = _personal_data(dataset.release, set(pairs["subject"]) if settings.count else None)
        table = as_csv(pairs.drop(columns=[name for name in pairs if str(name).endswith("_square")]), 4)
        page = audit_page(summary, pairs, items, dataset.release).encode()
        summary["pairs_sha256"] = hashlib.sha256(table).hexdigest()
        if (folder / _PAIRS).exists() and checksum(folder / _PAIRS) not in (
            earlier.get("pairs_sha256"),
            summary["pairs_sha256"],
        ):
            print(set_aside(folder / _PAIRS), file=sys.stderr)
        (folder / _PAIRS).unlink(missing_ok=True)  # So that an interruption leaves no table that looks edited.
        for name, data in ((AUDIT_SUMMARY, json.dumps(summary, indent=2).encode()), (_PAIRS, table), (PAGE, page)):
            write_atomically(folder / name, data, work)
    return summary | {"out": folder}
