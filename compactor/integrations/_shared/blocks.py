"""For frameworks whose messages are lists of parts: each part is shown as an Anthropic block."""

import base64
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, Literal, TypeVar

from compactor.errors import InvalidSettings
from compactor.integrations._shared import AdapterOptions, ReportOptions
from compactor.integrations._shared.lenient import LenientAdapter

P = TypeVar("P")
Block = dict[str, Any]

AGENT_OPTIONS = AdapterOptions.__annotations__.keys() - ReportOptions.__annotations__.keys()
"""Those that need a hook before a model call or a tool call."""

# The reader knows these openings, and gives what follows them no authority.
FROM_TOOL = "Tool output: "
FROM_SUMMARY = "Summary of the earlier conversation: "

_PART = "part"
_IMAGE_HEADER = 96_000


class Conversation(Generic[P]):
    """Messages in the wire format. Each block names its part, and so does a shortened copy."""

    def __init__(self) -> None:
        self.messages: list[dict[str, Any]] = []
        self._parts: list[tuple[P, Block]] = []

    def add(self, role: str, blocks: Iterable[Block]) -> None:
        self.messages.append({"role": role, "content": list(blocks)})

    def linked(self, part: P, block: Block) -> Block:
        block = {**block, _PART: len(self._parts)}
        self._parts.append((part, block))
        return block

    def parts_of(self, holder: Mapping[str, Any], revise: Callable[[Block, Any], P]) -> list[P]:
        """The parts for a message or a result. `revise` gets the old part, or None if it is new."""
        content = holder["content"]
        blocks = [text(content)] if isinstance(content, str) else content
        return [self._part_for(block, revise) for block in blocks]

    def _part_for(self, block: Block, revise: Callable[[Block, Any], P]) -> P:
        if _PART not in block:
            return revise(block, None)
        part, shown = self._parts[block[_PART]]
        if block == shown:
            return part
        if block["type"] == "text":
            label = next((x for x in (FROM_TOOL, FROM_SUMMARY) if shown["text"].startswith(x)), "")
            block = text(block["text"].removeprefix(label))
        return revise(block, part)


def adapter_for(budget: float, model: object, options: Mapping[str, Any]) -> LenientAdapter:
    if "format" in options:
        raise InvalidSettings("format: the framework decides it")
    rest = {**options, "format": "anthropic"}
    return LenientAdapter(budget, rest.pop("model", model), rest)


def refuse(names: Iterable[str], options: Mapping[str, Any], advice: str) -> None:
    if misplaced := sorted(set(names) & options.keys()):
        raise InvalidSettings(f"{', '.join(misplaced)}: {advice}")


def text(words: str) -> Block:
    return {"type": "text", "text": words}


def call(call_id: str, name: str, arguments: object) -> Block:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id: str, content: list[Block], *, is_error: bool = False) -> Block:
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}


def thinking(words: str | None, signature: str | bytes | None) -> Block:
    sealed = _encoded(signature) if isinstance(signature, bytes) else signature
    return {"type": "thinking", "thinking": words or "", "signature": sealed or ""}


def media(kind: Literal["image", "document", "audio", "video"], data: object) -> Block:
    """Enough to price it by. What is held elsewhere has no bytes, and gets a flat price."""
    content = data if isinstance(data, bytes) else b""
    encoded = _encoded(content[:_IMAGE_HEADER] if kind == "image" else content)
    # Like sound, a video costs by its length, and far less than a document of its size.
    return {"type": "audio" if kind == "video" else kind, "source": {"data": encoded}}


def opaque(value: object) -> Block:
    """It is counted, and kept or dropped whole."""
    return {"type": "opaque", "value": value}


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
