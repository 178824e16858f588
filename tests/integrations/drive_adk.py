"""Scripted ADK models, and its real runner."""

import asyncio
import json
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps.app import App, EventsCompactionConfig
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types
from pydantic import Field

from tests.helpers import text_of
from tests.integrations.scenario import REQUESTS, SUMMARY, SYSTEM, read_log, send_email, tokens_of

BY_INTERVAL = {"compaction_interval": 2, "overlap_size": 1}


def by_tokens(budget):
    """The threshold is a trigger, so it is set below the budget."""
    return {"token_threshold": budget * 3 // 4, "event_retention_size": 2}


class Scripted(BaseLlm):
    """The agent's model, given a script, or else the summarizer."""

    model: str = "scripted"
    script: Any = None
    summary: Any = SUMMARY
    stop: str = "STOP"
    prompts: list = Field(default_factory=list)

    async def generate_content_async(self, llm_request, stream=False):
        config = llm_request.config
        if self.script:
            system = {"role": "system", "content": config.system_instruction}
            chat = [system, *as_chat(llm_request.contents)]
            tools = [tool.model_dump(mode="json", exclude_none=True) for tool in config.tools]
            reply, tokens = self.script.reply(chat, tools), tokens_of(chat, tools)
        else:
            self.prompts.append(text_of([config.system_instruction, llm_request.contents]))
            if isinstance(self.summary, Exception):
                raise self.summary
            reply, tokens = self.summary, 700
        if isinstance(reply, str):
            parts = [types.Part(text=reply)]
        else:
            calls = (types.FunctionCall(id=c.id, name=c.name, args=c.arguments) for c in reply)
            parts = [types.Part(function_call=call) for call in calls]
        yield LlmResponse(
            content=types.Content(role="model", parts=parts),
            finish_reason=self.stop,
            usage_metadata={"prompt_token_count": tokens, "candidates_token_count": 9},
        )


def as_chat(contents):
    for content in contents:
        for result in filter(None, (part.function_response for part in content.parts)):
            yield {"role": "tool", "tool_call_id": result.id, "content": text_of(result.response)}
        texts = [{"text": part.text} for part in content.parts if part.text]
        calls = [
            {"id": call.id, "function": {"name": call.name, "arguments": json.dumps(call.args)}}
            for call in filter(None, (part.function_call for part in content.parts))
        ]
        if texts or calls:
            role = "assistant" if content.role == "model" else "user"
            yield {"role": role, "content": texts, "tool_calls": calls}


def app_of(script, summarizer=None, mode=None, plugin=None, tools=(read_log, send_email), **more):
    model = Scripted(script=script)
    return App(
        name="jobs",
        root_agent=LlmAgent(name="keeper", model=model, instruction=SYSTEM, tools=tools, **more),
        events_compaction_config=mode and EventsCompactionConfig(summarizer=summarizer, **mode),
        plugins=[plugin] if plugin else [],
    )


async def converse(app, requests=REQUESTS, sessions=None, run_config=None):
    """The events that the runner gave, and then the session as it is stored."""
    sessions = sessions or InMemorySessionService()
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    ids, events = {"user_id": "u", "session_id": "s"}, []
    for request in requests:
        message = types.Content(role="user", parts=[types.Part(text=request)])
        stream = runner.run_async(new_message=message, run_config=run_config, **ids)
        events += [event async for event in stream]
    return events, await sessions.get_session(app_name=app.name, **ids)


def run(*args, **kwargs):
    return asyncio.run(converse(*args, **kwargs))
