"""The capability: when the framework asks, and whenever the budget or a rule needs it."""

import asyncio
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Unpack

from pydantic_ai import RunContext
from pydantic_ai.agent import EventStreamHandler
from pydantic_ai.capabilities import AbstractCapability, CompactionRequest, CompactionResult
from pydantic_ai.exceptions import SkipToolExecution
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models import Model, ModelRequestContext, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import AgentDepsT, ToolDefinition

from compactor import models
from compactor.errors import BudgetTooSmall, InvalidSettings
from compactor.integrations._shared import AdapterOptions, Entry, Fitted
from compactor.integrations._shared.options import check
from compactor.integrations._shared.reminders import Reminders
from compactor.integrations._shared.triggered import TriggeredAdapter
from compactor.integrations.pydantic_ai.history import History, origin_of
from compactor.integrations.pydantic_ai.summarizer import Attempt, Summarizer, current
from compactor.memory import MemoryAgent
from compactor.settings import ModelFunction

_FRAME = 100
"""The tokens that the framework puts around a summary, and those of our shortest."""
_AFTER_OVERFLOW = 0.7


@dataclass(frozen=True, slots=True)
class _Prepared:
    """A request as `prepare_model_request` saw it. The result can only be given a hook later."""

    by: object
    wire: list[Any]
    fitted: Fitted
    attempt: Attempt


_prepared: ContextVar[_Prepared | None] = ContextVar("compactor_prepared", default=None)


