"""Find the cut between the past and the recent steps, without counting what lies far behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from compactor.budget import Shares
from compactor.transcript import Step


@dataclass(frozen=True, slots=True)
class Cut:
    recent: list[Step]
    """The steps that stay."""
    just_reached: bool
    """The budget was first reached by the last exchange."""
    moved_by: int
    """The index of the step that last moved the cut."""


class _Runs:
    """Weighs runs of steps. It counts from the newest backwards, and stops once it can answer."""

    def __init__(self, steps: Sequence[Step], size: Callable[[Step], int]) -> None:
        self._steps, self._size = steps, size
        self._oldest = len(steps)
        self._from = {self._oldest: 0}
        """The tokens from each counted step to the end."""

    def exceed(self, start: int, end: int, tokens: int) -> bool:
        """Whether `steps[start:end]` hold more than these tokens."""
        totals = self._from
        while self._oldest > start:
            if self._oldest <= end and totals[self._oldest] - totals[end] > tokens:
                return True
            self._oldest -= 1
            totals[self._oldest] = totals[self._oldest + 1] + self._size(self._steps[self._oldest])
        return totals[start] - totals[end] > tokens


def find_cut(
    steps: Sequence[Step], size: Callable[[Step], int], *, first: int, stride: int, ceiling: int
) -> Cut:
    """Replay the conversation as it grew, and move the cut only when the recent steps outgrow it.

    The cut therefore depends on no step after the one that moved it, and a caller who sends the
    whole history every time gets the same cut until it has grown by about a stride.
    """
    runs, last = _Runs(steps, size), len(steps) - 1
    turns = list(accumulate((i * step.is_request for i, step in enumerate(steps)), max))

    def keeps_its_turn(i: int) -> bool:
        return not runs.exceed(turns[i], i + 1, ceiling)

    def must_move_it(i: int) -> bool:
        """Even if the step before had moved it. The replay can then begin here, and end alike."""
        latest = turns[i - 1] if keeps_its_turn(i - 1) else i - 1
        return runs.exceed(latest, i + 1, stride) and runs.exceed(0, i + 1, first)

    start = next(filter(must_move_it, range(last, 0, -1)), 0)
    cut, limit = 0, stride if start else first
    held: list[Step] = []
    mover = None
    for i in range(start, last + 1):
        if runs.exceed(cut, i + 1, limit) or (i == last and not mover):
            mover = steps[i]
            cut = turns[i] if keeps_its_turn(i) else i
            held = _turn_opening(steps, turns[i], cut)
            limit = min(stride, ceiling - sum(map(size, held)))
    was_reached = last > 1 and runs.exceed(0, last - 1, first)
    return Cut([*held, *steps[cut:]], not was_reached, mover.index if mover else 0)


def cut_near(
    steps: Sequence[Step], size: Callable[[Step], int], start: int, shares: Shares, header: int
) -> Cut:
    """Keep the steps from the message at `start` on, if the budget has room for them all.

    If not, keep those that the target has room for, so that the next turns need no compaction.
    """
    if not steps:
        return Cut([], just_reached=True, moved_by=0)
    runs, last = _Runs(steps, size), len(steps) - 1
    turn = max((i for i, step in enumerate(steps) if step.is_request), default=0)

    def fits(cut: int, tokens: int) -> bool:
        return not runs.exceed(
            cut, last + 1, tokens - sum(map(size, _turn_opening(steps, turn, cut)))
        )

    cut = next((i for i, step in enumerate(steps) if max(step.positions) >= start), last)
    ceiling = shares.ceiling_beside_a_record(header)
    if not fits(cut, ceiling):
        most = min(shares.aim - header, ceiling)
        cut = next((i for i in range(cut, last) if fits(i, most)), last)
    recent = [*_turn_opening(steps, turn, cut), *steps[cut:]]
    return Cut(recent, just_reached=True, moved_by=steps[-1].index)


def _turn_opening(steps: Sequence[Step], turn: int, cut: int) -> list[Step]:
    """What a cut inside a turn must keep: its request, and the thinking that opens the answer."""
    held = [turn] if steps[turn].is_request else []
    opening = next((i for i in range(turn, cut) if steps[i].role == "assistant"), None)
    if opening is not None and steps[opening].has_thinking:
        held.append(opening)
    return [steps[index] for index in sorted(set(held)) if index < cut]
