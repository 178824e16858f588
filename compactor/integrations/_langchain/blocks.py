"""LangChain passes on each provider's content blocks. These say what such a block is."""

from collections.abc import Mapping
from typing import Any

from compactor.formats import to_json

_CALLS = {
    "tool_use": ("id", "input"),
    "tool_call": ("id", "args"),
    "invalid_tool_call": ("id", "args"),
    "function_call": ("call_id", "arguments"),
}
"""Blocks that repeat one of a message's `tool_calls`, with their keys for its id and arguments."""
_THINKING = ("thinking", "redacted_thinking", "reasoning_content")


def to_wire(block: Any) -> Any:
    """A block that costs what this one does, and is shortened or removed when it should be."""
    if not isinstance(block, Mapping):
        return block
    kind = block.get("type")
    if kind in _CALLS:
        return {"type": "text", "text": ""}
    if is_thinking(block):
        return block if "thinking" in block else {"type": "thinking", "thinking": _thought(block)}
    if kind == "text-plain" and block.get("text"):
        return {"type": "document", "source": {"type": "text", "data": block["text"]}}
    if kind == "media":
        kind = str(block.get("mime_type")).partition("/")[0]
        kind = kind if kind in ("image", "audio", "video") else "file"
    if kind in ("image", "audio", "file", "text-plain"):
        data = block.get("base64") or block.get("data")
        return {**block, "type": "file" if kind == "text-plain" else kind, "data": data}
    if kind == "video":
        return {"type": "file"}  # its size in bytes says nothing of its price
    return block


def is_thinking(block: Any) -> bool:
    """OpenAI's reasoning has no signature, and must stay with the items that followed it."""
    if not isinstance(block, Mapping):
        return False
    if block.get("type") == "non_standard":
        return is_thinking(block.get("value"))
    is_signed = "signature" in block or "signature" in (block.get("extras") or ())
    return block.get("type") in _THINKING or (block.get("type") == "reasoning" and is_signed)


def with_arguments(block: Any, shortened: Mapping[str, Any]) -> Any:
    """The block, with its call's new arguments if it repeats a call that was shortened."""
    if not isinstance(block, Mapping) or block.get("type") not in _CALLS:
        return block
    id_key, key = _CALLS[block["type"]]
    if block.get(id_key) not in shortened:
        return block
    arguments = shortened[block[id_key]]
    rest = {name: value for name, value in block.items() if name != "partial_json"}
    return {**rest, key: to_json(arguments) if isinstance(block.get(key), str) else arguments}


def _thought(block: Mapping[str, Any]) -> str:
    return to_json(block.get("reasoning") or block)
