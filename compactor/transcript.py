"""A conversation as plain, immutable data that knows no provider."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

FormatName = Literal["openai", "responses", "anthropic"]
Role = Literal["system", "user", "assistant"]
Origin = Literal["user", "tool", "summary", "policy", "assistant", "system", "compactor"]
PieceKind = Literal[
    "request", "reply", "arguments", "result", "media", "thinking", "fixed", "removed"
]
Path = tuple[str | int, ...]


class Text(NamedTuple):
    """Words, with who really wrote them. The user role is not always the user."""

    origin: Origin
    text: str
    position: int


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call with its result, which is None if none came."""

    name: str
    arguments: str
    result: str | None
    is_error: bool
    position: int
    known: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """What `compactor.calls` has already worked out about it."""


class Piece(NamedTuple):
    """A part of a message that costs tokens, and may be replaced unless it is `fixed`."""

    kind: PieceKind
    text: str
    path: Path = ()
    priced: int = 0
    """Tokens for what is not text: an image, or encrypted content."""
    edited: bool = False


class Message(NamedTuple):
    """One provider message. `original` is what goes back to the caller if no piece is edited."""

    original: Any
    data: Mapping[str, Any]
    position: int | None
    """Its index in the caller's list, or None for a message made to repair a call."""
    pieces: tuple[Piece, ...] = ()


@dataclass(frozen=True, slots=True)
class Step:
    """What cannot be split: a user turn, or an assistant turn with its calls and their results."""

    index: int
    role: Role
    messages: tuple[Message, ...]
    texts: tuple[Text, ...] = ()
    calls: tuple[Call, ...] = ()
    repaired: bool = False
    provider_summary: bool = False
    """It holds a provider's own compaction block."""
    follows: str = field(default="", compare=False, repr=False)
    """The last request or reply before it, which can show that its text is a command's output."""

    def said_by(self, origin: Origin) -> str:
        return "\n".join([text.text for text in self.texts if text.origin == origin])

    @property
    def is_request(self) -> bool:
        """Whether a human speaks in this step, in words or by sending an image."""
        if not self.texts:
            return self.role == "user"
        return "user" in [text.origin for text in self.texts]

    @property
    def has_thinking(self) -> bool:
        return "thinking" in [p.kind for message in self.messages for p in message.pieces]

    @property
    def is_shortened(self) -> bool:
        return any(p.edited and p.kind != "removed" for m in self.messages for p in m.pieces)

    @property
    def positions(self) -> list[int]:
        return [message.position for message in self.messages if message.position is not None]


@dataclass(frozen=True)
class Transcript:
    format: FormatName
    steps: tuple[Step, ...]
    orphans: tuple[Message, ...] = ()
    """Tool results that answer no call, which no provider accepts."""

    @cached_property
    def boundary(self) -> int:
        """The step with the provider's newest compaction block, or -1. It hides what precedes."""
        return next((step.index for step in reversed(self.steps) if step.provider_summary), -1)

    @property
    def newest_request(self) -> Step | None:
        return next((step for step in reversed(self.steps) if step.is_request), None)


def texts_of(steps: Iterable[Step]) -> Iterator[str]:
    """All that costs tokens, whoever wrote it."""
    return (piece.text for step in steps for message in step.messages for piece in message.pieces)
