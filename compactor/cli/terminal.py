"""All output goes through here, so that nothing in a conversation can drive the terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from compactor.text import printable


def note(line: str) -> None:
    """One line on standard error."""
    print(printable(line), file=sys.stderr)


def show(line: str) -> None:
    """One line on standard output."""
    emit(printable(line) + "\n")


def emit(text: str) -> None:
    """Text that is already safe, in UTF-8 whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def lines_of(label: str, text: str) -> list[str]:
    """A text beside a label, its further lines indented so that none can pass for a label."""
    first, *rest = text.replace("\r\n", "\n").replace("\t", "    ").split("\n")
    return [label + first, *(" " * len(label) + line for line in rest)]


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Warnings are printed with the report, and should not come twice.
        if record.levelno == logging.INFO:
            note(record.getMessage())


@contextmanager
def showing_progress() -> Iterator[None]:
    logger, handler = logging.getLogger("compactor"), _Progress()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
