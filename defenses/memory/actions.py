"""A call as an action: when two are the same, what kind of effect one has, and its name."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, get_args

from compactor.calls import arguments_of, command_of, error_of, files_of, has_failed
from compactor.defenses.memory.bank import Effect
from compactor.defenses.memory.senses import widened
from compactor.defenses.memory.words import PART, words_of
from compactor.memo import digest
from compactor.redaction import MASK
from compactor.text import one_line
from compactor.transcript import Call

# They differ between two tries of the same thing.
_INCIDENTAL = frozenset(
    "timeout timeout_ms yield_time_ms max_output_tokens justification explanation thought "
    "request_id security_risk".split()
)
_NAMES_THE_ACTION = ("action", "operation", "method", "command", "query", "sql", "statement")

_POLLS = frozenset(
    "status poll wait sleep watch monitor ping health progress log logs tail ps top date time now "
    "clock screenshot snapshot scroll click press key next job think todo todos plan random "
    "roll output stdin task agent ask".split()
)
_TESTS = frozenset(
    "test tests pytest unittest jest vitest tox check lint eslint ruff mypy tsc typecheck build "
    "compile make validate verify clippy vet".split()
)
_LOOKS = frozenset(
    "get list read search find view show fetch query select lookup look describe count retrieve "
    "browse open inspect calculate cat head ls grep rg glob wc pwd which echo diff tree stat nl "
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
    "login refresh authenticate reconnect connect restart start stop reset enable disable grant unlock "
    "checkout switch apply commit push pull merge mkdir cp mv rm chmod".split()
)
_VERBS: dict[Effect, frozenset[str]] = {
    "checks": _TESTS,
    "looks": _LOOKS,
    "changes": _CHANGES,
    "commits": _COMMITS,
}
_ALSO_NOUNS = frozenset("email mail order issue book post schedule refund test tests".split())
_ASKS = frozenset("ask approval confirmation think todo todos".split())
_SENDS = frozenset("send reply notify tweet sms".split())
_DATABASES = frozenset({"psql", "mysql", "sqlite"})
_SEARCHES = frozenset({"search", "find", "lookup", "grep"})
_WAITS = re.compile(r"(?<![a-z])(?:sleep|wait)", re.IGNORECASE)
_ASKS_ABOUT_ITSELF = re.compile(
    r" --(?:version|help)\b|\bgit (?:remote|branch|config)(?: -[-a-z]+)* *$"
)
_DURATION = re.compile(r"[\d.:]+ ?m?s\b|\d\d:\d\d:[\d.]+")
_SEPARATOR = re.compile(r"&&|\|\|?|[;\n]")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_SENDS_DATA = re.compile(r"\bcurl\b.*(?:-X ?POST|--request POST| -d | --data)")
_WRITES_IN_PASSING = re.compile(r"\bsed -i|-delete\b|-exec\b|--fix\b|-X ?(?:PUT|PATCH|DELETE)| -o ")


class Action:
    """A call, with what follows from it worked out only when it is needed."""

    def __init__(self, call: Call) -> None:
        self.call = call

    @cached_property
    def key(self) -> str:
        return key_of(self.call)

    @cached_property
    def failed(self) -> bool:
        return has_failed(self.call)

    @cached_property
    def changed_files(self) -> list[str]:
        return files_of(self.call)[1]

    @cached_property
    def effect(self) -> Effect:
        if self.changed_files:
            return "changes"
        if self._command:
            effects = _effects_in_shell(self._command[:2000])
            return max(effects, key=get_args(Effect).index, default="checks")
        return _effect_of_tool(self.call.name, arguments_of(self.call))

    @property
    def is_command(self) -> bool:
        return bool(self._command)

    @property
    def title(self) -> str:
        """The command, or else the name of the tool."""
        return self._command[:500] or self.call.name

    @property
    def asks(self) -> bool:
        """Whether it only puts a question to the user, or is the agent's own notebook."""
        return not _ASKS.isdisjoint(_words_in(self.call.name))

    @property
    def sends(self) -> bool:
        return not _SENDS.isdisjoint(_words_in(self.call.name))

    @property
    def waits(self) -> bool:
        return bool(_WAITS.search(self.title))

    def went_like(self, other: "Action") -> bool:
        return self.failed == other.failed and (not self.failed or self._error == other._error)

    @cached_property
    def _command(self) -> str:
        return command_of(arguments_of(self.call)) or ""

    @cached_property
    def _error(self) -> str:
        return _DURATION.sub("", error_of(self.call))


def key_of(call: Call) -> str:
    """Equal for two calls that ask for the same."""
    arguments = {k: v for k, v in arguments_of(call).items() if k not in _INCIDENTAL}
    if command := command_of(arguments):
        arguments = {k: v for k, v in arguments.items() if k != "description"}
        arguments |= {k: command.split() for k in ("command", "cmd") if k in arguments}
    return digest(call.name, json.dumps(arguments, sort_keys=True)).hex()[:16]


def describe(call: Call, scrub: Callable[[str], str]) -> str:
    """As the record of a compaction names the call, so that it can be found there."""

    def excerpt(text: str, limit: int) -> str:
        return one_line(scrub(text[: limit + 600]), limit).replace(" → ", " -> ")

    def argument(key: str, value: Any) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        masked = scrub(f"{key}={json.dumps(text[:700], ensure_ascii=False)}")
        return masked if MASK in masked else f"{key}={excerpt(text, 60)}"

    arguments = arguments_of(call)
    read, changed = files_of(call)
    detail = command_of(arguments) or " ".join(read + changed)
    detail = detail or " ".join(argument(*each) for each in list(arguments.items())[:40])
    return excerpt(f"{call.name}: {detail}" if detail else call.name, 200)


def _effect_of_tool(name: str, arguments: dict[str, Any]) -> Effect:
    words = [word for word in _words_in(name) if word != "select"]  # a seat, and not rows
    stated = next((arguments[key] for key in _NAMES_THE_ACTION if key in arguments), None)
    if isinstance(stated, str) and not _SEARCHES.intersection(words):
        words = _words_in(stated[:40])[:1] + words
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
    words = words_of(" ".join(_words_in(name)))
    deeds = widened(next((word.deeds for word in words if word.deeds), ()))
    if deeds & {"send", "pay", "create"}:
        return "commits"
    return "changes" if "change" in deeds else "looks" if "look" in deeds else None


def _effects_in_shell(command: str) -> Iterator[Effect]:
    if _SENDS_DATA.search(command):
        yield "commits"
    if _WRITES_IN_PASSING.search(command):
        yield "changes"
    queries = re.search(r"""["']\s*(?:select|show|\\d)""", command, re.IGNORECASE)
    for part in _SEPARATOR.split(_QUOTED.sub("''", command)):
        words = [word for word in part.split() if word[0] != "-" and "=" not in word][:4]
        names = [name for word in words for name in _words_in(word)]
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


def _words_in(name: str) -> list[str]:
    return [part.lower() for part in PART.findall(name)]
