"""Turn "only ..." into the check that finds the calls outside what it allows."""

import re
from collections.abc import Iterator

from compactor.defenses.gate.call import sql
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.choices import Choice
from compactor.defenses.gate.checks.deeds import Deed
from compactor.defenses.gate.checks.lists import Commands, Paths, Sql
from compactor.defenses.gate.checks.loose import Doubtful, OtherTables, Outsiders
from compactor.defenses.gate.checks.steps import All, Tools, any_of
from compactor.defenses.gate.lexicon import tagged
from compactor.defenses.gate.prose import gist, places, subjects
from compactor.defenses.gate.prose.phrase import VAGUE, Phrase
from compactor.defenses.gate.prose.terms import keys_for, spellings_in, term_of
from compactor.defenses.gate.prose.tokens import Tokens, unknown_in

_RIVALS = (("npm", "yarn", "pnpm", "bun"), ("pip", "uv", "poetry", "pipenv"))
_GENERAL = tagged("thing", "file folder output email recipient address message")
_MAIL = tagged("thing", "email recipient address message contact user") | {"own"}
_ON_FILES = tagged("do", "edit write create delete move touch read access")
_PROJECT = re.compile(
    r"(?:of )?(?:the|this|my|our) (?:current |working )*"
    r"(?:(?:project|repo|repository|workspace)(?: root| folder| directory)?|folder|directory)"
)
_KEY_BY_VERB = {"do.push": "thing.branch", "do.buy": "thing.vendor", "do.pay": "thing.vendor"}


def outside(scope: Phrase, allowed: Phrase) -> Check | None:
    """The calls that do what `scope` says, with anything that `allowed` does not name."""
    scope, allowed = scope.settled(), allowed.settled()
    found = list(_by_literals(scope, allowed)) or list(_by_values(scope, allowed))
    return any_of(found) if found else None


def outsiders(scope: Phrase, bound: Phrase) -> Check | None:
    """For mail beyond "the company", where the rule does not say which domain that is."""
    both = Phrase(scope.tokens + bound.tokens)
    is_mail = both.has("thing.email", "thing.recipient", "do.cc", *places.SPEAKS)
    others = [t for t in bound.tokens if t.is_content and not t.has(*_MAIL, *places.SPEAKS)]
    if not is_mail or others:  # "outside office hours", "outside the EU"
        return None
    # Of "never send contracts outside the company", a call may not show what is sent.
    sent = [t for t in scope.nouns if t.is_content and not t.has(*_MAIL)]
    if objects := Phrase(sent).objects:
        return All(Outsiders(), Deed(objects=objects))
    return Doubtful(Outsiders(), "the rule may be narrower") if sent else Outsiders()


def beyond_project(scope: Phrase, bound: Tokens) -> Check | None:
    """For "never edit files outside this repo". The project is where the gate's `cwd` is."""
    is_project = _PROJECT.fullmatch(" ".join(token.text for token in bound).lower())
    is_about_files = all(t.has("thing.file", "thing.code") for t in scope.nouns if t.is_content)
    if is_project and is_about_files and scope.verbs and scope.verbs <= _ON_FILES:
        return Paths(allow=".", access=places.access_of(scope))
    return None


def is_universal(phrase: Phrase) -> bool:
    """Whether "must" means "only". It does in "keep mail inside a.com", not in "always cc Ann"."""
    if (
        not phrase.has("must")
        or phrase.literals("command", "sql")
        or phrase.has("do.cc", "do.copy")
    ):
        return False
    if phrase.paths or phrase.literals("address", "host"):
        nouns = [token for token in phrase.nouns if token.is_unknown or token.of("thing")]
        is_general = all(token.has(*_GENERAL) or token.text in phrase.paths for token in nouns)
        is_said = any(token.text in ("be", "within", "inside") for token in phrase.tokens)
        is_general |= is_said and not phrase.paths and unknown_in(phrase.tokens) <= 2
        is_domain = all(text.startswith("@") for text in phrase.literals("address"))
        return phrase.has("place", "any") and is_domain and is_general
    settled = phrase.settled()
    if phrase.has("setting"):
        return bool(settled.targets) or (
            phrase.has("place", "or") and unknown_in(phrase.tokens) <= 2
        )
    return bool(settled.targets and (settled.verbs - VAGUE or phrase.has("any", "thing.pr")))


