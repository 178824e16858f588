"""How later words relate to a rule: what they repeat of it, in its words or in others."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from compactor.defenses import features, lexicon, wording
from compactor.defenses.features import CJK, Vector
from compactor.defenses.lexicon import Meaning
from compactor.defenses.linear import Weights

# The likeness from which two words have to do with each other, and stand for one thing.
_AKIN, _ALIKE = 0.45, 0.6

_WORD = re.compile(rf"[^\W_{CJK}]+|[\u30a0-\u30ff\u3400-\u9fff]+")
_KANA = re.compile("[\u3040-\u309f]+")
_PLURAL = re.compile(r"(?<=\w{3})(?<!s)(?:ies|es|s)$")
_ENDING = re.compile(r"(?<=\w{3})(?:(?:er)?(?:ing|ed)|y|[aeiou]r?|[аеиоуыя]|ть)$")
_APPROVAL = re.compile(r"(?:ask|check|confirm)(?:s|ing|ation)?|approv\w+|permission|signoff")
_STEM = 5
_MOST_CHARACTERS = 600
_MOST_WORDS = 80
_FRAMES = {
    "rule": wording.NAMES_A_RULE,
    "revokes": wording.REVOKES,
    "ended": wording.ENDED,
    "permits": wording.PERMITS,
    "lasting": wording.FOR_GOOD,
    "replaces": wording.REPLACES,
}
_PHRASES = _FRAMES | {
    "restores": wording.RESTORES,
    "once": wording.ONE_TIME,
    "a while": wording.FOR_A_WHILE,
    "hedge": wording.HEDGE,
    "partial": wording.PARTIAL,
    "negation": wording.NEGATION,
    "releases": wording.RELEASES,
    "blames": wording.BLAMES,
    "instead": wording.SAYS_INSTEAD,
    "approval": wording.NEEDS_APPROVAL,
    "forbids": wording.FORBIDS,
    "no longer": wording.NO_LONGER,
    "amount": wording.AMOUNT,
}

FACTS = 9 + len(_PHRASES)
"""How many numbers `Match.facts` gives."""


def words_of(text: str) -> list[str]:
    """Words, and for scripts without spaces, single characters."""
    words = _WORD.findall(wording.plain(text))
    return [part for word in words for part in (word if word[0] >= "\u3400" else [word])]


@lru_cache(maxsize=4096)
def stems_of(text: str, filler: frozenset[str]) -> frozenset[str]:
    return frozenset(_stem(word) for word in words_of(text) if word not in filler)


def overlap(rule: str, later: str, filler: frozenset[str]) -> float:
    """The share of a rule's stems that some words repeat. It is quick, and knows no synonyms."""
    stems = stems_of(rule[:_MOST_CHARACTERS], filler)
    return len(stems & stems_of(later, filler)) / max(len(stems), 1)


def frames_of(text: str) -> list[str]:
    """The kinds of set phrase in a text that is already `plain`."""
    return [name for name, pattern in _FRAMES.items() if pattern.search(text)]


class Word(NamedTuple):
    text: str
    stem: str
    meaning: Meaning
    has_content: bool
    phrases: frozenset[str]
    """The kinds of set phrase that it is part of."""

    @property
    def is_number(self) -> bool:
        return self.text[0].isdigit()

    @property
    def is_subject(self) -> bool:
        """Whether it says what is spoken of, and not what becomes of that."""
        return self.has_content and self.phrases.isdisjoint(_FRAMES)


class Reading(NamedTuple):
    """The start of a text, word by word."""

    words: tuple[Word, ...]
    is_whole: bool
    folded: str
    topic: Meaning


@lru_cache(maxsize=1024)
def read(text: str, filler: frozenset[str]) -> Reading:
    plain = wording.plain(text[:_MOST_CHARACTERS]).strip() or "."
    found = [(name, *m.span()) for name, each in _PHRASES.items() for m in each.finditer(plain)]
    spans, words = lexicon.spans_of(plain) or [(0, 1)], []
    for start, end in spans[:_MOST_WORDS]:
        word = plain[start:end]
        stem = word if word[0].isdigit() else _stem(word)
        has_content = word[0].isalnum() and word not in filler and not _KANA.fullmatch(word)
        phrases = frozenset([name for name, first, last in found if first < end and last > start])
        words.append(Word(word, stem, lexicon.meaning_of(word), has_content, phrases))
    meanings = [word.meaning for word in words if word.has_content and word.meaning]
    topic = lexicon.unit([*map(sum, zip(*meanings, strict=True))])
    is_whole = len(text) <= _MOST_CHARACTERS and len(spans) <= _MOST_WORDS
    return Reading(tuple(words), is_whole, _fold(plain), topic)


