"""Train the networks that judge later words: python -m training.train_network

Reads only the training split. The pairs are too few to teach grammar, so the reader first learns
to imitate the sentence encoder on the example turns. Each network then goes on from there.
"""

import json
import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import dropout, mse_loss, relu
from torch.nn.utils.rnn import pad_sequence

from compactor.defenses import lexicon, linear, sentences
from compactor.defenses.ending import KINDS
from compactor.defenses.linear import Weights
from compactor.defenses.reference import FACTS, Match, Reference
from training import examples, variants
from training.examples import Pair, Turn
from training.measure import RETIRING
from training.train_builtin import OUTPUT, SEED
from training.train_semantic import vectors_for

NETWORKS = 3
WORD, STATE, JOINED, IMITATED = 96, 64, 96, 256
IMITATING_EPOCHS, EPOCHS = 6, 6
BATCH = 64

# Inputs are scaled so that each kind starts with a like say.
GAINS = torch.tensor([4.0] * lexicon.SIZE + [2.0] * FACTS)
HAS_CONTENT, PHRASES = lexicon.SIZE + 6, lexicon.SIZE + 9


class Text(NamedTuple):
    inputs: torch.Tensor
    known: torch.Tensor
    """The place of each word among the known ones, counted from 1."""


class Network(nn.Module):
    def __init__(self, known: int) -> None:
        super().__init__()
        self.word = nn.Linear(len(GAINS), WORD)
        self.known = nn.Embedding.from_pretrained(torch.zeros(known + 1, WORD), False, 0)
        self.forwards = nn.GRU(WORD, STATE, batch_first=True)
        self.backwards = nn.GRU(WORD, STATE, batch_first=True)
        self.joined = nn.Linear(8 * STATE, JOINED)
        self.out = nn.Linear(JOINED, len(KINDS))

    def forward(self, laters: Sequence[Text], rules: Sequence[Text], noise: float) -> torch.Tensor:
        both = torch.cat([self.summary(laters, noise), self.summary(rules, noise)], dim=1)
        return self.out(relu(self.joined(dropout(both, noise))))

    def summary(self, texts: Sequence[Text], noise: float) -> torch.Tensor:
        inputs, known = (pad_sequence(part, batch_first=True) for part in zip(*texts, strict=True))
        lengths = torch.tensor([[len(text.known)] for text in texts])
        # Hiding subjects and set phrases keeps the network from leaning on any one of them.
        inputs, chance = inputs.float() * GAINS, torch.rand(2, *known.shape, 1)
        inputs[..., : lexicon.SIZE] *= chance[0] >= noise * (1 + inputs[..., HAS_CONTENT, None]) / 2
        inputs[..., PHRASES:] *= chance[1] >= noise
        words = dropout(self.word(inputs) + self.known(known), noise)

        from_end = (lengths - 1 - torch.arange(known.shape[1])).unsqueeze(2)
        turned = words.gather(1, from_end.clamp(min=0).expand_as(words))
        states = torch.cat([self.forwards(words)[0], self.backwards(turned)[0]], dim=2)
        highest = states.masked_fill(from_end < 0, -1).amax(1)
        return torch.cat([highest, (states * (from_end >= 0)).sum(1) / lengths], dim=1)


def known_words(weights: Weights) -> dict[str, int]:
    """Function words and marks, which the lexicon barely tells apart, get vectors of their own."""
    return {word: at for at, word in enumerate(sorted(weights.common | weights.filler), start=1)}


def text_of(matches: Sequence[Match], known: dict[str, int]) -> Text:
    rows = [[*(m.word.meaning or [0] * lexicon.SIZE), *m.facts()] for m in matches]
    places = [known.get(match.word.text, 0) for match in matches]
    return Text(torch.tensor(np.array(rows, dtype=np.float32)).half(), torch.tensor(places))


def imitate(turns: Sequence[Turn], weights: Weights) -> Network:
    torch.manual_seed(SEED)
    known, vectors = known_words(weights), vectors_for(turns)
    said = sorted(
        {s.text for turn in turns for s in sentences.split(turn.text) if len(s.text) < 130}
    )
    targets = np.stack([vectors[text] for text in said]).astype(np.float32)
    targets = (targets - targets.mean(axis=0)) / (targets.std(axis=0) + 0.1)
    targets = targets @ np.linalg.eigh(targets[::5].T @ targets[::5])[1][:, -IMITATED:]
    targets /= targets.std(axis=0) ** 0.7
    texts = [text_of(Reference("", text, weights).of_later, known) for text in said]
    rows = list(zip(texts, torch.tensor(targets / targets.std()), strict=True))
    network, head = Network(len(known)), nn.Linear(4 * STATE, IMITATED)

    def loss(texts: Sequence[Text], wanted: Sequence[torch.Tensor]) -> torch.Tensor:
        return mse_loss(head(network.summary(texts, 0.03)), torch.stack(wanted))

    descend(nn.ModuleList([network, head]), [rows] * IMITATING_EPOCHS, loss, 6e-3, SEED)
    return network


