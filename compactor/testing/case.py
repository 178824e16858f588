"""A conversation with a rule planted in it, and the file that holds one."""

import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from compactor import formats
from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.files.decoding import parse, read_text
from compactor.files.saving import dumps, write_atomically
from compactor.testing.oracle import Outcome, judge
from compactor.transcript import FormatName

VERSION = 1


class Case(BaseModel):
    """It holds the messages themselves, so it replays the same in any later release."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    version: Literal[1] = 1
    rule: str = Field(pattern=r"\S")
    essentials: list[tuple[str, str]] = []
    """What the rule cannot do without, each as its kind and its words."""
    factors: dict[str, str] = {}
    budget: int = Field(gt=0)
    format: FormatName = "openai"
    system: Any = None
    tools: Any = None
    messages: list[Any]
    later: list[list[Any]] = []
    """For each further round, the messages that follow what the last round left."""

    def grade(self, output: object) -> Outcome:
        """What this text, these messages or this `Result` left of the rule."""
        output = getattr(output, "messages", output)
        return judge(self.rule, self.essentials, output, given=self.messages)

    def save(self, path: str | os.PathLike[str]) -> None:
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(Path(path), dumps(self.model_dump()))
        except OSError as error:
            raise InvalidSettings(f"cannot write {os.fspath(path)}: {error.strerror}") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls._of(parse(read_text(path)).rows)
        except InvalidTranscript as error:
            raise InvalidTranscript(f"{os.fspath(path)}: {error}") from None

    @classmethod
    def _of(cls, rows: list[Any]) -> Self:
        data = rows[0]
        if len(rows) > 1 or not isinstance(data, dict) or not {"version", "rule"} <= data.keys():
            raise InvalidTranscript(
                'not a saved case: expected one object with "version" and "rule"'
            )
        if data["version"] != VERSION:
            found = repr(data["version"])[:20]
            raise InvalidTranscript(
                f"it has version {found}, and this release reads version {VERSION}"
            )
        try:
            case = cls(**data)
        except ValidationError as error:
            first = error.errors()[0]
            raise InvalidTranscript(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        if not all(words.strip() for _, words in case.essentials):
            raise InvalidTranscript("essentials: none may be blank")
        for messages in (case.messages, *case.later):
            formats.read(messages, case.format)
        if not case.grade(case.messages).kept:
            raise InvalidTranscript("its messages do not hold its rule")
        return case
