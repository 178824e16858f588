"""What a strategy is given, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from compactor.ask import Ask, Summarize
from compactor.errors import InvalidSettings
from compactor.text import Count, clip
from compactor.transcript import Step


class Size(Protocol):
    def __call__(self, step: Step, cap: int | None = None) -> int:
        """The tokens of a step, with each tool result shortened to `cap` tokens if one is given."""


@dataclass(frozen=True, slots=True)
class Job:
    steps: Sequence[Step]
    """The older steps, whose fate the strategy decides."""
    recent: Sequence[Step]
    """The steps that stay in any case, the newest request among them."""
    earlier: str
    """The summary of what came before `steps`, if there is one."""
    allowance: int
    """Tokens to aim at, for the kept steps and the summary together."""
    limit: int
    """Tokens that a plan may use at most. The pipeline trims a larger one."""
    count: Count
    size: Size
    scrub: Callable[[str], str]
    """Masks credentials and encoded data. Apply it to an excerpt before cutting the excerpt."""
    budget: int = 0
    """The whole budget, for settings that scale with it."""
    tail: Sequence[Step] = ()
    """`recent` as it was when the cut last moved. A plan that goes by this, and not by `recent`,
    stays the same while a resent history grows."""
    task: str = ""
    """The user's first request."""
    head: Sequence[Step] = ()
    """The step to keep for that request. There is none if the record quotes it."""
    as_published: bool = False
    """Pinning is off, and the strategy should do just what its authors described."""

    def carried(self) -> str:
        """The earlier summary within half the allowance, for a strategy that writes none."""
        return self.earlier and clip(self.earlier, self.allowance // 2, self.count)

    def with_opening(self, steps: Sequence[Step]) -> list[Step]:
        """These older steps, with the request that began them if it is among the recent ones."""
        held = (step for step in self.tail if steps and step.index < steps[-1].index)
        return sorted([*steps, *held], key=lambda step: step.index)

    def newest_that_fit(self, tokens: int, cap: int | None = None) -> list[Step]:
        """The longest run of the newest steps within `tokens`."""
        kept = []
        for step in reversed(self.steps):
            tokens -= self.size(step, cap)
            if tokens < 0:
                break
            kept.append(step)
        return kept[::-1]


@dataclass(frozen=True, slots=True)
class Plan:
    keep: Iterable[Step] = ()
    shorten: Mapping[int, int] = field(default_factory=dict)
    """For a kept step's index, the tokens left to each of its tool results. 0 leaves a marker."""
    summary: str = ""
    """Text in place of the rest."""


Planning = Generator[Ask | Summarize, str, Plan]


class Strategy(ABC):
    """Decides what becomes of old steps. It does no I/O, and never sees the pinned header."""

    description: str = ""
    """One line on when to choose it, for `compactor strategies`."""
    needs_model: bool = False
    quotes_user: bool = False
    """Whether to set room aside for all of the user's words, not only the rule-like ones."""

    @abstractmethod
    def plan(self, job: Job) -> Plan | Planning: ...


def planning_of(strategy: Strategy, job: Job) -> Planning:
    """Its planning as a generator, whether or not it asks anything."""
    planning = strategy.plan(job)
    return (yield from planning) if isinstance(planning, Generator) else planning


def check_share(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, int | float) and 0 <= value <= 1):
        raise InvalidSettings(f"{name}: expected a share from 0 to 1, not {value!r}")


def check_tokens(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, int) and value > 0):
        raise InvalidSettings(f"{name}: expected a number of tokens above 0, not {value!r}")
