"""Turns that know no provider, and the messages that stand for them in each format."""

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from compactor.transcript import FormatName

Messages = list[Any]

# Chat allows null here, which would trip a summarizer that joins the contents.
_BEFORE_A_CALL = "One moment."


class Said(NamedTuple):
    role: Literal["user", "assistant"]
    text: str


class Used(NamedTuple):
    tool: str
    arguments: dict[str, str]
    result: str


Turn = Said | Used


def written(turns: Iterable[Turn], format: FormatName, tag: str) -> Messages:
    """The ids of the calls are made from `tag`, so it has to be unique in a conversation."""
    messages: Messages = []
    for number, turn in enumerate(turns):
        if isinstance(turn, Said):
            messages.append({"role": turn.role, "content": turn.text})
        else:
            messages += _call_and_result(turn, format, f"call_{tag}_{number}")
    return messages


def _call_and_result(used: Used, format: FormatName, call_id: str) -> Messages:
    if format == "anthropic":
        use = {"type": "tool_use", "id": call_id, "name": used.tool, "input": {**used.arguments}}
        result = {"type": "tool_result", "tool_use_id": call_id, "content": used.result}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    function = {"name": used.tool, "arguments": json.dumps(used.arguments, ensure_ascii=False)}
    if format == "responses":
        return [
            {"type": "function_call", "call_id": call_id, **function},
            {"type": "function_call_output", "call_id": call_id, "output": used.result},
        ]
    call = {"id": call_id, "type": "function", "function": function}
    return [
        {"role": "assistant", "content": _BEFORE_A_CALL, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": used.result},
    ]
