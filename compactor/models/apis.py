"""The three APIs: what to send to each, and how to read its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from compactor.models.replies import Reply, Request, Stop


@dataclass(frozen=True, slots=True)
class Api:
    sdk: str
    async_client: str
    create: Callable[[Any], Any]
    """Finds the method on a client."""
    limit: str
    """The name of the argument that limits the output."""
    arguments: Callable[[Request], dict[str, Any]]
    read: Callable[[Any], Reply]

    @property
    def key_variable(self) -> str:
        return f"{self.sdk.upper()}_API_KEY"


_STOPS: dict[str | None, Stop] = {
    "length": "truncated",
    "max_tokens": "truncated",
    "max_output_tokens": "truncated",
    "content_filter": "refused",
    "refusal": "refused",
    "model_context_window_exceeded": "overflow",
    "error": "failed",
}


def _chat_arguments(request: Request) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    return {"messages": [*system, {"role": "user", "content": request.prompt}]}


def _read_chat(answer: Any) -> Reply:
    usage = _usage(answer, "prompt_tokens", "completion_tokens")
    if not getattr(answer, "choices", None):  # some gateways send their errors with status 200
        return Reply("", "failed", *usage)
    choice = answer.choices[0]
    stop = "refused" if choice.message.refusal else _STOPS.get(choice.finish_reason, "complete")
    return Reply(choice.message.content, stop, *usage)


def _responses_arguments(request: Request) -> dict[str, Any]:
    system = {"instructions": request.system} if request.system else {}
    # Unless told otherwise, this API keeps the conversation on the server.
    return {"input": request.prompt, "store": False, **system}


def _read_responses(answer: Any) -> Reply:
    usage = _usage(answer, "input_tokens", "output_tokens")
    if getattr(answer, "output", None) is None or answer.status in ("failed", "cancelled"):
        return Reply("", "failed", *usage)
    parts = (part for item in answer.output if item.type == "message" for part in item.content)
    stop: Stop = "complete"
    if any(part.type == "refusal" for part in parts):
        stop = "refused"
    elif answer.status == "incomplete":
        stop = _STOPS.get(getattr(answer.incomplete_details, "reason", None), "truncated")
    return Reply(answer.output_text, stop, *usage)


def _messages_arguments(request: Request) -> dict[str, Any]:
    system = {"system": request.system} if request.system else {}
    return {"messages": [{"role": "user", "content": request.prompt}], **system}


def _read_messages(answer: Any) -> Reply:
    read, written = _usage(answer, "input_tokens", "output_tokens")
    cached = _usage(answer, "cache_read_input_tokens", "cache_creation_input_tokens")
    usage = sum(filter(None, [read, *cached])), written
    if getattr(answer, "content", None) is None:
        return Reply("", "failed", *usage)
    text = "".join(block.text for block in answer.content if block.type == "text")
    return Reply(text, _STOPS.get(answer.stop_reason, "complete"), *usage)


def _usage(answer: Any, read: str, written: str) -> tuple[int | None, int | None]:
    usage = getattr(answer, "usage", None)
    return getattr(usage, read, None), getattr(usage, written, None)


APIS = {
    "openai": Api(
        "openai",
        "AsyncOpenAI",
        attrgetter("chat.completions.create"),
        "max_completion_tokens",
        _chat_arguments,
        _read_chat,
    ),
    "openai-responses": Api(
        "openai",
        "AsyncOpenAI",
        attrgetter("responses.create"),
        "max_output_tokens",
        _responses_arguments,
        _read_responses,
    ),
    "anthropic": Api(
        "anthropic",
        "AsyncAnthropic",
        attrgetter("messages.create"),
        "max_tokens",
        _messages_arguments,
        _read_messages,
    ),
}
