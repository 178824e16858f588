"""LangChain's middleware and ours, with the same arguments."""

from functools import partial

from langchain.agents.middleware import SummarizationMiddleware as BuiltIn

from compactor.integrations.langchain import SummarizationMiddleware
from tests.integrations.drive_langchain import Summarizer, agent_with, attempt
from tests.integrations.scenario import Script


def _run(middleware, summary, budget):
    # The default of 20 messages would by itself pass so small a budget.
    chosen = middleware(
        Summarizer(summary=summary), trigger=("tokens", budget), keep=("tokens", budget // 4)
    )
    script = Script()
    return attempt(agent_with(chosen, script), script)


CONTENDERS = {
    "LangChain SummarizationMiddleware": partial(_run, BuiltIn),
    "compactor.integrations.langchain": partial(_run, SummarizationMiddleware),
}