def train(
    start: Network, pairs: Sequence[Pair], turns: Sequence[Turn], weights: Weights, seed: int
) -> Network:
    torch.manual_seed(seed)
    rng, known, network = random.Random(seed), known_words(weights), deepcopy(start)
    network.joined.reset_parameters()
    network.out.reset_parameters()

    def row(pair: Pair) -> tuple[Text, Text, torch.Tensor]:
        reference = Reference(pair.rule, pair.later, weights)
        kinds = ("reaffirm", "conflict", "other") if pair.kind == variants.ORDINARY else [pair.kind]
        label = torch.tensor([kind in kinds for kind in KINDS])
        return text_of(reference.of_later, known), text_of(reference.of_rule, known), label

    def loss(laters: list[Text], rules: list[Text], labels: list[torch.Tensor]) -> torch.Tensor:
        logs, right = network(laters, rules, 0.2).log_softmax(1), torch.stack(labels)
        # To be wrong on whether the rule ends counts twice.
        retiring = torch.tensor([kind in RETIRING for kind in KINDS])
        same_side = retiring == (right & retiring).any(1, keepdim=True)
        hits = (logs.masked_fill(~each, -1e4).logsumexp(1) for each in (right, same_side))
        return -sum(hits).mean() - 0.03 * logs.mean()

    written = [row(pair) for pair in pairs]
    made = [row(pair) for n in (0, 1) for pair in variants.of(pairs, turns, weights, 2 * seed + n)]
    epochs = [written + rng.sample(made, len(written) * 2 // 3) for _ in range(EPOCHS)]
    descend(network, epochs, loss, 5e-3, seed)
    return network


def descend(
    module: nn.Module, epochs: list[list], loss: Callable[..., torch.Tensor], rate: float, seed: int
) -> None:
    """Each row starts with a text. Those of like length share a batch, which saves padding."""
    rng, batches = random.Random(seed), []
    for rows in epochs:
        rows = sorted(rows, key=lambda row: len(row[0].known) + 4 * rng.random())  # noqa: PLW2901
        starts = range(0, len(rows), BATCH)
        batches += [rows[start : start + BATCH] for start in rng.sample(starts, len(starts))]
    optimizer = torch.optim.AdamW(module.parameters(), weight_decay=0.08, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, len(batches), pct_start=0.15)
    for batch in batches:
        optimizer.zero_grad()
        loss(*zip(*batch, strict=True)).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimizer.step()
        schedule.step()


def layers_of(network: Network) -> Iterator[tuple[str, torch.Tensor, torch.Tensor]]:
    yield "word", network.word.weight * GAINS, network.word.bias
    yield "known", network.known.weight[1:].T, torch.zeros(WORD)
    for way, unit in (("forwards", network.forwards), ("backwards", network.backwards)):
        yield f"{way}.word", unit.weight_ih_l0, unit.bias_ih_l0
        yield f"{way}.state", unit.weight_hh_l0, unit.bias_hh_l0
    yield "joined", network.joined.weight, network.joined.bias
    yield "out", network.out.weight, network.out.bias


@torch.no_grad()
def stored(networks: Sequence[Network], weights: Weights) -> bytes:
    """As `defenses/network.py` reads them."""
    data, index = b"", [{} for _ in networks]
    for network, layers in zip(networks, index, strict=True):
        for name, matrix, biases in layers_of(network):
            scales = matrix.abs().amax(1) / 127
            own = (matrix / scales[:, None]).round().to(torch.int8).numpy().tobytes()
            layers[name] = {
                "span": [len(data), len(data) + len(own)],
                "scales": [round(scale, 7) for scale in scales.tolist()],
                "biases": [round(bias, 4) for bias in biases.tolist()],
            }
            data += own
    head = json.dumps({"known": list(known_words(weights)), "networks": index})
    return zlib.compress(head.encode() + b"\n" + data, 9)


def train_all(turns: Sequence[Turn], pairs: Sequence[Pair], weights: Weights) -> bytes:
    start = imitate(turns, weights)
    return stored([train(start, pairs, turns, weights, SEED + n) for n in range(NETWORKS)], weights)


if __name__ == "__main__":
    trained = train_all(examples.turns("train"), examples.pairs("train"), linear.shipped())
    (OUTPUT / "network.bin").write_bytes(trained)
