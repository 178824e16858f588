"""A standing rule, as plain data."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

Authority = Literal["operator", "policy", "user"]

_CASE_MATTERS = re.compile(r"[`\"/_]")


@dataclass(frozen=True, slots=True)
class Document:
    """Where a policy was read."""

    key: str
    """Equal for two reads with the same tool and arguments."""
    name: str
    excerpt: bool = False
    """Only some of it is pinned."""
    edited: bool = False
    """The agent changed it, so reading it again changes no rule."""


@dataclass(frozen=True, slots=True)
class Rule:
    """An exact span of its source that the agent must go on obeying."""

    text: str
    authority: Authority
    source: str
    """Where it was found: `rules`, `header`, `message 4`, or the name of a document."""
    confidence: float = 1.0
    later: tuple[str, ...] = ()
    """What the user said about it afterwards, without clearly ending it."""
    document: Document | None = field(default=None, repr=False)
    said_by_user: bool = field(default=False, repr=False)
    """A declared rule that the user stated too, and that so outlives its declaration."""
    id: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", rule_id(self.text))

    @property
    def inferred(self) -> bool:
        """True if it was found in the conversation, False if the caller declared it."""
        return self.authority != "operator"


def rule_id(text: str) -> str:
    """The same for every repeat of a rule, in any conversation and process."""
    plain = " ".join(unicodedata.normalize("NFC", text).split()).rstrip(".!。！")
    plain = plain[:1].lower() + plain[1:] if _CASE_MATTERS.search(plain) else plain.casefold()
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:10]
