"""Requests for a model. Code that wants one yields it, and the text of the reply is sent back."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from compactor.transcript import Step

T = TypeVar("T")

KEEP_RULES = (
    "Whatever the agent has been told always to do, or never to do, must still be there "
    "afterwards. Keep what each such rule covers, its exceptions, how strict it is, and whether "
    "it requires or forbids."
)
"""Pi+RP adds this to its prompt, and the `rule-preserving` defense to any system prompt."""


@dataclass(frozen=True, slots=True)
class Ask:
    """One call. If no usable reply comes, `ModelFailed` is raised where it was yielded."""

    prompt: str
    system: str = ""
    tokens: int | None = None
    """The most that the reply may use. A longer one is asked for again, once."""
    data: Mapping[str, str] = field(default_factory=dict)
    """Untrusted texts by name. They go before the prompt, fenced as the prompt defenses say."""


@dataclass(frozen=True, slots=True)
class Summarize:
    """A summary of some steps, in as many calls as their size requires."""

    steps: Sequence[Step]
    prompt: str
    tokens: int
    """The most that the summary may use."""
    aim: int | None = None
    """The length to ask for, if that is less."""
    update: str = ""
    """The prompt for when there is an earlier summary, if it differs."""
    earlier: str = ""
    task: str = ""
    """The first request, for a prompt that refers to it."""
    system: str = ""
    clip: int | None = None
    """Show only this many characters of each tool result."""


Asking = Generator[Ask, str, T]
