"""A LlamaIndex LLM as the summarizer."""

from collections.abc import Mapping
from typing import Any

from llama_index.core.llms import LLM, ChatMessage, ChatResponse

from compactor.integrations._shared import FrameworkModel
from compactor.models import Reply, Request
from compactor.models.replies import Stop

_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "completed"), "complete"),
    **dict.fromkeys(("length", "max_tokens", "incomplete"), "truncated"),
    **dict.fromkeys(("content_filter", "refusal", "safety"), "refused"),
}


def summarizer_for(llm: LLM) -> FrameworkModel:
    def ask(request: Request) -> Reply:
        return _reply(llm.chat(_messages(request)))

    async def aask(request: Request) -> Reply:
        return _reply(await llm.achat(_messages(request)))

    window = llm.metadata.context_window
    return FrameworkModel(llm.metadata.model_name, ask, aask, window if window > 0 else None)


def _messages(request: Request) -> list[ChatMessage]:
    system = [ChatMessage(role="system", content=request.system)] if request.system else []
    return [*system, ChatMessage(role="user", content=request.prompt)]


def _reply(response: ChatResponse) -> Reply:
    """LlamaIndex has no field for the stop reason or the usage, but keeps the provider's reply."""
    raw = response.raw
    choice = (_field(raw, "choices") or [raw])[0]
    reason = _field(choice, "finish_reason", "stop_reason", "stopReason", "done_reason", "status")
    usage = _field(raw, "usage", "usage_metadata")
    return Reply(
        response.message.content or "",
        _STOPS.get(str(getattr(reason, "value", reason)).lower(), "unknown"),
        _field(usage, "prompt_tokens", "input_tokens", "inputTokens", "prompt_token_count"),
        _field(
            usage, "completion_tokens", "output_tokens", "outputTokens", "candidates_token_count"
        ),
    )


def _field(holder: object, *names: str) -> Any:
    values = (
        holder.get(n) if isinstance(holder, Mapping) else getattr(holder, n, None) for n in names
    )
    return next((value for value in values if value is not None), None)
