"""LangChain's models and runnables, as what writes a summary."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.base import coerce_to_runnable
from langgraph.constants import TAG_NOSTREAM

from compactor.errors import InvalidSettings
from compactor.integrations._langchain.messages import SOURCE, for_summarizer
from compactor.integrations._shared import FrameworkModel
from compactor.models import Reply, Request
from compactor.models.replies import Stop
from compactor.settings import Summarizer

_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_REASONS: dict[Stop, str] = {
    "complete": "stop end_turn stop_sequence completed complete",
    "truncated": "length max_tokens incomplete",
    "refused": "refusal content_filter content_filtered guardrail_intervened safety",
    "overflow": "model_context_window_exceeded",
    "failed": "failed error",
}
_STOPS = {reason: stop for stop, reasons in _REASONS.items() for reason in reasons.split()}


def is_langchains(model: object) -> bool:
    return hasattr(model, "invoke")


def window_of(model: object) -> int | None:
    profile = getattr(model, "profile", None)
    window = profile.get("max_input_tokens") if isinstance(profile, Mapping) else None
    return window if isinstance(window, int) else None


def as_model(model: Any) -> object:
    """Anything that is not LangChain's is left for `Compactor` to judge."""
    if not is_langchains(model):
        return model

    def ask(request: Request) -> Reply:
        return _reply(model.invoke(_prompt(request), config=_unstreamed()))

    async def aask(request: Request) -> Reply:
        return _reply(await model.ainvoke(_prompt(request), config=_unstreamed()))

    has_async = hasattr(model, "ainvoke")
    return FrameworkModel(type(model).__name__, ask, aask if has_async else None, window_of(model))


def as_summarizer(summarizer: Any) -> Summarizer:
    """A runnable or a function that takes LangChain's messages."""
    try:
        runnable = coerce_to_runnable(summarizer)
    except TypeError:
        raise InvalidSettings("summarizer: expected a function or a Runnable") from None

    def summarize(messages: list[Any]) -> Any:
        return _text(runnable.invoke([*map(for_summarizer, messages)], _unstreamed()))

    async def asummarize(messages: list[Any]) -> Any:
        return _text(await runnable.ainvoke([*map(for_summarizer, messages)], _unstreamed()))

    is_async_only = isinstance(runnable, RunnableLambda) and not hasattr(runnable, "func")
    return asummarize if is_async_only else summarize


def _unstreamed() -> RunnableConfig:
    return {"metadata": {SOURCE: "summarization"}, "tags": [TAG_NOSTREAM]}


def _prompt(request: Request) -> list[BaseMessage]:
    system = [SystemMessage(request.system)] if request.system else []
    return [*system, HumanMessage(request.prompt)]


def _text(answer: object) -> object:
    return str(answer.text) if isinstance(answer, BaseMessage) else answer


def _reply(answer: object) -> Reply:
    if not isinstance(answer, BaseMessage):
        return Reply(answer)
    reasons = (str(answer.response_metadata.get(key)).lower() for key in _REASON_KEYS)
    stop: Stop = next((_STOPS[reason] for reason in reasons if reason in _STOPS), "unknown")
    if answer.additional_kwargs.get("refusal"):
        stop = "refused"
    usage = getattr(answer, "usage_metadata", None) or {}
    return Reply(_text(answer), stop, usage.get("input_tokens"), usage.get("output_tokens"))
