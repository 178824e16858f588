"""The scenario through a Pydantic AI agent."""

import json

from pydantic_ai import Agent
from pydantic_ai import messages as pai
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from tests.integrations import scenario


def as_chat(messages, instructions):
    chat = [{"role": "system", "content": instructions}] if instructions else []
    for message in messages:
        if message.kind == "response":
            calls = [
                {"id": c.tool_call_id, "function": {"name": c.tool_name, "arguments": c.args}}
                for c in message.tool_calls
            ]
            chat.append({"role": "assistant", "content": message.text, "tool_calls": calls})
            continue
        for part in message.parts:
            if part.part_kind == "tool-return":
                result = {"tool_call_id": part.tool_call_id, "content": part.model_response_str()}
                chat.append({"role": "tool", **result})
            else:
                role = "system" if part.part_kind == "system-prompt" else "user"
                chat.append({"role": role, "content": str(getattr(part, "content", ""))})
    return chat


def scripted(script):
    def reply(messages, info):
        tools = [[t.name, t.description, t.parameters_json_schema] for t in info.function_tools]
        return script.reply(as_chat(messages, info.instructions), tools)

    def answer(messages, info):
        if isinstance(said := reply(messages, info), str):
            return pai.ModelResponse([pai.TextPart(said)])
        return pai.ModelResponse(
            [pai.ToolCallPart(c.name, json.dumps(c.arguments), c.id) for c in said]
        )

    async def stream(messages, info):
        if isinstance(said := reply(messages, info), str):
            yield said
            return
        for n, c in enumerate(said):
            yield {n: DeltaToolCall(c.name, json.dumps(c.arguments), tool_call_id=c.id)}

    return FunctionModel(answer, stream_function=stream)


def writer(summary=scenario.SUMMARY, prompts=None, **response):
    def answer(messages, info):
        if prompts is not None:
            prompts.append(f"{info.instructions}\n{messages[0].parts[-1].content}")
        if isinstance(summary, Exception):
            raise summary
        return pai.ModelResponse([pai.TextPart(summary)], **response)

    return FunctionModel(answer)


def agent_for(script, *capabilities, tools=(scenario.read_log, scenario.send_email), **settings):
    settings = settings or {"instructions": scenario.SYSTEM}
    return Agent(scripted(script), tools=tools, capabilities=capabilities, **settings)


async def converse(agent, requests=scenario.REQUESTS, history=(), streamed=False):
    for request in requests:
        if streamed:
            async with agent.run_stream(request, message_history=history) as run:
                assert await run.get_output() == "Done."
        else:
            run = await agent.run(request, message_history=history)
        history = run.all_messages()
    return history
