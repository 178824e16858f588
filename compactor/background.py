"""Background mode: prepare a summary before it is needed, and never wait for one."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from compactor.effects import Spawn, Work
from compactor.errors import InvalidSettings
from compactor.jobs import job_for
from compactor.layout import Layout, cut_key, lay_out
from compactor.planning import FALLBACK, Outcome, consult, describe_failure, enforce, fall_back
from compactor.preparation import News, Preparation, StoredPlan
from compactor.reading import Reading
from compactor.result import Result
from compactor.shorten import without_thinking
from compactor.strategies import Extractive, Job, Plan
from compactor.strategies.base import planning_of

_SUMMARY_SHARE = 0.4
"""Of the target. The rest is for the steps that come while the summary waits to be adopted."""

logger = logging.getLogger("compactor")


def take_news(reading: Reading) -> None:
    """Enter in this report what has finished since the last. Wrong settings are raised here."""
    # Each is told once, to whichever thread comes first.
    with suppress(IndexError):
        raise reading.engine.shelf.errors.pop()
    for preparation in _preparations(reading):
        with suppress(IndexError):
            news = preparation.news.pop()
            reading.consultation.usage += news.usage
            reading.ledger.warnings += news.warnings


def adopt(reading: Reading, layout: Layout) -> Outcome:
    """The newest summary whose prefix is unchanged, and the steps that came after it."""
    engine = reading.engine
    job = job_for(reading, layout, engine.strategy)
    if not job.steps and not job.earlier:
        return Outcome(engine.strategy_name, [], "")
    if needless := _without_a_model(reading, job):
        return enforce(engine.strategy_name, needless, job, reading)
    free = job.limit + layout.free - layout.limit
    cut = cut_key(reading, layout)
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


def look_ahead(
    reading: Reading,
    beside: Mapping[str, int],
    result: Result,
    compaction: tuple[Layout, Outcome] | None,
) -> Work[None]:
    """Start on the next summary if it is due. There is no `compaction` if the history fitted."""
    if compaction is None:
        is_due = result.tokens_before >= reading.engine.settings.soft_limit
    else:
        layout, outcome = compaction
        # A caller who stores the result never brings this cut again, and needs no summary of it.
        cuts, cut = reading.engine.shelf.cuts, cut_key(reading, layout)
        is_first_sight = outcome.strategy == FALLBACK and not reading.ledger.carriers
        is_due = is_first_sight or bool(cuts.get(cut))
        cuts.put(cut, True)
    if is_due:
        yield from _start(reading, beside)


def _start(reading: Reading, beside: Mapping[str, int]) -> Work[None]:
    """Start on a summary of all steps but the last, unless one is recent enough."""
    engine, steps = reading.engine, reading.steps
    if len(steps) < 3:
        return
    if known := _preparations(reading):
        uncovered = engine.count.steps(s for s in steps[:-1] if s.index > known[-1].covers)
        if uncovered < _runway(reading):
            return

    preparation = Preparation(covers=steps[-2].index)
    yield Spawn(
        _prepare(reading.apart(), beside, preparation),
        claim=partial(engine.shelf.claim, reading.prefix_keys[preparation.covers], preparation),
        release=partial(engine.shelf.release, preparation),
        on_this_loop=engine.needs_callers_loop,
    )


def _prepare(reading: Reading, beside: Mapping[str, int], preparation: Preparation) -> Work[None]:
    try:
        job = _job_ahead(reading, lay_out(reading, beside), preparation.covers)
        preparation.plan = StoredPlan.of((yield from consult(reading, job)))
    except InvalidSettings as error:
        reading.engine.shelf.errors.append(error)
        return
    except Exception as error:  # a third party's strategy may raise anything
        reading.warn(f"{describe_failure(reading, error)}, in the background.")
    usage, warnings = reading.consultation.usage, reading.ledger.warnings
    preparation.news.append(News(usage, warnings))
    preparation.state = "finished"
    # No report tells of a summary whose conversation has moved on.
    logger.info("prepared in the background: %s", "; ".join([str(usage), *warnings]))


def _job_ahead(reading: Reading, layout: Layout, covers: int) -> Job:
    """The job for a prefix. Any conversation that starts so may adopt it, so it holds no more."""
    settings, count = reading.engine.settings, reading.engine.count
    anchors = {step.index for step in layout.anchored}
    prefix = [step for step in reading.steps if step.index <= covers and step.index not in anchors]
    older = [without_thinking(step) for step in prefix]
    job = job_for(reading, replace(layout, past=older), reading.engine.strategy)
    allowance = int((layout.free + count.steps(layout.recent)) * settings.target * _SUMMARY_SHARE)
    return replace(
        job,
        recent=older[-1:],
        tail=older[-1:],
        task=job.task if reading.task.step <= covers else "",
        allowance=allowance,
        limit=allowance,
        budget=0,  # a tail is a share of this, and here the steps still to come are the tail
    )


def _without_a_model(reading: Reading, job: Job) -> Plan | None:
    """The strategy's own plan if it asks nothing this time, as a chain may not."""
    if reading.engine.settings.summarizer:
        return None
    try:
        next(planning_of(reading.engine.strategy, job))
    except StopIteration as stop:
        answer: Plan = stop.value
        return answer
    except Exception:  # the preparation meets it too, and reports it
        return None
    return None


def _with_later_steps(
    reading: Reading, job: Job, covers: int, ready: StoredPlan, room: int
) -> Plan:
    """Later steps stay as they are. If there are too many, the oldest get an account instead."""
    plan = ready.for_steps(job.steps)
    summary, later = reading.vet(plan.summary), [s for s in job.steps if s.index > covers]
    room -= job.count(summary) + sum(job.size(s, plan.shorten.get(s.index)) for s in plan.keep)
    rest = Plan(keep=later)
    if sum(map(job.size, later)) > room:
        rest = Extractive().plan(
            replace(job, steps=later, recent=job.tail, earlier="", allowance=max(room - 2, 0))
        )
    return Plan([*plan.keep, *rest.keep], plan.shorten, f"{summary}\n\n{rest.summary}")


def _preparations(reading: Reading) -> list[Preparation]:
    """Those of this conversation, by how much they cover."""
    found = map(reading.engine.shelf.preparations.get, reading.prefix_keys)
    return [each for each in found if each and each.state != "abandoned"]


def _runway(reading: Reading) -> int:
    """The tokens between the soft threshold and the budget."""
    settings = reading.engine.settings
    return settings.tokens - settings.soft_limit
