"""An audit's page."""

from typing import Any

import pandas as pd

from hldata.checks.pairs import MOST_BRIGHTER, MOST_SHARPER, MOST_SHIFT, MOST_TONE
from hldata.imaging.geometry import Frame
from hldata.pages import render_page
from hldata.pages.charts import degradation_charts, histogram
from hldata.report.embedding import picture
from hldata.report.views import difference
from hldata.sources.dataset import Item
from hldata.sources.load import load_item

_WORST, _LISTED = 3, 200
_LIMITS = {"shift": MOST_SHIFT, "tone": MOST_TONE, "sharper_share": MOST_SHARPER, "brighter_share": MOST_BRIGHTER}
_TARGET_FLAWS = {
    "sharper_share": "It is sharper than its target.",
    "brighter_share": "Its target has glare of its own.",
}
_RELATIONS = {"duplicate_of": "The same input as", "same_target_as": "The same target as", "leaks_with": "Leaks with"}


def _panels(item: Item) -> dict[str, str]:
    loaded = load_item(item, Frame((512, 352)))
    assert loaded.input is not None
    apart = difference(loaded.input, loaded.target)
    return {"Input": picture(loaded.input), "Target": picture(loaded.target), "Difference, times 4": picture(apart)}


def audit_page(summary: dict[str, Any], pairs: pd.DataFrame, items: list[Item]) -> str:
    plots = {
        "Misalignment, px": histogram(pairs["shift"], (0, 0.1, 0.25, 0.5, 1, 2, 4, 8)),
        "Tone difference outside glare, levels": histogram(pairs["tone"], (0, 0.5, 1, 2, 3, 5, 10, 20)),
        **degradation_charts(pairs["glare_area"], pairs["blur_radius"]),
        "Mean dark channel in glare": histogram(pairs["dark_glare"], [n / 10 for n in range(10)]),
        "Mean dark channel outside glare": histogram(pairs["dark_other"], [n / 10 for n in range(10)]),
    }
    excess = (pairs[list(_LIMITS)] / pd.Series(_LIMITS)).max(axis=1)
    worst = excess.mask(pairs["mismatched"], float("inf")).dropna().nlargest(_WORST).index
    cases = [pairs.loc[n].dropna().to_dict() | {"panels": _panels(items[n])} for n in worst]
    notes = [(name, "Its target shows something else.") for name in pairs.loc[pairs["mismatched"], "input"]]
    for column, words in _TARGET_FLAWS.items():
        notes += [(name, words) for name in pairs.loc[pairs[column] > _LIMITS[column], "input"]]
    for column, words in (_RELATIONS | {"error": ""}).items():
        notes += [(name, f"{words} {other}") for name, other in pairs[["input", column]].dropna().to_numpy()]
    return render_page("audit.html", audit=summary, plots=plots, cases=cases, notes=notes[:_LISTED], noted=len(notes))
