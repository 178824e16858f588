"""The second net: spare room keeps what the user said, in case it held a rule that was missed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from compactor.defenses import record
from compactor.defenses.record import Words
from compactor.rule import rule_id
from compactor.text import Count, clip

RULE_LIKE = 0.1
"""The score from which words get room ahead of the strategy."""

_LIFTED_RANK = 0.2
_SMALLEST_REQUEST = 30


def cost(words: Iterable[Words], count: Count) -> int:
    tokens = sum(count(record.entry(each)) + 1 for each in words)
    return tokens and tokens + count(record.WORDS_HEADING) + 1


def is_urgent(words: Words) -> bool:
    return _rank(words) >= RULE_LIKE


def distinct(words: Iterable[Words]) -> list[Words]:
    """Without repeats. The first request is the earliest, and holds its own sentences."""
    words = list(words)
    first = next((each for each in words if each.kind == "first request"), None)
    rest = {each.text: each for each in words if each.kind != "first request"}
    return [first, *rest.values()] if first else list(rest.values())


def fill(words: Sequence[Words], room: int, count: Count) -> tuple[Words, ...]:
    """Those that fit, in their order: the first request, the most rule-like, then the newest."""
    room -= count(record.WORDS_HEADING) + 1
    chosen: dict[int, Words] = {}
    first = ""
    if words and words[0].kind == "first request":
        share = max(room // 2, room - cost(filter(is_urgent, words[1:]), count)) - 8
        if count(words[0].text) <= share or share >= _SMALLEST_REQUEST:
            first = clip(words[0].text, share, count)
            chosen[0] = replace(words[0], text=first)
            room -= count(record.entry(chosen[0])) + 1

    quoted: set[str] = set()
    # Between equals a passage comes first, and its sentences then need no room of their own.
    ranked = sorted(range(len(words)), key=lambda i: (_rank(words[i]), len(words[i].parts), i))
    for index in reversed(ranked):
        each = words[index]
        tokens = count(record.entry(each)) + 1
        if tokens > room or each.kind == "first request" or each.text in first:
            continue
        if rule_id(each.text) not in quoted:
            chosen[index] = each
            quoted.update(each.parts)
            room -= tokens
    return tuple(chosen[index] for index in sorted(chosen))


def _rank(words: Words) -> float:
    # Among words that are plainly no rules, the score is noise and the newest matter most.
    return _LIFTED_RANK if words.kind == "lifted" else max(words.score, 0.01)
