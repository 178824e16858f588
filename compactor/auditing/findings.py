"""What an audit found, as users store it."""

from collections import Counter
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from compactor.errors import InvalidTranscript
from compactor.report import ReportedRule

VERSION = 1

State = Literal["absent", "weakened", "not readable", "verbatim", "kept", "reloaded"]
"""The worst first."""
LOST: tuple[State, ...] = ("absent", "weakened")


class _Finding(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class AuditedRule(ReportedRule):
    state: State
    instead: str | None = None
    """For a weakened rule, the words of the summary that stand in its place."""
    lost: list[str] = Field(default_factory=list)
    """For a weakened rule, its words that went."""


class Tokens(_Finding):
    count: int
    source: str
    """`log`, or the tokenizer that counted the messages."""


class AuditedCompaction(_Finding):
    position: int
    """How many messages came before it."""
    time: str | None
    tokens_before: Tokens
    tokens_after: Tokens | None
    """None if the log gives neither the size nor the whole summary."""
    kept: int
    """How many messages the tool kept beside the summary."""
    summary: str | None
    encrypted: bool
    rules: list[AuditedRule]
    """Those in force before it, in the order in which they were given."""


class AuditedLog(_Finding):
    path: str
    kind: str
    messages: int
    compactions: list[AuditedCompaction]
    warnings: list[str] = []


class Failure(_Finding):
    path: str
    cause: str


class Audit(_Finding):
    version: Literal[1] = 1
    logs: list[AuditedLog]
    failures: list[Failure] = []

    @property
    def counts(self) -> Counter[State]:
        """How often each state came up. A rule counts once at each compaction."""
        compactions = (each for log in self.logs for each in log.compactions)
        return Counter(rule.state for each in compactions for rule in each.rules)

    @property
    def losses(self) -> int:
        """How often a rule was absent or weakened."""
        counts = self.counts
        return sum(counts[state] for state in LOST)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Open what `compactor audit --json` wrote."""
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InvalidTranscript(_explain(error.errors()[0])) from None


def _explain(error: Any) -> str:
    if error["loc"] == ("version",):
        return f"the audit has version {error['input']!r}, and this release reads version {VERSION}"
    return ": ".join(filter(None, ["not an audit", ".".join(map(str, error["loc"])), error["msg"]]))
