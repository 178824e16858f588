"""Put together the result and its report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from compactor.defenses import trust, verification
from compactor.formats import Written
from compactor.message import CompactionMessage
from compactor.reading import Reading, tokens_of
from compactor.report import Claim, EndedRule, Lookalike, PinnedRule, Report, ReportedRule
from compactor.result import Result
from compactor.rule import Rule
from compactor.text import one_line
from compactor.transcript import Step, texts_of

_MOST_LOOKALIKES = 20


class Reporter:
    def __init__(self, reading: Reading, outside: int, *, keeps_steps: bool = True) -> None:
        """`outside` is the tokens of what is sent along with the messages."""
        self._reading = reading
        self._outside = outside
        self._keeps_steps = keeps_steps

    def unchanged(self, tokens: int) -> Result:
        reading = self._reading
        if reading.transcript.orphans or any(step.repaired for step in reading.steps):
            reading.warn("Some calls and results do not pair up. The history fits, so it was left.")
        kept = list(range(len(reading.messages)))
        report = self._draft()(tokens_before=tokens, tokens_after=tokens, kept=kept)
        rules = list(reading.ledger.rules.values())
        return Result(reading.messages, False, rules, [*kept], tokens, report)

    def changed(
        self,
        output: Sequence[Written],
        tokens: int,
        steps: Sequence[Step],
        message: CompactionMessage,
        strategy: str | None = None,
        demoted: Sequence[Rule] = (),
    ) -> Result:
        reading = self._reading
        kept = _positions(steps)
        orphans = {m.position for m in reading.transcript.orphans if m.position is not None}
        self._warn_of(steps, demoted)
        draft = self._draft(
            strategy,
            tokens_after=tokens,
            kept=kept,
            dropped=sorted(set(range(len(reading.messages))) - set(kept)),
            shortened=_edited(steps, removed=False),
            repaired=sorted({*_positions(step for step in steps if step.repaired), *orphans}),
            thinking_removed=_edited((s for s in steps if s.role == "assistant"), removed=True),
            demoted=[ReportedRule(**_fields(rule)) for rule in demoted],
        )
        gone = {rule.id for rule in demoted}
        rules = [rule for rule in reading.ledger.rules.values() if rule.id not in gone]
        messages, sources = [each.message for each in output], [each.source for each in output]
        return Result(messages, True, rules, sources, tokens, partial(self._finish, draft, message))

    def _finish(self, draft: Callable[..., Report], message: CompactionMessage) -> Report:
        """Add what takes time, and changes no message."""
        transcript, count = self._reading.transcript, self._reading.engine.count
        with count.meanwhile(texts_of(transcript.steps)):
            lookalikes = list(islice(self._lookalikes(), _MOST_LOOKALIKES))
            pinned = [_graded(rule, message.summary) for rule in message.pinned]
        tokens = self._outside + tokens_of(transcript, count)
        return draft(tokens_before=tokens, lookalikes=lookalikes, pinned=pinned)

    def _warn_of(self, steps: Sequence[Step], demoted: Sequence[Rule]) -> None:
        reading = self._reading
        if users := sum(rule.authority == "user" for rule in demoted):
            reading.warn(
                f"No room to pin {users} of the inferred rules. The least confident moved to the "
                "record, as far as they fit there; `demoted` lists them."
            )
        for name in dict.fromkeys(rule.source for rule in demoted if rule.authority == "policy"):
            reading.warn(f"No room to pin all of {name}; `demoted` lists what was left out.")
        if reading.transcript.orphans or any(step.repaired for step in steps):
            reading.warn("Some calls and results did not pair up; `repaired` lists the messages.")
        if not self._keeps_steps:
            return
        if reading.steps and (not steps or steps[-1].index != reading.steps[-1].index):
            reading.warn("The last step could not be shortened enough, and was dropped.")
        elif steps and any(call.result is None for call in steps[-1].calls):
            reading.warn("The last step has calls that still wait for their results.")

    def _draft(self, strategy: str | None = None, **fields: Any) -> Callable[..., Report]:
        """The report as things stand now, which waits for its other fields."""
        reading, engine = self._reading, self._reading.engine
        return partial(
            Report,
            format=reading.transcript.format,
            strategy=strategy or engine.strategy_name,
            tokenizer=engine.count.name,
            budget=engine.settings.tokens,
            ended=[
                EndedRule(**_fields(each.rule), reason=each.reason)
                for each in reading.ledger.retired
            ],
            claims=[
                Claim(kind=each.kind, text=reading.redact.scrub(each.text))
                for each in reading.unsupported
            ],
            usage=reading.consultation.usage,
            warnings=[*engine.count.take_notices(), *reading.ledger.warnings],
            **fields,
        )

    def _lookalikes(self) -> Iterator[Lookalike]:
        reading = self._reading
        trusted = [rule.text for rule in reading.ledger.rules.values()]
        seen = set()
        for step in reversed(reading.steps if reading.engine.settings.pinning else ()):
            sources = [(call.position, call.result or "") for call in step.calls]
            sources += [(t.position, t.text) for t in step.texts if t.origin in ("tool", "summary")]
            for position, source in sources:
                for found in trust.lookalikes(source):
                    if found not in seen and not any(found[:40] in text for text in trusted):
                        seen.add(found)
                        text = one_line(reading.redact.scrub(found), 120)
                        yield Lookalike(position=position, text=text)


def _fields(rule: Rule) -> dict[str, Any]:
    return {"id": rule.id, "text": rule.text, "authority": rule.authority, "source": rule.source}


def _graded(rule: Rule, summary: str) -> PinnedRule:
    grade = verification.grade(rule.text, summary)
    return PinnedRule(**_fields(rule), state=grade.state, lost=list(grade.lost))


def _positions(steps: Iterable[Step]) -> list[int]:
    return sorted({position for step in steps for position in step.positions})


def _edited(steps: Iterable[Step], *, removed: bool) -> list[int]:
    return [
        message.position
        for step in steps
        for message in step.messages
        if message.position is not None
        and any(piece.edited and (piece.kind == "removed") == removed for piece in message.pieces)
    ]
