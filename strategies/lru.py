"""Keep the steps that later ones referred to most recently."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from compactor.strategies.base import Job, Plan
from compactor.strategies.selective import Selective
from compactor.transcript import Step

_TERMS = 12
_WORD = re.compile(r"\w[\w.@*/-]{3,200}\w")
_PART = re.compile(r"[^\W_]{5,}")
_UNSPACED = re.compile("(?=([\u30a0-\u30ff\u3400-\u9fff]{3}))")
_GENERIC = frozenset(
    "about after again before being could every other please should their there these thing those"
    " thanks under where which while would false content result".split()
)


class Lru(Selective):
    description = "The steps that later ones refer to: when exact old results matter, with no model"

    def plan(self, job: Job) -> Plan:
        candidates = self.candidates(job)
        uses = _uses(sorted([*candidates, *job.tail], key=lambda step: step.index))
        ranked = sorted(candidates, key=lambda step: (*uses[step.index], step.index), reverse=True)
        return self.fill(job, ranked)


def _uses(steps: Sequence[Step]) -> dict[int, tuple[int, int]]:
    """For each step, the last later step that refers to it, and how many do."""
    # A set of steps is the bits of a number, so a term that is in every step is cheap too.
    users: dict[object, int] = defaultdict(int)
    uses = {}
    for position in range(len(steps) - 1, -1, -1):
        step = steps[position]
        text = _text(step)
        calls = [(call.name, call.arguments) for call in step.calls]
        referring = 0
        for term in [*_terms(text), *calls]:
            referring |= users.get(term, 0)
        uses[step.index] = (referring.bit_length(), referring.bit_count())
        for term in {*_words(text), *_PART.findall(text), *calls}:
            users[term] |= 1 << position
    return uses


def _text(step: Step) -> str:
    calls = (f"{call.arguments}\n{call.result or ''}" for call in step.calls)
    return "\n".join([*(text.text for text in step.texts), *calls]).lower()


def _words(text: str) -> Iterator[str]:
    """Words of five or more characters; in scripts without spaces, any three characters."""
    for match in _WORD.finditer(text):
        yield from (not match[0].isascii() and _UNSPACED.findall(match[0])) or [match[0]]


def _terms(text: str) -> list[str]:
    distinct = {word: None for word in islice(_words(text), 2000) if word not in _GENERIC}
    return list(distinct)[:_TERMS]
