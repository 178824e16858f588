"""The `compactor` command. Each subcommand parses, calls the library and prints."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from compactor import CompactorError, __version__
from compactor.cli import compact, rules
from compactor.cli.terminal import note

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
    compact.define(
        commands.add_parser("compact", help=compact.__doc__, description=compact.__doc__)
    )
    rules.define(commands.add_parser("rules", help=rules.__doc__, description=rules.__doc__))
    arguments = parser.parse_args(argv)

    # Warnings are printed with the report, and should not come twice.
    logging.getLogger("compactor").addHandler(logging.NullHandler())
    try:
        arguments.run(arguments)
    except CompactorError as error:
        note(f"compactor: {error}")
        return BAD_INPUT
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
