"""One look at a conversation: its rules, and what has happened so far."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from compactor.defenses import sentences
from compactor.defenses.ledger import Ledger
from compactor.defenses.memory.bank import as_line
from compactor.defenses.memory.hearsay import without_orders
from compactor.defenses.memory.words import has, words_of
from compactor.markup import reminders_in
from compactor.naming import written_call
from compactor.rule import Rule
from compactor.transcript import Call, Step

WINDOW = 8
"""The steps that count as recent."""

_LEAD_UP = 300
_MARGIN = 600
"""Characters scrubbed beyond a cut, so that it cannot part a secret from what shows it."""


@dataclass(frozen=True)
class Scene:
    steps: Sequence[Step]
    ledger: Ledger
    scrub: Callable[[str], str]

    @property
    def rules(self) -> list[Rule]:
        return list(self.ledger.rules.values())

    @cached_property
    def request(self) -> Step | None:
        return next((step for step in reversed(self.steps) if step.is_request), None)

    @property
    def asked(self) -> str:
        """The words of the newest request."""
        return self.request.said_by("user") if self.request else ""

    @property
    def turn(self) -> Sequence[Step]:
        """The newest request, and all that followed it."""
        return self.steps[self.request.index :] if self.request else self.steps

    @property
    def lead_up(self) -> str:
        """The last that the assistant or a tool said before the newest request."""
        at = self.request.index if self.request else 0
        if not at:
            return ""
        results = ((call.result or "")[:_LEAD_UP] for call in self.calls[at - 1][-1:])
        return "".join(results) or self.steps[at - 1].said_by("assistant")[-_LEAD_UP:]

    @property
    def answers_a_question(self) -> bool:
        """Whether the assistant had just asked something when the newest request came."""
        before = self.steps[self.request.index - 1] if self.request and self.request.index else None
        return bool(before and re.search("[?？]", before.said_by("assistant")[-300:]))

    @property
    def intention(self) -> str:
        """What the assistant has just said that it will do, if it has made no call for it."""
        if not self.steps or self.latest_calls:
            return ""
        reply = self.steps[-1].said_by("assistant")[-400:]
        last = next((sentence.text for sentence in reversed(sentences.split(reply))), "")
        return last if has(words_of(last), "intent") else ""

    @cached_property
    def calls(self) -> list[Sequence[Call]]:
        """For each step, the calls that it brings an answer to, or leaves waiting."""
        return list(_calls_by_step(self.steps))

    @property
    def latest_calls(self) -> Sequence[Call]:
        return self.calls[-1] if self.calls else ()

    @property
    def pending(self) -> list[Call]:
        return [call for call in self.latest_calls if call.result is None]

    @property
    def now(self) -> str:
        """The words of the present step, to search the memory with."""
        calls = (f"{call.name} {call.arguments[:300]}" for call in self.latest_calls)
        results = ((call.result or "")[:300] for call in self.latest_calls)
        return "\n".join([self.asked[:600], self.intention, *calls, *results])

    def excerpt(self, text: str, limit: int) -> str:
        """The start of a text, on one line, with no credentials or encoded data."""
        return as_line(self.scrub(text[: limit + _MARGIN]), limit)

    def hearsay(self, text: str, limit: int, *, is_error: bool = False) -> str:
        """An excerpt of what a tool or a model wrote, without the sentences that give orders."""
        return without_orders(self.excerpt(text, limit), is_error=is_error)


def reminders_of(step: Step) -> list[str]:
    """Those in the user role. A tool's result may quote one, or forge one."""
    pieces = (piece for message in step.messages for piece in message.pieces)
    results = {call.result for call in step.calls}
    return [
        line
        for piece in pieces
        if piece.kind in ("request", "result") and piece.text not in results
        for line in reminders_in(piece.text)
    ]


def _calls_by_step(steps: Sequence[Step]) -> Iterator[Sequence[Call]]:
    """A command in a code fence waits only if an earlier one was answered."""
    writes_commands = False
    for before, step in zip([None, *steps], steps, strict=False):
        if before and (answered := written_call(before, step)) and answered.result:
            writes_commands = True
            yield [answered]
        elif writes_commands and step is steps[-1] and (waiting := written_call(step, None)):
            yield [waiting]
        else:
            yield step.calls
