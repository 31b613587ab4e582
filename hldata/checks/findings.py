"""What a survey of pairs adds up to."""

import math
from typing import Any

import pandas as pd

from hldata.checks.pairs import MOST_BRIGHTER, MOST_SHARPER, MOST_SHIFT, MOST_TONE


def _spread(values: pd.Series, limit: float | None = None) -> dict[str, Any] | None:
    if (known := values.dropna()).empty:
        return None
    figures = {"pairs": len(known), "median": known.median(), "p90": known.quantile(0.9), "max": known.max()}
    return figures | ({"limit": limit, "over_limit": int((known > limit).sum())} if limit else {})


def dark_table(pairs: pd.DataFrame, inside: str, outside: str) -> dict[str, Any] | None:
    """The paper's Table 1. Each image with both regions has an equal say; the t-test pairs their two means."""
    from scipy.special import stdtr

    both = pairs.dropna(subset=[f"dark_{inside}", f"dark_{outside}"])
    if both.empty:
        return None
    table: dict[str, Any] = {"images": len(both), "t": None, "p": None}
    for label, region in (("highlight", inside), ("other", outside)):
        mean = both[f"dark_{region}"].mean()
        table[label] = {"mean": mean, "variance": both[f"dark_{region}_square"].mean() - mean**2}
    differences = both[f"dark_{inside}"] - both[f"dark_{outside}"]
    if differences.std() > 0:
        t = differences.mean() / differences.std() * math.sqrt(len(both))
        table |= {"t": t, "p": float(2 * stdtr(len(both) - 1, -abs(t)))}
    return table


def summarise(pairs: pd.DataFrame) -> dict[str, Any]:
    counted = {
        "unreadable": "error",
        "duplicates": "duplicate_of",
        "same_targets": "same_target_as",
        "leaks": "leaks_with",
    }
    return {
        "pairs": len(pairs),
        "mismatched": int(pairs["mismatched"].sum()),
        "soft_targets": int((pairs["sharper_share"] > MOST_SHARPER).sum()),
        "brighter_targets": int((pairs["brighter_share"] > MOST_BRIGHTER).sum()),
        **{name: int(pairs[column].notna().sum()) for name, column in counted.items()},
        "misalignment_px": _spread(pairs["shift"], MOST_SHIFT),
        "tone_levels": _spread(pairs["tone"], MOST_TONE),
        "glare_area": _spread(pairs["glare_area"]),
        "blur_radius_px": _spread(pairs["blur_radius"]),
        "dark_channel": {
            "by_mask": dark_table(pairs, "glare", "other"),
            "by_intensity": dark_table(pairs, "bright", "dim"),
        },
    }
