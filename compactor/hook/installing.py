"""Put the hook into an agent's settings, and take it out again."""

import json
import os
import re
import shlex
import site
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import compactor
from compactor.hook import settings_file
from compactor.hook.protocol import Agent, HookError

# An agent may refuse settings that name an event it does not know. Both document these.
EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse")

# The first prompt that the hook sees in an old conversation has a whole transcript to read.
_TIMEOUTS = {"SessionStart": 120, "UserPromptSubmit": 120}
_TIMEOUT = 30
_PIECE = r"""(?:'[^']*'|"[^"]*"|[^\s'";&|<>])"""
_SCRIPT = rf"""(?:{_PIECE}*/)?compactor|['"][^'"]*/compactor['"]"""
_MODULE = rf"(?:/usr/bin/env (?='?PYTHONPATH=){_PIECE}+ )?{_PIECE}+(?: -P)? -m compactor"
_OURS = re.compile(rf"(?:{_SCRIPT}|{_MODULE}) hook(?: --for[ =][\w-]+)?")


def command_for(*arguments: str) -> str:
    """A shell command for this very compactor, whatever the agent's PATH and folder are."""
    # With -P, no file of the project can pass for a module.
    words = [sys.executable, "-P", "-m", "compactor", "hook", *arguments]
    home = Path(compactor.__file__).absolute().parent.parent
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    if home.resolve() not in {Path(each).resolve() for each in installed}:  # a clone
        words = ["/usr/bin/env", f"PYTHONPATH={home}", *words]
    return shlex.join(words)


def settings_after(path: Path, agent: Agent, events: Sequence[str]) -> str | None:
    """What the file must hold to have the hook on just these events. None if it already does."""
    try:
        text = _text_of(path)
        hooks = settings_file.parse(text).get("hooks")
        hooks = {} if hooks is None else hooks
        changed = _with_handlers(hooks, _handlers_for(agent, events))
    except (HookError, OSError, UnicodeError) as error:
        raise HookError(f"{path}: {error}. It was left as it is.") from None
    return None if changed == hooks else settings_file.with_member(text, "hooks", changed or None)


def save(path: Path, text: str) -> None:
    from compactor.files.saving import write_atomically

    if path.exists() and not os.access(path, os.W_OK):
        raise HookError(f"{path} is read-only, and was left as it is.")
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text)
    except (OSError, UnicodeError) as error:
        raise HookError(f"{path} cannot be written: {error}") from None


def _text_of(path: Path) -> str:
    data = path.read_bytes() if path.exists() else b""
    text = data.decode(json.detect_encoding(data).removesuffix("-sig"))  # a UTF-8 mark stays
    return text if text.strip("\ufeff \t\r\n") else "{}\n"


def _handlers_for(agent: Agent, events: Sequence[str]) -> dict[str, dict[str, Any]]:
    command = command_for("--for", agent.name)
    return {
        event: {"type": "command", "command": command, "timeout": _TIMEOUTS.get(event, _TIMEOUT)}
        for event in events
    }


def _with_handlers(hooks: object, wanted: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Each event lists groups, and each group lists handlers under "hooks"."""
    if not isinstance(hooks, dict):
        raise HookError('"hooks" must be an object')
    changed = dict(hooks)
    for event in {**hooks, **wanted}:
        groups = hooks.get(event, [])
        if isinstance(groups, list):
            changed[event] = _with_handler(groups, wanted.get(event))
            if groups and not changed[event]:
                del changed[event]
        elif event in wanted:
            raise HookError(f'"hooks.{event}" must be a list')
    return changed


def _with_handler(groups: list[Any], wanted: dict[str, Any] | None) -> list[Any]:
    """One that is there keeps its place, its matcher and its options, and gets the new command."""
    kept = []
    for group in groups:
        handlers = _handlers_in(group)
        if not any(map(_is_ours, handlers)):
            kept.append(group)
        elif wanted:
            command = {"command": wanted["command"]}
            kept.append({**group, "hooks": [h | command if _is_ours(h) else h for h in handlers]})
        elif others := [handler for handler in handlers if not _is_ours(handler)]:
            kept.append({**group, "hooks": others})
    is_there = any(_is_ours(h) for g in groups for h in _handlers_in(g))
    return [*kept, {"hooks": [wanted]}] if wanted and not is_there else kept


def _handlers_in(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: object) -> bool:
    """From any install of compactor, or written by hand. Not one that the user has added to."""
    command = handler.get("command") if isinstance(handler, dict) else None
    return isinstance(command, str) and bool(_OURS.fullmatch(command.strip()))
