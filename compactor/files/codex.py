"""Codex's log: Responses items in a row, among events that only repeat them."""

from collections.abc import Sequence
from typing import Any

from compactor.files import logs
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
    system = usage = None
    tokens: int | None = None
    awaits_reply = False
    for row in rows:
        kind = row.data.get("type")
        event = row.part("payload").get("type") if kind == "event_msg" else None
        if kind == "session_meta":
            meta = row.part("payload")
            base = meta.get("base_instructions")
            system = (base.get("text") if isinstance(base, dict) else base) or system
            system = system or meta.get("instructions")
        elif kind == "response_item" and row.part("payload").get("type") not in _NOT_FOR_THE_MODEL:
            items.append(item := _normalized(row.part("payload")))
            awaits_reply = awaits_reply and item.get("role") in ("user", "developer", "system")
            if awaits_reply and item["role"] != "user":
                logs.note_added(compactions, _texts(row, item))
        elif kind == "compacted":
            compactions.append(_compaction(row, len(items), tokens))
            tokens, awaits_reply = None, True
        elif event == "token_count":
            latest = logs.detail(row.data, "payload", "info", "last_token_usage")
            if latest and latest != usage:  # news of rate limits repeats the last count
                usage, tokens = latest, logs.tokens_in(latest, "total_tokens")
                logs.note_request(compactions, logs.tokens_in(latest, "input_tokens") or tokens)
        elif event == "thread_rolled_back":
            _roll_back(items, row)
            compactions = [each for each in compactions if each.position <= len(items)]
            tokens, awaits_reply = None, False
    return Conversation(
        items,
        "responses",
        system,
        kind="codex",
        compactions=tuple(compactions),
        directory=logs.first_text(logs.detail(row.data, "payload", "cwd") for row in rows),
    )


def _compaction(row: Row, position: int, tokens: int | None) -> Compaction:
    """The replacement history is all that the model sees from here on, the summary included."""
    payload = row.part("payload")
    history = payload.get("replacement_history")
    summary, encrypted, kept = logs.first_text([payload.get("message")]), False, []
    for item in history if isinstance(history, list) else ():
        if not isinstance(item, dict) or item.get("type") in _NOT_FOR_THE_MODEL:
            continue
        text = "\n".join(_texts(row, item)) if item.get("role") == "user" else ""
        if item.get("type") in logs.PROVIDER_BLOCKS:
            encrypted = True
        elif text == summary or any(origin == "summary" for origin, _ in split_by_origin(text, "")):
            summary = text
        else:
            kept.append(_normalized(item))
    time = row.text("timestamp")
    return Compaction(position, summary, encrypted, tuple(kept), tokens_before=tokens, time=time)


def _normalized(item: dict[str, Any]) -> dict[str, Any]:
    return {**item, "role": normal_role(item["role"])} if "role" in item else item


def _texts(row: Row, item: dict[str, Any]) -> list[str]:
    return [block.get("text") or "" for block in row.blocks(item.get("content"))]


def _roll_back(items: list[dict[str, Any]], row: Row) -> None:
    """The user went back some turns, which leaves those off the live branch."""
    turns = row.part("payload").get("num_turns")
    while items and isinstance(turns, int) and turns > 0:
        item = items.pop()
        texts = _texts(row, item) if item.get("role") == "user" else []
        turns -= any(origin == "user" for text in texts for origin, _ in split_by_origin(text, ""))
