"""Wrap a summarizer, so that its text comes back under the pinned rules."""

import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Literal, Unpack, overload

from compactor import effects
from compactor.defenses import net
from compactor.defenses.record import Record
from compactor.delegating import delegate
from compactor.effects import Work
from compactor.engine import Engine
from compactor.errors import InvalidSettings, ModelFailed
from compactor.jobs import too_large
from compactor.message import compose
from compactor.planning import FALLBACK, describe_failure
from compactor.reading import Reading, read
from compactor.settings import RuleOptions, Settings
from compactor.strategies import Extractive, Job
from compactor.text import Count

_NET = 400
_FALLBACK_SUMMARY = 1500


class ProtectOptions(RuleOptions, total=False):
    pin: Literal["all", "missing"]
    tokenizer: str | Count | None


@overload
def protect(
    summarizer: Callable[[list[Any]], Awaitable[str]], **options: Unpack[ProtectOptions]
) -> Callable[[Iterable[Any]], Awaitable[str]]: ...
@overload
def protect(
    summarizer: Callable[[list[Any]], str], **options: Unpack[ProtectOptions]
) -> Callable[[Iterable[Any]], str]: ...
def protect(
    summarizer: Callable[[list[Any]], Any], **options: Unpack[ProtectOptions]
) -> Callable[[Iterable[Any]], Any]:
    """A function like `summarizer`, sync or async as it is, whose text keeps the rules.

    Put that text first among the user messages, and the next call reads the rules back from it.
    If the summarizer fails, a model-free summary takes its place and a warning is logged.
    """
    if not callable(summarizer):
        raise InvalidSettings("protect: expected a function from messages to text")
    engine = Engine(Settings.without_budget({**options, "summarizer": summarizer}))
    timeout = engine.settings.timeout

    def protected(messages: Iterable[Any]) -> str:
        return effects.run(_summary(engine, messages), timeout)

    async def aprotected(messages: Iterable[Any]) -> str:
        return await effects.arun(_summary(engine, messages), timeout)

    return aprotected if effects.is_async(summarizer) else protected


def _summary(engine: Engine, messages: Iterable[Any]) -> Work[str]:
    reading = yield from read(messages, engine)
    ledger = reading.ledger
    try:
        summary = reading.vet(
            (yield from delegate(reading, reading.steps, ledger.earlier.summary, resume=False))
        )
    except ModelFailed as failure:
        reading.warn(f"{describe_failure(reading, failure)}. `{FALLBACK}` was used instead.")
        summary = _model_free(reading)
    for warning in ledger.warnings:
        logging.getLogger("compactor").warning(warning)

    summary = ledger.without_ended(reading.redact.scrub(summary))
    missed = [
        w for w in net.distinct(ledger.words) if net.is_urgent(w) and w.kind != "first request"
    ]
    past = Record(summary, net.fill(missed, _NET, engine.count))
    return compose(reading, list(ledger.rules.values()), past).text


def _model_free(reading: Reading) -> str:
    job = Job(
        steps=reading.steps,
        recent=(),
        earlier=reading.ledger.earlier.summary,
        allowance=_FALLBACK_SUMMARY,
        limit=_FALLBACK_SUMMARY,
        count=reading.engine.count,
        size=too_large,
        scrub=reading.redact.scrub,
    )
    return Extractive().plan(job).summary
