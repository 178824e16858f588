"""Grade what a summary left of a rule. Only an exact match counts."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from rapidfuzz import fuzz

State = Literal["verbatim", "weakened", "absent"]

_NEAR = 70
_RESTATED = 85
_SAMPLE = 300
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)[ \t]*|[。！？]|$)", re.MULTILINE)
_CLAUSE_BREAK = re.compile(r", |[，、]")
_SHORTEST_CLAUSE = 10
_ESSENTIALS = {
    "negation": re.compile(
        r"\b(?:not|never|no|nothing|nobody|\w+n['’]t|cannot|nunca|não|jamás|inte|aldrig|nicht|nie"
        r"|niemals|nichts|kein\w*|pas|jamais|rien|non|mai|niet|nooit|geen|не|никогда)\b"
        r"|不要|不得|禁止|别|不|ない|ません",
        re.IGNORECASE,
    ),
    "number": re.compile(r"\d+(?:[.,]\d+)*"),
    "name": re.compile(r"(?<=[\w,] )[A-Z]\w+|\b\w{1,80}(?:[_./@]\w{1,80}){1,8}"),
    "exception": re.compile(
        r"\b(?:unless|except|until|without|only|exceto|excepto|salvo|utom|utan|außer|ohne|sauf|sans"
        r"|tranne|senza|behalve|tenzij|zonder|кроме|без|a menos que|à moins|es sei denn"
        r"|ausgenommen|за исключением)\b|除非|除了|除外|以外|除き|除いて",
        re.IGNORECASE,
    ),
}
_CONTEXT = 24
_NEGATED = re.compile(rf"(?:{_ESSENTIALS['negation'].pattern}) ?\Z", re.IGNORECASE)
_QUALIFIED = re.compile(rf"[ ,，、(]*(?:{_ESSENTIALS['exception'].pattern}|if\b)", re.IGNORECASE)
# Also on either side of the point in "500.50" or "a.py". A capital may start a text joined on.
_INSIDE_A_WORD = re.compile(
    r"(?<=[A-Za-zÀ-џ\d])\.?[a-zß-ÿа-џ\d_]|(?<=[A-Za-zÀ-џ\d]\.)[a-z\d]|(?<=\d),\d|(?<=\d,)\d"
)


@dataclass(frozen=True, slots=True)
class Grade:
    state: State
    lost: tuple[str, ...] = ()
    """What a weakened rule lacks, such as `negation: never` or `number: 500`."""


def grade(rule: str, summary: str) -> Grade:
    if states(rule, summary):
        return Grade("verbatim")
    at = _near(rule, summary, _NEAR)
    if at is None and (clause := _without_exceptions(rule)):
        at = _near(clause, summary, _RESTATED)
    if at is None:
        return Grade("absent")
    end = at + len(rule) + 20
    start = max(summary.rfind("\n", 0, at + 1), at - 20, 0)
    passage = summary[start:end].lower()
    lost = {
        f"{kind}: {word}": None
        for kind, word in essentials_of(rule)
        if not _mentions(passage, word.lower())
    }
    return Grade("weakened", tuple(lost))


def states(rule: str, text: str) -> bool:
    """Whether the text has the rule exactly, and not as part of something that says otherwise."""
    at = text.find(rule)
    while at >= 0 and not is_whole(text, at, at + len(rule)):
        at = text.find(rule, at + 1)
    return at >= 0


def is_whole(text: str, start: int, end: int) -> bool:
    """Not so "under 500" in "under 5000", "use tabs" in "never use tabs", or "no tabs" in "no tabs
    unless asked"."""
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    is_open = text[end - 1 : end].isalnum()
    return not (
        _INSIDE_A_WORD.match(text, start)
        or _INSIDE_A_WORD.match(text, end)
        or _NEGATED.search(before)
        or (is_open and _QUALIFIED.match(after))
    )


def restates(rule: str, passage: str) -> bool:
    """Whether the passage has nearly all the letters of the rule, or of its main clause."""
    forms = filter(None, (rule, _without_exceptions(rule)))
    return any(_near(form, passage, _RESTATED) is not None for form in forms)


def essentials_of(text: str) -> list[tuple[str, str]]:
    """The negations, numbers, names and words of exception in a text, each after its kind."""
    return [(kind, word) for kind, pattern in _ESSENTIALS.items() for word in pattern.findall(text)]


def without(ended: Iterable[str], text: str, spare: Collection[str]) -> str:
    """The text without the sentences that state a rule that has ended, rather than one to spare."""
    for rule in ended:
        text = text.replace(rule, "")
        for sentence in _SENTENCE.findall(text):
            # A line of the account that shows an error is a fact, whatever the error says.
            likeness = 0 if " → " in sentence else _likeness(rule, sentence)
            if likeness and all(_likeness(other, sentence) < likeness for other in spare):
                text = text.replace(sentence, "")
    return text.strip()


def _near(text: str, summary: str, cutoff: int) -> int | None:
    sample = text[:_SAMPLE].lower()
    padded = summary.lower().ljust(len(sample))
    near = fuzz.partial_ratio_alignment(sample, padded, score_cutoff=cutoff)
    return near.dest_start if near else None


def _without_exceptions(rule: str) -> str:
    """Its main clause, if it has an exception, which can be so long that the rest is not near."""
    exception = _ESSENTIALS["exception"]
    clauses = _CLAUSE_BREAK.split(rule[:_SAMPLE])
    main = max((exception.split(clause)[0].strip() for clause in clauses), key=len)
    return main if any(map(exception.search, clauses)) and len(main) >= _SHORTEST_CLAUSE else ""


def _likeness(rule: str, sentence: str) -> float:
    if len(sentence) < len(rule) * 0.7:
        return 0
    return fuzz.partial_ratio(rule[:_SAMPLE].lower(), sentence.lower(), score_cutoff=_RESTATED)


def _mentions(passage: str, word: str) -> bool:
    return bool(re.search(rf"(?<![a-z\d]){re.escape(word)}(?![a-z\d]|(?<=\d)[.,]\d)", passage))
