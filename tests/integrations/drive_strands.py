"""Scripted Strands models, and its real agent loop."""

import json
import os

# Strands' default model looks for credentials on the network. No agent here is made without ours.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

from strands import Agent, tool
from strands.context_manager import ContextManager
from strands.models import Model
from strands.types.exceptions import ContextWindowOverflowException

from tests.helpers import text_of
from tests.integrations.scenario import SUMMARY, SYSTEM, read_log, send_email, tokens_of


class Scripted(Model):
    """It follows the script, and answers any other request with the summary."""

    def __init__(self, script=None, summary=SUMMARY, window=100_000, limit=None, stop="end_turn"):
        self.script, self.summary, self.limit, self.stop = script, summary, limit, stop
        self.config = {"model_id": "scripted", "context_window_limit": window}
        self.prompts, self.requests, self.overflows = [], [], 0

    def get_config(self):
        return self.config

    def update_config(self, **config):
        self.config.update(config)

    def structured_output(self, *args, **kwargs):
        raise NotImplementedError

    async def stream(self, messages, tool_specs=None, system_prompt=None, **kwargs):
        if self.script and tool_specs:
            chat = [{"role": "system", "content": system_prompt}, *as_chat(messages)]
            tokens = tokens_of(chat, tool_specs)
            if self.limit and tokens > self.limit:
                self.overflows += 1
                raise ContextWindowOverflowException("too long")
            self.requests.append(messages)
            reply, stop = self.script.reply(chat, tool_specs), "end_turn"
        else:
            self.prompts.append(text_of([system_prompt, messages]))
            if isinstance(self.summary, Exception):
                raise self.summary
            reply, stop, tokens = self.summary, self.stop, 700
        for event in _events(reply, stop, tokens):
            yield event


def _events(reply, stop, tokens):
    yield {"messageStart": {"role": "assistant"}}
    if isinstance(reply, str):
        yield {"contentBlockDelta": {"delta": {"text": reply}}}
        yield {"contentBlockStop": {}}
    else:
        stop = "tool_use"
        for call in reply:
            start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
            yield {"contentBlockStart": {"start": start}}
            delta = {"toolUse": {"input": json.dumps(call.arguments)}}
            yield {"contentBlockDelta": {"delta": delta}}
            yield {"contentBlockStop": {}}
    yield {"messageStop": {"stopReason": stop}}
    usage = {"inputTokens": tokens, "outputTokens": 9, "totalTokens": tokens + 9}
    yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}


def as_chat(messages):
    for message in messages:
        content = message["content"]
        for result in (block["toolResult"] for block in content if "toolResult" in block):
            text = text_of(result["content"])
            yield {"role": "tool", "tool_call_id": result["toolUseId"], "content": text}
        texts = [{"text": block["text"]} for block in content if "text" in block]
        calls = [
            {
                "id": use["toolUseId"],
                "function": {"name": use["name"], "arguments": json.dumps(use["input"])},
            }
            for use in (block["toolUse"] for block in content if "toolUse" in block)
        ]
        if texts or calls:
            yield {"role": message["role"], "content": texts, "tool_calls": calls}


def agent_of(model, strategy, tools=(read_log, send_email), archive=False, **arguments):
    assert isinstance(model, Scripted)
    return Agent(
        model=model,
        tools=list(map(tool, tools)),
        system_prompt=SYSTEM,
        context_manager=ContextManager(strategies=[strategy], archive=archive),
        callback_handler=None,
        **arguments,
    )
