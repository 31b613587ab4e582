"""What the authors say of their dataset, from a TOML file of theirs."""

import datetime
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError

from hldata.errors import HldataError
from hldata.typed import known, read_toml

_ALIASES = {"author": "authors", "license": "licence", "email": "contact", "homepage": "url", "title": "name"}
_ADVICE = {
    "authors": 'a list of names, such as ["Ada Obi, Leeds University", "Jun Li"]',
    "date": "a date such as 2027-03-01",
    "url": "an address that starts with https://",
}


def _authors(value: object) -> object:
    """One text may hold several, as BibTeX or a list with semicolons does."""
    return [name for name in re.split(r";|\n| and ", value) if name.strip()] if isinstance(value, str) else value


def _date(value: object) -> object:
    """A bare number is no date, though pydantic would take it for seconds."""
    text = str(value).strip()
    return datetime.date(*map(int, found.groups())) if (found := re.match(r"(\d{4})\D(\d\d?)\D(\d\d?)", text)) else []


Text = Annotated[str, StringConstraints(strip_whitespace=True)]


class About(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    name: Text = ""
    description: Text = ""
    authors: Annotated[list[Text], BeforeValidator(_authors)] = []
    contact: Text = ""
    citation: Text = ""
    intended_use: Text = ""
    consent: Text = ""
    licence: Text = ""
    url: Annotated[Text, StringConstraints(pattern=r"(?i)^\s*(https?://\S+)?\s*$")] = ""
    date: Annotated[datetime.date, BeforeValidator(_date)] | None = None
    version: Text = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        document = read_toml(path)
        try:
            values: dict[str, Any] = known(document, cls.model_fields, aliases=_ALIASES)
            return cls(**{key: value for key, value in values.items() if value != ""})
        except HldataError as error:
            raise HldataError(f"{path}: {error}") from None
        except ValidationError as error:
            key = str(error.errors()[0]["loc"][0])
            advice = _ADVICE.get(key, "text in quotes")
            raise HldataError(f"{path}: '{key}' can't be {values[key]!r}. Give {advice}.") from None

    def unstated(self, *, has_photographs: bool) -> list[str]:
        """What a reviewer, or Croissant, asks for and does not find."""
        asked = ["authors", "contact", "citation", "intended_use", *["consent"] * has_photographs, "url"]
        return [key for key in asked if not getattr(self, key)]
