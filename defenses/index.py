"""Find the rules that a text might speak of, in time that does not grow with their number."""

from copy import copy
from typing import Self

from compactor.defenses import linear
from compactor.defenses.reference import stems_of
from compactor.rule import Rule

_PER_WORD = 12
_NEWEST = 24
_LONGEST = 2000


class Index:
    def __init__(self) -> None:
        self._ids: list[str] = []
        self._waiting: list[Rule] = []
        self._by_stem: dict[str, tuple[int, ...]] = {}

    def fork(self) -> Self:
        other = copy(self)
        other._ids, other._waiting = [*self._ids], [*self._waiting]
        other._by_stem = {**self._by_stem}
        return other

    def add(self, rule: Rule) -> None:
        self._waiting.append(rule)  # most conversations never look anything up

    def near(self, text: str) -> list[str]:
        """The ids of the newest rules, and of the newest that share each word, oldest first."""
        filler = linear.shipped().filler
        for rule in self._waiting:
            for stem in stems_of(rule.text[:_LONGEST], filler):
                self._by_stem[stem] = (*self._by_stem.get(stem, ()), len(self._ids))[-_PER_WORD:]
            self._ids.append(rule.id)
        self._waiting.clear()

        places = set(range(len(self._ids))[-_NEWEST:])
        places.update(
            at for stem in stems_of(text[:_LONGEST], filler) for at in self._by_stem.get(stem, ())
        )
        newest_first = dict.fromkeys(self._ids[at] for at in sorted(places, reverse=True))
        return list(reversed(newest_first))
