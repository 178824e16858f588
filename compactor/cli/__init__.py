"""The `compactor` command. Each subcommand parses, calls the library and prints."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from compactor import CompactorError, __version__
from compactor.cli import compact, rules, strategies
from compactor.cli.terminal import note, showing_progress

BAD_INPUT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        note(f"{self.prog}: {message}. See `{self.prog} --help`.")
        raise SystemExit(BAD_INPUT)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(
        prog="compactor", description="Shorten an agent's conversation without losing its rules."
    )
    parser.add_argument("--version", action="version", version=f"compactor {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, module in (("compact", compact), ("rules", rules), ("strategies", strategies)):
        module.define(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    arguments = parser.parse_args(argv)

    try:
        with showing_progress():
            arguments.run(arguments)
    except CompactorError as error:
        note(f"compactor: {error}")
        return BAD_INPUT
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
