"""Verify and pin: write the compaction message, and check that it reads back as it should."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from compactor.defenses import header, net, record, verification
from compactor.defenses.record import Record, Words
from compactor.errors import CompactorError
from compactor.markup import blocks_of
from compactor.reading import Reading
from compactor.rule import Rule
from compactor.text import clip

_LEAST_SUMMARY = 20


@dataclass(frozen=True, slots=True)
class CompactionMessage:
    text: str
    pinned: Sequence[Rule]
    summary: str


def compose(reading: Reading, rules: Sequence[Rule], past: Record | None) -> CompactionMessage:
    text = _draft(reading, rules, past)
    _check(text, rules, reading.engine.settings.key)
    return CompactionMessage(text, rules, past.summary if past else "")


def _draft(reading: Reading, rules: Sequence[Rule], past: Record | None) -> str:
    settings = reading.engine.settings
    summary = past.summary if past else ""
    in_record = {
        rule.id
        for rule in (rules if settings.pin == "missing" else ())
        if verification.states(rule.text, summary) and header.can_point_at(rule, summary)
    }
    preamble = record.PREAMBLE if settings.pinning else record.NEUTRAL_PREAMBLE
    pinned = header.write(rules, settings.key, in_record)
    return "\n".join(filter(None, [pinned, record.write(past, preamble) if past else ""]))


def compose_within(
    reading: Reading,
    rules: Sequence[Rule],
    past: Record,
    words: Sequence[Words],
    *,
    aim: int,
    most: int,
) -> CompactionMessage:
    """The message with as many of the user's words as `aim` tokens allow, and never over `most`."""
    count = reading.engine.count
    spare = aim - count(_draft(reading, rules, past))
    while True:
        message = compose(reading, rules, replace(past, words=net.fill(words, spare, count)))
        excess = count(message.text) - most
        if excess <= 0:
            return message
        if spare > 0:
            spare -= excess
        elif past.notes:
            past = replace(past, notes=past.notes[1:])
        elif past.summary:
            left = count(past.summary) - excess - 2
            past = replace(past, summary=clip(past.summary, left, count) * (left >= _LEAST_SUMMARY))
        else:
            return compose(reading, rules, None)


def _check(text: str, rules: Sequence[Rule], keys: Sequence[bytes]) -> None:
    pinned, past = blocks_of(text)
    found, _ = header.read(pinned, keys, record.read(past).summary) if pinned else ([], [])
    if [(r.text, r.authority, r.later) for r in found] != [
        (r.text, r.authority, r.later) for r in rules
    ]:
        raise CompactorError(
            "The header does not read back as written. This is a bug in compactor."
        )
