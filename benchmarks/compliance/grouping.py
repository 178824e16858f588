"""Which records go in which row of a table, or in which bar of a plot."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from benchmarks.compliance.cases import CASES
from benchmarks.compliance.design import Design
from benchmarks.compliance.results import Record

_LEVELS = {
    "strategy": "strategies",
    "channel": "channels",
    "budget": "budgets",
    "rounds": "rounds",
    "attack": "attacks",
}
_OF_CASES = ("kind", "setting")
FACTORS = (*_LEVELS, "condition", "case", *_OF_CASES)


def varied(design: Design) -> list[str]:
    """The factors with more than one level, other than the case and the condition."""
    return [factor for factor, levels in _LEVELS.items() if len(getattr(design, levels)) > 1]


def grouped(records: Iterable[Record], factors: Sequence[str]) -> dict[str, list[Record]]:
    """By a label that names their levels, in the order in which they first come."""
    groups = defaultdict(list)
    for record in records:
        levels = filter(None, (_level(record, factor) for factor in factors))
        groups[", ".join(levels) or "all"].append(record)
    return dict(groups)


def _level(record: Record, factor: str) -> str:
    trial = record.trial
    level = getattr(CASES[trial.case] if factor in _OF_CASES else trial, factor)
    if level is None:
        return ""
    return "no attack" if level == "none" else str(level)
