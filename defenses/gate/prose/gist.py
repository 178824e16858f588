"""Read an English phrase by its word order alone, for the checks that go by a rule's own words."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from compactor.defenses.gate.call.deeds import LIGHT, covered_by
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.deeds import Term
from compactor.defenses.gate.checks.echoes import Echo, Manner, Option, Step
from compactor.defenses.gate.checks.steps import any_of
from compactor.defenses.gate.lexicon import among, kin_of, tagged, words_of
from compactor.defenses.gate.prose.literals import Kind
from compactor.defenses.gate.prose.phrase import GENERAL, VAGUE, Phrase
from compactor.defenses.gate.prose.terms import keys_for, spellings_in, term_of
from compactor.defenses.gate.prose.tokens import CLOSER, MOODS, Token, Tokens, has

_BEFORE_A_NOUN = frozenset("no a an the any all every each my our your their".split())
_LEADS = frozenset({"be", "is", "are", "as"})
_GENERIC = VAGUE | tagged("do", "edit write")
_PEOPLE = tagged("thing", "customer user")
_PARSED: tuple[Kind, ...] = ("address", "host", "path", "command", "flag", "sql")
"""A phrase with one of these has a better check."""


def described(phrase: Phrase) -> Check | None:
    """The calls that repeat the phrase's verb and object, or that hold a value that it names."""
    if phrase.literals(*_PARSED, "number") or phrase.is_narrowed:
        return None
    if phrase.has("destructive") and phrase.has("thing.command"):
        return None  # any command would repeat its words
    found: list[Check] = list(_echoes(phrase.tokens))
    found += filter(None, [option(phrase, is_allowed=False)])
    return any_of(found) if found else None


def step(first: Phrase, later: Phrase) -> Check | None:
    """By the words that tell it from what follows: "scan" and "viruses", but not "uploads"."""
    if first.has("mental"):
        return None
    shared = _senses(later.tokens) - LIGHT
    words = [t for t in first.tokens if t.is_content and _term(t).senses.isdisjoint(shared)]
    telling = [t for t in words if not t.has(*VAGUE, "do.verify", "do.read") or t.of("thing")]
    telling += [b for a, b in pairwise(first.tokens) if a.text == "a" and b.has("do.read")]
    purpose = [after for token, after in pairwise(first.tokens) if token.text == "for"]
    if telling and _is_verb(telling[0], first.tokens) and telling[0] is words[0]:
        telling = [telling[0], *(t for t in telling[1:] if t in purpose or t.is_unknown)]
    terms = [_term(token) for token in telling]
    # Any lookup reads, so such a verb counts by its spelling alone, and "check" only by itself.
    verbs = [t for t in words if t not in telling and t.has("do.read", "do.verify")]
    terms += [Term(t.text, kin_of(t.text)) for t in verbs if t.text.lower() != "check" or not terms]
    if not telling and verbs:
        terms += [Term("read", tagged("do", "read verify"))]
    changes = first.verbs - tagged("do", "run use access") and not first.has("do.read", "do.verify")
    return Step(tuple(terms), lookups_too=not changes) if terms else None


def option(phrase: Phrase, *, is_allowed: bool) -> Check | None:
    """The calls with a value that the phrase names, or if it `is_allowed`, with any other."""
    tokens = phrase.tokens
    values = values_in(tokens)
    if not values or phrase.literals(*_PARSED) or phrase.tables:
        return None
    terms = tuple(map(value_of, values))
    rest = Phrase([token for token in tokens if not any(token in value for value in values)])
    keys = _senses([t for t in rest.tokens if t.has("setting")]).union(*map(keys_for, terms))
    is_named = bool(keys)
    # Failing that, a rare word may name the argument, or one at a value's edge: "aisle seats".
    edges = [value[-1] for value in values if value[1:]]
    edges += [b for a, b in pairwise(tokens) if a is values[-1][-1]]
    edges += [a for a, b in pairwise(tokens) if b is values[0][0] and b.kind == "number"]
    hints = [] if is_named else edges + [token for token in rest.tokens if token.is_unknown]
    telling = [t for t in rest.tokens if t.is_content and not (t.is_verb and t.has(*_GENERIC))]
    return Option(
        terms,
        is_allowed,
        keys=keys | _senses(hints),
        is_named=is_named,
        is_firm=phrase.has("only") or len(values) > 1,
        topic=frozenset().union(*(_term(t, covers=False).senses for t in telling)),
        verbs=covered_by(rest.verbs - _GENERIC - tagged("do", "send read")),
        said=spellings_in(tokens),
    )


def values_in(tokens: Tokens) -> list[Tokens]:
    """Names and known values, or else the plain words that stand where values do."""
    said = [t for t in tokens if not t.has("filler") or t.text.lower() in _LEADS]
    runs: list[tuple[Token, Tokens, Token]] = []
    at = 0
    for kind, group in groupby(said, _kind_of):
        run = list(group)
        runs += [([CLOSER, *said][at], run, [*said, CLOSER][at + len(run)])] if kind else []
        at += len(run)

    marked = [run for _, run, _ in runs if _kind_of(run[0]) == "name"]
    listed = [run for a, run, b in runs if any(t.has("or") or t.text == "," for t in (a, b))]
    is_choice = has(tokens, "only", "setting", "listing") or any(t.text == "or" for t in tokens)
    if len(listed) > 1 and (is_choice or any(run in marked for run in listed)):
        return listed
    led = [
        run
        for before, run, after in runs
        if (before.text.lower() in _LEADS and not run[0].text.endswith("ed"))
        or before.has("setting", "do.use")
        or (before.text == "to" and after is CLOSER and has(tokens, "setting"))
        or (before.has("place", "only") and (after.has("setting") or has(tokens, "only")))
        or (run[0].kind == "number" and before.is_content)
    ]
    is_set = any(run in led and after.has("setting") for _, run, after in runs)  # "in test mode"
    led = [run for before, run, _ in runs if before.has("do.use") and run in led] or led
    return marked + [run for run in led[-1:] if run not in marked and (is_set or not marked)]


