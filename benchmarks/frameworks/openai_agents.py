"""The SDK's compacting session, and ours with the filter.

The SDK leaves the work to a server. The mock here answers with the scripted summary alone, so its
row shows what the SDK does with an answer, and nothing of what OpenAI's endpoint would keep.
"""

import asyncio
from types import SimpleNamespace

from agents import OpenAIResponsesCompactionSession, SQLiteSession

from compactor.integrations.openai_agents import CompactingSession, CompactionFilter
from tests.integrations.drive_clients import as_chat
from tests.integrations.drive_openai_agents import Writer, agent_for, converse
from tests.integrations.scenario import Script, tokens_of


def built_in(summary, budget):
    async def compact(**_):
        if isinstance(summary, Exception):
            raise summary
        output = [{"role": "user", "content": summary}] if summary else []
        return SimpleNamespace(output=output, usage=None)

    session = OpenAIResponsesCompactionSession(
        "s",
        SQLiteSession("s"),
        client=SimpleNamespace(responses=SimpleNamespace(compact=compact)),
        compaction_mode="input",
        should_trigger_compaction=lambda seen: tokens_of(as_chat(seen["session_items"])) > budget,
    )
    return _run(session, None)


def ours(summary, budget):
    session = CompactingSession(SQLiteSession("s"), budget, Writer(summary))
    return _run(session, CompactionFilter(budget, Writer(summary)))


def _run(session, compaction):
    script = Script()
    try:
        asyncio.run(converse(agent_for(script), session, compaction))
    except Exception as error:
        script.error = error
    return script


CONTENDERS = {
    "Agents SDK OpenAIResponsesCompactionSession (mock endpoint)": built_in,
    "compactor.integrations.openai_agents": ours,
}
