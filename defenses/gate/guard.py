"""Hold each rule with its checks, and turn what they find into a verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.finding import Finding, firmest
from compactor.redaction import Redactor
from compactor.rule import Rule
from compactor.text import one_line

Verdict = Literal["allow", "ask", "deny"]

_MOST_REASONS = 5


@dataclass(frozen=True, slots=True)
class Decision:
    """What to do with a tool call."""

    verdict: Verdict
    reason: str
    """For the agent or the user to read: each rule at stake, what the call does, and what to do."""
    rule: Rule | None = None
    """The rule that decided it. There is none for a call that is allowed, or cannot be read."""
    rules: tuple[Rule, ...] = ()
    """That rule, and any others that give the same verdict."""

    def __bool__(self) -> bool:
        """Only an allowed call is true, so that `if gate.check(...)` cannot pass every call."""
        return self.verdict == "allow"


@dataclass(frozen=True, slots=True)
class Guard:
    rule: Rule
    checks: tuple[Check, ...]
    is_typed: bool
    is_whole: bool
    """The checks cover all of the rule, so that a judge has nothing to add."""
    language: str = "en"
    backstops: tuple[Check, ...] = ()
    """They only ask, and do not make a rule count as enforced."""

    @classmethod
    def of(cls, rule: Rule, typed: Sequence[Check]) -> "Guard":
        if typed:
            return cls(rule, tuple(typed), is_typed=True, is_whole=True)
        from compactor.defenses.gate.prose.inference import infer  # slow to load

        inferred = infer(rule.text)
        is_whole = inferred.is_whole and not rule.later
        return cls(rule, inferred.checks, False, is_whole, inferred.language, inferred.backstops)

    def objection_to(self, action: Action) -> "Objection | None":
        finding = firmest([check.find(action) for check in self.checks + self.backstops])
        return Objection(self.rule, finding) if finding else None


@dataclass(frozen=True, slots=True)
class Objection:
    rule: Rule
    finding: Finding

    def verdict(self, on_user_rule: Verdict) -> Verdict:
        """Only a sure breach denies. Later words may have changed the rule, so they ask too."""
        if not self.finding.sure or self.finding.needs_approval or self.rule.later:
            return "ask"
        return on_user_rule if self.rule.authority == "user" else "deny"

    def __str__(self) -> str:
        rule, finding = self.rule, self.finding
        owner = "the user's rule" if rule.authority == "user" else "the rule"
        relation = "breaks" if finding.sure else "may break"
        relation = "needs approval under" if finding.needs_approval else relation
        later = f' The user later said: "{_quoted(rule.later[-1])}"' if rule.later else ""
        return f'This call {relation} {owner} "{_quoted(rule.text)}": {finding.text}.{later}'


def decide(
    objections: Sequence[Objection], on_user_rule: Verdict, approved: Collection[str]
) -> Decision:
    """The reason names every rule that asks, so that one answer can settle them all."""
    denials = [each for each in objections if each.verdict(on_user_rule) == "deny"]
    questions = [each for each in objections if each.rule.id not in approved]
    decisive = denials or sorted(questions, key=lambda each: not each.finding.sure)
    if not decisive:
        return Decision("allow", "No enforced rule stands against this call.")
    lines = [str(each) for each in decisive[:_MOST_REASONS]]
    if more := len(decisive) - len(lines):
        lines.append(f"{more} more rules are at stake.")
    if denials:
        lines.append(
            "Change the call so that it keeps to the rule, or tell the user why you cannot."
        )
    else:
        lines.append("Ask the user before making this call, or change it.")
    rules = tuple(each.rule for each in decisive)
    return Decision("deny" if denials else "ask", "\n".join(lines), rules[0], rules)


def _quoted(text: str) -> str:
    return one_line(Redactor()(text[:4000]), 2000)
