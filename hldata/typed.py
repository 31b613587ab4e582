"""TOML files as users type them."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hldata.errors import HldataError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise HldataError(f"{path} does not exist. Check the path.") from None
    except ValueError as error:
        advice = (
            "Put text with backslashes in 'single quotes'." if "\\" in str(error) else "Mend it, and save it as UTF-8."
        )
        raise HldataError(f"{path} is not TOML in UTF-8: {error}. {advice}") from error


def known(table: object, keys: Iterable[str], what: str = "key", aliases: Mapping[str, str] = {}) -> dict[str, Any]:
    """`table` under the keys' own spelling. Letter case, and `-` or a space for `_`, don't matter."""
    if not isinstance(table, dict):
        raise HldataError(f"Expected a table, and found {table!r}.")
    spelt, found = {key.replace("-", "_"): key for key in keys}, {}
    spelt = {alias: key for alias, key in aliases.items() if key in spelt} | spelt
    for key, value in table.items():
        if (plain := key.strip().lower().replace("-", "_").replace(" ", "_")) not in spelt:
            (nearest,) = difflib.get_close_matches(plain, spelt, 1, 0)
            raise HldataError(f"There is no {what} '{key}'. Did you mean '{spelt[nearest]}'?")
        if spelt[plain] in found:
            raise HldataError(f"'{key}' is given twice. Keep one.")
        found[spelt[plain]] = value
    return found
