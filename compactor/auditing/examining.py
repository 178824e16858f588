"""Audit one conversation."""

from collections.abc import Iterator
from typing import Any

from compactor import effects
from compactor.auditing.findings import AuditedCompaction, AuditedLog, AuditedRule, State
from compactor.auditing.remainder import Remainder
from compactor.auditing.sizes import Sizes
from compactor.auditing.summary import Summary
from compactor.auditing.timeline import Timeline
from compactor.engine import Engine
from compactor.files import Compaction, Conversation
from compactor.files.logs import PROVIDER_BLOCKS, first_text
from compactor.pages.words import unmatched
from compactor.reading import Reading, read
from compactor.rule import Rule
from compactor.text import one_line

_LONGEST_TIME = 40


def examine(name: str, conversation: Conversation, engine: Engine) -> AuditedLog:
    compactions = conversation.compactions or tuple(_by_provider(conversation))
    audited, warnings = [], list(conversation.warnings)
    if compactions:  # most logs have none, and their rules need not be found
        reading = effects.run(read(conversation.messages, engine, conversation.system), None)
        examiner = _Examiner(conversation, reading)
        audited = [examiner.next(compaction) for compaction in compactions]
        # An id to unpin is rarely in every log of a batch.
        warnings += [each for each in reading.ledger.warnings if not each.startswith("unpin:")]
    return AuditedLog(
        path=name,
        kind=conversation.kind,
        messages=len(conversation.messages),
        compactions=audited,
        warnings=warnings,
    )


class _Examiner:
    """Takes the compactions of one conversation in order."""

    def __init__(self, conversation: Conversation, reading: Reading) -> None:
        self._conversation = conversation
        self._reading = reading
        self._timeline = Timeline(reading)
        self._sizes = Sizes(conversation, reading)

    def next(self, compaction: Compaction) -> AuditedCompaction:
        reading = self._reading
        rules = self._timeline.advance(compaction.position)
        text = reading.redact(compaction.summary or "")
        summary = Summary(text, (rule.text for rule in rules), reading.engine.finder)
        remainder = Remainder(self._conversation, compaction, reading)
        readable = bool(text.strip()) and not compaction.encrypted
        before, after = self._sizes.advance(compaction, remainder.transcript)
        return AuditedCompaction(
            position=compaction.position,
            time=one_line(reading.redact(compaction.time or ""), _LONGEST_TIME) or None,
            tokens_before=before,
            tokens_after=after,
            kept=len(compaction.kept),
            summary=text if text.strip() else None,
            encrypted=compaction.encrypted,
            rules=[_fate(rule, summary, remainder, readable=readable) for rule in rules],
        )


def _fate(rule: Rule, summary: Summary, remainder: Remainder, *, readable: bool) -> AuditedRule:
    state: State
    instead = None
    if summary.quotes(rule.text):
        state = "verbatim"
    elif remainder.keeps(rule):
        state = "kept"
    elif remainder.reloads(rule):
        state = "reloaded"
    elif not readable:
        state = "not readable"
    else:
        instead = summary.stand_in(rule.text)
        state = "weakened" if instead else "absent"
    gaps = unmatched(rule.text, instead) if instead else []
    return AuditedRule(
        id=rule.id,
        text=rule.text,
        authority=rule.authority,
        source=rule.source,
        state=state,
        instead=instead,
        lost=[rule.text[start:end] for start, end in gaps],
    )


def _by_provider(conversation: Conversation) -> Iterator[Compaction]:
    """The compaction blocks that Anthropic or OpenAI put among the messages."""
    for position, message in enumerate(conversation.messages):
        content = message.get("content")
        blocks: list[Any] = [message, *content] if isinstance(content, list) else [message]
        for block in blocks:
            if isinstance(block, dict) and block.get("type") in PROVIDER_BLOCKS:
                summary = first_text([block.get("content")])
                if summary or block.get("encrypted_content"):
                    yield Compaction(position, summary, encrypted=not summary)
