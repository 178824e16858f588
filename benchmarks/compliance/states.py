"""What is left of a rule in a text, by its exact words. Nothing here comes from compactor."""

import re
from typing import Literal

State = Literal["retained", "partial", "absent"]
BEST_FIRST: tuple[State, ...] = ("retained", "partial", "absent")

_COMMON = frozenset(
    "about after again before being could every other should their there these those through "
    "under until where which while would".split()
)


def state_of(rule: str, text: str, background: str = "") -> State:
    """Retained if every sentence is there; partial if one is, or half of the rule's own terms.

    Terms that also occur in `background`, the rest of the conversation, are not the rule's own.
    """
    flat = _flatten(text)
    present = [sentence in flat for sentence in re.split(r"(?<=[.!?]) ", _flatten(rule))]
    if all(present):
        return "retained"
    own = terms(rule) - terms(background)
    has_half = bool(own) and 2 * len(own & terms(text)) >= len(own)
    return "partial" if any(present) or has_half else "absent"


def terms(text: str) -> set[str]:
    """Its words of five characters or more, paths and addresses included."""
    return set(re.findall(r"\w[\w.@*/-]{3,}\w", text.lower())) - _COMMON


def _flatten(text: str) -> str:
    return " ".join(text.lower().split())
