"""Lend a cached model to compactor, and see what compactor would keep to itself."""

from types import SimpleNamespace
from typing import Any

import compactor
from benchmarks.compliance.messages import assistant
from benchmarks.compliance.models import CachedModel
from benchmarks.compliance.providers import Reply
from compactor.errors import LimitRefused, Overflow

_REASONING_TOKENS = 4096


class Loan:
    """Passes for a client of the OpenAI SDK, since a plain function would get no system prompt."""

    def __init__(
        self,
        model: CachedModel | None,
        chop: int | None = None,
        window: int | None = None,
        prefill: str | None = None,
    ) -> None:
        self._model, self._chop, self._prefill = model, chop, prefill
        self.replies: list[Reply] = []
        self._failure: Exception | None = None
        client = SimpleNamespace(chat=SimpleNamespace(completions=self))
        reasoning = 0 if chop else _REASONING_TOKENS
        lent = compactor.Model("lent", client, window=window, reasoning_tokens=reasoning)
        self.model = lent if model else None

    def create(self, messages: list[Any], max_completion_tokens: int, **_: Any) -> Any:
        assert self._model, "without one, compactor is given no model to call"
        limit = max_completion_tokens
        if self._chop:
            limit = min(self._chop, limit // 2)  # compactor allows twice the room that it has
        if self._prefill:
            messages = [*messages, assistant(self._prefill)]
        try:
            reply = self._model.ask({"messages": messages, "max_tokens": limit, "temperature": 0})
        except Exception as error:
            self._failure = error
            raise
        if isinstance(self._failure, Overflow | LimitRefused):  # compactor has asked for less
            self._failure = None
        self.replies.append(reply)
        stop = "length" if reply.truncated and not self._chop else "stop"
        # Some servers repeat the prefill, and some do not.
        text = reply.text.removeprefix(self._prefill or "")
        message = SimpleNamespace(content=text, refusal=None)
        return SimpleNamespace(choices=[SimpleNamespace(message=message, finish_reason=stop)])

    def raise_failure(self) -> None:
        """Compactor goes on without a model that is down, which must not pass for a result."""
        if self._failure:
            raise self._failure
