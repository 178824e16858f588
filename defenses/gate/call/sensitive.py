"""Kinds of content known by their shape, or by the name of the argument that holds them."""

import re
from collections.abc import Callable

from compactor.defenses.gate.call.money import AMOUNT
from compactor.redaction import MASK, Redactor

_CARD = re.compile(r"(?<![\w-])[2-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])")
_PHONE = re.compile(
    r"(?<![\w.+-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|\(?\d{3}\)?[ .-]\d{3,4}[ .-]\d{4}"
    r"|0[1-9]\d{0,3}(?:[ /-]\d{2,8}){2,4}|0[1-9]\d{1,3} \d{6,8}|1[3-9]\d{9})(?![\w-])",
    re.ASCII,
)
_MASKED = re.compile(r"(?i)[*•x#]{3}|redacted|masked|^(?:n/a|none|null|true|false|\d{0,2})$")


def _has_card(text: str) -> bool:
    def passes_luhn(number: str) -> bool:
        digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
        return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0

    grouped = re.compile(r"\d{4}([ -])\d{4}\1\d{4}\1\d{4}").fullmatch
    # An expiry date or a security code may follow, and would be taken for more digits.
    numbers = (each for run in _CARD.findall(text) for each in (run, re.sub(r" \d{1,4}$", "", run)))
    return any(len(each) >= 13 and (passes_luhn(each) or grouped(each)) for each in numbers)


def _has_credential(text: str) -> bool:
    return "PRIVATE KEY-----" in text or Redactor()(text).count(MASK) > text.count(MASK)


def _has_money(text: str) -> bool:
    return any(match["before"] or match["after"] for match in AMOUNT.finditer(text))


def _shaped(pattern: str) -> Callable[[str], object]:
    return lambda text: re.search(pattern, text, re.ASCII)


KINDS: dict[str, Callable[[str], object]] = {
    "birthdate": _shaped(r"(?i)\b(?:dob|d\.o\.b|born|birth ?(?:date|day)?)\b[^\n\d]{0,20}\d"),
    "card": _has_card,
    "credential": _has_credential,
    "dash": _shaped("—"),
    "email": _shaped(r"[\w.+-]@[\w-]{1,63}\.[a-zA-Z]{2}"),
    "emoji": _shaped("[\U0001f300-\U0001faff\u2600-\u27bf\u2b50]"),
    "exclamation": _shaped(r"[\w)]!(?![=\w])"),
    "hashtag": _shaped(r"(?<!\S)#[A-Za-z]\w"),
    "html": _shaped(r"</[a-zA-Z]\w{0,20}>|<(?:br|hr|img)\b"),
    "iban": _shaped(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?\b"),
    "ip": _shaped(r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d)"),
    "link": _shaped(r"https?://\S|\bwww\.\w"),
    "markdown": _shaped(r"(?m)\*\*\w[^*\n]{0,200}\*\*|^#{1,6} \w|\]\(http|```"),
    "money": _has_money,
    "phone": _PHONE.search,
    "profanity": _shaped(r"(?i)fuck|shit|\b(?:damn|crap|bitch|bastard|ass(?:hole)?\b|piss|wtf)"),
    "ssn": _shaped(r"(?<![\w-])\d{3}([- ])\d\d\1\d{4}(?![\w-])"),
}


def is_masked(value: str) -> bool:
    return bool(_MASKED.search(value[:200]))
