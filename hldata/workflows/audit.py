"""The `audit` command."""

import hashlib
import json
import sys
from typing import Any

import pandas as pd

from hldata.checks.findings import summarise
from hldata.checks.survey import survey
from hldata.files import PathArg, as_path, checksum, write_atomically
from hldata.outputs import AUDIT_SUMMARY, claimed, made_from, read_object, set_aside
from hldata.parallel import Workers
from hldata.release.identity import stable_id
from hldata.release.schema import PAGE
from hldata.release.sheet import as_text
from hldata.report.audit_page import audit_page
from hldata.settings import AuditSettings
from hldata.sources.detect import find_dataset
from hldata.sources.walk import printable

_PAIRS = "pairs.csv"


def _as_csv(pairs: pd.DataFrame) -> bytes:
    table = pairs.drop(columns=[name for name in pairs if str(name).endswith("_square")])
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(as_text, na_action="ignore")
    return table.to_csv(index=False, float_format="%.4f", lineterminator="\n").encode("utf-8-sig")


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
        table, page = _as_csv(pairs), audit_page(summary, pairs, items).encode()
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
