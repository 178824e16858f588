"""LangChain's `SummarizationMiddleware`, with the rules kept and the trigger as a ceiling."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Unpack

from compactor.errors import InvalidSettings
from compactor.extras import needs_extra
from compactor.integrations._shared import AdapterOptions
from compactor.memo import Memo, digest
from compactor.settings import Keep

with needs_extra("langchain", "compactor.integrations.langchain"):
    from langchain.agents.middleware import summarization as builtin
    from langchain.agents.middleware.types import ModelRequest, ModelResponse
    from langchain.chat_models import init_chat_model
    from langchain_core.language_models import BaseChatModel, FakeListChatModel
    from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, SystemMessage
    from langchain_core.messages.utils import count_tokens_approximately
    from langgraph.graph.message import REMOVE_ALL_MESSAGES
    from langgraph.prebuilt.tool_node import ToolCallRequest

    from compactor.integrations._langchain.history import Beside, History, TokenCounter, Wish
    from compactor.integrations._langchain.messages import is_request, is_summary, normalized
    from compactor.integrations._langchain.models import is_langchains

__all__ = ["SummarizationMiddleware"]

Trigger = builtin.ContextSize | builtin.TriggerClause

_MOST_CONVERSATIONS = 5000
_LEAST_SUMMARY = 1000


class _Options(AdapterOptions, total=False):
    max_tokens_before_summary: int | None
    messages_to_keep: int


class SummarizationMiddleware(builtin.SummarizationMiddleware[Any, Any]):
    """The built-in says when to compact and where to cut, and compactor does the rest.

    `before_model` compacts the state. It cannot see the system prompt or the tools, so it counts
    those of the conversation's last request, and `wrap_model_call` checks the real ones.
    """

    def __init__(  # type: ignore[misc]  # `summarizer` takes more here than among the options
        self,
        model: Any = None,
        *,
        trigger: Trigger | list[Trigger] | None = None,
        keep: builtin.ContextSize = ("messages", 20),
        token_counter: TokenCounter = count_tokens_approximately,
        summary_prompt: str = builtin.DEFAULT_SUMMARY_PROMPT,
        trim_tokens_to_summarize: int | None = 4000,
        summarizer: builtin.Summarizer | None = None,
        budget: float | None = None,
        **options: Unpack[_Options],
    ) -> None:
        ours: dict[str, Any] = dict(options)
        deprecated = {k: ours.pop(k) for k in options if k not in AdapterOptions.__annotations__}
        if unknown := deprecated.keys() - _Options.__annotations__.keys():
            raise InvalidSettings(f"{min(unknown)}: there is no such option")
        if isinstance(model, str) and not ours.get("base_url"):
            model = init_chat_model(model)
        try:
            super().__init__(
                model if is_langchains(model) else _with_window(ours.get("window")),
                trigger=trigger,
                keep=keep,
                token_counter=token_counter,
                summary_prompt=summary_prompt,
                trim_tokens_to_summarize=trim_tokens_to_summarize,
                summarizer=summarizer,
                **deprecated,
            )
        except ValueError as error:
            raise InvalidSettings(str(error)) from None

        if isinstance(budget, float) and 0 < budget <= 1 and not ours.get("window"):
            budget = int(budget * window) if (window := self._get_profile_limits()) else budget
        if isinstance(summarizer, str | BaseChatModel):
            model = self._summary_chat_model
        elif summarizer is not None:
            ours["summarizer"] = summarizer
        if summary_prompt != builtin.DEFAULT_SUMMARY_PROMPT and "summarizer" not in ours:
            ours.setdefault("prompt", _without_placeholder(summary_prompt))
        if ours.get("background") and budget is None and self._limit(None) is None:
            raise InvalidSettings("background: it needs a `budget`, or a trigger on tokens")
        self._history = History(model, budget, ours)
        self._counter = token_counter
        self._has_strategy = "strategy" in ours
        self._beside: Memo[Beside] = Memo(_MOST_CONVERSATIONS)
        """What went with a request, by the last message that the state then had."""

    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        self._ensure_message_ids(state["messages"])
        messages = normalized(state["messages"])
        fitted = self._history.fit(messages, self._last_beside(messages), self._wish(messages))
        return _update(fitted)

    async def abefore_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        self._ensure_message_ids(state["messages"])
        messages = normalized(state["messages"])
        wish = await asyncio.to_thread(self._wish, messages)
        return _update(await self._history.afit(messages, self._last_beside(messages), wish))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        excess = self._excess(request)
        return handler(_with(request, self._history.fit(*excess)) if excess else request)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        if excess := await asyncio.to_thread(self._excess, request):
            request = _with(request, await self._history.afit(*excess))
        return await handler(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return self._history.gate(request, handler, "messages")

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        return await self._history.agate(request, handler, "messages")

    def _excess(self, request: ModelRequest[Any]) -> tuple[list[BaseMessage], Beside, Wish] | None:
        """What to compact, if the request is over the ceiling in spite of `before_model`."""
        beside = Beside.of(request.system_message, request.tools)
        for last in request.state["messages"][-1:]:
            self._beside.put(_key(last), beside)
        messages = normalized(request.messages)
        if self._history.fits(messages, beside, Wish(None, self._limit(messages), self._counter)):
            return None
        return messages, beside, self._wish(messages)

    def _last_beside(self, messages: Sequence[BaseMessage]) -> Beside:
        known = (self._beside.get(_key(message)) for message in reversed(messages))
        return next(filter(None, known), Beside())

    def _wish(self, messages: list[Any]) -> Wish:
        start, limit = self._determine_cutoff_index(messages), self._limit(messages)
        counts = [each["messages"] for each in self._trigger_clauses if [*each] == ["messages"]]
        if counts and len(messages) - start + 1 >= min(counts):
            # `keep` and the summary alone would reach the trigger.
            start = max(start, _start_of_last(min(counts) // 2, messages))
        is_due = self._should_summarize(messages, self.token_counter(messages))
        keep = Keep(start, is_due and _is_worth_cutting(messages, start))
        # A strategy that the user chose may keep older steps too, if only tokens matter.
        if counts or not self._has_strategy or not (limit or self._history.budget):
            share = self._history.count(messages, Beside()) // 4
            keep = Keep(keep.start, keep.is_due, max(share, _LEAST_SUMMARY))
        return Wish(keep, limit, self._counter)

    def _limit(self, messages: Sequence[BaseMessage] | None) -> int | None:
        """The fewest tokens at which some clause holds, with these messages or with any number."""
        window = self._get_profile_limits() or 0
        limits = (
            max(clause.get("tokens", 0), int(clause.get("fraction", 0) * window))
            for clause in self._trigger_clauses
            if messages is None or len(messages) >= clause.get("messages", 0)
        )
        return min(filter(None, limits), default=None)


def _start_of_last(most: int, messages: Sequence[BaseMessage]) -> int:
    """Never among a call's results, which would bring the call and its other results along."""
    newest = range(max(len(messages) - most, 0), len(messages))
    return next((n for n in newest if messages[n].type != "tool"), len(messages) - 1)


