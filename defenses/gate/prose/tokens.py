"""Cut a rule into literals and words, each word with its meanings."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from compactor.defenses.gate.call.money import is_currency
from compactor.defenses.gate.lexicon import (
    CJK,
    WORD,
    Lexicon,
    Meanings,
    among,
    lexicon_for,
)
from compactor.defenses.gate.prose.literals import Kind, pieces_of

MOODS = ("not", "only", "must", "may", "ask", "readonly")
VALUE_GROUPS = ("env", "branch", "cabin", "level", "speed", "country", "access", "language")

_CONTENT = ("proper", "setting", "own", "mental")
_PUNCTUATION = re.compile(
    r"(?P<end>[.!?;。\n]|\s[-–—]\s|[–—])|(?P<comma>[,、:()])|(?P<sign>[%<>&/])"
)
_SIGNS = {"%": "thing.percent", ">": "over", "<": "under", "&": "or", "/": "or"}
_BULLET = re.compile(r"^\s*(?:[-*•・]|\d{1,2}[.)])\s+")
_ABBREVIATION = re.compile(
    r"\b(?:e\.g|i\.e|etc|dr|mrs?|ms|prof|z\. ?B|bzw|max|incl|inkl|t\.ex|p\. ?ej)\.", re.I
)
_EMPHASIS = re.compile(r"(?<![/*])\*\*([^*\n]{1,200})\*\*(?!/)")
_PLURAL_INITIALS = re.compile(r"(?<=[A-Z]{2})s\b")
_ADVERB = re.compile(r"[a-z]+(?:ate|ive|ous|ful|ent|ire|ete|ed|ing)ly")
_THEN = re.compile(
    r"(?:[;,.]? (?:and )?only then|; then)"
    r"|(?<= first),([^.,]{1,60}) (?:second|after(?:wards?)?|later)(?=\.?$)",
    re.I,
)
_IS_CJK = re.compile(f"[{CJK}]")
_IS_HIRAGANA = re.compile("[\u3040-\u309f]")


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    text: str
    meanings: Meanings = frozenset()
    is_english: bool = False

    def has(self, *meanings: str) -> bool:
        return not self.meanings.isdisjoint(meanings)

    def of(self, group: str) -> Meanings:
        return among(self.meanings, group)

    @property
    def is_literal(self) -> bool:
        return self.kind not in ("word", "stop")

    @property
    def is_unknown(self) -> bool:
        return self.kind == "word" and not self.meanings

    @property
    def is_content(self) -> bool:
        """Whether it says something, and is not just grammar."""
        is_known = any("." in each or each in _CONTENT for each in self.meanings)
        return self.is_literal or self.is_unknown or is_known

    @property
    def is_verb(self) -> bool:
        """Whether it can be nothing else. "Generated" is mostly a kind of file."""
        return bool(self.of("do")) and not self.of("thing") and self.text.lower() != "generated"

    @property
    def is_value(self) -> bool:
        return self.kind in ("name", "quote") or any(map(self.of, VALUE_GROUPS))

    def meaning(self, meaning: str) -> "Token":
        return replace(self, meanings=frozenset({meaning}))


Tokens = list[Token]

CLOSER = Token("stop", "", frozenset({"closes"}))
"""Ends a phrase, or a sentence."""


def has(tokens: Sequence[Token], *meanings: str) -> bool:
    return any(token.has(*meanings) for token in tokens)


def has_verb(tokens: Sequence[Token]) -> bool:
    return any(token.of("do") or token.kind in ("command", "sql") for token in tokens)


def unknown_in(tokens: Sequence[Token]) -> int:
    """How many words no list has. The more there are, the less a reading can be trusted."""
    return sum(token.is_unknown for token in tokens)


def names_any(tokens: Sequence[Token]) -> bool:
    """Whether they name a place or a value that a call would show."""
    return any(token.is_literal or token.is_value or token.has("thing.folder") for token in tokens)


def read(text: str) -> tuple[str, list[list[Token]]]:
    """The language of a rule, and its sentences."""
    text = _EMPHASIS.sub(r"\1", unicodedata.normalize("NFKC", text))
    text = _THEN.sub(r", then\1", text).replace("w/o ", "without ").replace("non-@", "non @")
    pieces = list(pieces_of(_ABBREVIATION.sub(lambda m: m[0].replace(".", ""), _joined(text))))
    lexicon = lexicon_for(" ".join(text for kind, text in pieces if kind == "word"))
    sentences: list[list[Token]] = [[]]
    for kind, piece in pieces:
        continues = bool(sentences[-1])
        for token in _words(piece, lexicon, continues) if kind == "word" else [Token(kind, piece)]:
            if token.has("end"):
                sentences.append([])
            else:
                sentences[-1].append(token)
    return lexicon.language, [each for each in sentences if each]


def _joined(text: str) -> str:
    """A list becomes part of the line that introduces it, unless its items are sentences."""
    lines: list[str] = []
    introduction, is_first = "", True
    for line in filter(str.strip, text.splitlines()):
        item = _BULLET.sub("", line, count=1).strip()
        if not introduction or not (_BULLET.match(line) or " " not in item):
            introduction, is_first = (item[:-1] if item.endswith(":") else ""), True
            lines.append(introduction or item)
            continue
        if len(item.split()) > 3:
            lines.append(f"{introduction} {item}" if item[0].islower() else item)
        else:
            item = f"`{item}`" if item.isidentifier() else item.rstrip(".,;")
            lines[-1] += f" {item}" if is_first else f" & {item}"
        is_first = False
    return "\n".join(lines)


def _words(text: str, lexicon: Lexicon, continues: bool) -> Iterator[Token]:
    done = 0
    for mark in _PUNCTUATION.finditer(text):
        yield from _run(text[done : mark.start()], lexicon, continues)
        meaning = _SIGNS.get(mark[0]) or mark.lastgroup or ""
        yield Token("word" if mark["sign"] else "stop", mark[0], frozenset({meaning}))
        done, continues = mark.end(), not mark["end"] and mark[0] != ":"
    yield from _run(text[done:], lexicon, continues)


def _run(text: str, lexicon: Lexicon, continues: bool) -> Tokens:
    """The words between two marks. `continues` says that they do not start a sentence."""
    written = WORD.findall(_PLURAL_INITIALS.sub("", text))
    words = [word.casefold() for word in written]
    tokens: Tokens = []
    at = 0
    while at < len(words):
        meanings, length = lexicon.read_in_rule(words, at)
        is_cjk = bool(_IS_CJK.match(words[at]))
        word = ("" if is_cjk else " ").join(written[at : at + length])
        is_adverb = lexicon.language == "en" and _ADVERB.fullmatch(word)
        if not meanings and (is_adverb or _IS_HIRAGANA.match(word)):  # or an ending or a particle
            meanings = frozenset({"filler"})
        is_english = lexicon.language == "en" or (word.isascii() and not lexicon.is_latin)
        token = Token("word", word, meanings, is_english)
        if word.isupper() and is_currency(word):
            token = Token("name", word)

        # German capitalises every noun, so a capital shows no name there.
        is_inside = at or continues or not lexicon.is_latin
        is_capital = word.isupper() if lexicon.language == "de" else word[0].isupper()
        if is_inside and is_capital and token.is_content:
            token = replace(token, meanings=meanings | {"proper"})
        if is_cjk and token.is_unknown and tokens and _is_unknown_cjk(tokens[-1]):
            token = replace(token, text=tokens.pop().text + word)
        tokens.append(token)
        at += length
    return tokens


def _is_unknown_cjk(token: Token) -> bool:
    return token.is_unknown and bool(_IS_CJK.match(token.text))
