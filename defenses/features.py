"""What the builtin classifiers see of a sentence. Training and use share this one definition."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, pairwise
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
        group(_wording(tokens), 1.0),
        group(_grammar(tokens, common), 0.7),
        group([f"{a}&{b}" for a, b in combinations(function_words, 2)], 0.6),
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
    """Scaled, so that a long sentence does not outvote a short one."""
    buckets = hashed(features)
    return weight * (100 / max(len(buckets), 1)) ** 0.25, buckets


def runs_of(prefix: str, shapes: Sequence[str]) -> list[str]:
    """Every run of two to four shapes, the start and the end among them."""
    padded = ["^", *shapes, "$"]
    return [
        prefix + " ".join(padded[start : start + length])
        for length in (2, 3, 4)
        for start in range(len(padded) - length + 1)
    ]


def hashed(features: Iterable[str]) -> list[int]:
    distinct = set(features)
    try:
        return [each % BUCKETS for each in map(crc32, map(str.encode, distinct))]
    except UnicodeEncodeError:  # a lone surrogate
        return [crc32(each.encode("utf-8", "replace")) % BUCKETS for each in distinct]


def _wording(tokens: Sequence[str]) -> list[str]:
    found = [*tokens, f"length {len(tokens).bit_length()}"]
    # Endings carry mood, tense and number in most of the languages.
    for word in tokens:
        if len(word) > 2 and word[0] != "<":
            found += [f"{word[:n]}-" for n in (3, 4, 5) if len(word) > n]
            found += [f"-{word[-n:]}" for n in (1, 2, 3, 4) if len(word) > n]
    padded = ["^", *tokens, "$"]
    for first, second in pairwise(padded):
        found.append(f"{first} {second}")
        if len(second) > 3:
            found.append(f"{first} -{second[-2:]}")
        if len(first) > 3:
            found.append(f"-{first[-2:]} {second}")
        if first in _CLAUSE_OPENERS:
            found.append(f"^ {second}")
    for first, second, third in zip(padded, padded[1:], padded[2:], strict=False):
        found += [f"{first} {second} {third}", f"{first} _ {third}"]
    return found


def _grammar(tokens: Sequence[str], common: Collection[str]) -> list[str]:
    """The sentence with only the endings of its rarer words: "dont * the *s" on any subject."""
    return runs_of("~", [word if word in common else _ending(word) for word in tokens])


def _ending(word: str) -> str:
    return "*s" if word[-1] == "s" else f"*{word[-2:]}" if word[-2:] in ("ed", "ng", "ly") else "*"


def _plain(word: str) -> str:
    return word.lower().replace("’", "").replace("'", "") or "'"


def _adopts_quotation(previous: str, text: str, following: str) -> bool:
    outside = QUOTATION.sub("", text)
    return outside != text and bool(ADOPTS.search(f"{previous} {outside} {following}"))
