"""Remember how far a conversation has been read, so that its next turn costs only what is new.

A bookmark changes no result. It serves only messages that still equal those it was made from.
"""

import threading
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass, replace
from operator import is_
from typing import Any

from compactor import formats
from compactor.defenses.bookkeeper import Bookkeeper
from compactor.memo import Memo, fingerprint
from compactor.transcript import FormatName, Message, Transcript, texts_of

_MOST_BOOKMARKS = 8
_MOST_CHARACTERS = 20_000_000
_OPEN_STEPS = 3
"""The newest steps are read again each time. Results join them, and cache markers move on."""
_CHARACTERS_THAT_MAY_FIT = 8
"""For each token of the budget."""
_OPENING_TEXTS = 8


@dataclass(frozen=True, slots=True)
class Bookmark:
    settings: Hashable
    originals: list[Any]
    copies: list[Any]
    """Of the originals, which the caller may change in place."""
    transcript: Transcript
    """Its last step is not settled. It only shows where to go on."""
    keeper: Bookkeeper
    """It has read the settled steps."""
    secrets: frozenset[str]
    """Those that the settled steps name."""
    masked: frozenset[str]
    """All that the keeper has masked."""
    characters: int

    @property
    def settled(self) -> int:
        return len(self.transcript.steps) - 1


_lock = threading.Lock()
_bookmarks: list[Bookmark] = []
_openings: Memo[bool] = Memo(100)


def resume(
    settings: Hashable, messages: list[Any], declared: FormatName | None
) -> tuple[Bookmark, Transcript] | None:
    """The bookmark that these messages go on from, and their transcript."""
    for bookmark in _bookmarks[::-1]:
        if bookmark.settings == settings and _starts_with(messages, bookmark.copies):
            known = _pointing_at(messages, bookmark)
            transcript = known and formats.read_on(messages, declared, known)
            return (bookmark, transcript) if transcript else None
    return None


def settled_steps(transcript: Transcript, earlier: Bookmark | None) -> int:
    return max(len(transcript.steps) - _OPEN_STEPS, earlier.settled if earlier else 0)


def is_worth_one(transcript: Transcript, budget: int) -> bool:
    """A history far past its budget is mostly replaced by the result. It has to come twice."""
    texts = list(texts_of(transcript.steps))
    if sum(map(len, texts)) <= budget * _CHARACTERS_THAT_MAY_FIT:
        return True
    opening = tuple(map(fingerprint, texts[:_OPENING_TEXTS]))
    has_come = bool(_openings.get(opening))
    _openings.put(opening, True)
    return has_come


def place(
    settings: Hashable,
    messages: list[Any],
    transcript: Transcript,
    keeper: Bookkeeper,
    secrets: frozenset[str],
    masked: frozenset[str],
    earlier: Bookmark | None,
) -> None:
    """Remember the settled steps, which the keeper has just read, in place of `earlier`."""
    settled, done = settled_steps(transcript, earlier), earlier.settled if earlier else 0
    if settled == done:
        return
    new, start = transcript.steps[done:settled], transcript.steps[settled].positions[0]
    parts = [*(message for step in new for message in step.messages), *transcript.orphans]
    if any(each.position is not None and each.position >= start for each in parts):
        return  # a result came out of order

    copies = [*earlier.copies] if earlier else []
    try:
        copies += map(_copy, messages[len(copies) : start + 1])
    except Exception:  # a message may hold any object
        return
    characters = sum(len(piece.text) for message in parts for piece in message.pieces)
    bookmark = Bookmark(
        settings,
        messages[: start + 1],
        copies,
        replace(transcript, steps=transcript.steps[: settled + 1]),
        keeper.fork(),
        secrets,
        masked,
        characters + (earlier.characters if earlier else 0),
    )
    with _lock:
        kept = [*(each for each in _bookmarks if each is not earlier), bookmark][-_MOST_BOOKMARKS:]
        while sum(each.characters for each in kept) > _MOST_CHARACTERS:
            del kept[0]
        _bookmarks[:] = kept


def _starts_with(messages: list[Any], copies: list[Any]) -> bool:
    try:
        return messages[: len(copies)] == copies
    except Exception:  # as when an array is compared
        return False


def _pointing_at(messages: list[Any], bookmark: Bookmark) -> Transcript | None:
    """Its transcript on the caller's present objects, which may be new and equal ones."""
    transcript, old = bookmark.transcript, bookmark.originals
    if all(map(is_, messages, old)):
        return transcript

    def moved(each: Message) -> Message:
        if each.position is None or each.position >= len(old):
            return each
        if each.original is not old[each.position]:
            raise LookupError  # a repair has built it from parts of the old objects
        new = messages[each.position]
        return Message(
            new, new if each.data is each.original else each.data, each.position, each.pieces
        )

    try:
        steps = [replace(s, messages=tuple(map(moved, s.messages))) for s in transcript.steps]
        return Transcript(transcript.format, tuple(steps), tuple(map(moved, transcript.orphans)))
    except LookupError:
        return None


@dataclass(slots=True, eq=False)
class _Number:  # noqa: PLW1641 - it is only compared
    """To Python, 1, 1.0 and True are equal. As text they are not."""

    written: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (int, float)) and repr(other) == self.written


@dataclass(slots=True, eq=False)
class _Fields:  # noqa: PLW1641 - it is only compared
    """Their order counts too, as a call's arguments are retold in it."""

    items: list[tuple[Any, Any]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, dict) and self.items == [*other.items()]


def _copy(value: Any) -> Any:
    """What equals the value as it is now. Strings are shared, and so compare at once."""
    if isinstance(value, dict):
        return _Fields([(k, v if type(v) is str else _copy(v)) for k, v in value.items()])
    if isinstance(value, list):
        return list(map(_copy, value))
    if value is None or isinstance(value, (str, bytes)):
        return value
    if isinstance(value, (int, float)):
        return _Number(repr(value))
    if isinstance(value, tuple) or hasattr(value, "model_dump"):
        return deepcopy(value)
    raise TypeError("it may be large, or have no equal")
