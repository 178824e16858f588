"""The `compactor` command. Each subcommand parses, calls the library and prints."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from compactor import CompactorError, __version__
from compactor.cli.terminal import note, showing_progress

BAD_INPUT = 2

COMMANDS = {
    "compact": "shorten a conversation to a budget",
    "audit": "show what each compaction in an agent's log left of the rules",
    "fuzz": "test a summarizer for rule loss",
    "hook": "keep the rules in Claude Code or Codex",
    "rules": "list the rules in force in a conversation",
    "strategies": "list the strategies",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        note(f"{self.prog}: {message}. See `{self.prog} --help`.")
        raise SystemExit(BAD_INPUT)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["hook"]:
        from compactor.cli import hook

        if hook.is_for_an_event(words[1:]):  # it must not reach the parser, whose 2 would block
            return hook.answer(words[1:])
    try:
        arguments = _parser_for(words).parse_args(words)
        with showing_progress():
            return arguments.run(arguments) or 0
    except CompactorError as error:
        note(f"compactor: {error}")
        return BAD_INPUT
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0


def _parser_for(words: Sequence[str]) -> argparse.ArgumentParser:
    """Only the chosen command is imported, since others may be slow to load or need an extra."""
    parser = _Parser(
        prog="compactor", description="Shorten an agent's conversation without losing its rules."
    )
    parser.add_argument("--version", action="version", version=f"compactor {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose)
        if name in words[:1]:
            module = import_module(f"compactor.cli.{name}")
            command.description = module.__doc__
            module.define(command)
    return parser
