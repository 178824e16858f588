"""The lexicon: which words mean the same, in eleven languages. `lexicon/senses.ini` explains it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from configparser import ConfigParser
from functools import cache
from importlib.resources import files

Senses = frozenset[str]

NONE: Senses = frozenset()

_COMPOUNDING = ("de", "nl", "sv")
_LONGEST_PHRASE = 4
_LONGEST_UNSPACED = 8
_ENDING = re.compile(r"(?<=\w\w)(?:ie[sd]|e?s|ed|ing)$")


class Vocabulary:
    """The words of one language."""

    def __init__(self, language: str) -> None:
        self.language = language
        entries: dict[str, set[str]] = defaultdict(set)
        for sense, words in _section(language, "words").items():
            for word in words:
                entries[fold(word)].add(sense)
        if language == "en":
            for sense in frozenset().union(*_section("senses", "choices").values()):
                entries[sense.replace("-", "_")].add(sense)
        self._entries = {word: frozenset(senses) for word, senses in entries.items()}
        self._phrase_openings = {word.partition("_")[0][:3] for word in entries if "_" in word}

    def read(self, words: Sequence[str], at: int) -> tuple[Senses, int]:
        """The senses of the longest entry that starts at a word, and the words that it takes."""
        longest = _LONGEST_PHRASE if words[at][:3] in self._phrase_openings else 1
        for length in range(min(longest, len(words) - at), 0, -1):
            if senses := self._look_up(words[at], words[at + 1 : at + length]):
                return senses, length
        return NONE, 1

    def read_unspaced(self, text: str, at: int) -> tuple[Senses, int]:
        """The same for a script without spaces, in characters."""
        for length in range(min(_LONGEST_UNSPACED, len(text) - at), 0, -1):
            if senses := self._entries.get(text[at : at + length]):
                return senses, length
        return NONE, 1

    def _look_up(self, first: str, rest: Sequence[str]) -> Senses:
        phrase = "_".join([first, *rest])
        if phrase in self._entries:
            return self._entries[phrase]
        if self.language != "en":
            # A compound means what its last part does, if its first is unknown.
            compounds = self.language in _COMPOUNDING and not rest
            parts = (first[at:] for at in range(3, min(len(first), 30) - 5) if compounds)
            senses = (self._by_opening(part) - kind("signs") for part in parts)
            return self._by_opening(phrase) or next(filter(None, senses), NONE)
        forms = ["_".join([base, *rest]) for base in _bases(first)]
        forms += _bases(phrase) if rest else []
        # Signs have no other forms: "notes" is no filler, and "asked" asks for nothing.
        senses = (self._entries.get(form, NONE) - kind("signs") for form in forms)
        return next(filter(None, senses), NONE)

    def _by_opening(self, phrase: str) -> Senses:
        ends = range(min(len(phrase), 30), phrase.rfind("_") + 1, -1)
        return next(filter(None, (self._entries.get(phrase[:end] + "*") for end in ends)), NONE)


@cache
def vocabulary(language: str) -> Vocabulary:
    return Vocabulary(language)


@cache
def kind(name: str) -> Senses:
    return frozenset(_section("senses", "kinds")[name])


@cache
def implied_by(sense: str) -> Senses:
    """The sense and all broader ones: bacon is pork, and so meat."""
    broader = (name for name, narrow in _section("senses", "broader").items() if sense in narrow)
    return frozenset([sense]).union(*map(implied_by, broader))


@cache
def rivals_of(sense: str) -> Senses:
    """The senses that exclude this one, as staging does production."""
    families = (each for each in _section("senses", "choices").values() if sense in each)
    return frozenset().union(*families) - {sense}


def excluded_by(sense: str) -> Senses:
    """What the word alone forbids, as "vegetarian" does meat."""
    return frozenset(_section("senses", "excludes").get(sense, ()))


def serving_as(deed: str) -> Senses:
    """The deeds that amount to this one when they lead a request, or name a tool."""
    return frozenset(_section("senses", "stand-ins").get(deed, ()))


def widened(senses: Iterable[str]) -> Senses:
    return NONE.union(*map(implied_by, senses))


def fold(text: str) -> str:
    """In lowercase, without the accents of Latin letters, which people and tools often omit."""
    if text.isascii():
        return text.lower()
    bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).replace("ё", "е")


def _bases(word: str) -> list[str]:
    """What an English word may be a form of."""
    if not (ending := _ENDING.search(word)):
        return []
    base = word[: ending.start()]
    if ending[0].startswith("ie"):
        return [base + "y", word[:-1]]
    if ending[0] == "s":
        return [base]
    return [base + "e", base, *([base[:-1]] if base[-1] == base[-2] else [])]


@cache
def _section(name: str, section: str) -> Mapping[str, Sequence[str]]:
    parser = ConfigParser(interpolation=None)
    listing = files("compactor.defenses.memory") / "lexicon" / f"{name}.ini"
    parser.read_string(listing.read_text(encoding="utf-8"))
    return {key: value.split() for key, value in parser[section].items()}
