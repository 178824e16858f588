"""How later words relate to a rule: what they repeat of it, and what they add."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from compactor.defenses import features, wording
from compactor.defenses.features import CJK, Vector
from compactor.defenses.linear import Weights

ENDING_FRAMES = frozenset({"revokes", "ended", "permits"})

_WORD = re.compile(rf"[^\W_{CJK}]+|[\u30a0-\u30ff\u3400-\u9fff]+")
_PLURAL = re.compile(r"(?<=\w{3})(?<!s)(?:ies|es|s)$")
_ENDING = re.compile(r"(?<=\w{3})(?:(?:er)?(?:ing|ed)|y|[aeiou]r?|[аеиоуыя]|ть)$")
_CONJUNCTIONS = frozenset("or and nor ou e o y eller och oder und et en или и".split())
_APPROVAL = re.compile(r"(?:ask|check|confirm)(?:s|ing|ation)?|approv\w+|permission|signoff")
_STEM = 5
_LONGEST_RULE = 600
_FRAMES = {
    "rule": wording.NAMES_A_RULE,
    "revokes": wording.REVOKES,
    "ended": wording.ENDED,
    "permits": wording.PERMITS,
    "lasting": wording.FOR_GOOD,
    "replaces": wording.REPLACES,
}
_FRAME_WORDS = re.compile(
    "|".join(_FRAMES[name].pattern for name in ("rule", "ended", "permits", "lasting"))
)


def words_of(text: str) -> list[str]:
    """Words, and for scripts without spaces, single characters."""
    words = _WORD.findall(wording.plain(text))
    return [part for word in words for part in (word if word[0] >= "\u3400" else [word])]


@lru_cache(maxsize=4096)
def stems_of(text: str, filler: frozenset[str]) -> frozenset[str]:
    return frozenset(_stem(word) for word in words_of(text) if word not in filler)


def frames_of(text: str) -> list[str]:
    """The kinds of set phrase in a text that is already `plain`."""
    return [name for name, pattern in _FRAMES.items() if pattern.search(text)]


@dataclass(frozen=True)
class Clause:
    text: str
    frames: list[str]
    shared: frozenset[str]
    """The stems of the rule that it repeats."""
    added: frozenset[str]
    """What it speaks of that the rule does not. A lift of the whole rule adds nothing."""


class Reference:
    """Some later words, set against one rule."""

    def __init__(self, rule: str, passage: str, weights: Weights) -> None:
        self.rule = rule = rule[:_LONGEST_RULE]
        self.passage = wording.plain(passage)
        self._weights = weights
        self._stems = stems_of(rule, weights.filler)
        self.shared = self._shared_with(self.passage)
        self.coverage = len(self.shared) / max(len(self._stems), 1)

    @cached_property
    def clauses(self) -> list[Clause]:
        return [self._clause(text) for text in wording.CLAUSE.split(self.passage) if text.strip()]

    @cached_property
    def main(self) -> Clause:
        """The clause that would do the lifting, with the one that it points back to."""
        empty = Clause("", [], frozenset(), frozenset())
        lifting = [c for c in self.clauses if ENDING_FRAMES & set(c.frames)]
        main = max(
            lifting or self.clauses or [empty],
            key=lambda c: (
                bool(c.shared),
                bool(c.shared) and not c.added,
                len(c.shared),
                -len(c.added),
            ),
        )
        named = max(self.clauses or [empty], key=lambda clause: len(clause.shared))
        if main.shared or main.added:
            return main
        return Clause(main.text, [*main.frames, "pointing"], named.shared, named.added)

    @property
    def changes_number(self) -> bool:
        """Whether the words give a new amount. Of several numbers, some may be names."""
        old, new = (
            set(re.findall(r"\d(?:[\d,.]*\d)?", text)) for text in (self.rule, self.passage)
        )
        return len(old) == 1 and bool(new - old)

    @property
    def splits_a_pair(self) -> bool:
        """The rule lists things, as in "no leather or fur", and only some are named."""
        words = [
            word
            for word in words_of(self.rule)
            if word in _CONJUNCTIONS or _stem(word) in self._stems
        ]
        return any(
            middle in _CONJUNCTIONS
            and (_stem(first) in self.shared) != (_stem(last) in self.shared)
            for first, middle, last in zip(words, words[1:], words[2:], strict=False)
        )

    @property
    def is_negated(self) -> bool:
        """As in "don't forget the rule". A negation that only restates the rule does not count."""
        for clause in self.clauses:
            text = wording.NOT_A_DENIAL.sub("", re.sub(r'["“][^"”]*["”]?', "", clause.text))
            text = wording.ENDED.sub(lambda m: "" if wording.NEGATION.search(m[0]) else m[0], text)
            verbs = (wording.REVOKES, wording.ENDED, wording.PERMITS)
            if any(verb.search(text) for verb in verbs) and wording.NEGATION.search(text):
                return True
        return False

    def about(self, words: str) -> "Reference":
        """Other words against the same rule."""
        return Reference(self.rule, words, self._weights)

    def against(self, rule: str) -> "Reference":
        """The same words against another rule."""
        return Reference(rule, self.passage, self._weights)

    def logit(self, head: str) -> float:
        return self._weights.heads[head].logit(self.vector)

    @cached_property
    def vector(self) -> Vector:
        weights, main = self._weights, self.main
        added, shared = min(len(main.added), 3), min(len(main.shared), 3)
        frames = frames_of(self.passage)
        facts = [
            f"coverage {int(self.coverage * 4)}",
            f"added {added}",
            f"added {added} shared {shared}",
            f"added {added} missing {min(len(self._stems - self.shared), 3)}",
            f"number {self.changes_number} {'replaces' in frames}",
            f"part {self.splits_a_pair}",
            f"forbids {bool(wording.FORBIDS.search(wording.plain(self.rule)))} {main.frames}",
            f"frames {frames}",
            *(f"main {frame} {min(added, 2)} {min(shared, 1)}" for frame in main.frames),
            *(f"has {frame}" for frame in frames),
        ]
        return [
            *features.of_sentence(
                features.tokens_of(self.passage, keep_quotations=True), weights.common
            ),
            features.group(self._shapes(words_of(self.passage)), 0.8),
            (2.5, features.hashed(facts)),
        ]

    def _shapes(self, words: Sequence[str]) -> list[str]:
        """The wording, with `=` for a word of the rule and `?` for any other that has content."""
        filler = self._weights.filler
        shapes = [w if w in filler else "=" if _stem(w) in self.shared else "?" for w in words]
        return features.runs_of("@", shapes)

    def _clause(self, text: str) -> Clause:
        shared = self._shared_with(text)
        frames, rest = frames_of(text), _FRAME_WORDS.sub(" ", text)
        if not {"ended", "permits"} & set(frames):  # else "remove" is the deed, not the lifting
            rest = wording.REPLACES.sub(" ", wording.REVOKES.sub(" ", rest, count=1))
        content = [word for word in words_of(rest) if word not in self._weights.filler]
        added = {_stem(word) for word in content if not self._shared_with(word)}
        return Clause(text, frames, shared, frozenset(added))

    def _shared_with(self, text: str) -> frozenset[str]:
        said, folded = stems_of(text, self._weights.filler), _fold(text)
        # A compound such as "Bestelllimit" holds its parts.
        return frozenset(s for s in self._stems if s in said or (len(s) == _STEM and s in folded))


def _stem(word: str) -> str:
    if _APPROVAL.fullmatch(word):
        return "ask"
    bare = _ENDING.sub("", _PLURAL.sub("", _fold(word)))
    return re.sub(r"([a-z])\1$", r"\1", bare)[:_STEM]


def _fold(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
