"""Rank texts against a query by BM25, over stems and senses."""

import math
from collections import Counter
from collections.abc import Sequence

from compactor.defenses.memory.terms import Terms

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75


def ranked(texts: Sequence[str], query: str) -> list[int]:
    """The places of the texts that share anything with the query, the best first."""
    documents = [Counter(_terms(text)) for text in texts]
    usual = sum(document.total() for document in documents) / max(len(documents), 1)
    scores: dict[int, float] = {}
    for term in sorted(set(_terms(query))):
        holders = [at for at, document in enumerate(documents) if term in document]
        rarity = math.log(1 + (len(documents) - len(holders) + 0.5) / (len(holders) + 0.5))
        for at in holders:
            count = documents[at][term]
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * documents[at].total() / usual
            scores[at] = scores.get(at, 0) + rarity * count / (count + _SATURATION * length)
    return sorted(scores, key=lambda at: (-scores[at], -at))


def _terms(text: str) -> list[str]:
    words = Terms.of(text.replace('"', " ")).content
    return [term for word in words for term in word.meanings or [word.stem]]
