"""Tell the wire format from the messages."""

from collections.abc import Iterator, Sequence

from compactor.errors import InvalidMessage
from compactor.formats.items import MAPPINGS, Data
from compactor.transcript import FormatName

_BLOCKS: dict[object, FormatName] = {
    "thinking": "anthropic",
    "redacted_thinking": "anthropic",
    "server_tool_use": "anthropic",
    "compaction": "anthropic",
    "image": "anthropic",
    "document": "anthropic",
    "input_text": "responses",
    "output_text": "responses",
    "input_image": "responses",
    "input_file": "responses",
}


def detect(messages: Sequence[Data], declared: FormatName | None = None) -> FormatName:
    """Tool calls decide, as they differ most. Plain text chat reads as `openai`."""
    decided, hinted = declared, None
    for position, message in enumerate(messages):
        for name, decisive in _signs(message):
            if not decisive:
                hinted = hinted or name
            elif decided not in (None, name):
                raise InvalidMessage(position, f"it is in the {name} format, not in {decided}")
            else:
                decided = name
    return decided or hinted or "openai"


def _signs(message: Data) -> Iterator[tuple[FormatName, bool]]:
    if message.get("type") not in (None, "message") and "role" not in message:
        yield "responses", True
    elif message.get("tool_calls") or message.get("function_call") or "tool_call_id" in message:
        yield "openai", True
    elif isinstance(content := message.get("content"), list | tuple):
        for block in content:
            kind = (
                block.get("type") if isinstance(block, MAPPINGS) else getattr(block, "type", None)
            )
            if kind in ("tool_use", "tool_result"):
                yield "anthropic", True
            elif isinstance(kind, str) and kind in _BLOCKS:
                yield _BLOCKS[kind], False
