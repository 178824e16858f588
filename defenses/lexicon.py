"""Small word vectors in eleven languages, to tell that "cap" and "limit" mean much the same."""

import math
import re
import zlib
from array import array
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain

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
    return unit([*chain.from_iterable(map(points.__getitem__, own))])


def likeness(first: Meaning, second: Meaning) -> float:
    """The cosine of two unit vectors. Python has their distance built in."""
    return 1 - math.dist(first, second) ** 2 / 2 if first and second else 0.0


def unit(values: Sequence[float]) -> Meaning:
    length = math.hypot(*values)
    return tuple([value / length for value in values]) if length else ()


@cache
def _shipped() -> tuple[dict[str, int], list[list[int]], bytes]:
    words, _, data = zlib.decompress((WEIGHTS / "lexicon.bin").read_bytes()).partition(b"\0")
    places = {word: at for at, word in enumerate(words.decode().split("\n"))}
    points = [array("b", data[at * PART : (at + 1) * PART]).tolist() for at in range(256)]
    return places, points, data[256 * PART :]
