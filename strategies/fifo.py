from compactor.strategies.base import Job, Plan
from compactor.strategies.selective import Selective


class Fifo(Selective):
    """Keep the newest steps, and stop at the first that does not fit."""

    description = "The newest steps that fit: when the past does not matter"

    def plan(self, job: Job) -> Plan:
        return Plan(keep=[*job.head, *job.newest_that_fit(self.room(job))], summary=job.carried())
