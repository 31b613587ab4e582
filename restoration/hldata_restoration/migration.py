"""Checkpoint format 1, which knew a run by the text of its recipe as it then was."""

from dataclasses import asdict

from hldata_restoration.recipe import Recipe

_FIELDS = (
    *("model", "width", "state", "scales", "cbam", "dark_input", "acfm", "adfm", "batch", "crop", "learning_rate"),
    *("anneal", "muon", "settle", "colour", "epochs", "flip", "rotate", "remix"),
    *("adversarial", "content", "style", "dark", "consistency"),
)
_QUICK = {"batch": 6, "crop": (80, 80), "learning_rate": 3e-3, "settle": 0.4, "rotate": 0.3}


def format_one_text(recipe: Recipe) -> str:
    values = asdict(recipe) | (_QUICK if recipe.muon else {"settle": 1.0})
    return f"Recipe({', '.join(f'{name}={values[name]!r}' for name in _FIELDS)})"
