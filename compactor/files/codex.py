"""Codex's log: Responses items in a row, among events that only repeat them."""

from collections.abc import Sequence
from typing import Any

from compactor.files.conversation import Compaction, Conversation
from compactor.files.logs import Row
from compactor.formats.items import normal_role
from compactor.formats.origin import split_by_origin

_NOT_FOR_THE_MODEL = ("ghost_snapshot",)


def recognizes(row: dict[str, Any]) -> bool:
    return "payload" in row and row.get("type") in ("session_meta", "response_item")


def read(rows: Sequence[Row]) -> Conversation:
    items: list[dict[str, Any]] = []
    compactions: list[Compaction] = []
    system = None
    for row in rows:
        kind = row.data.get("type")
        if kind == "session_meta":
            meta = row.part("payload")
            base = meta.get("base_instructions")
            system = (base.get("text") if isinstance(base, dict) else base) or system
            system = system or meta.get("instructions")
        elif kind == "response_item" and row.part("payload").get("type") not in _NOT_FOR_THE_MODEL:
            item = row.part("payload")
            items.append({**item, "role": normal_role(item["role"])} if "role" in item else item)
        elif kind == "compacted":
            summary = row.part("payload").get("message")
            compactions.append(Compaction(len(items), str(summary) if summary else None))
        elif kind == "event_msg" and row.part("payload").get("type") == "thread_rolled_back":
            _roll_back(items, row)
            compactions = [each for each in compactions if each.position <= len(items)]
    return Conversation(items, "responses", system, kind="codex", compactions=tuple(compactions))


def _roll_back(items: list[dict[str, Any]], row: Row) -> None:
    """The user went back some turns, which leaves those off the live branch."""
    turns = row.part("payload").get("num_turns")
    while items and isinstance(turns, int) and turns > 0:
        item = items.pop()
        blocks = row.blocks(item.get("content")) if item.get("role") == "user" else []
        texts = [str(block.get("text", "")) for block in blocks]
        turns -= any(origin == "user" for text in texts for origin, _ in split_by_origin(text, ""))
