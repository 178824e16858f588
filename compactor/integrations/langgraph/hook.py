"""A node that compacts before each model call, and the gate that goes with it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Unpack

from langchain_core.messages import BaseMessage, RemoveMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt.tool_node import ToolNode

from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.integrations._langchain.history import Beside, History, Wish, field_of
from compactor.integrations._langchain.messages import normalized
from compactor.integrations._shared import AdapterOptions

Update = dict[str, Any]


class Node(RunnableLambda[Any, Update]):
    def __init__(self, history: History, key: str, name: str) -> None:
        super().__init__(self._update, self._aupdate, name=name)
        self._history = history
        self._key = key
        self._is_wired = False

    def tool_node(self, tools: Sequence[Any], **arguments: Any) -> ToolNode:
        """A `ToolNode` whose calls pass the gate, if that is on."""
        arguments.setdefault("messages_key", self._key)
        return ToolNode(
            tools,
            wrap_tool_call=self.wrap_tool_call,
            awrap_tool_call=self.awrap_tool_call,
            **arguments,
        )

    @property
    def wrap_tool_call(self) -> Callable[..., Any]:
        """For a `ToolNode` of your own. Taking it is the only sign that the gate is in use."""
        self._is_wired = True
        return partial(self._history.gate, key=self._key)

    @property
    def awrap_tool_call(self) -> Callable[..., Any]:
        self._is_wired = True
        return partial(self._history.agate, key=self._key)

    def _messages(self, state: object) -> list[BaseMessage]:
        if self._history.has_gate and not self._is_wired:
            raise InvalidSettings(
                "gate: no tool call would pass it. Give the graph this node's `tool_node(tools)`, "
                "or take its `wrap_tool_call` for a `ToolNode` of your own before the graph runs."
            )
        if (messages := field_of(state, self._key)) is None:
            raise InvalidTranscript(f"Missing required field `{self._key}` in the input.")
        return normalized(messages)

    def _update(self, state: Any) -> Update:
        raise NotImplementedError

    async def _aupdate(self, state: Any) -> Update:
        raise NotImplementedError


class _Hook(Node):
    def __init__(self, history: History, beside: Beside, persist: bool) -> None:
        super().__init__(history, "messages", "pre_model_hook")
        self._beside = beside
        self._persist = persist

    def _update(self, state: Any) -> Update:
        messages = self._messages(state)
        fitted = self._history.fit(messages, self._beside, Wish(), stored=self._persist)
        return self._with(messages, fitted)

    async def _aupdate(self, state: Any) -> Update:
        messages = self._messages(state)
        fitted = await self._history.afit(messages, self._beside, Wish(), stored=self._persist)
        return self._with(messages, fitted)

    def _with(self, messages: list[BaseMessage], fitted: list[BaseMessage] | None) -> Update:
        # Always written: the agent would otherwise be sent what an earlier hook left under it.
        update: Update = {"llm_input_messages": fitted or messages}
        if fitted and self._persist:
            update["messages"] = [RemoveMessage(id=REMOVE_ALL_MESSAGES), *fitted]
        return update


def pre_model_hook(
    model: Any = None,
    *,
    budget: float,
    system: str | BaseMessage | None = None,
    tools: Iterable[Any] | None = None,
    persist: bool = True,
    **options: Unpack[AdapterOptions],
) -> Node:
    """For `create_react_agent`. A hook cannot see the prompt or the tools, so give them here.

    Without `persist` the state keeps the whole history, and only what is sent is compacted.
    """
    return _Hook(History(model, budget, options), Beside.of(system, tools), persist)
