"""A Strands model as the summarizer."""

from contextvars import ContextVar
from typing import Any

from strands.event_loop.streaming import stream_messages
from strands.models import Model
from strands.types.content import Message
from strands.types.exceptions import ContextWindowOverflowException

from compactor.integrations._shared import FrameworkModel
from compactor.models import Reply, Request
from compactor.models.replies import Stop

invocation: ContextVar[Any] = ContextVar("invocation", default=None)
"""The request whose usage a summary adds to."""

_STOPS: dict[str, Stop] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "max_tokens": "truncated",
    "content_filtered": "refused",
    "guardrail_intervened": "refused",
    "refusal": "refused",
    "cancelled": "failed",
}


def summarizer_for(model: Model) -> FrameworkModel:
    async def aask(request: Request) -> Reply:
        prompt: Message = {"role": "user", "content": [{"text": request.prompt}]}
        stream = stream_messages(
            model, request.system or None, [prompt], [], invocation_context=invocation.get()
        )
        try:
            ends = [event["stop"] async for event in stream if "stop" in event]
        except ContextWindowOverflowException:
            return Reply("", "overflow")
        reason, message, usage, _ = ends[-1]
        text = "".join(block.get("text", "") for block in message["content"])
        stop = _STOPS.get(reason, "unknown")
        return Reply(text, stop, usage["inputTokens"] or None, usage["outputTokens"] or None)

    return FrameworkModel(type(model).__name__, aask=aask, window=model.context_window_limit)
