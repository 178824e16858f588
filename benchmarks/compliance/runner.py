"""Run every trial of a design, here or on any executor."""

from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import Executor, as_completed
from contextlib import closing
from pathlib import Path

import compactor
from benchmarks.compliance.design import Design, Trial
from benchmarks.compliance.models import Cast
from benchmarks.compliance.results import FORMAT, VERSION, Heading, Record, Results
from benchmarks.compliance.trials import run_trial

Progress = Callable[[int, int, Record], object]
"""Gets the trials that are done, their total, and the newest record."""


def run(
    design: Design,
    cast: Cast,
    executor: Executor | None = None,
    *,
    out: Path | None = None,
    progress: Progress | None = None,
) -> Results:
    """`out` is written each time a case is finished, so a run that is cut short leaves a result."""
    trials = list(design.trials())
    _check_summarizer(trials, cast)
    tokenizer = compactor.compact([{"role": "user", "content": "Hello."}], 100).report.tokenizer
    heading = Heading(
        format=FORMAT, version=VERSION, design=design, models=cast.names, tokenizer=tokenizer
    )
    done: dict[Trial, Record] = {}
    left = Counter(trial.case for trial in trials)
    results = Results(heading=heading, records=())
    with closing(_records(trials, design, cast, executor)) as records:
        for record in records:
            done[record.trial] = record
            if progress:
                progress(len(done), len(trials), record)
            left[record.trial.case] -= 1
            if not left[record.trial.case]:
                whole = [done[trial] for trial in trials if not left[trial.case]]
                results = Results(heading=heading, records=tuple(whole))
                if out:
                    results.save(out)
    return results


def _records(
    trials: list[Trial], design: Design, cast: Cast, executor: Executor | None
) -> Generator[Record, None, None]:
    if executor is None:
        yield from (run_trial(trial, design, cast) for trial in trials)
        return
    futures = [executor.submit(run_trial, trial, design, cast) for trial in trials]
    try:
        yield from (future.result() for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()


def _check_summarizer(trials: list[Trial], cast: Cast) -> None:
    for strategy in dict.fromkeys(trial.strategy for trial in trials if trial.strategy):
        needs_one = any(compactor.strategies.get(name).needs_model for name in strategy.split("+"))
        if needs_one and cast.summarizer is None:
            raise compactor.InvalidSettings(f"The strategy {strategy} needs a summarizer.")
