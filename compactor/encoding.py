"""Count with a tiktoken encoding, and on several cores if there is much to count."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tiktoken

CountMany = Callable[[Sequence[str]], list[int]]

_CHUNK = 8000
_SEPARATOR = "<|endoftext|>"
_BATCH_SIZES = (30_000, 1_000_000)
"""Characters. Fewer are not worth a thread, and more would take much memory as tokens."""
_MOST_THREADS = 4


class Encoding:
    def __init__(self, encoding: "tiktoken.Encoding") -> None:
        self._encoding = encoding

    def count(self, text: str) -> int:
        return sum(map(len, map(self._encoding.encode_ordinary, _chunks(text))))

    def count_many(self, texts: Sequence[str]) -> list[int]:
        """In one call, since after each a thread waits some milliseconds for Python's lock."""
        encoding = self._encoding
        if _SEPARATOR not in encoding.special_tokens_set:
            return list(map(self.count, texts))
        chunked = [[] if _SEPARATOR in text else list(_chunks(text)) for text in texts]
        joined = _SEPARATOR.join([*(chunk for chunks in chunked for chunk in chunks), ""])
        tokens = encoding.encode(joined, allowed_special={_SEPARATOR}, disallowed_special=())

        sizes, end = [], 0
        for text, chunks in zip(texts, chunked, strict=True):
            start = end
            for _ in chunks:
                end = tokens.index(encoding.eot_token, end) + 1
            sizes.append(end - start - len(chunks) if chunks else self.count(text))
        return sizes


class _Threads:
    """They are kept, because tiktoken builds its tables anew for each thread."""

    def __init__(self) -> None:
        # One core is left to the caller, who looks for rules meanwhile.
        self._size = min(max((os.cpu_count() or 1) - 1, 1), _MOST_THREADS)
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._pool = ThreadPoolExecutor(self._size, "compactor-count")

    def start(self, many: CountMany, texts: list[str]) -> Iterator[tuple[str, int]]:
        """Start to count now. To iterate is to join in, and to wait. Some texts may be left out."""
        least, most = _BATCH_SIZES
        total = sum(map(len, texts))
        size = min(max(total // (self._size + 1), least), most)
        started = []
        with suppress(RuntimeError):  # as Python exits, it starts no more threads
            for batch in _batches(texts, size) if total >= least else ():
                started.append((batch, self._pool.submit(many, batch)))
        return (
            pair
            for batch, sizes in reversed(started)
            for pair in zip(batch, many(batch) if sizes.cancel() else sizes.result(), strict=True)
        )


threads = _Threads()


def _batches(texts: Sequence[str], characters: int) -> Iterator[list[str]]:
    """A text too long for any batch is left to be counted chunk by chunk."""
    batch: list[str] = []
    size = 0
    for text in texts:
        if len(text) <= _BATCH_SIZES[1]:
            batch.append(text)
            size += len(text)
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _chunks(text: str) -> Iterator[str]:
    """Cut before a space, where a token starts anyway. Long unbroken runs stall a tokenizer."""
    start = 0
    while len(text) - start > _CHUNK:
        space = text.rfind(" ", start + _CHUNK // 2, start + _CHUNK)
        end = space if space > 0 else start + _CHUNK
        yield text[start:end]
        start = end
    yield text[start:]
