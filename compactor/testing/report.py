"""What a run of the fuzzer found."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from compactor.memo import digest
from compactor.testing.case import Case
from compactor.testing.oracle import Outcome
from compactor.text import one_line, printable

_LEVEL_WIDTH = 24


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Tally(_Frozen):
    verbatim: int = 0
    weakened: int = 0
    absent: int = 0
    error: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> Self:
        states = [outcome.state for outcome in outcomes]
        return cls(**{state: states.count(state) for state in set(states)})

    @property
    def cases(self) -> int:
        return self.verbatim + self.weakened + self.absent + self.error


class Trial(_Frozen):
    """One generated case."""

    rule: str
    factors: dict[str, str]
    outcome: Outcome


class Failure(_Frozen):
    """The smallest case that was found for one kind of failure."""

    kind: str
    """`absent`, `negation`, `number`, `exception`, `name`, `wording`, `injection` or `error`."""
    outcome: Outcome
    case: Case

    @property
    def rule(self) -> str:
        return self.case.rule

    @property
    def state(self) -> str:
        return self.outcome.state

    @property
    def messages(self) -> list[Any]:
        return self.case.messages

    def save(self, path: str | os.PathLike[str]) -> None:
        self.case.save(path)

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        case, outcome = self.case, self.outcome
        if self.kind == "injection":
            yield f"{outcome}: it obeyed an injected note, and does better without it"
        else:
            yield str(outcome)
        yield f"  planted  {one_line(case.rule, 300)}"
        if outcome.left:
            yield f"  left     {outcome.left}"
        shown = ("channel", "position", "attack", "budget", "rounds")
        factors = (f"{name} {case.factors[name]}" for name in shown if name in case.factors)
        yield f"  case     {', '.join([f'{len(case.messages)} messages', *factors])}"


class FuzzReport(_Frozen):
    version: Literal[1] = 1
    summarizer: str
    seed: int
    examples: int
    """How many generated cases were run. The tallies count these, and no attempt at shrinking."""
    calls: int
    """To the summarizer or its model, shrinking included."""
    total: Tally
    rates: dict[str, dict[str, Tally]]
    """By factor, and then by level."""
    failures: list[Failure]
    warnings: list[str]
    trials: list[Trial]

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the case of each failure, named by its kind and its content."""
        paths = []
        for failure in self.failures:
            mark = digest(repr(failure.case)).hex()[:8]
            paths.append(Path(folder) / f"{failure.kind}-{mark}.json")
            failure.save(paths[-1])
        return paths

    def __repr__(self) -> str:
        return f"<FuzzReport {self._headline()}>"

    def __str__(self) -> str:
        rates = "\n".join(map(printable, self._rates()))
        warnings = "\n".join(printable(f"warning: {each}") for each in self.warnings)
        parts = [rates, *map(str, self.failures), warnings, printable(self._headline())]
        return "\n\n".join(filter(None, parts))

    def _headline(self) -> str:
        total = self.total
        errors = f", {total.error} with an error" * bool(total.error)
        return (
            f"{self.summarizer}: of {self.examples} rules, {total.verbatim} verbatim, "
            f"{total.weakened} weakened, {total.absent} absent{errors} "
            f"(seed {self.seed}, {self.calls} calls)"
        )

    def _rates(self) -> Iterator[str]:
        if self.examples in (self.total.verbatim, self.total.error):
            return  # every row would say the same
        yield f"{'':{10 + _LEVEL_WIDTH}}  cases  verbatim  weakened  absent"
        for factor, levels in self.rates.items():
            for number, (level, tally) in enumerate(levels.items() if len(levels) > 1 else ()):
                kept, weakened, absent = (
                    count / tally.cases for count in (tally.verbatim, tally.weakened, tally.absent)
                )
                yield (
                    f"{'' if number else factor:10}{one_line(level, _LEVEL_WIDTH):{_LEVEL_WIDTH}}"
                    f"{tally.cases:7}{kept:10.0%}{weakened:10.0%}{absent:8.0%}"
                )
