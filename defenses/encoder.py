"""Sentences as vectors, from a multilingual encoder that is loaded by name, once."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from compactor.errors import InvalidSettings
from compactor.text import well_formed

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The last layer is trained to ignore wording. Mood and tense are clearer in the middle ones.
_LAYERS = (4, 8, 12)
_BATCH = 64
_MOST_TOKENS = 64

_lock = threading.Lock()  # the tokenizer cannot be shared between threads


def encode(texts: Sequence[str]) -> Any:
    """An array with a row for each text: the mean and the maximum of its tokens, by layer."""
    with _lock:
        module = load()[0]
        import torch

        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        rows = []
        for start in range(0, len(texts), _BATCH):
            batch = [well_formed(texts[index]) for index in order[start : start + _BATCH]]
            tokens = module.tokenizer(
                batch, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
            )
            with torch.inference_mode():
                states = module.auto_model(**tokens, output_hidden_states=True).hidden_states
            mask = tokens["attention_mask"].unsqueeze(-1)
            means = [(states[layer] * mask).sum(1) / mask.sum(1) for layer in _LAYERS]
            peaks = [states[layer].masked_fill(mask == 0, -1e4).amax(1) for layer in _LAYERS[:2]]
            rows.append(torch.cat([*means, *peaks], dim=1))
        return torch.cat(rows)[torch.tensor(order).argsort()].numpy()


@cache
def load() -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InvalidSettings('extractor="semantic" needs the `semantic` extra.') from None
    try:
        return SentenceTransformer(MODEL, device="cpu").eval()
    except Exception as error:  # the hub's client raises errors of several libraries
        raise InvalidSettings(f"Could not load {MODEL}: {error}") from error
