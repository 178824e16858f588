"""What a request asks for, or a call would do, in the terms in which rules are matched."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from compactor.defenses.memory.senses import NONE, Senses, kind
from compactor.defenses.memory.shapes import Amount
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import Word

MOST_MOVES = 12
"""Of one request or one call."""


@dataclass(frozen=True)
class Move:
    verbs: Senses
    """The senses of the word that leads the clause, or that the tool is named for."""
    deeds: Senses
    """Every deed that is named, with the broader ones."""
    objects: Terms
    """What it is done to, and how."""
    whole: Terms
    """All of the request or the call of which this is a part."""
    omitted: Terms
    """What it is to be done without."""
    amounts: Sequence[Amount]
    only_looks: bool
    content: Terms = field(default_factory=Terms)
    """What a call writes or sends."""
    is_call: bool = False

    @cached_property
    def with_content(self) -> Terms:
        return self.objects + self.content

    @property
    def is_specific(self) -> bool:
        """Whether it is known what it does, and so what it does not."""
        return "run" in self.verbs or bool(self.verbs - kind("loose") - kind("broad"))


def verb_of(words: Sequence[Word]) -> Senses:
    """The first deed, or in Japanese the last."""
    deeds = [word for word in words if word.deeds and not word.exact]
    is_verb_last = any(word.is_japanese for word in words)
    return deeds[-1 if is_verb_last else 0].deeds if deeds else NONE
