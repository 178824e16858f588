"""Logistic regressions over hashed features, stored as plain data: JSON and a byte a weight."""

import json
import math
import zlib
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from operator import itemgetter

from compactor.defenses.features import BUCKETS, Vector

WEIGHTS = files("compactor.defenses") / "weights"


@dataclass(frozen=True, slots=True)
class Head:
    weights: "array[int]"
    scale: float
    bias: float

    def logit(self, vector: Vector) -> float:
        total = sum(value * self._sum(buckets) for value, buckets in vector)
        return total * self.scale + self.bias

    def _sum(self, buckets: Sequence[int]) -> int:
        # The time goes into waiting for memory, and `itemgetter` asks for many weights at once.
        if len(buckets) > 1:
            return int(sum(itemgetter(*buckets)(self.weights)))
        return self.weights[buckets[0]] if buckets else 0


@dataclass(frozen=True, slots=True)
class Weights:
    heads: Mapping[str, Head]
    common: frozenset[str]
    """The most frequent words of each language."""
    filler: frozenset[str]
    """Words that say nothing about which rule is meant."""


@cache
def shipped() -> Weights:
    index = json.loads((WEIGHTS / "builtin.json").read_text(encoding="utf-8"))
    table = zlib.decompress((WEIGHTS / "builtin.bin").read_bytes())
    heads = {
        name: Head(array("b", table[n * BUCKETS : (n + 1) * BUCKETS]), head["scale"], head["bias"])
        for n, (name, head) in enumerate(index["heads"].items())
    }
    return Weights(heads, frozenset(index["common"].split()), frozenset(index["filler"].split()))


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-max(logit, -30)))
