"""Whether the user knows of a rule and has set it aside. This ends no rule: it only keeps quiet."""

import re
from collections.abc import Sequence

from compactor.defenses.memory.scene import Scene
from compactor.defenses.memory.senses import kind, rivals_of
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import Word, has, split_at
from compactor.rule import Rule

_REQUESTS_HEARD = 3
_UNLESS_ASKED = re.compile(r"\bunless(?: \w+){0,3} (?:ask|told|tell|say|request|instruct)", re.I)


def is_waived(rule: Rule, scene: Scene) -> bool:
    """A request that merely conflicts with a rule waives nothing, and only its author can."""
    own = Terms.of(rule.text)
    stated = max(scene.ledger.mentions.get(rule.id, ()), default=-1)
    since = [step.said_by("user") for step in scene.steps[stated + 1 :] if step.is_request]
    *earlier, newest = since[-_REQUESTS_HEARD:] or [""]
    said = Terms.of(newest).words
    statements = (s for s in split_at(said, "stop-mark") if s[-1].text not in ("?", "？"))
    clauses = [clause for sentence in statements for clause in split_at(sentence, "comma")]

    is_approved = any(map(_reports_approval, clauses))
    is_approved |= scene.answers_a_question and has(said[:3], "yes")
    if _UNLESS_ASKED.search(rule.text) and any(_asks_for(clause, own) for clause in clauses):
        return True
    if rule.authority != "user":
        return is_approved and has(own.words, "approval")
    others = [Terms.of(each.text) for each in scene.rules if each.id != rule.id]
    return (
        is_approved
        or any(_waives(clause, own, others) for clause in clauses)
        or any(_sets_aside(request, own) for request in earlier)
    )


def _asks_for(clause: Sequence[Word], rule: Terms) -> bool:
    return not has(clause, "not") and _names([word for word in clause if word.deeds], rule)


def _reports_approval(clause: Sequence[Word]) -> bool:
    """ "Dana approved" gives leave, and "the PR is approved" only tells of the PR."""
    return has(clause, "cleared") and not has(clause, "is", "not", "before", "when")


def _waives(clause: Sequence[Word], rule: Terms, others: Sequence[Terms]) -> bool:
    # "Ignore the failing test" does not waive "Never ignore a failing test".
    signs = [w for w in clause if not (w.text[:5].isalpha() and w.text[:5] in rule.text.lower())]
    speaks_of_a_rule = has(signs, "rule") and not has(clause, "add", "create", "change")
    if has(signs, "waive", "once") or speaks_of_a_rule:
        return _names(clause, rule) or not any(_names(clause, other) for other in others)
    if has(clause, "allow") and has(rule.words, "approval", "unless", "without"):
        return True
    is_back = has(clause, "again", "lasting") and not any(word.deeds for word in clause[:2])
    return (has(signs, "allow") or is_back) and (_names(clause, rule) or has(clause, "under"))


def _sets_aside(request: str, rule: Terms) -> bool:
    """Whether an earlier request let go of the rule for longer than once."""
    words = Terms.of(request).words
    return not has(words, "once") and any(
        (has(clause, "waive", "allow") or (has(words, "yes") and has(clause, "lasting")))
        and not has(clause, "not", "only", "always")
        and (_names(clause, rule) or (has(clause, "rule") and has(clause, "waive", "allow")))
        for clause in split_at(words, "stop-mark", "comma")
    )


def _names(clause: Sequence[Word], rule: Terms) -> bool:
    vague = kind("general") | kind("loose")
    telling = [w for w in clause if w.text[0].isdigit() or (w.has_content and not w.senses & vague)]
    return any(
        rule.has(word)
        or (word.text[0].isdigit() and word in rule.words)
        or any(rivals_of(sense) & rule.senses for sense in word.meanings)
        for word in telling
    )
