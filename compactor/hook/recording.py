"""Follow the user's rules from prompt to prompt, as a compaction would."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from compactor import formats
from compactor.defenses import header, record
from compactor.defenses.bookkeeper import Bookkeeper
from compactor.defenses.extractors import finder_for
from compactor.errors import InvalidTranscript
from compactor.files import load
from compactor.hook.state import State, by_claim_to_room
from compactor.hook.store import log
from compactor.redaction import Redactor
from compactor.rule import Rule
from compactor.transcript import Transcript

_MOST_RULES = 200
_MOST_CHARACTERS = 60_000


def after_prompt(state: State, prompt: str) -> State:
    """What is known goes in front as a compaction message, which the bookkeeper carries on from."""
    lifted = tuple(record.Words(text, "lifted") for text in state.lifted)
    known = f"{header.write(state.rules, keys=())}\n{record.write(record.Record(words=lifted))}"
    messages: list[Any] = [
        formats.user_message(known),
        {"role": "assistant", "content": "Noted."},
        formats.user_message(prompt),
    ]
    return _after(state, formats.read(messages))


def from_transcript(empty: State, path: str, prompt: str | None = None) -> State:
    """For a conversation that began without us. The log may hold the new `prompt` already."""
    try:
        if not path or not Path(path).is_file() or not Path(path).stat().st_size:
            return empty
        conversation = load(Path(path))
        transcript = formats.read(conversation.messages, conversation.format)
    except (InvalidTranscript, OSError) as error:  # or no later rule would be recorded either
        log(f"no earlier rules were read, since the transcript cannot be: {error}")
        return empty
    last = transcript.steps[-1] if transcript.steps else None
    if last and prompt and last.said_by("user").strip() == prompt.strip():
        # Weighed twice, a lift might end a second rule.
        transcript = replace(transcript, steps=transcript.steps[:-1])
    return _after(empty, transcript)


def _after(state: State, transcript: Transcript) -> State:
    texts = [text.text for step in transcript.steps for text in step.texts]
    results = [call.result or "" for step in transcript.steps for call in step.calls]
    redact = Redactor([*texts, *results])
    keeper = Bookkeeper(finder_for("builtin"), (), redact=redact, keys=(), trusted_tools=())
    keeper.read_to(transcript, len(transcript.steps))
    ledger = keeper.close(unpin=())

    # The agents load CLAUDE.md and AGENTS.md again by themselves.
    known = {rule.id: rule for rule in state.rules}
    found = [
        replace(known.get(rule.id, rule), later=rule.later)
        for rule in ledger.rules.values()
        if rule.authority == "user"
    ]
    rules = _within_bounds(found)
    return replace(
        state,
        rules=rules,
        lifted=tuple(words.text for words in ledger.words if words.kind == "lifted"),
        dropped=state.dropped + len(found) - len(rules),
        checks=state.checks if rules == state.rules else None,
    )


def _within_bounds(rules: list[Rule]) -> tuple[Rule, ...]:
    kept: set[str] = set()
    room = _MOST_CHARACTERS
    for rule in by_claim_to_room(rules):
        size = len(rule.text) + sum(map(len, rule.later))
        if len(kept) < _MOST_RULES and size <= room:
            kept.add(rule.id)
            room -= size
        else:
            log(f"no room to keep the rule: {rule.text}")
    return tuple(rule for rule in rules if rule.id in kept)
