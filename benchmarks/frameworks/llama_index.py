"""LlamaIndex's summary memory and ours, with the same arguments."""

from functools import partial

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.memory import ChatSummaryMemoryBuffer

from compactor.integrations import llama_index as ours
from tests.integrations.drive_llama_index import agent_of, model, run
from tests.integrations.scenario import Script


def contend(memory_class, agent_class, summary, budget):
    script = Script()
    memory = memory_class.from_defaults(llm=model(summary=summary), token_limit=budget)
    try:
        run(agent_of(agent_class, script), memory=memory)
    except Exception as error:
        script.error = error
    return script


CONTENDERS = {
    "LlamaIndex ChatSummaryMemoryBuffer": partial(contend, ChatSummaryMemoryBuffer, FunctionAgent),
    "compactor.integrations.llama_index": partial(
        contend, ours.ChatSummaryMemoryBuffer, ours.FunctionAgent
    ),
}
