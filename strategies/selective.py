"""What the selective strategies share: they keep whole steps, and write nothing."""

from collections.abc import Iterable
from dataclasses import dataclass

from compactor.strategies.base import Job, Plan, Strategy, check_share
from compactor.transcript import Step


@dataclass(frozen=True, kw_only=True)
class Selective(Strategy):
    share: float = 1.0
    """How much of the room for older steps to fill."""

    def __post_init__(self) -> None:
        check_share("share", self.share)

    def room(self, job: Job) -> int:
        taken = sum(map(job.size, job.head)) + job.count(job.carried())
        return int((job.allowance - taken) * self.share)

    def candidates(self, job: Job) -> list[Step]:
        head = {step.index for step in job.head}
        return [step for step in job.steps if step.index not in head]

    def fill(self, job: Job, ranked: Iterable[Step]) -> Plan:
        """Take steps in this order, passing over those that do not fit."""
        kept, room = list(job.head), self.room(job)
        for step in ranked:
            if (size := job.size(step)) <= room:
                kept.append(step)
                room -= size
        return Plan(keep=kept, summary=job.carried())
