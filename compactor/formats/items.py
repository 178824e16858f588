"""What the three wire formats share: one message, taken apart."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from compactor.errors import InvalidTranscript
from compactor.formats import media
from compactor.transcript import FormatName, Path, Piece, PieceKind, Role

Data = Mapping[str, Any]

TEXT_TYPES = frozenset({"text", "input_text", "output_text"})

MAPPINGS = (dict, Mapping)
"""Asking for a `Mapping` alone is slow, and this is asked of every block."""

_LISTS = (list, tuple)
_ROLE_ALIASES = {"human": "user", "ai": "assistant"}
_ENCODED = re.compile(r'"[\w+/=-]{120,}"', re.ASCII)
_TEXT_KINDS: dict[Role, PieceKind] = {"system": "fixed", "user": "request", "assistant": "reply"}
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}


@dataclass(slots=True)
class Result:
    id: str
    text: str
    is_error: bool
    carrier: Any
    """The message or block that holds it."""


@dataclass(slots=True)
class Invocation:
    id: str
    name: str
    arguments: str
    type: str = ""
    result: Result | None = None


@dataclass(slots=True)
class Item:
    """One message, before it is grouped into a step."""

    original: Any
    data: Data
    position: int | None
    role: Role
    pieces: list[Piece] = field(default_factory=list)
    calls: list[Invocation] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    provider_summary: bool = False
    resumes: bool = False
    """It holds the result of a server tool that an earlier message called."""

    def add_content(self) -> None:
        content = self.data.get("content")
        if isinstance(content, str):
            self.pieces.append(Piece(_TEXT_KINDS[self.role], content, ("content",)))
        else:
            for index, block in enumerate(blocks_of(content)):
                self.add_block(block, ("content", index))

    def add_block(self, block: Data, path: Path) -> None:
        if block.get("type") in TEXT_TYPES:
            self.pieces.append(Piece(_TEXT_KINDS[self.role], text_of(block), (*path, "text")))
        elif block.get("type") in media.MEDIA and self.role == "user":
            text, priced = _media(block)
            self.pieces.append(Piece("media", text, path, priced))
        elif block.get("type") in ("thinking", "redacted_thinking"):
            # The signature holds the full thinking, of which the text may be a summary.
            text = to_json(block.get("thinking"))
            sealed = len(to_json(block.get("signature") or block.get("data")))
            self.pieces.append(Piece("thinking", text, path, max(sealed - len(text), 0) // 4))
        else:
            self.pieces.append(opaque(block))

    def add_call(self, call: Invocation, path: Path) -> None:
        self.calls.append(call)
        self.pieces.append(Piece("fixed", call.name, priced=6))
        self.pieces.append(Piece("arguments" if path else "fixed", call.arguments, path))

    def add_result(self, call_id: str, holder: Data, path: Path, carrier: Any) -> None:
        """Add the result that `holder` has under the last key of `path`."""
        text, priced = flatten(holder.get(str(path[-1])))
        is_error = holder.get("is_error") is True or holder.get("status") in ("failed", "error")
        self.results.append(Result(call_id, text, is_error, carrier))
        self.pieces.append(Piece("result", text, path, priced))


class Format(ABC):
    """One provider's way of writing calls and results."""

    name: ClassVar[FormatName]
    text_type: ClassVar[str] = "text"

    @abstractmethod
    def parse(self, original: Any, data: Data, position: int | None) -> Item: ...

    @abstractmethod
    def missing_result(self, call: Invocation, why: str) -> Data:
        """A result that says why none came."""

    @abstractmethod
    def continues_turn(self, item: Item, turn: Sequence[Item]) -> bool:
        """Whether an assistant item belongs to the turn before it."""

    def can_follow(self, item: Item, turn: Sequence[Item]) -> bool:
        """Whether the provider accepts this item's results at the end of the turn."""
        return True

    def is_unfinished(self, turn: Sequence[Item]) -> bool:
        """Whether the provider has yet to go on with this turn, so that no text may follow it."""
        return False

    def without_results(self, item: Item) -> Item | None:
        """What else an item with results says, if anything."""
        return None

    def attach(self, turn: list[Item], results: Sequence[tuple[Any, int | None]]) -> None:
        """Add results, each with the position it came from, to the end of a turn."""
        turn.extend(self.parse(result, as_data(result), position) for result, position in results)


