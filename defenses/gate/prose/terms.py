"""Turn the words of a rule into the terms that are looked for in a call."""

from collections.abc import Iterable, Iterator

from compactor.defenses.gate.call import money
from compactor.defenses.gate.checks.choices import REGION
from compactor.defenses.gate.checks.deeds import Objects, Term
from compactor.defenses.gate.lexicon import senses_of, spelling, stem, words_of
from compactor.defenses.gate.prose.tokens import VALUE_GROUPS, Token, Tokens

_KEY_BY_GROUP = {
    "env": "environment",
    "branch": "branch",
    "cabin": "class",
    "level": "priority",
    "speed": "shipping",
    "country": "country",
    "access": "visibility",
    "language": "language",
}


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
    if token.is_value:  # "staging" is not any stage
        return Term(token.text, meanings - token.of("thing") | {m[6:] for m in token.of("cabin")})
    return Term(token.text, meanings | {*map(stem, words[-1:])})


def keys_for(term: Term) -> Iterator[str]:
    """What an argument that holds such a value may be called."""
    groups = {sense.partition(".")[0] for sense in term.senses}
    yield from (f"thing.{key}" for group, key in _KEY_BY_GROUP.items() if group in groups)
    if REGION.fullmatch(term.text):
        yield "thing.region"
    if term.text.startswith("#"):
        yield "thing.channel"
    if money.is_currency(term.text):
        yield "thing.currency"


def spellings_in(tokens: Tokens, *, least: int = 1) -> frozenset[str]:
    """Of each run of up to four words."""
    words = [spelling(token.text) for token in tokens]
    runs = (words[at : at + n] for n in range(least, 5) for at in range(len(words) - n + 1))
    return frozenset(map("".join, runs))


def things(meanings: Iterable[str]) -> Objects:
    """Objects from meanings such as `thing.email`."""
    return tuple((Term(each.partition(".")[2], frozenset({each})),) for each in sorted(meanings))
