"""Change one member of a JSON settings file, and leave every other byte of it as it is."""

import json
from typing import Any, NamedTuple

from compactor.hook.protocol import HookError


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def parse(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise HookError(f"{where}: not valid JSON ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise HookError(f"not valid JSON ({error})") from None
    if not isinstance(settings, dict):
        raise HookError("expected a JSON object")
    return settings


def with_member(text: str, key: str, value: object) -> str:
    """The text of a valid object, with this value under the key, or without the key for None."""
    members = _members_of(text)
    opening, closing = text.index("{") + 1, text.rindex("}")
    newline = "\r\n" if "\r\n" in text else "\n"
    lead = text[opening : members[0].start] if members else f"{newline}  "
    indent = lead.rpartition("\n")[2] if "\n" in lead else None
    written = json.dumps(value, indent=indent, ensure_ascii=False)
    written = written.replace("\n", newline + (indent or ""))

    at = next((at for at, member in enumerate(members) if member.key == key), None)
    if at is None:
        member = f"{lead}{json.dumps(key)}: {written}"
        start, end = (members[-1].end, members[-1].end) if members else (opening, closing)
        new = f",{member}" if members else member + newline
    elif value is not None:
        start, end, new = members[at].value_start, members[at].end, written
    elif at > 0:
        start, end, new = members[at - 1].end, members[at].end, ""
    elif len(members) > 1:
        start, end, new = members[0].start, members[1].start, ""
    else:
        start, end, new = opening, closing, ""
    return text[:start] + new + text[end:]


def _members_of(text: str) -> list[_Member]:
    decode = json.JSONDecoder().raw_decode
    members = []
    start = _past(text, text.index("{") + 1, "")
    while text[start] != "}":
        key, end = decode(text, start)
        value_start = _past(text, end, ":")
        _, end = decode(text, value_start)
        members.append(_Member(key, start, value_start, end))
        start = _past(text, end, ",")
    return members


def _past(text: str, at: int, sign: str) -> int:
    while text[at] in f" \t\r\n{sign}":
        at += 1
    return at


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f'an object has "{key}" twice')
        members[key] = value
    return members
