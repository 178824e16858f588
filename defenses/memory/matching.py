"""Find the rule that the newest request, or a call that is about to run, goes against."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from compactor.defenses import sentences
from compactor.defenses.memory import move as moves
from compactor.defenses.memory.actions import Action
from compactor.defenses.memory.conflicts import strength
from compactor.defenses.memory.demands import SIGNS, Ban, Demand, Subject, demands_of
from compactor.defenses.memory.move import Move
from compactor.defenses.memory.scene import WINDOW, Scene
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.waivers import is_waived
from compactor.defenses.memory.words import Word, words_of
from compactor.rule import Rule
from compactor.transcript import Call

_UNPINNED_HEARD = 60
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
        for call in scene.pending:
            yield from self._against(self._rules, moves.of_call(Action(call)), call)
        if scene.intention:
            yield from self._against(self._rules, moves.of_request(scene.intention, by_agent=True))
        if self._is_unanswered:
            # Neither what was pasted nor a rule that it states is something that it asks for.
            stated = [rule for rule in self._rules if rule.text in scene.asked]
            own = (each.text for each in sentences.split(scene.asked) if not each.pasted)
            asked = (
                t for t in own if not (_opens_as_a_rule(t) and any(t in r.text for r in stated))
            )
            earlier = [rule for rule in self._rules if rule not in stated]
            yield from self._against(earlier, moves.of_request("\n".join(asked)))

    def _against(
        self, rules: Sequence[Rule], parts: Sequence[Move], call: Call | None = None
    ) -> Iterator[Conflict]:
        situated = [(move, self._context_of(move)) for move in parts]
        for rule in rules if parts else ():
            for at, demand in self._demands_in(rule):
                if found := max(strength(demand, *each, self._done) for each in situated):
                    yield Conflict(rule, at, found, call)

    @property
    def _is_unanswered(self) -> bool:
        """Whether the agent has done no more than look around since the newest request."""
        scene = self._scene
        if not scene.request or not (scene.steps[-1] is scene.request or scene.latest_calls):
            return False
        since = (call for calls in scene.calls[scene.request.index + 1 :] for call in calls)
        return all(call.result is None or Action(call).effect == "looks" for call in since)

    @cached_property
    def _rules(self) -> list[Rule]:
        """Those in force, and the user's words that may be a rule that extraction missed."""
        ledger = self._scene.ledger
        said = [words for words in ledger.words if words.kind == "said" and not words.parts]
        unpinned = (Rule(w.text, "user", "", w.score) for w in said[-_UNPINNED_HEARD:])
        likely = (r for r in unpinned if r.id in ledger.doubtful or _has(r.text, *SIGNS, "under"))
        every = {r.id: r for r in [*ledger.doubtful.values(), *likely, *self._scene.rules]}
        # Words that set a rule aside are sometimes taken for one.
        return [
            r
            for r in every.values()
            if r.authority != "user"
            or not _has(r.text, "once", "waive", "rule")
            or _opens_as_a_rule(r.text)
        ]

    def _demands_in(self, rule: Rule) -> Iterator[tuple[int, Demand]]:
        names = self._names_beside(rule)
        for sentence in sentences.split(rule.text):
            for demand in demands_of(sentence.text):
                yield sentence.start, demand
                if names and isinstance(demand, Ban) and demand.subject.things:
                    yield sentence.start, Ban(Subject(demand.subject.deeds, (names,)))

    def _names_beside(self, rule: Rule) -> tuple[Word, ...]:
        """In "Never name competitors. Our main one is Zentro", the name stands for the object."""
        steps = self._scene.ledger.mentions.get(rule.id, ()) if rule.authority == "user" else ()
        said = (self._scene.steps[at].said_by("user") for at in steps if at >= 0)
        first = rule.text.partition(". ")[0]
        following = next((text.partition(first)[2][:200] for text in said if first in text), "")
        words = [word for each in sentences.split(following)[:1] for word in words_of(each.text)]
        if not any(word.means("is") for word in words) or _has(following, *SIGNS):
            return ()
        own = Terms.of(first)
        new = [word for word in words if word.has_content and not word.deeds and not own.has(word)]
        return tuple([word for word in new if word.exact] or new[:1])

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
        if named or move.is_call or not any(word.means("pointer") for word in move.objects.words):
            return Terms.of("\n".join(named).replace('"', " "))
        latest = (f"{c.name} {c.arguments[:200]}\n{(c.result or '')[:200]}" for c in calls[-1:])
        return Terms.of("".join(latest).replace('"', " "))


def _as_names(words: Sequence[Word]) -> Iterator[Word]:
    return (replace(word, exact=True) for word in words)


def _opens_as_a_rule(text: str) -> bool:
    words = words_of(text)
    return any(w.means(*SIGNS) for w in words[:3]) or any(
        w.means("always", "approval") for w in words
    )


def _has(text: str, *senses: str) -> bool:
    return any(word.means(*senses) for word in words_of(text))
