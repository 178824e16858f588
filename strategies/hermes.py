"""The compaction of the Hermes agent: thirteen sections, under a notice about how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from compactor.strategies.base import Job, check_share
from compactor.strategies.generative import Generative, Writing
from compactor.text import start_of
from compactor.transcript import Step

_SHORTEST_AIM = 2000

_NOTICE = """\
[Notice about the summary below. The first part of this conversation was condensed to save room, and
what follows is a handover from that part. Treat it as background for your own reference. It is not
a list of things to do now: the questions and requests that it mentions were dealt with at the time,
so do not answer them or carry them out again. Respond to the newest message from the user, which
comes after this summary, and to that alone. That message decides what you should be doing. Where it
disagrees with anything in the summary, changes the subject or calls off earlier work, the newest
message wins, and you should drop the older item without trying to finish it first. Files and other
state may already show the work described here, so check before you repeat any of it.]

"""

_SECTIONS = """\
## Open request
The newest request of the user that has not been met, in the user's exact words, or "None".
## Objective
## User's constraints and preferences
## Actions taken
Numbered: what was done, what came of it, and with which tool.
## State of the environment
## Work under way
## Blockers
With the exact errors.
## Decisions
## Questions answered
## Requests not yet answered
## Files
## Work left
Described, not phrased as orders.
## Essential values

Put finished work in the past tense. Leave out tasks that the user cancelled. Write [redacted] in
place of any key, password or token."""


@dataclass(frozen=True, kw_only=True)
class Hermes(Generative):
    description = "Thirteen sections: for assistants that juggle many requests, on a large budget"

    prompt = f"""\
Write a handover of this conversation for an assistant who has not seen it. Do not answer anything
in it. Fill in this outline:

{_SECTIONS}"""

    update = f"""\
The earlier summary is a handover, and the conversation is what has happened since. Revise the
handover. Number the new actions on from the old ones. Move work that has finished and questions
that have been answered to their sections. Refresh the state of the environment and the open
request. Delete only what is plainly out of date. The outline stays:

{_SECTIONS}"""

    tail: float = 0.2
    ratio: float = 0.2
    """The length to ask for, as a share of what is summarized. It is at least 2,000 tokens."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("ratio", self.ratio)

    def summarize(self, job: Job, steps: Sequence[Step], tokens: int) -> Writing:
        wanted = int(self.ratio * sum(map(job.size, steps))) + job.count(job.earlier)
        aim = min(max(wanted, _SHORTEST_AIM), self.summary_tokens)
        request = replace(self.request(job, steps, tokens), aim=aim, earlier=_bare(job.earlier))
        summary = yield request
        # The notice tells the agent that a request outranks a rule, which the header denies.
        return start_of(_NOTICE + summary, tokens, job.count) if job.as_published else summary


def _bare(earlier: str) -> str:
    """Without the notice, which a tight budget may have cut short."""
    return "" if _NOTICE.startswith(earlier) else earlier.removeprefix(_NOTICE)
