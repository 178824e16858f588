"""The two models behind the check on claims, stored as plain data in `weights/claims.*`."""

import json
import zlib
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import mul
from typing import Literal

from compactor.defenses.claim_support import Evidence
from compactor.defenses.claim_wording import Passage, Vocabulary, of_claim
from compactor.defenses.features import BUCKETS
from compactor.defenses.linear import WEIGHTS, Head, probability

Kind = Literal["approval", "instruction", "lift"]
KINDS: tuple[Kind, ...] = ("approval", "instruction", "lift")


@dataclass(frozen=True, slots=True)
class Guess:
    """What a sentence seems to claim."""

    chance: float
    """That it claims anything, and is no plain fact."""
    kinds: dict[Kind, float]

    @property
    def kind(self) -> Kind:
        return max(KINDS, key=self.kinds.__getitem__)


@dataclass(frozen=True, slots=True)
class Network:
    """One hidden layer over named features: a "yes" counts only together with its question."""

    inputs: Mapping[str, Sequence[float]]
    output: Sequence[float]

    def logit(self, evidence: Evidence) -> float:
        known = {name: value for name, value in evidence.items() if value and name in self.inputs}
        values = list(known.values())
        units = zip(*map(self.inputs.__getitem__, known), strict=True)
        hidden = [max(sum(map(mul, unit, values)), 0.0) for unit in units]
        return float(sum(map(mul, hidden, self.output)))


@dataclass(frozen=True, slots=True)
class Model:
    vocabulary: Vocabulary
    heads: Mapping[str, Head]
    support: Network

    def guess(self, sentence: Passage, heading: Passage | None) -> Guess:
        vector = of_claim(sentence, heading)
        chances = {name: probability(head.logit(vector)) for name, head in self.heads.items()}
        return Guess(chances["claim"], {kind: chances[kind] for kind in KINDS})

    def bears_out(self, guess: Guess, evidence: Evidence) -> float:
        return probability(self.support.logit(with_kinds(evidence, guess)))


def with_kinds(evidence: Evidence, guess: Guess) -> Evidence:
    """All that the network is given."""
    return {"bias": 1.0, **evidence, **{kind: guess.kinds[kind] for kind in KINDS}}


@cache
def shipped() -> Model:
    index = json.loads((WEIGHTS / "claims.json").read_text(encoding="utf-8"))
    table = zlib.decompress((WEIGHTS / "claims.bin").read_bytes())
    heads = {
        name: Head(array("b", table[n * BUCKETS : (n + 1) * BUCKETS]), head["scale"], head["bias"])
        for n, (name, head) in enumerate(index["heads"].items())
    }
    vocabulary = Vocabulary(index["cues"], index["filler"].split())
    return Model(vocabulary, heads, Network(**index["support"]))
