"""LangMem's node and functions, with its arguments and its keys in the state."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Unpack

from langchain_core.messages import BaseMessage, RemoveMessage, SystemMessage, get_buffer_string
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.prompts import ChatPromptTemplate
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.integrations._langchain.history import Beside, History, TokenCounter, Wish, field_of
from compactor.integrations._langchain.messages import SOURCE, is_request, is_summary
from compactor.integrations._shared import AdapterOptions
from compactor.integrations.langgraph.hook import Node, Update
from compactor.integrations.langgraph.running import (
    RunningSummary,
    advanced,
    resumed,
    running_summary_of,
)
from compactor.settings import Keep

_FRAME = "final_prompt"
_LEAST_SUMMARY = 64
"""LangMem asks its model however small `max_summary_tokens` is, so there must be room to."""

_warned_limits: set[int] = set()


@dataclass
class SummarizationResult:
    messages: list[BaseMessage]
    running_summary: RunningSummary | None = None


@dataclass(frozen=True, slots=True)
class _Turn:
    messages: list[BaseMessage]
    running: RunningSummary | None
    shown: list[BaseMessage]
    """What the model would be sent with no new compaction."""
    wish: Wish


class SummarizationNode(Node):
    """Keeps a running summary in `context`, and writes what to send under `output_messages_key`.

    A node cannot see the model's prompt or tools. Give `system` and `tools` to have them counted.
    """

    def __init__(
        self,
        *,
        model: Any = None,
        max_tokens: int,
        max_tokens_before_summary: int | None = None,
        max_summary_tokens: int = 256,
        token_counter: TokenCounter = count_tokens_approximately,
        initial_summary_prompt: ChatPromptTemplate | None = None,
        existing_summary_prompt: ChatPromptTemplate | None = None,
        final_prompt: ChatPromptTemplate | None = None,
        input_messages_key: str = "messages",
        output_messages_key: str = "summarized_messages",
        name: str = "summarization",
        budget: float | None = None,
        system: str | BaseMessage | None = None,
        tools: Iterable[Any] | None = None,
        **options: Unpack[AdapterOptions],
    ) -> None:
        if not 0 <= max_summary_tokens < max_tokens:
            raise InvalidSettings(
                "`max_summary_tokens` must be less than `max_tokens`, and not negative."
            )
        own = options.get("prompt")
        self._first_prompt = own or _instruction(initial_summary_prompt)
        self._next_prompt = own or _instruction(existing_summary_prompt)
        if prompt := self._first_prompt or self._next_prompt:
            options["prompt"] = prompt
        super().__init__(History(model, budget, options), input_messages_key, name)
        self.model = model
        self.max_tokens = max_tokens
        self.max_tokens_before_summary = max_tokens_before_summary
        self.max_summary_tokens = max_summary_tokens
        self.token_counter = token_counter
        self.initial_summary_prompt = initial_summary_prompt
        self.existing_summary_prompt = existing_summary_prompt
        self.final_prompt = final_prompt
        self.input_messages_key = input_messages_key
        self.output_messages_key = output_messages_key
        self._overwrites = input_messages_key == output_messages_key

        beside = Beside.of(system, tools)
        frame = get_buffer_string(self._framed([]))
        self._beside = Beside("\n".join(filter(None, [beside.system, frame])), beside.tools)

    def _update(self, state: Any) -> Update:
        turn = self._turn(state)
        fitted = self._history.fit(turn.shown, self._beside, turn.wish, stored=self._overwrites)
        return self._finished(state, turn, fitted)

    async def _aupdate(self, state: Any) -> Update:
        turn = await asyncio.to_thread(self._turn, state)
        fitting = self._history.afit(turn.shown, self._beside, turn.wish, stored=self._overwrites)
        return self._finished(state, turn, await fitting)

    def _turn(self, state: object) -> _Turn:
        messages = [m for m in self._messages(state) if m.additional_kwargs.get(SOURCE) != _FRAME]
        if any(m.id is None for m in messages if not isinstance(m, SystemMessage)):
            raise InvalidTranscript("Messages are required to have ID field.")
        running = running_summary_of(field_of(field_of(state, "context"), "running_summary"))
        shown = resumed(messages, running, self._history)
        prompt = self._next_prompt if running else self._first_prompt
        wish = Wish(self._keep(shown), self.max_tokens, self.token_counter, prompt)
        return _Turn(messages, running, shown, wish)

    def _keep(self, shown: list[BaseMessage]) -> Keep:
        """As in LangMem, the cut falls after the message that reaches the trigger."""
        threshold = self.max_tokens_before_summary or self.max_tokens
        summary_tokens = max(self.max_summary_tokens, _LEAST_SUMMARY)
        new = [
            n for n, m in enumerate(shown) if not (isinstance(m, SystemMessage) or is_summary(m))
        ]
        totals = accumulate(self.token_counter([shown[n]]) for n in new)
        reached = next(
            (n for n, total in zip(new, totals, strict=True) if total >= threshold), None
        )
        if reached is None:
            return Keep(len(shown), False, summary_tokens)
        # The newest request and the last step stay in any case.
        request = max((n for n in new if is_request(shown[n])), default=None)
        last = max((n for n in new if shown[n].type != "tool"), default=0)
        has_past = any(n < last and n != request for n in new if n <= reached)
        return Keep(reached + 1, has_past, summary_tokens)

    def _finished(self, state: object, turn: _Turn, fitted: list[BaseMessage] | None) -> Update:
        messages = fitted or turn.shown
        running = advanced(turn.running, turn.messages, fitted) if fitted else turn.running
        output: list[BaseMessage] = self._framed(messages) if running else messages
        if self._overwrites and (fitted or running):
            output = [RemoveMessage(id=REMOVE_ALL_MESSAGES), *output]
        update: Update = {self.output_messages_key: output}
        if running:
            update["context"] = {**(field_of(state, "context") or {}), "running_summary": running}
        return update

    def _framed(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """Within `final_prompt`. The summary stays a user message, so as to gain no authority."""
        if self.final_prompt is None:
            return messages
        system = [m for m in messages[:1] if isinstance(m, SystemMessage)]
        framed = self.final_prompt.format_messages(
            system_message=system,
            summary="(see the first user message)",
            messages=messages[len(system) :],
        )
        given = set(map(id, messages))
        marked = {"additional_kwargs": {SOURCE: _FRAME}}
        return [m if id(m) in given else m.model_copy(update=marked) for m in framed]


def summarize_messages(
    messages: list[Any], *, running_summary: object, **arguments: Any
) -> SummarizationResult:
    """It takes the arguments of `SummarizationNode`, but for the keys and the name."""
    state = {"messages": messages, "context": {"running_summary": running_summary}}
    with _node_for_one_call(arguments) as node:
        return _result(node.invoke(state))


async def asummarize_messages(
    messages: list[Any], *, running_summary: object, **arguments: Any
) -> SummarizationResult:
    state = {"messages": messages, "context": {"running_summary": running_summary}}
    with _node_for_one_call(arguments) as node:
        return _result(await node.ainvoke(state))


@contextmanager
def _node_for_one_call(arguments: dict[str, Any]) -> Iterator[SummarizationNode]:
    """A node warns once of a limit that is too small, and so do all the calls with that limit."""
    if arguments.get("gate"):
        raise InvalidSettings("gate: a function sees no tool call. Use `SummarizationNode`.")
    node = SummarizationNode(**arguments)
    node._history.adapter.has_warned = node.max_tokens in _warned_limits
    yield node
    if node._history.adapter.has_warned:
        _warned_limits.add(node.max_tokens)


def _result(update: Update) -> SummarizationResult:
    running = field_of(update.get("context"), "running_summary")
    return SummarizationResult(update["summarized_messages"], running)


def _instruction(template: ChatPromptTemplate | None) -> str | None:
    """A template's own words. The conversation and the earlier summary are sent beside them."""
    if template is None:
        return None
    given = {"messages": [], "existing_summary": "(It is given separately.)"}
    try:
        return "\n\n".join(message.text for message in template.format_messages(**given)) or None
    except KeyError as error:
        raise InvalidSettings(f"A summary prompt has the unknown placeholder {error}.") from None
