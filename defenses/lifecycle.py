"""What a user's later words do to earlier rules: lift, replace, reinstate, or leave in doubt.

To retire a rule that still holds is the worst error, so every check here can only keep a rule.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from compactor.defenses import linear, reference, sentences
from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.extraction import Finding
from compactor.defenses.linear import Weights
from compactor.defenses.wording import CONTRAST, HEDGE, NAMES_A_RULE, ONE_TIME, PARTIAL
from compactor.rule import Rule

Kind = Literal["lift", "replace", "reinstate", "note"]

AMENDS = 0.3
"""The score from which a sentence is compared with the rules at all."""

_CANDIDATES = 5
_MOST_SENTENCES = 6
_LONGEST_RULE = 600
_NOTE_UNNAMED = 0.85


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    rule: Rule
    by: Finding


def is_one_time_approval(text: str) -> bool:
    return bool(ONE_TIME.search(text[:2000]))


def may_change_rules(turn: Sequence[Finding]) -> bool:
    return any(finding.amends >= AMENDS for finding in turn)


def changes(
    turn: Sequence[Finding],
    live: Sequence[Rule],
    lifted: Sequence[Rule],
    weights: Weights | None = None,
) -> Iterator[Change]:
    weights = weights or linear.shipped()
    speaking = [at for at, finding in enumerate(turn) if finding.amends >= AMENDS]
    for at in sorted(sorted(speaking, key=lambda at: -turn[at].amends)[:_MOST_SENTENCES]):
        finding = turn[at]
        passage = " ".join(each.text for each in turn[max(at - 1, 0) : at + 2])
        if is_one_time_approval(passage):
            continue
        judge = _Judge(finding, passage, weights)
        change = judge.reinstating(lifted, live) or judge.ending(live) or judge.noting(live)
        if change:
            yield change


def lifting_sentences(turn: Sequence[Finding], weights: Weights | None = None) -> list[Change]:
    """For a turn that ended a rule which is no longer known: the sentence that did."""
    finding = max(turn, key=lambda each: each.amends)
    passage = " ".join(each.text for each in turn)
    unknown = Rule("", "user", "")
    return [
        Change(_Judge(finding, passage, weights or linear.shipped()).manner(), unknown, finding)
    ]


class _Judge:
    """Weighs one sentence, in its passage, against rules."""

    def __init__(self, finding: Finding, passage: str, weights: Weights) -> None:
        self._finding = finding
        self._passage = passage
        self._weights = weights

    def reinstating(self, lifted: Sequence[Rule], live: Sequence[Rule]) -> Change | None:
        named = self._named([*live, *lifted])[:1]
        rules = [rule for rule in named if rule in lifted] if named else lifted[-1:]
        for rule in rules:
            if self._logit("reinstates", rule) > (0 if named else 1):
                return Change("reinstate", rule, self._finding)
        return None

    def ending(self, live: Sequence[Rule]) -> Change | None:
        if HEDGE.search(self._passage) or PARTIAL.search(self._passage) or self._is_question():
            return None
        named = self._named(live)
        if not named or self._logit("ends", named[0]) <= 0 or not self._ends_all_of(named[0]):
            return None
        if len(named) > 1 and self._overlap(named[1]).shared >= self._overlap(named[0]).shared:
            return None  # it could mean either
        return Change(self.manner(), named[0], self._finding)

    def noting(self, live: Sequence[Rule]) -> Change | None:
        """Words that may end or narrow a rule are pinned beside it."""
        if self._is_question():
            return None
        rules = self._named(live)[:1]
        if not rules and (
            self._finding.amends >= _NOTE_UNNAMED or NAMES_A_RULE.search(self._passage)
        ):
            rules = [rule for rule in live if rule.authority == "user"][-1:]
        for rule in rules:
            if self._finding.amends >= AMENDS and self._logit("loosens", rule) > 0:
                return Change("note", rule, self._finding)
        return None

    def manner(self) -> Literal["lift", "replace"]:
        return "replace" if self._logit("replaces", Rule("", "user", "")) > 0 else "lift"

    def _named(self, rules: Sequence[Rule]) -> list[Rule]:
        """The rules that the words refer to, the closest first."""
        filler = self._weights.filler
        ranked = []
        for order, rule in enumerate(rules):
            whole = self._overlap(rule)
            if whole.shared:
                near = reference.overlap(rule.text[:_LONGEST_RULE], self._finding.text, filler)
                ranked.append((len(near.shared), len(whole.shared), whole.coverage, order))
        return [rules[each[-1]] for each in sorted(ranked, reverse=True)[:_CANDIDATES]]

    def _ends_all_of(self, rule: Rule) -> bool:
        """Not if the words also repeat the rule, or leave out a second order that it gives."""
        filler = self._weights.filler
        for clause in CONTRAST.split(self._passage):
            clause = clause.strip()  # noqa: PLW2901
            if is_plainly_stated(clause) and _opening(clause) == _opening(rule.text):
                if reference.overlap(rule.text, clause, filler).coverage > 0.75:
                    return False
        orders = [
            s.text for s in sentences.split(rule.text) if s.listed or is_plainly_stated(s.text)
        ]
        return len(orders) < 2 or all(
            reference.overlap(order, self._passage, filler).shared for order in orders
        )

    def _is_question(self) -> bool:
        return self._finding.text.endswith(("?", "？"))

    def _overlap(self, rule: Rule) -> reference.Overlap:
        return reference.overlap(rule.text[:_LONGEST_RULE], self._passage, self._weights.filler)

    def _logit(self, head: str, rule: Rule) -> float:
        vector = reference.vector_of(
            rule.text[:_LONGEST_RULE], self._passage, self._finding.text, self._weights
        )
        return self._weights.heads[head].logit(vector)


def _opening(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())[:1]
