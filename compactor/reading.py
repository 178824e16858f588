"""The first two stages: read a conversation, and find its rules."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

from compactor import bookmarks, formats
from compactor.ask import Ask
from compactor.bookmarks import Bookmark
from compactor.consulting import Consultation
from compactor.defenses import claims, model_extractor, record
from compactor.defenses.bookkeeper import Bookkeeper
from compactor.defenses.extraction import Finder
from compactor.defenses.ledger import Ledger
from compactor.defenses.record import Words
from compactor.effects import Work
from compactor.engine import Engine
from compactor.errors import InvalidTranscript, ModelFailed
from compactor.markup import blocks_of, split_own
from compactor.memo import digest
from compactor.redaction import Redactor, named_values
from compactor.retelling import retell
from compactor.shorten import Shortener, edit, removed
from compactor.text import one_line
from compactor.tokens import MESSAGE_OVERHEAD, Counter
from compactor.transcript import Piece, Step, Transcript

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
        """For each step, a digest of it and of all that precede it."""
        return list(accumulate(map(retell, self.transcript.steps), digest, initial=b""))[1:]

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
    messages: Iterable[Any], engine: Engine, system: object = None, *, counting: bool = False
) -> Work[Reading]:
    """With `counting`, other threads count the texts while this one looks for the rules."""
    settings, key = engine.settings, engine.reading_key
    originals = formats.as_list(messages)
    resumed = bookmarks.resume(key, originals, settings.format) if key else None
    bookmark, transcript = resumed or (
        None,
        formats.read(originals, settings.format, settings.origin),
    )

    consultation = engine.consultation()
    new = transcript.steps[bookmark.settled if bookmark else 0 :]
    texts = (piece.text for step in new for message in step.messages for piece in message.pieces)
    with engine.count.meanwhile(texts) if counting else nullcontext():
        ledger, redact = yield from _find_rules(
            originals, transcript, engine, bookmark, consultation
        )

    prompts = [step.said_by("system") for step in transcript.steps if step.role == "system"]
    prompt = "\n".join([formats.flatten(system)[0], *prompts])
    return Reading(engine, originals, transcript, ledger, redact, prompt, consultation)


def _find_rules(
    originals: list[Any],
    transcript: Transcript,
    engine: Engine,
    bookmark: Bookmark | None,
    consultation: Consultation,
) -> Work[tuple[Ledger, Redactor]]:
    settings, steps = engine.settings, transcript.steps
    settled = bookmarks.settled_steps(transcript, bookmark)
    done, secrets = (bookmark.settled, bookmark.secrets) if bookmark else (0, frozenset[str]())
    secrets |= named_values(_places_for_secrets(steps[done:settled]))
    masked = secrets | named_values(_places_for_secrets(steps[settled:]))
    redact = Redactor(enabled=settings.redact, values=masked)
    if not settings.pinning:
        return _undefended(transcript), redact

    finder, warnings = engine.finder, list[str]()
    if settings.extractor == "model":
        finder, warnings = yield from _with_model(transcript, engine, redact, consultation)
    if bookmark and bookmark.masked == masked and bookmark.keeper.can_go_on_with(transcript):
        keeper = bookmark.keeper.fork()
    else:
        keeper = Bookkeeper(
            finder,
            settings.rules,
            redact=redact,
            keys=settings.key,
            trusted_tools=settings.trusted_tools,
        )
    keeper.read_to(transcript, settled)
    if key := engine.reading_key:
        bookmarks.place(key, originals, transcript, keeper, secrets, masked, bookmark)
    keeper.read_to(transcript, len(steps))
    ledger = keeper.close(settings.unpin)
    ledger.warnings += warnings
    return ledger, redact


def tokens_of(transcript: Transcript, count: Counter) -> int:
    """The tokens of the messages as they came, before any repair."""
    messages = [m for step in transcript.steps for m in step.messages if m.position is not None]
    return sum(map(count.message, [*messages, *transcript.orphans]))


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


def _with_model(
    transcript: Transcript, engine: Engine, redact: Redactor, consultation: Consultation
) -> Work[tuple[Finder, list[str]]]:
    """Ask the model, in one call, about the user's turns that it has not seen."""
    turns = [text.text for step in transcript.steps for text in step.texts if text.origin == "user"]
    survey = model_extractor.Survey(turns, engine.found_by_model, redact.scrub)
    warnings = []
    if survey.prompt:
        try:
            survey.take((yield from consultation.ask_afresh(Ask(survey.prompt))))
        except ModelFailed as failure:
            warnings.append(redact(f"The model found no rules, as {failure}. `builtin` stands."))
    return engine.finder.adding(survey.spans), warnings + survey.warnings


def _undefended(transcript: Transcript) -> Ledger:
    """Without pinning there are no rules, only the summary to carry on."""
    # It comes first, or second after the request that set the task.
    for step in islice((step for step in transcript.steps if step.role == "user"), 2):
        pinned, past = blocks_of(step.said_by("compactor"))
        if past and not pinned:
            return Ledger(carriers={step.index}, earlier=record.read(past))
    return Ledger()


def _places_for_secrets(steps: Iterable[Step]) -> Iterator[str]:
    for step in steps:
        yield from (text.text for text in step.texts)
        for call in step.calls:
            yield call.arguments
            yield call.result or ""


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
        return replace(piece, text=rest, edited=True) if rest else removed(piece)

    return replace(edit(step, peel), texts=step.texts[1:])
