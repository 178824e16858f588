"""ACON's two prompts: one tuned for the task's success, and one then tuned for brevity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from compactor.strategies.base import Job
from compactor.strategies.generative import Generative, Writing
from compactor.transcript import Step

_BLOCK = re.compile(r"(?:^|: ?)\s*<summary>(?!\s*</summary>)(.*)", re.DOTALL | re.MULTILINE)
_OPENING = """\
An agent is partway through the task shown. It will lose the conversation, and keep only what you
write now. If there is an earlier summary, fold it in. Reply with one block, from <summary> to
</summary>, that has these five parts:"""


class AconUT(Generative):
    description = "A full table of the values in use: for long chains of API calls"

    shows_task = True
    prompt = update = f"""\
{_OPENING}

REASONING: how far the task has come, and why the agent took the course that it did.
VARIABLES: a table with the columns name, value and use. Give a row to every id, token, path,
amount or list that a later step may need, with its exact value.
PENDING: each action still to take, precisely enough to be run as written.
FINISHED: the subtasks that are complete, each with its outcome.
PITFALLS: the mistakes made so far, and how to avoid making them again.

When in doubt, keep a detail: what you omit, the agent has to fetch again."""

    def summarize(self, job: Job, steps: Sequence[Step], tokens: int) -> Writing:
        reply = yield self.request(job, steps, tokens)
        if not (block := _BLOCK.search(reply)):
            return reply
        # The last closing tag, since code that the summary quotes may hold one too.
        return block[1].rsplit("</summary>", 1)[0]


@dataclass(frozen=True, kw_only=True)
class AconUTCO(AconUT):
    description = "`acon-ut`, made terse: for API calls on a small budget"

    summary_tokens: int = 375

    prompt = update = f"""\
{_OPENING}

REASONING: one paragraph on where the task stands.
VARIABLES: name=value pairs on one line, only for what a later step still needs.
PENDING: five actions at most.
FINISHED: five items at most, like ones merged.
PITFALLS: usually none, and otherwise one.

Make it as short as the task allows. Say nothing twice. Drop logs and credentials that have expired,
and abbreviate a long token unless a later call needs it whole. Add nothing that did not happen."""
