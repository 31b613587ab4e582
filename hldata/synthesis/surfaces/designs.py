"""The kinds of surface."""

from collections.abc import Callable
from dataclasses import dataclass

from hldata.synthesis.gloss import Finish
from hldata.synthesis.surfaces import documents, products
from hldata.synthesis.surfaces.sheet import Sheet

_CARD: tuple[Finish, ...] = ("laminate", "laminate", "laminate", "film", "sleeve")
_WRAPPED: tuple[Finish, ...] = ("film", "film", "laminate")
_PRINTED: tuple[Finish, ...] = ("paper", "laminate", "film", "sleeve")
_PAPER: tuple[Finish, ...] = ("paper", "paper", "paper", "laminate", "film", "sleeve")


@dataclass(frozen=True)
class Design:
    """Each of its `finishes` is as likely as another."""

    fill: Callable[[Sheet], None]
    aspect: float
    odds_of_pale: float
    finishes: tuple[Finish, ...]


DESIGNS = (
    Design(products.bank_card, 1.586, 0.15, _CARD),
    Design(products.transit_card, 1.586, 0.5, _CARD),
    Design(products.membership_card, 1.586, 0.6, _CARD),
    Design(products.poster, 1.41, 0.3, _PRINTED),
    Design(products.sign, 1.5, 0.25, _CARD),
    Design(products.label, 1.4, 0.5, _PRINTED),
    Design(products.packaging, 1.45, 0.15, _WRAPPED),
    Design(products.cover, 1.41, 0, _WRAPPED),
    Design(documents.page, 1.41, 1, _PAPER),
    Design(documents.article, 1.41, 1, _PAPER),
    Design(documents.table, 1.41, 1, _PAPER),
    Design(documents.receipt, 1.2, 1, _PAPER),
    Design(documents.receipt, 1.45, 1, _PAPER),
)
