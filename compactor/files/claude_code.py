"""Claude Code's log: a tree of rows, in which one message is spread over several."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from compactor.files import logs
from compactor.files.conversation import Compaction, Conversation
from compactor.files.logs import Block, Row, append_results, branch
from compactor.formats.items import normal_role

_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def recognizes(row: dict[str, Any]) -> bool:
    return "role" not in row and ("parentUuid" in row or "sessionId" in row or "leafUuid" in row)


def read(rows: Sequence[Row]) -> Conversation:
    # A subagent's rows are its own conversation, unless the file holds nothing else.
    main = [row for row in rows if _role(row) and not row.data.get("isSidechain")]
    spoken = main or [row for row in rows if _role(row)]
    live = _live_rows(rows, spoken) if spoken else []

    messages: list[dict[str, Any]] = []
    compactions: list[Compaction] = []
    places: dict[str | None, int] = {}
    last_id, awaits_reply = None, False
    for row in live:
        if row.data.get("subtype") == "compact_boundary":
            compactions.append(_compaction(row, messages, places))
            awaits_reply = True
        elif awaits_reply and (context := _hook_context(row)):
            logs.note_added(compactions, context)
        if queued := _queued_words(row):
            messages.append({"role": "user", "content": queued})
            last_id = None
        role = _role(row)
        message = row.part("message") if role else {}
        blocks = [block for block in row.blocks(message.get("content")) if not _is_blank(block)]
        if role and row.data.get("isCompactSummary"):
            _note_summary(compactions, row, len(messages), blocks)
            awaits_reply = True
            if messages:
                continue  # the turns that it stands for are all here
        if role == "assistant":
            logs.note_request(compactions, logs.tokens_in(message.get("usage"), *_INPUT_TOKENS))
            awaits_reply = False
        if blocks:
            continues = role == "assistant" and last_id is not None and message.get("id") == last_id
            _add(messages, row, blocks, continues=continues)
            last_id = message.get("id") if role == "assistant" else None
        places[row.text("uuid")] = len(messages) - 1
    return Conversation(
        messages,
        "anthropic",
        kind="claude-code",
        compactions=tuple(compactions),
        directory=logs.first_text(row.data.get("cwd") for row in rows),
    )


def _add(messages: list[dict[str, Any]], row: Row, blocks: list[Block], *, continues: bool) -> None:
    role, content = _role(row), row.part("message")["content"]
    if continues:
        messages[-1]["content"].extend(blocks)
    elif blocks[0].get("type") == "tool_result":
        append_results(messages, blocks)
    elif role == "user" and row.data.get("isMeta"):
        messages.append({"role": role, "content": [_as_notice(block) for block in blocks]})
    else:
        plain = role == "user" and isinstance(content, str)
        messages.append({"role": role, "content": content if plain else blocks})


def _compaction(row: Row, messages: Sequence[Any], places: Mapping[str | None, int]) -> Compaction:
    """From a boundary row. The summary comes in a row of its own."""
    about = row.data.get("compactMetadata")
    head, tail = (
        places.get(str(logs.detail(about, "preservedSegment", end)))
        for end in ("headUuid", "tailUuid")
    )
    return Compaction(
        len(messages),
        None,
        kept=() if head is None or tail is None else tuple(messages[max(head, 0) : tail + 1]),
        tokens_before=logs.tokens_in(about, "preTokens"),
        tokens_after=logs.tokens_in(about, "postTokens"),
        time=row.text("timestamp"),
    )


def _note_summary(compactions: list[Compaction], row: Row, at: int, blocks: list[Block]) -> None:
    """Old logs have no boundary before it."""
    if not compactions or (compactions[-1].position, compactions[-1].summary) != (at, None):
        compactions.append(Compaction(at, None, time=row.text("timestamp")))
    text = "\n".join(str(block.get("text", "")) for block in blocks)
    compactions[-1] = replace(compactions[-1], summary=text)


def _hook_context(row: Row) -> list[object]:
    """What a hook gave the model. Plain output reaches it from these two events only."""
    note = row.data.get("attachment")
    kind, event, content = (logs.detail(note, key) for key in ("type", "hookEvent", "content"))
    is_plain = kind == "hook_success" and event in ("SessionStart", "UserPromptSubmit")
    if is_plain or kind == "hook_additional_context":
        return content if isinstance(content, list) else [content]
    return []


def _role(row: Row) -> str | None:
    role = normal_role(row.data.get("type"))
    return role if role in ("user", "assistant") else None


def _queued_words(row: Row) -> str | None:
    """What the user typed while the agent was working."""
    note = row.data.get("attachment")
    kind, mode, prompt = (logs.detail(note, key) for key in ("type", "commandMode", "prompt"))
    if kind != "queued_command" or mode not in (None, "prompt"):
        return None
    # With a pasted image, it is a list of blocks.
    texts = [logs.detail(each, "text") for each in prompt] if isinstance(prompt, list) else [prompt]
    return "\n".join(text for text in texts if isinstance(text, str))


def _live_rows(rows: Sequence[Row], spoken: Sequence[Row]) -> list[Row]:
    """The branch through the last message, with the parallel calls that hang off it."""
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

    # Right after a compaction, a log ends in what the hooks added.
    leaf = spoken[-1]
    for row in rows[rows.index(leaf) + 1 :]:
        if row.text("uuid") and not _role(row) and parent_of(row) is leaf:
            leaf = row

    chain = branch(leaf, parent_of)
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
