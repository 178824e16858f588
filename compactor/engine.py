"""Settings, resolved into the objects that do the work. One serves many conversations."""

from functools import cached_property
from typing import TypeVar

from compactor import models, strategies
from compactor.ask import Asking
from compactor.consulting import Consultation
from compactor.defenses.extraction import Finder
from compactor.defenses.extractors import finder_for
from compactor.defenses.model_extractor import Spans
from compactor.effects import Work
from compactor.errors import InvalidSettings
from compactor.memo import Memo
from compactor.settings import Settings
from compactor.strategies.registry import as_strategy
from compactor.tokens import Counter, counter_for

T = TypeVar("T")


class Engine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = models.resolve(settings.model, settings.base_url)
        self.finder: Finder = finder_for(settings.extractor)
        self.found_by_model: Memo[Spans] = Memo(20_000)
        self.replies: Memo[str] = Memo(256)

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

    def consultation(self) -> Consultation:
        """For one piece of work, whose cost it adds up."""
        settings = self.settings

        def count(text: str) -> int:  # so that work with no model call loads no vocabulary
            return self.count(text)

        return Consultation(self.model, count, self.replies, settings.defenses, settings.timeout)

    def consult(self, asking: Asking[T]) -> Work[T]:
        """Run code that yields its questions for the model."""
        return self.consultation().answer(asking)
