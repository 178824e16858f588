"""Pydantic AI's parts as Anthropic's blocks, which can say all that they do, and back."""

from dataclasses import replace
from typing import Any

from pydantic_ai import messages as pai

Block = dict[str, Any]

SUMMARY_OPENING = "Summary of the earlier conversation:\n"
"""By which the reader knows that a text is not the user's."""

_HARNESS = "pydantic-ai-harness"


def response_block(part: pai.ModelResponsePart) -> Block:
    match part:
        case pai.TextPart():
            return _text(part.content)
        case pai.ToolCallPart():
            return _call("tool_use", part)
        case pai.ThinkingPart():
            # OpenAI wants a reasoning item for as long as it gets what that led to.
            kind = "reasoning" if (part.id or "").startswith("rs_") else "thinking"
            return {"type": kind, "thinking": part.content, "signature": part.signature}
        case pai.NativeToolCallPart():
            return _call("server_tool_use", part)
        case pai.NativeToolReturnPart():
            result = {"tool_use_id": part.tool_call_id, "content": part.model_response_str()}
            return {"type": "server_tool_result", **result}
        case pai.FilePart():
            return _content_block(part.content)
    return {"type": part.part_kind, "content": getattr(part, "content", None)}


def result_block(part: Any) -> Block | None:
    """None if the part answers no call."""
    if isinstance(part, pai.ToolReturnPart):
        content = [_text(part.model_response_str()), *map(_content_block, part.files)]
        is_error = part.outcome != "success"
    elif part.part_kind == "retry-prompt" and part.tool_name:
        content, is_error = [_text(part.model_response())], True
    else:
        return None
    answer = {"tool_use_id": part.tool_call_id, "content": content, "is_error": is_error}
    return {"type": "tool_result", **answer}


def message_of(part: Any) -> Block:
    """Any other part of a request, as a message. `origin` marks what the user did not say."""
    if isinstance(part, pai.CompactionPart):
        text = part.content or ""
        is_marked = text.startswith(("<compactor-", SUMMARY_OPENING))
        return {"role": "user", "content": text if is_marked else SUMMARY_OPENING + text}
    items = _items(part)
    blocks = [{**_content_block(item), "item": n} for n, item in enumerate(items)]
    marks = [str(item.metadata) for item in items if isinstance(item, pai.TextContent)]
    is_standing = isinstance(part, pai.SystemPromptPart) and part.scope != "request"
    is_pinned = any(f"{_HARNESS}.compaction.pin" in mark for mark in marks)
    if is_standing or is_pinned or type(part).__name__ == "MemorySnapshotPart":
        return {"role": "system", "content": blocks}
    is_said = isinstance(part, pai.UserPromptPart | pai.SpeechPart)
    if is_said and not (marks and _HARNESS in marks[0]):
        return {"role": "user", "content": blocks}
    return {"role": "user", "content": blocks, "origin": "tool"}


def with_block(part: Any, block: Block) -> Any:
    """A copy of a part whose block was shortened."""
    if block["type"] == "tool_use":
        return replace(part, args=block["input"])
    if block["type"] != "tool_result":
        return replace(part, content=block["text"])
    text = "".join(each.get("text", "") for each in block["content"])
    if any(each["type"] != "text" for each in block["content"]):
        return replace(part, content=[text, *part.files])
    if getattr(part, "tool_kind", None):  # its content has a type, which a cut text is not of
        kept = {name: getattr(part, name) for name in ("metadata", "timestamp", "outcome")}
        return pai.ToolReturnPart(part.tool_name, text, part.tool_call_id, **kept)
    return replace(part, content=text)


def with_message(part: Any, message: Block) -> Any:
    """A copy of a part whose message was shortened. A record of state stays as it is."""
    if not getattr(part, "content", None) or isinstance(part, pai.InstructionDeltaPart):
        return part
    items, content = _items(part), []
    for block in message["content"]:
        old = items[block["item"]] if "item" in block else None
        if block["type"] != "text" or (
            old is not None and _content_block(old)["text"] == block["text"]
        ):
            content.append(old)
        elif isinstance(old, pai.TextContent):
            content.append(replace(old, content=block["text"]))
        else:
            content.append(block["text"])
    if isinstance(part, pai.SpeechPart):
        return replace(part, transcript=content[0])
    is_one_text = len(content) == 1 and isinstance(content[0], str)
    return replace(part, content=content[0] if is_one_text else content)


def _items(part: Any) -> list[Any]:
    if hasattr(part, "model_response"):
        return [part.model_response()]
    content = getattr(part, "content", None) or f"[{part.part_kind}]"
    return list(content) if isinstance(content, list | tuple) else [content]


def _content_block(item: Any) -> Block:
    match item:
        case str():
            return _text(item)
        case pai.TextContent():
            return _text(item.content)
        case pai.BinaryContent():
            kind = "image" if item.is_image else "audio" if item.is_audio else "document"
            return {"type": kind, "source": {"type": "base64", "data": item.base64}}
        case pai.ImageUrl():
            return {"type": "image"}
        case pai.FileUrl() | pai.UploadedFile():
            return {"type": "document"}
        case pai.CachePoint():
            return {"type": "cache_point"}
    return _text(str(getattr(item, "content", item)))


def _call(kind: str, part: pai.ToolCallPart | pai.NativeToolCallPart) -> Block:
    return {"type": kind, "id": part.tool_call_id, "name": part.tool_name, "input": part.args or {}}


def _text(text: str) -> Block:
    return {"type": "text", "text": text}
