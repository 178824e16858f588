"""Inferred checks as JSON, since reading a rule's words takes far longer than checking a call.

This is a cache, and no format: it mirrors the classes of one build, and only that build reads it.
"""

import dataclasses
import os
import re
import zlib
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "frozenset": frozenset}
_CLASS = re.compile(r"((?:call|checks)\.[a-z]+):([A-Za-z]+)")


def build() -> str:
    """Changes with the gate's code and word lists. The version may not, in an install from git."""
    folders = (Path(__file__).parent / name for name in ("", "call", "checks", "prose", "words"))
    files = (entry for folder in folders for entry in os.scandir(folder) if entry.is_file())
    stamps = sorted((each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files)
    return f"{zlib.crc32(ascii(stamps).encode()):08x}"


def encode(value: Any) -> Any:
    """What JSON has no type for becomes a list that opens with the name of its type."""
    kind = type(value)
    if value is None or kind in (str, bool, int, float):
        return value
    if kind in _COLLECTIONS.values():
        return [kind.__name__, *map(encode, sorted(value) if kind is frozenset else value)]
    if kind is Decimal:
        return ["decimal", str(value)]
    if kind is re.Pattern:
        return ["pattern", value.pattern, value.flags]
    is_record = dataclasses.is_dataclass(value)
    names = [field.name for field in dataclasses.fields(value)] if is_record else vars(value)
    name = f"{kind.__module__.removeprefix(f'{__package__}.')}:{kind.__name__}"
    return [name, {each: encode(getattr(value, each)) for each in names}]


def decode(data: Any) -> Any:
    """It makes only the gate's own classes, and calls none of their code."""
    if not isinstance(data, list):
        return data
    name, *parts = data
    if name in _COLLECTIONS:
        return _COLLECTIONS[name](map(decode, parts))
    if name == "decimal":
        return Decimal(parts[0])
    if name == "pattern":
        return re.compile(*parts)
    value: object = object.__new__(_class_named(name))
    for attribute, each in parts[0].items():
        object.__setattr__(value, attribute, decode(each))
    return value


def _class_named(name: str) -> type:
    if match := _CLASS.fullmatch(name):
        module = import_module(f"{__package__}.{match[1]}")
        kind = getattr(module, match[2], None)
        if isinstance(kind, type) and kind.__module__ == module.__name__:
            return kind
    raise ValueError(f"{name!r} is no class of the gate")
