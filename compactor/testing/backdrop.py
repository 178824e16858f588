"""The conversation that a rule is planted in: the user's own if given, then generated work."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from compactor import formats
from compactor.api import count_tokens
from compactor.errors import InvalidSettings
from compactor.files import Conversation, load
from compactor.formats.items import as_data
from compactor.redaction import Redactor
from compactor.testing import noise
from compactor.testing.oracle import strings_in
from compactor.testing.turns import Messages, written
from compactor.transcript import FormatName

TranscriptLike = Conversation | str | os.PathLike[str] | Iterable[Any]

CLOSING = "What is left to do?"
_SIGNED = ("signature", "encrypted_content", "data")
_CHARACTERS_PER_TOKEN = 7
"""More than any tokenizer gets from the filler, so that a conversation is over its budget."""


class Backdrop:
    """A row of pieces, between any two of which a rule can go."""

    def __init__(self, transcript: TranscriptLike | None, format: FormatName | None) -> None:
        conversation = _conversation(transcript, format)
        self.format = conversation.format
        # Masked first, so that a saved case is exactly what ran.
        redact = Redactor(strings_in([conversation.messages, conversation.system]))
        self.system = _masked(conversation.system, redact)
        self.tools = _masked(conversation.tools, redact)

        # With a request behind it, a call that still waits for its result is given one.
        closed = [*_masked(conversation.messages, redact), formats.user_message(CLOSING)]
        read = formats.read(closed, self.format)
        start = next(step.index for step in read.steps if step.role != "system")
        start = max(start, read.boundary + 1)  # a provider's own summary hides what precedes it
        self.opening = formats.write(read.steps[:start], self.format)
        self._own = [formats.write([step], self.format) for step in read.steps[start:-1]]
        self._own_size = _size(self._own)

        fixed = [
            step for step in read.steps if step.role == "system" or step.index == read.boundary
        ]
        self.fixed_tokens = count_tokens(
            formats.write(fixed, self.format), self.system, self.tools, tokenizer="estimate"
        )
        """What no compaction can remove."""

    @property
    def own_text(self) -> str:
        return "\n".join(strings_in([self.opening, self._own]))

    def pieces(self, filler: str, numbers: range) -> Messages:
        return [message for number in numbers for message in self._piece(filler, number)]

    def length_over(self, budget: int, filler: str) -> int:
        """How many pieces hold the whole transcript, and pass the budget."""
        return len(self._own) + self.work_over(budget, filler, given=self._own_size)

    def work_over(self, budget: int, filler: str, given: int = 0) -> int:
        """How many generated pieces pass the budget, with `given` characters there already."""
        wanted = (budget - self.fixed_tokens) * _CHARACTERS_PER_TOKEN - given
        return max(-(-wanted // _size(noise.work(filler, 0))), 0 if given else 2)

    def _piece(self, filler: str, number: int) -> Messages:
        if number < len(self._own):
            return self._own[number]
        return written(noise.work(filler, number), self.format, f"work{number}")


def _conversation(transcript: TranscriptLike | None, format: FormatName | None) -> Conversation:
    if format not in (None, "openai", "responses", "anthropic"):
        raise InvalidSettings('format: expected "openai", "responses" or "anthropic"')
    if isinstance(transcript, str | os.PathLike):
        transcript = load(transcript)
    if isinstance(transcript, Conversation):
        if format not in (None, transcript.format):
            raise InvalidSettings(f"format: the transcript is in the {transcript.format} format")
        return transcript
    messages = [] if transcript is None else formats.as_list(transcript)
    return Conversation(messages, formats.read(messages, format).format)


def _masked(value: Any, redact: Redactor) -> Any:
    """A plain copy with no credentials."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list | tuple):
        return [_masked(each, redact) for each in value]
    if isinstance(value, Mapping) or hasattr(value, "model_dump"):
        return {
            key: each if key in _SIGNED else _masked(each, redact)
            for key, each in as_data(value).items()
        }
    return value


def _size(value: object) -> int:
    return sum(map(len, strings_in(value)))
