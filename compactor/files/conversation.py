"""A conversation read from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from compactor.transcript import FormatName

Kind = Literal["messages", "request", "lines", "claude-code", "codex", "pi"]

MESSAGE_KEYS = ("messages", "input", "history")


@dataclass(frozen=True, slots=True)
class Compaction:
    """A point where the tool that wrote a log compacted."""

    position: int
    """How many messages came before it."""
    summary: str | None
    """None if the log has no readable summary."""
    encrypted: bool = False
    """The model got a summary that only its provider can read."""
    kept: tuple[Any, ...] = field(default=(), repr=False)
    """The messages that the tool kept beside the summary."""
    added: tuple[str, ...] = field(default=(), repr=False)
    """What the tool or its hooks told the model afterwards, before it next replied."""
    tokens_before: int | None = None
    tokens_after: int | None = None
    """The size of the context, where the log gives it."""
    time: str | None = None


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: list[Any]
    format: FormatName
    system: Any = None
    tools: Any = None
    kind: Kind = "messages"
    """The kind of file that it came from."""
    compactions: tuple[Compaction, ...] = ()
    warnings: tuple[str, ...] = ()
    request: Mapping[str, Any] | None = field(default=None, repr=False)
    """The whole request body, if the file was one."""
    directory: str | None = None
    """Where the agent was started, if the file is a log that says."""
