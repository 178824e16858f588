"""Share the budget: what stays in any case, what is pinned, and what is left for the past."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from compactor.budget import Shares, fit_recent
from compactor.cutting import Cut, cut_near, find_cut
from compactor.defenses import header, record
from compactor.defenses.record import Record
from compactor.defenses.room import make_room
from compactor.errors import BudgetTooSmall
from compactor.reading import Reading
from compactor.rule import Rule
from compactor.shorten import AGENT_WORK, EVERYTHING, only_user_words, without_thinking
from compactor.tokens import MESSAGE_OVERHEAD
from compactor.transcript import Step

_LEAST_REQUEST = 40
_LEAST_EXCHANGE = 120


@dataclass(frozen=True, slots=True)
class Layout:
    anchored: list[Step]
    """System messages, and a provider's compaction block."""
    past: list[Step]
    recent: list[Step]
    pinned: list[Rule]
    """The rules that need a pin if nothing of the past is kept."""
    evicted: list[Rule]
    allowance: int
    limit: int
    free: int
    """What the past could use if the output were to fill the whole budget."""
    cut: Cut
    keeps_steps: bool = True
    """False if no step of the past may stay."""


def lay_out(reading: Reading, beside: Mapping[str, int]) -> Layout:
    settings, count = reading.engine.settings, reading.engine.count
    anchored, needs = _anchor(reading, beside)
    shares = Shares.of(settings.tokens, settings.target, sum(needs.values()))
    steps, request = _movable(reading, anchored, shares)
    live = request.index if request else 0
    visible = [s for s in steps if s.index > reading.transcript.boundary or s is request]
    pins = _Pins(reading, shares, needs, request, visible[-1:])

    opening = pins.settle(range(live, len(reading.transcript.steps)), [request] if request else [])
    carriers = (reading.transcript.steps[index] for index in reading.ledger.carriers)
    earlier = sum(count(step.said_by("compactor")) for step in carriers)
    if keep := reading.engine.keep:
        cut = cut_near(visible, count.step, keep.start, shares, opening)
    else:
        cut = find_cut(
            visible,
            count.step,
            first=shares.room - (earlier or pins.declared),
            stride=shares.stride(opening),
            ceiling=shares.ceiling(opening),
        )
    recent, opening = _fit(reading, [finish(s, live) for s in cut.recent], request, shares, pins)

    is_stored = cut.just_reached and bool(reading.ledger.carriers)
    allowance, limit = shares.allowance(opening, count.steps(recent), exact=is_stored)
    if keep:
        allowance = limit = shares.allowance_beside(opening, count.steps(recent))
    staying = {step.index for step in recent}
    past = [finish(step, live) for step in steps if step.index not in staying]
    unused = opening - header_size(reading, pins.pinned)
    layout = Layout(
        anchored,
        past,
        recent,
        pins.pinned,
        pins.evicted,
        allowance=allowance + unused,
        limit=limit + unused,
        free=shares.room - opening - count.steps(recent) + unused,
        cut=cut,
    )
    if not keep or keep.summary_tokens is None:
        return layout
    most = min(layout.allowance, keep.summary_tokens + empty_record_size(reading))
    return replace(layout, allowance=most, limit=most, keeps_steps=False)


def lay_out_summary(reading: Reading) -> Layout:
    """The whole budget goes to the compaction message, and every step is past."""
    budget = reading.engine.settings.tokens
    pins = _Pins(reading, Shares(room=budget, aim=budget), needs={}, request=None, last=[])
    pins.settle(intact=(), recent=[])
    left = budget - header_size(reading, pins.pinned)
    past = [step for step in reading.steps if step.role != "system"]
    cut = Cut([], just_reached=True, moved_by=len(reading.transcript.steps) - 1)
    return Layout([], past, [], pins.pinned, pins.evicted, left, left, left, cut, keeps_steps=False)


def _movable(
    reading: Reading, anchored: Sequence[Step], shares: Shares
) -> tuple[list[Step], Step | None]:
    """The steps that are not anchored, and the newest request among them."""
    anchors = {step.index for step in anchored}
    steps = [step for step in reading.steps if step.index not in anchors]
    request = next((step for step in reversed(steps) if step.is_request), None)
    if request and request.role != "user":
        least = reading.engine.count.step(reading.shortener.shorten(request, 0, EVERYTHING))
        if least > shares.room // 2:
            request = only_user_words(request)
            steps = [request if step.index == request.index else step for step in steps]
    return steps, request


