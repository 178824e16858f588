"""Flatten a call's arguments, whatever their shape, into named values."""

import dataclasses
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from decimal import Decimal
from enum import Enum
from types import SimpleNamespace

from compactor.defenses.gate.finding import shown
from compactor.defenses.gate.lexicon import in_english, senses_of, words_of
from compactor.text import well_formed

MOST_CHARACTERS = 1_000_000
MOST_VALUES = 10_000
DEEPEST = 40

_OPENS_JSON = re.compile(r"""\s*(?:\[\s*)*(?:\{(?:\w|\s*(?:["'}]|$))|\[\s*(?:"(?!\$)|\])|\[\[\[)""")
_CARRIES_JSON = frozenset("arguments args params parameters input payload data json body".split())
_PROSE = frozenset(
    "body content contents text message msg subject title description note notes comment summary "
    "reason memo html markdown prompt thought string str patch diff caption question".split()
)
_SECRET = frozenset(
    "password passwd passphrase secret token apikey authorization cookie credentials pin pwd "
    "pass".split()
)
_SECRET_KEYS = {
    (kind, "key")
    for kind in "api access private secret auth signing encryption license ssh".split()
}
_FENCED = re.compile(r"\s*```(?:json)?\s*(\{.*\})\s*```\s*", re.DOTALL)

Languages = tuple[str, ...]
Position = tuple[str | int, ...]


class TooLarge(Exception):
    """The arguments pass a limit that no real call comes near."""


class Malformed(Exception):
    """The arguments are meant as JSON, but have no single reading."""


@dataclass(frozen=True, slots=True)
class Field:
    position: Position
    """The keys and indexes that lead to it. Arguments in plain text have none."""
    text: str
    is_number: bool
    name: str
    """The nearest key, in English if it was in another language."""
    words: tuple[str, ...]

    @classmethod
    def at(
        cls, position: Position, text: str, is_number: bool = False, languages: Languages = ()
    ) -> "Field":
        name = next((key for key in reversed(position) if isinstance(key, str)), "input")
        words = words_of(name) or ("",)
        if languages and (english := in_english(words, languages)) != words:
            name, words = "_".join(english), english
        return cls(position, text, is_number, name, words)

    @property
    def label(self) -> str:
        return shown(self.keys[-1] if self.keys else self.name)

    @property
    def is_plain(self) -> bool:
        """Whether its name says nothing of it, as when a tool takes one text."""
        return self.name in ("input", "tool_input", "__arg1")

    @property
    def is_prose(self) -> bool:
        """Whether it is text for someone to read, which may mention anything."""
        return self.words[-1] in _PROSE

    @property
    def is_secret(self) -> bool:
        """By its name, or that of the object that it is in."""
        names = (words_of(key) or ("",) for key in self.keys[-2:])
        return any(each[-1] in _SECRET or each[-2:] in _SECRET_KEYS for each in names)

    @property
    def kind(self) -> frozenset[str]:
        """The senses of the word that says what it holds: "project" in `project.key`."""
        name = self.words
        if name[-1] in ("name", "id", "code", "type", "key", "value", "method", "mode"):
            name = name[:-1] or words_of("".join(self.keys[-2:-1]))
        return senses_of(name[-1:]) | senses_of(self.words[-1:])

    @property
    def keys(self) -> list[str]:
        return [key for key in self.position if isinstance(key, str)]

    def is_under(self, names: Collection[str]) -> bool:
        """Whether it is one of these arguments, or inside one. `a.b` is `b` inside `a`."""
        path = f".{'.'.join(self.keys)}.".casefold()
        return not self.keys or any(f".{name.casefold()}." in path for name in names)


def fields_of(arguments: object, languages: Languages) -> tuple[Field, ...]:
    """Every value but the nulls. Raises `TooLarge` or `Malformed`."""
    if isinstance(arguments, bytes):
        arguments = arguments.decode(errors="replace")
    if isinstance(arguments, str) and len(arguments) <= MOST_CHARACTERS:
        arguments = arguments.removeprefix("\ufeff")
        arguments = fenced[1] if (fenced := _FENCED.fullmatch(arguments)) else arguments
        if _OPENS_JSON.match(arguments):
            arguments = decoded(arguments)
        elif arguments.startswith('"'):
            arguments = _unwrapped(arguments)

    fields, characters = [], 0
    for count, (position, value) in enumerate(_walk(arguments, ())):
        if count >= MOST_VALUES:
            raise TooLarge(f"hold more than {MOST_VALUES:,} values")
        text = _text_of(value)
        characters += len(text) + (len(str(position[-1])) if position else 0)
        if characters > MOST_CHARACTERS:
            raise TooLarge(f"are longer than {MOST_CHARACTERS:,} characters")
        if value is not None:
            is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
            fields.append(Field.at(position, well_formed(text), is_number, languages))
    return tuple(fields)


def _walk(value: object, position: Position) -> Iterator[tuple[Position, object]]:
    """Containers come as None, so that they count towards the limit."""
    if len(position) > DEEPEST:
        raise TooLarge(f"are nested more than {DEEPEST} deep")
    if callable(dump := getattr(value, "model_dump", None)):
        value = dump()
    elif is_dataclass(value) and not isinstance(value, type):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    elif isinstance(value, SimpleNamespace):
        value = vars(value)
    elif isinstance(value, str) and position == ("arguments",) and value.startswith('{"'):
        value = decoded(value) if len(value) <= MOST_CHARACTERS else value
    elif isinstance(value, str) and position and len(value) <= MOST_CHARACTERS:
        may_be_json = position[-1] in _CARRIES_JSON or value.startswith('["')
        value = _unwrapped(value) if may_be_json and _OPENS_JSON.match(value) else value

    if type(value) is str:
        yield position, value
    elif isinstance(value, Mapping):
        yield position, None
        for key, each in value.items():
            yield from _walk(each, (*position, str(key)))
    elif isinstance(value, list | tuple | set | frozenset):
        yield position, None
        for index, each in enumerate(value):
            yield from _walk(each, (*position, index))
    else:
        yield position, value


def _text_of(value: object) -> str:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, int) and value.bit_length() > 4000:
        raise TooLarge("hold a number of more than a thousand digits")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _unwrapped(text: str) -> object:
    """What a string holds as JSON, encoded once or twice, or else the string."""
    try:
        value = decoded(text)
        return decoded(value) if isinstance(value, str) and _OPENS_JSON.match(value) else value
    except Malformed:
        return text


def decoded(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, strict=False)
    except RecursionError:
        raise TooLarge(f"are nested more than {DEEPEST} deep") from None
    except ValueError:
        raise Malformed("are not valid JSON") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise Malformed("give one name twice")
    return members
