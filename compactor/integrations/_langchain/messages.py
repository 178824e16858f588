"""LangChain's messages to Chat messages, one for one, and back."""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)

from compactor.formats import OriginOverride, to_json
from compactor.integrations._langchain import blocks
from compactor.markup import split_own
from compactor.transcript import Origin

SOURCE = "lc_source"
"""The key with which LangChain marks a message that it made."""

_LANGMEM_SUMMARY = "Summary of the conversation so far: "
_ROLES = ("system", "developer", "user", "human", "assistant", "ai")
_ALSO_SENT = ("function_call", "reasoning_content", "refusal")


class Wire(dict[str, Any]):
    """A Chat message that knows what it was made from."""

    source: BaseMessage

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, Any]:
        """Without the source, whose artifact may be anything."""
        return deepcopy(dict(self), memo)


def normalized(messages: Iterable[Any]) -> list[BaseMessage]:
    """Messages whose class says what they are."""
    return [each for message in convert_to_messages(messages) for each in _normalized(message)]


def to_wire(message: BaseMessage) -> Wire:
    content = message.content
    wire = Wire(
        role=_role(message),
        content=content if isinstance(content, str) else [*map(blocks.to_wire, content)],
        **{key: value for key, value in message.additional_kwargs.items() if key in _ALSO_SENT},
    )
    wire.source = message
    if message.id:
        wire["id"] = message.id
    if message.name:
        wire["name"] = message.name
    if isinstance(message, ToolMessage):
        wire.update(tool_call_id=message.tool_call_id, status=message.status)
    elif isinstance(message, AIMessage) and (calls := _calls(message)):
        wire["tool_calls"] = calls
    return wire


def from_wire(edited: Mapping[str, Any], old: Wire | None) -> BaseMessage:
    """A message that compactor made, or a copy of one that it shortened."""
    if old is None:
        return _made(edited)
    content, update = edited["content"], {}
    if not isinstance(content, str):
        originals = dict(zip(map(id, old["content"]), old.source.content, strict=True))
        content = [originals.get(id(block), block) for block in content]
    if isinstance(old.source, AIMessage) and edited.get("tool_calls") != old.get("tool_calls"):
        update = _with_shorter_calls(old.source, edited["tool_calls"], content)
    return old.source.model_copy(update={"content": content, **update})


def for_summarizer(wire: Mapping[str, Any]) -> BaseMessage:
    """From a copy without media or credentials, so nothing is taken from the original."""
    content = wire["content"]
    if isinstance(content, list):
        content = [block for block in content if block != {"type": "text", "text": ""}]
    plain = {key: value for key, value in wire.items() if key != "tool_calls"}
    (message,) = convert_to_messages([{**plain, "content": content}])
    if isinstance(message, AIMessage) and wire.get("tool_calls"):
        # Given these, the class sorts the valid calls from the invalid.
        raw = {"tool_calls": wire["tool_calls"]}
        return AIMessage(content, id=message.id, name=message.name, additional_kwargs=raw)
    return message


def summary_message(text: str) -> HumanMessage:
    """Its id follows from its text, so that a stream shows it once."""
    name = uuid.uuid5(uuid.NAMESPACE_OID, ascii(text))
    return HumanMessage(text, id=str(name), additional_kwargs={SOURCE: "summarization"})


def is_summary(message: BaseMessage) -> bool:
    is_marked = message.additional_kwargs.get(SOURCE) == "summarization"
    return isinstance(message, HumanMessage) and (is_marked or is_ours(message.text))


def is_ours(text: str) -> bool:
    return bool(split_own(text)[0])


def is_request(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and SOURCE not in message.additional_kwargs


def origin_with(own: OriginOverride | None) -> OriginOverride:
    """The user's function, which gets LangChain's messages, and then what LangChain tells."""

    def origin(wire: Any) -> Origin | None:
        if not isinstance(wire, Wire):
            return None
        message = wire.source
        if own and (answer := own(message)):
            return answer
        if source := message.additional_kwargs.get(SOURCE):
            return "summary" if source == "summarization" else "tool"
        return "tool" if isinstance(message, ChatMessage) and message.role not in _ROLES else None

    return origin


def _normalized(message: BaseMessage) -> Iterator[BaseMessage]:
    if _is_langmems_summary(message):
        yield summary_message(message.text.removeprefix(_LANGMEM_SUMMARY))
    elif isinstance(message, HumanMessage) and (results := _of_type(message, "tool_result")):
        for result in results:
            status = "error" if result.get("is_error") else "success"
            content, call = result.get("content", ""), result["tool_use_id"]
            yield ToolMessage(content, tool_call_id=call, status=status, id=f"{message.id}-{call}")
        if rest := [block for block in message.content if block not in results]:
            yield message.model_copy(update={"content": rest})
    else:
        yield message


def _is_langmems_summary(message: BaseMessage) -> bool:
    """What we make of its `final_prompt` starts with the same words, but is marked."""
    is_unmarked = isinstance(message, SystemMessage) and SOURCE not in message.additional_kwargs
    return is_unmarked and message.text.startswith(_LANGMEM_SUMMARY)


def _of_type(message: BaseMessage, kind: str) -> list[dict[str, Any]]:
    content = () if isinstance(message.content, str) else message.content
    return [block for block in content if isinstance(block, dict) and block.get("type") == kind]


def _role(message: BaseMessage) -> str:
    if isinstance(message, ChatMessage):
        return message.role if message.role in _ROLES else "user"
    classes = {
        SystemMessage: "system",
        AIMessage: "assistant",
        ToolMessage: "tool",
        FunctionMessage: "function",
    }
    return next((role for kind, role in classes.items() if isinstance(message, kind)), "user")


def _calls(message: AIMessage) -> list[dict[str, Any]]:
    calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    known = {call["id"] for call in calls}
    uses = (use for use in _of_type(message, "tool_use") if use.get("id") not in known)
    calls += [{**use, "args": use.get("input")} for use in uses]
    return [
        {
            "id": call.get("id"),
            "type": "function",
            "function": {"name": call.get("name"), "arguments": to_json(call.get("args"))},
        }
        for call in calls
    ]


def _with_shorter_calls(message: AIMessage, edited: list[Any], content: Any) -> dict[str, Any]:
    valid, invalid = message.tool_calls, message.invalid_tool_calls
    unparsed = range(len(valid), len(valid) + len(invalid))
    texts = (call["function"]["arguments"] for call in edited)
    arguments = [text if n in unparsed else json.loads(text) for n, text in enumerate(texts)]
    calls = [{**old, "args": new} for old, new in zip([*valid, *invalid], arguments, strict=False)]
    if not isinstance(content, str):
        by_id = {call["id"]: new for call, new in zip(edited, arguments, strict=True)}
        content = [blocks.with_arguments(block, by_id) for block in content]
    return {
        "content": content,
        "tool_calls": calls[: len(valid)],
        "invalid_tool_calls": calls[len(valid) :],
    }


def _made(wire: Mapping[str, Any]) -> BaseMessage:
    text, name = wire["content"], str(uuid.uuid4())
    if wire["role"] == "tool":
        return ToolMessage(text, tool_call_id=wire["tool_call_id"], status="error", id=name)
    if wire["role"] == "function":
        return FunctionMessage(content=text, name=wire["name"], id=name)
    if is_ours(text):
        return summary_message(text)
    return HumanMessage(text, id=name, additional_kwargs={SOURCE: "reminder"})
