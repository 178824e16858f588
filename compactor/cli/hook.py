"""Keep the user's rules in Claude Code or Codex. With no action, answer the event on stdin."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from compactor.cli.terminal import emit, lines_of, note, show
from compactor.hook import store
from compactor.hook.events import respond
from compactor.hook.protocol import AGENTS, CODEX, Agent, Event, HookError
from compactor.hook.state import State
from compactor.hook.store import StateFile
from compactor.rule import rule_id
from compactor.text import well_formed

_FOR_PEOPLE = {"install", "uninstall", "rules", "forget", "-h", "--help"}


def is_for_an_event(words: Sequence[str]) -> bool:
    return _FOR_PEOPLE.isdisjoint(words) and not (sys.stdin and sys.stdin.isatty())


def answer(words: Sequence[str]) -> int:
    """Whatever goes wrong, the user goes on: 2 would erase their prompt or deny the call."""
    try:
        agent = _agent_in(words)
        event = Event.read(sys.stdin.buffer.read(), agent)
        if reply := respond(event):
            emit(well_formed(json.dumps(reply, ensure_ascii=False)) + "\n")
    except Exception as error:
        store.log(
            str(error) if isinstance(error, HookError) else f"{type(error).__name__}: {error}"
        )
    return 0


def _agent_in(words: Sequence[str]) -> Agent | None:
    given = " ".join(words)
    agent = AGENTS.get(given.removeprefix("--for")[1:]) if given.startswith("--for") else None
    if given and not agent:
        store.log(f"ignored `{given}`. See `compactor hook --help`.")
    return agent


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--for", dest="agent", choices=AGENTS, help="who sends the event")
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    for name, purpose in ("install", "add the hook to"), ("uninstall", "take the hook out of"):
        action = actions.add_parser(name, help=f"{purpose} a project's settings")
        add = action.add_argument
        add("--for", dest="agent", choices=AGENTS, default=argparse.SUPPRESS)
        add("--project", metavar="DIR", type=Path, default=Path(), help="instead of this folder")
        add("--settings", metavar="FILE", type=Path, help="instead of the project's usual file")
        add("--dry-run", action="store_true", help="print the new settings, and write nothing")
        if name == "install":
            add("--uninstall", action="store_true", help="the same as `hook uninstall`")
            add(
                "--track-failures",
                action="store_true",
                help="also hear of calls that failed, by an event that the agent may not have",
            )
        action.set_defaults(run=_install, uninstall=name == "uninstall", track_failures=False)

    rules = actions.add_parser("rules", help="list the recorded rules")
    rules.add_argument("--json", action="store_true", help="as a JSON list")
    rules.set_defaults(run=_list)
    forget = actions.add_parser("forget", help="remove recorded rules")
    forget.add_argument("rules", metavar="RULE", nargs="*", help="its id or its text")
    forget.add_argument("--all", action="store_true", help="every rule, and all else recorded")
    forget.set_defaults(run=_forget)
    for action in (rules, forget):
        action.add_argument("--session", metavar="ID", help="only in this conversation")


def _install(arguments: argparse.Namespace) -> None:
    from compactor.files.saving import dumps
    from compactor.hook import installing

    wanted = not arguments.uninstall
    if wanted and os.name != "posix":
        raise HookError("the hook needs Linux, macOS or WSL.")
    if not arguments.agent and (wanted or arguments.settings):
        raise HookError("say which agent it is: --for claude-code or --for codex.")
    if not arguments.project.is_dir():
        raise HookError(f"--project: {arguments.project} is not a folder.")

    for agent in [AGENTS[arguments.agent]] if arguments.agent else AGENTS.values():
        path = arguments.settings or arguments.project / agent.settings
        events = [*installing.EVENTS, *([agent.failure_event] if arguments.track_failures else [])]
        text = installing.settings_after(path, agent, events if wanted else [])
        if text is None:
            note(f"{path}: {'already' if wanted else 'not'} installed, so nothing changes")
        elif arguments.dry_run:
            note(f"{path} would hold:")
            emit(dumps(json.loads(text.removeprefix("\ufeff"))))
        else:
            installing.save(path, text)
            note(f"{path}: {'installed' if wanted else 'uninstalled'}")
            if wanted and agent is CODEX:
                note("Codex runs a hook only once you have trusted it: enter /hooks there.")


def _list(arguments: argparse.Namespace) -> None:
    from compactor.files.saving import dumps
    from compactor.gate import Gate

    states = [state for _, state in _conversations(arguments.session) if state.rules]
    if arguments.json:
        rows = (
            {"session": s.session, "folder": s.folder, "id": r.id, "text": r.text, "later": r.later}
            for s in states
            for r in s.rules
        )
        emit(dumps(list(rows)))
        return
    for state in states:
        show(f"session {state.session}, in {state.folder}")
        for each in Gate(state.rules).coverage:
            lines = lines_of(f"{each.rule.id}  ", each.rule.text)
            lines += [line for words in each.rule.later for line in lines_of("    later: ", words)]
            lines += [line for check in each.checks for line in lines_of("    stops: ", check)]
            for line in lines:
                show(f"  {line}")
    if not states:
        note(f"no rules are recorded in {store.folder()}")
    if (log := store.folder() / store.LOG).exists():
        note(f"the hook has logged failures in {log}")


def _forget(arguments: argparse.Namespace) -> None:
    if bool(arguments.rules) == arguments.all:
        raise HookError("name the rules to forget, or pass --all.")
    conversations = list(_conversations(arguments.session))
    known = {rule.id for _, state in conversations for rule in state.rules}
    ids = {name if name in known else rule_id(name): name for name in arguments.rules}
    if unknown := [name for each, name in ids.items() if each not in known]:
        raise HookError(f"no recorded rule matches {unknown[0]!r}. See `compactor hook rules`.")

    def forget(state: State | None) -> State | None:
        if state and arguments.all:  # an empty file stays, or the transcript would bring them back
            return State(state.session, state.folder)
        return state and state.without(ids)

    for file, state in conversations:
        try:
            file.update(forget)
        except OSError as error:
            raise HookError(f"{file.path} cannot be written: {error}") from None
        for rule in state.rules:
            if arguments.all or rule.id in ids:
                note(f"forgot {rule.id} in session {state.session}: {rule.text}")


def _conversations(session: str | None) -> Iterator[tuple[StateFile, State]]:
    """A conversation is named by its id, or by its file."""
    files = StateFile.all()
    if session is not None:
        names = (session, StateFile.of(session).path.stem)
        files = [file for file in files if file.path.stem in names]
        if not files:
            raise HookError(f"nothing is recorded for the session {session!r}.")
    for file in files:
        try:
            if state := file.read():
                yield file, state
        except (HookError, OSError) as error:
            if session is not None:
                raise HookError(str(error)) from None
            note(f"warning: {error}")
