"""Share the budget between the rules, the recent steps and the past."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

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

    def allowance_beside(self, header: int, recent: int) -> int:
        """For the past, beside steps that a framework chose with no thought of it."""
        aim, _ = self.allowance(header, recent, exact=True)
        return max(aim, min(_SHORTEST_RECORD, self.room - header - recent))


@dataclass(frozen=True, slots=True)
class Cut:
    recent: list[Step]
    """The steps that stay."""
    just_reached: bool
    """The budget was first reached by the last exchange."""
    moved_by: int
    """The index of the step that last moved the cut."""


def find_cut(
    steps: Sequence[Step], sizes: Sequence[int], *, first: int, stride: int, ceiling: int
) -> Cut:
    """Replay the conversation as it grew, and move the cut only when the recent steps outgrow it.

    The cut therefore depends on no step after the one that moved it, and a caller who sends the
    whole history every time gets the same cut until it has grown by about a stride.
    """
    before = [0, *accumulate(sizes)]
    cut = turn = moved_by = 0
    held: list[int] = []
    limit = first
    reached = None
    for i, step in enumerate(steps):
        turn = i if step.is_request else turn
        is_due = reached is None and i == len(steps) - 1
        if before[i + 1] - before[cut] <= limit and not is_due:
            continue
        reached, moved_by = i if reached is None else reached, step.index
        if cut <= turn and before[i + 1] - before[turn] <= ceiling:
            cut, held, limit = turn, [], stride
        else:
            cut, held = i, _turn_opening(steps, turn, i)
            limit = min(stride, ceiling - sum(sizes[index] for index in held))
    recent = [*(steps[index] for index in held), *steps[cut:]]
    return Cut(recent, reached is None or reached >= len(steps) - 2, moved_by)


def cut_near(
    steps: Sequence[Step], sizes: Sequence[int], start: int, shares: Shares, header: int
) -> Cut:
    """Keep the steps from the message at `start` on, if the budget has room for them all.

    If not, keep those that the target has room for, so that the next turns need no compaction.
    """
    if not steps:
        return Cut([], just_reached=True, moved_by=0)
    before, last = [0, *accumulate(sizes)], len(steps) - 1
    turn = max((i for i, step in enumerate(steps) if step.is_request), default=0)

    def size(cut: int) -> int:
        return before[-1] - before[cut] + sum(sizes[i] for i in _turn_opening(steps, turn, cut))

    cut = next((i for i, step in enumerate(steps) if max(step.positions) >= start), last)
    ceiling = min(shares.ceiling(header), shares.room - header - _SHORTEST_RECORD)
    if size(cut) > ceiling:
        most = min(shares.aim - header, ceiling)
        cut = next((i for i in range(cut, last) if size(i) <= most), last)
    held = [steps[i] for i in _turn_opening(steps, turn, cut)]
    return Cut([*held, *steps[cut:]], just_reached=True, moved_by=steps[-1].index)


def _turn_opening(steps: Sequence[Step], turn: int, cut: int) -> list[int]:
    """What a cut inside a turn must keep: its request, and the thinking that opens the answer."""
    held = [turn] if steps[turn].is_request else []
    opening = next((i for i in range(turn, cut) if steps[i].role == "assistant"), None)
    if opening is not None and steps[opening].has_thinking:
        held.append(opening)
    return sorted({index for index in held if index < cut})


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
