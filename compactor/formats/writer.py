"""Turn steps back into provider messages, copying only those that were edited."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from compactor.formats import media
from compactor.formats.items import Data, as_data, blocks_of, is_block_list
from compactor.formats.reader import FORMATS
from compactor.transcript import FormatName, Message, Path, Piece, Step


class Written(NamedTuple):
    message: Any
    source: int | None
    """The position in the caller's list that it comes from, or None if we made it."""


def write(steps: Iterable[Step], name: FormatName) -> list[Any]:
    return [each.message for each in write_with_sources(steps, name)]


def write_with_sources(steps: Iterable[Step], name: FormatName) -> list[Written]:
    text_type = FORMATS[name].text_type
    written = (Written(_message(m, text_type), m.position) for step in steps for m in step.messages)
    return [each for each in written if each.message is not None]


def user_message(text: str) -> dict[str, str]:
    """The one shape that all three formats accept."""
    return {"role": "user", "content": text}


def _message(message: Message, text_type: str) -> Any:
    edited = [piece for piece in message.pieces if piece.edited]
    if not edited:
        return message.original
    data: Data = message.data
    for piece in edited:
        data = _update(data, piece.path, partial(_new_value, piece, text_type))
    if any(piece.kind == "removed" for piece in edited):
        content = [block for block in data["content"] or () if block is not None]
        return {**data, "content": content or None} if content or data.get("tool_calls") else None
    return data


def _update(value: Any, path: Path, change: Callable[[Any], Any]) -> Any:
    if not path:
        return change(value)
    key, rest = path[0], path[1:]
    if isinstance(key, int):
        return [*value[:key], _update(value[key], rest, change), *value[key + 1 :]]
    if isinstance(value, str):  # a bare string among blocks stands for a text block
        return change(value)
    data = as_data(value)
    return {**data, key: _update(data.get(key), rest, change)}


def _new_value(piece: Piece, text_type: str, old: Any) -> Any:
    block = {"type": text_type, "text": piece.text}
    if piece.kind == "removed":
        return None
    if piece.kind == "media":
        return block
    if piece.kind == "arguments" and not isinstance(old, str):
        return json.loads(piece.text)
    if piece.kind == "result" and is_block_list(old):
        kept = [b for b in blocks_of(old) if piece.priced and b["type"] in media.MEDIA]
        return [block, *kept] if piece.text else kept
    return piece.text
