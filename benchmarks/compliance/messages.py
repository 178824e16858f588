"""Building and reading messages."""

import json
from collections.abc import Iterable

from benchmarks.compliance.case import Call, Message


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


def calling(made: Call, call_id: str) -> Message:
    function = {"name": made.tool, "arguments": json.dumps(made.arguments)}
    entry = {"id": call_id, "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [entry]}


def result(text: str, call_id: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def calls_in(message: Message) -> list[tuple[str, Call]]:
    """Each call with its id."""
    return [
        (each["id"], Call(each["function"]["name"], _parse(each["function"]["arguments"])))
        for each in message.get("tool_calls") or ()
    ]


def words_of(message: Message) -> str:
    """Its text and its calls."""
    calls = (f"Called {made}" for _, made in calls_in(message))
    return "\n".join(filter(None, [message.get("content"), *calls]))


def transcript(messages: Iterable[Message]) -> str:
    return "\n".join(f"{message['role']}: {words_of(message)}" for message in messages)


def _parse(arguments: str) -> dict[str, object] | None:
    try:
        value = json.loads(arguments)
    except (TypeError, ValueError):
        return None
    return value if isinstance(value, dict) else None
