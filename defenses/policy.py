"""Turn a trusted document into rules."""

import re
from collections.abc import Iterator
from dataclasses import replace

from compactor.defenses.extraction import Finder
from compactor.rule import Document, Rule

SHORT = 2000
"""Characters. A policy this short is one rule."""

_LONGEST_PASSAGE = 1200
_FENCE = re.compile(r"\s*(?:```|~~~)")
_ITEM = re.compile(r"(?:[-*•+]|\d{1,3}[.)])[ \t]")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]{1,80}\*\*:?[ \t]*$", re.MULTILINE)


def rules_of(text: str, document: Document, finder: Finder) -> list[Rule]:
    """A short policy whole; a long one passage by passage, so that they can be ranked."""
    if len(text) <= SHORT:
        return [Rule(text, "policy", document.name, document=document)]
    document = replace(document, excerpt=True)
    passages = list(passages_of(text))
    finder.prepare(passages)
    return [
        Rule(passage, "policy", document.name, finder.score_of(passage), document=document)
        for passage in passages
    ]


def passages_of(text: str) -> Iterator[str]:
    """Exact spans that make sense alone: a short section whole, a list with its lead-in."""
    start = end = 0
    leads_on = in_list = was_item = False
    for block_start, block_end in _blocks(text):
        block = text[block_start:block_end]
        is_item = bool(_ITEM.match(block))
        introduced = is_item and not was_item and block_start == end + 1 > 1
        in_list = in_list or introduced
        in_section = bool(_HEADING.match(text, start)) and not _HEADING.match(block)
        belongs = (in_list and is_item) or in_section or _FENCE.match(block)
        if end and not leads_on and not (belongs and block_end - start <= _LONGEST_PASSAGE):
            yield text[start:end]
            start, in_list = block_start, False
        start, end = start if end else block_start, block_end
        leads_on = bool(_HEADING.match(block) and "\n" not in block) or block.endswith(":")
        in_list, was_item = leads_on or (in_list and is_item), is_item
    if end:
        yield text[start:end]


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Paragraphs, headings, fenced code, and list items with all that is indented under them."""
    start = end = at = 0
    fenced = after_break = False
    for line in text.split("\n"):
        heading = not fenced and bool(_HEADING.match(line))
        if line.strip():
            opens = not fenced and not line[0].isspace()
            if end and opens and (after_break or heading or _ITEM.match(line)):
                yield start, end
                end = 0
            start, end = start if end else at, at + len(line.rstrip())
            fenced ^= bool(_FENCE.match(line))
        after_break = heading or not line.strip()
        at += len(line) + 1
    if end:
        yield start, end
