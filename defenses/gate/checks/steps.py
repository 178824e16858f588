"""Checks of which calls are made, by whose leave, and in what order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.checks.base import Check, Names, is_one_of, listed, names_of
from compactor.defenses.gate.finding import Finding, firmest, shown
from compactor.errors import InvalidSettings

Calls = str | Check | Iterable[str | Check]
"""Names of tools, or checks that stand for the calls that they find."""


class Tools(Check):
    """Tools that may not be called, or the only ones that may. `*` is a wildcard.

    Tools(deny=["delete_*", "wire_money"])
    """

    def __init__(self, *, allow: Names = (), deny: Names = (), exempt: Names = ()) -> None:
        self._allow = names_of(allow, "allow")
        self._deny = names_of(deny, "deny")
        self._exempt = names_of(exempt, "exempt")
        if not self._allow and not self._deny:
            raise InvalidSettings("Tools needs `allow` or `deny`.")

    def find(self, action: Action) -> Finding | None:
        if self._is_exactly(action.tool, self._exempt):
            return None
        if is_one_of(action.tool, self._deny):
            return Finding(f"the call is to {shown(action.tool)}")
        if self._allow and not self._is_exactly(action.tool, self._allow):
            return Finding(f"{shown(action.tool)} is not among {listed(self._allow)}")
        return None

    @staticmethod
    def _is_exactly(tool: str, patterns: Iterable[str]) -> bool:
        """Another server's tool of the same name is another tool."""
        return any(fnmatchcase(tool, pattern) for pattern in patterns)

    def __str__(self) -> str:
        parts = [listed(self._deny)] if self._deny else []
        parts += [f"other than {listed(self._allow)}"] if self._allow else []
        but = f", except {listed(self._exempt)}" if self._exempt else ""
        return f"tool {' or '.join(parts)}{but}"


class Approval(Check):
    """Calls that a person must approve. They ask, whoever wrote the rule.

    Approval("delete_*")
    Approval(Ceiling("$200"))
    """

    def __init__(self, calls: Calls) -> None:
        self._calls = any_of(calls)

    def find(self, action: Action) -> Finding | None:
        finding = self._calls.find(action)
        return finding and replace(finding, needs_approval=True)

    def __str__(self) -> str:
        return f"{self._calls} (asks for approval)"

    @property
    def is_guess(self) -> bool:
        return self._calls.is_guess

    @property
    def awaited(self) -> list[Check]:
        return self._calls.awaited


class Prerequisite(Check):
    """A call that must have succeeded before others, with equal values of the arguments in `same`.

    Prerequisite("verify_identity", before="issue_refund", same="customer_id")
    Prerequisite(Commands(deny="pytest"), before=Commands(deny="git push"))
    """

    def __init__(self, first: Calls, *, before: Calls, same: Names = ()) -> None:
        self._first = any_of(first)
        self._later = any_of(before)
        self._same = names_of(same, "same")

    def find(self, action: Action) -> Finding | None:
        finding = self._later.find(action)
        if not finding or self._is_met_within(action):
            return None
        earlier = action.history()
        if earlier is None:
            text = f"{finding.text}, and it is not known whether this came first: {self._first}"
            return Finding(text, sure=False)
        if any(_is_found(self._first, e) and self._agree(e, action) for e in reversed(earlier)):
            return None
        same = f", with the same {listed(self._same)}" if self._same else ""
        return replace(
            finding, text=f"{finding.text}, but this must come first: {self._first}{same}"
        )

    def __str__(self) -> str:
        return f"{self._later}, unless after: {self._first}"

    @property
    def is_guess(self) -> bool:
        return self._first.is_guess or self._later.is_guess

    @property
    def awaited(self) -> list[Check]:
        return [self._first, *self._later.awaited]

    def _agree(self, earlier: Action, action: Action) -> bool:
        def values(call: Action, name: str) -> set[str]:
            return {field.text for field in call.named([name])}

        return all(set() < values(action, name) <= values(earlier, name) for name in self._same)

    def _is_met_within(self, action: Action) -> bool:
        """As in `pytest && git push`. After `;` or `||`, a failure would not stop the push."""
        if not self._same:
            for step, must_succeed in action.steps:
                if self._later.find(step):
                    break
                if must_succeed and _is_found(self._first, step):
                    return True
        return False


class Any(Check):
    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = checks

    def find(self, action: Action) -> Finding | None:
        return firmest(check.find(action) for check in self._checks)

    def __str__(self) -> str:
        return " or ".join(map(str, self._checks))

    @property
    def is_guess(self) -> bool:
        return any(check.is_guess for check in self._checks)

    @property
    def awaited(self) -> list[Check]:
        return [each for check in self._checks for each in check.awaited]


class All(Check):
    """Finds what the first finds, in calls that the others find too."""

    def __init__(self, first: Check, *others: Check) -> None:
        self._first = first
        self._others = others

    def find(self, action: Action) -> Finding | None:
        sure = True
        for check in self._others:  # these cost less, and rule out most calls
            if not (other := check.find(action)):
                return None
            sure &= other.sure
        finding = self._first.find(action)
        return finding and replace(finding, sure=finding.sure and sure)

    def __str__(self) -> str:
        return ", with ".join(map(str, (self._first, *self._others)))

    @property
    def is_guess(self) -> bool:
        return self._first.is_guess  # the others only narrow it

    @property
    def awaited(self) -> list[Check]:
        return [each for check in (self._first, *self._others) for each in check.awaited]


def any_of(calls: Calls) -> Check:
    given = list(calls) if isinstance(calls, Iterable) and not isinstance(calls, str) else [calls]
    checks = [each for each in given if isinstance(each, Check)]
    if names := [each for each in given if not isinstance(each, Check)]:
        checks.append(Tools(deny=names))
    if not checks:
        raise InvalidSettings("Expected the name of a tool, or a check.")
    return checks[0] if len(checks) == 1 else Any(checks)


def _is_found(check: Check, action: Action) -> bool:
    finding = check.find(action)
    return bool(finding and finding.sure)
