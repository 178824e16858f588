"""Distil word vectors from the sentence encoder: python -m training.train_lexicon

Each word is encoded alone. The vocabulary owes nothing to the pairs of later words, so held-out
pairs meet as many unknown words as new ones would.
"""

import re
import zlib
from collections import Counter

import numpy as np
import tiktoken
import torch
from sklearn.cluster import KMeans

from compactor.defenses import encoder, wording
from compactor.defenses.features import CJK
from training import examples
from training.train_builtin import OUTPUT, SEED

PARTS, PART = 24, 4
FROM_TOKENIZER = 36_000
UNSPACED = 7_000
BATCH = 512

_SPACED = re.compile(r"[a-zß-öø-ÿа-яё]+")


def vocabulary() -> list[str]:
    """The words of the example turns, and the most frequent of two tokenizers."""
    turns = examples.turns("train")
    counts = Counter[str]()
    for turn in turns:
        for word in _SPACED.findall(wording.plain(turn.text)):
            counts[word] += 2 if turn.language == "en" else 1
    words = {word for word, times in counts.items() if times > 1}

    tokens = tiktoken.get_encoding("o200k_base")
    by_rank = (tokens.decode([rank]) for rank in range(tokens.n_vocab - 100))
    common = [t[1:] for t in by_rank if t[0] == " " and len(t) > 3 and _SPACED.fullmatch(t[1:])]
    words.update(common[:FROM_TOKENIZER])

    characters = set(re.findall(f"[{CJK}]", "".join(turn.text for turn in turns)))
    ranks = encoder.load().tokenizer.get_vocab()
    unspaced = [p for p in sorted(ranks, key=ranks.get) if 1 < len(p) < 7 and characters >= set(p)]
    return sorted({*words, *characters, *unspaced[:UNSPACED]})


def encode(words: list[str]) -> np.ndarray:
    model = encoder.load()
    lengths = [len(ids) for ids in model.tokenizer(words)["input_ids"]]
    order = np.argsort(lengths, kind="stable")
    batches = ([words[at] for at in order[n : n + BATCH]] for n in range(0, len(words), BATCH))
    with torch.inference_mode():
        vectors = np.concatenate([model.encode(batch, batch_size=BATCH) for batch in batches])
    return vectors[order.argsort()]


def reduce(vectors: np.ndarray) -> np.ndarray:
    """The main axes, partly whitened, and turned so that each part carries as much as any other."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    size = PARTS * PART
    turn = np.linalg.qr(np.random.default_rng(SEED).normal(size=(size, size)))[0]
    reduced = (vectors @ axes[:, -size:] / variances[-size:] ** 0.25) @ turn
    return reduced / np.linalg.norm(reduced, axis=1, keepdims=True)


def save(words: list[str], vectors: np.ndarray) -> None:
    """Each part of a vector becomes one byte: the nearest of 256 points that all parts share."""
    parts = vectors.reshape(-1, PART)
    points = KMeans(256, n_init=1, max_iter=50, random_state=SEED).fit(parts[::20])
    table = np.round(points.cluster_centers_ * 256).astype(np.int8).tobytes()
    codes = points.predict(parts).astype(np.uint8).tobytes()
    data = "\n".join(words).encode() + b"\0" + table + codes
    (OUTPUT / "lexicon.bin").write_bytes(zlib.compress(data, 9))


if __name__ == "__main__":
    known = vocabulary()
    save(known, reduce(encode(known)))
