"""What the generative strategies share. Each is then a prompt, and a choice of head and tail."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from compactor.ask import Summarize
from compactor.strategies.base import Job, Plan, Planning, Strategy, check_share, check_tokens
from compactor.transcript import Step

Writing = Generator[Summarize, str, str]


@dataclass(frozen=True, kw_only=True)
class Generative(Strategy):
    """Has the model summarize the older steps. A subclass needs only a `prompt`."""

    needs_model = True

    system: ClassVar[str] = ""
    prompt: ClassVar[str]
    update: ClassVar[str] = ""
    """The prompt for when there is an earlier summary, if it differs."""
    shows_task: ClassVar[bool] = False
    """Whether the first request is given to the model apart from the conversation."""

    tail: float = 0.0
    """The share of the budget for the newest steps, which stay as they are. The live turn stays
    in any case, and the summary gets at least half of what is left."""
    summary_tokens: int = 12_000
    """The longest summary to ask for, however large the budget is."""

    def __post_init__(self) -> None:
        check_share("tail", self.tail)
        check_tokens("summary_tokens", self.summary_tokens)

    def plan(self, job: Job) -> Planning:
        head, tail = job.head, self.newest(job, int(job.budget * self.tail))
        kept = {step.index: step for step in [*head, *tail]}
        older = job.with_opening([step for step in job.steps if step.index not in kept])
        room = job.allowance - sum(map(job.size, kept.values()))
        summary = yield from self.summarize(job, older, room)
        return Plan(keep=kept.values(), summary=summary)

    def summarize(self, job: Job, steps: Sequence[Step], tokens: int) -> Writing:
        return (yield self.request(job, steps, tokens))

    def request(self, job: Job, steps: Sequence[Step], tokens: int) -> Summarize:
        return Summarize(
            steps,
            self.prompt,
            tokens,
            aim=self.summary_tokens,
            update=self.update,
            earlier=job.earlier,
            task=job.task if self.shows_task else "",
            system=self.system,
        )

    @staticmethod
    def newest(job: Job, tokens: int) -> list[Step]:
        """The older steps that a tail of `tokens` has room for."""
        room = (job.allowance - sum(map(job.size, job.head))) // 2
        return job.newest_that_fit(min(tokens - sum(map(job.size, job.tail)), room))
