"""Make steps smaller without breaking them: payloads lose their middle, never their shape."""

import json
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from operator import is_
from typing import Any

from compactor.text import clip, keep_ends
from compactor.tokens import Counter
from compactor.transcript import Piece, PieceKind, Step

RESULTS: frozenset[PieceKind] = frozenset({"result"})
AGENT_WORK: frozenset[PieceKind] = RESULTS | {"arguments", "reply"}
EVERYTHING: frozenset[PieceKind] = AGENT_WORK | {"request", "media"}

NO_MEDIA = "[An image or file was cut here.]"

_MARKER = 16
"""Tokens. A payload this small would not gain from a marker."""
_SHORT_VALUE = 60


@dataclass(frozen=True, slots=True)
class Shortener:
    count: Counter
    scrub: Callable[[str], str]

    def shorten(self, step: Step, cap: int, kinds: Collection[PieceKind] = RESULTS) -> Step:
        """The step with each payload of these kinds within `cap` tokens, or a marker alone."""
        return edit(step, lambda piece: self._piece(piece, cap) if piece.kind in kinds else piece)

    def size(self, step: Step, cap: int | None = None) -> int:
        return self.count.step(step if cap is None else self.shorten(step, cap))

    def squeeze(self, steps: Sequence[Step], goal: int, kinds: Collection[PieceKind]) -> list[Step]:
        """Come as near to `goal` as these kinds allow, taking from the largest payloads first."""
        sizes = [
            self.count(piece.text) + piece.priced
            for step in steps
            for message in step.messages
            for piece in message.pieces
            if piece.kind in kinds
        ]
        room = goal - self.count.steps(steps) + sum(sizes)
        caps = range(max(sizes, default=0) + 1)
        too_large = bisect_left(
            caps, True, key=lambda cap: sum(min(size, max(cap, _MARKER)) for size in sizes) > room
        )
        return [self.shorten(step, max(too_large - 1, 0), kinds) for step in steps]

    def _piece(self, piece: Piece, cap: int) -> Piece:
        if self.count(piece.text) + piece.priced <= max(cap, _MARKER):
            return piece
        if piece.kind == "arguments":
            text = self._arguments(piece.text, cap)
            return piece if text == piece.text else piece._replace(text=text, edited=True)
        # Media is never sliced: it stays whole beside a shorter text, or it goes.
        priced = piece.priced if piece.kind == "result" and piece.priced + _MARKER <= cap else 0
        note = NO_MEDIA if piece.priced > priced else ""
        text = clip(piece.text, cap - priced - self.count(note) - 1, self.count, self.scrub)
        return piece._replace(text=f"{text}\n{note}".strip(), priced=priced, edited=True)

    def _arguments(self, text: str, cap: int) -> str:
        """Shorten the values, so that the arguments stay JSON with the same keys."""
        try:
            arguments = json.loads(text)
            characters = min(len(text), cap * 4)
            while True:
                shorter = self._values(arguments, max(characters, _SHORT_VALUE))
                dumped = json.dumps(shorter, ensure_ascii=False)
                if self.count(dumped) <= cap or characters <= _SHORT_VALUE:
                    return text if shorter == arguments else dumped
                characters = characters * 2 // 3
        except ValueError:
            return clip(text, cap, self.count, self.scrub)
        except RecursionError:
            return text

    def _values(self, value: Any, characters: int) -> Any:
        if isinstance(value, str) and len(value) > characters + 30:
            return keep_ends(value, characters, self.scrub)
        if isinstance(value, dict):
            return {key: self._values(each, characters) for key, each in value.items()}
        if isinstance(value, list):
            most = characters // 10
            cut = [f"[… {len(value) - most:,} items cut …]"] if len(value) > most else []
            return [self._values(each, characters) for each in value[:most]] + cut
        return value


def without_thinking(step: Step) -> Step:
    if not step.has_thinking:
        return step
    return edit(step, lambda piece: removed(piece) if piece.kind == "thinking" else piece)


def only_user_words(step: Step) -> Step:
    """Of a step whose results came with words from the user, those words as a step of their own."""
    speaking = (m for m in step.messages if any(piece.kind == "request" for piece in m.pieces))
    words = replace(step, role="user", messages=tuple(speaking), calls=(), repaired=True)
    return edit(words, lambda piece: removed(piece) if piece.kind == "result" else piece)


def removed(piece: Piece) -> Piece:
    """Marks the block that holds this piece for removal."""
    return Piece("removed", "", piece.path[:2], edited=True)


def edit(step: Step, change: Callable[[Piece], Piece]) -> Step:
    """The step with `change` applied to each piece; the same object if nothing changes."""
    messages = []
    for message in step.messages:
        pieces = tuple(map(change, message.pieces))
        messages.append(message if pieces == message.pieces else message._replace(pieces=pieces))
    is_same = all(map(is_, messages, step.messages))
    return step if is_same else replace(step, messages=tuple(messages))
