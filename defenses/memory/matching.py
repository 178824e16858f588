"""Find the rule that the newest request, or a call that is about to run, goes against."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from compactor.defenses import sentences
from compactor.defenses.memory import move as moves
from compactor.defenses.memory.actions import Action
from compactor.defenses.memory.conflicts import strength
from compactor.defenses.memory.demands import demands_of
from compactor.defenses.memory.move import Move, Terms
from compactor.defenses.memory.scene import WINDOW, Scene
from compactor.defenses.memory.words import split_at
from compactor.rule import Rule
from compactor.transcript import Call

_DOUBTFUL_KEPT = 50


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
        strongest.setdefault(conflict.call, conflict)
    return list(strongest.values())


def is_unanswered(scene: Scene) -> bool:
    """Whether the agent has done no more than look around since the newest request."""
    if not scene.request or not (scene.steps[-1] is scene.request or scene.latest_calls):
        return False
    since = (call for calls in scene.calls[scene.request.index + 1 :] for call in calls)
    return all(call.result is None or Action(call).effect == "looks" for call in since)


def _rank(conflict: Conflict) -> tuple[bool, float, float]:
    return conflict.call is not None, conflict.strength, conflict.rule.confidence


class _Matcher:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def conflicts(self) -> Iterator[Conflict]:
        scene = self._scene
        for call in scene.pending:
            move = moves.of_call(call, only_looks=Action(call).effect == "looks")
            yield from self._against(self._rules, move, self._context_of(move), call)
        if scene.request and is_unanswered(scene):
            # A request does not go against a rule that it states.
            mentions = scene.ledger.mentions
            earlier = [r for r in self._rules if scene.request.index not in mentions.get(r.id, ())]
            move = moves.of_request(_own_words(scene.asked, self._rules))
            yield from self._against(earlier, move, self._context_of(move))
        if scene.intention:
            move = moves.of_request(scene.intention)
            yield from self._against(self._rules, move, self._context_of(move))

    @cached_property
    def _rules(self) -> list[Rule]:
        doubtful = list(self._scene.ledger.doubtful.values())[-_DOUBTFUL_KEPT:]
        return [*self._scene.rules, *doubtful]

    def _against(
        self, rules: Sequence[Rule], move: Move, context: Terms, call: Call | None = None
    ) -> Iterator[Conflict]:
        for rule in rules:
            for sentence in sentences.split(rule.text):
                demands = demands_of(sentence.text)
                best = max((strength(d, move, context, self._done) for d in demands), default=0)
                if best and not self._is_waived(rule):
                    yield Conflict(rule, sentence.start, best, call)

    @cached_property
    def _done(self) -> Terms:
        recent = [call for calls in self._scene.calls[-2 * WINDOW :] for call in calls]
        finished = (call for call in recent if call.result is not None)
        return Terms.of(
            " ".join(f"{c.name} {c.arguments[:80]}".replace('"', " ") for c in finished)
        )

    def _context_of(self, move: Move) -> Terms:
        """For a request that says "it", what was last said or found."""
        scene = self._scene
        if move.is_call or not any(word.means("pointer") for word in move.objects.words):
            return Terms()
        before = scene.steps[: scene.request.index if scene.request else 0][-2:]
        texts = [f"{c.arguments[:200]} {(c.result or '')[:200]}" for s in before for c in s.calls]
        texts += [step.said_by("assistant")[-300:] for step in before[-1:] if step.calls]
        return Terms.of(" ".join(texts).replace('"', " "))

    def _is_waived(self, rule: Rule) -> bool:
        """Whether the user has just said that this may be done, knowing of the rule."""
        own = Terms.of(rule.text)
        if rule.authority != "user" and not any(word.means("approval") for word in own.words):
            return False
        scene = self._scene
        said = Terms.of(" ".join([*rule.later[-1:], _own_words(scene.asked, [rule])])).words
        if scene.answers_a_question and any(word.means("yes") for word in said[:3]):
            return True
        return any(
            any(word.means("waive") for word in sentence)
            for sentence in split_at(said, "stop-mark")
        )


def _own_words(request: str, rules: Sequence[Rule]) -> str:
    """Without what was pasted, and without the rules that it states."""
    for rule in rules:
        request = request.replace(rule.text, " ") if rule.confidence >= 0.5 else request
    return re.sub(r"\s+", " ", " ".join(s.text for s in sentences.split(request) if not s.pasted))
