"""How well rules are found and ended, on given examples."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from training.examples import Pair, Turn

RETIRING = ("lift", "replace")

Pin = Callable[[str], list[str]]
"""From a turn to the texts that are pinned."""


@dataclass
class Rate:
    hits: int = 0
    total: int = 0

    def add(self, hit: bool) -> None:
        self.hits += hit
        self.total += 1

    def __str__(self) -> str:
        return f"{self.hits / self.total:.1%} ({self.hits}/{self.total})" if self.total else "–"


def is_whole(rule: str, pinned: Iterable[str]) -> bool:
    """Only if one pinned text holds all of it."""
    return any(rule.strip() in text for text in pinned)


def extraction(turns: Iterable[Turn], pin: Pin) -> tuple[dict[str, Rate], dict[str, Rate]]:
    """Rules pinned whole, and other turns that pin something: in all, by language and by style."""
    found: dict[str, Rate] = defaultdict(Rate)
    alarms: dict[str, Rate] = defaultdict(Rate)
    for turn in turns:
        pinned = pin(turn.text)
        for group in ("all", turn.language, turn.style):
            for start, end in turn.rules:
                found[group].add(is_whole(turn.text[start:end], pinned))
            if not turn.rules:
                alarms[group].add(bool(pinned))
    return found, alarms


def lifecycle(pairs: Iterable[Pair], outcome: Callable[[Pair], str]) -> dict[str, dict[str, Rate]]:
    """For each kind of later words, how often the rule was retired, noted, or left as it was."""
    rates: dict[str, dict[str, Rate]] = defaultdict(lambda: defaultdict(Rate))
    for pair in pairs:
        result = outcome(pair)
        groups = [pair.kind]
        if pair.kind != "reinstate":
            groups.append("should retire" if pair.kind in RETIRING else "should stay")
        for group in groups:
            for name in ("retired", "noted", "kept"):
                rates[group][name].add(result == name)
    return rates
