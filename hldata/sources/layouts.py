"""A layout is data: patterns that give each file a role, and a key to be paired by."""

import re
import tomllib
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from hldata.errors import HldataError

Part: TypeAlias = Literal["ignore", "mask", "target", "input"]
Patterns: TypeAlias = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]

_PRECEDENCE: tuple[Part, ...] = ("ignore", "mask", "target", "input")
_TOKEN = re.compile(r"\{\w+\}|\{\w+:|\*\*/|.")
_SYMBOLS = {"{": "(?:", "}": ")", "|": "|", "*": "[^/]*", "**/": "((?:[^/]+/)*?)"}


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    def translate(token: str) -> str:
        if token in _SYMBOLS or len(token) == 1:
            return _SYMBOLS.get(token) or re.escape(token)
        return "(" if token.endswith(":") else "([^/]+?)"

    # The folders above are matched greedily, so that the role folder nearest to the file decides.
    return re.compile("((?:[^/]+/)*)" + "".join(map(translate, _TOKEN.findall(pattern))), re.IGNORECASE)


class Layout(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = None
    terms: str | None = None
    note: str | None = None
    """Printed when the layout is used."""
    input: Patterns = []
    target: Patterns = []
    mask: Patterns = []
    ignore: Patterns = []
    strip: Literal["square", "any"] | None = None
    """Each file is three panels side by side: clean, highlight, mask."""
    one_of: list[str] = []
    detect: bool = True

    def place(self, stem: str) -> tuple[Part, str] | None:
        """A file's role and key, from its path without the suffix. The match nearest to the file wins."""
        found = [
            (part, match)
            for part in _PRECEDENCE
            for pattern in getattr(self, part)
            if (match := _compile(pattern).fullmatch(stem))
        ]
        if not found:
            return None
        part, match = max(found, key=lambda each: len(each[1][1]))
        return part, "|".join(filter(None, match.groups())).lower()


@cache
def built_in() -> dict[str, Layout]:
    text = resources.files("hldata.sources").joinpath("layouts.toml").read_text(encoding="utf-8")
    return {key: Layout(**table) for key, table in tomllib.loads(text).items()}


def load_layout(path: Path) -> Layout:
    """A user's own layout."""
    try:
        layout = Layout(**{key.lower(): value for key, value in tomllib.loads(path.read_text("utf-8-sig")).items()})
        for pattern in (*layout.input, *layout.target, *layout.mask, *layout.ignore):
            _compile(pattern)
    except ValidationError as error:
        problem = error.errors()[0]
        keys = "name, terms, note, input, target, mask, ignore and strip"
        raise HldataError(f"{path}: '{problem['loc'][0]}': {problem['msg']}. A layout's keys are {keys}.") from None
    except re.error:
        raise HldataError(f"{path}: the braces in '{pattern}' don't pair up. Mend the pattern.") from None
    except (OSError, ValueError) as error:
        raise HldataError(f"{path} can't be read as UTF-8 TOML: {error}. Mend it, or save it again.") from None
    if not (layout.strip or (layout.input and layout.target)):
        raise HldataError(f'{path} needs input and target patterns, such as input = "shiny/{{key}}".')
    return layout
