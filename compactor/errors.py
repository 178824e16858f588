"""The errors that compactor raises."""

from collections.abc import Mapping


class CompactorError(Exception):
    """The base of every error that compactor raises."""


class InvalidTranscript(CompactorError, ValueError):
    """A conversation, or the file that holds it, cannot be read."""


class InvalidMessage(InvalidTranscript):
    """One message cannot be read."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(position, cause)
        self.position = position
        self.cause = cause

    def __str__(self) -> str:
        return f"message {self.position}: {self.cause}"


class InvalidSettings(CompactorError, ValueError):
    """An argument has a value that cannot be used."""


class BudgetTooSmall(CompactorError):
    """What must be kept does not fit. `needs` gives the tokens of each part."""

    def __init__(self, budget: int, needs: Mapping[str, int]) -> None:
        super().__init__(budget, dict(needs))
        self.budget = budget
        self.needs = {part: tokens for part, tokens in needs.items() if tokens}

    def __str__(self) -> str:
        parts = ", ".join(f"{tokens:,} for {part}" for part, tokens in self.needs.items())
        return (
            f"The budget is {self.budget:,} tokens, but {sum(self.needs.values()):,} are needed: "
            f"{parts}. Raise `budget`, or shorten one of these."
        )


class ModelFailed(CompactorError):
    """A model or summarizer gave no usable answer. The pipeline reports it and goes on."""


class Overflow(ModelFailed):
    """The prompt does not fit the model's window."""


class LimitRefused(ModelFailed):
    """The model does not accept the output limit. Perhaps only beside so long a prompt."""

    def __init__(self, detail: str, or_overflow: bool = False) -> None:
        super().__init__(detail)
        self.or_overflow = or_overflow


class MissingExtra(CompactorError, ImportError):
    """A feature was used without the optional dependency that it needs."""
