from compactor.strategies.account import Account
from compactor.strategies.base import Job, Plan, Strategy
from compactor.strategies.tasks import open_tasks

_RECENT_SHARE = 0.35


class Extractive(Strategy):
    """Keep the recent steps, and an account of the rest that is built from their tool calls."""

    description = "An account built from the tool calls, with no model: the default"
    quotes_user = True

    def plan(self, job: Job) -> Plan:
        kept = job.newest_that_fit(int(job.allowance * _RECENT_SHARE))
        summary = self._summary(job, len(kept))
        # A short account leaves room for more steps, which then need no account.
        more = job.newest_that_fit(job.allowance - job.count(summary))
        if len(more) > len(kept):
            kept, summary = more, self._summary(job, len(more))
        return Plan(keep=kept, summary=summary)

    def _summary(self, job: Job, kept: int) -> str:
        cut = len(job.steps) - kept
        dropped, staying = job.steps[:cut], [*job.steps[cut:], *job.recent]
        account = Account.read(job.earlier, job.scrub)
        account.add(dropped)
        account.set_tasks(open_tasks(account.tasks, dropped, staying))
        return account.write(job.allowance - sum(map(job.size, job.steps[cut:])), job.count)
