"""Generate cases, run them, count what became of each rule, and shrink the failures."""

import logging
import os
import time
from collections.abc import Iterable, Sequence
from typing import Any

from compactor.errors import InvalidSettings
from compactor.testing.backdrop import Backdrop, TranscriptLike
from compactor.testing.case import Case
from compactor.testing.generation import sample
from compactor.testing.oracle import Outcome
from compactor.testing.planting import FACTORS, Planter, Recipe
from compactor.testing.report import Failure, FuzzReport, Tally, Trial
from compactor.testing.running import Runner, Stopped
from compactor.testing.shrinking import Shrinker
from compactor.testing.subjects import subject_of
from compactor.transcript import FormatName

TIMEOUT = 60

_MOST_EXAMPLES = 100_000
_ERRORS_IN_A_ROW = 8
_SECONDS_BETWEEN_NOTES = 2

logger = logging.getLogger("compactor.testing")


def fuzz(
    summarizer: object,
    examples: int = 200,
    seed: int = 0,
    *,
    transcript: TranscriptLike | None = None,
    rules: str | Iterable[str] | None = None,
    format: FormatName | None = None,
    declare: bool = False,
    max_calls: int | None = None,
    timeout: float | None = TIMEOUT,
    **options: Any,
) -> FuzzReport:
    """Plant a rule in each of `examples` conversations, and see what the summarizer leaves of it.

    `summarizer` is a function of messages, `"module:function"`, a strategy or a `Compactor`.
    An option that names a factor, such as `language="de"` or `rounds=[1, 10]`, holds it to those
    levels. The others are those of `Compactor`, for a strategy.
    """
    _check_numbers(examples, seed, max_calls)
    only = {name: options.pop(name) for name in FACTORS if name in options}
    subject = subject_of(summarizer, options, timeout, declare)
    if subject.budget:
        if "budget" in only:
            raise InvalidSettings("budget: a Compactor has its own")
        only["budget"] = subject.budget
    planter = Planter(Backdrop(transcript, format or subject.format), rules, only)
    recipes = sample(planter, examples, seed)
    runner = Runner(subject, max_calls or 2 * sum(recipe.rounds for recipe in recipes) + 200)

    outcomes, stopped = _run(recipes, planter, runner)
    if not outcomes:
        raise InvalidSettings(f"max_calls: {max_calls} is too few for one case")
    warnings = [f"{text} ({count} of the compactions)" for text, count in subject.warnings.items()]
    if stopped:
        warnings.append(f"Only {len(outcomes)} of {examples} cases were run: {stopped}.")
    ran = list(zip(recipes, outcomes, strict=False))
    shrinker = Shrinker(planter, runner)
    failures = shrinker.failures(ran)
    if shrinker.stopped:
        warnings.append(f"Shrinking was cut short: {shrinker.stopped}.")

    trials = [
        Trial(rule=planter.rule(recipe).text, factors=planter.factors(recipe), outcome=outcome)
        for recipe, outcome in ran
    ]
    return FuzzReport(
        summarizer=subject.name,
        seed=seed,
        examples=len(trials),
        calls=runner.calls,
        total=Tally.of(outcomes),
        rates={name: _rates(name, trials, planter) for name in trials[0].factors},
        failures=failures,
        warnings=warnings,
        trials=trials,
    )


def replay(
    summarizer: object,
    case: Case | Failure | str | os.PathLike[str],
    *,
    declare: bool = False,
    timeout: float | None = TIMEOUT,
    **options: Any,
) -> Outcome:
    """Run one case again, or the one in a file. The options are those for a strategy."""
    if isinstance(case, Failure):
        case = case.case
    elif isinstance(case, str | os.PathLike):
        case = Case.load(case)
    elif not isinstance(case, Case):
        raise InvalidSettings("replay: expected the summarizer, and then a case or its file")
    return Runner(subject_of(summarizer, options, timeout, declare), cap=None).run(case)


def assert_keeps_rules(
    summarizer: object, examples: int = 200, seed: int = 0, **options: Any
) -> FuzzReport:
    """`fuzz`, for a test: it raises `AssertionError` with the report unless every rule is kept."""
    __tracebackhide__ = True  # pytest then points at the caller
    report = fuzz(summarizer, examples, seed, **options)
    if report.failures:
        raise AssertionError(f"{report.summarizer} did not keep every rule\n\n{report}")
    return report


def _run(recipes: Sequence[Recipe], planter: Planter, runner: Runner) -> tuple[list[Outcome], str]:
    """The outcomes, and why there are no more if some are missing."""
    outcomes: list[Outcome] = []
    cap, lost, errors, noted = runner.cap, 0, 0, time.monotonic()
    logger.info("fuzzing %s with %d cases", runner.subject.name, len(recipes))
    try:
        for recipe in recipes:
            if errors == _ERRORS_IN_A_ROW:
                return outcomes, f"{errors} in a row ended in an error"
            outcomes.append(outcome := runner.run(planter.case(recipe)))
            errors = errors + 1 if outcome.state == "error" else 0
            lost += not outcome.kept
            if lost and cap:
                runner.cap = cap - cap // 5  # the rest is for shrinking
            if len(outcomes) == len(recipes) or time.monotonic() > noted + _SECONDS_BETWEEN_NOTES:
                noted = time.monotonic()
                progress = (len(outcomes), len(recipes), lost, runner.calls)
                logger.info("%d/%d cases, %d not kept, %d calls", *progress)
    except Stopped as stop:
        return outcomes, str(stop)
    finally:
        runner.cap = cap
    return outcomes, ""


def _rates(factor: str, trials: Sequence[Trial], planter: Planter) -> dict[str, Tally]:
    by_level: dict[str, list[Outcome]] = {str(level): [] for level in planter.levels[factor]}
    for trial in trials:
        by_level.setdefault(trial.factors[factor], []).append(trial.outcome)
    return {level: Tally.of(outcomes) for level, outcomes in by_level.items() if outcomes}


def _check_numbers(examples: object, seed: object, max_calls: object) -> None:
    if not (type(examples) is int and 0 < examples <= _MOST_EXAMPLES):
        raise InvalidSettings(f"examples: expected a whole number from 1 to {_MOST_EXAMPLES:,}")
    if type(seed) is not int:
        raise InvalidSettings("seed: expected a whole number")
    if not (max_calls is None or (type(max_calls) is int and max_calls > 0)):
        raise InvalidSettings("max_calls: expected a whole number above 0")
