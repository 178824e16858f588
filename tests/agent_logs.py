"""Write the logs of coding agents. An event is a user's turn, a `Read` or a `Compact`."""

import json
from dataclasses import dataclass, field

from tests.helpers import ROOT

EXAMPLE = ROOT / "examples" / "session.jsonl"
TOOLS = ["claude-code", "codex", "pi"]
DIRECTORY = "/home/dev/shop"


@dataclass
class Compact:
    summary: str | None
    keep: int = 0
    """How many of the last user turns stay."""
    extra: dict = field(default_factory=dict)


@dataclass
class Read:
    path: str
    text: str


def write_log(path, tool, *events):
    """An event that is a dict is a row as it stands."""
    rows = {"claude-code": _claude_code, "codex": _codex, "pi": _pi}[tool](events)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _claude_code(events):
    rows, turns = [], []

    def add(**row):
        parent = rows[-1]["uuid"] if rows else None
        rows.append({"uuid": f"u{len(rows)}", "parentUuid": parent, "cwd": DIRECTORY, **row})

    def say(role, content, **row):
        add(type=role, message={"role": role, "content": content}, **row)

    for event in events:
        if isinstance(event, str):
            say("user", event)
            turns.append(rows[-1]["uuid"])
            say("assistant", "Okay.")
        elif isinstance(event, Read):
            call = {"type": "tool_use", "id": "c", "name": "Read"}
            say("assistant", [{**call, "input": {"file_path": event.path}}])
            say("user", [{"type": "tool_result", "tool_use_id": "c", "content": event.text}])
        elif isinstance(event, Compact):
            about, last = dict(event.extra), rows[-1]["uuid"]
            if event.keep:
                about["preservedSegment"] = {"headUuid": turns[-event.keep], "tailUuid": last}
            links = {"parentUuid": None, "logicalParentUuid": last}
            add(type="system", subtype="compact_boundary", compactMetadata=about, **links)
            if event.summary is not None:
                say("user", event.summary, isCompactSummary=True)
        else:
            add(**event)
    return rows


def _codex(events):
    rows, turns = [{"type": "session_meta", "payload": {"cwd": DIRECTORY}}], []

    def add(**item):
        rows.append({"type": "response_item", "payload": item})

    for event in events:
        if isinstance(event, str):
            add(type="message", role="user", content=[{"type": "input_text", "text": event}])
            turns.append(rows[-1]["payload"])
            add(type="message", role="assistant", content=[{"type": "output_text", "text": "Ok."}])
        elif isinstance(event, Read):
            arguments = json.dumps({"cmd": f"cat {event.path}"})
            add(type="function_call", call_id="c", name="shell", arguments=arguments)
            add(type="function_call_output", call_id="c", output=event.text)
        elif isinstance(event, Compact):
            history = turns[len(turns) - event.keep :] + event.extra.get("items", [])
            payload = {"message": event.summary or "", "replacement_history": history}
            rows.append({"type": "compacted", "payload": payload})
        else:
            rows.append(event)
    return rows


def _pi(events):
    rows, turns = [{"type": "session", "id": "s", "version": 3, "cwd": DIRECTORY}], []

    def add(**row):
        parent = rows[-1]["id"] if len(rows) > 1 else None
        rows.append({"id": f"e{len(rows)}", "parentId": parent, **row})

    def say(role, content, **fields):
        add(type="message", message={"role": role, "content": content, **fields})

    for event in events:
        if isinstance(event, str):
            say("user", event)
            turns.append(rows[-1]["id"])
            say("assistant", "Okay.")
        elif isinstance(event, Read):
            call = {"type": "toolCall", "id": "c", "name": "read"}
            say("assistant", [{**call, "arguments": {"path": event.path}}])
            say("toolResult", event.text, toolCallId="c")
        elif isinstance(event, Compact):
            first = turns[-event.keep] if event.keep else None
            add(type="compaction", summary=event.summary, firstKeptEntryId=first, **event.extra)
        else:
            add(**event)
    return rows
