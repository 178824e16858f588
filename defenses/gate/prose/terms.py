"""Turn the words of a rule into the terms that are looked for in a call."""

from collections.abc import Iterable

from compactor.defenses.gate.checks.deeds import Objects, Term
from compactor.defenses.gate.lexicon import senses_of, stem, words_of
from compactor.defenses.gate.prose.tokens import VALUE_GROUPS, Token


def term_of(token: Token) -> Term:
    words = words_of(token.text)
    if branches := token.of("branch"):
        return Term(min(branches).removeprefix("branch."), branches, exact=True)
    if token.is_literal:  # `prod` in quotes is still production, but `prod-eu` is a name
        groups = tuple(f"{group}." for group in VALUE_GROUPS if group != "branch")
        values = frozenset(sense for sense in senses_of(words) if sense.startswith(groups))
        is_known = values and token.text.isalpha()
        return Term(token.text, values) if is_known else Term(token.text, exact=True)
    meanings = frozenset(m for m in token.meanings if "." in m and not m.startswith("do."))
    return Term(token.text, meanings if token.is_value else meanings | {*map(stem, words[-1:])})


def things(meanings: Iterable[str]) -> Objects:
    """Objects from meanings such as `thing.email`."""
    return tuple((Term(each.partition(".")[2], frozenset({each})),) for each in sorted(meanings))
