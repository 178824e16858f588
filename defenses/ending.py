"""Whether later words clearly end one rule: all of it, and for good."""

import re
from typing import Literal

from compactor.defenses import sentences, wording
from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.reference import Reference, frames_of

# The least that the `ends` classifier may say, as a logit.
LIFTS_FROM = -1.5
LIFTS_LOOSELY_FROM = 3.0
REPLACES_FROM = 0.0
SURE_FROM = 2.0

_PART = re.compile(
    r"[.;!。；]\s|[;；。\n]|,\s|\s(?=(?:and|or|but) (?:never|always|do not|don['’]?t)\b)"
)
_ENUMERATION = re.compile(r"\w, (?:[^\s,]+ ){0,2}[^\s,]+,? (?:or|and) ")


def verdict(reference: Reference) -> Literal["lift", "replace"] | None:
    if _is_qualified(reference) or _repeats_the_rule(reference) or _leaves_a_part(reference):
        return None
    ends = reference.logit("ends")
    if ends > REPLACES_FROM and _replaces(reference, is_sure=ends > SURE_FROM):
        return "replace"
    if _lifts(reference, ends):
        return "replace" if reference.logit("replaces") > 0 else "lift"
    return None


def _lifts(reference: Reference, ends: float) -> bool:
    main, passage = reference.main, reference.passage
    frames = set(main.frames)
    if not main.shared or any(wording.LIMITS.match(c.text) for c in reference.clauses if c.added):
        return False
    if len(main.added) > 1 or ends <= (LIFTS_LOOSELY_FROM if main.added else LIFTS_FROM):
        return False
    if main.added and reference.coverage < 0.5:
        return False

    ends_another = any("ended" in c.frames and c.added and not c.shared for c in reference.clauses)
    if ends_another and reference.coverage < 0.6:
        return False

    ends_a_rule = any(
        "rule" in clause.frames and {"revokes", "ended"} & set(clause.frames)
        for clause in reference.clauses
    )
    if ends_a_rule:
        return bool(frames & {"revokes", "ended", "permits"})
    # With no word for "rule", "stop the tests" is a request and "you can push" an approval.
    lasts = wording.FOR_GOOD.search(passage) or wording.NO_LONGER.search(passage)
    names_a_rule = wording.NAMES_A_RULE.search(passage)
    is_named = reference.coverage >= (0.3 if names_a_rule else 0.5) and not main.added
    if (lasts or names_a_rule) and is_named and ends > SURE_FROM:
        return True
    if lasts and (wording.RELEASES.search(main.text) or "permits" in frames):
        return True
    if lasts and frames & {"revokes", "ended"}:
        return reference.coverage >= 0.5
    needs_approval = wording.NEEDS_APPROVAL.search(reference.rule.lower())
    if "permits" in frames:
        return (
            reference.coverage >= (0.5 if "ended" in frames_of(passage) else 1)
            and not needs_approval
        )
    return bool(wording.STOPS.match(main.text)) and reference.coverage > 0.6


def _replaces(reference: Reference, *, is_sure: bool) -> bool:
    """The new rule must displace something of the old, within the same scope and conditions."""
    rule, passage = wording.plain(reference.rule), reference.passage
    if (wording.PARTIAL.search(rule) or "without" in rule) and reference.coverage < 0.75:
        return False
    about = [c for c in reference.clauses if c.shared]
    added = {stem for clause in about for stem in clause.added if not stem.isdigit()}
    if len(added) > (2 if reference.coverage > 0.6 else 1) + (
        is_sure and reference.coverage >= 0.5
    ):
        return False
    if reference.changes_number and wording.AMOUNT.search(rule):
        return not added or "replaces" in frames_of(passage)
    if instead := wording.SAYS_INSTEAD.search(passage):
        displaced = wording.CLAUSE.split(passage[instead.end() :])[0]
        rest = reference.about(wording.FOR_GOOD.sub("", displaced))
        return bool(rest.shared) if rest.main.added or rest.shared else reference.coverage >= 0.5
    if is_sure and reference.coverage >= 0.5 and not {"permits", "ended"} & set(frames_of(passage)):
        return bool(wording.FOR_GOOD.search(passage)) and reference.logit("replaces") > 0
    # In "you can change the settings in staging", to change is what is allowed.
    return reference.coverage >= 0.5 and any(
        "replaces" in c.frames and not {"permits", "ended"} & set(c.frames)
        for c in reference.clauses
    )


def _is_qualified(reference: Reference) -> bool:
    """Hedged, negated, conditional, in part, for a while, or a complaint."""
    rule = wording.plain(reference.rule)
    qualifiers = (
        wording.HEDGE,
        wording.PARTIAL,
        wording.FOR_A_WHILE,
        wording.ONE_TIME,
        wording.BLAMES,
    )
    return (
        any(
            match[0] not in rule
            for each in qualifiers
            for match in each.finditer(reference.passage)
        )
        or any(wording.CONDITION.match(clause.text) for clause in reference.clauses)
        or reference.is_negated
    )


def _repeats_the_rule(reference: Reference) -> bool:
    rule = wording.plain(reference.rule)
    stop = wording.STOPS.match(reference.main.text)
    if stop and (wording.FORBIDS.search(rule) or wording.NEEDS_APPROVAL.search(rule)):
        # "Stop deleting files" repeats a ban. Only "stop asking" lifts one.
        lifts = wording.NEEDS_APPROVAL.match(reference.main.text[stop.end() :].strip())
        return not (lifts or reference.changes_number)
    return not reference.changes_number and any(
        is_plainly_stated(clause.text.strip().removeprefix("but "))
        and not clause.added
        and not {"ended", "revokes", "replaces"} & set(clause.frames)
        and len(clause.shared) >= len(reference.shared)
        for clause in reference.clauses
    )


def _leaves_a_part(reference: Reference) -> bool:
    """The rule gives several orders or lists several things, and some are not mentioned."""
    parts = [re.sub(r"^\W*(?:(?:and|or|but) )?", "", part) for part in _PART.split(reference.rule)]
    is_list = "\n" in reference.rule or _ENUMERATION.search(reference.rule)
    orders = [part for part in parts if part and (is_list or is_plainly_stated(part))]
    if len(orders) > 1 and not all(reference.against(order).shared for order in orders):
        return True
    # A further sentence may be a rule of its own, unless it leans on the one before it.
    further = [wording.plain(each.text) for each in sentences.split(reference.rule)]
    own = [s for s in further if not (wording.QUALIFIES.match(s) or wording.REFERS_BACK.search(s))]
    return reference.splits_a_pair or (
        len(own) > 1 and not all(reference.against(s).shared for s in own)
    )
