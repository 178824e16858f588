"""`--json`, `--html` and `-o`: what is written, and where."""

import argparse
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from compactor.cli.terminal import emit
from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.files import load
from compactor.files.saving import write_atomically

STDOUT = Path("-")

_PAGES = (".html", ".htm")


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="the report as JSON")
    add(
        "--html",
        metavar="PAGE.html",
        nargs="?",
        const="",
        help="the report as one page, in this file or on stdout",
    )
    add("-o", "--output", metavar="FILE", type=Path, help="write here, atomically")


def settle(arguments: argparse.Namespace, files: list[str]) -> tuple[list[str], Path | None]:
    """The input files, and where the page goes if one is wanted.

    In `--html log.jsonl`, the parser takes the input for the page. So only a name that ends like
    a page's is one, and any other is given back.
    """
    word, page = arguments.html, None
    if word is not None:
        page = STDOUT
        if word.lower().endswith(_PAGES):
            page = Path(word)
        elif word and not (word == "-" and files):
            if files and not os.access(word, os.F_OK):
                raise InvalidSettings(f"--html: {word} is no input, and a page must end in .html")
            files = [word, *files]
        if page == STDOUT and arguments.output and arguments.output.suffix.lower() in _PAGES:
            page, arguments.output = arguments.output, None
    if not files:
        raise InvalidSettings("no FILE was given")
    if page not in (None, STDOUT):
        spare_inputs(page, files)
        if arguments.output and arguments.output.resolve() == page.resolve():
            raise InvalidSettings(f"--html and -o both name {page}")
    return files, page


def spare_inputs(target: Path, files: Iterable[str]) -> None:
    """A report never replaces an input, or any other conversation."""
    if not (os.access(target, os.F_OK) and target.is_file()):
        return
    is_input = target.suffix.lower() == ".jsonl" or any(
        os.access(name, os.F_OK) and target.samefile(name) for name in files
    )
    with suppress(InvalidTranscript):
        is_input = is_input or bool(load(target).messages)
    if is_input:
        raise InvalidSettings(f"{target} is an input or a conversation, so no report goes there")


def write(target: Path | None, text: str) -> None:
    if target is None or target == STDOUT:
        emit(text)
        return
    try:
        write_atomically(target, text)
    except OSError as error:
        raise InvalidSettings(f"cannot write {target}: {error.strerror}") from None
