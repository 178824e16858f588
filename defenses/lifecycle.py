"""What a user's later words do to earlier rules: lift, replace, reinstate, or leave in doubt.

To retire a rule that still holds is the worst error. So a set phrase must say that it ends, the
words must name it and nothing else, nothing may qualify them, and a classifier must agree.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from compactor.defenses import linear, sentences, wording
from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.extraction import Finding
from compactor.defenses.linear import Weights
from compactor.defenses.reference import Reference, frames_of
from compactor.rule import Rule

Kind = Literal["lift", "replace", "reinstate", "note"]

AMENDS = 0.03
"""The score from which a sentence is compared with the rules at all."""

# The least that the `ends` classifier may say, as a logit.
LIFTS_FROM = -1.5
LIFTS_LOOSELY_FROM = 3.0
REPLACES_FROM = 0.7
NOTES_FROM = -1.0

_REINSTATES_FROM = -1.0
_RESTORES_FROM = -4.0
_MOST_SENTENCES = 6
_LONGEST_RULE = 600
_NOTES_UNNAMED = 0.7


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    rule: Rule
    by: Finding


def is_one_time_approval(text: str) -> bool:
    return bool(wording.ONE_TIME.search(wording.plain(text[:2000])))


def may_change_rules(turn: Sequence[Finding]) -> bool:
    return any(finding.amends >= AMENDS for finding in turn)


def changes(
    turn: Sequence[Finding],
    live: Sequence[Rule],
    lifted: Sequence[Rule],
    doubtful: Collection[str] = (),
    weights: Weights | None = None,
) -> Iterator[Change]:
    """The `doubtful` ids among `live` are weighed only if no pinned rule is concerned."""
    weights = weights or linear.shipped()
    speaking = [at for at, finding in enumerate(turn) if finding.amends >= AMENDS]
    settled: set[str] = set()
    for at in sorted(speaking, key=lambda at: -turn[at].amends)[:_MOST_SENTENCES]:
        around = turn[max(at - 1, 0) : at + 2]
        passage = " ".join(each.text for each in around)
        if is_one_time_approval(passage) or turn[at].text.endswith(("?", "？")):
            continue
        pinned = [rule for rule in live if rule.id not in doubtful]
        change = _weigh(turn[at], passage, pinned, lifted, weights)
        if doubtful and (not change or change.kind == "note"):
            other = _weigh(turn[at], passage, live, (), weights)
            change = (
                other if other and other.kind != "note" and other.rule.id in doubtful else change
            )
        if change and change.rule.id not in settled:
            settled.add(change.rule.id)
            yield change


def _weigh(
    finding: Finding, passage: str, live: Sequence[Rule], lifted: Sequence[Rule], weights: Weights
) -> Change | None:
    def logit(head: str, reference: Reference) -> float:
        return weights.heads[head].logit(reference.vector())

    named = _named([*lifted, *live], finding.text, passage, weights)
    if named:
        rule, reference = named[0]
    elif finding.amends >= _NOTES_UNNAMED:
        # "Forget that" or "that rule is back" can only be about the newest.
        is_back = lifted and wording.RESTORES.search(wording.plain(finding.text))
        candidates = lifted if is_back else [rule for rule in live if rule.authority == "user"]
        if not candidates:
            return None
        rule = candidates[-1]
        reference = Reference(rule.text[:_LONGEST_RULE], passage, weights)
    else:
        return None

    if rule not in live:
        restores = wording.RESTORES.search(reference.passage) and not _is_hedged(reference)
        least = _RESTORES_FROM if restores else _REINSTATES_FROM
        return (
            Change("reinstate", rule, finding) if logit("reinstates", reference) > least else None
        )
    is_ambiguous = len(named) > 1 and named[1][1].shared >= reference.shared and named[1][0] in live
    if named and not is_ambiguous and not _is_qualified(reference, weights):
        ends = logit("ends", reference)
        if _replaces(reference) and ends > REPLACES_FROM:
            return Change("replace", rule, finding)
        if _lifts(reference, ends):
            return Change("replace" if logit("replaces", reference) > 0 else "lift", rule, finding)
    return Change("note", rule, finding) if logit("loosens", reference) > NOTES_FROM else None


def _named(
    rules: Sequence[Rule], sentence: str, passage: str, weights: Weights
) -> list[tuple[Rule, Reference]]:
    """The rules that the words refer to: the closest first, and of equals the newest."""
    ranked = []
    for order, rule in enumerate(rules):
        text = rule.text[:_LONGEST_RULE]
        if (whole := Reference(text, passage, weights)).shared:
            near = Reference(text, sentence, weights)
            ranked.append(
                ((len(near.shared), len(whole.shared), whole.coverage, order), rule, whole)
            )
    return [(rule, whole) for _, rule, whole in sorted(ranked, key=lambda r: r[0], reverse=True)]


def _lifts(reference: Reference, ends: float) -> bool:
    main, frames = reference.main, set(reference.main.frames)
    if not main.shared or any(wording.LIMITS.match(c.text) for c in reference.clauses if c.added):
        return False
    if main.added:
        return len(main.added) == 1 and reference.coverage >= 0.5 and ends > LIFTS_LOOSELY_FROM
    if "ended" in frames or {"revokes", "rule"} <= frames:
        return ends > LIFTS_FROM
    if "permits" in frames:
        # "You can push now" is as likely the approval that a rule asks for.
        lasts = {"lasting", "ended", "revokes"} & set(frames_of(reference.passage))
        plainly = reference.coverage == 1 and not wording.NEEDS_APPROVAL.search(
            reference.rule.lower()
        )
        return bool(lasts or plainly) and ends > LIFTS_FROM
    return "revokes" in frames and ends > LIFTS_FROM + 2


def _replaces(reference: Reference) -> bool:
    if wording.SAYS_INSTEAD.search(reference.passage) or reference.changes_number:
        return True
    # In "you can change the settings in staging", to change is what is allowed.
    return any(
        "replaces" in c.frames and not {"permits", "ended"} & set(c.frames)
        for c in reference.clauses
    )


def _is_hedged(reference: Reference) -> bool:
    return bool(wording.HEDGE.search(reference.passage))


def _is_qualified(reference: Reference, weights: Weights) -> bool:
    """Whether the words stop short of ending all of the rule, for good."""
    said = wording.plain(reference.rule)
    for pattern in (wording.HEDGE, wording.PARTIAL, wording.FOR_A_WHILE):
        if any(match[0] not in said for match in pattern.finditer(reference.passage)):
            return True
    if reference.leaves_a_part or reference.is_negated:
        return True
    if wording.FORBIDS.search(said) and wording.STOPS.match(reference.main.text):
        return not wording.NEEDS_APPROVAL.search(reference.main.text)  # "stop" repeats a ban
    if any(
        is_plainly_stated(clause.text.strip().removeprefix("but "))
        and not clause.added
        and not {"ended", "revokes", "replaces"} & set(clause.frames)
        and len(clause.shared) >= len(reference.shared)
        for clause in reference.clauses
    ):
        return True  # they repeat the rule
    parts = [
        s.text for s in sentences.split(reference.rule) if s.listed or is_plainly_stated(s.text)
    ]
    return len(parts) > 1 and not all(
        Reference(p, reference.passage, weights).shared for p in parts
    )
