"""pi's log, as Anthropic messages. Old logs are a list of entries, newer ones a tree."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from compactor.files import logs
from compactor.files.conversation import Compaction, Conversation
from compactor.files.logs import Block, Row, append_results, branch
from compactor.formats.items import normal_role

_INPUT_TOKENS = ("input", "cacheRead", "cacheWrite")


def recognizes(row: dict[str, Any]) -> bool:
    is_entry = row.get("type") == "message" and isinstance(row.get("message"), dict)
    return is_entry or (row.get("type") == "session" and "id" in row)


def read(rows: Sequence[Row]) -> Conversation:
    messages: list[dict[str, Any]] = []
    compactions: list[Compaction] = []
    starts: dict[object, int] = {}
    numbers = {row: number for number, row in enumerate(rows)}
    for row in _live_rows(rows):
        # Old logs name an entry by its number, newer ones by its id.
        starts[numbers[row]] = starts[row.text("id") or row] = len(messages)
        kind = row.data.get("type")
        if kind == "compaction":
            compactions.append(_compaction(row, messages, starts))
        elif kind == "branch_summary":
            messages.append(
                {"role": "user", "content": f"<summary>{row.text('summary')}</summary>"}
            )
        elif kind == "custom_message":
            _add(messages, row, {**row.data, "role": "custom"})
        elif kind == "message":
            _add(messages, row, row.part("message"))
            usage = row.part("message").get("usage")
            logs.note_request(compactions, logs.tokens_in(usage, *_INPUT_TOKENS))
    return Conversation(
        messages,
        "anthropic",
        kind="pi",
        compactions=tuple(compactions),
        directory=logs.first_text(row.data.get("cwd") for row in rows),
    )


def _compaction(row: Row, messages: Sequence[Any], starts: Mapping[object, int]) -> Compaction:
    first = row.text("firstKeptEntryId") or row.data.get("firstKeptEntryIndex")
    start = starts.get(first) if isinstance(first, str | int) else None
    return Compaction(
        len(messages),
        row.text("summary"),
        kept=() if start is None else tuple(messages[start:]),
        tokens_before=logs.tokens_in(row.data, "tokensBefore"),
        time=row.text("timestamp"),
    )


def _live_rows(rows: Sequence[Row]) -> Sequence[Row]:
    linked = [row for row in rows if "parentId" in row.data]
    if not linked:
        return rows
    by_id = {row.text("id"): row for row in linked if row.text("id")}
    before = dict(zip(linked[1:], linked, strict=False))

    def parent_of(row: Row) -> Row | None:
        # A link to an entry that was never written is a gap in the log, not its start.
        return by_id.get(row.text("parentId"), before.get(row)) if row.text("parentId") else None

    return branch(linked[-1], parent_of)


def _add(messages: list[dict[str, Any]], row: Row, message: dict[str, Any]) -> None:
    role = normal_role(message.get("role"))
    content = list(_blocks(row, message.get("content")))
    if role == "toolresult":
        result = {
            "type": "tool_result",
            "tool_use_id": message.get("toolCallId"),
            "content": content,
        }
        append_results(messages, [{**result, "is_error": bool(message.get("isError"))}])
    elif role == "bashexecution":
        if not message.get("excludeFromContext"):
            command = f"<bash-input>{message.get('command')}</bash-input>"
            output = f"<bash-stdout>{message.get('output')}</bash-stdout>"
            messages.append({"role": "user", "content": f"{command}\n{output}"})
    elif content and role in ("user", "assistant"):
        messages.append({"role": role, "content": content})
    elif content:  # an extension speaks, not the user
        text = "\n".join(str(block.get("text", "")) for block in content)
        messages.append({"role": "user", "content": f"<tool_output>{text}</tool_output>"})


def _blocks(row: Row, content: object) -> Iterator[Block]:
    for block in row.blocks(content):
        kind = block.get("type")
        if kind == "text" and block.get("text"):
            yield {"type": "text", "text": block["text"]}
        elif kind == "thinking" and block.get("thinkingSignature"):  # unsigned, it is rejected
            signature = block["thinkingSignature"]
            yield {
                "type": "thinking",
                "thinking": block.get("thinking", ""),
                "signature": signature,
            }
        elif kind == "toolCall":
            call = {"type": "tool_use", "id": block.get("id"), "name": block.get("name")}
            yield {**call, "input": block.get("arguments") or {}}
        elif kind == "image":
            source = {
                "type": "base64",
                "media_type": block.get("mimeType"),
                "data": block.get("data"),
            }
            yield {"type": "image", "source": source}
