"""A small recurrent network, which says what later words do to a rule.

`training/train_network.py` has the same network, in torch.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from compactor.defenses import lexicon
from compactor.defenses.linear import WEIGHTS
from compactor.defenses.reference import Match, Reference

Array = NDArray[np.float32]

_NO_MEANING = (0.0,) * lexicon.SIZE
_HALF = np.array(0.5, np.float32)
"""A plain number would be converted anew at every step."""


class Layer(NamedTuple):
    weights: Array
    """A row for each input."""
    biases: Array

    def __call__(self, inputs: Array) -> Array:
        # Row by row. For a larger product BLAS starts threads, which costs more than it saves.
        return (inputs[..., None, :] @ self.weights)[..., 0, :] + self.biases


class Network:
    def __init__(self, layers: Mapping[str, Layer], known: Mapping[str, int]) -> None:
        self._layers = layers
        self._known = known
        ways = layers["forwards.state"], layers["backwards.state"]
        self._state_weights = np.stack([way.weights for way in ways])
        self._state_biases = np.stack([way.biases for way in ways])[:, None]

    def __call__(self, reference: Reference) -> list[float]:
        """A logit for each of `ending.KINDS`."""
        texts = self._states([self._words(reference.of_later), self._words(reference.of_rule)])
        both = np.concatenate([part for each in texts for part in (each.max(0), each.mean(0))])
        logits: list[float] = self._layers["out"](self._layers["joined"](both).clip(0)).tolist()
        return logits

    def _words(self, matches: Sequence[Match]) -> Array:
        facts = [(*(each.word.meaning or _NO_MEANING), *each.facts()) for each in matches]
        words, known = self._layers["word"](np.array(facts, np.float32)), self._layers["known"]
        for row, match in enumerate(matches):
            if (at := self._known.get(match.word.text)) is not None:
                words[row] += known.weights[at] + known.biases
        return words

    def _states(self, texts: Sequence[Array]) -> list[Array]:
        """A gated recurrent unit. A step is dear, so it takes all texts and both ways at once."""
        size = self._state_weights.shape[1]
        inputs = np.zeros((max(map(len, texts)), 2, len(texts), 3 * size), np.float32)
        for at, words in enumerate(texts):
            inputs[: len(words), 0, at] = self._layers["forwards.word"](words)
            inputs[: len(words), 1, at] = self._layers["backwards.word"](words[::-1])

        state, steps = np.zeros((2, len(texts), size), np.float32), []
        for new in inputs:
            old = state @ self._state_weights + self._state_biases
            gates = _HALF + _HALF * np.tanh(_HALF * (new + old))
            offered = np.tanh(new[..., 2 * size :] + gates[..., :size] * old[..., 2 * size :])
            state = offered + gates[..., size : 2 * size] * (state - offered)
            steps.append(state)
        states = np.array(steps)
        return [states[: len(t), :, at].reshape(len(t), -1) for at, t in enumerate(texts)]


def networks_of(data: bytes) -> tuple[Network, ...]:
    """From a line of JSON with the scales and biases, and then a byte for each weight."""
    head, _, weights = zlib.decompress(data).partition(b"\n")
    index = json.loads(head)
    known = {word: at for at, word in enumerate(index["known"])}

    def layer(entry: Mapping[str, Any]) -> Layer:
        steps = np.frombuffer(weights[slice(*entry["span"])], np.int8)
        scaled = steps.reshape(len(entry["scales"]), -1).T * np.array(entry["scales"])
        return Layer(scaled.astype(np.float32, order="C"), np.array(entry["biases"], np.float32))

    return tuple(
        Network({name: layer(entry) for name, entry in layers.items()}, known)
        for layers in index["networks"]
    )


@cache
def shipped() -> tuple[Network, ...]:
    return networks_of((WEIGHTS / "network.bin").read_bytes())
