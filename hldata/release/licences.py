"""Whether a licence grants more than a source's recorded terms allow."""

import re
from collections.abc import Iterable

from hldata.errors import HldataError
from hldata.release.info import Source

COMMERCE, SHARING, CHANGES = "forbid commercial use", "forbid sharing", "forbid changed copies"
SAME_LICENCE, CREDIT = "ask for the same licence", "ask for credit"

_NAMED = {
    COMMERCE: r"\bnc\b|\bnon ?(commercial|profit)|非商|仅[供限用].*(研究|学术)",
    SHARING: r"all rights reserved",
    CHANGES: r"\bnd\b|\bno ?deriv",
    SAME_LICENCE: r"\b(by|nc) sa\b|share ?alike|\b(odbl|a?gpl\w*|gfdl)\b",
}
"""Each condition, with the licences and phrases that name it."""
_ACTS = {
    COMMERCE: r"\bcommercial|\bfor profit|\b(re)?(sell|sold|sale)\b",
    SHARING: r"distribut|\bshar(e|ed|ing)\b(?! ?alike)|\bre ?publish",
    CHANGES: r"\bderiv|\bmodif",
}
"""Each condition, with the act that a clause may forbid."""
_FORBIDS = r"\b(no|not|cannot|never)\b(?! (restrict|limit|warrant|charge|fee))|prohibit|forbid|disallow"
_FOR_RESEARCH = (
    r"\b(for|only) (\w+ ){0,3}(research|academic|education)|\b(research|academic|education\w*) (\w+ )*(use|only)"
)
_ASKS_FOR_CREDIT = r"\b(cc|odc) ?by\b|attribution|\b(mit|apache|bsd)\b"
_WAIVES_CREDIT = r"\bcc ?0\b|\bcc zero|public ?domain|\b(pddl|unlicense)\b"
_DEFERS = r"^(other|unknown)$|\b(see|under)\b.*\bsources?\b"
"""Such a licence grants nothing of its own."""


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.lower()).strip()


def _conditions_in(clause: str) -> set[str]:
    found = {condition for condition, pattern in _NAMED.items() if re.search(pattern, clause)}
    acts = {condition for condition, pattern in _ACTS.items() if re.search(pattern, clause)}
    if re.search(_FORBIDS, clause):
        found |= acts
    if re.search(_FOR_RESEARCH, clause) and COMMERCE not in acts:  # Unlike "for research and commercial use".
        found.add(COMMERCE)
    return found


def _conditions(text: str) -> set[str]:
    clauses = re.split(r"[.;]\s|\bbut\b", text)
    return {condition for clause in clauses for condition in _conditions_in(_plain(clause))}


def _contradiction(licence: str, terms: str) -> str | None:
    """What the terms do that the licence does not."""
    if re.search(_DEFERS, _plain(licence)):
        return None
    asked, kept = _conditions(terms), _conditions(licence)
    if SAME_LICENCE in asked and kept - asked:
        return SAME_LICENCE
    dropped = [condition for condition in _NAMED if condition in asked - kept]
    if dropped and SHARING not in kept:
        return dropped[0]
    drops_credit = re.search(_ASKS_FOR_CREDIT, _plain(terms)) and re.search(_WAIVES_CREDIT, _plain(licence))
    return CREDIT if drops_credit else None


def check_licence(licence: str | None, sources: Iterable[Source]) -> None:
    for source in sources if licence else ():
        for terms in filter(None, (source.terms, source.licence)):
            if words := _contradiction(str(licence), terms):
                raise HldataError(
                    f"The licence {licence} contradicts the terms of {source.name}, which {words}: {terms!r}. "
                    "Give a --licence that keeps them, or 'other' to leave each source under its own."
                )
