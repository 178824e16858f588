"""Strands' messages as wire messages, and back, with its pins kept and its roles alternating."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from strands.agent.conversation_manager.compression.pin_message import is_pinned

from compactor.formats import to_json
from compactor.integrations._shared import Fitted, blocks
from compactor.integrations._shared.blocks import FROM_SUMMARY, FROM_TOOL, Block, Conversation
from compactor.markup import split_own

Message = dict[str, Any]

_OUTLIVED = "compactor_outlived_v1"
"""In `metadata.custom`: only its pin kept this message, and the header accounts for its words."""
_GAP = "[…]"
_LEGACY_SUMMARY = "## Conversation Summary"


class History(Conversation[Block]):
    def __init__(self, messages: Sequence[Any]) -> None:
        super().__init__()
        self._originals: list[Any] = [each for message in messages for each in _unmerged(message)]
        self._pins = [n for n in range(len(self._originals)) if is_pinned(self._originals, n)]
        for message in self._originals:
            is_user, outlived = message["role"] == "user", _OUTLIVED in _custom(message)
            shown = (self._block_for(part, is_user, outlived) for part in message["content"])
            self.add(message["role"], shown)

    @property
    def pinned(self) -> list[Message]:
        """What the pins add to a compaction, at most."""
        gap = {"role": "assistant", "content": _GAP}
        return [*(self.messages[n] for n in self._pins), *[gap] * 2 * len(self._pins)]

    def after(self, fitted: Fitted) -> list[Any]:
        messages = fitted.rebuild(self._originals, self._rebuilt)
        placed = [(entry.source, m) for entry, m in zip(fitted.entries, messages, strict=True)]
        for pin in self._pins:
            self._restore(pin, placed)
        return self._alternating(placed)

    def _restore(self, pin: int, placed: list[tuple[int | None, Message]]) -> None:
        """A pinned message comes back whole, but for thinking that is bound to what was cut."""
        original = self._originals[pin]
        thoughtless = [part for part in original["content"] if "reasoningContent" not in part]
        later = (n for n, (source, _) in enumerate(placed) if source is not None and source >= pin)
        at = next(later, len(placed))
        if at < len(placed) and placed[at][0] == pin:
            has_all = len(placed[at][1]["content"]) == len(original["content"])
            placed[at] = pin, original if has_all else {**original, "content": thoughtless}
        elif thoughtless:
            message = _with_custom(original, {_OUTLIVED: True})
            placed.insert(at, (pin, {**message, "content": thoughtless}))

    def _alternating(self, placed: list[tuple[int | None, Message]]) -> list[Message]:
        messages: list[Message] = []
        previous: int | None = None
        for source, message in placed:
            if not messages or messages[-1]["role"] != message["role"]:
                messages.append(message)
            elif None in (previous, source) or not {previous, source} & {*self._pins}:
                messages[-1] = _merged(messages[-1], message)
            else:  # merged, the other message would be pinned for good as well
                role = "assistant" if message["role"] == "user" else "user"
                gap = {"text": _GAP, "offloaded": {"method": "drop"}}
                messages += [{"role": role, "content": [gap]}, message]
            previous = source
        return [m if "tracking_id" in m else {**m, "tracking_id": str(uuid4())} for m in messages]

    def _block_for(self, part: Block, is_user: bool = False, outlived: bool = False) -> Block:
        match part:
            case {"toolUse": use}:
                block = blocks.call(use["toolUseId"], use["name"], use.get("input"))
            case {"toolResult": result}:
                content = [self._block_for(each) for each in result["content"]]
                is_error = result.get("status") == "error"
                block = blocks.result(result["toolUseId"], content, is_error=is_error)
            case {"text": text}:
                block = blocks.text(_label_of(part, outlived) + text if is_user else text)
            case {"guardContent": {"text": {"text": text}}}:
                block = blocks.text(FROM_TOOL * outlived + text)
            case {"injected": {"text": text}}:
                block = blocks.text(FROM_TOOL + text)
            case {"summary": summary} if summary.get("provider"):
                block = {"type": "compaction", "content": summary.get("text")}
            case {"summary": {"text": text}}:
                block = blocks.text(FROM_SUMMARY + text)
            case {"json": value}:
                block = blocks.text(to_json(value))
            case {"reasoningContent": reasoning}:
                thought = reasoning.get("reasoningText") or {}
                sealed = thought.get("signature") or reasoning.get("redactedContent")
                block = blocks.thinking(thought.get("text"), sealed)
            case _:
                block = _media_or_opaque(part)
        return self.linked(part, block)

    def _rebuilt(self, wire: Block, old: Message | None) -> Message:
        return {**(old or {}), "role": wire["role"], "content": self.parts_of(wire, self._revised)}

    def _revised(self, block: Block, old: Block | None) -> Block:
        old = old or {}
        if block["type"] == "tool_use":
            return {**old, "toolUse": {**old["toolUse"], "input": block["input"]}}
        if block["type"] == "tool_result":
            result = old.get("toolResult") or {"toolUseId": block["tool_use_id"], "status": "error"}
            return {**old, "toolResult": {**result, "content": self.parts_of(block, self._revised)}}
        return _with_text(old, block["text"])


def _with_text(part: Block, text: str) -> Block:
    """The text is at the top of a plain block, and further in for the other kinds."""
    key = next((key for key in ("guardContent", "injected", "summary") if key in part), "text")
    inner = part.get(key)
    return {**part, key: _with_text(inner, text) if isinstance(inner, dict) else text}


def _label_of(part: Block, outlived: bool) -> str:
    method = part.get("offloaded", {}).get("method")
    if method == "summarize" or part["text"].startswith(_LEGACY_SUMMARY):
        return FROM_SUMMARY
    return FROM_TOOL if outlived or method == "drop" else ""


def _media_or_opaque(part: Block) -> Block:
    for kind in ("image", "document", "audio", "video"):
        if kind in part:
            return blocks.media(kind, part[kind].get("source", {}).get("bytes"))
    return blocks.opaque(part)


def _unmerged(message: Message) -> Iterator[Message]:
    """Our own text apart from the message that it was merged into, whose pin it must not share."""
    content = message["content"]
    if message["role"] == "user" and len(content) > 1 and split_own(content[0].get("text", ""))[0]:
        yield {"role": "user", "content": content[:1]}
        yield {**message, "content": content[1:]}
    else:
        yield message


def _merged(first: Message, second: Message) -> Message:
    merged = {**second, **first, "content": [*first["content"], *second["content"]]}
    return _with_custom(merged, _custom(second)) if _custom(second) else merged


def _custom(message: Message) -> dict[str, Any]:
    return (message.get("metadata") or {}).get("custom") or {}


def _with_custom(message: Message, entries: dict[str, Any]) -> Message:
    metadata = {**(message.get("metadata") or {}), "custom": {**_custom(message), **entries}}
    return {**message, "metadata": metadata}
