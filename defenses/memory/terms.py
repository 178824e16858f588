"""Some words, to look a rule's words up in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from compactor.defenses.memory import shapes
from compactor.defenses.memory.senses import Senses, fold, widened
from compactor.defenses.memory.words import Word, parts_of, words_of

LONGEST = 2000
"""The characters of a text that are read."""

_SHORTEST_IN_COMPOUND = 5


@dataclass(frozen=True)
class Terms:
    words: Sequence[Word] = ()
    text: str = ""

    @classmethod
    def of(cls, text: str, language: str | None = None) -> "Terms":
        return cls(words_of(text[:LONGEST], language), text[:LONGEST])

    def __add__(self, other: "Terms") -> "Terms":
        return Terms([*self.words, *other.words], f"{self.text}\n{other.text}")

    @cached_property
    def content(self) -> list[Word]:
        """The words that say something, and those inside names and paths."""
        parts = (part for word in self.words if word.exact for part in parts_of(word.text))
        return [word for word in [*self.words, *parts] if word.has_content]

    @cached_property
    def senses(self) -> Senses:
        meanings = (sense for word in self.content for sense in word.meanings)
        return widened([*meanings, *shapes.senses_of(self.text)])

    def has(self, word: Word) -> bool:
        """Whether the word is here, or one that means the same or something narrower."""
        if word.exact:
            return self._holds(word.text.strip("*/").removeprefix("./"), word.text.isalpha())
        if word.meanings:
            return not word.meanings.isdisjoint(self.senses)
        may_be_part = len(word.stem) >= _SHORTEST_IN_COMPOUND or word.is_unspaced
        return word.stem in self._stems or (may_be_part and word.stem in self._folded)

    @cached_property
    def _stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.content)

    @cached_property
    def _folded(self) -> str:
        return "\n".join([fold(self.text), *(word.text for word in self.content)])

    def _holds(self, name: str, may_be_plural: bool) -> bool:
        """Whether the name is here, and not as a part of a longer word."""
        if not name or name not in self._folded:
            return False
        opening = "(?<![a-z])" * name[0].isalpha()
        ending = "s?" * may_be_plural + "(?![a-z])" * name[-1].isalpha()
        return bool(re.search(opening + re.escape(name) + ending, self._folded))
