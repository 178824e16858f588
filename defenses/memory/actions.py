"""A call as an action: when two are the same, how one went, and what it is called."""

import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from compactor.calls import arguments_of, command_of, error_of, files_of, has_failed
from compactor.defenses.memory.bank import Effect
from compactor.defenses.memory.effect import effect_of
from compactor.defenses.memory.words import names_in
from compactor.memo import digest
from compactor.redaction import MASK
from compactor.text import one_line
from compactor.transcript import Call

# They differ between two tries of the same thing.
_INCIDENTAL = frozenset(
    "timeout timeout_ms yield_time_ms max_output_tokens justification explanation thought "
    "request_id security_risk".split()
)
_ASKS = frozenset("ask approval confirmation think todo todos".split())
_SENDS = frozenset("send reply notify tweet sms".split())
_WAITS = re.compile(r"(?<![a-z])(?:sleep|wait)", re.IGNORECASE)
_DURATION = re.compile(r"[\d.:]+ ?m?s\b|\d\d:\d\d:[\d.]+")


class Action:
    """A call, with what follows from it worked out only when it is needed."""

    def __init__(self, call: Call) -> None:
        self.call = call

    @cached_property
    def key(self) -> str:
        return key_of(self.call)

    @cached_property
    def failed(self) -> bool:
        return has_failed(self.call)

    @cached_property
    def changed_files(self) -> list[str]:
        return files_of(self.call)[1]

    @cached_property
    def effect(self) -> Effect:
        return effect_of(self.call)

    @property
    def is_command(self) -> bool:
        return bool(self._command)

    @property
    def title(self) -> str:
        """The command, or else the name of the tool."""
        return self._command[:500] or self.call.name

    @property
    def asks(self) -> bool:
        """Whether it only puts a question to the user, or is the agent's own notebook."""
        return not _ASKS.isdisjoint(names_in(self.call.name))

    @property
    def sends(self) -> bool:
        return not _SENDS.isdisjoint(names_in(self.call.name))

    @property
    def waits(self) -> bool:
        return bool(_WAITS.search(self.title))

    def went_like(self, other: "Action") -> bool:
        return self.failed == other.failed and (not self.failed or self._error == other._error)

    @cached_property
    def _command(self) -> str:
        return command_of(arguments_of(self.call)) or ""

    @cached_property
    def _error(self) -> str:
        return _DURATION.sub("", error_of(self.call))


def key_of(call: Call) -> str:
    """Equal for two calls that ask for the same."""
    arguments = {k: v for k, v in arguments_of(call).items() if k not in _INCIDENTAL}
    if command := command_of(arguments):
        arguments = {k: v for k, v in arguments.items() if k != "description"}
        arguments |= {k: command.split() for k in ("command", "cmd") if k in arguments}
    return digest(call.name, json.dumps(arguments, sort_keys=True)).hex()[:16]


def describe(call: Call, scrub: Callable[[str], str]) -> str:
    """As the record of a compaction names the call, so that it can be found there."""

    def excerpt(text: str, limit: int) -> str:
        return one_line(scrub(text[: limit + 600]), limit).replace(" → ", " -> ")

    def argument(key: str, value: Any) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        masked = scrub(f"{key}={json.dumps(text[:700], ensure_ascii=False)}")
        return masked if MASK in masked else f"{key}={excerpt(text, 60)}"

    arguments = arguments_of(call)
    read, changed = files_of(call)
    detail = command_of(arguments) or " ".join(read + changed)
    detail = detail or " ".join(argument(*each) for each in list(arguments.items())[:40])
    return excerpt(f"{call.name}: {detail}" if detail else call.name, 200)
