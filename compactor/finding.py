"""Find the rules of a transcript, from its start or from a bookmark."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from compactor import bookmarks
from compactor.ask import Ask
from compactor.bookmarks import Bookmark
from compactor.consulting import Consultation
from compactor.defenses import model_extractor, record
from compactor.defenses.bookkeeper import Bookkeeper
from compactor.defenses.extraction import Finder
from compactor.defenses.ledger import Ledger
from compactor.effects import Work
from compactor.engine import Engine
from compactor.errors import ModelFailed
from compactor.markup import blocks_of
from compactor.redaction import Redactor, named_values
from compactor.transcript import Step, Transcript


def find_rules(
    originals: list[Any],
    transcript: Transcript,
    engine: Engine,
    bookmark: Bookmark | None,
    consultation: Consultation,
) -> Work[tuple[Ledger, Redactor]]:
    """The ledger and the credentials. What a bookmark covers is not read again."""
    settings, steps = engine.settings, transcript.steps
    settled = bookmarks.settled_steps(transcript, bookmark)
    done, secrets = (bookmark.settled, bookmark.secrets) if bookmark else (0, frozenset[str]())
    searched = steps if settings.redact else ()
    secrets |= named_values(_places_for_secrets(searched[done:settled]))
    masked = secrets | named_values(_places_for_secrets(searched[settled:]))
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
    key = engine.reading_key
    if key and (bookmark or bookmarks.is_worth_one(transcript, settings.tokens)):
        bookmarks.place(key, originals, transcript, keeper, secrets, masked, bookmark)
    keeper.read_to(transcript, len(steps))
    ledger = keeper.close(settings.unpin)
    ledger.warnings += warnings
    return ledger, redact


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
