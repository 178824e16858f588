"""Scripted LlamaIndex models, and its real agent loop."""

import asyncio
import json
from typing import Any

from llama_index.core.base.llms.types import TextBlock, ToolCallBlock
from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata, MockLLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.llm import ToolSelection

from tests.integrations.scenario import REQUESTS, SUMMARY, SYSTEM, read_log, send_email


class Scripted(MockLLM, FunctionCallingLLM):
    """The agent's model, given a script, or else the summarizer."""

    script: Any = None
    summary: Any = SUMMARY
    raw: Any = None
    prompts: Any = None

    @property
    def metadata(self):
        return LLMMetadata(context_window=100_000, is_function_calling_model=True)

    def chat(self, messages, tools=None, **kwargs):
        if tools is None:
            self.prompts.append("\n".join(message.content for message in messages))
            if isinstance(self.summary, Exception):
                raise self.summary
            message = ChatMessage(role="assistant", content=self.summary)
            return ChatResponse(message=message, raw=self.raw)
        definitions = [tool.metadata.to_openai_tool() for tool in tools]
        reply = self.script.reply(list(map(as_chat, messages)), definitions)
        if isinstance(reply, str):
            return ChatResponse(message=ChatMessage(role="assistant", content=reply))
        calls = [
            ToolCallBlock(tool_call_id=c.id, tool_name=c.name, tool_kwargs=c.arguments)
            for c in reply
        ]
        return ChatResponse(message=ChatMessage(role="assistant", blocks=calls))

    async def achat(self, messages, **kwargs):
        return self.chat(messages, **kwargs)

    async def astream_chat(self, messages, **kwargs):
        async def stream():
            yield self.chat(messages, **kwargs)

        return stream()

    def _prepare_chat_with_tools(self, tools, chat_history=None, **kwargs):
        return {"messages": chat_history, "tools": tools}

    def get_tool_calls_from_response(self, response, **kwargs):
        return [
            ToolSelection(tool_id=b.tool_call_id, tool_name=b.tool_name, tool_kwargs=b.tool_kwargs)
            for b in response.message.blocks
            if isinstance(b, ToolCallBlock)
        ]


def model(script=None, summary=SUMMARY, raw=None):
    llm = Scripted()
    llm.script, llm.summary, llm.raw, llm.prompts = script, summary, raw, []
    return llm


def as_chat(message):
    texts = [block.text for block in message.blocks if isinstance(block, TextBlock)]
    calls = [
        {
            "id": block.tool_call_id,
            "function": {"name": block.tool_name, "arguments": json.dumps(block.tool_kwargs)},
        }
        for block in message.blocks
        if isinstance(block, ToolCallBlock)
    ]
    return {
        "role": message.role.value,
        "content": "\n".join(texts),
        "tool_calls": calls,
        "tool_call_id": message.additional_kwargs.get("tool_call_id"),
    }


def agent_of(kind, script, tools=(read_log, send_email), **options):
    return kind(tools=list(tools), llm=model(script), system_prompt=SYSTEM, **options)


def run(agent, requests=REQUESTS, **arguments):
    """The events of the agent's stream."""

    async def converse():
        events = []
        for request in requests:
            handler = agent.run(user_msg=request, max_iterations=50, **arguments)
            events += [event async for event in handler.stream_events()]
            await handler
        return events

    return asyncio.run(converse())
