"""What the readers of coding agents' logs share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from compactor.errors import InvalidTranscript
from compactor.formats.items import describe

Block = dict[str, Any]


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
