"""An audit's page."""

from typing import Any

import pandas as pd

from hldata.checks.pairs import MOST_BRIGHTER, MOST_SHARPER, MOST_SHIFT, MOST_TONE
from hldata.imaging.geometry import Frame
from hldata.pages import render_page
from hldata.pages.charts import degradation_charts, histogram
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST
from hldata.report.audit_checks import audit_checks
from hldata.report.embedding import picture
from hldata.report.views import difference
from hldata.sources.dataset import Item
from hldata.sources.load import load_item

_WORST, _LISTED = 3, 200
_LIMITS = {"shift": MOST_SHIFT, "tone": MOST_TONE, "sharper_share": MOST_SHARPER, "brighter_share": MOST_BRIGHTER}
_FLAWS = {
    "shift": "It is misaligned by {:.2f} px.",
    "tone": "Its tone differs by {:.1f} levels.",
    "sharper_share": "It is sharper than its target.",
    "brighter_share": "Its target has glare of its own.",
}
_RELATIONS = {"leaks_with": "Leaks with", "duplicate_of": "The same input as", "same_target_as": "The same target as"}


def _panels(item: Item) -> dict[str, str]:
    loaded = load_item(item, Frame((512, 352)))
    assert loaded.input is not None
    apart = difference(loaded.input, loaded.target)
    return {"Input": picture(loaded.input), "Target": picture(loaded.target), "Difference, times 4": picture(apart)}


def _with_photo_names(pairs: pd.DataFrame, release: Release) -> pd.DataFrame:
    """A release's images are named after their content, which tells nobody which photo is meant."""
    rows = release.rows(MANIFEST, ["id", "input", "source_file"])
    is_photo = release.header.maker == "ingest"
    names = {row["input"]: row["source_file"] if is_photo else _sample_name(row) for row in rows}
    return pairs.assign(**{column: pairs[column].map(names) for column in ("input", *_RELATIONS)})


def _sample_name(row: dict[str, Any]) -> str:
    """Several samples may be made of one photo."""
    return f"{row['source_file']}, sample {row['id']}" if row["source_file"] else str(row["id"])


def _notes(pairs: pd.DataFrame) -> list[tuple[str, str]]:
    """The gravest first."""
    notes = [(name, "Its target shows something else.") for name in pairs.loc[pairs["mismatched"], "input"]]
    for column, words in ({"error": ""} | _RELATIONS).items():
        notes += [(name, f"{words} {other}") for name, other in pairs[["input", column]].dropna().to_numpy()]
    for column, words in _FLAWS.items():
        flawed = pairs.loc[pairs[column] > _LIMITS[column], ["input", column]]
        notes += [(name, words.format(figure)) for name, figure in flawed.to_numpy()]
    return notes


def audit_page(summary: dict[str, Any], pairs: pd.DataFrame, items: list[Item], release: Release | None) -> str:
    pairs = pairs if release is None else _with_photo_names(pairs, release)
    tenths = [n / 10 for n in range(10)]
    plots = {
        "Pairs, by misalignment in pixels": histogram(pairs["shift"], (0, 0.1, 0.25, 0.5, 1, 2, 4, 8)),
        "Pairs, by levels of tone difference outside glare": histogram(pairs["tone"], (0, 0.5, 1, 2, 3, 5, 10, 20)),
        **degradation_charts(pairs["glare_area"], pairs["blur_radius"], "Pairs"),
        "Inputs, by their mean dark channel in glare": histogram(pairs["dark_glare"], tenths),
        "Inputs, by their mean dark channel outside glare": histogram(pairs["dark_other"], tenths),
    }
    excess = (pairs[list(_LIMITS)] / pd.Series(_LIMITS)).max(axis=1)
    worst = excess.mask(pairs["mismatched"], float("inf")).dropna().nlargest(_WORST).index
    unmeasured = pairs[["shift", "tone", "error"]].isna().all(axis=1) & ~pairs["mismatched"]
    notes, is_release = _notes(pairs), release is not None
    return render_page(
        "audit.html",
        audit=summary,
        is_release=is_release,
        checks=audit_checks(summary, int(unmeasured.sum()), is_release=is_release),
        plots=plots,
        cases=[pairs.loc[n].dropna().to_dict() | {"panels": _panels(items[n])} for n in worst],
        notes=notes[:_LISTED],
        noted=len(notes),
    )