class SummarizingCompaction(AbstractCapability[AgentDepsT]):
    """In place of the harness's capability of this name. `budget` makes it a ceiling by itself.

    `incremental`, `bridge_prefix`, `keep_user_messages`, `keep_user_messages_max_chars`,
    `tool_return_max_chars` and `receipts` have no effect.
    """

    def __init__(
        self,
        model: Model | str | models.Model | ModelFunction | None = None,
        *,
        budget: float | None = None,
        keep_messages: int = 20,
        keep_tokens: int | None = None,
        max_summary_tokens: int | None = None,
        summary_prompt: str | None = None,
        instructions: str | None = None,
        incremental_instruction: str | None = None,
        model_settings: ModelSettings | None = None,
        event_stream_handler: EventStreamHandler[Any] | None = None,
        summarization_capabilities: Sequence[AbstractCapability[None]] = (),
        retries: int = 1,
        incremental: bool = True,
        bridge_prefix: bool = False,
        keep_user_messages: bool = False,
        keep_user_messages_max_chars: int = 20_000,
        tool_return_max_chars: int | None = None,
        receipts: bool = False,
        id: str | None = "summarizing_compaction",
        description: str | None = None,
        defer_loading: bool = False,
        **options: Unpack[AdapterOptions],
    ) -> None:
        self.id, self.description, self.defer_loading = id, description, defer_loading
        if keep_messages < 0 or (keep_tokens or 0) < 0:
            raise InvalidSettings("keep_messages and keep_tokens cannot be negative")
        if max_summary_tokens is not None and max_summary_tokens < 1:
            raise InvalidSettings("max_summary_tokens: it should be greater than 0")
        self.model, self.max_summary_tokens = model, max_summary_tokens
        self.keep_messages, self.keep_tokens = keep_messages, keep_tokens

        writer: object = model
        if model is None or isinstance(model, Model | str):
            writer = Summarizer(
                model,
                model_settings,
                instructions,
                summarization_capabilities,
                event_stream_handler,
                retries,
            ).as_model()
        check(options)
        chosen = _translated(options, summary_prompt, incremental_instruction)
        # A reminder is stored through another hook than a compaction.
        memory = chosen.pop("reminders", False)
        self._focus = chosen.get("focus")
        self._adapter = TriggeredAdapter(budget, writer, chosen)
        own = memory if isinstance(memory, MemoryAgent) else None
        self._reminders = Reminders(own, self._adapter.rule_options) if memory else None

    @classmethod
    def combine(
        cls, capabilities: Sequence[AbstractCapability[AgentDepsT]]
    ) -> AbstractCapability[AgentDepsT]:
        """Of several with one id, such as the agent's and a run's, the last counts."""
        return capabilities[-1]

    async def before_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._reminders:
            wire = History(request_context.messages).wire
            memory = await asyncio.to_thread(self._reminders.agent)
            if reminder := self._reminders.message_for(wire, await memory.aobserve(wire)):
                ctx.enqueue(reminder["content"])
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        wire = History(request_context.messages).wire
        attempt = Attempt(request_context.model, request_context.model_settings)
        current.set(attempt)
        fitted = await self._fit(wire, request_context.model_request_parameters, self._ceiling)
        _prepared.set(_Prepared(self, wire, fitted, attempt))
        if fitted.changed:
            ctx.request_compaction(reason="threshold", capability=self)
        return request_context

    async def compact_history(
        self, ctx: RunContext[AgentDepsT], request: CompactionRequest
    ) -> CompactionResult | None:
        history, asked = History(request.messages), request.conversation_request
        prepared = _prepared.get()
        _prepared.set(None)
        prepared = prepared if prepared and prepared.by is self else None
        attempt = prepared.attempt if prepared else Attempt(asked.model, asked.settings)
        current.set(attempt)

        if request.reason == "context_overflow":
            entries = await self._after_overflow(history, request)
        elif prepared and prepared.fitted.changed:
            # To pin a rule that is missing is no answer to someone who asked for a summary.
            fits = prepared.fitted.result.tokens_before <= self._ceiling
            is_asked = fits and request.reason != "threshold"
            entries = await self._as_asked(history, request) if is_asked else None
            entries = entries or await self._within_budget(history, request, prepared)
        else:
            entries = await self._as_asked(history, request)
        if entries is None:
            return None
        messages, part = history.rebuild(entries)
        return CompactionResult(
            messages=messages, part=part, handler="summarizing", usage=attempt.cost
        )

    async def before_tool_execute(
        self,
        ctx: RunContext[AgentDepsT],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
    ) -> dict[str, Any]:
        if self._adapter.has_gate:
            wire = History(ctx.messages).wire
            if objection := await self._adapter.aobjection(call.tool_name, call.args or {}, wire):
                raise SkipToolExecution(objection)
        return args

    @property
    def _ceiling(self) -> int:
        return max(self._adapter.budget - _FRAME, 2)

    async def _fit(
        self, wire: list[Any], sent: ModelRequestParameters, budget: int, **changes: object
    ) -> Fitted:
        return await self._adapter.afit(wire, *_beside(sent), stored=True, budget=budget, **changes)

    async def _within_budget(
        self, history: History, request: CompactionRequest, prepared: _Prepared
    ) -> list[Entry] | None:
        if prepared.wire == history.wire and not request.focus:
            return prepared.fitted.entries
        # What other capabilities add to this one request is put back afterwards, and needs room.
        added = max(self._adapter.count(prepared.wire) - self._adapter.count(history.wire), 0)
        sent, changes = request.conversation_request.parameters, self._changes(request)
        fitted = await self._fit(history.wire, sent, max(self._ceiling - added, 2), **changes)
        return fitted.entries if fitted.changed else None

    async def _after_overflow(
        self, history: History, request: CompactionRequest
    ) -> list[Entry] | None:
        """There is one more try, and the provider has just shown that our count is too low."""
        asked = request.conversation_request
        size = await asyncio.to_thread(
            self._adapter.count, history.wire, *_beside(asked.parameters)
        )
        most = min(size, self._ceiling, asked.model.context_window or size)
        budget = max(int(most * _AFTER_OVERFLOW), 2)
        try:
            fitted = await self._fit(
                history.wire, asked.parameters, budget, **self._changes(request)
            )
        except BudgetTooSmall:
            return None
        return fitted.entries if fitted.changed else None

    async def _as_asked(self, history: History, request: CompactionRequest) -> list[Entry] | None:
        """Summarize all but the messages to keep."""
        cut = await asyncio.to_thread(self._cut, history)
        if not history.has_work_before(cut):
            return None
        summary = await self._adapter.summary_of(
            history.wire[:cut], self.max_summary_tokens, **self._changes(request)
        )
        entries = history.summarized(summary, cut)
        beside = _beside(request.conversation_request.parameters)
        after = self._adapter.count([entry.message for entry in entries], *beside)
        before = self._adapter.count(history.wire, *beside)
        return (
            entries if after <= (self._ceiling if request.reason == "manual" else before) else None
        )

    def _cut(self, history: History) -> int:
        if (least := self.keep_tokens) is None:
            return history.cut(self.keep_messages)
        starts = history.starts()
        too_few = bisect_left(
            starts, True, key=lambda start: self._adapter.count(history.wire[start:]) < least
        )
        return starts[too_few - 1] if too_few else 0

    def _changes(self, request: CompactionRequest) -> dict[str, object]:
        focus = "\n".join(filter(None, [self._focus, request.focus]))
        return {"focus": focus} if focus else {}


def _translated(options: AdapterOptions, template: str | None, notes: str | None) -> dict[str, Any]:
    """Our options, with the harness's arguments among them."""
    chosen: dict[str, Any] = {**options, "format": "anthropic"}
    if template is not None:
        if options.get("prompt"):
            raise InvalidSettings("prompt: give it or `summary_prompt`, not both")
        prompt = template.replace("{messages}", "(The conversation is given apart.)")
        chosen["prompt"] = prompt.replace("{{", "{").replace("}}", "}")
    if notes:
        chosen["focus"] = "\n".join(filter(None, [options.get("focus"), notes]))
    theirs: Callable[[Any], Any] = options.get("origin") or origin_of
    chosen["origin"] = lambda message: origin_of(message) or theirs(message)
    return chosen


def _beside(sent: ModelRequestParameters) -> tuple[str, list[Any]]:
    """The instructions, and the tools with the output's schema."""
    instructions = "\n\n".join(part.content for part in sent.instruction_parts or ())
    tools: list[Any] = [
        {"name": t.name, "description": t.description, "parameters": t.parameters_json_schema}
        for t in sent.declared_tool_defs.values()
    ]
    if sent.output_object:
        tools.append(sent.output_object.json_schema)
    return instructions, tools
