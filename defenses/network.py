"""A small recurrent network in plain Python, which says what later words do to a rule.

`training/train_network.py` has the same network, in torch.
"""

import json
import math
import struct
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import add, mul
from typing import Any

from compactor.defenses import lexicon
from compactor.defenses.linear import WEIGHTS
from compactor.defenses.reference import Match, Reference

KINDS = ("lift", "replace", "narrow", "once", "doubt", "reaffirm", "conflict", "other", "reinstate")
"""`training/data/README.md` explains them."""

_NO_MEANING = (0.0,) * lexicon.SIZE
_STEPS = 1024
_ZERO = 2**31


class Layer:
    """A matrix of bytes, with a scale and a bias for each output.

    The weights of each input are packed into one long integer, 32 bits to an output, so that one
    multiplication serves all outputs. That is several times as fast as a sum for each.
    """

    def __init__(self, weights: bytes, scales: Sequence[float], biases: Sequence[float]) -> None:
        self._lanes = struct.Struct(f"<{len(scales)}I")
        self._zero = self._packed([0] * len(scales))
        signed, inputs = array("b", weights), len(weights) // len(scales)
        self._columns = [self._packed(signed[n::inputs]) - self._zero for n in range(inputs)]
        self._outputs = [(scale / _STEPS, bias) for scale, bias in zip(scales, biases, strict=True)]

    def __call__(self, inputs: Iterable[float]) -> list[float]:
        return self._unpacked(sum(map(mul, [round(x * _STEPS) for x in inputs], self._columns)))

    def column(self, at: int) -> list[float]:
        """The outputs if this input is 1 and all others are 0."""
        return self._unpacked(_STEPS * self._columns[at])

    def _unpacked(self, total: int) -> list[float]:
        sums = self._lanes.unpack((total + self._zero).to_bytes(self._lanes.size, "little"))
        return [(x - _ZERO) * a + b for x, (a, b) in zip(sums, self._outputs, strict=True)]

    def _packed(self, values: Iterable[int]) -> int:
        return int.from_bytes(self._lanes.pack(*[value + _ZERO for value in values]), "little")


class Network:
    def __init__(self, layers: Mapping[str, Layer], known: Mapping[str, int]) -> None:
        self._layers = layers
        self._known = known

    def __call__(self, reference: Reference) -> list[float]:
        """A logit for each of `KINDS`."""
        both = [*self._summary(reference.of_later), *self._summary(reference.of_rule)]
        return self._layers["out"](max(x, 0) for x in self._layers["joined"](both))

    def _summary(self, matches: Sequence[Match]) -> list[float]:
        """The highest and the mean of each state, from reading forwards and backwards."""
        words = [self._word(match) for match in matches]
        forwards = zip(*self._states("forwards", words), strict=True)
        backwards = zip(*self._states("backwards", words[::-1]), strict=True)
        states = [*forwards, *backwards]
        return [*map(max, states), *(sum(each) / len(words) for each in states)]

    def _word(self, match: Match) -> list[float]:
        seen = self._layers["word"]([*(match.word.meaning or _NO_MEANING), *match.facts()])
        if (at := self._known.get(match.word.text)) is None:
            return seen
        return list(map(add, seen, self._layers["known"].column(at)))

    def _states(self, way: str, words: Iterable[list[float]]) -> Iterator[list[float]]:
        """A gated recurrent unit."""
        of_word, of_state = self._layers[f"{way}.word"], self._layers[f"{way}.state"]
        state: list[float] = []
        for word in words:
            new, old = of_word(word), of_state(state)
            size = len(new) // 3
            gates = [0.5 + math.tanh(x / 2) / 2 for x in map(add, new[: 2 * size], old)]
            offered = map(math.tanh, map(add, new[2 * size :], map(mul, gates, old[2 * size :])))
            steps = zip(offered, gates[size:], state or [0] * size, strict=True)
            state = [value + kept * (before - value) for value, kept, before in steps]
            yield state


def networks_of(data: bytes) -> tuple[Network, ...]:
    """From a line of JSON with the scales and biases, and then a byte for each weight."""
    head, _, weights = zlib.decompress(data).partition(b"\n")
    index = json.loads(head)
    known = {word: at for at, word in enumerate(index["known"])}

    def layer(entry: Mapping[str, Any]) -> Layer:
        return Layer(weights[slice(*entry["span"])], entry["scales"], entry["biases"])

    return tuple(
        Network({name: layer(entry) for name, entry in layers.items()}, known)
        for layers in index["networks"]
    )


@cache
def shipped() -> tuple[Network, ...]:
    return networks_of((WEIGHTS / "network.bin").read_bytes())
