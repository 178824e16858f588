"""The harness's summarizer at a threshold of the budget, and ours with that budget."""

import asyncio

from pydantic_ai.capabilities import CompactionThreshold
from pydantic_ai_harness import compaction as harness

from compactor.integrations.pydantic_ai import SummarizingCompaction
from tests.integrations.drive_pydantic_ai import agent_for, converse, writer
from tests.integrations.scenario import Script


def built_in(summary, budget):
    # Its default of 20 messages would by itself be more than this budget.
    summarizing = harness.SummarizingCompaction(writer(summary), keep_tokens=budget // 4)
    return _run(CompactionThreshold(tokens=budget), summarizing)


def ours(summary, budget):
    return _run(SummarizingCompaction(writer(summary), budget=budget))


def _run(*capabilities):
    script = Script()
    try:
        asyncio.run(converse(agent_for(script, *capabilities)))
    except Exception as error:
        script.error = error
    return script


CONTENDERS = {
    "Pydantic AI SummarizingCompaction": built_in,
    "compactor.integrations.pydantic_ai": ours,
}
