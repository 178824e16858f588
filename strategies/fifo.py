from compactor.strategies.base import Job, Plan, Strategy


class Fifo(Strategy):
    """Keep the newest steps, and stop at the first that does not fit."""

    def plan(self, job: Job) -> Plan:
        return Plan(keep=job.newest_that_fit(job.allowance))
