"""What a tool call did, as far as its name, arguments and result show."""

import json
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from compactor.transcript import Call

T = TypeVar("T")

_PATH_KEYS = ("file_path", "path", "filePath", "filename", "file_name", "file", "notebook_path")
_COMMAND_KEYS = ("command", "cmd", "commands", "script")
_WRITES = re.compile(r"write|edit|creat|replace|insert|patch|append|delet|remov|save|updat|renam")
_READS = re.compile(r"read|view|open|cat|(?<![a-z])load|get|show|fetch")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_FILE = r"""["']?([\w./~-]{0,200}\w\.\w{1,10})(?![\w./-])"""
# Each choice opens with a literal, and only then looks behind, so that `re` can skip ahead.
_SHELL_WRITES = re.compile(
    rf"(?:>(?<![-=>]>)>? ?|tee(?<!\wtee) (?:-a )?|sed(?<!\wsed) -i[^\n|;&]{{1,300}} ){_FILE}"
)
_QUOTED_SCRIPT = re.compile(r"""'[^']* [^']*'|"[^"]* [^"]*\"""")
_SHELL_READS = re.compile(rf"\b(?:cat|head|tail|nl|less|sed -n)(?: [-'\"\d][^\s]{{0,40}})* {_FILE}")

_EXIT_CODE = re.compile(  # in lowercase text, which is far quicker than ignoring case
    r"(?:exit[ _]?(?:code|status)|exited with(?: exit)? code|returncode)[\"':=> ]{1,4}(-?\d+)"
)
_OPENS_WITH_ERROR = re.compile(
    r"\s{0,4}[<\[(]?(?:tool_use_error|(?:error|fatal|failed|failure|exception)(?:[:>\])!]|\s*$"
    r"| (?:to|while|when|code|\d|[a-z]+ing\b(?<!handling)))|traceback \(|ran into \["
    r"|permission denied|npm err|\w{1,60}(?:Error|Exception):)"
    r'|\{(?:[^{}]{0,200},)?\s*"(?:errors?": ?(?!null|false|""|\[\]|0| )|(?:success|ok)": ?false'
    r'|(?:verified|valid|passed)": ?false|status": ?"(?:error|failed))'
    r"|\A[a-z]+ (?:failed|denied)\b",
    re.IGNORECASE,
)
# What stands in for the result of a call that the gate stopped.
_STOPPED = re.compile(
    r"This call (?:breaks|may break|needs approval under) the "
    r"|The arguments .{1,80}(?:so they cannot be checked|Make the call smaller)"
)
_ONLY_LOOKS = re.compile(r"\s*(?:cat|head|tail|less|nl|grep|rg|sed -n)\b[^;&]*$")
_SHOWS_FAILURE = re.compile(
    r"^(?:Traceback \(most recent|FAILED |FAIL\b|fatal: |error(?:\[\w+\])?: |make.{0,8}: \*\*\*)"
    r"|\b[1-9]\d* fail(?:ed|ing)\b|command not found|No such file or directory|Permission denied",
    re.MULTILINE,
)
_SIGNS_OF_FAILURE = (
    *("Traceback (", "FAIL", "fatal: ", "error: ", "error[", ": ***", " fail", "not found"),
    *("No such file", "Permission denied"),
)
"""Every match of `_SHOWS_FAILURE` holds one of these, and they are far quicker to look for."""
_NAMES_ERROR = re.compile(r"\w+(?:Error|Exception)\b.{0,3}:|\berror\b.{0,12}:|\bfatal:|Errno", re.I)
_MENTIONS_ERROR = re.compile(r"error|fail|denied|not found|no such|refused|timed out", re.I)


def once(function: Callable[[Call], T]) -> Callable[[Call], T]:
    """Several stages ask the same of each call. They share the answer, and must not change it."""

    @wraps(function)
    def remembering(call: Call) -> T:
        if function not in call.known:
            call.known[function] = function(call)
        answer: T = call.known[function]
        return answer

    return remembering


@once
def arguments_of(call: Call) -> dict[str, Any]:
    """The arguments by name. Free text, as a custom tool takes, is under `input`."""
    parsed = _parse(call.arguments)
    return parsed if isinstance(parsed, dict) else {"input": call.arguments}


def command_of(arguments: dict[str, Any]) -> str | None:
    """The shell command among the arguments, without a `bash -c` around it."""
    key = next(filter(arguments.__contains__, _COMMAND_KEYS), None)
    value = arguments[key] if key else None
    if isinstance(value, list) and value:
        words = [str(word) for word in value]
        return words[-1] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
    return value if isinstance(value, str) and not _path_of(arguments) else None


@once
def files_of(call: Call) -> tuple[list[str], list[str]]:
    """The files that the call read, and those that it changed."""
    arguments = arguments_of(call)
    if path := _path_of(arguments):
        # One editor tool often does both, and says which in an argument.
        action = str(arguments.get("command") or arguments.get("type") or call.name).lower()
        if _WRITES.search(action):
            return [], [path]
        return ([path] if _READS.search(action) else []), []
    command = command_of(arguments)
    if patched := _PATCHED.findall(command or str(arguments.get("input", ""))):
        return [], patched
    lines = (command or "").partition("<<")
    shell = lines[0] + lines[2].partition("\n")[0]  # the body of a here-document is not shell
    shell = _QUOTED_SCRIPT.sub("''", shell)  # nor is a quoted script
    return _SHELL_READS.findall(shell), _SHELL_WRITES.findall(shell)


def output_of(call: Call) -> str:
    """The result, taken out of the JSON envelope that some harnesses put around it."""
    result = call.result or ""
    if result.startswith('{"output"') and isinstance(parsed := _parse(result), dict):
        return str(parsed["output"])
    return result


@once
def has_failed(call: Call) -> bool:
    if call.is_error:
        return True
    result = call.result or ""
    if _OPENS_WITH_ERROR.match(result) or _STOPPED.search(result, 0, 200):
        return True
    command = command_of(arguments_of(call))
    if command is None and "test" not in call.name:
        return False  # a file or a page may well talk of errors
    if codes := _EXIT_CODE.findall(f"{result[:200]}\n{result[-200:]}".lower()):
        return bool(codes[-1] != "0")
    if _ONLY_LOOKS.match(command or ""):  # what it shows is not its own error
        return bool(re.match(r"\w+: [^\n]{0,200}: (?:No such file|Permission denied)", result))
    ends = _ends(result)
    return any(sign in ends for sign in _SIGNS_OF_FAILURE) and bool(_SHOWS_FAILURE.search(ends))


def error_of(call: Call) -> str:
    """The line of a failed call's result that best says why."""
    text = re.sub(r"</?(?:tool_use_error|output)>", "", _ends(output_of(call)))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if "Traceback (most" in text:
        lines.reverse()
    for pattern in (_NAMES_ERROR, _SHOWS_FAILURE, _MENTIONS_ERROR):
        for line in lines:
            if pattern.search(line[:400]) and "PASSED" not in line:
                return line
    return " ".join(lines[:3])


def _ends(text: str) -> str:
    return text if len(text) <= 6000 else f"{text[:3000]}\n{text[-3000:]}"


def _path_of(arguments: dict[str, Any]) -> str | None:
    for key in _PATH_KEYS:
        if key in arguments and isinstance(path := arguments[key], str):
            return path
    return None


def _parse(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
