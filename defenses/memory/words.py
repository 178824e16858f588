"""A text as words with senses, so that "wipe", "rm" and "löschen" can meet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from compactor.defenses.memory import shapes
from compactor.defenses.memory.senses import NONE, Senses, Vocabulary, fold, kind, vocabulary

_UNSPACED = "\u3005\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    r"`(?P<code>[^`\n]{1,80})`|[\"“„«「] ?(?P<quoted>[^\"“”«»」\n]{1,40}?) ?[\"“”»」]"
    r"|(?P<name>(?<![a-z\d])--?[a-z][a-z-]{0,30}"
    r"|[a-z\d~*.+-]{0,60}(?:[/_@#]|\.(?=[a-z]{2}))[a-z\d~*./_@+-]{0,200})"
    rf"|(?P<stop>[.!?;](?!\w)|[。！？；\n—]| [-–] )|(?P<comma>[,:](?!\d)|[，、：()（）])"
    rf"|(?P<unspaced>[{_UNSPACED}]+)|(?P<word>[^\W_{_UNSPACED}]+(?:['’][a-z]{{1,2}}\b)?)",
    re.IGNORECASE,
)
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNKNOWN_RUN = re.compile("[\u30a0-\u30ff]{2,}|[\u3400-\u9fff]{2,}")
_ENDING = re.compile(
    r"(?<=\w{3})(?:ings?|ed|ie[sd]|e[nrs]|(?<!s)s|[aeiouy]s?|[аеиоуыэюяйь]+[вмх]?и?)$"
)
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "zh": "[\u3400-\u9fff]", "ru": "[а-я]{2}"}
_LATIN = ("en", "es", "pt", "fr", "it", "de", "nl", "sv")
_STEM = 6


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    senses: Senses = NONE
    exact: bool = False
    """A name, a path, an address or a quotation, for which no other word can stand."""

    @property
    def stem(self) -> str:
        return _ENDING.sub("", self.text)[:_STEM]

    @property
    def is_unspaced(self) -> bool:
        return self.text >= "\u3000"

    @property
    def is_japanese(self) -> bool:
        return "\u3040" <= self.text[-1:] < "\u3400"

    @property
    def deeds(self) -> Senses:
        return self.senses & kind("deeds")

    @property
    def has_content(self) -> bool:
        if self.senses:
            return bool(self.meanings)
        return self.exact or (len(self.text) > 1 and not self.text[0].isdigit())

    @property
    def meanings(self) -> Senses:
        return self.senses - kind("signs")

    def means(self, *senses: str) -> bool:
        return not self.senses.isdisjoint(senses)


def language_of(text: str) -> str:
    """By script, or else the one that knows the most words: "no" forbids nothing in Portuguese."""
    folded = fold(text[:400])
    for language, letters in _SCRIPTS.items():
        if re.search(letters, folded):
            return language
    words = re.findall(r"[^\W\d_]+", folded)[:24]

    def known(language: str) -> int:
        return sum(bool(_read([word], 0, vocabulary(language))[0]) for word in words)

    return "en" if known("en") >= len(words) - len(words) // 5 else max(_LATIN, key=known)


@lru_cache(maxsize=1024)
def words_of(text: str, language: str | None = None) -> Sequence[Word]:
    """Punctuation comes as words too, with the sense `stop-mark` or `comma`."""
    own = vocabulary(language or language_of(text))
    words: list[Word] = []
    run: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["word"]:
            run.append(token["word"])
            continue
        words += _spaced(run, own, opens=_is_at_a_start(words))
        run = []
        if token["unspaced"]:
            words += _unspaced(fold(token[0]), own)
        elif token["stop"] or token["comma"]:
            words.append(Word(token[0], frozenset(["stop-mark" if token["stop"] else "comma"])))
        elif exact := token[token.lastgroup or 0].rstrip("."):
            words.append(_exact(exact, own))
            words += [Word(".", frozenset(["stop-mark"]))] if token[0].endswith(".") else []
    return (*words, *_spaced(run, own, opens=_is_at_a_start(words)))


@lru_cache(maxsize=4096)
def parts_of(name: str, language: str = "en") -> Sequence[Word]:
    """The words in an identifier or a path, with their senses."""
    return tuple(_spaced(names_in(name), vocabulary(language)))


def names_in(identifier: str) -> list[str]:
    """`mcp__mail__sendDraft` has mcp, mail, send and draft."""
    return [part.lower() for part in _PART.findall(identifier)]


def has(words: Iterable[Word], *senses: str) -> bool:
    return any(word.means(*senses) for word in words)


def split_at(words: Sequence[Word], *senses: str) -> Iterator[list[Word]]:
    """Runs of words, each up to and with the next that has one of these senses."""
    run: list[Word] = []
    for word in words:
        run.append(word)
        if word.means(*senses):
            yield run
            run = []
    if run:
        yield run


def _is_at_a_start(before: Sequence[Word]) -> bool:
    return not before or before[-1].means("stop-mark", "comma")


def _spaced(written: Sequence[str], own: Vocabulary, *, opens: bool = False) -> Iterator[Word]:
    folded = [re.sub("['’]", "", fold(word)) for word in written]
    has_names = own.language != "de"  # where every noun has a capital
    at = 0
    while at < len(folded):
        senses, length = _read(folded, at, own)
        if not senses and re.search("['’]s$", written[at]):
            folded[at] = folded[at][:-1]
        is_name = (
            has_names
            and len(folded[at]) > 1
            and not senses
            and written[at][0].isupper()
            and (at > 0 or not opens)
        )
        yield Word(" ".join(folded[at : at + length]), senses, exact=is_name)
        at += length


def _read(folded: Sequence[str], at: int, own: Vocabulary) -> tuple[Senses, int]:
    """A word that its language lacks may be an English one, such as a command."""
    senses, length = own.read(folded, at)
    if senses or own.language == "en":
        return senses, length
    senses, length = vocabulary("en").read(folded, at)
    return (senses, length) if senses.isdisjoint(kind("signs")) else (NONE, 1)


def _unspaced(text: str, own: Vocabulary) -> Iterator[Word]:
    """Known words, and between them katakana words whole and Han characters in pairs."""
    at = known = 0
    while at <= len(text):
        senses, length = own.read_unspaced(text, at)
        if senses or at == len(text):
            for run in _UNKNOWN_RUN.findall(text[known:at]):
                starts = range(0, len(run) - 1, 2)
                yield from map(Word, [run] if run < "\u3400" else [run[i : i + 2] for i in starts])
            yield from [Word(text[at : at + length], senses)] if senses else []
            known = at + length
        at += length


def _exact(text: str, own: Vocabulary) -> Word:
    word = Word(fold(text), shapes.senses_of(text), exact=True)
    parts = parts_of(text, own.language)
    return replace(word, senses=word.senses | parts[0].meanings) if len(parts) == 1 else word
