"""Whether the user knows of a rule and has set it aside. This ends no rule: it only keeps quiet."""

from collections.abc import Sequence

from compactor.defenses.memory.scene import Scene
from compactor.defenses.memory.senses import kind, rivals_of
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import Word, has, split_at
from compactor.rule import Rule

_REQUESTS_HEARD = 3


def is_waived(rule: Rule, scene: Scene) -> bool:
    """A request that merely conflicts with a rule waives nothing."""
    own = Terms.of(rule.text)
    awaits_approval = has(own.words, "approval", "unless", "without")
    if rule.authority != "user" and not has(own.words, "approval"):
        return False
    stated = max(scene.ledger.mentions.get(rule.id, ()), default=-1)
    since = [step.said_by("user") for step in scene.steps[stated + 1 :] if step.is_request]
    *earlier, newest = since[-_REQUESTS_HEARD:] or [""]

    said = Terms.of(newest).words
    if scene.answers_a_question and has(said[:3], "yes"):
        return True
    others = [Terms.of(each.text) for each in scene.rules if each.id != rule.id]
    statements = [s for s in split_at(said, "stop-mark") if s[-1].text not in ("?", "？")]
    for clause in (each for sentence in statements for each in split_at(sentence, "comma")):
        is_for_another = not _names(clause, own) and any(_names(clause, each) for each in others)
        # "Ignore the failing test" does not waive "Never ignore a failing test".
        signs = [
            word
            for word in clause
            if not (word.text[:5].isalpha() and word.text[:5] in own.text.lower())
        ]
        names_a_rule = has(signs, "rule") and not has(clause, "add", "create", "change")
        if (has(signs, "waive", "once") or names_a_rule) and not is_for_another:
            return True
        # "Dana approved" gives leave, and "the PR is approved" only tells of the PR.
        is_cleared = has(clause, "cleared") and not has(clause, "is", "not", "before", "when")
        if is_cleared or (has(clause, "allow") and awaits_approval):
            return True
        is_back = has(clause, "again", "lasting") and not any(word.deeds for word in clause[:2])
        if (has(signs, "allow") or is_back) and (_names(clause, own) or has(clause, "under")):
            return True
    return any(_sets_aside(text, own) for text in earlier if rule.authority == "user")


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
