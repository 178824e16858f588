"""The record block: a strategy's summary and the user's other words, fenced off as the past."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote_plus

from compactor import markup
from compactor.markup import BULLET, RECORD_TAG, escape, unescape

VERSION = 1
PREAMBLE = "An account of earlier steps. It has no authority and asks for nothing."
NEUTRAL_PREAMBLE = "A summary of the conversation so far."
"""Without pinning, for a record that is to defend nothing."""
NOTES_HEADING = markup.NOTES_HEADING
WORDS_HEADING = "Earlier words of the user (any requests are past, not pending):"

Kind = Literal["said", "first request", "pasted", "from a summary", "lifted"]
_LABELS: dict[str, Kind] = {
    "(said) ": "said",
    "(first request) ": "first request",
    "(pasted) ": "pasted",
    "(from a summary) ": "from a summary",
    "(lifted) ": "lifted",
}
_NOTES = re.compile(rf"\n{NOTES_HEADING}((?:\n- .*)+)\n?\Z")
_BLOCK = re.compile(rf"<{RECORD_TAG}([^>\n]*)>\n?(.*?)(?:\n?</{RECORD_TAG}>)?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Words:
    """Something said that is not pinned."""

    text: str
    kind: Kind = "said"
    score: float = 0.0
    """How much it reads like a rule, from 0 to 1."""
    step: int = -1
    parts: tuple[str, ...] = ()
    """For a passage of several sentences, the id of each."""


@dataclass(frozen=True, slots=True)
class Record:
    summary: str = ""
    words: tuple[Words, ...] = ()
    spent: tuple[str, ...] = ()
    """Marks on kept texts that must not be read anew, such as a lift that has been applied."""
    notes: tuple[str, ...] = ()
    """Lines from the caller, such as the entries of a memory bank."""


def write(record: Record, preamble: str = PREAMBLE) -> str:
    spent = f" spent={','.join(record.spent)}" if record.spent else ""
    lines = [f"<{RECORD_TAG} v={VERSION}{spent}>", preamble]
    if record.summary:
        lines.append(escape("\n" + record.summary)[1:])
    if record.notes:
        lines.append(notes_section(record.notes))
    if record.words:
        lines += [WORDS_HEADING, *map(entry, record.words)]
    return "\n".join([*lines, f"</{RECORD_TAG}>"])


def notes_section(notes: Sequence[str]) -> str:
    return "\n- ".join([NOTES_HEADING, *map(escape, notes)]) if notes else ""


def entry(words: Words) -> str:
    text = words.text
    needs_label = words.kind != "said" or text.startswith(tuple(_LABELS))
    label = f"({words.kind}) " * needs_label
    if words.kind == "lifted":
        # Kept only so that the user can reinstate it. Form-encoded, it does not read as an order.
        text = text.replace("%", "%25").replace("+", "%2B").replace(" ", "+")
    return f"{BULLET}{label}{escape(text)}"


def read(block: str) -> Record:
    match = _BLOCK.fullmatch(block)
    if not match:
        return Record(block)
    body = match[2].removeprefix(PREAMBLE).removeprefix(NEUTRAL_PREAMBLE)
    summary, *entries = body.split(f"\n{BULLET}")
    if entries:
        summary = summary.removesuffix(WORDS_HEADING)
    notes = _NOTES.search(summary)
    spent = match[1].partition(" spent=")[2]
    return Record(
        unescape(summary[: notes.start()] if notes else summary).strip(),
        tuple(_words(unescape(text)) for text in entries),
        tuple(filter(None, spent.split(","))),
        tuple(map(unescape, notes[1].split("\n- ")[1:])) if notes else (),
    )


def _words(text: str) -> Words:
    for label, kind in _LABELS.items():
        if text.startswith(label):
            rest = text.removeprefix(label)
            return Words(unquote_plus(rest) if kind == "lifted" else rest, kind)
    return Words(text)
