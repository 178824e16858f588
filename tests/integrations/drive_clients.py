"""The scenario as a plain SDK loop on the loopback provider, which plays both models."""

import json

from tests.helpers import text_of
from tests.integrations import scenario
from tests.provider import Fails, Says, Uses

AGENT, WRITER = "agent-model", "writer-model"
SCHEMA = {"type": "object", "properties": {"job": {"type": "integer"}}}


def as_chat(messages, system=None):
    """Messages of any of the three APIs, in Chat form."""
    chat = [{"role": "system", "content": system}] if system else []

    def add_call(call_id, name, arguments):
        if chat[-1]["role"] != "assistant":
            chat.append({"role": "assistant", "content": None})
        call = {"id": call_id, "function": {"name": name, "arguments": arguments}}
        chat[-1] = {**chat[-1], "tool_calls": [*(chat[-1].get("tool_calls") or ()), call]}

    for message in messages:
        content = message.get("content")
        for each in content if isinstance(content, list) else [message]:
            kind = each.get("type")
            if kind == "function_call":
                add_call(each["call_id"], each["name"], each["arguments"])
            elif kind == "tool_use":
                add_call(each["id"], each["name"], json.dumps(each["input"]))
            elif kind in ("function_call_output", "tool_result"):
                call_id = each.get("call_id") or each["tool_use_id"]
                result = each.get("output") or each["content"]
                chat.append({"role": "tool", "tool_call_id": call_id, "content": result})
            elif "text" in each:
                chat.append({"role": message["role"], "content": each["text"]})
            elif "role" in each:
                chat.append(each)
    return chat


def play(provider, summary=scenario.SUMMARY):
    script = scenario.Script()

    def answer(body):
        if body.get("model") == WRITER:
            return Fails(500) if isinstance(summary, Exception) else Says(summary)
        system = body.get("system") or body.get("instructions")
        sent = as_chat(body.get("messages") or body["input"], system)
        reply = script.reply(sent, body.get("tools", ()))
        return Says(reply) if isinstance(reply, str) else Uses(reply)

    provider.answers = [answer]
    return script


def chat_loop(client, requests=scenario.REQUESTS):
    tools = [{"type": "function", "function": {"name": "read_log", "parameters": SCHEMA}}]
    messages = [{"role": "system", "content": scenario.SYSTEM}]
    for request in requests:
        messages.append({"role": "user", "content": request})
        while True:
            answer = client.chat.completions.create(model=AGENT, messages=messages, tools=tools)
            messages.append(answer.choices[0].message)
            if not (calls := answer.choices[0].message.tool_calls):
                break
            messages += [
                {"role": "tool", "tool_call_id": c.id, "content": _run(c.function)} for c in calls
            ]
    return messages


def responses_loop(client, requests=scenario.REQUESTS):
    tools = [{"type": "function", "name": "read_log", "parameters": SCHEMA}]
    items = []
    for request in requests:
        items.append({"role": "user", "content": request})
        while True:
            answer = client.responses.create(
                model=AGENT, input=items, instructions=scenario.SYSTEM, tools=tools
            )
            items += answer.output
            if not (calls := [item for item in answer.output if item.type == "function_call"]):
                break
            items += [
                {"type": "function_call_output", "call_id": c.call_id, "output": _run(c)}
                for c in calls
            ]
    return items


def assert_compacted(body):
    messages = body.get("messages") or body["input"]
    assert "<compactor-rules" in text_of(messages)
    assert scenario.RULE in text_of(messages)
    assert scenario.tokens_of(as_chat(messages)) <= scenario.BUDGET


def _run(call):
    return scenario.read_log(json.loads(call.arguments).get("job", 0))
