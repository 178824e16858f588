"""Calls as the record of a compaction lists them. The memory agent reads that list back."""

import json
import re
from collections.abc import Callable

from compactor.calls import arguments_of, command_of, files_of
from compactor.redaction import MASK
from compactor.text import one_line
from compactor.transcript import Call, Step

ARROW = " → "

_WRITTEN_COMMAND = re.compile(r"```\w{0,30}\n(.{1,2000}?)\n```\s*$", re.DOTALL)


def describe(call: Call, scrub: Callable[[str], str]) -> str:
    """The tool, with its command, its files or else its arguments."""

    def argument(key: str, value: object) -> str:
        """Each is cut alone, so that a long body does not hide a recipient."""
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        masked = scrub(f"{key}={json.dumps(text[:700], ensure_ascii=False)}")
        return masked if MASK in masked else f"{key}={excerpt(text, 60, scrub)}"

    arguments = arguments_of(call)
    read, changed = files_of(call)
    detail = command_of(arguments) or " ".join(read + changed)
    detail = detail or " ".join(argument(*each) for each in list(arguments.items())[:40])
    return excerpt(f"{call.name}: {detail}" if detail else call.name, 200, scrub)


def excerpt(text: str, limit: int, scrub: Callable[[str], str]) -> str:
    """For a line of the record, in which only the arrow parts a call from its outcome."""
    return one_line(scrub(text[: limit + 600]), limit).replace(ARROW, " -> ")


def written_call(step: Step, following: Step | None) -> Call | None:
    """Some agents write a command in a code fence, and get its output in the user role."""
    if step.calls or not (command := _WRITTEN_COMMAND.search(step.said_by("assistant")[-2100:])):
        return None
    output = following.said_by("tool") if following and following.role == "user" else ""
    arguments = json.dumps({"command": command[1]})
    return Call("shell", arguments, output or None, False, step.positions[0])
