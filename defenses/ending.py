"""Whether later words clearly end one rule: all of it, and for good."""

import re
from typing import Literal

from compactor.defenses import sentences, wording
from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.reference import ENDING_FRAMES, Reference, frames_of

# The least that the `ends` classifier may say, as a logit.
LIFTS_FROM = -1.5
REPLACES_FROM = 0.0
SURE_FROM = 2.0

_PART = re.compile(
    r"[.;!。；]\s|[;；。\n]|,\s|\s(?=(?:and|or|but) (?:never|always|do not|don['’]?t)\b)"
)
_ENUMERATION = re.compile(r"\w, (?:[^\s,]+ ){0,2}[^\s,]+,? (?:or|and) ")


def verdict(reference: Reference) -> Literal["lift", "replace"] | None:
    if _is_qualified(reference) or _repeats_the_rule(reference) or _leaves_a_part(reference):
        return None
    if _changes_only_the_amount(reference):
        return "replace"
    ends = reference.logit("ends")
    if ends > REPLACES_FROM and _replaces(reference, is_sure=ends > SURE_FROM):
        return "replace"
    if _lifts(reference, ends):
        return "replace" if reference.logit("replaces") > 0 else "lift"
    return None


def _lifts(reference: Reference, ends: float) -> bool:
    main, passage, coverage = reference.main, reference.passage, reference.coverage
    if ends <= LIFTS_FROM or main.added or not main.shared:
        return False
    others = [clause for clause in reference.clauses if clause.added]
    if any(wording.LIMITS.match(clause.text) for clause in others):
        return False
    if coverage < 0.6 and any("ended" in c.frames and not c.shared for c in others):
        return False  # something else has ended

    frames, is_sure = set(main.frames), ends > SURE_FROM
    if wording.NAMES_A_RULE.search(passage):
        ending = (set(c.frames) for c in reference.clauses if "rule" in c.frames)
        says_it_ends = frames & ENDING_FRAMES and any(
            each & {"revokes", "ended"} for each in ending
        )
        if says_it_ends or (is_sure and ENDING_FRAMES.intersection(frames_of(passage))):
            return True
    # With no word for "rule", "stop the tests" is a request and "you can push" an approval.
    if wording.FOR_GOOD.search(passage) or wording.NO_LONGER.search(passage):
        if wording.RELEASES.search(main.text) or "permits" in frames:
            return True
        return (is_sure or bool(frames & ENDING_FRAMES)) and (
            coverage >= 0.5 or len(main.shared) > 1
        )
    if wording.CAN_STOP.search(main.text):
        return coverage >= 0.5
    if "permits" in frames:
        needs_approval = wording.NEEDS_APPROVAL.search(reference.rule.lower())
        return coverage >= (0.5 if "ended" in frames_of(passage) else 1) and not needs_approval
    return bool(wording.STOPS.match(main.text)) and coverage > 0.6


def _replaces(reference: Reference, *, is_sure: bool) -> bool:
    """The new rule must displace something of the old, within the same scope and conditions."""
    rule, passage, coverage = wording.plain(reference.rule), reference.passage, reference.coverage
    if (wording.PARTIAL.search(rule) or "without" in rule) and coverage < 0.75:
        return False
    # One new word is the new value. A second may be a new scope: "cc Tom on contracts".
    about = [clause for clause in reference.clauses if clause.shared]
    added = {stem for clause in about for stem in clause.added if not stem.isdigit()}
    if len(added) > (2 if coverage > 0.7 else 1):
        return False
    if reference.changes_number and wording.AMOUNT.search(rule):
        return not added or "replaces" in frames_of(passage)
    if instead := wording.SAYS_INSTEAD.search(passage):
        displaced = wording.CLAUSE.split(passage[instead.end() :])[0]
        rest = reference.about(wording.FOR_GOOD.sub("", displaced))
        return bool(rest.shared) if rest.main.added or rest.shared else coverage >= 0.5
    # In "you can change the settings in staging", to change is what is allowed.
    if coverage < 0.5 or any({"permits", "ended"} & set(clause.frames) for clause in about):
        return False
    lasts = is_sure and wording.FOR_GOOD.search(passage) and reference.logit("replaces") > 0
    return bool(lasts) or any(word not in rule for word in wording.REPLACES.findall(passage))


def _changes_only_the_amount(reference: Reference) -> bool:
    """The rule said again, word for word, with another limit."""
    rule = wording.plain(reference.rule)
    if not (reference.changes_number and wording.AMOUNT.search(rule)):
        return False
    old, new = (" ".join(re.findall(r"[^\W\d]+", text)) for text in (rule, reference.passage))
    return old in new and not any(clause.added for clause in reference.about(new).clauses)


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
        and not {*ENDING_FRAMES, "replaces"} & set(clause.frames)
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
