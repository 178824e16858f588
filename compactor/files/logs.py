"""What the readers of coding agents' logs share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from compactor.errors import InvalidTranscript
from compactor.files.conversation import Compaction
from compactor.formats.items import describe

Block = dict[str, Any]

PROVIDER_BLOCKS = ("compaction", "compaction_summary")
"""The types under which a provider returns a summary of its own."""

_MOST_TOKENS = 10**12


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    data: dict[str, Any]
    line: int

    def text(self, key: str) -> str | None:
        value = self.data.get(key)
        return value if isinstance(value, str) else None

    def part(self, key: str) -> dict[str, Any]:
        value = self.data.get(key)
        if not isinstance(value, dict):
            raise self.error(f'"{key}" must be an object, not {describe(value)}')
        return value

    def blocks(self, content: object) -> list[Block]:
        if isinstance(content, str):
            return [{"type": "text", "text": content}] if content else []
        if content is None:
            return []
        if not isinstance(content, list) or not all(isinstance(block, dict) for block in content):
            raise self.error('"content" must be text or a list of objects')
        if any(
            not isinstance(block.get(key) or "", str)
            for block in content
            for key in ("type", "text")
        ):
            raise self.error('each "type" and "text" in "content" must be a string')
        return content

    def error(self, cause: str) -> InvalidTranscript:
        return InvalidTranscript(f"line {self.line}: {cause}")


def detail(value: object, *keys: str) -> Any:
    """What lies under these keys, or None. A log is still read when such a detail is damaged."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def tokens_in(usage: object, *keys: str) -> int | None:
    """The sum of these counts. Tools write zeros for a request that failed, which is no count."""
    counts = (detail(usage, key) for key in keys)
    numbers = (each for each in counts if type(each) in (int, float))
    return sum(int(each) for each in numbers if 0 < each < _MOST_TOKENS) or None


def first_text(values: Iterable[object]) -> str | None:
    return next((value for value in values if isinstance(value, str) and value), None)


def note_request(compactions: list[Compaction], tokens: int | None) -> None:
    """The first request after a compaction shows how large a context it left."""
    if tokens and compactions and compactions[-1].tokens_after is None:
        compactions[-1] = replace(compactions[-1], tokens_after=tokens)


def note_added(compactions: list[Compaction], texts: Iterable[object]) -> None:
    added = tuple(text for text in texts if isinstance(text, str) and text)
    compactions[-1] = replace(compactions[-1], added=compactions[-1].added + added)


def branch(leaf: Row, parent_of: Callable[[Row], Row | None]) -> list[Row]:
    """The rows from the root of a tree to this leaf."""
    rows: dict[Row, None] = {}
    row: Row | None = leaf
    while row and row not in rows:
        rows[row] = None
        row = parent_of(row)
    return list(reversed(rows))


def append_results(messages: list[dict[str, Any]], results: list[Block]) -> None:
    """Logs give each result a row. Anthropic wants those of one turn in one message."""
    last: Mapping[str, Any] = messages[-1] if messages else {}
    content = last.get("content")
    if isinstance(content, list) and content and content[-1].get("type") == "tool_result":
        content.extend(results)
    else:
        messages.append({"role": "user", "content": results})
