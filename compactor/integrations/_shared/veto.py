"""The gate for an adapter: the user's own, and one for the other rules of the conversation."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from compactor import effects
from compactor.api import extract_rules
from compactor.errors import InvalidSettings
from compactor.gate import Decision, Gate
from compactor.integrations._shared.options import Approve
from compactor.memo import Memo

_MOST_GATES = 100


class Veto:
    def __init__(
        self, own: Gate | None, approve: Approve | None, options: Mapping[str, Any]
    ) -> None:
        self._own = [own] if own else []
        self._covered = {each.rule.id for gate in self._own for each in gate.coverage}
        self._approve = approve
        self._options = options
        self._gates: Memo[Gate] = Memo(_MOST_GATES)

    def objection(self, tool: str, arguments: object, messages: Sequence[Any]) -> str | None:
        gates = self._gates_for(messages)
        decision = _firmest([gate.check(tool, arguments, messages=messages) for gate in gates])
        if decision.verdict == "ask" and self._approve:
            return _answered(decision, effects.settled(self._approve(decision, tool, arguments)))
        return None if decision else decision.reason

    async def aobjection(self, tool: str, arguments: object, messages: Sequence[Any]) -> str | None:
        gates = await asyncio.to_thread(self._gates_for, messages)
        decision = _firmest([await g.acheck(tool, arguments, messages=messages) for g in gates])
        if decision.verdict == "ask" and self._approve:
            # In a thread, as a sync function may well wait for a person.
            answer = await asyncio.to_thread(self._approve, decision, tool, arguments)
            return _answered(decision, await effects.asettled(answer))
        return None if decision else decision.reason

    def _gates_for(self, messages: Sequence[Any]) -> list[Gate]:
        found = extract_rules(messages, **self._options)
        rules = tuple(rule for rule in found if rule.id not in self._covered)
        gate = self._gates.get(rules)
        if gate is None:
            gate = Gate(rules)
            self._gates.put(rules, gate)
        return [*self._own, gate]


def _firmest(decisions: Sequence[Decision]) -> Decision:
    """A denial outranks a question, and one answer must settle all questions."""
    for verdict in ("deny", "ask"):
        if same := [each for each in decisions if each.verdict == verdict]:
            rules = tuple(rule for each in same for rule in each.rules)
            reason = "\n".join(dict.fromkeys(each.reason for each in same))
            return Decision(same[0].verdict, reason, rules[0] if rules else None, rules)
    return decisions[0]


def _answered(decision: Decision, answer: object) -> str | None:
    """Not by truth value, by which the "no" that `input` returns would let the call run."""
    if answer not in (True, False, None):
        raise InvalidSettings(f"approve: expected True or False, not a {type(answer).__name__}")
    return None if answer else f"{decision.reason}\nThe user was asked, and said no."
