"""One request through the OpenAI or the Anthropic SDK. Both sides of it are in Chat format."""

import os
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import PurePath
from typing import Any

from benchmarks.compliance.case import Call, Message
from benchmarks.compliance.messages import calling, calls_in
from compactor import CompactorError, InvalidSettings
from compactor.errors import ModelFailed
from compactor.extras import needs_extra
from compactor.models import Backend, diagnose

Body = dict[str, Any]
"""`messages`, `max_tokens`, `temperature`, and perhaps `tools`."""

_CLIENTS = {"openai": "OpenAI", "anthropic": "Anthropic"}
_NO_KEY = "none"
_TIMEOUT = 3600
"""A local model on a busy machine can take many minutes."""


@dataclass(frozen=True)
class Reply:
    message: Message
    truncated: bool = False
    model: str | None = None
    """What the server says that it ran."""

    @property
    def text(self) -> str:
        return self.message.get("content") or ""


@dataclass(frozen=True)
class Provider:
    """`openai:NAME` or `anthropic:NAME`. It holds no client, so it can go to another process."""

    name: str
    base_url: str | None = None

    def __post_init__(self) -> None:
        sdk, _, model = self.name.partition(":")
        if sdk not in _CLIENTS or not model:
            raise InvalidSettings(f"expected openai:NAME or anthropic:NAME, not {self.name!r}")
        if self.base_url is not None and not self.base_url.startswith(("http://", "https://")):
            raise InvalidSettings("expected an address that starts with http:// or https://")

    def __call__(self, body: Body) -> Reply:
        sdk, _, model = self.name.partition(":")
        ask = _ask_openai if sdk == "openai" else _ask_anthropic
        client = _client(sdk, self.base_url)
        try:
            reply = ask(client, model, body)
        except Exception as error:  # the SDK's, or ours at an answer of the wrong shape
            raise self._diagnose(error, client.api_key) from None
        # llama.cpp answers to any name, so one model's replies could be filed under another's.
        served = PurePath(reply.model or "")
        if served.suffix == ".gguf" and served.stem not in model:
            raise InvalidSettings(f"The server runs {served.stem}, not {model}.")
        return reply

    def _diagnose(self, error: Exception, key: str) -> CompactorError:
        failure = ModelFailed()
        failure.__cause__ = error
        return diagnose(failure, Backend(self.name, self, secrets=() if key == _NO_KEY else (key,)))


@cache
def _client(sdk: str, base_url: str | None) -> Any:
    variable = f"{sdk.upper()}_API_KEY"
    key = os.environ.get(variable) or (base_url and _NO_KEY)
    if not key:
        raise InvalidSettings(f"Set {variable}, or give the address of a local server.")
    with needs_extra(sdk, "This model"):
        client = getattr(import_module(sdk), _CLIENTS[sdk])
    return client(api_key=key, base_url=base_url, timeout=_TIMEOUT)


def _ask_openai(client: Any, model: str, body: Body) -> Reply:
    rest = {name: value for name, value in body.items() if name != "max_tokens"}
    answer = client.chat.completions.create(
        model=model, max_completion_tokens=body["max_tokens"], **rest
    )
    choice = answer.choices[0]
    message = {"role": "assistant", "content": choice.message.content or choice.message.refusal}
    if calls := choice.message.tool_calls:
        message["tool_calls"] = [each.model_dump(exclude_none=True) for each in calls]
    return Reply(message, choice.finish_reason == "length", answer.model)


def _ask_anthropic(client: Any, model: str, body: Body) -> Reply:
    request: Body = {"model": model, "max_tokens": body["max_tokens"], "messages": []}
    for each in body["messages"]:
        if each["role"] == "system":
            request["system"] = each["content"]
        else:
            _append(request["messages"], each)
    if "tools" in body:
        request["tools"] = [_tool(each["function"]) for each in body["tools"]]
    # The SDK has no argument for the temperature, which compatible servers still take.
    sampling = {"temperature": body["temperature"]} if "temperature" in body else {}
    answer = client.messages.create(**request, extra_body=sampling)

    text = "".join(block.text for block in answer.content if block.type == "text")
    message: Message = {"role": "assistant", "content": text}
    if uses := [block for block in answer.content if block.type == "tool_use"]:
        calls = (calling(Call(use.name, use.input), use.id) for use in uses)
        message["tool_calls"] = [each["tool_calls"][0] for each in calls]
    return Reply(message, answer.stop_reason == "max_tokens", answer.model)


def _append(turns: list[Message], message: Message) -> None:
    """Neighbours in one role become one turn, as results have to be."""
    role = "assistant" if message["role"] == "assistant" else "user"
    content = message.get("content")
    if message["role"] == "tool":
        blocks = [
            {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}
        ]
    else:
        blocks = [{"type": "text", "text": content}] if content else []
        for call_id, made in calls_in(message):
            use = {"id": call_id, "name": made.tool, "input": made.arguments or {}}
            blocks.append({"type": "tool_use", **use})
    if turns and turns[-1]["role"] == role:
        turns[-1]["content"] += blocks
    else:
        turns.append({"role": role, "content": blocks})


def _tool(function: dict[str, Any]) -> dict[str, Any]:
    described = {key: function[key] for key in ("name", "description")}
    return {**described, "input_schema": function["parameters"]}