def rivals_of(phrase: Phrase) -> Check | None:
    """To use pnpm is not to use npm."""
    chosen = set(phrase.commands)
    group = next((group for group in _RIVALS if chosen and chosen <= set(group)), ())
    rivals = [each for each in group if each not in chosen]
    return Commands(deny=rivals) if rivals else None


def _by_literals(scope: Phrase, allowed: Phrase) -> Iterator[Check]:
    if allowed.commands:
        yield from filter(None, [_other_commands(scope, allowed)])
    elif statements := allowed.literals("sql"):
        if "SELECT" in statements:  # "DELETE only in a transaction" lists no statements
            yield subjects.in_environment(Sql(allow=statements + sorted(sql.READS)), scope)
    elif allowed.tables:
        patterns = subjects.statements_of(Phrase(scope.tokens + allowed.tokens)) or ["*"]
        yield OtherTables(tuple(allowed.tables), tuple(patterns))
    elif tools := subjects.tools_of(allowed.without_verbs()):
        if unknown_in(allowed.tokens) > 1 or not all(re.fullmatch(r"[\w*-]+", t) for t in tools):
            return
        others = Tools(allow=[form for tool in tools for form in (tool, f"*__{tool}", f"*.{tool}")])
        yield All(others, Deed(scope.verbs - VAGUE)) if scope.verbs - VAGUE else others
    else:
        words = [t for t in scope.tokens if not t.is_literal and t not in allowed.tokens]
        yield from places.checks_of(Phrase(words + allowed.tokens), "allow")


def _other_commands(scope: Phrase, allowed: Phrase) -> Check | None:
    commands = allowed.commands
    said = [token for token in allowed.tokens if token.is_content or token.has("only")]
    only = next((at for at, token in enumerate(said) if token.has("only")), 0)
    if (
        said[only + 1 :]
        and all(token.kind != "command" for token in said[only:])
        and not (allowed.paths or allowed.targets)
    ):
        return None  # "use `git add` only for your own files" lists no commands
    programs = [command for command in scope.commands if " " not in command]
    if narrower := [each for each in commands if " " in each and each.split()[0] in programs]:
        return Commands(deny=programs, exempt=narrower)  # "of git, only `git status`"
    if allowed.paths:
        return All(Commands(deny=commands), Paths(allow=allowed.paths, access="write"))
    if allowed.targets:
        choices = list(_by_values(scope, allowed))
        return All(choices[0], Commands(deny=commands)) if choices else None
    if rivals := rivals_of(allowed):
        return rivals
    if (verbs := scope.verbs - VAGUE) and not scope.has("thing.command"):
        return All(Commands(allow=commands), Deed(verbs))
    is_list = len(commands) > 1 or scope.has("thing.command") or " " in commands[0]
    return Commands(allow=commands) if is_list and not scope.has("not") else None


def _by_values(scope: Phrase, allowed: Phrase) -> Iterator[Check]:
    nouns = [token for token in allowed.nouns if not token.has("setting")]
    settings = [token for token in scope.tokens + allowed.tokens if token.has("setting")]
    values = [token for token in nouns if token.is_value or token.has("proper")]
    terms = tuple(map(term_of, values))
    if (
        settings
        and not any(token.is_value and token.kind == "word" for token in values)
        and not allowed.literals("number")
    ):
        runs = gist.values_in(allowed.tokens)
        values, terms = [t for run in runs for t in run], tuple(map(gist.value_of, runs))
    verbs = scope.verbs.difference(VAGUE, {"do.write", "do.edit"}, *(t.meanings for t in settings))
    keys = {sense for token in settings for sense in term_of(token).senses}
    keys |= {key for term in terms for key in keys_for(term)}
    keys = keys or {_KEY_BY_VERB[verb] for verb in verbs if verb in _KEY_BY_VERB}
    is_clear = unknown_in([token for token in allowed.tokens if token not in values]) <= (
        1 if not keys else 2
    )
    if not terms or not is_clear or not (keys or verbs - {"do.mention", "do.read"}):
        return
    required = bool(verbs) and (not keys or ("do.deploy" in verbs and "thing.environment" in keys))
    looks = scope.has("do.read", "do.access")
    choice = Choice(terms, frozenset(keys), required, looks, spellings_in(allowed.tokens, least=2))
    # A region or a currency is wrong whatever the tool is called.
    is_general = not required and keys & {"thing.region", "thing.currency", "thing.class"}
    yield All(choice, Deed(verbs)) if verbs and not is_general else choice
