"""What one `Compactor` keeps of the plans that it makes in the background."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from compactor.errors import InvalidSettings
from compactor.memo import Memo
from compactor.report import Usage
from compactor.strategies import Plan
from compactor.transcript import Step

_MOST_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class StoredPlan:
    """A plan that names its steps by index, and so holds on to none of the caller's messages."""

    keep: frozenset[int]
    shorten: Mapping[int, int]
    summary: str

    @classmethod
    def of(cls, plan: Plan) -> "StoredPlan":
        return cls(frozenset(step.index for step in plan.keep), dict(plan.shorten), plan.summary)

    def for_steps(self, steps: Sequence[Step]) -> Plan:
        return Plan([s for s in steps if s.index in self.keep], self.shorten, self.summary)


@dataclass(frozen=True, slots=True)
class News:
    """What the next report has to say of work that no caller was waiting for."""

    usage: Usage
    warnings: Sequence[str]
    error: InvalidSettings | None = None


@dataclass(slots=True)
class Preparation:
    covers: int
    """The index of the last step that it stands in for."""
    plan: StoredPlan | None = None
    is_void: bool = False
    """It was cancelled or misconfigured, and may be started again."""
    is_done: bool = False
    news: list[News] = field(default_factory=list)


class Shelf:
    """Every key is a digest of a whole prefix, so only that same prefix finds its plan."""

    def __init__(self) -> None:
        self.preparations: Memo[Preparation] = Memo(500)
        self.adopted: Memo[StoredPlan] = Memo(500)
        self.slots = threading.BoundedSemaphore(_MOST_AT_ONCE)
