"""Scripted chat models, and `create_agent` run on the scenario."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver

from tests.integrations.scenario import REQUESTS, SUMMARY, SYSTEM, read_log, send_email

TOOLS = [read_log, send_email]
THREAD = {"configurable": {"thread_id": "1"}, "recursion_limit": 200}


class _Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"


class Agent(_Scripted):
    script: Any

    def bind_tools(self, tools, **_):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=()):
        reply = self.script.reply(convert_to_openai_messages(messages), tools)
        if isinstance(reply, str):
            return _result(AIMessage(reply))
        calls = [{"id": call.id, "name": call.name, "args": call.arguments} for call in reply]
        return _result(AIMessage("", tool_calls=calls))


class Summarizer(_Scripted):
    summary: Any = SUMMARY
    prompts: list = []  # noqa: RUF012  (pydantic copies it)

    def _generate(self, messages, stop=None, run_manager=None):
        self.prompts.append("\n".join(message.text for message in messages))
        if isinstance(self.summary, Exception):
            raise self.summary
        return _result(AIMessage(self.summary) if isinstance(self.summary, str) else self.summary)


def _result(message):
    return ChatResult(generations=[ChatGeneration(message=message)])


def agent_with(middleware, script, *, saver=None, system=SYSTEM, tools=TOOLS):
    from langchain.agents import create_agent  # the rest serves LangGraph without LangChain

    return create_agent(
        Agent(script=script),
        tools,
        system_prompt=system,
        middleware=middleware if isinstance(middleware, list) else [middleware],
        checkpointer=saver or InMemorySaver(),
    )


def saying(request):
    return {"messages": [{"role": "user", "content": request}]}


def run(agent, requests=REQUESTS, thread=THREAD):
    """The state after the last request."""
    return [agent.invoke(saying(request), thread) for request in requests][-1]


async def arun(agent, requests=REQUESTS):
    return [await agent.ainvoke(saying(request), THREAD) for request in requests][-1]


def attempt(agent, script):
    try:
        run(agent)
    except Exception as error:
        script.error = error
    return script
