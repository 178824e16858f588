"""Share the budget between the rules, the recent steps and the past."""

from dataclasses import dataclass

from compactor.shorten import AGENT_WORK, EVERYTHING, RESULTS, Shortener
from compactor.transcript import Step

_PAST_SHARE = 0.7
_STRIDE_SHARE = 0.6
_LEAST_PAST_SHARE = 0.2
_LEAST_PAST_TOKENS = 2000
_SHORTEST_RECORD = 150


@dataclass(frozen=True, slots=True)
class Shares:
    """How the tokens are divided that the system prompt and the tools leave."""

    room: int
    """The most that the output may use."""
    aim: int
    """What a compaction aims at."""

    @classmethod
    def of(cls, budget: int, target: float, fixed: int) -> "Shares":
        room = budget - fixed
        # A system prompt may pass the target by itself. The conversation still needs some room.
        return cls(room, int(max(budget * target - fixed, room * target / 2)))

    @property
    def past(self) -> int:
        """For the header and all that stands in for the older steps."""
        return int(self.aim * _PAST_SHARE)

    def least_past(self, header: int) -> int:
        """What the record keeps even beside a long live turn, or the agent would lose its place."""
        return min(int((self.room - header) * _LEAST_PAST_SHARE), _LEAST_PAST_TOKENS)

    def ceiling(self, header: int) -> int:
        """The most that the recent steps may use."""
        return self.room - header - self.least_past(header)

    def stride(self, header: int) -> int:
        """How far the recent steps grow before the cut moves."""
        return min(
            int(self.aim * _STRIDE_SHARE), (self.room - self.past) * 4 // 5, self.ceiling(header)
        )

    def allowance(self, header: int, recent: int, *, exact: bool) -> tuple[int, int]:
        """What the past aims at, and the most that it may use.

        Unless `exact`, neither depends on `recent` while that stays within a stride: the same cut
        then gives the same leading bytes, however many steps have been added behind it.
        """
        stride = self.stride(header)
        steady = not exact and recent <= stride
        wanted = self.past if steady else self.aim - recent
        aim = min(max(wanted - header, self.least_past(header)), self.room - header - recent)
        limit = min(self.aim, self.room - stride) - header if steady else aim
        return aim, max(aim, limit)

    def ceiling_beside_a_record(self, header: int) -> int:
        """The most that steps which a framework chose may use."""
        return min(self.ceiling(header), self.room - header - _SHORTEST_RECORD)

    def allowance_beside(self, header: int, recent: int) -> int:
        """For the past, beside steps that a framework chose with no thought of it."""
        aim, _ = self.allowance(header, recent, exact=True)
        return max(aim, min(_SHORTEST_RECORD, self.room - header - recent))


def fit_recent(
    recent: list[Step], request: Step | None, shares: Shares, header: int, shortener: Shortener
) -> list[Step]:
    """Shorten the recent steps if they are too large: results first, the user's own words last."""
    size = shortener.count.steps
    ceiling, available = shares.ceiling(header), shares.room - header
    if size(recent) <= ceiling:
        return recent

    aim = max(shares.aim - header - shares.least_past(header), available // 3)
    asked = shortener.size(request, 0) if request else 0
    goal = min(max(aim, asked + aim // 2), ceiling)
    attempts = (
        (RESULTS, goal, ceiling),
        (AGENT_WORK, goal, ceiling),
        (AGENT_WORK, available, available),
        (EVERYTHING, min(max(aim, 100), available), available),
    )
    while True:
        for kinds, wanted, acceptable in attempts:
            if size(shorter := shortener.squeeze(recent, wanted, kinds)) <= acceptable:
                return shorter
        # What is left is signed or encrypted, and can only go whole.
        others = [step for step in recent if not request or step.index != request.index]
        if not others:
            return shorter
        largest = max(others, key=lambda step: size([shortener.shorten(step, 0, EVERYTHING)]))
        recent = [step for step in recent if step is not largest]
