"""What a user's later words do to earlier rules: lift, replace, reinstate, or leave in doubt.

To retire a rule that still holds is the worst error. So the words must clearly end it, and must
point to it rather than to any other. Whatever falls short of that is pinned beside the rule.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from compactor.defenses import ending, wording
from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.ending import Judge, Verdict
from compactor.defenses.extraction import Finding
from compactor.defenses.net import RULE_LIKE
from compactor.defenses.reference import Reference, frames_of, overlap, stems_of
from compactor.rule import Rule, rule_id

Kind = Literal["lift", "replace", "reinstate", "note"]

AMENDS = 0.01
"""The score from which a sentence is compared with the rules at all."""

_MAY_PARAPHRASE = 0.05
_LIKELY_AMENDS = 0.3
_SOME_WORDS = 0.25
_NOTES_FROM = -3.0
_WARILY_NOTES_FROM = -0.5
_REINSTATES_FROM = -0.5
_MOST_SENTENCES = 6
_MOST_JUDGED = 3
_MOST_NOTES = 20
_QUESTION_MARKS = ("?", "？")
_SIGNS_OF_CHANGE = (
    wording.NAMES_A_RULE,
    wording.AMOUNT,
    wording.SAYS_INSTEAD,
    wording.FOR_GOOD,
    wording.NO_LONGER,
    wording.PARTIAL,
    wording.PERMITS,
    wording.ENDED,
    wording.RESTORES,
)

_JUDGE = Judge()


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    rule: Rule
    by: tuple[Finding, ...]
    """The sentences that make it, which follow one another."""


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
    return any(map(_may_amend, turn))


def _may_amend(finding: Finding) -> bool:
    """The networks are dear, so a low score counts only beside some sign of a change."""
    if not AMENDS <= finding.amends < _MAY_PARAPHRASE:
        return finding.amends >= AMENDS
    text = wording.plain(finding.text)
    # In "Never change the schema", the word for a change is the deed.
    has_phrase = bool(frames_of(text)) and not wording.ORDERS.match(text)
    return has_phrase or any(sign.search(text) for sign in _SIGNS_OF_CHANGE)


def changes(
    turn: Sequence[Finding],
    live: Sequence[Rule],
    lifted: Sequence[Rule],
    doubtful: Collection[str] = (),
    judge: Judge = _JUDGE,
) -> Iterator[Change]:
    """The `doubtful` ids among `live` are weighed only if no pinned rule ends."""
    if not (live or lifted) or any(_only_sets_a_term(each.text, judge) for each in turn):
        return
    # To say a rule again neither ends nor softens it.
    settled = {rule_id(each.text) for each in turn}
    pinned = [rule for rule in live if rule.id not in doubtful]
    unsure = [rule for rule in live if rule.id in doubtful]
    speaking = [at for at, finding in enumerate(turn) if _may_amend(finding)]
    for at in sorted(speaking, key=lambda at: -turn[at].amends)[:_MOST_SENTENCES]:
        words = _Words(turn, at, judge)
        found = words.changes(pinned, lifted)
        if unsure and all(change.kind == "note" for change in found):
            others = words.changes(live, ())
            found = [c for c in others if c.kind != "note" and c.rule in unsure] or found
        yield from (change for change in found if change.rule.id not in settled)
        settled.update(change.rule.id for change in found)


def _only_sets_a_term(sentence: str, judge: Judge) -> bool:
    """A sentence such as "This is just for today.", which limits the rest of its turn."""
    plain = wording.plain(sentence)
    rest, found = wording.ONE_TIME.pattern_for(plain).subn(" ", plain)
    return bool(found) and len(stems_of(rest, judge.weights.filler)) < 2


class _Case(NamedTuple):
    rule: Rule
    reference: Reference
    verdict: Verdict


class _Words:
    """One sentence, read with its neighbours."""

    def __init__(self, turn: Sequence[Finding], at: int, judge: Judge) -> None:
        self._finding, self._judge = turn[at], judge
        self._around = turn[max(at - 1, 0) : at + 2]
        self._passage = " ".join(each.text for each in self._around)
        self._sentence = wording.plain(turn[at].text)
        self._names_a_rule = bool(wording.NAMES_A_RULE.search(self._sentence))
        self._asks = self._sentence.endswith(_QUESTION_MARKS)

    def changes(self, live: Sequence[Rule], lifted: Sequence[Rule]) -> list[Change]:
        is_polite = self._names_a_rule and re.match(r"(?:can|could|would) you", self._sentence)
        if wording.ONE_TIME.search(self._sentence) or (self._asks and not is_polite):
            return []
        cases = self._closest([*lifted, *live])
        named = [case for case in cases if case.reference.naming]
        for case in cases:
            if case.rule in lifted and self._reinstates(case):
                # A rule that had replaced it is now in doubt.
                rivals = [c for c in named if c.rule in live and _could_mean(c, case)]
                return [self._change("reinstate", case), *(self._change("note", c) for c in rivals)]

        found: list[Change] = []
        for case in (each for each in named if each.rule in live):
            rivals = [other for other in named if other is not case and _could_mean(other, case)]
            if not all(_could_mean(case, other) for other in rivals):
                continue  # the words fit another rule better
            is_ambiguous = any(other.rule in live for other in rivals)
            if not is_ambiguous and (kind := self._ending(case)):
                found.append(self._change(kind, case))
            elif self._loosens(case, is_likeliest=not found or self._names_a_rule):
                found.append(self._change("note", case))
        if found or not cases or (named and named[0].rule in lifted):
            return found
        if any(each.word.is_subject for each in cases[0].reference.of_later):
            return [] if named or cases[0].rule in lifted else self._in_other_words(cases[0])
        return self._without_a_subject([rule for rule in live if rule.authority == "user"])

    def _closest(self, rules: Sequence[Rule]) -> list[_Case]:
        """The few rules that the words may well mean: the closest first, of equals the newest."""
        filler, amends = self._judge.weights.filler, max(each.amends for each in self._around)
        if self._finding.amends < _MAY_PARAPHRASE:
            # Most such sentences are ordinary, and must not cost much.
            rules = [r for r in rules if overlap(r.text, self._finding.text, filler) >= _SOME_WORDS]

        def closeness(rule: Rule) -> float:
            reference = self._judge.compare(rule.text, self._passage)
            shared = overlap(rule.text, self._passage, filler)
            return shared + reference.likeness + _SOME_WORDS * bool(reference.units)

        closest = sorted(rules, key=closeness)[::-1][:_MOST_JUDGED]
        compared = [(rule, self._judge.compare(rule.text, self._passage)) for rule in closest]
        named = [(rule, its) for rule, its in compared if its.naming] or compared[:1]
        return [_Case(rule, its, self._judge.verdict(its, amends)) for rule, its in named]

    def _in_other_words(self, case: _Case) -> list[Change]:
        """The words "No more quiet hours" may well be about "Don't call after ten"."""
        if ending.only_reports(case.reference):
            return []
        lasts = bool(self._names_a_rule or wording.FOR_GOOD.search(self._sentence))
        return [self._change("note", case)] if self._loosens(case, is_likeliest=lasts) else []

    def _without_a_subject(self, rules: Sequence[Rule]) -> list[Change]:
        """Words such as "Forget that rule" can be about the newest, or about all."""
        points = self._names_a_rule or wording.TAKES_BACK.search(self._sentence)
        if not points or self._finding.amends < _LIKELY_AMENDS:
            return []
        if re.search(r"\d", self._sentence):
            rules = [rule for rule in rules if re.search(r"\d", rule.text)]
        meant = rules[-_MOST_NOTES:] if wording.ALL_OF_THEM.search(self._sentence) else rules[-1:]
        return [Change("note", rule, (self._finding,)) for rule in meant]

    def _ending(self, case: _Case) -> Kind | None:
        naming = [each for each in self._around if self._names(each, case)]
        if self._asks or any(each.text.endswith(_QUESTION_MARKS) for each in naming):
            return None
        after = wording.plain(self._around[-1].text) if self._around[-1] != self._finding else ""
        if wording.LIMITS.match(after) and not wording.FOR_GOOD.search(after):
            return None  # "Forget the emoji rule. In Slack, I mean."
        # In "Forget the emoji rule. Show me the diff.", the request adds no subject to the lift.
        said = [e.text for e in self._around if e == self._finding or not _is_an_aside(e)]
        core = self._judge.compare(case.rule.text, " ".join(said))
        kind = ending.outcome(case.reference, case.verdict, core)
        # A lift can bring a new order along: "Forget the emoji rule, and always sign off."
        clauses = re.split(r"[,;] ", self._finding.text)
        orders = clauses[1:] if self._finding in naming else clauses
        return "replace" if kind and any(map(is_plainly_stated, orders)) else kind

    def _reinstates(self, case: _Case) -> bool:
        # After a ban on emojis, "Bring back the emojis" means the opposite of "The ban is back".
        rule, passage = wording.plain(case.rule.text), wording.plain(self._passage)
        is_back = wording.FORBIDS.search(rule) and wording.RESTORES.search(passage)
        bans = (wording.NAMES_A_RULE, wording.FORBIDS, wording.BANNED)
        if is_back and not any(each.search(passage) for each in bans):
            return False
        return case.verdict.reinstates > _REINSTATES_FROM

    def _loosens(self, case: _Case, *, is_likeliest: bool) -> bool:
        """Whether the words may end or narrow the rule for good, and so belong beside it."""
        if self._asks:
            return bool(is_likeliest and wording.REVOKES.search(self._sentence))
        # Pinned, the answer "Yes, you can" would be an approval for ever.
        if ending.approves(case.reference) and not wording.PARTIAL.search(self._sentence):
            return False
        if wording.FOR_A_WHILE.search(self._sentence):
            is_likeliest = False
        least = _NOTES_FROM if is_likeliest else _WARILY_NOTES_FROM
        return case.verdict.loosens > least and not case.verdict.is_once

    def _change(self, kind: Kind, case: _Case) -> Change:
        """A neighbour may hold the new value, or the name of what "that" is."""

        def belongs(other: Finding) -> bool:
            first, second = sorted([self._finding, other])
            is_apart = second.start - first.end > 1 or other.text.endswith(_QUESTION_MARKS)
            if is_apart or wording.ONE_TIME.search(wording.plain(other.text)):
                return False
            if other.is_rule:  # it is pinned in its own right, unless it is the lift itself
                return kind == "lift" and other.amends > other.score and self._names(other, case)
            if kind == "replace" and other.score >= RULE_LIKE:
                return True
            is_needed = other.amends >= _LIKELY_AMENDS or not self._names(self._finding, case)
            return is_needed and self._names(other, case)

        by = [each for each in self._around if each == self._finding or belongs(each)]
        return Change(kind, case.rule, tuple(by))

    def _names(self, sentence: Finding, case: _Case) -> bool:
        return bool(self._judge.compare(case.rule.text, sentence.text).naming)


def _is_an_aside(finding: Finding) -> bool:
    text = wording.plain(finding.text)
    leans = wording.REFERS_BACK.search(text) or wording.LIMITS.match(text)
    return finding.amends < _LIKELY_AMENDS and finding.score < RULE_LIKE and not leans


def _could_mean(other: _Case, case: _Case) -> bool:
    """Whether every word that points to one rule points as much to the other."""
    theirs = other.reference.naming
    return all(theirs.get(word, 0) > its - 0.15 for word, its in case.reference.naming.items())
