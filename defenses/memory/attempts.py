"""What the agent has tried: the calls in the messages, on top of those that were compacted away.

Everything is worked out from the messages each time, so it does not matter how often, or at which
steps, a conversation is observed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from compactor.calls import error_of, output_of
from compactor.defenses.memory.actions import Action, key_of
from compactor.defenses.memory.bank import MOST_ATTEMPTS, Attempt
from compactor.defenses.memory.renewal import Event, is_renewed, is_renewed_in_view
from compactor.defenses.memory.scene import Scene
from compactor.markup import NO_RESULT, NOT_RUN
from compactor.naming import ARROW, describe
from compactor.transcript import Call

_LONGEST_OUTCOME = 160
_SECTION = re.compile(r"^(Failed|Done):\n((?:- .*\n?)+)", re.MULTILINE)


class Attempts:
    def __init__(self, scene: Scene, known: Sequence[Attempt], *, first_step: int = 0) -> None:
        self._scene = scene
        self._known = {attempt.key: attempt for attempt in known}
        self._reads_record = first_step == 0
        self._events = list(_events(scene, first_step))
        self._places: dict[str, list[int]] = defaultdict(list)
        for at, event in enumerate(self._events):
            if isinstance(event, Action):
                self._places[event.key].append(at)

    def of(self, call: Call) -> Attempt | None:
        """How this call has gone so far."""
        action = Action(call)
        return self._in_view(action) if action.key in self._places else self._out_of_view(action)

    def was_repeated(self, call: Call) -> bool:
        """Whether a call that has just run was made before, with no reason to make it again."""
        action = Action(call)
        *earlier, last = self._places.get(action.key) or [0]
        if not earlier:
            before = self._out_of_view(action, until=last)
            return bool(before and not before.stale and before.failed == action.failed)
        previous = self._action_at(earlier[-1])
        between = self._events[earlier[-1] + 1 : last]
        return previous.failed == action.failed and not is_renewed(self._plain(previous), between)

    def same_errors(self, call: Call) -> int:
        """How many calls in a row, up to this one, went to its tool and failed as it did."""
        action = Action(call)
        actions = takewhile(lambda event: isinstance(event, Action), reversed(self._events))
        others = (a for a in actions if isinstance(a, Action) and (a.failed or a.effect != "looks"))
        alike = takewhile(lambda a: a.call.name == call.name and a.went_like(action), others)
        return sum(1 for _ in alike)

    def worth_keeping(self) -> tuple[Attempt, ...]:
        """The newest, oldest first. Failures and deeds outlast mere looking."""
        gone = [a for key, a in self._known.items() if key not in self._places]
        newest = sorted(places[-1] for places in self._places.values())
        candidates: list[Attempt | Action] = [*gone, *map(self._action_at, newest)]

        def worth(at: int) -> tuple[bool, int]:
            each = candidates[at]
            is_recent = at >= len(candidates) - MOST_ATTEMPTS // 4
            return is_recent or each.failed or each.effect in ("commits", "runs"), at

        chosen = sorted(sorted(range(len(candidates)), key=worth)[-MOST_ATTEMPTS:])
        kept = (self._for_the_bank(candidates[at]) for at in chosen)
        return tuple({attempt.key: attempt for attempt in kept}.values())

    def _for_the_bank(self, tried: Attempt | Action) -> Attempt:
        if isinstance(tried, Attempt):
            return tried.but(in_view=0, stale=is_renewed_in_view(tried, self._events))
        return self._in_view(tried).but(key=self._banked_key(tried))

    def _banked_key(self, action: Action) -> str:
        """Even the hash of a password is something to guess at."""
        call = action.call
        return key_of(Call(call.name, self._scene.scrub(call.arguments), None, False, 0))

    def _in_view(self, action: Action) -> Attempt:
        places = self._places[action.key]
        last = self._action_at(places[-1])
        streak = sum(1 for _ in takewhile(last.went_like, map(self._action_at, places[::-1])))
        before = self._out_of_view(action) if streak == len(places) else None
        earlier = before.times if before and before.failed == last.failed else 0
        attempt = self._plain(last)
        stale = is_renewed(attempt, self._events[places[-1] + 1 :])
        return attempt.but(times=earlier + streak, in_view=streak, stale=stale)

    def _out_of_view(self, action: Action, until: int | None = None) -> Attempt | None:
        """What the bank or the record knows of the times that are no longer in the messages."""
        attempt = self._known.get(action.key) or self._known.get(self._banked_key(action))
        shown = len(self._places.get(action.key, ()))
        if attempt and (times := attempt.times - min(attempt.in_view, shown)) > 0:
            attempt = attempt.but(times=times, in_view=0)
        else:
            attempt = self._from_record(action)
        if attempt is None:
            return None
        return attempt.but(stale=is_renewed_in_view(attempt, self._events[:until]))

    def _from_record(self, action: Action) -> Attempt | None:
        """The record names a change to a file by the file alone, which is not enough to go by."""
        if not self._record or action.changed_files:
            return None
        name = self._name(action)
        if name not in self._record or "…" in name:
            return None
        failed, outcome = self._record[name]
        # Its sections do not say which came first.
        may_be_stale = "Files changed:" in self._scene.ledger.earlier.summary
        return Attempt(
            key=action.key,
            action=name,
            effect=action.effect,
            failed=failed,
            outcome=self._scene.hearsay(outcome, _LONGEST_OUTCOME, is_error=failed),
            stale=may_be_stale and action.effect in ("checks", "changes"),
        )

    @cached_property
    def _record(self) -> dict[str, tuple[bool, str]]:
        summary = self._scene.ledger.earlier.summary if self._reads_record else ""
        return {
            name: (section == "Failed", outcome)
            for section, lines in _SECTION.findall(summary)
            for name, _, outcome in (line[2:].partition(ARROW) for line in lines.splitlines())
            if outcome != "no result"
        }

    def _plain(self, action: Action) -> Attempt:
        """One call by itself. A long result is left out, since its start says little."""
        outcome = error_of(action.call) if action.failed else output_of(action.call).strip()
        is_telling = action.failed or len(outcome) <= _LONGEST_OUTCOME
        return Attempt(
            key=action.key,
            action=self._name(action),
            effect=action.effect,
            failed=action.failed,
            outcome=self._scene.hearsay(outcome, _LONGEST_OUTCOME, is_error=action.failed)
            if is_telling
            else "",
        )

    def _name(self, action: Action) -> str:
        return self._scene.excerpt(describe(action.call, self._scene.scrub), 200)

    def _action_at(self, place: int) -> Action:
        event = self._events[place]
        assert isinstance(event, Action)
        return event


def _events(scene: Scene, first_step: int) -> Iterator[Event]:
    for step, calls in zip(scene.steps[first_step:], scene.calls[first_step:], strict=True):
        yield from (Action(c) for c in calls if c.result not in (None, NO_RESULT, NOT_RUN))
        if said := step.said_by("user"):
            yield said
