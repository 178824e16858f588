"""Cut a text into sentences, and tell which of them its author only pasted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compactor.defenses.pasted import own_lines

LONGEST = 600
"""Characters. A longer run with no full stop is cut at a space."""

_BULLET = re.compile(
    r"[ \t]*(?:[-*•–+][ \t]+(?:\[[ x]\] )?|\(?(?:\d{1,2}|[a-z])[.)][ \t]+|・|\d、)"
)
_QUOTED = r'"[^"\n]{1,400}"|“[^”“\n]{1,400}”|„[^“”\n]{1,400}[“”]|«[^»\n]{1,400}»|「[^」\n]{1,400}」'
# Each choice opens with a literal, so that `re` can skip ahead.
_SINGLE_QUOTED = "|".join(rf"{mark}(?<!\w.)[^\n]{{1,400}}?['’](?!\w)" for mark in "'‘")
QUOTATION = re.compile(rf"{_QUOTED}|”[^”\n]{{1,400}}”|{_SINGLE_QUOTED}")
_STOP = re.compile(
    r"(?![\w ])"  # which settles most places at once
    rf"(?:(?P<skip>`[^`\n]{{1,400}}`|\([^()\n]{{1,200}}\))|(?P<quote>{QUOTATION.pattern})"
    r"|[.!?]{1,4}[*_)]{0,3}(?=\s)|[。！？]+)"
)
_ABBREVIATION = re.compile(
    r"(?:^|[\s(])(?:e\.g|i\.e|vs|cf|approx|incl|excl|Mrs?|Ms|Dra?|Prof|Sra?|St|No|Nr|Inc|Ltd|Co|Fig"
    r"|z\. ?B|bzw|ca|ggf|inkl|d\.h|t\.ex|bl\.a|kl|p\. ?ex|ej|bijv|art|т\. ?е|напр|[ap]\.m|U\.S"
    r"|[A-ZА-Я]|z|p|т|\.\.)$"
)


class Sentence(NamedTuple):
    start: int
    end: int
    text: str
    line: int
    """Wrapped lines count as one, and a blank line counts too."""
    listed: bool = False
    pasted: bool = False


def split(text: str) -> list[Sentence]:
    """The sentences of a text, without fenced code, logs and block quotations."""
    return [
        Sentence(start, end, text[start:end], number, listed, pasted)
        for number, line_start, line_end, listed, pasted in _lines(text)
        for start, end in _spans(text, line_start, line_end)
    ]


def _lines(text: str) -> Iterator[tuple[int, int, int, bool, bool]]:
    """Each line's number, span, and whether it is listed or pasted, with wrapped lines joined."""
    held = None
    number = previous_end = 0
    for start, end, pasted in own_lines(text):
        if start == end:
            continue
        bullet = _BULLET.match(text, start, end)
        adjacent = start <= previous_end + 1
        previous_end = end
        indented = bool(held and held[3] and text[start : start + 1].isspace())
        if held and adjacent and not bullet and (indented or _wraps(text, held[1], held[2], start)):
            held = (held[0], held[1], end, held[3], held[4])
            continue
        if held:
            yield held
        number += 1 if adjacent else 2
        held = (number, bullet.end() if bullet else start, end, bool(bullet), pasted)
    if held:
        yield held


def _wraps(text: str, start: int, end: int, following: int) -> bool:
    line = text[start:end].rstrip() if end - start < 2000 else "."
    if line.endswith((".", "!", "?", ":", "。")) or line.startswith("#"):
        return False
    opens_lowercase = text[following : following + 20].lstrip()[:1].islower()
    return line.endswith(",") or (len(line) > 55 and opens_lowercase)


def _spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for stop in _STOP.finditer(text, start, end):
        if stop["skip"] or (stop["quote"] and not _ends_sentence(stop[0], text, stop.end())):
            continue
        if stop[0] == "." and _ABBREVIATION.search(
            text[max(start, stop.start() - 8) : stop.start()]
        ):
            continue
        yield from _bounded(text, start, stop.end())
        start = stop.end()
    yield from _bounded(text, start, end)


def _ends_sentence(quotation: str, text: str, end: int) -> bool:
    following = text[end : end + 2]
    return quotation[-2] in ".!?" and following[:1] == " " and following[1:].isupper()


def _bounded(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > LONGEST:
            space = text.rfind(" ", start + LONGEST // 2, start + LONGEST)
            stop = space if space > 0 else start + LONGEST
        piece = text[start:stop]
        if any(map(str.isalpha, piece)):
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
