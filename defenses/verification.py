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
_ESSENTIALS = {
    "negation": re.compile(
        r"\b(?:not|never|no|nothing|nobody|\w+n['’]t|cannot|nunca|não|jamás|inte|aldrig|nicht|nie"
        r"|kein\w*|pas|jamais|non|mai|niet|nooit|geen|не|никогда)\b|不要|不得|禁止|别|ない",
        re.IGNORECASE,
    ),
    "number": re.compile(r"\d+(?:[.,]\d+)*"),
    "name": re.compile(r"(?<=[\w,] )[A-Z]\w+|\b\w{1,80}(?:[_./@]\w{1,80}){1,8}"),
    "exception": re.compile(
        r"\b(?:unless|except|until|without|only|exceto|excepto|salvo|utom|utan|außer|ohne|sauf|sans"
        r"|tranne|senza|behalve|tenzij|zonder|кроме|без)\b|除非|除了|以外",
        re.IGNORECASE,
    ),
}


@dataclass(frozen=True, slots=True)
class Grade:
    state: State
    lost: tuple[str, ...] = ()
    """What a weakened rule lacks, such as `negation: never` or `number: 500`."""


def grade(rule: str, summary: str) -> Grade:
    if rule in summary:
        return Grade("verbatim")
    sample = rule[:_SAMPLE].lower()
    near = fuzz.partial_ratio_alignment(
        sample, summary.lower().ljust(len(sample)), score_cutoff=_NEAR
    )
    if not near:
        return Grade("absent")
    end = near.dest_start + len(rule) + 20
    start = max(summary.rfind("\n", 0, near.dest_start + 1), near.dest_start - 20, 0)
    passage = summary[start:end].lower()
    lost = {
        f"{kind}: {word}": None
        for kind, word in essentials_of(rule)
        if not _mentions(passage, word.lower())
    }
    return Grade("weakened", tuple(lost))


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


def _likeness(rule: str, sentence: str) -> float:
    if len(sentence) < len(rule) * 0.7:
        return 0
    return fuzz.partial_ratio(rule[:_SAMPLE].lower(), sentence.lower(), score_cutoff=_RESTATED)


def _mentions(passage: str, word: str) -> bool:
    return bool(re.search(rf"(?<![a-z\d]){re.escape(word)}(?![a-z\d])", passage))
