"""Ask the strategy for a plan, and hold it to its limits. A failure costs only the summary."""

from dataclasses import dataclass, replace

from compactor.ask import Ask, Summarize
from compactor.delegating import delegate
from compactor.effects import Work, relay
from compactor.errors import InvalidSettings, ModelFailed
from compactor.jobs import job_for
from compactor.layout import Layout, cut_key
from compactor.reading import Reading
from compactor.strategies import Extractive, Job, Plan
from compactor.strategies.base import planning_of
from compactor.summarizing import summarize, tailored
from compactor.text import clip
from compactor.transcript import Step

FALLBACK = "extractive"


@dataclass(frozen=True, slots=True)
class Outcome:
    strategy: str
    kept: list[Step]
    summary: str
    excess: int = 0
    """The tokens that it uses beyond its allowance."""


def plan(reading: Reading, layout: Layout) -> Work[Outcome]:
    engine = reading.engine
    job = job_for(reading, layout, engine.strategy)
    if not job.steps and not job.earlier:
        return Outcome(engine.strategy_name, [], "")
    if engine.settings.summarizer:
        job = replace(job, limit=job.allowance)
    try:
        if not engine.waits_for_model:
            return enforce(engine.strategy_name, (yield from consult(reading, job)), job, reading)
        answer = yield from _consult_unless_it_failed(reading, layout, job)
        summary = reading.vet(answer.summary)
        if answer.summary.strip() and not summary.strip():
            raise ModelFailed("its reply held nothing but claims that no user made")
        return enforce(engine.strategy_name, replace(answer, summary=summary), job, reading)
    except InvalidSettings:
        raise
    except Exception as error:  # a third party's strategy may raise anything
        reading.warn(f"{describe_failure(reading, error)}. `{FALLBACK}` was used instead.")
    return fall_back(reading, layout)


def fall_back(reading: Reading, layout: Layout) -> Outcome:
    job = job_for(reading, layout, Extractive())
    return enforce(FALLBACK, Extractive().plan(job), job, reading)


def describe_failure(reading: Reading, error: Exception) -> str:
    engine = reading.engine
    cause = error if isinstance(error, ModelFailed) else f"it raised {error!r}"
    if engine.settings.summarizer:
        return f"The summarizer failed, as {cause}"
    who = "The model of" if isinstance(error, ModelFailed) else "The strategy"
    return f"{who} {engine.strategy_name!r} failed, as {cause}"


def consult(reading: Reading, job: Job) -> Work[Plan]:
    """The plan of the strategy or the summarizer, with all that it asks of the model answered."""

    def answer(request: Ask | Summarize) -> Work[str]:
        if isinstance(request, Summarize):
            return summarize(reading, request)
        data = {name: job.scrub(text) for name, text in request.data.items() if text}
        prompt = tailored(request.prompt, reading.engine.settings) if data else request.prompt
        ask = Ask(job.scrub(prompt), job.scrub(request.system), request.tokens, data)
        return reading.consultation.ask(ask)

    if reading.engine.settings.summarizer:
        return Plan(summary=(yield from delegate(reading, job.steps, job.earlier, resume=True)))
    return (yield from relay(planning_of(reading.engine.strategy, job), answer))


def _consult_unless_it_failed(reading: Reading, layout: Layout, job: Job) -> Work[Plan]:
    """A model that is down must not stall every turn of a resent history, or move its prefix.

    So it is tried again only when the cut moves, or when the very same call is repeated.
    """
    failures, length = reading.engine.failures, len(reading.messages)
    key = cut_key(reading, layout)
    failed_at, cause = failures.get(key) or (length, "")
    if cause and length > failed_at:
        raise ModelFailed(cause)
    try:
        answer = yield from consult(reading, job)
    except ModelFailed as failure:
        failures.put(key, (length, str(failure)))
        raise
    if cause:
        failures.put(key, (length, ""))
    return answer


def enforce(name: str, answer: Plan, job: Job, reading: Reading) -> Outcome:
    """Only the choice of steps is taken from a plan, never their content."""
    count, ledger = reading.engine.count, reading.ledger
    summary = ledger.without_ended(job.scrub(answer.summary)).strip()
    if count(summary) > job.limit:
        reading.warn(f"The summary had {count(summary):,} tokens, and was cut to {job.limit:,}.")
        summary = clip(summary, job.limit, count) if job.limit >= 30 else ""

    wanted = {step.index for step in answer.keep}
    room = job.limit - count(summary)
    whole = {step.index for step in job.recent if not step.is_shortened}
    kept = []
    for step in reversed(job.steps):
        if step.index not in wanted or step.index < reading.transcript.boundary:
            continue
        # Without the words that ended its rule, a step would bring the rule back.
        if any(
            step.index in each.stated_in and each.ended_in not in whole for each in ledger.ended
        ):
            continue
        cap = answer.shorten.get(step.index)
        shown = step if cap is None else reading.shortener.shorten(step, cap)
        room -= job.size(shown)
        if room < 0:
            break
        kept.append(shown)
        whole |= set() if shown.is_shortened else {step.index}
    excess = count(summary) + count.steps(kept) - job.allowance
    return Outcome(name, kept[::-1], summary, max(excess, 0))
