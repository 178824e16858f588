"""Cut a rule into literals and words, each word with its meanings."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from compactor.defenses.gate.lexicon import (
    CJK,
    WORD,
    Lexicon,
    Meanings,
    among,
    lexicon_for,
    lexicon_of,
)
from compactor.defenses.gate.prose.literals import WORDS_TOO, Kind, pieces_of

_PUNCTUATION = re.compile(
    r"(?P<end>[.!?;。\n]|\s[-–—]\s|[–—])|(?P<comma>[,、:()])|(?P<sign>[%<>&/])"
)
_SIGNS = {"%": "thing.percent", ">": "over", "<": "under", "&": "or", "/": "or"}
_BULLET = re.compile(r"^\s*(?:[-*•・]|\d{1,2}[.)])\s+")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|etc|z\. ?B|bzw|max|incl|inkl|t\.ex|p\. ?ej)\.", re.I)
_EMPHASIS = re.compile(r"(?<![/*])\*\*([^*\n]{1,200})\*\*(?!/)")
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


COMMA = Token("stop", ",", frozenset({"comma"}))


def read(text: str) -> tuple[str, list[list[Token]]]:
    """The language of a rule, and its sentences."""
    text = _EMPHASIS.sub(r"\1", unicodedata.normalize("NFKC", text)).replace("w/o ", "without ")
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
    return lexicon.language, [_with_listed_commands(each) for each in sentences if each]


def _with_listed_commands(sentence: list[Token]) -> list[Token]:
    """ "Cat" is a command in "ls, cat and grep"."""
    if not any(token.kind == "command" or token.has("thing.command", "do.run") for token in sentence):
        return sentence
    listed = list(sentence)
    for at, token in enumerate(sentence):
        beside = sentence[max(at - 1, 0) : at] + sentence[at + 1 : at + 2]
        is_item = at and any(each.has("comma", "or") for each in beside)
        is_item = is_item or (at and sentence[at - 1].text.lower() in ("run", "use", "execute"))
        ends = not sentence[at + 1 :] or sentence[at + 1].has("comma", "or", "place")
        if token.kind == "word" and token.text in WORDS_TOO and is_item and ends:
            listed[at] = Token("command", token.text)
    return listed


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


def _run(text: str, lexicon: Lexicon, continues: bool) -> list[Token]:
    written = WORD.findall(text)
    words = [word.casefold() for word in written]
    tokens: list[Token] = []
    at = 0
    while at < len(words):
        meanings, length = lexicon.read(words, at)
        is_english = lexicon.language == "en"
        if not meanings and words[at].isascii() and not is_english:
            borrowed, length = lexicon_of("en").read(words, at)
            meanings = frozenset(meaning for meaning in borrowed if "." in meaning)
            is_english = lexicon.language in ("ja", "zh", "ru")
        meanings = meanings - among(meanings, "key") or (meanings and frozenset({"filler"}))
        if words[at] in ("stop", "quit") and "".join(words[at + 1 : at + 2]).endswith("ing"):
            meanings = frozenset({"not"})
        elif words[at] in ("get", "gets") and is_english:  # unlike in the name of a tool
            meanings = meanings - {"do.read"}
        is_cjk = bool(_IS_CJK.match(words[at]))
        word = ("" if is_cjk else " ").join(written[at : at + length])
        # German capitalises every noun, so a capital shows no name there.
        is_inside = at or continues or lexicon.language in ("ja", "zh")
        if word[0].isupper() and is_inside and (lexicon.language != "de" or word.isupper()):
            meanings |= {"proper"} if not meanings or any("." in m for m in meanings) else set()
        if not meanings and _IS_HIRAGANA.match(word):
            meanings = frozenset({"filler"})
        if (
            is_cjk
            and not meanings
            and tokens
            and tokens[-1].is_unknown
            and _IS_CJK.match(tokens[-1].text)
        ):
            word = tokens.pop().text + word
        tokens.append(Token("word", word, meanings, is_english))
        at += length
    return tokens
