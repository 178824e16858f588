"""Strategies in turn, the cheap ones first."""

from collections.abc import Sequence

from compactor.strategies.base import Job, Plan, Planning, Strategy, planning_of


class Chain(Strategy):
    """The plan of the first strategy that drops nothing, or else that of the last.

    Each gets the steps as they came, so a summary after `mask` still sees the tool results.
    """

    def __init__(self, links: Sequence[Strategy]) -> None:
        self._links = links
        self.needs_model = any(link.needs_model for link in links)
        self.quotes_user = links[-1].quotes_user

    def plan(self, job: Job) -> Planning:
        for link in self._links:
            plan = yield from planning_of(link, job)
            kept = list(plan.keep)
            if len({step.index for step in kept}) >= len(job.steps) and job.earlier in plan.summary:
                break
        return Plan(kept, plan.shorten, plan.summary)
