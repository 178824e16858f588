"""Anthropic Messages, where results are blocks of the user message that follows the call."""

from collections.abc import Sequence
from typing import Any

from compactor.formats.items import (
    Data,
    Format,
    Invocation,
    Item,
    Result,
    blocks_of,
    opaque,
    role_of,
    to_json,
)


class Anthropic(Format):
    name = "anthropic"

    def parse(self, original: Any, data: Data, position: int | None) -> Item:
        item = Item(original, data, position, role_of(data))
        content = data.get("content")
        if isinstance(content, str):
            item.add_content()
            return item

        server_calls: dict[str, Invocation] = {}
        for index, block in enumerate(blocks_of(content)):
            kind, path = block.get("type", ""), ("content", index)
            if kind == "tool_use":
                item.add_call(_invocation(block), (*path, "input"))
            elif kind == "tool_result":
                item.add_result(str(block.get("tool_use_id")), block, (*path, "content"), block)
            elif kind.endswith("_tool_use"):
                call = server_calls[str(block.get("id"))] = _invocation(block)
                call.result = Result(call.id, "", False, None)  # the server answers, not the user
                item.add_call(call, ())
            elif kind.endswith("_tool_result"):
                item.resumes |= str(block.get("tool_use_id")) not in server_calls
                item.pieces.append(opaque(block))
            elif kind == "compaction":
                # One with no content is a compaction that failed, and hides nothing.
                item.provider_summary |= bool(
                    block.get("content") or block.get("encrypted_content")
                )
                item.pieces.append(opaque(block))
            else:
                item.add_block(block, path)
        return item

    def missing_result(self, call: Invocation, why: str) -> Data:
        return {"type": "tool_result", "tool_use_id": call.id, "content": why, "is_error": True}

    def continues_turn(self, item: Item, turn: Sequence[Item]) -> bool:
        awaits_results = any(call.result is None for call in turn[-1].calls)
        return item.resumes or not (turn[-1].results or awaits_results)

    def can_follow(self, item: Item, turn: Sequence[Item]) -> bool:
        leading = item.pieces[: len(item.results)]
        return not turn[-1].results and all(piece.kind == "result" for piece in leading)

    def is_unfinished(self, turn: Sequence[Item]) -> bool:
        contents = (item.data.get("content") for item in turn)
        blocks = [
            b for content in contents if not isinstance(content, str) for b in blocks_of(content)
        ]
        answered = {str(block.get("tool_use_id")) for block in blocks}
        return any(
            block.get("type", "").endswith("_tool_use") and str(block.get("id")) not in answered
            for block in blocks
        )

    def without_results(self, item: Item) -> Item | None:
        rest = [b for b in blocks_of(item.data["content"]) if b.get("type") != "tool_result"]
        return self._with_content(item.data, rest, item.position) if rest else None

    def attach(self, turn: list[Item], results: Sequence[tuple[Any, int | None]]) -> None:
        blocks = [block for block, _ in results]
        if turn[-1].results:
            last = turn.pop()
            present, count = blocks_of(last.data["content"]), len(last.results)
            content = [*present[:count], *blocks, *present[count:]]
            turn.append(self._with_content(last.data, content, last.position))
        else:
            turn.append(self._with_content({"role": "user"}, blocks, results[0][1]))

    def _with_content(self, data: Data, content: list[Data], position: int | None) -> Item:
        message = {**data, "content": content}
        return self.parse(message, message, position)


def _invocation(block: Data) -> Invocation:
    return Invocation(str(block.get("id")), str(block.get("name")), to_json(block.get("input")))
