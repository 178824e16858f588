"""Remind, compact, report and gate, on messages that an adapter has put into a wire format."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from compactor import effects, pipeline
from compactor.effects import Work
from compactor.engine import Engine
from compactor.formats import Written
from compactor.gate import Gate
from compactor.integrations._shared import options as known
from compactor.integrations._shared.reminders import Reminders
from compactor.integrations._shared.veto import Veto
from compactor.memory import MemoryAgent
from compactor.report import Report
from compactor.result import Result
from compactor.settings import Settings

T = TypeVar("T")

logger = logging.getLogger("compactor.integrations")


@dataclass(frozen=True, slots=True)
class Entry:
    message: Any
    source: int | None
    """Its position in the input. None for our own message, a reminder or a missing result."""
    is_intact: bool
    """It is that very message, and not a shortened copy."""


@dataclass(frozen=True, slots=True)
class Fitted:
    entries: list[Entry]
    changed: bool
    """By a compaction or by a reminder."""
    result: Result

    @property
    def messages(self) -> list[Any]:
        return [entry.message for entry in self.entries]

    def rebuild(self, originals: Sequence[T], convert: Callable[[Any, T | None], T]) -> list[T]:
        """The framework's own messages. `convert` makes a new one, or edits a copy of an old."""
        sources = (None if each.source is None else originals[each.source] for each in self.entries)
        return [
            old if entry.is_intact and old is not None else convert(entry.message, old)
            for entry, old in zip(self.entries, sources, strict=True)
        ]


class Adapter:
    """One serves many conversations. `model` is a `FrameworkModel`, or what `Compactor` takes."""

    def __init__(self, budget: float, model: object, options: Mapping[str, Any]) -> None:
        known.check(options)
        options = known.rereadable(options)
        self._engine = self._async_engine = _engine_of(budget, model, options, for_async=False)
        if isinstance(model, known.FrameworkModel) and model.ask and model.aask:
            self._async_engine = _engine_of(budget, model, options, for_async=True)
        self._on_report = options.get("on_report")
        self._timeout = self._engine.settings.timeout

        rule_options = known.for_rules(options)
        memory, gate = options.get("reminders"), options.get("gate")
        self._reminders = self._veto = None
        if memory:
            own_memory = memory if isinstance(memory, MemoryAgent) else None
            self._reminders = Reminders(own_memory, rule_options)
        if gate:
            own_gate = gate if isinstance(gate, Gate) else None
            self._veto = Veto(own_gate, options.get("approve"), rule_options)

    @property
    def budget(self) -> int:
        return self._engine.settings.tokens

    @property
    def has_gate(self) -> bool:
        return self._veto is not None

    def count(self, messages: Sequence[Any], system: Any = None, tools: Any = None) -> int:
        """The tokens of a request, as the budget counts them."""
        return pipeline.count_request(self._engine, messages, system, tools)

    def fit(
        self,
        messages: Sequence[Any],
        system: Any = None,
        tools: Any = None,
        *,
        stored: bool,
        **changes: object,
    ) -> Fitted:
        """What to send. `stored` says that the framework keeps it, and resends nothing else.

        `changes` replace settings for this call, such as `budget` or `target`.
        """
        turn = self._turn(messages, system, tools, stored)
        line = turn.memory.observe(turn.shown) if turn.memory else None
        fitted = effects.run(self._fit(self._engine, changes, turn, line), self._timeout)
        effects.settled(self._publish(fitted.result))
        return fitted

    async def afit(
        self,
        messages: Sequence[Any],
        system: Any = None,
        tools: Any = None,
        *,
        stored: bool,
        **changes: object,
    ) -> Fitted:
        turn = await asyncio.to_thread(self._turn, messages, system, tools, stored)
        line = await turn.memory.aobserve(turn.shown) if turn.memory else None
        work = self._fit(self._async_engine, changes, turn, line)
        fitted = await effects.arun(work, self._timeout)
        await effects.asettled(self._publish(fitted.result))
        return fitted

    async def acondense(self, messages: Sequence[Any], **changes: object) -> str:
        """Text in place of all these messages, within the budget: the header, then the record."""
        engine = await asyncio.to_thread(self._async_engine.varied, **changes)
        result = await effects.arun(pipeline.condense(engine, messages), self._timeout)
        await effects.asettled(self._publish(result))
        return str(result.messages[0]["content"])

    def objection(self, tool: str, arguments: object, messages: Sequence[Any]) -> str | None:
        """What to tell the agent in place of the tool's result, or None if the call may run."""
        return self._veto.objection(tool, arguments, messages) if self._veto else None

    async def aobjection(self, tool: str, arguments: object, messages: Sequence[Any]) -> str | None:
        return await self._veto.aobjection(tool, arguments, messages) if self._veto else None

    def _turn(self, messages: Sequence[Any], system: Any, tools: Any, stored: bool) -> "_Turn":
        reminders = self._reminders
        if reminders and not stored:
            given = reminders.restored(messages)
        else:
            given = [Written(message, position) for position, message in enumerate(messages)]
        return _Turn(
            messages, system, tools, stored, given, reminders.agent() if reminders else None
        )

    def _fit(
        self, engine: Engine, changes: Mapping[str, object], turn: "_Turn", line: str | None
    ) -> Work[Fitted]:
        # The reminder is added first, so that the budget covers it.
        if self._reminders and (reminder := self._reminders.message_for(turn.messages, line)):
            turn.given.append(Written(reminder, None))
            if not turn.stored:
                self._reminders.remember(turn.messages, reminder)
        # Notes change often, which would move the prefix of a history that is resent.
        notes = turn.memory.notes() if turn.memory and turn.stored else None
        result = yield from pipeline.compact(
            engine.varied(**changes), turn.shown, turn.system, turn.tools, notes
        )
        entries = list(map(turn.entry, result.messages, result.sources))
        return Fitted(entries, result.changed or len(turn.given) > len(turn.messages), result)

    def _publish(self, result: Result) -> object:
        """Log the report, and give it to the callback, whose answer may have to be awaited."""
        report = result.report
        if result.changed:
            logger.info(_headline(report), extra={"report": report})
        for warning in report.warnings:
            logger.warning(warning, extra={"report": report})
        has_news = result.changed or report.warnings
        return self._on_report(report) if self._on_report and has_news else None


@dataclass(frozen=True, slots=True)
class _Turn:
    """One request on its way to the model."""

    messages: Sequence[Any]
    system: Any
    tools: Any
    stored: bool
    given: list[Written]
    """The messages, and the reminders among them."""
    memory: MemoryAgent | None

    @property
    def shown(self) -> list[Any]:
        return [each.message for each in self.given]

    def entry(self, message: Any, position: int | None) -> Entry:
        source = None if position is None else self.given[position].source
        return Entry(message, source, source is not None and message is self.messages[source])


def _engine_of(
    budget: float, model: object, options: Mapping[str, Any], *, for_async: bool
) -> Engine:
    return Engine(Settings.of(budget, known.for_compaction(options, model, for_async=for_async)))


def _headline(report: Report) -> str:
    return (
        f"compacted {report.tokens_before:,} to {report.tokens_after:,} tokens with "
        f"{report.strategy}; rules pinned: {len(report.pinned)}"
    )
