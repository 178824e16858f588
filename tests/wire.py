"""The providers' rules, checked with no code of the library."""

import json


def assert_accepted(messages, fmt):
    """Calls in the very last turn may still be waiting for their results."""
    {"openai": _chat, "responses": _responses, "anthropic": _anthropic}[fmt](messages)
    first = next((m for m in messages if m.get("role") not in ("system", "developer")), None)
    assert first is None or first.get("role") == "user" or _is_compaction(first)


def _is_compaction(message):
    return "compaction" in (message.get("type"), *(b.get("type") for b in _blocks(message)))


def _blocks(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def _chat(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a result without its call"
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "a call without its result"
        for call in message.get("tool_calls") or []:
            json.loads(call["function"]["arguments"])
            waiting.append(call["id"])


def _responses(items):
    waiting = []
    for item, following in zip(items, [*items[1:], None], strict=False):
        kind = item.get("type", "message")
        if kind in ("function_call", "custom_tool_call"):
            waiting.append(item["call_id"])
        elif kind in ("function_call_output", "custom_tool_call_output"):
            assert item["call_id"] in waiting, "a result without its call"
            waiting.remove(item["call_id"])
        elif item.get("role") == "user":
            assert not waiting, "a call without its result"
        elif kind == "reasoning" and following:
            assert following.get("role") != "user", "reasoning without what it led to"


def _anthropic(messages):
    waiting = []
    for message in messages:
        assert message["content"], "an empty message"
        blocks = _blocks(message)
        assert all(b["text"].strip() for b in blocks if b["type"] == "text"), "an empty text"
        results = [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]
        assert sorted(results) == sorted(waiting), "calls and results do not pair up"
        assert all(b["type"] == "tool_result" for b in blocks[: len(results)]), (
            "text before results"
        )
        assert all(isinstance(b["input"], dict) for b in blocks if b["type"] == "tool_use")
        waiting = [b["id"] for b in blocks if b["type"] == "tool_use"]
