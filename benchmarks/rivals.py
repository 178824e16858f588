"""LangChain's ways of shortening a history, set up for `speed.py`. Its summarizer takes no time."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import tiktoken

from compactor.calls import arguments_of
from compactor.transcript import Step


def exact(messages: Iterable[Any]) -> int:
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    return sum(
        len(encode(message.content))
        + sum(len(encode(json.dumps(call["args"]))) for call in getattr(message, "tool_calls", ()))
        for message in messages
    )


def trimming(steps: Sequence[Step], budget: int, *, guess: bool) -> Callable[[], object]:
    from langchain_core.messages.utils import count_tokens_approximately, trim_messages

    messages, counter = list(_converted(steps)), count_tokens_approximately if guess else exact
    trim_messages(messages[:1], max_tokens=budget, token_counter=len)  # it imports on first use
    return lambda: trim_messages(messages, max_tokens=budget, token_counter=counter)


def middleware(steps: Sequence[Step], budget: int, *, guess: bool) -> Callable[[], object]:
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_core.language_models import FakeListChatModel

    model, counter = FakeListChatModel(responses=["A summary."]), {"token_counter": exact}
    model.invoke("Load what a call needs.")
    built_in = SummarizationMiddleware(
        model, trigger=("tokens", budget), **{} if guess else counter
    )
    state = {"messages": list(_converted(steps))}
    return lambda: built_in.before_model(state, None)


def _converted(steps: Sequence[Step]) -> Iterator[Any]:
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    for step in steps:
        text, name = "\n".join(each.text for each in step.texts), f"step{step.index}"
        if step.role != "assistant":
            yield HumanMessage(text, id=name)
            continue
        calls = {f"{name}-{number}": call for number, call in enumerate(step.calls)}
        made = [{"id": key, "name": c.name, "args": arguments_of(c)} for key, c in calls.items()]
        yield AIMessage(text, tool_calls=made, id=name)
        yield from (ToolMessage(c.result or "", tool_call_id=k, id=k) for k, c in calls.items())


ALL = {
    "LangChain's middleware, exact counts": partial(middleware, guess=False),
    "LangChain's middleware, guessed counts": partial(middleware, guess=True),
    "`trim_messages`, exact counts": partial(trimming, guess=False),
    "`trim_messages`, guessed counts": partial(trimming, guess=True),
}
