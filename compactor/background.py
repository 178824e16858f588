"""Background mode: prepare a summary before it is needed, and never wait for one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from compactor.effects import Spawn, Work
from compactor.errors import InvalidSettings
from compactor.jobs import job_for
from compactor.layout import Layout, finish, lay_out
from compactor.planning import FALLBACK, Outcome, consult, describe_failure, enforce, fall_back
from compactor.preparation import News, Preparation, StoredPlan
from compactor.reading import Reading
from compactor.strategies import Extractive, Job, Plan

_SUMMARY_SHARE = 0.4
"""Of the target. The rest is for the steps that come while the summary waits to be adopted."""


def take_news(reading: Reading) -> None:
    """Enter in this report what has finished since the last. Wrong settings are raised here."""
    for preparation in _preparations(reading):
        with suppress(IndexError):  # it is told once, to whichever thread comes first
            news = preparation.news.pop()
            if news.error:
                preparation.is_void = True
                raise news.error
            reading.consultation.usage += news.usage
            reading.ledger.warnings += news.warnings


def prepare(reading: Reading, beside: Mapping[str, int]) -> Work[None]:
    """Start on a summary of all steps but the last, unless one is recent enough."""
    engine, steps = reading.engine, reading.steps
    if len(steps) < 3:
        return
    if known := _preparations(reading):
        uncovered = engine.count.steps(s for s in steps[:-1] if s.index > known[-1].covers)
        if uncovered < _runway(reading):
            return
    if not engine.shelf.slots.acquire(blocking=False):
        return

    preparation = Preparation(covers=steps[-2].index)
    engine.shelf.preparations.put(reading.prefix_keys[preparation.covers], preparation)

    def release() -> None:
        preparation.is_void |= not preparation.is_done
        engine.shelf.slots.release()

    work = _prepare(reading.apart(), beside, preparation)
    yield Spawn(work, then=release, on_this_loop=engine.needs_callers_loop)


def plan(reading: Reading, layout: Layout, beside: Mapping[str, int]) -> Work[Outcome]:
    """An outcome at once. A caller who resends the history also needs the next one prepared."""
    outcome = _adopt(reading, layout)
    # A caller who stores the result is about to drop this prefix, so it needs no summary.
    may_be_stored = bool(reading.ledger.carriers) or outcome.strategy != FALLBACK
    if not (layout.cut.just_reached and may_be_stored):
        yield from prepare(reading, beside)
    return outcome


def _adopt(reading: Reading, layout: Layout) -> Outcome:
    """The newest summary whose prefix is unchanged, and the steps that came after it."""
    engine = reading.engine
    job = job_for(reading, layout, engine.strategy)
    if not job.steps and not job.earlier:
        return Outcome(engine.strategy_name, [], "")
    free = job.limit + layout.free - layout.limit
    # A resent history keeps its plan until the cut moves, so that its prefix is steady.
    cut = reading.prefix_keys[layout.cut.moved_by]
    stored = engine.shelf.adopted.get(cut)
    if stored is None:
        ready = [(each.covers, each.plan) for each in _preparations(reading) if each.plan]
        if not ready:
            reading.warn(f"No summary was ready, so `{FALLBACK}` was used instead.")
            return fall_back(reading, layout)
        room = max(job.allowance, free - _runway(reading))
        stored = StoredPlan.of(_with_later_steps(reading, job, *ready[-1], room))
        engine.shelf.adopted.put(cut, stored)
    job = replace(job, limit=max(free, job.limit))
    return enforce(engine.strategy_name, stored.for_steps(job.steps), job, reading)


def _prepare(reading: Reading, beside: Mapping[str, int], preparation: Preparation) -> Work[None]:
    wrong_settings = None
    try:
        job = _job_ahead(reading, lay_out(reading, beside))
        preparation.plan = StoredPlan.of((yield from consult(reading, job)))
    except InvalidSettings as error:
        wrong_settings = error
    except Exception as error:  # a third party's strategy may raise anything
        reading.warn(f"{describe_failure(reading, error)}, in the background.")
    usage, warnings = reading.consultation.usage, reading.ledger.warnings
    preparation.news.append(News(usage, warnings, wrong_settings))
    preparation.is_done = True


def _job_ahead(reading: Reading, layout: Layout) -> Job:
    """The job as if only the last step were recent, however long the live turn is."""
    settings, count = reading.engine.settings, reading.engine.count
    anchors = {step.index for step in layout.anchored}
    *older, last = (
        finish(s, len(reading.messages)) for s in reading.steps if s.index not in anchors
    )
    room = layout.free + count.steps(layout.recent)
    allowance = int(room * settings.target * _SUMMARY_SHARE)
    job = job_for(reading, replace(layout, past=older, recent=[last]), reading.engine.strategy)
    # The steps to come are the tail, so a budget of nothing leaves the strategy none of its own.
    return replace(job, tail=(last,), allowance=allowance, limit=allowance, budget=0)


def _with_later_steps(
    reading: Reading, job: Job, covers: int, ready: StoredPlan, room: int
) -> Plan:
    """Later steps stay as they are. If there are too many, the oldest get an account instead."""
    plan = ready.for_steps(job.steps)
    summary, later = reading.vet(plan.summary), [s for s in job.steps if s.index > covers]
    room -= job.count(summary) + sum(job.size(s, plan.shorten.get(s.index)) for s in plan.keep)
    rest = Plan(keep=later)
    if sum(map(job.size, later)) > room:
        rest = Extractive().plan(replace(job, steps=later, earlier="", allowance=max(room - 2, 0)))
    return Plan([*plan.keep, *rest.keep], plan.shorten, f"{summary}\n\n{rest.summary}")


def _preparations(reading: Reading) -> list[Preparation]:
    """Those of this conversation, by how much they cover."""
    found = map(reading.engine.shelf.preparations.get, reading.prefix_keys)
    return [preparation for preparation in found if preparation and not preparation.is_void]


def _runway(reading: Reading) -> int:
    """The tokens between the soft threshold and the budget."""
    settings = reading.engine.settings
    return settings.tokens - settings.soft_limit
