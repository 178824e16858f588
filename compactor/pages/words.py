"""Small matters of wording in reports."""

import re

from rapidfuzz.distance import LCSseq

from compactor.defenses.features import CJK

_WORD = re.compile(rf"[{CJK}]|[$€£]?[^\W{CJK}]+(?:['’.,@-][^\W{CJK}]+)*%?")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}" if number else f"no {noun}s"


def unmatched(text: str, other: str) -> list[tuple[int, int]]:
    """The spans of the runs of words that the other text does not have in the same order."""
    words = list(_WORD.finditer(text))
    ours, theirs = [word[0] for word in words], _WORD.findall(other)
    return [
        (words[step.src_start].start(), words[step.src_end - 1].end())
        for step in LCSseq.opcodes(list(map(_plain, ours)), list(map(_plain, theirs)))
        if step.tag != "equal" and step.src_end > step.src_start
    ]


def _plain(word: str) -> str:
    return word.casefold().replace("’", "'")
