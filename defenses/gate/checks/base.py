"""What all checks share: their interface, their scope, and lists of what is allowed or denied."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import ClassVar, Generic, TypeVar

from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.finding import Finding, Reading, firmest, shown
from compactor.errors import InvalidSettings

Item = TypeVar("Item")
Entry = TypeVar("Entry")
Names = str | Iterable[str]


class Check(ABC):
    """The type of all checks. It is for annotations: subclassing it is not supported."""

    @abstractmethod
    def find(self, action: Action) -> Finding | None:
        """What the call does that this check looks for."""

    @abstractmethod
    def __str__(self) -> str:
        """The calls that it finds, in words."""

    @property
    def is_guess(self) -> bool:
        """Whether it rests on matching a rule's nouns, or forbids all that a rule does not name."""
        return False

    @property
    def awaited(self) -> "list[Check]":
        """What it looks for among earlier calls. No other earlier call matters to it."""
        return []

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"


class Scoped(Check):
    """A check of some arguments of some tools. Where they are not named, it finds them itself."""

    def __init__(self, tools: Names, arguments: Names) -> None:
        self._tools = names_of(tools, "tools")
        self._arguments = names_of(arguments, "arguments")

    def find(self, action: Action) -> Finding | None:
        if self._tools and not is_one_of(action.tool, self._tools):
            return None
        if not self._arguments:
            return self._examine(action, None)
        if fields := action.named(self._arguments):
            return self._examine(action, fields)
        # A tool's own default may be anything.
        missing = f"{action.tool} was given no {listed(self._arguments)}"
        return Finding(missing, sure=False) if self._tools else None

    def __str__(self) -> str:
        arguments = f", in {listed(self._arguments)}" if self._arguments else ""
        return (
            self._describe() + arguments + (f", for {listed(self._tools)}" if self._tools else "")
        )

    @abstractmethod
    def _examine(self, action: Action, fields: list[Field] | None) -> Finding | None: ...

    @abstractmethod
    def _describe(self) -> str: ...


class Listed(Scoped, Generic[Item, Entry]):
    """Finds what is in `deny`, and what is not in `allow` if that is given, but never `exempt`."""

    _subject: ClassVar[str]
    _is_expected: ClassVar[bool] = True
    """Every call to a tool that it names has one, so that finding none is a doubt."""

    def __init__(
        self,
        *,
        allow: Names = (),
        deny: Names = (),
        exempt: Names = (),
        tools: Names = (),
        arguments: Names = (),
    ) -> None:
        super().__init__(tools, arguments)
        self._allowed = names_of(allow, "allow")
        self._denied = names_of(deny, "deny")
        self._exempted = names_of(exempt, "exempt")
        if not self._allowed and not self._denied:
            raise InvalidSettings(f"{type(self).__name__} needs `allow` or `deny`.")
        self._allow, self._deny, self._exempt = (
            [self._entry(text) for text in texts]
            for texts in (self._allowed, self._denied, self._exempted)
        )

    def _examine(self, action: Action, fields: list[Field] | None) -> Finding | None:
        reading = self._read(action, fields)
        is_empty = not reading.items and not reading.doubt
        if is_empty and self._tools and self._is_expected and not action.commands.items:
            return Finding(
                f"no {self._subject} was found in the call to {shown(action.tool)}", False
            )
        return reading.search(self._objection)

    def _objection(self, item: Item) -> Finding | None:
        if not self._concerns(item) or any(self._is_in(item, each) for each in self._exempt):
            return None
        findings = []
        for text, entry in zip(self._denied, self._deny, strict=True):
            if (hit := self._hits(item, entry)) is not False:
                verb = "matches" if hit else "may match"
                findings.append(Finding(f"{self._say(item)}, which {verb} `{text}`", bool(hit)))
        fits = [self._is_in(item, entry) for entry in self._allow]
        if fits and not any(fits):
            verb = "may be outside" if None in fits else "is outside"
            text = f"{self._say(item)}, which {verb} what is allowed: {listed(self._allowed)}"
            findings.append(Finding(text, None not in fits))
        return firmest(findings)

    def _describe(self) -> str:
        parts = [listed(self._denied)] if self._denied else []
        parts += [f"other than {listed(self._allowed)}"] if self._allowed else []
        but = f", except {listed(self._exempted)}" if self._exempted else ""
        return f"{self._name()} {' or '.join(parts)}{but}"

    def _name(self) -> str:
        return self._subject

    def _say(self, item: Item) -> str:
        return f"the call has the {self._subject} {shown(item)}"

    def _concerns(self, item: Item) -> bool:
        return True

    def _hits(self, item: Item, entry: Entry) -> bool | None:
        """As `_is_in`, for what is denied, where a wider reading is the safer one."""
        return self._is_in(item, entry)

    @abstractmethod
    def _entry(self, text: str) -> Entry: ...

    @abstractmethod
    def _read(self, action: Action, fields: list[Field] | None) -> Reading[Item]: ...

    @abstractmethod
    def _is_in(self, item: Item, entry: Entry) -> bool | None:
        """None if that cannot be told."""


def names_of(given: Names, option: str) -> tuple[str, ...]:
    """One string is a list of one, not of its letters."""
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise InvalidSettings(f"{option}: expected a string or several, none of them blank")
    return tuple(dict.fromkeys(name.strip() for name in names))


def is_one_of(tool: str, patterns: Iterable[str]) -> bool:
    """As `closeTicket` or `close_ticket`, with or without a prefix such as `mcp__desk__`."""
    forms = _forms(tool)
    return any(fnmatchcase(form, _snake(pattern)) for pattern in patterns for form in forms)


@lru_cache(maxsize=1024)
def _forms(tool: str) -> set[str]:
    name = _snake(tool)
    return {name, name.rpartition("__")[2], re.split("[./:]", name)[-1], name.replace(".", "_")}


@lru_cache(maxsize=1024)
def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name.strip()).lower()


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
