"""One look at a conversation: its rules, and what has happened so far."""

import json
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
from compactor.rule import Rule
from compactor.transcript import Call, Step

WINDOW = 8
"""The steps that count as recent."""

_WRITTEN_COMMAND = re.compile(r"```\w{0,30}\n(.{1,2000}?)\n```\s*$", re.DOTALL)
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
    """Some agents write a command in a code fence, and get its output in the user role."""
    command, writes_commands = "", False
    for step in steps:
        if command and step.role == "user" and (output := step.said_by("tool")):
            writes_commands = True
            yield [_shell(command, output, step)]
            command = ""
            continue
        written = _WRITTEN_COMMAND.search(step.said_by("assistant")[-2100:])
        command = written[1] if written and not step.calls else ""
        is_waiting = command and writes_commands and step is steps[-1]
        yield [_shell(command, None, step)] if is_waiting else step.calls


def _shell(command: str, output: str | None, step: Step) -> Call:
    return Call("shell", json.dumps({"command": command}), output, False, step.positions[0])
