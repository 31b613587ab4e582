"""Look for card numbers, e-mail addresses and phone numbers in the text of photographed subjects."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hldata.baseline.ocr import Reader, is_installed
from hldata.parallel import progress
from hldata.release.collection import Collection
from hldata.release.facts import facts_in
from hldata.release.scene_sheet import CLEARED, PERSONAL_DATA, SCENES, TRANSCRIPT

CARD, EMAIL, PHONE = "a card number", "an e-mail address", "a phone number"
NOT_SEARCHED = 'The photographs were not searched for personal data. That needs the ocr extra: pip install ".[ocr]"'
ADVICE = f"Withdraw each, or give it a row in {SCENES} with '{CLEARED}' in the column {PERSONAL_DATA}."

_EMAIL = re.compile(r"\w ?@ ?\w[\w-]+(?: ?[.,] ?[\w-]+)*(?:[.,] ?| ?\.| ?(?=com\b))[a-z]{2,}(?![a-z\d])", re.IGNORECASE)
_NUMBER = re.compile(r"[+(]*\d(?:[ ().\-–/]{0,3}\d)*")
_NO_PHONE_OR_CARD = re.compile(
    r"(?<![\d./-])(?:\d\d?([./-])\d\d?\1(?:19|20)?\d\d|(?:19|20)\d\d([./-])\d\d?\2\d\d?)(?![./-]?\d)"  # A date.
    r"|\d\d?:\d\d(?::\d\d)?"  # A time.
    r"|(?<![\d.])\d+[.,]\d\d(?![.,]?\d)"  # An amount.
)
_PHONE_LABEL = re.compile(
    r"(?:(?<![a-z])(?:t[eé]l\w*|\w*phone|ph|fax|mob\w*|cell|call|hp|h/p|whatsapp|contact|hotline|[tmf])|电话|電話|手机|传真)"
    r"\W{0,3}(?:no|number|us)?\W{0,3}$",
    re.IGNORECASE,
)
_CARD_LABEL = re.compile(r"(?:card|member\w*|account|acct|iban|卡号)\W{0,3}(?:no|number|id)?\W{0,3}[a-z]{0,3}$", re.I)
_PHONE_DIGITS = range(9, 13)
"""With its area code. A shorter number needs a label or a plus, and a longer one a plus."""
_LEAST_LABELLED_DIGITS = 6
_LEAST_CARD_DIGITS = 13


def _is_product_code(digits: str) -> bool:
    """Whether the check digit of a bar code, EAN-13 or UPC-A, fits."""
    weighted = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits)))
    return len(digits) in (12, 13) and weighted % 10 == 0


def _kind_of_number(number: str, before: str) -> str | None:
    """A card's check digit is not tested, since one misread digit would hide the card."""
    digits = re.sub(r"\D", "", number)
    if len(digits) < _LEAST_LABELLED_DIGITS:
        return None
    if "+" in number or _PHONE_LABEL.search(before):
        return PHONE
    if _CARD_LABEL.search(before):
        return CARD
    is_written_as_a_phone = bool(re.search(r"[-(]", number))
    if _is_product_code(digits) and not (is_written_as_a_phone and len(digits) in _PHONE_DIGITS):
        return None
    if len(digits) >= _LEAST_CARD_DIGITS:
        return CARD
    return PHONE if len(digits) in _PHONE_DIGITS else None


def personal_data_in(lines: Iterable[str]) -> set[str]:
    """The kinds that the text holds. In doubt it is named, since a false alarm costs only a row of a sheet."""
    found = set()
    for line in (unicodedata.normalize("NFKC", line) for line in lines):
        found |= {EMAIL} if _EMAIL.search(line) else set()
        line = _NO_PHONE_OR_CARD.sub("|", line)
        kinds = (_kind_of_number(number[0], line[: number.start()]) for number in _NUMBER.finditer(line))
        found |= set(filter(None, kinds))
    return found


@dataclass(frozen=True)
class Exposed:
    """A subject, what its text `holds`, and a file that shows it. The text itself is not kept."""

    release: str
    subject: str
    file: str
    holds: list[str]

    def __str__(self) -> str:
        return f"{self.subject} ({self.file} in {self.release}) shows {' and '.join(self.holds)}"


@dataclass(frozen=True)
class Search:
    """`subjects` counts the photographed, and `cleared` those of them that `scenes.csv` clears."""

    subjects: int
    cleared: int
    has_read_pictures: bool
    exposed: list[Exposed]

    @property
    def is_incomplete(self) -> bool:
        return self.subjects > self.cleared and not self.has_read_pictures


def _is_photographed(row: dict[str, Any]) -> bool:
    return row["reference_kind"] != "source"


def search(collection: Collection) -> Search:
    """Reads each scene's target, or else all its shots, and its transcript. Without the extra, only transcripts."""
    subjects = {row["subject_id"] for row in collection.rows if _is_photographed(row)}
    cleared = subjects & {row["subject_id"] for row in collection.rows if row.get(PERSONAL_DATA) == CLEARED}
    columns = ["scene_id", "subject_id", "source_file", "input", "target", "facts"]
    pictures = {
        row["scene_id"] if row["target"] else row["id"]: (name, row)
        for name, row in collection.samples(columns)
        if row["subject_id"] in subjects and row["subject_id"] not in cleared
    }
    reader = Reader(thorough=True) if pictures and is_installed() else None
    kinds, places = defaultdict[str, set[str]](set), dict[str, tuple[str, str]]()
    with progress("Looking for personal data", len(pictures), hidden=not reader) as bar:
        for name, row in pictures.values():
            release, lines = collection.parts[name].release, facts_in(row["facts"]).get(TRANSCRIPT, "").splitlines()
            if reader:
                lines += reader.lines(release.image(row["target"] or row["input"]))
            if found := personal_data_in(lines):
                kinds[row["subject_id"]] |= found
                places.setdefault(row["subject_id"], (str(release.path), row["source_file"]))
            bar.update()
    exposed = [Exposed(release, subject, file, sorted(kinds[subject])) for subject, (release, file) in places.items()]
    return Search(len(subjects), len(cleared), is_installed(), exposed)
