"""Claude Code's log: a tree of rows, in which one message is spread over several."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from compactor.files.conversation import Compaction, Conversation
from compactor.files.logs import Block, Row, append_results, branch
from compactor.formats.items import normal_role


def recognizes(row: dict[str, Any]) -> bool:
    return "role" not in row and ("parentUuid" in row or "sessionId" in row or "leafUuid" in row)


def read(rows: Sequence[Row]) -> Conversation:
    # A subagent's rows are its own conversation, unless the file holds nothing else.
    main = [row for row in rows if _role(row) and not row.data.get("isSidechain")]
    spoken = main or [row for row in rows if _role(row)]
    live = _live_rows(rows, spoken) if spoken else []

    messages: list[dict[str, Any]] = []
    compactions: list[Compaction] = []
    last_id = None
    for row in live:
        if row.data.get("subtype") == "compact_boundary":
            compactions.append(Compaction(len(messages), None))
        if queued := _queued_words(row):
            messages.append({"role": "user", "content": queued})
            last_id = None
        if not (role := _role(row)):
            continue
        message = row.part("message")
        blocks = [block for block in row.blocks(message.get("content")) if not _is_blank(block)]
        if row.data.get("isCompactSummary"):
            if compactions and compactions[-1] == Compaction(len(messages), None):
                compactions.pop()
            text = "\n".join(str(block.get("text", "")) for block in blocks)
            compactions.append(Compaction(len(messages), text))
            if messages:
                continue  # the turns that it stands for are all here
        if not blocks:
            continue
        if role == "assistant" and last_id is not None and message.get("id") == last_id:
            messages[-1]["content"].extend(blocks)
        elif blocks[0].get("type") == "tool_result":
            append_results(messages, list(blocks))
        elif role == "user" and row.data.get("isMeta"):
            messages.append({"role": role, "content": [_as_notice(block) for block in blocks]})
        else:
            plain = role == "user" and isinstance(message["content"], str)
            messages.append(
                {"role": role, "content": message["content"] if plain else list(blocks)}
            )
        last_id = message.get("id") if role == "assistant" else None
    return Conversation(messages, "anthropic", kind="claude-code", compactions=tuple(compactions))


def _role(row: Row) -> str | None:
    role = normal_role(row.data.get("type"))
    return role if role in ("user", "assistant") else None


def _queued_words(row: Row) -> str | None:
    """What the user typed while the agent was working."""
    note = row.data.get("attachment")
    if isinstance(note, dict) and note.get("type") == "queued_command":
        is_typed = note.get("commandMode", "prompt") == "prompt"
        return note["prompt"] if is_typed and isinstance(note.get("prompt"), str) else None
    return None


def _live_rows(rows: Sequence[Row], spoken: Sequence[Row]) -> list[Row]:
    """The branch that ends at the last message, with the parallel calls that hang off it."""
    by_id = {row.text("uuid"): row for row in rows if row.text("uuid")}
    before: dict[Row, Row | None] = {}
    last, wanted = None, set(spoken)
    for row in rows:
        before[row] = last
        last = row if row in wanted else last

    def parent_of(row: Row) -> Row | None:
        parent = row.text("parentUuid") or row.text("logicalParentUuid")
        is_linked = (
            parent or "parentUuid" not in row.data or row.data.get("subtype") == "compact_boundary"
        )
        # A link to a row that was never written is a gap in the log, not its start.
        return by_id.get(parent, before[row]) if is_linked else None

    parts: dict[object, list[Row]] = defaultdict(list)
    results: dict[object, list[Row]] = defaultdict(list)
    for row in spoken:
        parts[_message_id(row)].append(row)
        for call_id in _ids(row, "tool_result", "tool_use_id")[:1]:
            results[call_id].append(row)

    chain = branch(spoken[-1], parent_of)
    on_chain = set(chain)
    live: dict[Row, None] = {}
    for row in chain:
        if row in live or _role(row) != "assistant":
            live.setdefault(row)
            continue
        turn = parts.get(_message_id(row), [row])
        turn = [part for part in turn if by_id.get(part.text("uuid"), part) is part]
        answers = [
            next((each for each in found if each in on_chain), found[0])
            for part in turn
            for call_id in _ids(part, "tool_use", "id")
            if (found := [each for each in results[call_id] if each not in live])
        ]
        live.update(dict.fromkeys([*turn, *sorted(answers, key=lambda each: each.line)]))
    return list(live)


def _is_blank(block: Block) -> bool:
    """The log keeps empty text blocks, which the provider rejects."""
    return block.get("type") == "text" and not str(block.get("text", "")).strip()


def _message_id(row: Row) -> object:
    name = row.part("message").get("id")
    return name if isinstance(name, str) else row


def _ids(row: Row, kind: str, key: str) -> list[str]:
    blocks = row.blocks(row.part("message").get("content"))
    return [str(block.get(key)) for block in blocks if block.get("type") == kind]


def _as_notice(block: Block) -> Block:
    """Only a flag in the log says that the harness wrote this. In a message, a wrapper must."""
    text = block.get("text")
    if not isinstance(text, str) or text.startswith(
        ("<local-command", "<system-reminder", "Caveat:")
    ):
        return block
    return {**block, "text": f"<system-reminder>\n{text}\n</system-reminder>"}
