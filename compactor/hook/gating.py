"""Check a tool call against the recorded rules, without inferring their checks each time."""

import shlex
from contextlib import suppress
from dataclasses import replace
from typing import Any

from compactor import __version__
from compactor.defenses.gate import stored
from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Malformed, TooLarge
from compactor.defenses.gate.guard import Decision, Guard
from compactor.gate import Gate
from compactor.hook.calls import ToolCall
from compactor.hook.state import EarlierCall, State
from compactor.redaction import Redactor
from compactor.rule import Rule

_MOST_CALLS = 50
_LONGEST_CALL = 1_000
_STORED = ("checks", "is_whole", "language", "backstops")


def inferred_guards(state: State) -> list[Guard]:
    return [Guard.of(rule, ()) for rule in state.rules]


def with_checks(state: State) -> State:
    """The state, with the checks that this build infers from its rules."""
    by_rule = {
        guard.rule.id: [stored.encode(getattr(guard, part)) for part in _STORED]
        for guard in inferred_guards(state)
    }
    return replace(state, checks={"build": _build(), "rules": by_rule})


def stored_guards(state: State) -> list[Guard] | None:
    """None if the checks are missing, damaged, or those of another build."""
    saved: Any = state.checks
    with suppress(ValueError, TypeError, LookupError, AttributeError, ImportError):
        if saved["build"] == _build():
            return [_guard_of(rule, saved["rules"][rule.id]) for rule in state.rules]
    return None


def decide(call: ToolCall, guards: list[Guard], state: State) -> Decision:
    earlier = [(each.tool, each.arguments) for each in state.calls]
    return Gate(guards).check(call.tool, call.arguments, earlier=earlier, cwd=call.cwd)


def awaited_parts(call: ToolCall, guards: list[Guard], call_id: str) -> list[EarlierCall]:
    """What to remember of a call: nothing, unless a rule wants it to come before another."""
    awaited = [first for g in guards for check in g.checks + g.backstops for first in check.awaited]
    if not awaited:
        return []
    languages = tuple(sorted({guard.language for guard in guards} - {"en"}))
    parts = []
    with suppress(Malformed, TooLarge):  # such a call fulfils nothing
        whole = Action(call.tool, call.arguments, call.cwd, languages)
        for action in [step for step, _ in whole.steps] + [whole]:
            missing = [each for each in awaited if not ((hit := each.find(action)) and hit.sure)]
            if len(missing) < len(awaited):
                parts.append(EarlierCall(call_id, action.tool, _outline_of(action)))
            awaited = missing
    return parts


def with_calls(state: State, parts: list[EarlierCall]) -> State:
    """A repeat takes the place of the earlier call, so that it is the newest run that counts."""
    others = [old for old in state.calls if all(old[1:] != new[1:] for new in parts)]
    return replace(state, calls=tuple([*others, *parts][-_MOST_CALLS:]))


def _outline_of(action: Action) -> dict[str, str]:
    """Its short arguments, with credentials masked. What a file or a message says is left out."""
    if action.tool == "shell" and all(field.name == "argv" for field in action.fields):
        # As one line, since it may take a flag to show that the next word is a secret.
        values = {"command": shlex.join(field.text for field in action.fields)}
    else:
        values = {f.name: f.text for f in action.fields if not f.is_prose and not f.is_secret}
    outline, room = {}, _LONGEST_CALL
    for name, text in values.items():
        masked = Redactor()(text[: _LONGEST_CALL * 4])[: max(room - len(name), 0)]
        if masked:
            outline[name] = masked
            room -= len(name) + len(masked)
    return outline


def _guard_of(rule: Rule, saved: list[Any]) -> Guard:
    parts = dict(zip(_STORED, map(stored.decode, saved), strict=True))
    return Guard(rule, is_typed=False, **parts)


def _build() -> str:
    return f"{__version__}+{stored.build()}"
