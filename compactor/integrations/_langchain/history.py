"""Compact and gate a history of LangChain's messages."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt.tool_node import ToolCallRequest

from compactor.api import extract_rules
from compactor.errors import BudgetTooSmall, InvalidSettings
from compactor.formats import to_json
from compactor.integrations._langchain.messages import (
    Wire,
    from_wire,
    normalized,
    origin_with,
    to_wire,
)
from compactor.integrations._langchain.models import as_model, as_summarizer, window_of
from compactor.integrations._shared import Fitted
from compactor.integrations._shared.lenient import ENOUGH_ROOM, LenientAdapter
from compactor.integrations._shared.options import for_rules, rereadable
from compactor.rule import Rule
from compactor.settings import NO_BUDGET, Keep

TokenCounter = Callable[[Any], int]


@dataclass(frozen=True, slots=True)
class Beside:
    """What the model is sent along with the messages. Many conversations share these texts."""

    system: str = ""
    tools: str = ""

    @classmethod
    def of(cls, system: str | BaseMessage | None, tools: Iterable[Any] | None) -> "Beside":
        text = system.text if isinstance(system, BaseMessage) else system or ""
        if not isinstance(text, str):
            raise InvalidSettings("system: expected a string or a SystemMessage")
        schemas = [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in tools or ()]
        return cls(sys.intern(str(text)), sys.intern(to_json(schemas or None)))


@dataclass(frozen=True, slots=True)
class Wish:
    """What the framework's arguments ask of one call."""

    keep: Keep | None = None
    limit: int | None = None
    """A ceiling, unless it is too small to work in: the framework would have run with it."""
    counter: TokenCounter = count_tokens_approximately
    """The unit of `limit`. LangChain's estimate only stands for real tokens."""
    prompt: str | None = None


class History:
    def __init__(self, model: object, budget: float | None, options: Mapping[str, Any]) -> None:
        own = {"format": "openai", "origin": origin_with(options.get("origin"))}
        if "format" in options:
            raise InvalidSettings("format: the messages are LangChain's, so there is no choice")
        given = rereadable(options)
        if given.get("summarizer") is not None:
            given["summarizer"] = as_summarizer(given["summarizer"])
        if isinstance(budget, float) and budget <= 1:
            given.setdefault("window", window_of(model))
        self._options = {**given, **own}
        self.adapter = LenientAdapter(
            1 if budget is None else budget, as_model(model), self._options
        )
        self.budget = None if budget is None else self.adapter.budget
        self.has_gate = self.adapter.has_gate

    def count(self, messages: Sequence[BaseMessage], beside: Beside) -> int:
        return self.adapter.count([*map(to_wire, messages)], beside.system, beside.tools)

    def rules(self, messages: Sequence[BaseMessage]) -> list[Rule]:
        return extract_rules([*map(to_wire, messages)], **for_rules(self._options))

    def fits(self, messages: Sequence[BaseMessage], beside: Beside, wish: Wish) -> bool:
        budget: int = self._changes(messages, beside, wish)["budget"]
        return budget == NO_BUDGET or self.count(messages, beside) <= budget

    def fit(
        self, messages: Sequence[BaseMessage], beside: Beside, wish: Wish, *, stored: bool = True
    ) -> list[BaseMessage] | None:
        """What to send, or None if that is the messages as they are."""
        wires, changes = [*map(to_wire, messages)], self._changes(messages, beside, wish)
        request = wires, beside.system, beside.tools
        try:
            fitted = self.adapter.fit(*request, stored=stored, **changes)
        except BudgetTooSmall as error:
            fitted = self.adapter.fit(*request, stored=stored, **self._relaxed(changes, error))
        return _rebuilt(fitted, wires)

    async def afit(
        self, messages: Sequence[BaseMessage], beside: Beside, wish: Wish, *, stored: bool = True
    ) -> list[BaseMessage] | None:
        wires = [*map(to_wire, messages)]
        changes = await asyncio.to_thread(self._changes, messages, beside, wish)
        request = wires, beside.system, beside.tools
        try:
            fitted = await self.adapter.afit(*request, stored=stored, **changes)
        except BudgetTooSmall as error:
            changes = self._relaxed(changes, error)
            fitted = await self.adapter.afit(*request, stored=stored, **changes)
        return _rebuilt(fitted, wires)

    def gate(self, request: ToolCallRequest, run: Callable[[Any], Any], key: str) -> Any:
        if not self.has_gate:
            return run(request)
        objection = self.adapter.objection(*_question(request, key))
        return run(request) if objection is None else _refusal(request, objection)

    async def agate(
        self, request: ToolCallRequest, run: Callable[[Any], Awaitable[Any]], key: str
    ) -> Any:
        if not self.has_gate:
            return await run(request)
        objection = await self.adapter.aobjection(*_question(request, key))
        return await run(request) if objection is None else _refusal(request, objection)

    def _changes(
        self, messages: Sequence[BaseMessage], beside: Beside, wish: Wish
    ) -> dict[str, Any]:
        changes: dict[str, Any] = {"keep": wish.keep, "budget": self.budget or NO_BUDGET}
        if wish.prompt:
            changes["prompt"] = wish.prompt
        if wish.limit is not None:
            limit = self._in_tokens(wish.limit, wish.counter, messages, beside)
            fixed = self.count([m for m in messages if isinstance(m, SystemMessage)], beside)
            limit = self.adapter.workable(limit, NO_BUDGET, fixed)
            if limit < changes["budget"]:
                changes["budget"] = limit
                if limit - fixed < ENOUGH_ROOM:  # so small a limit is not worth a rule
                    changes["on_overflow"] = "raise"
        elif self.budget is None and wish.keep and wish.keep.is_due:
            # Nothing is short of room, but the summarizer's window is guessed from the budget.
            changes["budget"] = self.count(messages, beside) * 2 + 10 * ENOUGH_ROOM
        return changes

    def _in_tokens(
        self, limit: int, counter: TokenCounter, messages: Sequence[BaseMessage], beside: Beside
    ) -> int:
        """The user's counter may count anything, so this request gives the rate of exchange."""
        if counter is count_tokens_approximately:
            return limit
        outside = beside.system + beside.tools
        theirs = counter([SystemMessage(outside), *messages] if outside else [*messages])
        return int(limit * self.count(messages, beside) / theirs) if theirs else NO_BUDGET

    def _relaxed(self, changes: Mapping[str, Any], error: BudgetTooSmall) -> dict[str, Any]:
        budget = self.adapter.after(error, self.budget or NO_BUDGET)
        return {**{k: v for k, v in changes.items() if k != "on_overflow"}, "budget": budget}


def field_of(state: object, key: str) -> Any:
    """A graph's state may be a dictionary, a pydantic model or a dataclass."""
    return state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)


def _rebuilt(fitted: Fitted, wires: Sequence[Wire]) -> list[BaseMessage] | None:
    if not fitted.changed:
        return None
    rebuilt = fitted.rebuild(list[Any](wires), from_wire)
    return [each.source if isinstance(each, Wire) else each for each in rebuilt]


def _question(request: ToolCallRequest, key: str) -> tuple[str, object, list[Wire]]:
    state, call = request.state, request.tool_call
    messages = state if isinstance(state, list) else field_of(state, key) or ()
    return call["name"], call["args"], [*map(to_wire, normalized(messages))]


def _refusal(request: ToolCallRequest, reason: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error")