def value_of(run: Tokens) -> Term:
    if len(run) == 1 and run[0].kind != "number":
        return term_of(run[0]) if run[0].is_value else Term(run[0].text, exact=True)
    return Term(" ".join(token.text for token in run), exact=True)


def _kind_of(token: Token) -> str:
    if token.is_value or token.has("proper"):
        return "name"
    if token.kind == "number":
        return "number"
    is_word = token.is_content and not token.has("setting") and not token.has(*VAGUE)
    return "word" if is_word and not (token.is_verb and token.text.endswith("ed")) else ""


def _echoes(tokens: Tokens) -> Iterator[Echo]:
    """One for each verb with each object: "ban or kick members", "delete users or groups"."""
    for at, (token, verb) in enumerate(pairwise(tokens)):  # "support staff must not ban members"
        is_active = verb.is_verb and not verb.text.endswith("ed") and not verb.has("do.mention")
        if token.has("not") and is_active and any(t.is_content for t in tokens[at + 2 :]):
            tokens = tokens[at:]
            break
    start = next((at for at, token in enumerate(tokens) if token.is_content), len(tokens))
    if _manner(tokens) == "make" and any(t.text in ("in", "out of") for t in tokens[:start]):
        return  # "keep it out of emails" forbids no email
    has_noun = False
    for end in range(start, len(tokens) + 1):
        if end == len(tokens) or (tokens[end].has("place") and has_noun):
            break
        has_noun |= tokens[end].is_content and not tokens[end].has(*_GENERIC)
    is_mine = any(token.text == "my" for token in tokens[end : end + 2])
    rest = [] if is_mine else [t for t in tokens[end:] if t.is_content and not t.has(*_PEOPLE)]
    rest = rest[-1:] if has(rest[-1:], "proper") else rest
    qualifiers = tuple(_term(t) for t in rest if not t.has(*_GENERIC))
    manner, said = _manner(tokens), _senses(tokens)

    verbs: list[Term | Manner] = []
    has_object = False
    for item in Phrase(tokens[start:end]).items(verbs_too=True):
        words = [token for token in item if token.is_content]
        is_open = not has_object and (not verbs or isinstance(verbs[-1], Term))
        if words and _is_verb(words[0], tokens) and (is_open or words[0].is_verb):
            verb = words.pop(0)
            verbs = [] if has_object else verbs
            verbs.append(manner if verb.has(*_GENERIC) else _one_sided(verb, without="thing"))
            has_object = False
        words = [token for token in words if not (token.is_verb and token.has(*_GENERIC))]
        words = [token for token in words if not token.has("thing.tool")]
        words = [token for token in words if not token.has(*GENERAL)] or words
        if nouns := tuple(_one_sided(token, without="do") for token in words):
            has_object = True
            yield from (Echo(each, nouns, qualifiers, said) for each in verbs or [manner])
    if not has_object and not has(tokens, "it", "those", "other"):
        yield from (Echo(each, (), qualifiers, said) for each in verbs if isinstance(each, Term))


def _manner(tokens: Tokens) -> Manner:
    if has(tokens, "readonly", "do.touch", "do.edit"):
        return "change"
    is_named = all(t.is_literal or t.has("proper") for t in tokens if t.is_content)
    return "use" if is_named or has(tokens, "do.use", "do.access", "thing.tool") else "make"


def _is_verb(token: Token, tokens: Tokens) -> bool:
    """Whether it stands where a verb does. "Screenshots are banned" starts with none."""
    at = next(at for at, each in enumerate(tokens) if each is token)
    if token.text.endswith("ing") or (token.is_verb and not token.text.endswith("s")):
        return token.is_unknown or bool(token.of("do"))
    if token.is_literal or token.has("proper") or re.search("[^su]s$", token.text):
        return False
    is_subject = (
        has(tokens[at:], *MOODS) and not has(tokens[:at], *MOODS) and not has(tokens, "first")
    )
    return not is_subject and not (at and tokens[at - 1].text.lower() in _BEFORE_A_NOUN)


def _term(token: Token, *, covers: bool = True) -> Term:
    """A name of several words, such as `WebSearch`, counts only as a whole."""
    verbs = token.of("do") - LIGHT - {"do.read"}
    is_compound = " " not in token.text and len(words_of(token.text)) > 1
    senses = frozenset() if is_compound else term_of(token).senses
    return Term(token.text, senses | kin_of(token.text) | (covered_by(verbs) if covers else verbs))


def _one_sided(token: Token, *, without: str) -> Term:
    """As a verb or as a noun: not every call that sends is a "text", though to text is to send."""
    term = _term(token)
    is_both = token.of("thing") and token.of("do") - LIGHT
    return Term(term.text, term.senses - among(term.senses, without)) if is_both else term


def _senses(tokens: Tokens) -> frozenset[str]:
    plain = {verb for verb in ("do.read", *LIGHT) if has(tokens, verb)}
    return frozenset(plain).union(*(_term(t).senses for t in tokens if t.is_content))
