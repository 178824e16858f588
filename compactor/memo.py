"""A bounded cache that threads can share."""

import hashlib
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

V = TypeVar("V")


class Memo(Generic[V]):
    """Holds at most twice `size` entries, and forgets those not used lately.

    Two generations instead of a linked list: a hit is one dictionary lookup, and the worst that a
    race can do is forget an entry.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._young: dict[Hashable, V] = {}
        self._old: dict[Hashable, V] = {}

    def get(self, key: Hashable) -> V | None:
        value = self._young.get(key)
        if value is None and (value := self._old.get(key)) is not None:
            self.put(key, value)
        return value

    def put(self, key: Hashable, value: V) -> None:
        if len(self._young) >= self._size:
            self._old, self._young = self._young, {}
        self._young[key] = value


def fingerprint(text: str) -> tuple[int, int]:
    """A key for a text that does not keep the text alive. Python caches the hash of a string."""
    return len(text), hash(text)


def digest(*parts: str | bytes) -> bytes:
    """A key for something that one conversation must never get from another."""
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogatepass")
        whole.update(len(data).to_bytes(8))
        whole.update(data)
    return whole.digest()


def longest_known(memo: Memo[str], keys: Sequence[bytes], otherwise: str) -> tuple[int, str]:
    """Of the keys of ever longer prefixes, the position and value of the last that is known."""
    known = ((n, hit) for n in reversed(range(len(keys))) if (hit := memo.get(keys[n])))
    return next(known, (0, otherwise))
