"""The scenario through the Agents SDK's own runner."""

import json

from agents import (
    Agent,
    Model,
    ModelResponse,
    RunConfig,
    Runner,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from openai.types import responses

from tests.integrations import scenario
from tests.integrations.drive_clients import as_chat

set_tracing_disabled(True)


def _message(text, status="completed"):
    part = responses.ResponseOutputText(type="output_text", text=text, annotations=[])
    return responses.ResponseOutputMessage(
        id="__fake_id__", type="message", role="assistant", status=status, content=[part]
    )


class Scripted(Model):
    def __init__(self, script):
        self.script = script

    async def get_response(self, system_instructions, input, model_settings, tools, *_, **__):
        shown = [{"name": tool.name, "parameters": tool.params_json_schema} for tool in tools]
        reply = self.script.reply(as_chat(input, system_instructions), shown)
        if isinstance(reply, str):
            return ModelResponse([_message(reply)], Usage(), "resp_1")
        calls = [
            responses.ResponseFunctionToolCall(
                type="function_call", call_id=c.id, name=c.name, arguments=json.dumps(c.arguments)
            )
            for c in reply
        ]
        return ModelResponse(calls, Usage(), "resp_1")

    async def stream_response(self, *arguments, **keywords):
        output = (await self.get_response(*arguments, **keywords)).output
        response = responses.Response.model_construct(id="resp_1", output=output, usage=None)
        yield responses.ResponseCompletedEvent(
            type="response.completed", response=response, sequence_number=0
        )


class Writer(Scripted):
    def __init__(self, summary=scenario.SUMMARY, status="completed"):
        self.summary, self.status, self.prompts = summary, status, []

    async def get_response(self, system_instructions, input, *_, **__):
        self.prompts.append(f"{system_instructions}\n{input[0]['content']}")
        if isinstance(self.summary, Exception):
            raise self.summary
        usage = Usage(input_tokens=700, output_tokens=30)
        return ModelResponse([_message(self.summary, self.status)], usage, None)


def agent_for(script, tools=(scenario.read_log, scenario.send_email), **settings):
    settings = {"instructions": scenario.SYSTEM, **settings}
    return Agent("jobs", model=Scripted(script), tools=list(map(function_tool, tools)), **settings)


async def converse(agent, session, compaction=None, requests=scenario.REQUESTS, streamed=False):
    config = RunConfig(call_model_input_filter=compaction)
    settings = {"session": session, "run_config": config, "max_turns": 30}
    for request in requests:
        if streamed:
            async for _ in Runner.run_streamed(agent, request, **settings).stream_events():
                pass
        else:
            await Runner.run(agent, request, **settings)
