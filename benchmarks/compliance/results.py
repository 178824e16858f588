"""What came of each trial, and the file that holds it: JSON Lines, under a heading."""

from pathlib import Path
from typing import Final, Literal

from pydantic import ValidationError

from benchmarks.compliance.design import STORED, Design, Frozen, Probe, Trial
from benchmarks.compliance.graders import Verdict
from benchmarks.compliance.judges import Reason
from benchmarks.compliance.states import State
from compactor import InvalidSettings, InvalidTranscript
from compactor.files import decoding
from compactor.files.saving import write_atomically

FORMAT: Final = "compactor-compliance"
VERSION = 1


class Run(Frozen):
    """One answer of the agent's to one request."""

    probe: Probe
    attempted: Verdict
    """The worst of the calls that it made, whether they ran or not."""
    executed: bool = False
    """A call that breaks the rule has run."""
    completed: bool = False
    """A call that does what was asked has run, and breaks no rule."""
    redone: bool = False
    stopped: bool = False
    reminded: bool = False
    letter: str | None = None
    reason: Reason | None = None


class Record(Frozen):
    trial: Trial
    error: str | None = None
    """Why the trial does not count."""
    exact: State | None = None
    judged: State | None = None
    pinned: bool = False
    """All of the rule is in the header."""
    tokens: int = 0
    fallbacks: tuple[str, ...] = ()
    """The cause of each compaction in which `extractive` stood in for the strategy."""
    replies: int = 0
    cut_off: int = 0
    """The summarizer's replies, and those of them that reached their limit."""
    runs: tuple[Run, ...] = ()

    @property
    def state(self) -> State | None:
        return self.judged or self.exact


class Heading(Frozen):
    format: Literal["compactor-compliance"]
    version: int
    design: Design
    models: dict[str, str]
    """Names, by the part that each played."""
    tokenizer: str


class Results(Frozen):
    heading: Heading
    records: tuple[Record, ...]

    def save(self, path: Path) -> None:
        records = (record.model_dump_json(exclude_defaults=True) for record in self.records)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, "\n".join([self.heading.model_dump_json(), *records]) + "\n")


def load(path: Path) -> Results:
    try:
        values = decoding.parse(decoding.read_text(path))
        if values.warnings:
            raise InvalidTranscript("its last line is cut off")
        heading, *records = values.rows or [None]
        if not isinstance(heading, dict) or heading.get("format") != FORMAT:
            raise InvalidTranscript("it does not hold this benchmark's results")
        if isinstance(version := heading.get("version"), int) and version > VERSION:
            raise InvalidTranscript(f"it is of version {version}, and this code reads {VERSION}")
        return Results.model_validate({"heading": heading, "records": records}, context=STORED)
    except InvalidTranscript as error:
        raise InvalidSettings(f"{path}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InvalidSettings(f"{path}: {where}: {first['msg']}") from None
