"""The gate, which checks a tool call against the rules before it runs.

A hook builds one in a new process for every call, so what only a model or a history needs is
imported where it is used.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Malformed, TooLarge
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.guard import Decision, Guard, Objection, decide
from compactor.errors import InvalidSettings
from compactor.rule import Rule, rule_id

if TYPE_CHECKING:
    from compactor.effects import Work
    from compactor.engine import Engine
    from compactor.models import Model
    from compactor.settings import ModelFunction

__all__ = ["Coverage", "Decision", "Gate"]

_Checks: TypeAlias = Check | Sequence[Check]
_Rules: TypeAlias = (
    str | Rule | Iterable[str | Rule | Guard | tuple[str | Rule, _Checks]] | Mapping[Any, _Checks]
)


@dataclass(frozen=True, slots=True)
class Coverage:
    """How a gate holds one rule."""

    rule: Rule
    checks: tuple[str, ...]
    """The calls that each of its checks stops, in words."""
    by: Literal["typed", "inferred", "model"] | None
    """None if the rule is not enforced."""
    partial: bool
    """The inferred checks may miss some of what it says. A model, if there is one, judges that."""


class Gate:
    """Answers allow, ask or deny for a tool call. It catches mistakes, and is no sandbox.

        gate = Gate(["Never push to main.", ("No big refunds.", checks.Ceiling("$200"))])
        gate.check("bash", {"command": "git push origin main"}).verdict  # "deny"

    It keeps no record of calls, so threads and conversations can share one.
    """

    def __init__(
        self,
        rules: _Rules,
        *,
        on_user_rule: Literal["ask", "deny"] = "ask",
        model: "str | Model | ModelFunction | None" = None,
        base_url: str | None = None,
        timeout: float | None = 30,
    ) -> None:
        if on_user_rule not in ("ask", "deny"):
            raise InvalidSettings(f'on_user_rule: expected "ask" or "deny", not {on_user_rule!r}')
        self._on_user_rule = on_user_rule
        self._guards = tuple(_guards_of(rules))
        self._languages = tuple(sorted({guard.language for guard in self._guards} - {"en"}))
        self._timeout = timeout
        self._engine: Engine | None = None
        if model is not None or base_url is not None:
            self._engine = _engine_of({"model": model, "base_url": base_url, "timeout": timeout})

    @property
    def coverage(self) -> list[Coverage]:
        """Each rule, with how it is enforced."""
        return [self._coverage_of(guard) for guard in self._guards]

    @property
    def unenforced(self) -> list[Rule]:
        """The rules with no check and no model to judge them. At most, a backstop asks."""
        return [each.rule for each in self.coverage if each.by is None]

    def check(
        self,
        tool_name: str,
        arguments: object = None,
        *,
        messages: Iterable[Any] | None = None,
        earlier: Iterable[tuple[str, object]] | None = None,
        approved: str | Rule | Iterable[str | Rule] = (),
        cwd: str | os.PathLike[str] | None = None,
    ) -> Decision:
        """Decide on a call, whose `arguments` are a dict, a JSON string or plain text.

        What has happened so far comes from `messages`, the conversation, or from `earlier`, the
        name and arguments of each call that succeeded. `approved` names the rules under which a
        person has agreed to this call: they no longer ask, though they may still deny. `cwd` is
        where relative paths start.
        """
        outcome = self._examine(tool_name, arguments, messages, earlier, approved, cwd)
        if isinstance(outcome, Decision):
            return outcome
        from compactor import effects

        return effects.run(outcome, self._timeout)

    async def acheck(
        self,
        tool_name: str,
        arguments: object = None,
        *,
        messages: Iterable[Any] | None = None,
        earlier: Iterable[tuple[str, object]] | None = None,
        approved: str | Rule | Iterable[str | Rule] = (),
        cwd: str | os.PathLike[str] | None = None,
    ) -> Decision:
        """`check`, without blocking the event loop while the model judges."""
        outcome = self._examine(tool_name, arguments, messages, earlier, approved, cwd)
        if isinstance(outcome, Decision):
            return outcome
        from compactor import effects

        return await effects.arun(outcome, self._timeout)

    def _examine(
        self,
        tool_name: str,
        arguments: object,
        messages: Iterable[Any] | None,
        earlier: Iterable[tuple[str, object]] | None,
        approved: str | Rule | Iterable[str | Rule],
        cwd: str | os.PathLike[str] | None,
    ) -> "Decision | Work[Decision]":
        """The decision, or the work that gives it where the model must be asked."""
        if not isinstance(tool_name, str):
            raise InvalidSettings(f"tool_name: expected a string, not {type(tool_name).__name__}")
        if not isinstance(cwd, str | os.PathLike | None):
            raise InvalidSettings(f"cwd: expected a path, not {type(cwd).__name__}")
        folder, waived = os.fspath(cwd or ""), _ids_of(approved)

        @cache
        def history() -> list[Action] | None:
            if messages is None and earlier is None:
                return None
            return list(self._actions([*_calls_in(messages or ()), *_pairs(earlier or ())], folder))

        try:
            action = Action(
                tool_name, arguments if self._guards else None, folder, self._languages, history
            )
        except TooLarge as error:
            return Decision("deny", f"The arguments {error}. Make the call smaller.")
        except Malformed as error:
            # A tool that is forbidden is so whatever its arguments are.
            by_name = self._objections_to(Action(tool_name, None, folder, self._languages, history))
            decision = decide(by_name, self._on_user_rule, waived)
            unread = f"The arguments {error}, so they cannot be checked. Send them again."
            return decision if decision.verdict == "deny" else Decision("ask", unread)

        objections = self._objections_to(action)
        decision = decide(objections, self._on_user_rule, waived)
        settled = {each.rule for each in objections}
        open_rules = [g.rule for g in self._guards if not g.is_whole and g.rule not in settled]
        if not self._engine or not open_rules or decision.verdict == "deny":
            return decision
        return self._judged(self._engine, open_rules, action, objections, waived)

    def _objections_to(self, action: Action) -> list[Objection]:
        return [each for guard in self._guards if (each := guard.objection_to(action))]

    def _judged(
        self,
        engine: "Engine",
        rules: list[Rule],
        action: Action,
        objections: list[Objection],
        waived: set[str],
    ) -> "Work[Decision]":
        from compactor.defenses.gate.judge import judge

        judged = yield from engine.consult(judge(rules, action))
        return decide([*objections, *judged], self._on_user_rule, waived)

    def _actions(self, calls: Iterable[tuple[str, object]], folder: str) -> Iterator[Action]:
        for name, arguments in calls:
            with suppress(Malformed, TooLarge):  # such a call fulfils nothing
                yield Action(name, arguments, folder, self._languages)

    def _coverage_of(self, guard: Guard) -> Coverage:
        if not guard.checks:
            return Coverage(guard.rule, (), "model" if self._engine else None, partial=False)
        by: Literal["typed", "inferred"] = "typed" if guard.is_typed else "inferred"
        return Coverage(guard.rule, tuple(map(str, guard.checks)), by, partial=not guard.is_whole)


def _guards_of(rules: _Rules) -> Iterator[Guard]:
    entries: Iterable[object]
    if isinstance(rules, Mapping):
        entries = rules.items()
    elif isinstance(rules, tuple) and any(isinstance(each, Check) for each in rules):
        entries = [rules]
    else:
        entries = rules if isinstance(rules, Iterable) and not isinstance(rules, str) else [rules]
    for entry in entries:
        if isinstance(entry, Guard):  # inferred in an earlier process
            yield entry
            continue
        rule, *attached = entry if isinstance(entry, tuple) and len(entry) > 1 else (entry,)
        checks = [
            c for each in attached for c in (each if isinstance(each, list | tuple) else [each])
        ]
        if isinstance(rule, str) and rule.strip():
            rule = Rule(rule, "operator", "rules")
        if not isinstance(rule, Rule) or not all(isinstance(check, Check) for check in checks):
            raise InvalidSettings(
                "rules: each must be a text that is not blank, a Rule, or a pair of one of these "
                "and its checks, such as ('No refunds.', checks.Tools(deny='refund'))"
            )
        yield Guard.of(rule, checks)


def _engine_of(options: Mapping[str, object]) -> "Engine":
    from compactor.engine import Engine
    from compactor.settings import Settings

    # An exact count is not worth a download before a tool call.
    return Engine(Settings.without_budget({**options, "tokenizer": "estimate"}))


def _ids_of(approved: str | Rule | Iterable[str | Rule]) -> set[str]:
    """A rule may be named by itself, its id or its text."""
    several = isinstance(approved, Iterable) and not isinstance(approved, str)
    given = list(approved) if several else [approved]  # type: ignore[arg-type]
    if not all(isinstance(each, str | Rule) for each in given):
        raise InvalidSettings("approved: expected rules, their ids or their texts")
    texts = [each.text if isinstance(each, Rule) else str(each) for each in given]
    return {*texts, *map(rule_id, texts)}


def _pairs(earlier: Iterable[tuple[str, object]]) -> Iterator[tuple[str, object]]:
    for call in earlier:
        if not (isinstance(call, tuple | list) and len(call) == 2 and isinstance(call[0], str)):
            raise InvalidSettings("earlier: expected pairs of a tool's name and its arguments")
        yield call


def _calls_in(messages: Iterable[Any]) -> Iterator[tuple[str, object]]:
    """Those that have a result, and did not fail."""
    if not messages:
        return
    from compactor import calls, formats

    for step in formats.read(messages).steps:
        for call in step.calls:
            if call.result is not None and not calls.has_failed(call):
                yield call.name, call.arguments
