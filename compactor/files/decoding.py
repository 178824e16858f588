"""From bytes, as people really save them, to JSON values."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from compactor.errors import InvalidTranscript

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 200

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is the limit"


@dataclass(slots=True)
class Values:
    """One JSON document, or the rows of a JSON Lines file."""

    rows: list[Any] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_text(path: str | os.PathLike[str]) -> str:
    """A file, or standard input for `-`, in UTF-8, UTF-16 or UTF-32."""
    try:
        if path == "-":
            return _decode(_bounded(sys.stdin.buffer))
        with Path(path).open("rb") as file:
            return _decode(_bounded(file, os.fstat(file.fileno()).st_size))
    except OSError as error:
        raise InvalidTranscript(error.strerror or str(error)) from None


def parse(text: str) -> Values:
    values = Values()
    decoder = json.JSONDecoder()
    at, line, counted = _skip_space(text, 0), 1, 0
    while at < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            if (
                not values.rows
                or "\n" in text[at:].rstrip()
                or not _is_unfinished(text[at:], error)
            ):
                raise InvalidTranscript(_explain(error, text, line, bool(values.rows))) from None
            values.warnings.append(f"line {line} is cut off, and was left out")
            break
        except RecursionError:
            raise InvalidTranscript(f"line {line}: {_TOO_DEEP}") from None
        except ValueError as error:  # a number too long to convert
            raise InvalidTranscript(f"line {line}: {str(error).partition(':')[0]}") from None
        if _is_too_deep(row):
            raise InvalidTranscript(f"line {line}: {_TOO_DEEP}")
        values.rows.append(row)
        values.lines.append(line)
        at = _skip_space(text, end)
    if not values.rows:
        raise InvalidTranscript("the file is empty")
    return values


def _bounded(file: BinaryIO, size: int = 0) -> bytes:
    if size <= MAX_BYTES:
        data = b"".join(_pieces(file))
        if len(data) <= MAX_BYTES:
            return data
    raise InvalidTranscript(f"larger than the limit of {MAX_BYTES // 2**20} MB")


def _pieces(file: BinaryIO) -> list[bytes]:
    """A pipe does not tell its size, so stop just past the limit."""
    pieces, total = [], 0
    while total <= MAX_BYTES and (piece := file.read(2**22)):
        pieces.append(piece)
        total += len(piece)
    return pieces


def _decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding, "surrogatepass")
    except UnicodeDecodeError as error:
        # The error's own bytes, since a decoder may have taken off a byte-order mark.
        readable = error.object[: error.start].decode(encoding, "replace")
        if error.end >= len(error.object) and error.reason.startswith(("unexpected end", "trunc")):
            return readable  # a crash cut the last character in two
        line = readable.count("\n") + 1
        name = encoding.removesuffix("-sig").upper()
        raise InvalidTranscript(f"line {line}: not {name} text. Save it as UTF-8") from None


def _skip_space(text: str, at: int) -> int:
    # Joined files have a byte-order mark in the middle, and a crash can leave zeros at the end.
    while at < len(text) and text[at] in " \t\r\n\ufeff\x00\x1a":
        at += 1
    return at


def _is_unfinished(line: str, error: json.JSONDecodeError) -> bool:
    """A line that closes its object, and is wrong before that, was not cut off."""
    line = line.rstrip()
    runs_out = error.msg.startswith("Unterminated") or not error.doc[error.pos :].strip()
    return line.startswith("{") and (runs_out or not line.endswith("}"))


def _explain(error: json.JSONDecodeError, text: str, line: int, has_rows: bool) -> str:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    if has_rows and error.lineno > line and text[error.pos - 1 : error.pos] == "\n":
        return f"line {line}: not valid JSON (the line is cut off)"
    return (
        f"line {error.lineno}, column {error.colno}: not valid JSON ({cause[0].lower()}{cause[1:]})"
    )


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [each for each in level if isinstance(each, dict | list)]
        if not level:
            return False
        level = [v for each in level for v in (each.values() if isinstance(each, dict) else each)]
    return True
