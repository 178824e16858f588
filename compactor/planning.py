"""Ask the strategy for a plan, and hold it to its limits. A failure costs only the summary."""

from collections.abc import Generator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from compactor import formats, models, strategies
from compactor.defenses import net, record
from compactor.defenses.record import Record, Words
from compactor.effects import Work
from compactor.errors import InvalidSettings, ModelFailed
from compactor.layout import Layout, empty_record_size
from compactor.reading import Reading
from compactor.shorten import EVERYTHING, NO_MEDIA, edit
from compactor.strategies import Job, Plan, Strategy
from compactor.text import clip
from compactor.transcript import Piece, Step

FALLBACK = "extractive"

_RULE_LIKE_SHARE = 0.5
_WORDS_SHARE = 0.3
_SUMMARIZER_INPUT = 32_000
_SUMMARIZER_PAYLOAD = 2000


@dataclass(frozen=True, slots=True)
class Outcome:
    strategy: str
    kept: list[Step]
    summary: str


def plan(reading: Reading, layout: Layout) -> Work[Outcome]:
    engine = reading.engine
    name, job = engine.strategy_name, _job(reading, layout, engine.strategy)
    if not job.steps and not job.earlier:
        return Outcome(name, [], "")
    try:
        if engine.settings.summarizer:
            answer = Plan(summary=(yield from summarize(reading, job.steps, job.earlier)))
            job = replace(job, limit=job.allowance)
        else:
            answer = yield from _consult(engine.strategy, job, reading)
        return _enforce(name, answer, job, reading)
    except InvalidSettings:
        raise
    except Exception as error:  # a third party's strategy may raise anything
        cause = error if isinstance(error, ModelFailed) else f"it raised {error!r}"
        who = "The summarizer" if engine.settings.summarizer else f"The strategy {name!r}"
        reading.warn(f"{who} failed, as {cause}. `{FALLBACK}` was used instead.")
    fallback = strategies.get(FALLBACK)
    job = _job(reading, layout, fallback)
    return _enforce(FALLBACK, (yield from _consult(fallback, job, reading)), job, reading)


def unpinned_words(reading: Reading, layout: Layout, kept: Sequence[Step] = ()) -> list[Words]:
    """What the second net may keep: all that the user said and the agent will not see."""
    whole = {step.index for step in [*kept, *layout.recent] if not step.is_shortened}
    homeless = {rule.id for rule in reading.ledger.to_pin(whole)}
    # The live request is no earlier word, even if it had to be shortened.
    visible = whole | {step.index for step in [*kept, *layout.recent] if step.is_request}
    words = [each for each in reading.ledger.words if each.step not in visible]
    words += [
        Words(rule.text, "said", rule.confidence)
        for rule in layout.evicted
        if rule.authority == "user" and rule.id in homeless
    ]
    return net.distinct(words)


def summarize(reading: Reading, steps: Sequence[Step], earlier: str) -> Work[str]:
    """Give the user's summarizer these steps, in as many rounds as their size requires."""
    engine = reading.engine
    summarizer = engine.settings.summarizer
    if summarizer is None:
        raise ModelFailed("there is no summarizer")
    most = max(engine.settings.tokens, _SUMMARIZER_INPUT)
    batches: list[list[Step]] = [[]]
    room = most
    for step in steps:
        shown = edit(step, lambda piece: _for_a_model(piece, reading))
        shown = reading.shortener.shorten(shown, _SUMMARIZER_PAYLOAD, EVERYTHING - {"request"})
        shown = reading.shortener.squeeze([shown], most, EVERYTHING)[0]
        size = engine.count.step(shown)
        if size > room and batches[-1]:
            batches.append([])
            room = most
        batches[-1].append(shown)
        room -= size

    summary = earlier
    for batch in filter(None, batches):
        opening: list[Any] = (
            [formats.user_message(record.write(Record(summary)))] if summary else []
        )
        messages = opening + formats.write(batch, reading.transcript.format)
        summary = models.usable(
            (yield from reading.consultation.call(summarizer, deepcopy(messages), 0))
        )
    return summary


def _for_a_model(piece: Piece, reading: Reading) -> Piece:
    """No media, encoded data or credentials."""
    if piece.kind not in EVERYTHING:
        return piece
    text = reading.redact.scrub(piece.text)
    if piece.priced:
        return replace(piece, text=f"{text}\n{NO_MEDIA}".strip(), priced=0, edited=True)
    return piece if text == piece.text else replace(piece, text=text, edited=True)


def _job(reading: Reading, layout: Layout, strategy: Strategy) -> Job:
    count = reading.engine.count
    fence = empty_record_size(reading)
    words = unpinned_words(reading, layout)
    allowance = max(layout.allowance - fence, 0)
    set_aside = min(
        net.cost(filter(net.is_urgent, words), count), int(allowance * _RULE_LIKE_SHARE)
    )
    if strategy.quotes_user and not reading.engine.settings.summarizer:
        set_aside = max(set_aside, min(net.cost(words, count), int(allowance * _WORDS_SHARE)))
    return Job(
        steps=tuple(layout.past),
        recent=tuple(layout.recent),
        earlier=reading.ledger.earlier.summary,
        allowance=allowance - set_aside,
        limit=max(layout.limit - fence - set_aside, 0),
        count=count,
        size=reading.shortener.size,
        scrub=reading.redact.scrub,
    )


def _consult(strategy: Strategy, job: Job, reading: Reading) -> Work[Plan]:
    planning = strategy.plan(job)
    if not isinstance(planning, Generator):
        return planning
    return (yield from reading.consultation.answer(planning))


def _enforce(name: str, answer: Plan, job: Job, reading: Reading) -> Outcome:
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
        room -= count.step(shown)
        if room < 0:
            break
        kept.append(shown)
        whole |= set() if shown.is_shortened else {step.index}
    return Outcome(name, kept[::-1], summary)
