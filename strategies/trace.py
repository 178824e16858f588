"""TRACE: Pi's sections, with an update prompt that was optimized for what the agent does next."""

from compactor.strategies.generative import Generative


class Trace(Generative):
    description = "Only facts that change a later action: for many compactions in one task"

    # As benchmarked, the first compaction is an update of nothing.
    prompt = update = """\
Bring the earlier summary up to date with the conversation. If there is none, start from nothing.

Put one test to every fact, old or new: would the agent's next steps be any different without it?
If not, it goes. Write down what a result showed, not the result. Any literal that a coming call
needs is copied character for character. If a tool turned out to work otherwise than expected,
record how it does work. Each fact appears once. Credentials that have served their purpose go, and
so does a heading with nothing under it.

## Objective
## Facts about the environment
## Progress
What is finished, the single action under way, and what is stuck.
## Decisions
## Next actions
Concrete calls, with their arguments.
## Essential data"""
