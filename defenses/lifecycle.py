"""What a user's later words do to earlier rules: lift, replace, reinstate, or leave in doubt.

To retire a rule that still holds is the worst error. So a set phrase must say that it ends, the
words must name all of it and nothing else, nothing may qualify them, and a classifier must agree.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from compactor.defenses import ending, linear, wording
from compactor.defenses.extraction import Finding
from compactor.defenses.linear import Weights
from compactor.defenses.reference import Reference, stems_of
from compactor.rule import Rule

Kind = Literal["lift", "replace", "reinstate", "note"]

AMENDS = 0.02
"""The score from which a sentence is compared with the rules at all."""

_LIKELY_AMENDS = 0.1
_SURELY_AMENDS = 0.95
_NOTES_FROM = -2.2
_REINSTATES_FROM = -1.0
_MOST_SENTENCES = 6
_MOST_NOTES = 20


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    rule: Rule
    by: Finding


def one_time_approvals(turn: Sequence[Finding]) -> list[Finding]:
    """The sentences of a turn that allow something once, with those that say "once"."""
    texts = [wording.plain(finding.text) for finding in turn]
    if not any(map(wording.ONE_TIME.search, texts)):
        return []
    allowing = [wording.APPROVES.search(text) or wording.PERMITS.search(text) for text in texts]
    if not any(allowing):
        return []
    once = (wording.ONE_TIME.search(text) for text in texts)
    return [
        f for f, *signs in zip(turn, allowing, once, strict=True) if any(signs) or len(turn) < 3
    ]


def may_change_rules(turn: Sequence[Finding]) -> bool:
    return any(finding.amends >= AMENDS for finding in turn)


def changes(
    turn: Sequence[Finding],
    live: Sequence[Rule],
    lifted: Sequence[Rule],
    doubtful: Collection[str] = (),
    weights: Weights | None = None,
) -> Iterator[Change]:
    """The `doubtful` ids among `live` are weighed only if no pinned rule ends."""
    weights = weights or linear.shipped()
    if any(_only_sets_a_term(finding.text, weights) for finding in turn):
        return
    pinned = [rule for rule in live if rule.id not in doubtful]
    speaking = [at for at, finding in enumerate(turn) if finding.amends >= AMENDS]
    settled: set[str] = set()
    for at in sorted(speaking, key=lambda at: -turn[at].amends)[:_MOST_SENTENCES]:
        passage = " ".join(each.text for each in turn[max(at - 1, 0) : at + 2])
        words = _Words(turn[at], passage, weights)
        found = words.changes(pinned, lifted)
        if doubtful and all(change.kind == "note" for change in found):
            others = words.changes(live, ())
            found = [c for c in others if c.kind != "note" and c.rule.id in doubtful] or found
        yield from (change for change in found if change.rule.id not in settled)
        settled.update(change.rule.id for change in found)


def _only_sets_a_term(sentence: str, weights: Weights) -> bool:
    """A sentence such as "This is just for today.", which limits the rest of its turn."""
    rest, found = wording.ONE_TIME.subn(" ", wording.plain(sentence))
    return bool(found) and len(stems_of(rest, weights.filler)) < 2


class _Words:
    """One sentence, read with its neighbours."""

    def __init__(self, finding: Finding, passage: str, weights: Weights) -> None:
        self._finding = finding
        self._sentence = wording.plain(finding.text)
        self._passage = passage
        self._weights = weights
        self._names_a_rule = bool(wording.NAMES_A_RULE.search(self._sentence))

    def changes(self, live: Sequence[Rule], lifted: Sequence[Rule]) -> list[Change]:
        asks = self._sentence.endswith(("?", "？"))
        is_polite = self._names_a_rule and re.match(r"(?:can|could|would) you", self._sentence)
        if wording.ONE_TIME.search(self._sentence) or (asks and not is_polite):
            return []
        named = self._named([*lifted, *live])
        if not named:
            return self._unnamed(live, lifted)

        closest = named[0][1].shared
        for old, its in named:
            if old not in live and its.shared >= closest and self._reinstates(its):
                # A rule that had replaced it is now in doubt.
                successors = [r for r, other in named if r in live and other.shared >= its.shared]
                return [
                    self._change("reinstate", old),
                    *(self._change("note", r) for r in successors),
                ]
        if named[0][0] not in live:
            return []

        (rule, reference), *others = (each for each in named if each[0] in live)
        if asks:
            return [self._change("note", rule)] if wording.REVOKES.search(self._sentence) else []
        could_mean_another = any(its.shared >= closest for _, its in others)
        kind = None if could_mean_another else ending.verdict(reference)
        # "Forget the emoji rule and the French rule" speaks of two.
        also = [(r, its) for r, its in others if self._names_a_rule and not its.shared & closest]
        unclear = also[:2] if kind else [(rule, reference), *also[:2]]
        notes = [self._change("note", each) for each, its in unclear if self._loosens(its)]
        return [self._change(kind, rule), *notes] if kind else notes

    def _unnamed(self, live: Sequence[Rule], lifted: Sequence[Rule]) -> list[Change]:
        """Words such as "Forget that rule" can be about the newest, or about all."""
        points = self._names_a_rule or wording.TAKES_BACK.search(self._sentence)
        lasts = wording.FOR_GOOD.search(self._sentence) or wording.RELEASES.search(self._sentence)
        if not points and not (lasts and self._finding.amends > _SURELY_AMENDS):
            return []
        if lifted and wording.RESTORES.search(self._sentence):
            reference = Reference(lifted[-1].text, self._passage, self._weights)
            return [self._change("reinstate", lifted[-1])] if self._reinstates(reference) else []
        rules = [rule for rule in live if rule.authority == "user"]
        if re.search(r"\d", self._sentence):
            rules = [rule for rule in rules if re.search(r"\d", rule.text)]
        rules = rules[-_MOST_NOTES:] if wording.ALL_OF_THEM.search(self._sentence) else rules[-1:]
        if rules and self._loosens(Reference(rules[-1].text, self._passage, self._weights)):
            return [self._change("note", rule) for rule in rules]
        return []

    def _named(self, rules: Sequence[Rule]) -> list[tuple[Rule, Reference]]:
        """The rules that the words refer to: the closest first, and of equals the newest."""
        ranked = []
        for order, rule in enumerate(rules):
            if (whole := Reference(rule.text, self._passage, self._weights)).shared:
                near = Reference(rule.text, self._finding.text, self._weights)
                rank = (len(near.shared), len(whole.shared), whole.coverage, order)
                ranked.append((rank, rule, whole))
        ranked.sort(key=lambda each: each[0], reverse=True)
        return [(rule, whole) for _, rule, whole in ranked]

    def _reinstates(self, reference: Reference) -> bool:
        # After a ban on emojis, "bring back the emojis" means the opposite of "the ban is back".
        forbids = wording.FORBIDS.search(wording.plain(reference.rule))
        repeats = wording.FORBIDS.search(reference.passage) or wording.STOPS.match(self._sentence)
        if forbids and not (wording.NAMES_A_RULE.search(reference.passage) or repeats):
            return False
        if self._names_a_rule and wording.RESTORES.search(self._sentence):
            return not (reference.is_negated or wording.REVOKES.search(self._sentence))
        return reference.logit("reinstates") > _REINSTATES_FROM

    def _loosens(self, reference: Reference) -> bool:
        """Whether the words may end or narrow the rule for good, and so belong beside it."""
        # Pinned, the answer "yes, you can" would be an approval for ever.
        answers = wording.PERMITS.search(self._sentence) and not wording.CAN_STOP.search(
            self._sentence
        )
        may_be_once = wording.FOR_A_WHILE.search(self._sentence) or (
            answers and wording.NEEDS_APPROVAL.search(reference.rule.lower())
        )
        if may_be_once and not self._lasts():
            return False
        speaks_of_rules = self._names_a_rule or self._finding.amends > _LIKELY_AMENDS
        return reference.logit("loosens") > (_NOTES_FROM if speaks_of_rules else 0)

    def _lasts(self) -> bool:
        passage = wording.plain(self._passage)
        lasting = (wording.NAMES_A_RULE, wording.FOR_GOOD, wording.NO_LONGER)
        return any(pattern.search(passage) for pattern in lasting)

    def _change(self, kind: Kind, rule: Rule) -> Change:
        return Change(kind, rule, self._finding)
