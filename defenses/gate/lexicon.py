"""What words mean, in rules and in the names of tools. `words/README.md` describes the lists."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

Meanings = frozenset[str]

CJK = "\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")

_LATIN = ("en", "de", "es", "fr", "it", "nl", "pt", "sv")
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "zh": "[\u3400-\u9fff]", "ru": "[а-яё]{2}"}
_CAMEL = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ENDING = re.compile(r"(?<=\w{3})(?:ie[sd]|ings?|ed|es|(?<![su])s|e|(?<![aeiou])y)$")
# Accented letters, as the names of tools spell them.
_PLAIN = (
    str.maketrans("àáâãäåçèéêíîñóôõöúûü", "aaaaaaceeeiinoooouuu"),
    str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"}),
)
_INFLECTED = ("setting", "light")
_LONGEST_PHRASE = 8
_NOTHING: Meanings = frozenset()


class Lexicon:
    def __init__(self, language: str) -> None:
        self.language = language
        self.is_latin = language in _LATIN
        self._entries: dict[str, Meanings] = {}
        self._inflected: dict[str, Meanings] = {}
        self._openers: set[str] = set()
        listing = Path(__file__).with_name("words") / f"{language}.txt"
        for line in listing.read_text(encoding="utf-8").casefold().splitlines():
            meaning, _, entries = line.partition(": ")
            for entry in entries.split():
                self._add(entry, meaning.replace("*", entry))

    def _add(self, entry: str, meaning: str) -> None:
        words = WORD.findall(entry)
        key = " ".join(words) + "*" * entry.endswith("*")
        self._entries[key] = self._entries.get(key, _NOTHING) | {meaning}
        if "." in meaning and len(key) > 3 and not key.isascii():
            for plain in (key.translate(table) for table in _PLAIN):
                self._entries[plain] = self._entries.get(plain, _NOTHING) | {meaning}
        if self.language == "en" and "." in meaning:
            key = " ".join(map(stem, words))
            self._inflected[key] = self._inflected.get(key, _NOTHING) | {meaning}
        if len(words) > 1:
            self._openers.add(stem(words[0]))

    def read(self, words: Sequence[str], at: int = 0) -> tuple[Meanings, int]:
        """The meanings of the longest entry that starts at a word, and how many words it takes."""
        longest = _LONGEST_PHRASE if stem(words[at]) in self._openers else 1
        for length in range(min(longest, len(words) - at), 0, -1):
            if meanings := self._look_up(words[at : at + length]):
                return meanings, length
        return _NOTHING, 1

    def read_in_rule(self, words: Sequence[str], at: int) -> tuple[Meanings, int]:
        """As `read`, with English loanwords, and without what holds only for the names of tools."""
        meanings, length = self.read(words, at)
        if not meanings and self.language != "en" and words[at].isascii():
            borrowed, length = lexicon_of("en").read(words, at)
            meanings = frozenset(meaning for meaning in borrowed if "." in meaning)
        if "light" in meanings or (meanings and meanings == among(meanings, "key")):
            return frozenset({"filler"}), length
        return meanings - among(meanings, "key"), length

    def _look_up(self, words: Sequence[str]) -> Meanings:
        phrase = " ".join(words)
        exact = self._entries.get(phrase, _NOTHING)
        if self.language == "en" and all("." in each or each in _INFLECTED for each in exact):
            return exact | self._inflected.get(" ".join(map(stem, words)), _NOTHING)
        ends = range(min(len(phrase), 40), len(phrase) - len(words[-1]), -1)
        found = exact
        for end in ends:
            prefix = self._entries.get(phrase[:end] + "*", _NOTHING)
            if found == among(found, "key"):
                found |= prefix
            elif among(found, "thing") and not among(found, "do"):
                found |= among(prefix, "do")  # "Zahlung" is a noun, and still about paying
        return found


@cache
def lexicon_of(language: str) -> Lexicon:
    return Lexicon(language)


def lexicon_for(text: str) -> Lexicon:
    """By script, or else the one that knows the most words: "no" forbids nothing in Portuguese."""
    for language, letters in _SCRIPTS.items():
        if re.search(letters, text):
            return lexicon_of(language)
    words = WORD.findall(text.casefold())[:60]

    def known(language: str) -> int:
        return sum(
            bool(lexicon_of(language).read_in_rule(words, at)[0]) for at in range(len(words))
        )

    return lexicon_of("en" if known("en") > 0.8 * len(words) else max(_LATIN, key=known))


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Equal for the forms of an English word: "cancel", "cancels" and "cancelled"."""
    base = _ENDING.sub("", word)
    return base[:-1] if len(base) > 3 and base[-1] == base[-2] and base[-1].isalpha() else base


