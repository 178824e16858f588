"""Settings, resolved into the objects that do the work. One serves many conversations."""

import copy
from collections.abc import Hashable
from functools import cached_property
from typing import Any, TypeVar

from compactor import models
from compactor.ask import Asking
from compactor.consulting import Consultation, Limits
from compactor.defenses.extraction import Finder
from compactor.defenses.extractors import finder_for
from compactor.defenses.model_extractor import Spans
from compactor.effects import Work, is_async, relay
from compactor.errors import InvalidSettings
from compactor.memo import Memo
from compactor.preparation import Shelf
from compactor.settings import Keep, Settings
from compactor.strategies.registry import choose
from compactor.tokens import Counter, counter_for

T = TypeVar("T")

_LEAST_WINDOW = 32_000


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keep: Keep | None = None
        self.model = models.resolve(settings.model, settings.base_url)
        own_window = self.model.window if self.model and not settings.summarizer else None
        self.limits = Limits(own_window or settings.window)
        self.finder: Finder = finder_for(settings.extractor)
        self.found_by_model: Memo[Spans] = Memo(20_000)
        self.replies: Memo[str] = Memo(500)
        self.summaries: Memo[str] = Memo(500)
        """By a digest of all that went into each."""
        self.failures: Memo[tuple[int, str]] = Memo(500)
        self.shelf = Shelf()

        self.strategy_name, self.strategy = choose(settings.strategy)
        if settings.summarizer:
            self.strategy_name = "summarizer"
        self._check()

    def _check(self) -> None:
        settings = self.settings
        asks_model = self.strategy.needs_model and not settings.summarizer
        if asks_model and not self.model:
            raise InvalidSettings(f"The strategy {self.strategy_name!r} needs `model`.")
        if (settings.prompt or settings.focus) and not asks_model:
            option = "prompt" if settings.prompt else "focus"
            raise InvalidSettings(f"{option}: {self.strategy_name!r} sends no prompt to a model.")
        if settings.extractor == "model" and not self.model:
            raise InvalidSettings('extractor="model" needs `model`.')

    @property
    def window(self) -> int:
        """The summarizer's window. If that is a guess, an overflow corrects it."""
        # A history is compacted when it passes the budget, and should then take one call.
        return self.limits.window or max(self.settings.tokens * 3 // 2, _LEAST_WINDOW)

    @property
    def waits_for_model(self) -> bool:
        return self.strategy.needs_model or bool(self.settings.summarizer)

    @property
    def works_ahead(self) -> bool:
        return bool(self.settings.background) and self.waits_for_model

    @property
    def needs_callers_loop(self) -> bool:
        """An async function or client of the user's may be bound to the user's event loop."""
        if self.settings.summarizer:
            return is_async(self.settings.summarizer)
        return bool(self.model and is_async(self.model.call) and not self.model.is_ours)

    @cached_property
    def reading_key(self) -> Hashable | None:
        """Equal for engines that read alike. None if a reading is not worth or safe to remember."""
        s = self.settings
        if s.origin or s.extractor == "model" or not s.pinning:
            return None
        return s.format, s.rules, s.extractor, s.trusted_tools, s.redact, s.key

    @cached_property
    def count(self) -> Counter:
        """Chosen once, so that a vocabulary that arrives late cannot move a cut."""
        return counter_for(self.settings.tokenizer)

    def varied(self, **changes: Any) -> "Engine":
        """The same engine and caches, with another budget or target, or with a `keep`."""
        other = copy.copy(self)
        other.keep = changes.pop("keep", self.keep)
        other.settings, other.count = self.settings.model_copy(update=changes), self.count
        return other

    def consultation(self) -> Consultation:
        """For one piece of work, whose cost it adds up."""
        settings = self.settings

        def count(text: str) -> int:  # so that work with no model call loads no vocabulary
            return self.count(text)

        return Consultation(
            self.model, self.limits, count, self.replies, settings.defenses, settings.timeout
        )

    def consult(self, asking: Asking[T]) -> Work[T]:
        """Run code that yields its questions. Only it can tell a good reply, so none is kept."""
        return relay(asking, self.consultation().ask_afresh)
