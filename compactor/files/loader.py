"""Tell what kind of file it is, and read it."""

import os
from dataclasses import replace
from typing import Any

from compactor import formats
from compactor.errors import InvalidMessage, InvalidTranscript
from compactor.files import claude_code, codex, pi
from compactor.files.conversation import MESSAGE_KEYS, Conversation, Kind
from compactor.files.decoding import Values, parse, read_text
from compactor.files.logs import Row
from compactor.formats.items import describe, normal_role


def load(path: str | os.PathLike[str]) -> Conversation:
    """Read a saved conversation. `-` is standard input.

    From a coding agent's log it takes the original turns of the live branch.
    """
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        values = parse(read_text(path))
        conversation = _conversation(values)
    except InvalidTranscript as error:
        raise InvalidTranscript(f"{name}: {error}") from None
    return replace(conversation, warnings=tuple(f"{name}: {each}" for each in values.warnings))


def _conversation(values: Values) -> Conversation:
    first = values.rows[0]
    if len(values.rows) == 1 and isinstance(first, list):
        objects = (row for row in first if isinstance(row, dict))
        if not any(log.recognizes(row) for row in objects for log in (codex, pi, claude_code)):
            return _of_messages(first, "messages")
        values = Values(first, values.lines * len(first))  # a log that was saved as one list
    elif len(values.rows) == 1 and isinstance(first, dict) and _is_request(first):
        return _of_request(first)

    for line, row in zip(values.lines, values.rows, strict=True):
        if not isinstance(row, dict):
            raise InvalidTranscript(f"line {line}: expected an object, not {describe(row)}")
    rows = [Row(data, line) for data, line in zip(values.rows, values.lines, strict=True)]
    for log in (codex, pi, claude_code):
        if any(log.recognizes(row.data) for row in rows):
            conversation: Conversation = log.read(rows)
            if not conversation.messages:
                raise InvalidTranscript(f"this {conversation.kind} log holds no messages")
            formats.read(conversation.messages, conversation.format)
            return conversation
    try:
        return _of_messages(values.rows, "lines")
    except InvalidMessage as error:
        raise InvalidTranscript(f"line {values.lines[error.position]}: {error.cause}") from None


def _is_request(value: dict[str, Any]) -> bool:
    has_messages = any(isinstance(value.get(key), list) for key in MESSAGE_KEYS)
    return has_messages or not value.keys() & {"role", "type"}


def _of_request(body: dict[str, Any]) -> Conversation:
    key = next((key for key in MESSAGE_KEYS if key in body), None)
    if key is None:
        raise InvalidTranscript('not a conversation: the object has no "messages" or "input"')
    messages = body[key]
    if key == "input" and isinstance(messages, str):
        messages = [formats.user_message(messages)]
    if not isinstance(messages, list):
        raise InvalidTranscript(f'"{key}" must be a list, not {describe(messages)}')

    conversation = _of_messages(messages, "request")
    if conversation.format == "openai" and not any(_is_chat_only(m) for m in conversation.messages):
        if key == "input":
            conversation = replace(conversation, format="responses")
        elif "system" in body:
            conversation = replace(conversation, format="anthropic")
    system = body.get("system") or body.get("instructions")
    return replace(conversation, system=system, tools=body.get("tools"), request=body)


def _of_messages(rows: list[Any], kind: Kind) -> Conversation:
    messages = [_normalized(row) for row in rows]
    transcript = formats.read(messages)
    for position, message in enumerate(messages):
        if (
            "content" not in message
            and message.keys() & {"parts", "text", "value"}
            and "role" in message
        ):
            raise InvalidMessage(
                position, 'it has no "content", so it is in no format that is read'
            )
    if messages and not any(
        step.texts or step.calls or step.role == "user" for step in transcript.steps
    ):
        raise InvalidTranscript("not a conversation: it holds no message and no tool call")
    return Conversation(messages, transcript.format, kind=kind)


def _is_chat_only(message: dict[str, Any]) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call")) or (
        message.get("role") in ("tool", "function")
    )


def _normalized(message: Any) -> Any:
    """The role as providers spell it."""
    if not isinstance(message, dict):
        return message
    kind = str(message.get("type")).lower()
    if "role" not in message and kind in ("human", "ai", "system", "user", "assistant"):
        fields = message["data"] if isinstance(message.get("data"), dict) else message
        message = {"role": kind, **{key: value for key, value in fields.items() if key != "type"}}
    if isinstance(role := message.get("role"), str):
        message = {**message, "role": normal_role(role)}
    ids = message.get("tool_call_ids")  # SWE-agent's spelling
    if isinstance(ids, list) and ids and "tool_call_id" not in message:
        message = {**message, "tool_call_id": ids[0]}
    return message
