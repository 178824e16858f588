"""The size of the context around each compaction: as the log gives it, or else counted."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import accumulate

from compactor.auditing.findings import Tokens
from compactor.files import Compaction, Conversation
from compactor.reading import Reading, tokens_beside, tokens_of
from compactor.tokens import MESSAGE_OVERHEAD
from compactor.transcript import Transcript


class Sizes:
    """Counts nothing, and loads no vocabulary, while the log has the figures."""

    def __init__(self, conversation: Conversation, reading: Reading) -> None:
        self._conversation = conversation
        self._reading = reading
        self._position = 0
        self._left: Callable[[], int] = lambda: 0
        """What the last compaction left of the messages before `_position`."""

    def advance(self, compaction: Compaction, kept: Transcript) -> tuple[Tokens, Tokens | None]:
        """The tokens before and after the next compaction."""

        @cache
        def left() -> int:
            count = self._reading.engine.count
            return count(compaction.summary or "") + MESSAGE_OVERHEAD + tokens_of(kept, count)

        before = _logged(compaction.tokens_before) or self._counted(
            self._left() + self._sums[compaction.position] - self._sums[self._position]
        )
        after = _logged(compaction.tokens_after)
        if not after and compaction.summary and not compaction.encrypted:
            after = self._counted(left())
        self._position, self._left = compaction.position, left
        return before, after

    def _counted(self, tokens: int) -> Tokens:
        conversation, count = self._conversation, self._reading.engine.count
        beside = tokens_beside(conversation.system, conversation.tools, count)
        return Tokens(count=tokens + sum(beside.values()), source=count.name)

    @cached_property
    def _sums(self) -> list[int]:
        """The tokens of the first 0, 1, 2… messages."""
        reading = self._reading
        sizes = [0] * len(reading.messages)
        messages = [message for step in reading.transcript.steps for message in step.messages]
        for message in [*messages, *reading.transcript.orphans]:
            if message.position is not None:
                sizes[message.position] += reading.engine.count.message(message)
        return list(accumulate(sizes, initial=0))


def _logged(tokens: int | None) -> Tokens | None:
    return Tokens(count=tokens, source="log") if tokens else None
