"""Add a reminder at the end of a conversation, where it disturbs no cache and no signature."""

from collections.abc import Sequence
from typing import Any

from compactor.formats.reader import turns_of
from compactor.formats.writer import user_message
from compactor.markup import NOT_RUN, as_reminder
from compactor.transcript import FormatName


def with_reminder(
    messages: Sequence[Any], reminder: str, declared: FormatName | None, *, hold_calls: bool
) -> list[Any] | None:
    """The messages and then the reminder, or None if the provider would accept no text there."""
    wire, turns, _ = turns_of(messages, declared)
    if turns and wire.is_unfinished(turns[-1].items):
        return None
    if turns and (waiting := turns[-1].waiting):
        if not hold_calls:
            return None
        items = turns[-1].items
        wire.attach(items, [(wire.missing_result(call, NOT_RUN), None) for call in waiting])
        messages = [*messages[: items[0].position], *(item.original for item in items)]
    return [*messages, user_message(as_reminder(reminder))]
