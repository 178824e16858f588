"""Reminders for an adapter, which may serve many conversations and cannot tell them apart."""

from collections.abc import Mapping, Sequence
from typing import Any

from compactor import formats
from compactor.formats import Written
from compactor.memo import Memo
from compactor.memory import MemoryAgent
from compactor.retelling import prefix_keys
from compactor.transcript import FormatName, Step

_MOST_REMEMBERED = 5000


class Reminders:
    def __init__(self, own: MemoryAgent | None, options: Mapping[str, Any]) -> None:
        self._own = own
        self._options = options
        self._format: FormatName | None = options.get("format")
        self._given: Memo[list[Any]] = Memo(_MOST_REMEMBERED)
        """The reminders that followed a step, by a digest of the conversation up to it."""

    def agent(self) -> MemoryAgent:
        """A new one learns what it needs from the messages, and so mixes up no conversations."""
        return self._own or MemoryAgent(**self._options)

    def restored(self, messages: Sequence[Any]) -> list[Written]:
        """A resent history with its earlier reminders, as a signature may be bound to them."""
        after = {max(step.positions): self._given.get(key) for step, key in self._keyed(messages)}
        restored = []
        for position, message in enumerate(messages):
            restored.append(Written(message, position))
            restored += [Written(reminder, None) for reminder in after.get(position) or ()]
        return restored

    def remember(self, messages: Sequence[Any], reminder: Any) -> None:
        *_, (_, key) = self._keyed(messages)
        self._given.put(key, [*(self._given.get(key) or ()), reminder])

    def message_for(self, messages: Sequence[Any], line: str | None) -> Any | None:
        """The reminder as a message, if the provider accepts one after these."""
        if not line:
            return None
        reminded = formats.with_reminder(messages, line, self._format, hold_calls=False)
        return reminded[-1] if reminded else None

    def _keyed(self, messages: Sequence[Any]) -> list[tuple[Step, bytes]]:
        steps = formats.read(messages, self._format).steps
        return list(zip(steps, prefix_keys(steps), strict=True))
