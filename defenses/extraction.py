"""From a scorer's verdict on each sentence to whole rules. Every extractor shares this."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

from compactor.defenses import headings, sentences, wording
from compactor.defenses.sentences import Sentence
from compactor.memo import Memo, fingerprint

PINNED_FROM = 0.5
"""The confidence from which a span is a rule."""

_JOINS = 0.52
_MOST_SENTENCES = 4
_LONGEST_PASSAGE = 400
_PASTED_AT_MOST = 0.25
_FOUND_BY_MODEL = 0.9


class Scores(NamedTuple):
    """Probabilities for one sentence."""

    rule: float
    joins: float
    """That it and the sentence before are one rule, if either is part of any."""
    amends: float
    """That it speaks about an earlier rule."""


Scorer = Callable[[Sequence[Sequence[Sentence]]], list[list[Scores]]]
"""The extractor interface: from the sentences of some turns to their scores."""


class Finding(NamedTuple):
    """A whole rule, or one sentence that is none."""

    start: int
    end: int
    score: float
    amends: float
    pasted: bool
    text: str = ""

    @property
    def is_rule(self) -> bool:
        return self.score >= PINNED_FROM


class Finder:
    """Reads each text once. It remembers offsets, and none of anyone's words."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._known: Memo[tuple[Finding, ...]] = Memo(50_000)
        self._added: Mapping[str, Sequence[tuple[int, int]]] = {}

    def adding(self, spans: Mapping[str, Sequence[tuple[int, int]]]) -> Self:
        """A finder that also takes these spans of these texts as rules."""
        finder = copy(self)
        finder._added = spans
        return finder

    def prepare(self, texts: Iterable[str]) -> None:
        """Score the texts that are new in one batch."""
        new = [text for text in dict.fromkeys(texts) if self._known.get(fingerprint(text)) is None]
        self._read(new)

    def find(self, text: str) -> list[Finding]:
        known = self._known.get(fingerprint(text))
        findings = list(self._read([text])[0] if known is None else known)
        for start, end in self._added.get(text, ()):
            findings = _with_span(findings, start, end)
        return [each._replace(text=text[each.start : each.end]) for each in findings]

    def score_of(self, text: str) -> float:
        return max((finding.score for finding in self.find(text)), default=0)

    def _read(self, texts: Sequence[str]) -> list[tuple[Finding, ...]]:
        turns = [sentences.split(text) for text in texts]
        scores = self._scorer(turns) if texts else []
        found = [
            tuple(_under_headings(text, list(_assemble(turn, its_scores))))
            for text, turn, its_scores in zip(texts, turns, scores, strict=True)
        ]
        for text, findings in zip(texts, found, strict=True):
            self._known.put(fingerprint(text), findings)
        return found


def passages_of(text: str, findings: Sequence[Finding]) -> Iterator[Sequence[Finding]]:
    """The short lines that hold several findings."""
    start = 0
    for at in range(1, len(findings) + 1):
        if at == len(findings) or text[findings[at - 1].end : findings[at].start].strip(" "):
            if at - start > 1 and findings[at - 1].end - findings[start].start <= _LONGEST_PASSAGE:
                yield findings[start:at]
            start = at


def _assemble(turn: Sequence[Sentence], scores: Sequence[Scores]) -> Iterator[Finding]:
    rule = [
        min(score.rule, _PASTED_AT_MOST) if sentence.pasted else score.rule
        for sentence, score in zip(turn, scores, strict=True)
    ]
    for start, end in _runs(turn, scores):
        best = max(rule[start:end])
        whole = [(start, end)] if best >= PINNED_FROM else [(i, i + 1) for i in range(start, end)]
        for first, last in whole:
            amends = max(score.amends for score in scores[first:last])
            span = turn[first].start, turn[last - 1].end
            yield Finding(*span, max(rule[first:last]), amends, turn[first].pasted)


def _runs(turn: Sequence[Sentence], scores: Sequence[Scores]) -> Iterator[tuple[int, int]]:
    """Ranges of sentences that would be one rule, with its conditions and exceptions."""
    start = 0
    for at in range(1, len(turn)):
        before, sentence = turn[at - 1], turn[at]
        if sentence.pasted or before.pasted or sentence.line > before.line + 1:
            joins = False
        elif wording.QUALIFIES.match(wording.plain(sentence.text)):
            joins = True
        elif sentence.line != before.line or at - start >= _MOST_SENTENCES:
            joins = False
        else:
            # Two orders side by side stay apart, so that each can be lifted.
            apart = all(wording.ORDERS.match(wording.plain(s.text)) for s in (before, sentence))
            joins = scores[at].joins >= _JOINS and not apart
        if not joins:
            yield start, at
            start = at
    if turn:
        yield start, len(turn)


def _under_headings(text: str, findings: list[Finding]) -> Iterator[Finding]:
    """Make one rule of a heading and its list or block, where either would mislead alone."""
    starts = [finding.start for finding in findings]
    done = 0
    for start, body, end, by_wording in headings.sections_of(text) if "\n" in text else ():
        first, items = max(bisect_right(starts, start) - 1, 0), bisect_left(starts, body)
        last = bisect_left(starts, end)
        whole = findings[first:last]
        if first < done or first >= items or any(each.pasted for each in whole):
            continue
        heading, rules = findings[items - 1], [each for each in whole if each.is_rule]
        are_fragments = any(text[each.start].islower() for each in findings[items:last])
        depends = (heading.is_rule or are_fragments) if by_wording is None else by_wording
        if depends and rules and (heading.is_rule or len(rules) * 3 >= len(whole)):
            best, amends = max(e.score for e in rules), max(e.amends for e in whole)
            yield from findings[done:first]
            yield Finding(min(start, whole[0].start), max(end, whole[-1].end), best, amends, False)
            done = last
        elif heading.is_rule and heading.start >= start:  # a title is no rule
            yield from findings[done : items - 1]
            yield heading._replace(score=0.0)
            done = items
    yield from findings[done:]


def _with_span(findings: list[Finding], start: int, end: int) -> list[Finding]:
    """Make one rule of the whole sentences that a span touches, unless they were pasted."""
    touched = [each for each in findings if each.start < end and each.end > start]
    if not touched or any(each.pasted for each in touched):
        return findings
    score = max(_FOUND_BY_MODEL, *(each.score for each in touched))
    merged = Finding(
        touched[0].start, touched[-1].end, score, max(t.amends for t in touched), False
    )
    return sorted([merged, *(each for each in findings if each not in touched)])
