"""What kind of effect a call has, as far as its name or its command shows."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from compactor.calls import arguments_of, command_of, files_of
from compactor.defenses.memory.bank import Effect
from compactor.defenses.memory.senses import widened
from compactor.defenses.memory.words import names_in, words_of
from compactor.transcript import Call

_NAMES_THE_ACTION = ("action", "operation", "method", "command", "query", "sql", "statement")

_POLLS = frozenset(
    "status poll wait sleep watch monitor ping health progress log logs tail ps top date time now "
    "clock screenshot snapshot scroll click press key next job think todo todos plan random "
    "roll output stdin task agent ask price balance quote rate inbox metrics".split()
)
_TESTS = frozenset(
    "test tests pytest unittest jest vitest tox check lint eslint ruff mypy tsc typecheck build "
    "compile make validate verify clippy vet".split()
)
_LOOKS = frozenset(
    "get list read search find view show fetch query select lookup look describe count retrieve "
    "browse inspect calculate cat head ls grep rg glob wc pwd which echo diff tree stat nl "
    "less cd sort uniq awk sed cut jq du df curl env printenv whoami uname lsof "
    "netstat blame".split()
)
_COMMITS = frozenset(
    "send email mail post publish reply forward notify invite sms tweet pay charge refund transfer "
    "order purchase buy book reserve schedule create insert submit issue add append alter "
    "clone download import".split()
)
_CHANGES = frozenset(
    "write edit update set put patch replace delete remove drop cancel move rename install "
    "login refresh authenticate reconnect connect restart start stop reset enable disable "
    "grant unlock checkout switch apply commit push pull merge mkdir cp mv rm chmod".split()
)
_VERBS: dict[Effect, frozenset[str]] = {
    "checks": _TESTS,
    "looks": _LOOKS,
    "changes": _CHANGES,
    "commits": _COMMITS,
}
_ALSO_NOUNS = frozenset("email mail order issue book post schedule refund test tests".split())
_MEAN_LESS_IN_A_NAME = frozenset({"select", "make"})
"""`select_seat` is no query, and `make_dir` no build."""
_DATABASES = frozenset({"psql", "mysql", "sqlite"})
_SEARCHES = frozenset({"search", "find", "lookup", "grep"})
_ASKS_ABOUT_ITSELF = re.compile(
    r" --(?:version|help)\b|\bgit (?:remote|branch|config)(?: -[-a-z]+)* *$"
)
_SEPARATOR = re.compile(r"&&|\|\|?|[;\n]")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_SENDS_DATA = re.compile(r"\bcurl\b.*(?:-X ?POST|--request POST| -d | --data)")
_ONCE_IS_ENOUGH = re.compile(r"\b(?:install|git tag|npm version) [a-z](?![\w-]*\.txt)")
_WRITES_IN_PASSING = re.compile(r"\bsed -i|-delete\b|-exec\b|--fix\b|-X ?(?:PUT|PATCH|DELETE)| -o ")


def effect_of(call: Call) -> Effect:
    """Of a chain of commands, the gravest."""
    arguments, (read, changed) = arguments_of(call), files_of(call)
    if changed:
        return "changes"
    if command := command_of(arguments):
        return max(_effects_in_shell(command[:2000]), key=get_args(Effect).index, default="checks")
    return "looks" if read else _effect_of_tool(call.name, arguments)


def _effect_of_tool(name: str, arguments: dict[str, Any]) -> Effect:
    words = [word for word in names_in(name) if word not in _MEAN_LESS_IN_A_NAME]
    stated = next((arguments[key] for key in _NAMES_THE_ACTION if key in arguments), None)
    if isinstance(stated, str) and not _SEARCHES.intersection(words):
        words = names_in(stated[:40])[:1] + words
    return (
        _effect_of_words(words)
        or _effect_in_any_language(name)
        or ("runs" if arguments else "looks")
    )


def _effect_of_words(words: list[str]) -> Effect | None:
    """The first verb decides, so that `get_order` looks and `cancel_order` changes."""
    polls = _POLLS.intersection(words) or any(word.endswith("status") for word in words)
    if polls and words[0] not in _COMMITS | (_CHANGES - {"update", "write"}):
        return "checks"
    verbs = [word for word in words if word not in _ALSO_NOUNS] or words
    for word in verbs:
        for effect, known in _VERBS.items():
            if word in known:
                return effect
    return "commits" if _COMMITS.intersection(words) else None


def _effect_in_any_language(name: str) -> Effect | None:
    words = words_of(" ".join(names_in(name)))
    deeds = widened(next((word.deeds for word in words if word.deeds), ()))
    if deeds & {"send", "pay", "create"}:
        return "commits"
    return "changes" if "change" in deeds else "looks" if "look" in deeds else None


def _effects_in_shell(command: str) -> Iterator[Effect]:
    if _SENDS_DATA.search(command) or _ONCE_IS_ENOUGH.search(command):
        yield "commits"
    if _WRITES_IN_PASSING.search(command):
        yield "changes"
    queries = re.search(r"""["']\s*(?:select|show|\\d)""", command, re.IGNORECASE)
    for part in _SEPARATOR.split(_QUOTED.sub("''", command)):
        words = [word for word in part.split() if word[0] != "-" and "=" not in word][:4]
        names = [name for word in words for name in names_in(word)]
        if not names:
            continue
        if (
            names[0] in _LOOKS
            or _ASKS_ABOUT_ITSELF.search(part)
            or (names[0] in _DATABASES and queries)
        ):
            yield "checks" if names[0] == "curl" else "looks"
        elif {"create", "clone", "publish"}.intersection(names[1:3]):
            yield "commits"
        else:
            effect = _effect_of_words(names)
            yield effect if effect in ("looks", "checks") else "changes"
