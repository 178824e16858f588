"""LangMem's node and ours, as the pre-model hook of `create_react_agent`."""

import json

from langchain_core.messages import SystemMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.utils.function_calling import convert_to_openai_tool

from compactor.integrations.langgraph import SummarizationNode
from tests.integrations.drive_langchain import TOOLS, Summarizer, attempt
from tests.integrations.drive_langgraph import agent_with
from tests.integrations.scenario import SYSTEM, Script


def _run(node, summary, **arguments):
    model, script = Summarizer(summary=summary), Script()
    hook = node(model=model, output_messages_key="llm_input_messages", **arguments)
    return attempt(agent_with(hook, script), script)


def _built_in(summary, budget):
    from langmem.short_term import SummarizationNode as BuiltIn

    # It cannot be told of the prompt and the tools, so they come off its limit.
    beside = SYSTEM + json.dumps([convert_to_openai_tool(tool) for tool in TOOLS])
    room = budget - count_tokens_approximately([SystemMessage(beside)])
    return _run(BuiltIn, summary, max_tokens=room)


def _ours(summary, budget):
    return _run(SummarizationNode, summary, max_tokens=budget, system=SYSTEM, tools=TOOLS)


CONTENDERS = {"LangMem SummarizationNode": _built_in, "compactor.integrations.langgraph": _ours}
