"""What one `Compactor` keeps of the plans that it makes in the background."""

import threading
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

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


@dataclass(slots=True)
class Preparation:
    covers: int
    """The index of the last step that it stands in for."""
    state: Literal["running", "finished", "abandoned"] = "running"
    plan: StoredPlan | None = None
    """None unless it finished with a usable reply."""
    news: list[News] = field(default_factory=list)
    """Emptied by the report that tells it."""


class Shelf:
    """Every key is a digest of a whole prefix, so only that same prefix finds its entry."""

    def __init__(self) -> None:
        self.preparations: Memo[Preparation] = Memo(500)
        self.adopted: Memo[StoredPlan] = Memo(500)
        """By cut. A resent history keeps its plan until the cut moves, for a steady prefix."""
        self.cuts: Memo[bool] = Memo(500)
        """A cut that comes twice shows a caller who resends the history."""
        self.errors: deque[InvalidSettings] = deque(maxlen=1)
        """Wrong settings are wrong for every conversation, so any next call may raise them."""
        self._slots = threading.BoundedSemaphore(_MOST_AT_ONCE)

    def claim(self, key: bytes, preparation: Preparation) -> bool:
        if not self._slots.acquire(blocking=False):
            return False
        self.preparations.put(key, preparation)
        return True

    def release(self, preparation: Preparation) -> None:
        if preparation.state == "running":
            preparation.state = "abandoned"
        self._slots.release()
