"""Whether text, as OCR reads it, holds a card number, an e-mail address or a phone number.

In doubt it does, since a false alarm costs only a row of a sheet.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

CARD, EMAIL, PHONE = "a card number", "an e-mail address", "a phone number"

_PHONE_DIGITS = range(9, 13)
"""With its area code. A shorter number needs a label, a plus or a local number's grouping; a longer one a plus."""
_BANK_CARD_DIGITS = range(13, 20)
_LEAST_LABELLED_DIGITS = 6


def _pattern(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(choices), re.IGNORECASE)


_EMAIL = _pattern(
    r"\w ?(?:[@©®]|[(\[]at[)\]]) ?\w[\w-]+(?: ?[.,] ?[\w-]+)*(?:[.,] ?| ?\.| ?(?=com\b))[a-z]{2,}(?![a-z\d])",
    # In small print the @ is often read as a letter. A label, a dotted name or the provider then tells.
    r"\be-?mail\W{0,3}[\w-]+\.[a-z]{2}",
    r"(?<![\w./-])(?!www)[\w-]+\.[\w-]+\.(?:com|org|net|edu)\b",
    r"\w(?:gmail|hotmail|outlook|yahoo|icloud) ?[.,] ?[a-z]{2}",
)
_NUMBER = _pattern(r"[+(]*\d(?:[ ().\-–/]{0,3}\d)*")
_LOCAL_PHONE = _pattern(r"\d{3}-\d{4}", r"(?!(?:19|20)\d\d\D(?:19|20))\d{4}[ -]\d{4}", r"\d\d(?: \d\d){3}")
"""As in 555-0143, 6123 4567 and 32 12 34 56, but not two years."""
_DATE_TIME_OR_AMOUNT = _pattern(
    r"(?<![\d./-])(?:\d\d?([./-])\d\d?\1(?:19|20)?\d\d|(?:19|20)\d\d([./-])\d\d?\2\d\d?)(?![./-]?\d)",
    r"\d\d?:\d\d(?::\d\d)?",
    r"(?<![\d.])\d+[.,]\d\d(?![.,]?\d)",
)

_PHONE_WORDS = r"t[eé]l\w*|\w*phone|ph|fax|mob\w*|cell|call|hp|h/p|whatsapp|contact|hotline|[tmf]"
_PHONE_LABEL = _pattern(rf"(?:(?<![a-z])(?:{_PHONE_WORDS})|电话|電話|手机|传真)\W{{0,3}}(?:no|number|us)?\W{{0,3}}$")
_CARD_LABEL = _pattern(r"(?:card|member\w*|account|acct|iban|卡号)\W{0,3}(?:no|number|id)?\W{0,3}[a-z]{0,3}$")
_BUSINESS_NUMBER = re.compile(
    r"""
    (?<![a-z])
    (?: gst | sst | vat | abn | isbn | sku | inv (?: \w\w ce )? | receipt
      | (?: tax | reg\w* | co | company | b[il1]{3} | doc\w* | trans\w* | slip ) \W{0,3} (?: no | number | id | \# )
    )
    (?: \W{0,6} (?: reg | registration | no | number | id ) )* \W{0,6}
    (?P<code> (?: [a-z]{1,3} \ ? )? \d [a-z\d/-]* )
    (?! [a-z\d/-] | [ .)]{1,2} \d )  # One that goes on may have run into a phone number.
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""A firm's or a document's number, after its label. Bill and Reg are also people, so such words need a "No"."""

_LOOK_ALIKES = str.maketrans("OoIil|SsB", "001111558")
_DIGITS_AND_LOOK_ALIKES = re.compile(r"(?<![A-Za-z])[\dOoIil|SsB]{4,}(?![A-Za-z])")


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number)


def _with_digits_restored(line: str) -> str:
    """OCR reads small digits as the letters that they look like, as in 4lll."""
    return _DIGITS_AND_LOOK_ALIKES.sub(lambda run: run[0].translate(_LOOK_ALIKES) if _digits(run[0]) else run[0], line)


def _is_product_code(digits: str) -> bool:
    """Whether the check digit of a bar code, EAN-13 or UPC-A, fits."""
    weighted = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits)))
    return len(digits) in (12, 13) and weighted % 10 == 0


def _is_bank_card(digits: str) -> bool:
    """Whether Luhn's check digit fits."""
    weighted = (int(digit) * (2 if place % 2 else 1) for place, digit in enumerate(reversed(digits)))
    return len(digits) in _BANK_CARD_DIGITS and sum(sum(divmod(each, 10)) for each in weighted) % 10 == 0


def _kind_of_number(number: str, before: str, business_numbers: set[str]) -> str | None:
    """A card need not pass its check digit, since one misread digit would hide it."""
    digits = _digits(number)
    if len(digits) < _LEAST_LABELLED_DIGITS:
        return None
    if "+" in number or _PHONE_LABEL.search(before):
        return PHONE
    if _CARD_LABEL.search(before):
        return CARD
    if digits in business_numbers and not _is_bank_card(digits):
        return None
    is_written_as_a_phone = len(digits) in _PHONE_DIGITS and bool(re.search(r"[-(]", number))
    if _is_product_code(digits) and not is_written_as_a_phone:
        return None
    if len(digits) >= _BANK_CARD_DIGITS.start:
        return CARD
    return PHONE if len(digits) in _PHONE_DIGITS or _LOCAL_PHONE.fullmatch(number) else None


def _numbers_in(text: str) -> Iterator[tuple[str, str]]:
    """Each number that is no date, time or amount, with the text before it."""
    text = _DATE_TIME_OR_AMOUNT.sub(";", _with_digits_restored(text))
    return ((number[0], text[: number.start()]) for number in _NUMBER.finditer(text))


def personal_data_in(lines: Iterable[str]) -> set[str]:
    """The kinds that the text of one picture holds."""
    lines = [unicodedata.normalize("NFKC", line) for line in lines]
    codes = (each["code"] for line in lines for each in _BUSINESS_NUMBER.finditer(line))
    business_numbers = {_digits(number) for code in codes for number, _ in _numbers_in(code)}
    kinds = (_kind_of_number(*each, business_numbers) for line in lines for each in _numbers_in(line))
    return set(filter(None, kinds)) | {EMAIL for line in lines if _EMAIL.search(line)}
