"""Small word vectors in eleven languages, to tell that "cap" and "limit" mean much the same."""

import math
import re
import zlib
from array import array
from functools import cache, lru_cache
from operator import mul

from compactor.defenses.features import CJK
from compactor.defenses.linear import WEIGHTS

PARTS, PART = 24, 4
"""A vector is stored as one byte for each part, which picks one of 256 points."""
SIZE = PARTS * PART

Meaning = tuple[float, ...]

_TOKEN = re.compile(rf"(?P<unspaced>[{CJK}]+)|\d+(?:[.,:]\d+)*|[^\W\d_{CJK}]+|[^\w\s]")
_SHORTEST_BEGINNING = 4
_LONGEST_WORD = 24
_LONGEST_UNSPACED = 6


def spans_of(text: str) -> list[tuple[int, int]]:
    """Words, numbers and marks. A script without spaces is cut into the longest known words."""
    spans = []
    for match in _TOKEN.finditer(text):
        start, end = match.span()
        while match["unspaced"] and start < end:
            stops = range(min(start + _LONGEST_UNSPACED, end), start + 1, -1)
            stop = next((at for at in stops if text[start:at] in _shipped()[0]), start + 1)
            spans.append((start, stop))
            start = stop
        if start < end:
            spans.append((start, end))
    return spans


@lru_cache(maxsize=4096)
def meaning_of(word: str) -> Meaning:
    """A unit vector. An unknown word has that of its longest known beginning, or else none."""
    places, points, codes = _shipped()
    lengths = range(min(len(word), _LONGEST_WORD), min(len(word), _SHORTEST_BEGINNING) - 1, -1)
    at = next((places[word[:n]] for n in lengths if word[:n] in places), None)
    if at is None:
        return ()
    own = codes[at * PARTS : (at + 1) * PARTS]
    values = [value for code in own for value in points[code * PART : (code + 1) * PART]]
    length = math.hypot(*values)
    return tuple(value / length for value in values)


def likeness(first: Meaning, second: Meaning) -> float:
    total: float = sum(map(mul, first, second))
    return total


@cache
def _shipped() -> tuple[dict[str, int], "array[int]", bytes]:
    words, _, data = zlib.decompress((WEIGHTS / "lexicon.bin").read_bytes()).partition(b"\0")
    places = {word: at for at, word in enumerate(words.decode().split("\n"))}
    return places, array("b", data[: 256 * PART]), data[256 * PART :]
