"""The functions that users call. Each only validates its options and runs the pipeline."""

from collections.abc import Iterable
from typing import Any, Unpack

from compactor import effects, formats, pipeline
from compactor.defenses.ledger import Ledger
from compactor.engine import Engine
from compactor.errors import InvalidSettings
from compactor.reading import read
from compactor.result import Result
from compactor.rule import Rule
from compactor.settings import Options, RuleOptions, Settings
from compactor.text import Count
from compactor.transcript import FormatName


class Compactor:
    """Compacts conversations to a budget: in tokens, or as a fraction of `window`.

    It holds settings and bounded caches, and nothing that the next compaction depends on.
    """

    def __init__(self, budget: float, **options: Unpack[Options]) -> None:
        self._engine = Engine(Settings.of(budget, options))

    def compact(
        self,
        messages: Iterable[Any],
        system: Any = None,
        tools: Any = None,
        *,
        notes: Iterable[str] | None = None,
    ) -> Result:
        """Fit the messages, with `system` and `tools`, into the budget. Nothing is mutated.

        `notes`, such as those of a `MemoryAgent`, go into the record if there is a compaction.
        """
        engine, lines = self._engine, _lines(notes)
        work = pipeline.compact(engine, messages, system, tools, lines, report_can_wait=True)
        return effects.run(work, engine.settings.timeout)

    async def acompact(
        self,
        messages: Iterable[Any],
        system: Any = None,
        tools: Any = None,
        *,
        notes: Iterable[str] | None = None,
    ) -> Result:
        """`compact`, without blocking the event loop."""
        messages = formats.as_list(messages)
        work = pipeline.compact(self._engine, messages, system, tools, _lines(notes))
        return await effects.arun(work, self._engine.settings.timeout)


def compact(
    messages: Iterable[Any],
    budget: float,
    *,
    system: Any = None,
    tools: Any = None,
    notes: Iterable[str] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Shorten a conversation to the budget, and keep its rules word for word."""
    return Compactor(budget, **options).compact(messages, system, tools, notes=notes)


def extract_rules(messages: Iterable[Any], **options: Unpack[RuleOptions]) -> list[Rule]:
    """The rules in force at the end of a conversation."""
    return list(ledger_of(messages, options).rules.values())


def ledger_of(messages: Iterable[Any], options: RuleOptions) -> Ledger:
    engine = Engine(Settings.without_budget(options))
    return effects.run(read(messages, engine), engine.settings.timeout).ledger


def count_tokens(
    messages: Iterable[Any],
    system: Any = None,
    tools: Any = None,
    *,
    format: FormatName | None = None,
    tokenizer: str | Count | None = None,
) -> int:
    """The tokens of a request, as the budget counts them."""
    settings = Settings.without_budget(Options(format=format, tokenizer=tokenizer))
    return pipeline.count_request(Engine(settings), messages, system, tools)


def _lines(notes: Iterable[str] | None) -> list[str] | None:
    if notes is None:
        return None
    lines = list(notes) if isinstance(notes, Iterable) and not isinstance(notes, str) else [notes]
    if not all(isinstance(line, str) for line in lines):
        raise InvalidSettings("notes: expected a list of strings")
    return lines
