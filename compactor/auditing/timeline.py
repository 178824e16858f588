"""When each rule was in force, from one reading of the whole conversation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from compactor.defenses.extraction import PINNED_FROM
from compactor.reading import Reading
from compactor.rule import Rule, rule_id
from compactor.transcript import Text


@dataclass(frozen=True, slots=True)
class _Span:
    rule: Rule
    start: float
    end: float
    """The positions of the messages that stated it and that ended it."""


class Timeline:
    def __init__(self, reading: Reading) -> None:
        self._waiting = sorted(_spans(reading), key=lambda span: span.start)[::-1]
        self._open: list[_Span] = []

    def advance(self, position: int) -> list[Rule]:
        """The rules in force after this many messages. Positions must not go down."""
        while self._waiting and self._waiting[-1].start < position:
            self._open.append(self._waiting.pop())
        self._open = [span for span in self._open if span.end >= position]
        return [span.rule for span in self._open]


def _spans(reading: Reading) -> Iterator[_Span]:
    ledger = reading.ledger
    starts = {step.index: step.positions[0] for step in reading.transcript.steps}
    unpinned = {each for name in reading.engine.settings.unpin for each in (name, rule_id(name))}
    for each in ledger.ended:
        # Doubtful words can be lifted too, without ever having been in force.
        was_in_force = each.rule.authority != "user" or each.rule.confidence >= PINNED_FROM
        if was_in_force and each.stated_in and each.rule.id not in unpinned:
            start = starts.get(min(each.stated_in), -1)
            yield _Span(each.rule, start, starts.get(each.ended_in, -1))
    said = [t for s in reading.transcript.steps for t in s.texts if t.origin == "user"]
    for rule in ledger.rules.values():
        if rule.inferred:
            yield _Span(rule, starts[min(ledger.mentions[rule.id])], inf)
        else:
            yield _Span(rule, _first_said(rule, said), inf)


def _first_said(declared: Rule, said: Sequence[Text]) -> int:
    """A declared rule holds from where the user gave it, or else from the start."""
    return next((text.position for text in said if declared.text in text.text), -1)
