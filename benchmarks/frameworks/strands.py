"""Strands' summarizing strategy and ours, set as in its "auto" preset."""

from functools import partial

from strands.context_manager import Offload

from compactor.integrations import strands as ours
from tests.integrations.drive_strands import Scripted, agent_of
from tests.integrations.scenario import REQUESTS, Script


def contend(offload, summary, budget):
    script = Script()
    strategy = offload.summarize("*", {"model": Scripted(summary=summary)})
    strategy = strategy.when(context_utilization="85%", preserve_recent=4)
    agent = agent_of(Scripted(script, window=budget), strategy)
    try:
        for request in REQUESTS:
            agent(request)
    except Exception as error:
        script.error = error
    return script


CONTENDERS = {
    "Strands Offload.summarize": partial(contend, Offload),
    "compactor.integrations.strands": partial(contend, ours.Offload),
}
