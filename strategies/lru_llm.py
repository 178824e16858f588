"""Keep the steps that the model expects to be needed again."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest

from compactor.ask import Ask, Asking
from compactor.errors import ModelFailed, Overflow
from compactor.retelling import retell, retell_all
from compactor.strategies.base import Job, Planning
from compactor.strategies.selective import Selective
from compactor.text import clip
from compactor.transcript import Step

_MOST_AT_ONCE = 200
_CONTEXT = 2000
_PROMPT = """\
An agent's conversation has to lose some of its older steps. The task and the newest steps stay in
any case, and are shown for context. Rank the candidates by how much the agent will need each of
them from here on, the most needed first."""
_FORM = "Reply with the candidates' numbers, 0 to {last}, ranked and separated by commas. No more."


class LruLlm(Selective):
    description = "The steps that the model expects to need: when a paraphrase will not do"

    needs_model = True

    def plan(self, job: Job) -> Planning:
        room = self.room(job)
        candidates = [step for step in self.candidates(job) if job.size(step) <= room]
        if sum(map(job.size, candidates)) <= room:
            return self.fill(job, candidates)
        return self.fill(job, (yield from _rank(job, candidates, _CONTEXT)))


def _rank(job: Job, candidates: Sequence[Step], context: int) -> Asking[list[Step]]:
    """In one call if they fit. Otherwise each half is ranked alone, and the two take turns."""
    if len(candidates) < 2:
        return list(candidates)
    if len(candidates) <= _MOST_AT_ONCE:
        try:
            reply = yield _question(job, candidates, context)
        except Overflow:
            context //= 2
        else:
            return [candidates[number] for number in _order(reply, len(candidates), job)]
    middle = len(candidates) // 2
    older = yield from _rank(job, candidates[:middle], context)
    newer = yield from _rank(job, candidates[middle:], context)
    return [step for step in chain(*zip_longest(newer, older)) if step]


def _question(job: Job, candidates: Sequence[Step], context: int) -> Ask:
    numbered = (f"Candidate {number}:\n{retell(step)}" for number, step in enumerate(candidates))
    data = {
        "task": clip(job.task, context // 2, job.count, job.scrub),
        "candidates": "\n\n".join(numbered),
        "newest-steps": clip(retell_all(job.tail), context, job.count, job.scrub),
    }
    return Ask(
        _PROMPT, _FORM.format(last=len(candidates) - 1), tokens=len(candidates) * 6 + 200, data=data
    )


def _order(reply: str, total: int, job: Job) -> list[int]:
    """The numbers in the reply. Those that it omits go in the middle."""
    numbers = dict.fromkeys(map(int, re.findall(r"(?<![\d-])\d{1,6}(?!\d)", reply)))
    ranked = [number for number in numbers if number < total]
    if not ranked and not job.as_published:
        raise ModelFailed("its reply was no ranking")
    middle = (len(ranked) + 1) // 2
    return [*ranked[:middle], *(n for n in range(total) if n not in numbers), *ranked[middle:]]
