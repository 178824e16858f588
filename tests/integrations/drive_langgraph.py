"""`create_react_agent` with a pre-model hook, as LangMem's guide sets it up."""

import warnings
from typing import Annotated, NotRequired, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import add_messages
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import create_react_agent

from tests.integrations.drive_langchain import TOOLS, Agent
from tests.integrations.scenario import SYSTEM


class State(TypedDict):
    messages: Annotated[list, add_messages]
    remaining_steps: NotRequired[RemainingSteps]
    context: dict


def agent_with(hook, script, *, saver=None, tools=TOOLS):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return create_react_agent(
            Agent(script=script),
            tools,
            prompt=SYSTEM,
            pre_model_hook=hook,
            state_schema=State,
            checkpointer=saver or InMemorySaver(),
        )