def _fit(
    reading: Reading, whole: list[Step], request: Step | None, shares: Shares, pins: "_Pins"
) -> tuple[list[Step], int]:
    """The recent steps, made to fit beside the pins, and the tokens that those need.

    Shortening a step pins its rules, which leaves less room, which may shorten another step.
    """
    recent, intact = whole, {step.index for step in whole}
    while True:
        opening = pins.settle(intact, recent)
        recent = fit_recent(whole, request, shares, opening, reading.shortener)
        still = intact & {step.index for step in recent if not step.is_shortened}
        if still == intact and opening >= pins.settle(intact, recent):
            return recent, opening
        staying = {step.index for step in recent}
        intact, whole = still, [step for step in whole if step.index in staying]


def cut_key(reading: Reading, layout: Layout) -> bytes:
    """A digest of all that decided the cut. It stays the same while a resent history grows."""
    return reading.prefix_keys[layout.cut.moved_by]


def finish(step: Step, live: int) -> Step:
    """Thinking is signed over all that came before it, so that of finished turns has to go."""
    return without_thinking(step) if step.index < live else step


def header_size(reading: Reading, rules: Sequence[Rule]) -> int:
    text = header.write(rules, reading.engine.settings.key)
    return reading.engine.count(text) + MESSAGE_OVERHEAD if text else 0


def empty_record_size(reading: Reading) -> int:
    return reading.engine.count(record.write(Record())) + MESSAGE_OVERHEAD


def needing_pins(reading: Reading, intact: Collection[int]) -> list[Rule]:
    """A declared rule that a system message states is in place already."""
    rules = reading.ledger.to_pin(intact)
    return [rule for rule in rules if rule.inferred or rule.text not in reading.system]


def _anchor(reading: Reading, beside: Mapping[str, int]) -> tuple[list[Step], dict[str, int]]:
    count, boundary = reading.engine.count, reading.transcript.boundary
    system = [step for step in reading.steps if step.role == "system"]
    needs = {**beside}
    needs["the system prompt"] += count.steps(system)
    room = reading.engine.settings.tokens - sum(needs.values())
    block = [step for step in reading.steps if step.index == boundary]
    block = reading.shortener.squeeze(block, room // 2, AGENT_WORK)
    needs["the provider's compaction block"] = count.steps(block)
    return [*system, *block], needs


class _Pins:
    """Decides which rules are pinned, given the steps that stay whole."""

    def __init__(
        self,
        reading: Reading,
        shares: Shares,
        needs: Mapping[str, int],
        request: Step | None,
        last: list[Step],
    ) -> None:
        self._reading = reading
        self._needs = needs
        self.pinned: list[Rule] = []
        self.evicted: list[Rule] = []
        self.declared = header_size(
            reading, [r for r in needing_pins(reading, ()) if not r.inferred]
        )

        count, squeeze = reading.engine.count, reading.shortener.squeeze
        self._notice = empty_record_size(reading)
        asked = [request] if request else []
        self._least = count.steps(squeeze(asked, _LEAST_REQUEST, EVERYTHING))
        opening = self.declared or self._notice * (not request or request.role != "user")
        if opening + self._least > shares.room:
            self._refuse("the declared rules" if self.declared else "the record", opening)
        exchange = [*asked, *(step for step in last if step is not request)]
        wanted = count.steps(squeeze(exchange, min(_LEAST_EXCHANGE, shares.room // 3), EVERYTHING))
        self._room = shares.room - (
            max(wanted, self._least) if wanted <= shares.room // 2 else self._least
        )

    def settle(self, intact: Collection[int], recent: Sequence[Step]) -> int:
        """Choose the pins, and give the tokens that the compaction message needs at the least."""
        reading = self._reading
        settings = reading.engine.settings
        rules = needing_pins(reading, intact)
        self.pinned, self.evicted = make_room(
            rules,
            budget=settings.tokens,
            room=self._room,
            count=reading.engine.count,
            header_size=lambda some: header_size(reading, some),
        )
        if settings.on_overflow == "raise" and self.evicted:
            size = header_size(reading, rules)
            self._refuse("the rules, which get half the budget at most", size)
        # Some user message has to open the conversation.
        opens = bool(recent) and recent[0].role == "user"
        return header_size(reading, self.pinned) or self._notice * (not opens)

    def _refuse(self, part: str, tokens: int) -> None:
        needs = {**self._needs, part: tokens, "the newest request": self._least}
        raise BudgetTooSmall(self._reading.engine.settings.tokens, needs)
