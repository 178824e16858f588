"""What is known of one conversation, and its JSON."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from compactor.hook.protocol import HookError
from compactor.rule import Rule

T = TypeVar("T")

VERSION = 1


class Damaged(HookError):
    """A state file cannot be read. One of a newer version is not damaged, and is left alone."""


class EarlierCall(NamedTuple):
    id: str
    tool: str
    arguments: object


@dataclass(frozen=True)
class State:
    session: str
    folder: str
    """Where the conversation was first seen."""
    rules: tuple[Rule, ...] = ()
    lifted: tuple[str, ...] = ()
    """The few rules that the user could reinstate."""
    dropped: int = 0
    """How many rules there was no room for."""
    calls: tuple[EarlierCall, ...] = ()
    """Those that a rule wants before some other call."""
    approved: tuple[str, ...] = ()
    """The codes of the calls that the newest prompt approves."""
    checks: object = None
    """What `gating` has inferred from the rules, or None if that is still to do."""

    def without(self, ids: Collection[str]) -> "State":
        rules = tuple(rule for rule in self.rules if rule.id not in ids)
        return self if rules == self.rules else replace(self, rules=rules, checks=None)

    def to_json(self) -> dict[str, Any]:
        rules = [
            {"text": rule.text, "confidence": round(rule.confidence, 3), "later": rule.later}
            for rule in self.rules
        ]
        calls = [call._asdict() for call in self.calls]
        return {"version": VERSION, **vars(self), "rules": rules, "calls": calls}

    @classmethod
    def from_json(cls, data: bytes, name: str) -> "State":
        try:
            saved = json.loads(data)
            if _of(int, saved["version"]) > VERSION:
                raise HookError(
                    f"{name} has version {saved['version']}, and this release reads version "
                    f"{VERSION}. Upgrade compactor"
                )
            return cls(
                _of(str, saved["session"]),
                _of(str, saved["folder"]),
                tuple(map(_rule_of, _of(list, saved["rules"]))),
                _texts(saved["lifted"]),
                _of(int, saved["dropped"]),
                tuple(
                    EarlierCall(_of(str, call["id"]), _of(str, call["tool"]), call["arguments"])
                    for call in _of(list, saved["calls"])
                ),
                _texts(saved["approved"]),
                saved.get("checks"),
            )
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise Damaged(f"{name} is damaged ({type(error).__name__}: {error})") from None


def by_claim_to_room(rules: Sequence[Rule]) -> list[Rule]:
    """The most confident first, and of near equals the newest."""
    return sorted(rules, key=lambda rule: round(rule.confidence, 1))[::-1]


def _rule_of(saved: Any) -> Rule:
    confidence = float(saved["confidence"])
    return Rule(_of(str, saved["text"]), "user", "prompt", confidence, _texts(saved["later"]))


def _texts(saved: object) -> tuple[str, ...]:
    return tuple(_of(str, each) for each in _of(list, saved))


def _of(kind: type[T], value: object) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value
