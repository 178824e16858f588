"""The result of a compaction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from compactor.report import Report
from compactor.rule import Rule


class _OnDemand:
    """A field that may be given a function, which is called when the field is first read."""

    def __get__(self, result: "Result | None", owner: type) -> Report:
        if result is None:
            raise AttributeError  # which tells `dataclass` that there is no default
        given: Report | Callable[[], Report] = vars(result)["report"]
        vars(result)["report"] = report = given() if callable(given) else given
        return report

    def __set__(self, result: "Result", given: Report | Callable[[], Report]) -> None:
        vars(result)["report"] = given


@dataclass(frozen=True)
class Result:
    messages: list[Any]
    """What to send, in the format that came in."""
    changed: bool
    rules: list[Rule]
    """The rules in force."""
    sources: list[int | None]
    """For each message, its position in the input, or None if compactor made it."""
    tokens_after: int
    report: _OnDemand = _OnDemand()
    """Only the report needs the tokens of what was dropped, so it is finished when it is read."""

    @property
    def tokens_before(self) -> int:
        return self.report.tokens_before

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "report": self.report}
