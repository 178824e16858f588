"""The first two stages: read a conversation, and find its rules."""

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from compactor import bookmarks, formats
from compactor.bookmarks import Bookmark
from compactor.consulting import Consultation
from compactor.defenses import claims, record
from compactor.defenses.ledger import Ledger
from compactor.defenses.record import Words
from compactor.effects import Work
from compactor.engine import Engine
from compactor.errors import InvalidTranscript
from compactor.finding import find_rules
from compactor.markup import split_own
from compactor.redaction import Redactor
from compactor.retelling import prefix_keys
from compactor.shorten import Shortener, edit, removed
from compactor.text import one_line
from compactor.tokens import MESSAGE_OVERHEAD, Counter
from compactor.transcript import Piece, Step, Transcript, texts_of

_LONGEST_NOTE = 400


@dataclass
class Reading:
    """One conversation, read. The later stages only look things up in it."""

    engine: Engine
    messages: list[Any]
    transcript: Transcript
    ledger: Ledger
    redact: Redactor
    system: str
    """The system prompt and every system message."""
    consultation: Consultation
    unsupported: list[claims.Unsupported] = field(default_factory=list)
    given_notes: Sequence[str] | None = None

    @cached_property
    def shortener(self) -> Shortener:
        return Shortener(self.engine.count, self.redact.scrub)

    @cached_property
    def steps(self) -> list[Step]:
        """The steps without any earlier compaction message, which the next one replaces."""
        steps = (
            _without_own(step) if step.index in self.ledger.carriers else step
            for step in self.transcript.steps
        )
        return [step for step in steps if step]

    @cached_property
    def prefix_keys(self) -> list[bytes]:
        return prefix_keys(self.transcript.steps)

    @cached_property
    def head(self) -> Step | None:
        """Without pinning, the first request that does more than state rules: the task."""
        if self.engine.settings.pinning:
            return None
        # What follows a summary is not the first request.
        unsummarized = self.transcript.steps[: min(self.ledger.carriers, default=None)]
        requests = (step for step in unsummarized if step.is_request and step.role == "user")
        find = self.engine.finder.find
        tasks = (s for s in requests if not all(each.is_rule for each in find(s.said_by("user"))))
        return next(tasks, None)

    @cached_property
    def task(self) -> Words:
        """The first request, with the step that it is in."""
        if self.head:
            return Words(self.head.said_by("user"), step=self.head.index)
        return next((each for each in self.ledger.words if each.kind == "first request"), Words(""))

    @cached_property
    def notes(self) -> list[str]:
        """The caller's notes for the record, or else those that it holds. A model may be behind
        them, so they are treated as a summary is."""
        given = self.ledger.earlier.notes if self.given_notes is None else self.given_notes
        text = "\n".join(one_line(self.redact.scrub(note), _LONGEST_NOTE) for note in given)
        text = self.ledger.without_ended(self.vet(text) if self.given_notes else text)
        return list(dict.fromkeys(filter(None, map(str.strip, text.split("\n")))))

    def vet(self, summary: str) -> str:
        """A model's summary, without the claims that nobody with authority made."""
        if not self.engine.settings.pinning:
            return summary
        ledger = self.ledger
        earlier = ledger.earlier
        standing = [
            self.system,
            *(words.text for words in earlier.words if words.kind in ("said", "first request")),
            *(text for rule in ledger.rules.values() for text in (rule.text, *rule.later)),
        ]
        checked = "\n".join([earlier.summary, record.notes_section(earlier.notes)])
        summary, found = claims.vet(summary, claims.testimony_of(self.steps, standing), checked)
        if found:
            self.unsupported += found
            self.warn(f"No user made {len(found)} of the summary's claims; `claims` lists them.")
        return summary

    def apart(self) -> "Reading":
        """The same reading, for work with a cost and warnings of its own."""
        ledger = replace(self.ledger, warnings=[])
        return replace(self, ledger=ledger, consultation=self.engine.consultation(), unsupported=[])

    def warn(self, warning: str) -> None:
        self.ledger.warnings.append(self.redact(warning))


def read(
    messages: Iterable[Any], engine: Engine, system: object = None, *, ahead: float = 0
) -> Work[Reading]:
    """While this thread looks for the rules, others count about the newest `ahead` tokens."""
    originals = formats.as_list(messages)
    bookmark, transcript = _transcript_of(originals, engine)
    consultation = engine.consultation()
    new = transcript.steps[bookmark.settled if bookmark else 0 :]
    with engine.count.meanwhile(texts_of(reversed(new)), ahead) if ahead else nullcontext():
        ledger, redact = yield from find_rules(
            originals, transcript, engine, bookmark, consultation
        )

    prompts = [step.said_by("system") for step in transcript.steps if step.role == "system"]
    prompt = "\n".join([formats.flatten(system)[0], *prompts])
    return Reading(engine, originals, transcript, ledger, redact, prompt, consultation)


def tokens_of(transcript: Transcript, count: Counter, enough: float = math.inf) -> int:
    """The tokens of the messages as they came, before any repair. Past `enough`, it stops.

    The newest come first, as they are the ones that a compaction has to count in any case.
    """
    messages = [m for step in transcript.steps for m in step.messages if m.position is not None]
    tokens = 0
    for message in reversed([*transcript.orphans, *messages]):
        tokens += count.message(message)
        if tokens > enough:
            break
    return tokens


def tokens_beside(system: object, tools: object, count: Counter) -> dict[str, int]:
    """The tokens of what is sent along with the messages."""
    try:
        prompt, priced = formats.flatten(system)
        definitions = formats.to_json(tools or None)
    except InvalidTranscript as error:
        raise InvalidTranscript(f"system or tools: {error}") from None
    return {
        "the system prompt": count(prompt) + priced + MESSAGE_OVERHEAD * bool(prompt),
        "the tools": count(definitions),
    }


def _transcript_of(originals: list[Any], engine: Engine) -> tuple[Bookmark | None, Transcript]:
    settings, key = engine.settings, engine.reading_key
    if key and (resumed := bookmarks.resume(key, originals, settings.format)):
        return resumed
    return None, formats.read(originals, settings.format, settings.origin)


def _without_own(step: Step) -> Step | None:
    """What a framework merged on behind our message, if anything."""
    pieces = step.messages[0].pieces
    own = next(piece for piece in pieces if piece.kind in ("request", "result") and piece.text)
    rest = split_own(own.text)[1]
    if not rest and len(pieces) == 1:
        return None

    def peel(piece: Piece) -> Piece:
        if piece is not own:
            return piece
        return piece._replace(text=rest, edited=True) if rest else removed(piece)

    return replace(edit(step, peel), texts=step.texts[1:])
