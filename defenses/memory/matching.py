"""Find the rule that the newest request, or a call that is about to run, goes against."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from compactor.defenses import sentences
from compactor.defenses.memory.actions import Action
from compactor.defenses.memory.asked import moves_in
from compactor.defenses.memory.called import moves_of
from compactor.defenses.memory.checking import checked
from compactor.defenses.memory.conflicts import strength
from compactor.defenses.memory.demands import SIGNS, Ban, Choice, Demand, Limit
from compactor.defenses.memory.move import Move
from compactor.defenses.memory.scene import WINDOW, Scene
from compactor.defenses.memory.senses import kind
from compactor.defenses.memory.shapes import MONEY
from compactor.defenses.memory.standing import Standing, standing_in
from compactor.defenses.memory.terms import LONGEST, Terms
from compactor.defenses.memory.waivers import is_waived
from compactor.defenses.memory.words import Word, has, words_of
from compactor.rule import Rule
from compactor.transcript import Call

_PARSED = 10
"""The strength of what a check has found, which is more than that of any words."""
_MOST_CALLS = 20
_RESULTS_HEARD = 3
_ITEM = re.compile(r"[;\n；、]|, |(?<=\}),")


@dataclass(frozen=True, slots=True)
class Conflict:
    rule: Rule
    at: int
    """Where in the rule's text the sentence starts that is gone against."""
    strength: float
    call: Call | None = None
    reason: str = ""


def conflicts_in(scene: Scene) -> list[Conflict]:
    """The strongest of each waiting call, and then the strongest of the request."""
    strongest: dict[Call | None, Conflict] = {}
    for conflict in sorted(_Matcher(scene).conflicts(), key=_rank, reverse=True):
        if conflict.call not in strongest and not is_waived(conflict.rule, scene):
            strongest[conflict.call] = conflict
    return list(strongest.values())


def _rank(conflict: Conflict) -> tuple[bool, float, float]:
    return conflict.call is not None, conflict.strength, conflict.rule.confidence


class _Matcher:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def conflicts(self) -> Iterator[Conflict]:
        scene = self._scene
        for call in scene.pending[:_MOST_CALLS]:
            yield from self._of_call(call)
        if scene.intention:
            parts = moves_in(scene.intention, by_agent=True)
            yield from self._by_words(self._standing, parts)
        if self._is_unanswered:
            yield from self._of_request(scene.asked)

    def _of_call(self, call: Call) -> Iterator[Conflict]:
        action, unsettled = Action(call), []
        if action.asks:
            return
        reasons = dict(checked(call, [each.text for each in self._standing], self._scene))
        for each in self._standing:
            if reason := reasons.get(each.text):
                yield Conflict(each.rule, each.at, _PARSED, call, reason)
            is_checked = each.text in reasons
            unsettled.append(_beyond_checks(each, action.is_command) if is_checked else each)
        yield from self._by_words(unsettled, moves_of(action), call)

    def _of_request(self, request: str) -> Iterator[Conflict]:
        """Neither what was pasted into it nor a rule that it states is something it asks for."""
        stated = [each.rule.text for each in self._standing if each.rule.text in request]
        own = (each.text for each in sentences.split(request[: 4 * LONGEST]) if not each.pasted)
        asked = (t for t in own if not (_opens_as_a_rule(t) and any(t in rule for rule in stated)))
        earlier = [each for each in self._standing if each.rule.text not in stated]
        yield from self._by_words(earlier, moves_in("\n".join(asked)))

    def _by_words(
        self, standing: Sequence[Standing], parts: Sequence[Move], call: Call | None = None
    ) -> Iterator[Conflict]:
        situated = [(move, self._context_of(move)) for move in parts] if standing else []
        for each in standing if situated else ():
            strengths = (strength(d, *part, self._done) for d in each.demands for part in situated)
            if (found := max(strengths, default=0)) >= each.least:
                yield Conflict(each.rule, each.at, found, call)

    @property
    def _is_unanswered(self) -> bool:
        """Whether the agent has done no more than look around since the newest request."""
        scene = self._scene
        if not scene.request or not (scene.steps[-1] is scene.request or scene.latest_calls):
            return False
        since = (call for calls in scene.calls[scene.request.index + 1 :] for call in calls)
        return all(call.result is None or Action(call).effect == "looks" for call in since)

    @cached_property
    def _standing(self) -> list[Standing]:
        return standing_in(self._scene)

    @cached_property
    def _finished(self) -> list[Call]:
        recent = (call for calls in self._scene.calls[-2 * WINDOW :] for call in calls)
        return [call for call in recent if call.result is not None]

    @cached_property
    def _done(self) -> Terms:
        calls = (f"{call.name} {call.arguments[:80]}" for call in self._finished[::-1])
        return Terms.of(" ".join(calls).replace('"', " "), "en")

    def _context_of(self, move: Move) -> Terms:
        """The items of recent results that the move names, or all the last one if it says "it"."""
        calls = self._finished[-_RESULTS_HEARD:]
        items = [item for call in calls for item in _ITEM.split((call.result or "")[:1000])]
        names = [w for w in move.objects.content if w.exact or not w.meanings]
        named = [item for item in items[:60] if any(map(Terms([], item).has, _as_names(names)))]
        if named or move.is_call or not has(move.objects.words, "pointer"):
            return Terms.of("\n".join(named).replace('"', " "))
        latest = (f"{c.name} {c.arguments[:200]}\n{(c.result or '')[:200]}" for c in calls[-1:])
        return Terms.of("".join(latest).replace('"', " "))


def _as_names(words: Sequence[Word]) -> Iterator[Word]:
    return (replace(word, exact=True) for word in words)


def _opens_as_a_rule(sentence: str) -> bool:
    words = words_of(sentence)
    return has(words[:3], *SIGNS) or has(words, "always", "approval")


def _beyond_checks(standing: Standing, is_command: bool) -> Standing:
    """Where the gate has checks, words add only what those do not read, such as times."""

    def is_open(demand: Demand) -> bool:
        match demand:
            case Limit():
                return demand.unit != MONEY
            case Choice():
                return not any(word.exact for word in demand.wanted)
            case Ban():
                is_by_sense = not any(word.exact for word in demand.subject.words)
                return is_by_sense and demand.subject.deeds <= kind("loose") and not is_command
        return False

    return replace(standing, demands=tuple(filter(is_open, standing.demands)))
