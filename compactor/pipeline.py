"""The one way through: read, extract, share the budget, strategy, verify, pin, check, write."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from compactor import background, formats
from compactor.defenses import net
from compactor.defenses.bookkeeper import marks_of_gaps
from compactor.defenses.ledger import UNPINNED
from compactor.defenses.record import Record
from compactor.effects import Work
from compactor.engine import Engine
from compactor.errors import BudgetTooSmall
from compactor.formats import Written
from compactor.jobs import notes_for, unpinned_words
from compactor.layout import Layout, finish, header_size, lay_out, lay_out_summary, needing_pins
from compactor.message import CompactionMessage, compose, compose_within
from compactor.planning import Outcome, plan
from compactor.reading import Reading, read, tokens_beside, tokens_of
from compactor.reporting import Reporter
from compactor.result import Result
from compactor.rule import Rule
from compactor.tokens import MESSAGE_OVERHEAD
from compactor.transcript import Step


def compact(
    engine: Engine,
    messages: Iterable[Any],
    system: object,
    tools: object,
    notes: Sequence[str] | None,
    *,
    report_can_wait: bool = False,
) -> Work[Result]:
    """The report counts what was dropped, so it must not wait to be read on an event loop."""
    beside = tokens_beside(system, tools, engine.count)
    ahead = engine.settings.tokens if report_can_wait else math.inf
    reading = yield from read(messages, engine, system, ahead=ahead)
    reading.given_notes = notes
    outside = sum(beside.values())
    reporter = Reporter(reading, outside)
    if engine.works_ahead:
        background.take_news(reading)

    compaction = None
    is_due = engine.keep and engine.keep.is_due
    result = None if is_due else _if_it_fits(reading, reporter, outside)
    if result is None:
        layout = lay_out(reading, beside)
        if engine.works_ahead:
            outcome = background.adopt(reading, layout)
        else:
            outcome = yield from plan(reading, layout)
        compaction = layout, outcome
        result = _assemble(reading, reporter, layout, outcome, beside)
    if not report_can_wait:
        result = _with_its_report(result)

    if engine.works_ahead:  # last, so that the work does not compete with this call
        yield from background.look_ahead(reading, beside, result, compaction)
    return result


def condense(engine: Engine, messages: Iterable[Any]) -> Work[Result]:
    """One message in place of all these, for a framework that has made the cut itself."""
    reading = yield from read(messages, engine, ahead=math.inf)
    reporter = Reporter(reading, outside=0, keeps_steps=False)
    layout = lay_out_summary(reading)
    outcome = yield from plan(reading, layout)
    return _with_its_report(_assemble(reading, reporter, layout, outcome, beside={}))


def count_request(engine: Engine, messages: Iterable[Any], system: object, tools: object) -> int:
    transcript = formats.read(messages, engine.settings.format)
    beside = tokens_beside(system, tools, engine.count)
    return tokens_of(transcript, engine.count) + sum(beside.values())


def _with_its_report(result: Result) -> Result:
    return replace(result, report=result.report)


def _if_it_fits(reading: Reading, reporter: Reporter, outside: int) -> Result | None:
    """The history with all its steps, if the budget allows."""
    budget = reading.engine.settings.tokens
    tokens = outside + tokens_of(reading.transcript, reading.engine.count, enough=budget - outside)
    if tokens > budget:
        return None
    if not _header_is_due(reading):
        return reporter.unchanged(tokens)
    steps, message = _pin_only(reading)
    output = _write(reading, steps, message.text)
    tokens = outside + _recount(reading, output)
    return reporter.changed(output, tokens, steps, message) if tokens <= budget else None


def _assemble(
    reading: Reading,
    reporter: Reporter,
    layout: Layout,
    outcome: Outcome,
    beside: Mapping[str, int],
) -> Result:
    count, budget = reading.engine.count, reading.engine.settings.tokens
    outside = sum(beside.values())
    steps = sorted([*layout.anchored, *outcome.kept, *layout.recent], key=lambda step: step.index)
    message, demoted = _pin(reading, layout, outcome, budget - outside - count.steps(steps))
    output = _write(reading, steps, message.text)

    tokens = outside + _recount(reading, output)
    if tokens > budget:
        raise BudgetTooSmall(budget, {**beside, "what cannot be shortened": tokens - outside})
    return reporter.changed(output, tokens, steps, message, outcome.strategy, demoted)


def _header_is_due(reading: Reading) -> bool:
    """Whether the model cannot see a rule, or sees a pin that the caller has just removed."""
    ledger = reading.ledger
    shown = {(rule.id, rule.authority) for rule in ledger.shown}
    if any(e.reason == UNPINNED and (e.rule.id, e.rule.authority) in shown for e in ledger.ended):
        return True
    shown |= {(rule.id, "user") for rule in ledger.shown if rule.said_by_user}
    return any((rule.id, rule.authority) not in shown for rule in _hidden_or_pinned(reading))


def _hidden_or_pinned(reading: Reading) -> list[Rule]:
    """The rules that a history which loses no step has to pin."""
    ledger, boundary = reading.ledger, reading.transcript.boundary
    shown = {rule.id for rule in ledger.shown}
    # A broken header is still in front of the model, as is a document that is read in full.
    return [
        rule
        for rule in needing_pins(reading, ())
        if rule.id in shown or not rule.inferred or ledger.seen_in.get(rule.id, -1) <= boundary
    ]


def _pin_only(reading: Reading) -> tuple[list[Step], CompactionMessage]:
    """Keep every step, under a header that is up to date."""
    ledger, steps = reading.ledger, reading.steps
    budget, count = reading.engine.settings.tokens, reading.engine.count
    if ledger.carriers and (request := reading.transcript.newest_request):
        steps = [finish(step, request.index) for step in steps]
    hidden = _hidden_or_pinned(reading)
    if not ledger.carriers and not any(rule.inferred for rule in hidden):
        return steps, compose(reading, hidden, None)  # the same bytes however the history grows

    # The record marks the turns as weighed, so the header has to hold what came of them.
    visible = {step.index for step in steps if step.index > reading.transcript.boundary}
    past = Record(
        ledger.without_ended(ledger.earlier.summary),
        net.fill(net.distinct(w for w in ledger.words if w.step < 0), budget, count),
        tuple(mark for index, mark in ledger.weighed if index in visible),
        ledger.earlier.notes,
    )
    return steps, compose(
        reading, needing_pins(reading, visible), past if past != Record() else None
    )


def _pin(
    reading: Reading, layout: Layout, outcome: Outcome, room: int
) -> tuple[CompactionMessage, list[Rule]]:
    """The compaction message, and the rules that it had no room for."""
    count = reading.engine.count
    kept = [*outcome.kept, *layout.recent]
    intact = {step.index for step in kept if not step.is_shortened}
    homeless = {rule.id for rule in reading.ledger.to_pin(intact)}
    rules = [rule for rule in layout.pinned if rule.id in homeless]
    demoted = [rule for rule in layout.evicted if rule.id in homeless]

    indexes = {step.index for step in kept}
    spent = tuple(mark for index, mark in reading.ledger.weighed if index in indexes)
    spent += tuple(mark for step in kept for mark in _gaps_in_words(step))
    words = unpinned_words(reading, layout, outcome.kept)
    is_whole = len(outcome.kept) == len(layout.past) and not reading.ledger.carriers
    needs_no_record = is_whole or not reading.engine.settings.pinning
    if (
        needs_no_record
        and not (words or spent or outcome.summary or reading.notes)
        and not _needs_notice(kept)
    ):
        return compose(reading, rules, None), demoted

    pins = header_size(reading, layout.pinned) - MESSAGE_OVERHEAD
    aim = pins + layout.allowance + outcome.excess - count.steps(outcome.kept)
    past = Record(outcome.summary, (), spent, notes_for(reading, layout))
    most = room - MESSAGE_OVERHEAD
    return compose_within(reading, rules, past, words, aim=min(aim, most), most=most), demoted


def _gaps_in_words(step: Step) -> list[str]:
    if not any(text.origin in ("user", "policy") for text in step.texts):
        return []
    pieces = (piece for message in step.messages for piece in message.pieces if piece.edited)
    return [mark for piece in pieces for mark in marks_of_gaps(piece.text)]


def _needs_notice(kept: Sequence[Step]) -> bool:
    """Some user message has to open the conversation."""
    return not kept or min(kept, key=lambda step: step.index).role != "user"


def _write(reading: Reading, steps: Sequence[Step], text: str) -> list[Written]:
    """Our message goes after the leading system messages, or after a provider's own block."""
    transcript = reading.transcript
    start = next((step.index for step in transcript.steps if step.role != "system"), len(steps))
    if transcript.boundary >= 0 and not _awaits_results(transcript.steps[transcript.boundary :]):
        start = transcript.boundary + 1
    elif reading.head and _opens_with(steps, reading.head):
        start = reading.head.index + 1  # as published: the task, the summary, the rest
    write = formats.write_with_sources
    return [
        *write((step for step in steps if step.index < start), transcript.format),
        *([Written(formats.user_message(text), None)] if text else []),
        *write((step for step in steps if step.index >= start), transcript.format),
    ]


def _opens_with(steps: Sequence[Step], head: Step) -> bool:
    return next((step.index for step in steps if step.role != "system"), None) == head.index


def _awaits_results(steps: Sequence[Step]) -> bool:
    return len(steps) == 1 and any(call.result is None for call in steps[0].calls)


def _recount(reading: Reading, output: Sequence[Written]) -> int:
    """Count what was written, not what was planned."""
    transcript = formats.read([each.message for each in output], reading.transcript.format)
    return tokens_of(transcript, reading.engine.count)
