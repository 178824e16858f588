"""Put a waiting call to the gate's checks, which parse what the words can only suggest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from compactor.calls import has_failed
from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Malformed, TooLarge
from compactor.defenses.gate.guard import Guard
from compactor.defenses.memory.scene import Scene
from compactor.rule import Rule
from compactor.transcript import Call


def checked(call: Call, rules: Sequence[str], scene: Scene) -> Iterator[tuple[str, str]]:
    """Each rule that the checks can settle, with what the call does against it, if anything."""
    guards = [guard for text in rules if (guard := Guard.of(Rule(text, "user", ""), ())).checks]
    languages = tuple(sorted({guard.language for guard in guards} - {"en"}))

    @cache
    def history() -> list[Action]:
        actions = []
        for each in (each for calls in scene.calls for each in calls):
            with suppress(Malformed, TooLarge):
                if each.result is not None and not has_failed(each):
                    actions.append(Action(each.name, each.arguments, "", languages))
        return actions

    with suppress(Malformed, TooLarge):
        action = Action(call.name, call.arguments if guards else None, "", languages, history)
        for guard in guards:
            objection = guard.objection_to(action)
            if objection and objection.finding.sure:
                yield guard.rule.text, objection.finding.text
            elif not objection and guard.is_whole:
                yield guard.rule.text, ""
