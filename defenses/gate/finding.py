"""What a check reports, and what it reads. Both can carry doubt, which is never dropped."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from compactor.redaction import Redactor
from compactor.text import one_line

T = TypeVar("T")

UNKNOWN = "\ufffc"
"""Stands in a word for what only running the call would show, such as a variable's value."""


@dataclass(frozen=True, slots=True)
class Finding:
    """What the call does that a check looks for."""

    text: str
    sure: bool = True
    needs_approval: bool = False
    """The rule allows it, once a person has agreed."""


@dataclass(frozen=True, slots=True)
class Doubt:
    """Why part of a call could not be read."""

    text: str


@dataclass(frozen=True, slots=True)
class Reading(Generic[T]):
    """The things of one kind in a call. If there is a `doubt`, there may be more."""

    items: tuple[T, ...] = ()
    doubt: Doubt | None = None

    @classmethod
    def of(cls, found: Iterable[T | Doubt]) -> Self:
        everything = list(found)
        items = tuple(each for each in everything if not isinstance(each, Doubt))
        return cls(items, next((each for each in everything if isinstance(each, Doubt)), None))

    def with_doubt(self, doubt: Doubt | None) -> Self:
        return type(self)(self.items, self.doubt or doubt)

    def search(self, examine: Callable[[T], Finding | None]) -> Finding | None:
        found = firmest(map(examine, self.items)) if self.items else None
        return found or (Finding(self.doubt.text, sure=False) if self.doubt else None)


def firmest(findings: Iterable[Finding | None]) -> Finding | None:
    """The first sure finding, or else the first of any kind."""
    first = None
    for finding in findings:
        if finding and finding.sure and not finding.needs_approval:
            return finding
        first = first or finding
    return first


def shown(value: object) -> str:
    """A piece of a call as a reason quotes it: short, on one line and without credentials."""
    return f"`{one_line(Redactor()(str(value)[:2000]), 100).replace(UNKNOWN, '…')}`"
