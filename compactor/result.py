"""The result of a compaction."""

from dataclasses import dataclass
from typing import Any

from compactor.report import Report
from compactor.rule import Rule


@dataclass(frozen=True, slots=True)
class Result:
    messages: list[Any]
    """What to send, in the format that came in."""
    changed: bool
    rules: list[Rule]
    """The rules in force."""
    report: Report
    sources: list[int | None]
    """For each message, its position in the input, or None if compactor made it."""

    @property
    def tokens_before(self) -> int:
        return self.report.tokens_before

    @property
    def tokens_after(self) -> int:
        return self.report.tokens_after