def _is_worth_cutting(messages: Sequence[BaseMessage], start: int) -> bool:
    """After a compaction, one more model call is too little to summarize."""
    request = next(filter(is_request, reversed(messages)), None)
    older = [m for m in messages[:start] if m is not request and not isinstance(m, SystemMessage)]
    if not any(map(is_summary, older)):
        return bool(older)
    replies = sum(isinstance(message, AIMessage) for message in older)
    return max(replies, sum(map(is_request, older))) > 1


def _update(fitted: list[BaseMessage] | None) -> dict[str, Any] | None:
    return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *fitted]} if fitted else None


def _with(request: ModelRequest[Any], fitted: list[Any] | None) -> ModelRequest[Any]:
    return request.override(messages=fitted) if fitted else request


def _key(message: BaseMessage) -> bytes:
    return digest(str(message.id), message.text[:200])


def _with_window(window: int | None) -> BaseChatModel:
    """The built-in wants a model of LangChain's, to read its window. This one is never called."""
    return FakeListChatModel(responses=[], profile={"max_input_tokens": window} if window else None)


def _without_placeholder(template: str) -> str:
    try:
        return template.format(messages="(The conversation is given separately.)")
    except (KeyError, IndexError, ValueError) as error:
        raise InvalidSettings(
            f"summary_prompt: its only placeholder is {{messages}}; double other braces ({error})"
        ) from None