def as_data(value: Any) -> Data:
    """A dictionary as it is, or an SDK object as the SDK would send it."""
    if isinstance(value, MAPPINGS):
        return value
    if hasattr(value, "model_dump"):
        hidden = getattr(value, "__api_exclude__", None)
        dumped: Data = value.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude=hidden, warnings=False
        )
        return dumped
    raise InvalidTranscript(f"expected an object, not {describe(value)}")


def describe(value: object) -> str:
    names = {str: "a string", int: "a number", float: "a number", list: "a list", dict: "an object"}
    return "null" if value is None else names.get(type(value), f"a {type(value).__name__}")


def role_name(data: Data) -> str:
    role = data.get("role")
    if not isinstance(role, str):
        raise InvalidTranscript('it has no "role"' if role is None else '"role" must be a string')
    return normal_role(role)


def normal_role(value: object) -> str:
    """A role as providers spell it."""
    name = str(value).strip().lower()
    return _ROLE_ALIASES.get(name, name)


def role_of(data: Data) -> Role:
    name = role_name(data)
    if name not in _ROLES:
        raise InvalidTranscript(f"unknown role {name[:40]!r}")
    return _ROLES[name]


def blocks_of(content: object, field_name: str = "content") -> list[Data]:
    if content is None:
        return []
    if not isinstance(content, _LISTS):
        raise InvalidTranscript(f'"{field_name}" cannot be {describe(content)}')
    blocks = []
    for each in content:
        block = {"type": "text", "text": each} if isinstance(each, str) else as_data(each)
        if not isinstance(block.get("type", ""), str):
            raise InvalidTranscript(f'each "type" in "{field_name}" must be a string')
        blocks.append(block)
    return blocks


def text_of(block: Data) -> str:
    text = block.get("text") or ""
    if not isinstance(text, str):
        raise InvalidTranscript(f'"text" must be a string, not {describe(text)}')
    return text


def to_json(value: object) -> str:
    """Arguments or a structured result as text. A string is taken to be that text already."""
    if isinstance(value, str):
        return value
    try:
        return "" if value is None else _JSON.encode(value)
    except (RecursionError, ValueError, TypeError) as error:
        raise InvalidTranscript("it is nested too deeply, or is not JSON") from error


def flatten(content: object) -> tuple[str, int]:
    """The text of a result or a system prompt, and the price of the media in it."""
    if isinstance(content, str) or not is_block_list(content):
        return to_json(content), 0
    texts, priced = [], 0
    for block in blocks_of(content):
        if block.get("type") in TEXT_TYPES:
            texts.append(text_of(block))
        else:
            piece = opaque(block)
            texts.append(piece.text)
            priced += piece.priced
    return "\n".join(filter(None, texts)), priced


def is_block_list(content: object) -> bool:
    return isinstance(content, _LISTS) and all(
        isinstance(block.get("type"), str)
        if isinstance(block, MAPPINGS)
        else hasattr(block, "type")
        for block in content
    )


def opaque(block: Data) -> Piece:
    """A block that is passed through whole. Encrypted content costs what it would decrypt to."""
    if block.get("type") in media.MEDIA:
        text, priced = _media(block)
        return Piece("fixed", text, priced=priced)
    whole = to_json(block)
    readable = _ENCODED.sub('""', whole)
    return Piece("fixed", readable, priced=(len(whole) - len(readable)) // 4)


def _media(block: Data) -> tuple[str, int]:
    source = block.get("source")
    if isinstance(source, Mapping) and source.get("type") in ("text", "content"):
        return flatten(source.get("data") or source.get("content"))
    return "", media.price(block)


def _plain(value: object) -> object:
    return dict(as_data(value)) if hasattr(value, "model_dump") else str(value)


_JSON = json.JSONEncoder(ensure_ascii=False, default=_plain)
