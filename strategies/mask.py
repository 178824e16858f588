from compactor.strategies.base import Job, Plan, Strategy


class Mask(Strategy):
    """Turn old tool results into placeholders, and drop steps only if that is not enough."""

    description = "Every step, with old results as placeholders: when tool output is the bulk"

    def plan(self, job: Job) -> Plan:
        summary = job.carried()
        room = job.allowance - job.count(summary)
        kept = job.newest_that_fit(job.limit - job.count(summary), cap=0)
        if len(kept) < len(job.steps):
            kept = job.newest_that_fit(room, cap=0)

        masked = {step.index: 0 for step in kept}
        room -= sum(job.size(step, 0) for step in kept)
        for step in reversed(kept):  # what room is left restores the newest results
            room -= job.size(step) - job.size(step, 0)
            if room < 0:
                break
            del masked[step.index]
        return Plan(keep=kept, shorten=masked, summary=summary)
