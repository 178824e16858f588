"""Count tokens: with tiktoken when its vocabulary can be had, and by estimate otherwise."""

import logging
import math
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from compactor.encoding import CountMany, Encoding, threads
from compactor.errors import InvalidSettings
from compactor.estimate import estimate
from compactor.memo import Memo, fingerprint
from compactor.text import Count
from compactor.transcript import Message, Step

DEFAULT_ENCODING = "o200k_base"
MESSAGE_OVERHEAD = 4
"""Tokens for the role and the separators that a provider puts around each message."""
VOCABULARY_WAIT = 5.0
"""Seconds to wait for tiktoken, whose download has no timeout of its own."""

_USUAL_CHARACTERS = 4
"""In a token."""


class Counter:
    """Counts each text once."""

    def __init__(
        self, name: str, count: Count, notice: str | None = None, many: CountMany | None = None
    ) -> None:
        self.name = name
        self._count = count
        self._many = many
        self._notices = [notice] if notice else []
        self._known: Memo[int] = Memo(100_000)

    def __call__(self, text: str) -> int:
        key = fingerprint(text)
        tokens = self._known.get(key)
        if tokens is None:
            tokens = self._count(text) if text else 0
            self._known.put(key, tokens)
        return tokens

    @contextmanager
    def meanwhile(self, texts: Iterable[str], tokens: float = math.inf) -> Iterator[None]:
        """While the block runs, count these texts on other threads: the first `tokens` or so."""
        counted = threads.start(self._many, self._new(texts, tokens)) if self._many else ()
        yield
        for text, size in counted:
            self._known.put(fingerprint(text), size)

    def _new(self, texts: Iterable[str], tokens: float) -> list[str]:
        new: dict[str, None] = {}
        for text in texts:
            if self._known.get(fingerprint(text)) is None:
                new[text] = None
            tokens -= len(text) / _USUAL_CHARACTERS
            if tokens < 0:
                break
        return list(new)

    def message(self, message: Message) -> int:
        tokens = MESSAGE_OVERHEAD
        for piece in message.pieces:
            tokens += self(piece.text) + piece.priced
        return tokens

    def step(self, step: Step) -> int:
        return sum(map(self.message, step.messages))

    def steps(self, steps: Iterable[Step]) -> int:
        return sum(map(self.step, steps))

    def take_notices(self) -> list[str]:
        """What the user should be told about this counter. Each notice is given out once."""
        notices, self._notices = self._notices, []
        return notices


class _Vocabulary:
    """Loads one encoding on a thread that can be abandoned."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._exact: Counter | None = None
        self._fallback: Counter | None = None
        self._cause = f"no answer in {VOCABULARY_WAIT:g} seconds"
        self._deadline = time.monotonic() + VOCABULARY_WAIT
        self._thread = threading.Thread(target=self._load, name="compactor-vocabulary", daemon=True)
        self._thread.start()

    def _load(self) -> None:
        import tiktoken

        try:
            encoding = Encoding(tiktoken.get_encoding(self._name))
        except Exception as error:  # tiktoken lets through whatever the network or disk raised
            self._cause = type(error).__name__
        else:
            self._exact = Counter(self._name, encoding.count, many=encoding.count_many)

    def counter(self) -> Counter:
        self._thread.join(max(self._deadline - time.monotonic(), 0))
        if self._exact:
            return self._exact
        with _lock:
            if not self._fallback:
                notice = (
                    f"Could not load the {self._name} vocabulary ({self._cause}), so tokens are "
                    "estimated. Set COMPACTOR_TOKENIZER=estimate to skip the download."
                )
                logging.getLogger("compactor").warning(notice)
                self._fallback = Counter("estimate", estimate, notice)
            return self._fallback


_lock = threading.Lock()
_vocabularies: dict[str, _Vocabulary] = {}
_estimator = Counter("estimate", estimate)


def counter_for(tokenizer: str | Count | None) -> Counter:
    """The counter for an encoding's name, for `"estimate"`, or around the caller's function."""
    if callable(tokenizer):
        return Counter(getattr(tokenizer, "__name__", "custom"), tokenizer)
    name = tokenizer or os.environ.get("COMPACTOR_TOKENIZER") or DEFAULT_ENCODING
    if name == "estimate":
        return _estimator
    with _lock:
        if name not in _vocabularies:
            _check_name(name)
            _vocabularies[name] = _Vocabulary(name)
    return _vocabularies[name].counter()


def _check_name(name: str) -> None:
    import tiktoken

    # The listing takes tiktoken's lock, which a stalled download of another encoding may hold.
    names = tiktoken.registry.ENCODING_CONSTRUCTORS or tiktoken.list_encoding_names()
    if name not in names:
        known = ", ".join(["estimate", *sorted(names)])
        raise InvalidSettings(f"Unknown tokenizer {name!r}. Choose one of: {known}.")
