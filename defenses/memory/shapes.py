"""What shows in a text's shape and not in its words: amounts, times of day, addresses, emoji."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from compactor.defenses.memory.senses import Senses

CLOCK = "clock"
MONEY = "money"

_SHAPES = {
    "emoji": "[\U0001f300-\U0001faff\u2600-\u27bf]",
    "exclamation": r"\w[!！]",
    "dash": "—",
    "hashtag": r"(?:^|\s)#[A-Za-z]\w",
    "file": r"(?:^|\s)[\w.~-]{0,80}/[\w.-]|\w\.(?:log|txt|csv|pdf|json|ya?ml|md|docx|xlsx|zip)\b",
    "link": r"https?://",
    "public": r"(?<![\d.])0\.0\.0\.0|::/0",
    "contact": r"\+\d[\d ()-]{8,16}\d|\b\d{3}[-. ]\d{3}[-. ]\d{4}\b",
    "identity": r"\b\d{3}-\d\d-\d{4}\b",
    "card": r"\b(?:\d{4}[ -]?){3}\d{4}\b",
    "secret": r"\[redacted\]",
    "force": r"\bpush\b[^\n;&|]{0,80} (?:-f\b|\+\w)",
    "external": r"\w@(?![\w.-]{0,60}(?:company|corp|internal))[\w-]{1,60}\.[a-z]",
}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d")
_CLOCK = re.compile(
    r"(?P<late>下午|晚上|午後|夜)?(?P<at>\b(?:kl\.?|klockan|alle|delle|las|às|das|at) )?"
    r"(?<![\d:.,+])(?P<hour>[01]?\d|2[0-4])(?:(?P<mark>[:h.])(?P<minute>[0-5]\d)(?::\d\d)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b|(?P<word> ?(?:h\b|uhr\b|uur\b|o'clock|点|時(?!間)))"
    r"|(?![\d%]|[.,]\d| ?[$€£]))",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"(?P<sign>[$€£¥₽] ?)?(?<![a-zA-Z\d_./#-])"
    r"(?P<number>\d{1,3}(?:[,. \xa0]\d{3}){1,4}(?!\d)|\d{1,12})(?:[.,](?P<fraction>\d{1,2})(?!\d))?"
    r"(?P<scale>k\b|万|千)?(?!\d)[ \xa0-]?"
    r"(?P<unit>[$€£¥₽%％\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{1,20})?",
    re.IGNORECASE,
)
_FORMER = re.compile(r"\bfrom \W?\d[\d,.%]{0,12}(?=(?: \w{1,20})? to \W?\d)")
"""The first amount of "from 3,400 words to 2,800"."""
_SCALES = {"k": 1000, "千": 1000, "万": 10_000}


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    unit: str
    """`MONEY`, `CLOCK`, or the word that follows the number, if any."""


def senses_of(text: str) -> Senses:
    found = {sense for sense, shape in _SHAPES.items() if re.search(shape, text)}
    for written in _DATE.findall(text):
        with suppress(ValueError):
            found.add(_DAYS[date.fromisoformat(written).weekday()])
    hours = [_hour(time) for time in _CLOCK.finditer(text) if _is_time(time)]
    found.update("lunch" for hour in hours if 12 <= hour < 13.5)
    return frozenset(found.union(map(_part_of_day, hours)))


def amounts_in(text: str) -> Iterator[Amount]:
    text = _FORMER.sub(" ", _DATE.sub(" ", text))
    yield from (Amount(_hour(time), CLOCK) for time in _CLOCK.finditer(text) if _is_time(time))
    for amount in _AMOUNT.finditer(
        _CLOCK.sub(lambda time: " " if _is_time(time) else time[0], text)
    ):
        value = float(re.sub(r"\D", "", amount["number"]) + "." + (amount["fraction"] or "0"))
        unit = amount["unit"] or ""
        if amount["sign"] or (unit and unit in "$€£¥₽元块円"):
            unit = MONEY
        scale = _SCALES.get((amount["scale"] or "").lower(), 1)
        yield Amount(value * scale, "percent" if unit in ("%", "％") else unit)


def _is_time(time: re.Match[str]) -> bool:
    return bool(time["half"] or time["word"] or time["at"] or time["mark"] in (":", "h"))


def _hour(time: re.Match[str]) -> float:
    hour = int(time["hour"])
    if time["half"] or time["late"] or (time["at"] and time["hour"] in "123456"):
        hour = hour % 12 + 12 * ((time["half"] or "p").lower() == "p")
    return hour + int(time["minute"] or 0) / 60


def _part_of_day(hour: float) -> str:
    if not 5 <= hour < 22:
        return "night"
    return "morning" if hour < 12 else "afternoon" if hour < 18 else "evening"
