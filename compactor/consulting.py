"""Call the model for one compaction: fence, check, retry once, remember, and add up the cost."""

import logging
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from compactor import models
from compactor.ask import Ask
from compactor.defenses import prompts
from compactor.effects import Effect, Work
from compactor.errors import InvalidSettings, LimitRefused, ModelFailed, Overflow
from compactor.memo import Memo, digest
from compactor.models import Backend, Reply, Request, UnusableReply
from compactor.report import Usage
from compactor.text import Count

_USUAL_REPLY = 4000
_LONGEST_REPLY = 16_000
_COMMON_LIMITS = (16_384, 8192, 4096)
"""Output limits to try in turn on a model that refuses ours."""
_SDK_TIMEOUT = 600
_SHORTER = "\n\nAn earlier attempt ran too long. Write half as much as you otherwise would."

logger = logging.getLogger("compactor")


@dataclass(slots=True)
class Limits:
    """What is known of a model's limits. Its refusals add to it, so that none is met twice."""

    window: int | None
    output: int = sys.maxsize
    chunk: int = sys.maxsize


@dataclass
class Consultation:
    model: Backend | None
    limits: Limits
    count: Count
    replies: Memo[str]
    defenses: Collection[str]
    timeout: float | None
    usage: Usage = Usage()  # noqa: RUF009 (it is frozen)

    def ask(self, ask: Ask) -> Work[str]:
        """A usable reply, from memory if the same was asked before."""
        key = digest(*prompts.render(ask, self.defenses), str(ask.tokens))
        reply = self.replies.get(key)
        if reply is None:
            reply = yield from self.ask_afresh(ask)
            self.replies.put(key, reply)
        return reply

    def ask_afresh(self, ask: Ask, *, may_overrun: bool = False) -> Work[str]:
        """A bad reply is asked for once more. A call that raised is not: the SDK has retried it."""
        most = None if may_overrun else ask.tokens
        try:
            return (yield from self._attempt(ask, most, generosity=1))
        except UnusableReply as unusable:
            if unusable.fault == "refused":
                raise
            logger.info("asking again, as %s", unusable)
            if unusable.fault in ("truncated", "too long"):
                ask = replace(ask, prompt=ask.prompt + _SHORTER)
            return (yield from self._attempt(ask, most, generosity=2))

    def call(self, function: Callable[..., object], argument: object, size: int) -> Work[Reply]:
        """One call to the model, or to the user's summarizer, with an input of `size` tokens."""
        start, reply = time.monotonic(), Reply("")
        try:
            answer = yield Effect(function, argument)
            reply = answer if isinstance(answer, Reply) else Reply(answer)
        except ModelFailed as failure:
            size = 0
            is_model = self.model and function is self.model.call
            raise models.diagnose(failure, self.model if is_model else None) from None
        finally:
            written = self.count(reply.text) if isinstance(reply.text, str) else 0
            self.usage += Usage(
                calls=1,
                input_tokens=reply.input_tokens or size,
                output_tokens=reply.output_tokens or written,
                seconds=time.monotonic() - start,
            )
        return reply

    def _attempt(self, ask: Ask, most: int | None, generosity: int) -> Work[str]:
        if (model := self.model) is None:
            raise InvalidSettings("This needs `model`.")
        system, prompt = prompts.render(ask, self.defenses)
        size = self.count(system) + self.count(prompt)
        wanted = min(2 * (ask.tokens or _USUAL_REPLY), _LONGEST_REPLY)
        limit = min(wanted + model.reasoning_tokens * generosity, self.limits.output)
        if window := self.limits.window:
            if size + min(ask.tokens or 0, window // 4) >= window:
                raise Overflow("the prompt was too long for it")
            limit = min(limit, window - size)

        logger.info("asking %s, with %s tokens", model.label, f"{size:,}")
        request = Request(system, prompt, max(limit, 16), self.timeout or _SDK_TIMEOUT)
        while True:
            try:
                reply = yield from self.call(model.call, model.prepare(request), size)
                break
            except LimitRefused as refused:
                request = replace(request, limit=self._lower(request.limit, wanted, refused))

        text = models.usable(models.with_true_stop(reply, request.limit))
        if prompts.is_echo(text, ask):
            raise UnusableReply("echo", "its reply only repeated the prompt")
        if most is not None and (tokens := self.count(text)) > most:
            raise UnusableReply("too long", f"its reply had {tokens:,} tokens, and {most:,} fit")
        return text

    def _lower(self, limit: int, wanted: int, refused: LimitRefused) -> int:
        if refused.or_overflow:  # prompt and limit share the window: first give up the reasoning
            if limit <= min(wanted, _COMMON_LIMITS[-1]):
                raise Overflow(str(refused))
            return min(wanted, _COMMON_LIMITS[-1])
        lower = next((each for each in (*_COMMON_LIMITS, wanted) if each < limit), None)
        if lower is None:
            raise refused
        self.limits.output = max(lower, _COMMON_LIMITS[-1])
        return lower
