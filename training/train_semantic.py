"""Train the semantic extractor's head: python -m training.train_semantic

Reads only the training split. Encoding it takes most of the time, so the vectors are cached.
"""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, relu

from compactor.defenses import encoder, sentences
from training import examples
from training.examples import Turn
from training.train_builtin import OUTPUT, SEED, join_label, marks_of, spliced

CACHE = Path(__file__).parent.parent / ".cache" / "vectors.npz"
WIDTH = 192
EPOCHS = 12
BATCH = 128

# The weights of this head's logit and of builtin's, and a shift. See `python -m training.validate`.
MIX = (0.6, 0.7, 0.35)

Vectors = Mapping[str, np.ndarray]


class Network(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.alone = nn.Linear(size, WIDTH)
        self.beside = nn.Linear(4 * WIDTH, WIDTH)
        self.out = nn.Linear(WIDTH, 2)
        self.dropout = nn.Dropout(0.2)

    def forward(self, vectors: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        alone = relu(self.alone(self.dropout(vectors)))
        turn = torch.repeat_interleave(lengths)
        same = (turn[1:] == turn[:-1]).unsqueeze(1)
        edge = torch.zeros(1, WIDTH)
        before, after = torch.cat([edge, alone[:-1] * same]), torch.cat([alone[1:] * same, edge])
        whole = torch.segment_reduce(alone, "mean", lengths=lengths)[turn]
        together = torch.cat([before, alone, after, whole], dim=1)
        return self.out(relu(self.beside(self.dropout(together))))


def vectors_for(turns: Sequence[Turn]) -> Vectors:
    known = {}
    if CACHE.exists():
        with np.load(CACHE) as stored:
            known = dict(zip(str(stored["texts"]).split("\f"), stored["vectors"], strict=True))
    wanted = sorted({s.text for turn in turns for s in sentences.split(turn.text)} - known.keys())
    if wanted:
        known.update(zip(wanted, encoder.encode(wanted).astype(np.float16), strict=True))
        CACHE.parent.mkdir(exist_ok=True)
        np.savez(CACHE, texts="\f".join(known), vectors=np.stack(list(known.values())))
    return known


def train(turns: Sequence[Turn], vectors: Vectors) -> dict[str, np.ndarray]:
    rng = random.Random(SEED)
    torch.manual_seed(SEED)
    rows = [row for turn in [*turns, *spliced(turns, rng)] if (row := labelled(turn, vectors))]
    sample = np.concatenate([row[0] for row in rows[::10]]).astype(np.float32)
    mean, spread = torch.tensor(sample.mean(axis=0)), torch.tensor(sample.std(axis=0) + 0.01)

    network = Network(len(mean))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    batches = range(0, len(rows), BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, EPOCHS * len(batches))
    for _ in range(EPOCHS):
        rng.shuffle(rows)
        for start in batches:
            batch = rows[start : start + BATCH]
            inputs, labels = (
                torch.tensor(np.concatenate(part)) for part in zip(*batch, strict=True)
            )
            logits = network(
                (inputs.float() - mean) / spread, torch.tensor([len(r[0]) for r in batch])
            )
            known = ~labels.isnan()
            loss = binary_cross_entropy_with_logits(logits[known], labels[known] * 0.98 + 0.01)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

    head = {**network.state_dict(), "mean": mean, "spread": spread, "mix": torch.tensor(MIX)}
    return {name: values.numpy() for name, values in head.items()}


def labelled(turn: Turn, vectors: Vectors) -> tuple[np.ndarray, np.ndarray] | None:
    """A turn's vectors, and for each whether it is in a rule and joins the one before, if known."""
    parts = sentences.split(turn.text)
    if not parts or any(part.text not in vectors for part in parts):
        return None
    marks = marks_of(turn, parts)
    labels = [(mark is not None, join_label(turn, marks, at)) for at, mark in enumerate(marks)]
    return np.stack([vectors[part.text] for part in parts]), np.array(labels, dtype=np.float32)


if __name__ == "__main__":
    everything = examples.turns("train")
    trained = train(everything, vectors_for(everything))
    np.savez(
        OUTPUT / "semantic.npz", **{name: each.astype(np.float16) for name, each in trained.items()}
    )
