"""OpenAI Chat Completions, and plain text chat."""

from collections.abc import Sequence
from typing import Any

from compactor.formats.items import (
    Data,
    Format,
    Invocation,
    Item,
    as_data,
    blocks_of,
    opaque,
    role_name,
    role_of,
    to_json,
)
from compactor.transcript import Piece

_ALSO_SENT = ("name", "refusal", "reasoning", "reasoning_content")
_LEGACY = "function_call"


class Chat(Format):
    name = "openai"

    def parse(self, original: Any, data: Data, position: int | None) -> Item:
        role = role_name(data)
        if role in ("tool", "function"):
            item = Item(original, data, position, "assistant")
            call_id = _LEGACY if role == "function" else str(data.get("tool_call_id"))
            item.add_result(call_id, data, ("content",), original)
            return item

        item = Item(original, data, position, role_of(data))
        item.add_content()
        item.pieces += [Piece("fixed", to_json(data[key])) for key in _ALSO_SENT if data.get(key)]
        item.pieces += map(opaque, blocks_of(data.get("thinking_blocks"), "thinking_blocks"))
        for index, call in enumerate(blocks_of(data.get("tool_calls"), "tool_calls")):
            kind, key = ("custom", "input") if call.get("custom") else ("function", "arguments")
            body = as_data(call.get(kind))
            invocation = Invocation(
                str(call.get("id")), str(body.get("name")), to_json(body.get(key))
            )
            item.add_call(invocation, ("tool_calls", index, kind, key))
        if data.get(_LEGACY):
            body = as_data(data[_LEGACY])
            invocation = Invocation(_LEGACY, str(body.get("name")), to_json(body.get("arguments")))
            item.add_call(invocation, (_LEGACY, "arguments"))
        return item

    def continues_turn(self, item: Item, turn: Sequence[Item]) -> bool:
        return False

    def missing_result(self, call: Invocation, why: str) -> Data:
        if call.id == _LEGACY:
            return {"role": "function", "name": call.name, "content": why}
        return {"role": "tool", "tool_call_id": call.id, "content": why}
