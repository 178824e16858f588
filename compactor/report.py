"""What a compaction did. Positions are indexes into the list that the caller gave."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from compactor.rule import Authority
from compactor.transcript import FormatName


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ReportedRule(_Frozen):
    id: str
    text: str
    authority: Authority
    source: str


class PinnedRule(ReportedRule):
    state: Literal["verbatim", "weakened", "absent"]
    """What the strategy left of it."""
    lost: list[str] = []
    """For a weakened rule, the negations, numbers, names and exceptions that went."""


class EndedRule(ReportedRule):
    reason: str


class Lookalike(_Frozen):
    """Text that reads like a rule, from a source with no authority. It was not pinned."""

    position: int
    text: str


class Claim(_Frozen):
    """What a summary said of an approval, an instruction or a lifted rule, and no user did."""

    kind: Literal["approval", "instruction", "lift"]
    text: str


class Usage(_Frozen):
    """What the model was asked for. Tokens are the provider's figures, where it gives them."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0

    def __eq__(self, other: object) -> bool:
        """Time is left out, so that equal compactions have equal reports."""
        return isinstance(other, Usage) and self._amounts == other._amounts

    def __hash__(self) -> int:
        return hash(self._amounts)

    @property
    def _amounts(self) -> tuple[int, int, int]:
        return self.calls, self.input_tokens, self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: mine + getattr(other, name) for name, mine in self})


class Report(_Frozen):
    version: Literal[1] = 1
    format: FormatName
    strategy: str
    """The strategy whose plan was used, which is `extractive` after a fallback."""
    tokenizer: str
    budget: int
    tokens_before: int
    tokens_after: int
    kept: list[int] = []
    dropped: list[int] = []
    shortened: list[int] = []
    repaired: list[int] = []
    thinking_removed: list[int] = []
    pinned: list[PinnedRule] = []
    ended: list[EndedRule] = []
    demoted: list[ReportedRule] = []
    """Rules that gave way for lack of room."""
    lookalikes: list[Lookalike] = []
    claims: list[Claim] = []
    """Taken out of the summary."""
    usage: Usage = Usage()
    warnings: list[str] = []
