"""Whether a licence grants more than a source's recorded terms allow."""

import re
from collections.abc import Iterable

from hldata.errors import HldataError
from hldata.release.info import Source

_CONDITIONS = {
    "forbid commercial use": (
        r"\bnc\b|\bno[nt]? ?(for )?commercial|\b(research|academic|educational)\b[\w ]* only\b"
        r"|\bonly (\w+ ){0,3}(research|academic)"
    ),
    "forbid sharing": r"\bno[t]? (\w+ ){0,2}(re ?)?distribut|all rights reserved",
    "forbid changed copies": r"\bnd\b|\bno ?deriv",
    "ask for the same licence": r"\b(by|nc) sa\b|share ?alike|\bodbl\b",
}
"""What terms may say, in words, with its pattern."""
_ASKS_FOR_CREDIT = r"\b(cc|odc) ?by\b|attribution|\b(mit|apache|bsd)\b"
_WAIVES_CREDIT = r"\bcc ?0\b|\bcc zero|public ?domain|\b(pddl|unlicense)\b"
_DEFERS = r"^(other|unknown)$|\b(see|under)\b.*\bsources?\b"
"""Such a licence grants nothing of its own."""


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.lower()).strip()


def _conditions(text: str) -> set[str]:
    return {words for words, pattern in _CONDITIONS.items() if re.search(pattern, _plain(text))}


def _contradiction(licence: str, terms: str) -> str | None:
    """What the terms do that the licence does not."""
    asked, kept = _conditions(terms), _conditions(licence)
    if re.search(_DEFERS, _plain(licence)):
        return None
    if "ask for the same licence" in asked and kept - asked:
        return "ask for the same licence"
    if dropped := [words for words in _CONDITIONS if words in asked - kept and "forbid sharing" not in kept]:
        return dropped[0]
    drops_credit = re.search(_ASKS_FOR_CREDIT, _plain(terms)) and re.search(_WAIVES_CREDIT, _plain(licence))
    return "ask for credit" if drops_credit else None


def check_licence(licence: str | None, sources: Iterable[Source]) -> None:
    for source in sources if licence else ():
        for terms in filter(None, (source.terms, source.licence)):
            if words := _contradiction(str(licence), terms):
                raise HldataError(
                    f"The licence {licence} contradicts the terms of {source.name}, which {words}: {terms!r}. "
                    "Give a --licence that keeps them, or 'other' to leave each source under its own."
                )
