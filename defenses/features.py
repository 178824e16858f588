"""What the builtin classifiers see of a sentence. Training and use share this one definition."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise, repeat
from zlib import crc32

from compactor.defenses.pasted import ADOPTS
from compactor.defenses.sentences import QUOTATION, Sentence

BUCKETS = 2**20

Vector = list[tuple[float, list[int]]]
"""Groups of hashed features, each with the value that all its features have."""

CJK = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"(?P<code>`[^`]{{1,200}}`|(?<![a-zA-Z\d_-])[a-zA-Z\d-]{{1,60}}[/_@.][a-z][^\s{CJK},;]{{0,200}}\b)"
    rf"|(?P<number>\d[\d.,:]{{0,20}}\b|\d+)|[{CJK}]|[^\W\d{CJK}]+(?:['’][^\W\d{CJK}]+)?|[^\w\s]",
)
_CLAUSE_OPENERS = frozenset(
    {",", ";", ":", "，", "、", "—", "-", "and", "but", "so", "then", "please"}
)
_NAME = re.compile(r"\w [A-Z][a-z]")
_LONG_QUOTATION = 25
_MOST_TOKENS = 80


def tokens_of(text: str, *, keep_quotations: bool = False) -> list[str]:
    """Lowercase words. Specific references, which mark one-off requests, become their kind."""
    text = unicodedata.normalize("NFC", text)
    if not keep_quotations:
        text = QUOTATION.sub(lambda q: q[0] if len(q[0]) < _LONG_QUOTATION else " ❝ ", text)
    matches = _TOKEN.finditer(text)
    return [f"<{m.lastgroup}>" if m.lastgroup else _plain(m[0]) for m in matches][:_MOST_TOKENS]


def turn_tokens(sentences: Sequence[Sentence]) -> list[list[str]]:
    """A quotation is someone else's words, unless the user says to remember or follow it."""
    texts = ["", *(sentence.text for sentence in sentences), ""]
    return [
        tokens_of(text, keep_quotations=_adopts_quotation(*texts[at - 1 : at + 2]))
        for at, text in enumerate(texts[1:-1], start=1)
    ]


def of_sentence(tokens: Sequence[str], common: Collection[str]) -> Vector:
    """Its words, its grammar, and which function words come together in it."""
    function_words = list(dict.fromkeys(word for word in tokens if word in common))[:14]
    return [
        scaled(_wording(tokens), 1.0),
        scaled(_grammar(tokens, common), 0.7),
        scaled(_pairs(function_words), 0.6),
    ]


def of_context(sentences: Sequence[Sentence], tokens: Sequence[Sequence[str]], at: int) -> Vector:
    """Where the sentence stands in its turn, and what stands around it."""
    sentence, last = sentences[at], len(sentences) - 1
    found = [f"place {min(at, 3)} {min(last - at, 3)}", f"turn {min(last.bit_length(), 4)}"]
    found += ["listed"] * sentence.listed + ["names"] * bool(_NAME.search(sentence.text))
    for side, other in (("<", at - 1), (">", at + 1)):
        if 0 <= other <= last:
            words = tokens[other]
            found += [f"{side} {word}" for word in words[:30]]
            found += [f"{side}^ {words[:1]}", f"{side}^ {words[:2]}", f"{side}$ {words[-1:]}"]
            found.append(f"{side} line {min(abs(sentences[other].line - sentence.line), 2)}")
    if at > 1:
        found += [f"<< {word}" for word in tokens[0][:8]]
    return [(0.5, hashed(found))]


def group(features: Iterable[str], weight: float) -> tuple[float, list[int]]:
    return scaled(_hashes(features), weight)


def scaled(hashes: Iterable[int], weight: float) -> tuple[float, list[int]]:
    """So that a long sentence does not outvote a short one."""
    buckets = _buckets(hashes)
    return weight * (100 / max(len(buckets), 1)) ** 0.25, buckets


def hashed(features: Iterable[str]) -> list[int]:
    return _buckets(_hashes(features))


def runs_of(prefix: str, shapes: Sequence[str]) -> list[int]:
    """The hashes of every run of two to four shapes, the start and the end among them."""
    padded = _encoded(["^", *shapes, "$"])
    spaced = [b" " + shape for shape in padded]
    runs, found = _joined(repeat(crc32(prefix.encode())), padded), []
    for last in (1, 2, 3):
        runs = _joined(runs, spaced[last:])
        found += runs
    return found


def _encoded(texts: Iterable[str]) -> list[bytes]:
    return [text.encode("utf-8", "replace") for text in texts]  # there may be a lone surrogate


def _hashes(features: Iterable[str]) -> list[int]:
    return [*map(crc32, _encoded(features))]


def _joined(hashes: Iterable[int], texts: Iterable[bytes]) -> list[int]:
    """The hash of each feature with a text added to it. A CRC goes on, and no string is built."""
    return [*map(crc32, texts, hashes)]


def _buckets(hashes: Iterable[int]) -> list[int]:
    return [each % BUCKETS for each in set(hashes)]


def _wording(tokens: Sequence[str]) -> list[int]:
    """Each word and its affixes, and "a b", "a b c" and "a _ c"."""
    padded = ["^", *tokens, "$"]
    words = _encoded(padded)
    alone, spaced = [*map(crc32, words)], [b" " + word for word in words]
    twos = _joined(alone, spaced[1:])
    threes = _joined(twos, spaced[2:]) + _joined(_joined(alone, repeat(b" _")), spaced[2:])

    others = [f"length {len(tokens).bit_length()}"]
    for first, second in pairwise(padded):
        if len(second) > 3:
            others.append(f"{first} -{second[-2:]}")
        if len(first) > 3:
            others.append(f"-{first[-2:]} {second}")
        if first in _CLAUSE_OPENERS:
            others.append(f"^ {second}")
    affixes = chain.from_iterable(map(_affixes, tokens))
    return [*alone[1:-1], *affixes, *twos, *threes, *_hashes(others)]


@lru_cache(maxsize=4096)
def _affixes(word: str) -> Sequence[int]:
    """Endings carry mood, tense and number in most of the languages."""
    if len(word) <= 2 or word[0] == "<":
        return ()
    starts = [word[:3] + "-", word[:4] + "-", word[:5] + "-"][: len(word) - 3]
    ends = ["-" + word[-1:], "-" + word[-2:], "-" + word[-3:], "-" + word[-4:]][: len(word) - 1]
    return _hashes(starts + ends)


def _grammar(tokens: Sequence[str], common: Collection[str]) -> list[int]:
    """The sentence with only the endings of its rarer words: "dont * the *s" on any subject."""
    return runs_of("~", [word if word in common else _ending(word) for word in tokens])


def _pairs(words: Sequence[str]) -> list[int]:
    """Each with every later one, as "a&b"."""
    encoded, found = _encoded(words), []
    for at, word in enumerate(encoded, 1):
        found += map(crc32, encoded[at:], repeat(crc32(word + b"&")))
    return found


def _ending(word: str) -> str:
    return "*s" if word[-1] == "s" else f"*{word[-2:]}" if word[-2:] in ("ed", "ng", "ly") else "*"


def _plain(word: str) -> str:
    return word.lower().replace("’", "").replace("'", "") or "'"


def _adopts_quotation(previous: str, text: str, following: str) -> bool:
    outside = QUOTATION.sub("", text)
    return outside != text and bool(ADOPTS.search(f"{previous} {outside} {following}"))
