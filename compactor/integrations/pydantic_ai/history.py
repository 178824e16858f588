"""A history of Pydantic AI as messages that compactor reads, and the way back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from operator import itemgetter
from typing import Any

from pydantic_ai import messages as pai

from compactor.formats import read, user_message
from compactor.integrations._shared import Entry
from compactor.integrations.pydantic_ai import blocks as convert
from compactor.integrations.pydantic_ai.blocks import SUMMARY_OPENING, Block

_ONLY_SHORTENED = SUMMARY_OPENING + "Long contents were shortened."
"""The framework takes no compaction without a text."""


class History:
    """A response is one message, and so are a request's results. Each other part is its own."""

    def __init__(self, messages: Sequence[pai.ModelMessage]) -> None:
        self._messages = messages
        self.wire: list[Block] = []
        self._owners: list[int] = []
        """For each of `wire`, the position of the message that it comes from."""
        self._parts: list[Any] = []
        """A block, or a message with one part, has its position here under "part"."""
        self._originals: list[Block] = []
        for position, message in enumerate(messages):
            for converted in self._convert(message):
                self.wire.append(converted)
                self._owners.append(position)

    def cut(self, keep_messages: int) -> int:
        """Where in `wire` those last messages start, moved back to part no call from its result."""
        first = len(self._messages) - max(keep_messages, 1)
        return max((start for start in self.starts() if self._owners[start] <= first), default=0)

    def starts(self) -> list[int]:
        """The positions in `wire` of the messages before which a cut may fall."""
        starts = (min(step.positions) for step in read(self.wire, "anthropic").steps)
        return [n for n in starts if not n or self._owners[n] != self._owners[n - 1]]

    def has_work_before(self, cut: int) -> bool:
        return any(message["role"] == "assistant" for message in self.wire[:cut])

    def summarized(self, summary: str, cut: int) -> list[Entry]:
        """The summary, what has to stay of that before the cut, and all that follows it."""
        request = read(self.wire, "anthropic", origin_of).newest_request
        live = request.positions if request else ()
        entries = [Entry(user_message(summary), None, False)] if summary else []
        for n, message in enumerate(self.wire):
            if n < cut and n not in live and message["role"] != "system":
                continue
            kept = message
            if message["role"] == "assistant" and n < min(live, default=0):
                # Its signature may be bound to what is now gone.
                blocks = [block for block in message["content"] if block["type"] != "thinking"]
                kept = {**message, "content": blocks}
            entries.append(Entry(kept, n, kept == message))
        return entries

    def rebuild(
        self, entries: Sequence[Entry]
    ) -> tuple[list[pai.ModelMessage], pai.CompactionPart]:
        """The standing system prompt, the compaction, and the rest: models see nothing earlier."""
        own = next(filter(_is_own, entries), None)
        part = pai.CompactionPart(own.message["content"] if own else _ONLY_SHORTENED)
        placed = [each for entry in entries if entry is not own for each in self._placed(entry)]
        standing = list(takewhile(lambda each: isinstance(each[1], pai.SystemPromptPart), placed))
        rest = placed[len(standing) :]
        messages = [*self._grouped(standing), pai.ModelRequest([part]), *self._grouped(rest)]
        if not self._messages[-1].parts:  # the request that `Agent.compact_history` ends with
            messages.append(self._messages[-1])
        return messages, part

    def _convert(self, message: pai.ModelMessage) -> Iterator[Block]:
        if isinstance(message, pai.ModelResponse):
            blocks = []
            for part in message.parts:
                if not isinstance(part, pai.CompactionPart):
                    blocks.append(self._noted(part, convert.response_block(part)))
                elif part.content:
                    yield self._noted(part, convert.message_of(part))
            if blocks:
                yield {"role": "assistant", "content": blocks}
            return
        results = [(each, convert.result_block(each)) for each in message.parts]
        if blocks := [self._noted(each, block) for each, block in results if block]:
            yield {"role": "user", "content": blocks}
        for each, block in results:
            if not block:
                yield self._noted(each, convert.message_of(each))

    def _noted(self, part: Any, converted: Block) -> Block:
        self._originals.append({**converted, "part": len(self._parts)})
        self._parts.append(part)
        return self._originals[-1]

    def _placed(self, entry: Entry) -> Iterator[tuple[int | None, Any]]:
        """Each part of an entry, after the position of its message, or None if it has none."""
        owner = None if entry.source is None else self._owners[entry.source]
        message = entry.message
        if "part" in message:
            part = self._parts[message["part"]]
            if isinstance(part, pai.CompactionPart):  # only the last of these would be sent
                is_request = owner is not None and self._messages[owner].kind == "request"
                yield owner if is_request else None, pai.UserPromptPart(message["content"])
            else:
                yield owner, part if entry.is_intact else convert.with_message(part, message)
            return
        for block in message["content"]:
            if "part" not in block:
                yield owner, self._missing_result(block)
            elif block == self._originals[block["part"]]:
                yield owner, self._parts[block["part"]]
            else:
                yield owner, convert.with_block(self._parts[block["part"]], block)

    def _missing_result(self, block: Block) -> pai.ToolReturnPart:
        calls = (part for part in self._parts if isinstance(part, pai.ToolCallPart))
        call = next(call for call in calls if call.tool_call_id == block["tool_use_id"])
        return pai.ToolReturnPart(
            call.tool_name, block["content"], call.tool_call_id, outcome="failed"
        )

    def _grouped(self, placed: Sequence[tuple[int | None, Any]]) -> Iterator[pai.ModelMessage]:
        for owner, group in groupby(placed, itemgetter(0)):
            parts = [part for _, part in group]
            if owner is None:
                yield pai.ModelRequest(parts)
                continue
            message = self._messages[owner]
            is_whole = sorted(map(id, parts)) == sorted(map(id, message.parts))
            yield message if is_whole else replace(message, parts=parts)


def origin_of(message: Block) -> Any:
    return message.get("origin")


def _is_own(entry: Entry) -> bool:
    content = entry.message["content"]
    return isinstance(content, str) and content.startswith("<compactor-")
