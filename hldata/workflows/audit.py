"""The `audit` command."""

import json
from pathlib import Path
from typing import Any

from hldata.checks.findings import summarise
from hldata.checks.survey import survey
from hldata.parallel import Workers
from hldata.release.decisions import as_text
from hldata.release.folder import PathArg, as_paths, check_apart, check_unused, locked, write_atomically
from hldata.release.schema import PAGE
from hldata.report.audit_page import audit_page
from hldata.settings import AuditSettings
from hldata.sources.detect import find_dataset
from hldata.sources.walk import printable

_SUMMARY, _PAIRS = "audit.json", "pairs.csv"


def audit(source: PathArg, out: PathArg | None = None, **options: Any) -> dict[str, Any]:
    """Measure the pairs of a release, or of a dataset as it lies. Returns the figures, and `out`.

    Writes them, a row for each pair and a page to `out`: by default `NAME-audit`, in the working folder.
    `options` are the fields of `AuditSettings`.
    """
    settings, (root,) = AuditSettings.parse(options), as_paths(source)
    (folder,) = as_paths(out or Path(f"{root.resolve().name}-audit"))
    dataset = find_dataset(root, settings.layout, every_kind=True)
    check_apart(folder, [root])
    if not (folder / _SUMMARY).exists():
        check_unused(folder)
    with Workers(settings.workers) as workers:
        pairs, items = survey(root, dataset, settings.count, workers)
    unpaired = sum(file.status == "rejected" for file in dataset.unused)
    summary = {"source": printable(root.resolve().name), "layout": dataset.layout, "unpaired": unpaired}
    summary |= summarise(pairs)
    table = pairs.drop(columns=[name for name in pairs if str(name).endswith("_square")])
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(as_text, na_action="ignore")
    files = {
        _SUMMARY: json.dumps(summary, indent=2).encode(),
        _PAIRS: table.to_csv(index=False, float_format="%.4f", lineterminator="\n").encode("utf-8-sig"),
        PAGE: audit_page(summary, pairs, items).encode(),
    }
    with locked(folder, tidy=True) as work:
        for name, data in files.items():
            write_atomically(folder / name, data, work)
    return summary | {"out": folder}