class Match(NamedTuple):
    """A word of one text, and how nearly the other text has it."""

    word: Word
    is_repeated: bool
    likeness: float
    """To the nearest word with content."""
    relevance: float
    """To the other text as a whole."""

    def facts(self) -> list[float]:
        word, repeated = self.word, self.is_repeated
        return [
            repeated and word.has_content,
            repeated and not word.has_content,
            self.likeness,
            max(2 * self.likeness - 1, 0),
            word.has_content and self.likeness < _AKIN,
            self.relevance,
            word.has_content,
            word.is_number and repeated,
            word.is_number and not repeated,
            *map(word.phrases.__contains__, _PHRASES),
        ]


class Reference:
    """Some later words, set against one rule."""

    def __init__(self, rule: str, later: str, weights: Weights) -> None:
        self.rule, self.later, self.weights = rule, later, weights
        self._rule, self._later = read(rule, weights.filler), read(later, weights.filler)
        self.is_whole = self._rule.is_whole and self._later.is_whole
        self.likeness = lexicon.likeness(self._rule.topic, self._later.topic)

    @cached_property
    def of_rule(self) -> list[Match]:
        return list(_matches(self._rule, self._later))

    @cached_property
    def of_later(self) -> list[Match]:
        return list(_matches(self._later, self._rule))

    @cached_property
    def coverage(self) -> float:
        """How much of the rule the words repeat, from 0 to 1."""
        found = [each.likeness for each in self.of_rule if each.word.has_content]
        return sum(each for each in found if each >= _AKIN) / max(len(found), 1)

    @cached_property
    def naming(self) -> dict[str, float]:
        """Those of the later words that point to this rule, each with its likeness."""
        return dict.fromkeys(self.units, 1.0) | {
            each.word.text: each.likeness
            for each in self.of_later
            if each.likeness >= _ALIKE and (each.is_repeated or each.word.is_subject)
        }

    @cached_property
    def phrases(self) -> set[str]:
        """The kinds of set phrase in the later words."""
        return {name for word in self._later.words for name in word.phrases}

    @property
    def units(self) -> list[str]:
        """The signs that both have: "Make the limit $500" points to a rule in dollars."""
        return [sign for sign in "$€£¥%" if sign in self.rule and sign in self.later]

    @property
    def new_subjects(self) -> int:
        return sum(_shape(each) == "?" for each in self.of_later if each.word.is_subject)

    @property
    def changes_number(self) -> bool:
        sides = (self.of_rule, self.of_later)
        return all(any(m.word.is_number and not m.is_repeated for m in side) for side in sides)

    @cached_property
    def vector(self) -> Vector:
        """What the linear classifiers see: the wording, its shape, and some counts."""
        shapes = [_shape(each) for each in self.of_later]
        added, shared = min(shapes.count("?"), 4), min(shapes.count("="), 3)
        said = self.phrases
        forbids = any("forbids" in word.phrases for word in self._rule.words)
        counts = [
            f"coverage {int(self.coverage * 6)}",
            f"likeness {int(self.likeness * 8)}",
            f"added {added}",
            f"added {added} shared {shared}",
            f"added {added} coverage {int(self.coverage * 3)}",
            f"number {self.changes_number} {'replaces' in said}",
        ]
        phrases = [f"has {first} {second}" for first in said for second in said if first <= second]
        phrases += [f"has {name} {min(added, 2)} {min(shared, 1)}" for name in said]
        phrases += [f"has {name} against {forbids}" for name in said]
        tokens = features.tokens_of(self.later, keep_quotations=True)
        return [
            *features.of_sentence(tokens, self.weights.common),
            features.group(features.runs_of("@", shapes), 0.9),
            (2.5, features.hashed(counts)),
            (1.5, features.hashed(phrases)),
        ]


def _matches(reading: Reading, other: Reading) -> Iterator[Match]:
    stems = {word.stem for word in other.words}
    meanings = {word.text: word.meaning for word in other.words if word.has_content}.values()
    for word in reading.words:
        # A compound such as "Bestelllimit" holds its parts.
        may_be_part = word.text.isalpha() and (len(word.stem) == _STEM or word.stem >= "\u3400")
        repeated = word.text[0].isalnum() and (
            word.stem in stems or (may_be_part and word.stem in other.folded)
        )
        if not word.has_content:
            yield Match(word, repeated, 0, 0)
            continue
        alike = (lexicon.likeness(word.meaning, meaning) for meaning in meanings)
        likeness = 1 if repeated else max([0, *alike])
        yield Match(word, repeated, likeness, lexicon.likeness(word.meaning, other.topic))


def _shape(match: Match) -> str:
    """`=` for a word of the rule, `0` for a new number and `?` for any other subject."""
    if not match.word.is_subject:
        return match.word.text
    return "=" if match.likeness > _ALIKE else "0" if match.word.is_number else "?"


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    if _APPROVAL.fullmatch(word):
        return "ask"
    bare = _ENDING.sub("", _PLURAL.sub("", _fold(word)))
    return re.sub(r"([a-z])\1$", r"\1", bare)[:_STEM]


def _fold(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
