"""LlamaIndex's messages as wire messages, and back."""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llama_index.core.base.llms import types
from llama_index.core.base.llms.types import ChatMessage, MessageRole, TextBlock

from compactor.formats import to_json
from compactor.formats.items import as_data
from compactor.integrations._shared import Fitted, blocks
from compactor.integrations._shared.blocks import Block, Conversation
from compactor.markup import reminders_in, split_own

_RESULTS = (MessageRole.TOOL, MessageRole.FUNCTION)
_ROLES = {"user": "user", "system": "system", "developer": "system"}
# An agent writes its state, which tools can change, into the user's message.
_STATE = re.compile(r"\ACurrent state:\n.*\n\nCurrent message:\n", re.DOTALL)
_OPEN, _CLOSE = "<tool_output>", "</tool_output>"


@dataclass(frozen=True)
class _ListedCall:
    """A call in `additional_kwargs`, in its provider's shape, as older integrations write it."""

    value: Any

    def block(self) -> Block:
        data, body, key = self._opened()
        name = str(body.get("name"))
        return blocks.call(data.get("id") or data.get("toolUseId") or name, name, body.get(key))

    def with_arguments(self, arguments: object) -> "_ListedCall":
        data, body, key = self._opened()
        if isinstance(body.get(key), str) and not isinstance(arguments, str):
            arguments = to_json(arguments)
        elif isinstance(body.get(key), Mapping) and isinstance(arguments, str):
            try:
                arguments = json.loads(arguments)
            except ValueError:
                return self
        body = {**body, key: arguments}
        edited = {**data, "function": body} if "function" in data else body
        is_plain = isinstance(self.value, Mapping)
        return _ListedCall(edited if is_plain else self.value.model_validate(edited))

    def _opened(self) -> tuple[Mapping[str, Any], Mapping[str, Any], str]:
        data = as_data(self.value)
        body = as_data(data.get("function") or data)
        return data, body, next((key for key in ("input", "args") if key in body), "arguments")


class History(Conversation[Any]):
    def __init__(self, messages: Sequence[ChatMessage]) -> None:
        super().__init__()
        # The results of parallel calls are one wire message, of which each is a part.
        self._groups: list[list[ChatMessage]] = []
        for message in messages:
            if message.role in _RESULTS and self._groups and self._groups[-1][0].role in _RESULTS:
                self._groups[-1].append(message)
            else:
                self._groups.append([message])
        for group in self._groups:
            if group[0].role in _RESULTS:
                self.add("user", map(self._result, group))
            else:
                self.add(_ROLES.get(group[0].role.value, "assistant"), self._blocks(group[0]))

    @property
    def system(self) -> list[Block]:
        return [message for message in self.messages if message["role"] == "system"]

    def split_at_newest_request(self) -> tuple[list[Block], list[Block]]:
        """The earlier messages that a summary could replace, and all from that request on."""
        firsts = [group[0] for group in self._groups]
        said = [n for n, first in enumerate(firsts) if not _is_ours(first)]
        turn = max((n for n in said if firsts[n].role == MessageRole.USER), default=0)
        past = (self.messages[n] for n in said if n < turn)
        return [message for message in past if message["role"] != "system"], self.messages[turn:]

    def after(self, fitted: Fitted) -> list[ChatMessage]:
        return [each for group in fitted.rebuild(self._groups, self._rebuilt) for each in group]

    def _blocks(self, message: ChatMessage) -> list[Block]:
        parts: list[Any] = list(message.blocks)
        if not any(isinstance(part, types.ToolCallBlock) for part in parts):
            parts += map(_ListedCall, message.additional_kwargs.get("tool_calls") or ())
        return [self.linked(part, _block_for(part, message.role)) for part in parts]

    def _result(self, message: ChatMessage) -> Block:
        call_id = message.additional_kwargs.get("tool_call_id")
        return self.linked(message, blocks.result(str(call_id), self._blocks(message)))

    def _rebuilt(self, wire: Block, group: list[ChatMessage] | None) -> list[ChatMessage]:
        parts = self.parts_of(wire, self._revised)
        if all(isinstance(part, ChatMessage) for part in parts):
            return parts
        old = group[0] if group else ChatMessage(role=MessageRole.USER)
        extra = dict(old.additional_kwargs)
        if listed := [part.value for part in parts if isinstance(part, _ListedCall)]:
            extra["tool_calls"] = listed
        elif extra.get("tool_calls"):
            extra["tool_calls"] = list(_in_step(extra["tool_calls"], old.blocks, parts))
        content = [part for part in parts if not isinstance(part, _ListedCall)]
        return [old.model_copy(update={"blocks": content, "additional_kwargs": extra})]

    def _revised(self, block: Block, old: Any) -> Any:
        if block["type"] == "tool_result":
            old = old or ChatMessage(
                role=MessageRole.TOOL, additional_kwargs={"tool_call_id": block["tool_use_id"]}
            )
            return old.model_copy(update={"blocks": self.parts_of(block, self._revised)})
        if isinstance(old, _ListedCall):
            return old.with_arguments(block["input"])
        if block["type"] == "tool_use":
            return old.model_copy(update={"tool_kwargs": block["input"]})
        if old and _STATE.match(old.text):
            return TextBlock(text=block["text"].removeprefix(_OPEN).replace(_CLOSE, "", 1))
        return TextBlock(text=block["text"])


def _in_step(listed: Sequence[Any], before: Sequence[Any], after: Sequence[Any]) -> Iterator[Any]:
    """Some integrations hold each call twice, and may send the listed one in place of the block."""
    old, new = ([p for p in each if isinstance(p, types.ToolCallBlock)] for each in (before, after))
    pairs = list(zip(old, new, strict=False))
    for call in map(_ListedCall, listed):
        name = call.block()["id"]
        twin = next((p for p in pairs if name in (p[0].tool_call_id, p[0].tool_name)), None)
        if twin:
            pairs.remove(twin)
        yield (
            call.with_arguments(twin[1].tool_kwargs) if twin and twin[0] != twin[1] else call
        ).value


def _is_ours(message: ChatMessage) -> bool:
    text = message.content or ""
    return bool(split_own(text)[0] or reminders_in(text))


def _block_for(part: Any, role: MessageRole) -> Block:
    match part:
        case TextBlock() if role == MessageRole.USER:
            return blocks.text(_STATE.sub(rf"{_OPEN}\g<0>{_CLOSE}", part.text))
        case TextBlock():
            return blocks.text(part.text)
        case _ListedCall():
            return part.block()
        case types.ToolCallBlock():
            # Where a provider has no ids, the result names the tool.
            call_id = part.tool_call_id or part.tool_name
            return blocks.call(call_id, part.tool_name, part.tool_kwargs)
        case types.ThinkingBlock():
            return blocks.thinking(part.content, part.additional_information.get("signature"))
        case types.ImageBlock():
            return blocks.media("image", _decoded(part.image))
        case types.AudioBlock():
            return blocks.media("audio", _decoded(part.audio))
        case types.VideoBlock():
            return blocks.media("video", _decoded(part.video))
        case types.DocumentBlock():
            return blocks.media("document", _decoded(part.data))
    return blocks.opaque(part.model_dump(mode="json", exclude_none=True))


def _decoded(data: object) -> object:
    """Blocks hold their bytes in base64."""
    try:
        return base64.b64decode(data, validate=True) if isinstance(data, bytes) else None
    except ValueError:
        return data
