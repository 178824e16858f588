"""Room for rules: which give way when there are too many."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from compactor.rule import Rule
from compactor.text import Count

_ALWAYS_ALLOWED = 1000
_LABEL = 4
_EXCERPT_WEIGHT = 0.8
"""A part of a long policy can be read again. The user's words cannot."""


def make_room(
    rules: Sequence[Rule],
    *,
    budget: int,
    room: int,
    count: Count,
    header_size: Callable[[Sequence[Rule]], int],
) -> tuple[list[Rule], list[Rule]]:
    """The rules to pin, and those that give way. Declared rules never do."""
    costs = {rule.id: count(rule.text) + sum(map(count, rule.later)) for rule in rules}
    inferred = [rule for rule in rules if rule.inferred]
    past_share = sum(costs[rule.id] for rule in inferred) - max(budget // 2, _ALWAYS_ALLOWED)
    # Between equals the newest goes first, so that a header in use changes least.
    waiting = sorted(inferred, key=_rank, reverse=True)
    evicted: list[Rule] = []
    pinned = list(rules)
    while waiting and ((past_room := header_size(pinned) - room) > 0 or past_share > 0):
        while waiting and (past_room > 0 or past_share > 0):
            evicted.append(waiting.pop())
            past_share -= costs[evicted[-1].id]
            past_room -= costs[evicted[-1].id] + _LABEL
        pinned = _without(rules, evicted)
    return pinned, evicted


def _rank(rule: Rule) -> float:
    return rule.confidence * (_EXCERPT_WEIGHT if rule.document and rule.document.excerpt else 1)


def _without(rules: Sequence[Rule], evicted: Sequence[Rule]) -> list[Rule]:
    gone = {rule.id for rule in evicted}
    cut = {rule.document for rule in evicted}
    return [
        replace(rule, document=replace(rule.document, excerpt=True))
        if rule.document and rule.document in cut
        else rule
        for rule in rules
        if rule.id not in gone
    ]
