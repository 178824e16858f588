"""Settings, resolved into the objects that do the work. One serves many conversations."""

import hashlib
from collections.abc import Callable
from functools import cached_property

from compactor import models, strategies
from compactor.defenses.extraction import Finder
from compactor.defenses.extractors import finder_for
from compactor.defenses.model_extractor import Spans
from compactor.effects import Effect, Work
from compactor.errors import InvalidSettings
from compactor.formats import to_json
from compactor.memo import Memo
from compactor.settings import Settings
from compactor.strategies.registry import as_strategy
from compactor.tokens import Counter, counter_for


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = models.resolve(settings.model, settings.timeout)
        self.finder: Finder = finder_for(settings.extractor)
        self.found_by_model: Memo[Spans] = Memo(20_000)
        self._replies: Memo[str] = Memo(256)

        chosen = settings.strategy
        named = isinstance(chosen, str)
        self.strategy = strategies.get(chosen) if named else as_strategy(chosen)
        self.strategy_name: str = (
            chosen if named else getattr(chosen, "__name__", type(chosen).__name__)
        )
        if settings.summarizer:
            self.strategy_name = "summarizer"
        elif self.strategy.needs_model and not self.model:
            raise InvalidSettings(f"The strategy {self.strategy_name!r} needs `model`.")
        if settings.extractor == "model" and not self.model:
            raise InvalidSettings('extractor="model" needs `model`.')

    @cached_property
    def count(self) -> Counter:
        """Chosen once, so that a vocabulary that arrives late cannot move a cut."""
        return counter_for(self.settings.tokenizer)

    def ask(self, function: Callable[..., object], argument: object) -> Work[str]:
        """A usable reply, from memory if the same was asked before."""
        key = hashlib.sha256(to_json([argument]).encode(errors="replace")).digest()
        reply = self._replies.get(key)
        if reply is None:
            reply = models.usable((yield Effect(function, argument)))
            self._replies.put(key, reply)
        return reply
