"""The memory agent, and the function that puts its reminders into messages."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, Unpack, get_args

from compactor import effects, formats
from compactor.defenses.memory import lines
from compactor.defenses.memory.bank import Bank
from compactor.defenses.memory.scene import Scene
from compactor.defenses.memory.watch import PERIODIC, WITHOUT_MODEL, Mode, Watch
from compactor.effects import Work
from compactor.engine import Engine
from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.files import decoding
from compactor.files.saving import write_atomically
from compactor.models import Model
from compactor.reading import read
from compactor.settings import ModelFunction, RuleOptions, Settings
from compactor.transcript import FormatName

_EVERY = 10


class MemoryAgent:
    """Runs beside an agent, and reminds it of a rule or of a failure when it is about to matter.

        memory = MemoryAgent()
        messages = remind(messages, memory.observe(messages))

    `model` is given by position or by name, and the options are those of `extract_rules`.
    It remembers one conversation, and is observed from one thread or task at a time.
    """

    def __init__(
        self,
        model: str | Model | ModelFunction | None = None,
        /,
        *,
        mode: Mode = "selective",
        every: int | None = None,
        **options: Unpack[RuleOptions],
    ) -> None:
        if mode not in get_args(Mode):
            raise InvalidSettings(f"mode: expected one of {', '.join(get_args(Mode))}")
        if every is not None and mode not in PERIODIC:
            raise InvalidSettings(f"every: it is for the modes {' and '.join(PERIODIC)}")
        if every is not None and (type(every) is not int or every < 1):
            raise InvalidSettings("every: expected a number of messages, 1 or more")
        self._engine = Engine(Settings.without_budget({"model": model, **options}))
        self._mode = mode
        self._every = every or _EVERY
        self._bank = Bank()
        self._inherited: Sequence[str] = ()

    def observe(self, messages: Iterable[Any]) -> str | None:
        """One line that the agent should read before its next step, or usually None."""
        work = self._observe(formats.as_list(messages))
        return effects.run(work, self._engine.settings.timeout)

    async def aobserve(self, messages: Iterable[Any]) -> str | None:
        """`observe`, without blocking the event loop."""
        work = self._observe(formats.as_list(messages))
        return await effects.arun(work, self._engine.settings.timeout)

    def notes(self) -> list[str]:
        """What was found, done and tried in vain, for the record of the next compaction."""
        return list(dict.fromkeys([*self._inherited, *lines.notes_of(self._bank)]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the bank as JSON. Afterwards the file is either as it was, or whole."""
        write_atomically(Path(path), self._bank.to_json())

    def load(self, path: str | os.PathLike[str]) -> Self:
        """Replace the bank with a saved one. If the file cannot be used, nothing changes."""
        try:
            values = decoding.parse(decoding.read_text(path))
            is_one_document = len(values.rows) == 1 and not values.warnings
            self._bank = Bank.from_data(values.rows[0] if is_one_document else None)
        except (InvalidTranscript, InvalidSettings) as error:
            raise InvalidSettings(f"{os.fspath(path)}: {error}") from None
        return self

    def _observe(self, messages: list[Any]) -> Work[str | None]:
        try:
            return (yield from self._observe_with(self._engine, messages))
        except InvalidSettings as error:
            if self._engine.model is None:
                raise
            # A key that is revoked in the middle of a run must not stop the agent.
            line = yield from self._observe_with(_without_model(self._engine), messages)
            logging.getLogger("compactor").warning(f"{WITHOUT_MODEL}. {error}")
            return line

    def _observe_with(self, engine: Engine, messages: list[Any]) -> Work[str | None]:
        reading = yield from read(messages, engine)
        if self._bank == Bank():  # what an earlier agent noted must not be lost with it
            self._inherited = reading.ledger.earlier.notes
        scene = Scene(reading.transcript.steps, reading.ledger, reading.redact.scrub)
        watch = Watch(self._mode, self._every, has_model=engine.model is not None)
        self._bank, line = yield from engine.consult(watch.observe(scene, self._bank))
        return line or None


def remind(
    messages: Iterable[Any],
    reminder: str | None,
    *,
    hold_calls: bool = False,
    format: FormatName | None = None,
) -> list[Any]:
    """The messages, and then the reminder, marked as not the user's. Keep it there afterwards.

    No provider accepts text after calls that wait for their results. With `hold_calls`, each gets
    a result saying that it has not run. Without, the reminder is left out and a warning is logged.
    """
    messages = formats.as_list(messages)
    if reminder is not None and not isinstance(reminder, str):
        raise InvalidSettings(f"reminder: expected text or None, not {type(reminder).__name__}")
    if not reminder or reminder.isspace():
        return messages
    declared = Settings.without_budget({"format": format}).format
    reminded = formats.with_reminder(messages, reminder, declared, hold_calls=hold_calls)
    if reminded is None:
        logging.getLogger("compactor").warning(
            "A reminder was left out, as the last turn is unfinished. If it waits for results, add "
            "them first, or pass `hold_calls=True`."
        )
    return reminded or messages


def _without_model(engine: Engine) -> Engine:
    extractor = "builtin" if engine.settings.extractor == "model" else engine.settings.extractor
    changes = {"model": None, "base_url": None, "extractor": extractor}
    return Engine(engine.settings.model_copy(update=changes))