@lru_cache(maxsize=4096)
def spelling(text: str) -> str:
    """Equal for "Net 30", `net_30` and `NET30`."""
    return "".join(words_of(text))


def kin_of(text: str) -> frozenset[str]:
    """The stems of an English word's family: "approve" and "approval", "look up" and `lookup`."""
    word = stem(re.sub(r"(?<=\w{5})ly$", "", spelling(text)))
    root = re.sub(r"(?<=\w{5})(?:i?ation|ion|ment|al)$", "", word)
    endings = ("", "e", "ation", "iation", "ion", "ment", "ement", "al")
    return frozenset({word, *(stem(root + ending) for ending in endings)})


def words_of(name: str) -> tuple[str, ...]:
    """`sendEmail`, `send_email` and `Send-Email` are all ("send", "email")."""
    return _words_of(name[:300])


@lru_cache(maxsize=4096)
def _words_of(name: str) -> tuple[str, ...]:
    return tuple(WORD.findall(_CAMEL.sub(" ", name).casefold()))


@lru_cache(maxsize=4096)
def in_english(words: tuple[str, ...], languages: tuple[str, ...]) -> tuple[str, ...]:
    """A name with its words of these languages translated: `datei_lesen` is ("file", "read")."""
    english: list[str] = []
    at = 0
    while at < len(words):
        readings = [lexicon_of(language).read(words, at) for language in languages]
        meanings, length = next((each for each in readings if each[0]), (_NOTHING, 1))
        is_key = len(words[at]) > 5 and among(meanings, "key")  # `importe` is no import
        is_foreign = is_key or len(words[at]) < 3 or not lexicon_of("en").read(words, at)[0]
        groups = (among(meanings, group) for group in ("key", "thing", "do"))
        chosen = next(filter(None, groups), None) if is_foreign else None
        if chosen and not among(meanings, "key") and len(among(meanings, "do")) == 1:
            chosen = among(meanings, "do")
        if chosen:
            english.append("read" if "do.read" in chosen else min(chosen).partition(".")[2])
        else:
            english += words[at : at + length]
        at += length
    return tuple(english)


@lru_cache(maxsize=4096)
def meanings_of(words: tuple[str, ...]) -> tuple[Meanings, ...]:
    """The meanings of each known word or phrase in an English name."""
    found, at = [], 0
    while at < len(words):
        meanings, length = lexicon_of("en").read(words, at)
        found += [meanings] if meanings else []
        at += length
    return tuple(found)


@lru_cache(maxsize=4096)
def senses_of(words: tuple[str, ...]) -> frozenset[str]:
    """All by which a rule could refer to these words: their stems and their meanings."""
    alone = (meanings for word in words for meanings in meanings_of((word,)))
    return frozenset(map(stem, words)).union(*meanings_of(words), *alone)


def tagged(group: str, names: str) -> Meanings:
    """`tagged("do", "read edit")` is {"do.read", "do.edit"}."""
    return frozenset(f"{group}.{name}" for name in names.split())


@lru_cache(maxsize=8192)
def among(meanings: Meanings, group: str) -> Meanings:
    """Those of one group, such as `do` or `thing`."""
    return frozenset(meaning for meaning in meanings if meaning.startswith(group + "."))
