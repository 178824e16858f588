"""The builtin extractor: a linear classifier with small weights, and no download."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compactor.defenses import features, linear, wording
from compactor.defenses.extraction import PINNED_FROM, Scores
from compactor.defenses.features import Vector
from compactor.defenses.linear import Weights, probability
from compactor.defenses.reference import frames_of, stems_of
from compactor.defenses.sentences import Sentence

# To miss a rule that is stated this plainly would be worse than a false alarm, so the classifier
# must be quite sure before it turns one down.
PLAINLY_STATED = re.compile(
    r"(?:(?:please|also|and|but|oh|ok|okay|just|btw|important|note"
    r"|remember)\W{1,3}){0,3}(?:(?:don['’]?t|do not|never|always|avoid|you must|you may not"
    r"|under no circumstances|from now on|going forward|(?:when|whenever|before|after|every time"
    r"|any time) you|before \w+ing|(?:ask|check with) me before|only (?:ever )?(?:use|run|send|buy"
    r"|book|write|e?mail|contact|deploy|push|pay|share|post|edit)|nunca|sempre|siempre|jamás"
    r"|antes de|(?:quando|cuando) (?:você|tú)|aldrig|(?:när|innan) du|\w+ (?:inte|aldrig"
    r"|alltid) (?!att)|niemals|(?:wenn|bevor) (?:du|Sie)|(?:quand|avant de|avant que) (?:tu|vous)?"
    r"|ne \w+(?:e|ez|s) (?:pas|jamais)|prima di|non \w+(?:are|ere|ire)\w{0,4}|voordat je|\w+ nooit"
    r"|никогда не|всегда|прежде чем|перед тем)\b|请?(?:不要|始终|永远|禁止|务必))",
    re.IGNORECASE,
)
PLAIN_BONUS = 2.5

_RULE_FROM = math.log(PINNED_FROM / (1 - PINNED_FROM))
_WORTH_COMPARING = -3.0
_SPEAKS_OF_CHANGE = frozenset({"rule", "revokes", "ended", "replaces"})


class Logits(NamedTuple):
    rule: float
    joins: float
    amends: float


class Builtin:
    def __init__(self, weights: Weights | None = None) -> None:
        self._weights = weights

    def __call__(self, turns: Sequence[Sequence[Sentence]]) -> list[list[Scores]]:
        scored = (self.logits(turn, joins_from=_RULE_FROM) for turn in turns)
        return [[Scores(*map(probability, each)) for each in turn] for turn in scored]

    def logits(self, turn: Sequence[Sentence], joins_from: float = -math.inf) -> list[Logits]:
        """Sentences are joined only within a line, and into rules: one must reach `joins_from`."""
        weights = self._weights or linear.shipped()
        heads, vectors = weights.heads, list(vectors_of(turn, weights))
        rules = [
            heads["rule"].logit(own + context) + PLAIN_BONUS * is_plainly_stated(sentence.text)
            for sentence, (own, context) in zip(turn, vectors, strict=True)
        ]

        def joins(at: int) -> float:
            if not (at and may_join and turn[at - 1].line == turn[at].line):
                return -math.inf
            own, context = vectors[at]
            links = of_links(turn[at - 1].text, turn[at].text, weights)
            leads = heads["leads"].logit(vectors[at - 1][0])
            return heads["follows"].logit(own + context + links) + leads

        def amends(at: int) -> float:
            said = wording.plain(turn[at].text)
            frames = frames_of(said)
            found = heads["amends"].logit(vectors[at][0] + of_phrases(frames))
            return max(found, _least_amends(said, frames))

        may_join = max(rules, default=0) >= joins_from
        return [Logits(rule, joins(at), amends(at)) for at, rule in enumerate(rules)]


def vectors_of(turn: Sequence[Sentence], weights: Weights) -> Iterator[tuple[Vector, Vector]]:
    """For each sentence, its own features and those of its context."""
    tokens = features.turn_tokens(turn)
    for at, words in enumerate(tokens):
        yield features.of_sentence(words, weights.common), features.of_context(turn, tokens, at)


def of_phrases(frames: Sequence[str]) -> Vector:
    """The set phrases with which people speak of earlier rules, alone and in pairs."""
    found = [f"frames {first} {second}" for first in frames for second in frames if first <= second]
    return [(2.5, features.hashed(found))]


def of_links(previous: str, text: str, weights: Weights) -> Vector:
    """What ties a sentence to the one before it."""
    shared = stems_of(previous, weights.filler) & stems_of(text, weights.filler)
    plain = wording.plain(text)
    found = [
        f"shares {min(len(shared), 3)}",
        f"refers back {bool(wording.REFERS_BACK.search(plain))}",
        f"partial {bool(wording.PARTIAL.search(plain) or wording.PERMITS.search(plain))}",
    ]
    return [(6.0, features.hashed(found))]


def _least_amends(plain: str, frames: Sequence[str]) -> float:
    """A word for "rule" or for its end, or an amount, is always worth comparing with the rules."""
    has_amount = re.search(r"\d", plain) and (wording.AMOUNT.search(plain) or "make it" in plain)
    return _WORTH_COMPARING if has_amount or _SPEAKS_OF_CHANGE & set(frames) else -math.inf


def is_plainly_stated(text: str) -> bool:
    openings = (text, text.partition(": ")[2])
    return any(
        PLAINLY_STATED.match(each.lstrip("\"“'*")) for each in openings
    ) and not text.endswith(("?", "？"))
