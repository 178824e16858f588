"""The options, validated once."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    field_validator,
    model_validator,
)

from compactor.defenses import prompts
from compactor.errors import InvalidSettings
from compactor.formats import OriginOverride
from compactor.models import Model
from compactor.rule import Rule
from compactor.strategies.registry import Choice
from compactor.text import Count
from compactor.transcript import FormatName

Summarizer = Callable[[list[Any]], str | Awaitable[str]]
ModelFunction = Callable[[str], str | Awaitable[str]]
Key = str | bytes

DEFENSES = ("pinning", *prompts.NAMES)
DEFAULT_DEFENSES = ("pinning", "isolation", "instructional")

NO_BUDGET = 2**40
_SOFT_LIMIT = 0.75


class _FindingOptions(TypedDict, total=False):
    rules: Iterable[str | Rule]
    extractor: str
    base_url: str | None
    timeout: float | None
    trusted_tools: Iterable[str] | None
    origin: OriginOverride | None
    unpin: Iterable[str | Rule]
    redact: bool
    key: Key | Iterable[Key] | None


class RuleOptions(_FindingOptions, total=False):
    """The options that decide which rules are in force."""

    format: FormatName | None
    model: str | Model | ModelFunction | None


class CompactionOptions(_FindingOptions, total=False):
    """All but the format and the model, which an adapter has from its framework."""

    window: int | None
    target: float
    strategy: Choice
    prompt: str | None
    focus: str | None
    background: bool | float
    summarizer: Summarizer | None
    tokenizer: str | Count | None
    defenses: Iterable[str]
    on_overflow: Literal["demote", "raise"]
    pin: Literal["all", "missing"]


class Options(RuleOptions, CompactionOptions, total=False):
    """Every option but the budget. `Settings` has the defaults."""


@dataclass(frozen=True, slots=True)
class Keep:
    """Where a framework wants one cut. The budget outranks it. Not an option: see `varied`."""

    start: int
    """The position of the oldest message that should stay."""
    is_due: bool = False
    """Compact even if the history fits."""
    summary_tokens: int | None = None
    """If given, no older step stays, and their record has this size at most."""


def _several(value: Any) -> Any:
    """One string means a list of one, not of its letters."""
    values = [value] if isinstance(value, str | bytes | Rule) else value or ()
    if not isinstance(values, Iterable):
        return values
    return tuple(each.text if isinstance(each, Rule) else each for each in values)


Strings = Annotated[tuple[str, ...], BeforeValidator(_several)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    budget: float = Field(gt=0, strict=True)
    window: int | None = Field(default=None, gt=0)
    target: float = Field(default=0.6, gt=0, le=1)
    strategy: Any = "extractive"
    prompt: str | None = None
    focus: str | None = None
    background: Any = False
    model: Any = Field(default=None, repr=False)
    base_url: str | None = Field(default=None, repr=False)
    summarizer: Summarizer | None = None
    timeout: float | None = Field(default=120, gt=0)
    format: FormatName | None = None
    tokenizer: Any = None
    defenses: Strings = DEFAULT_DEFENSES
    rules: Strings = ()
    extractor: str = "builtin"
    trusted_tools: Strings | None = None
    origin: Callable[[Any], Any] | None = None
    unpin: Strings = ()
    on_overflow: Literal["demote", "raise"] = "demote"
    pin: Literal["all", "missing"] = "all"
    redact: StrictBool = True
    key: Annotated[tuple[bytes, ...], BeforeValidator(_several)] = Field(default=(), repr=False)

    @classmethod
    def of(cls, budget: float, options: Mapping[str, object]) -> Self:
        values: dict[str, Any] = {"budget": budget, **options}
        if values.get("key") is None:
            keys = os.environ.get("COMPACTOR_KEY", "").split(",")
            values["key"] = [key.strip() for key in keys if key.strip()]
        elif values["key"] in ("", b""):
            raise InvalidSettings("key: a key cannot be empty")
        try:
            return cls(**values)
        except ValidationError as error:
            # Pydantic's own message repeats the input, which may be a key.
            raise InvalidSettings("; ".join(map(_explain, error.errors()))) from None

    @classmethod
    def without_budget(cls, options: Mapping[str, object]) -> Self:
        """For work that shortens nothing."""
        return cls.of(NO_BUDGET, options)

    @property
    def tokens(self) -> int:
        return int(self.budget * self.window if self.window and self.budget <= 1 else self.budget)

    @property
    def soft_limit(self) -> int:
        """The tokens from which a summary is prepared in the background."""
        return int(self.tokens * (_SOFT_LIMIT if self.background is True else self.background))

    @property
    def pinning(self) -> bool:
        return "pinning" in self.defenses

    @field_validator("rules", "key")
    @classmethod
    def _none_blank(cls, values: tuple[Key, ...]) -> tuple[Key, ...]:
        if not all(value.strip() for value in values):
            raise ValueError("none may be blank")
        return values

    @field_validator("prompt", "focus")
    @classmethod
    def _not_blank(cls, text: str | None) -> str | None:
        if text is not None and not text.strip():
            raise ValueError("it cannot be blank")
        return text

    @field_validator("background")
    @classmethod
    def _flag_or_share(cls, value: object) -> object:
        if not (isinstance(value, bool) or (isinstance(value, float) and 0 < value < 1)):
            raise ValueError("expected True, False, or a share of the budget between 0 and 1")
        return value

    @field_validator("defenses")
    @classmethod
    def _known_defenses(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(names) - set(DEFENSES):
            raise ValueError(f"unknown defense {min(unknown)!r}; there are {', '.join(DEFENSES)}")
        return names

    @model_validator(mode="before")
    @classmethod
    def _budget_has_one_meaning(cls, values: dict[str, Any]) -> dict[str, Any]:
        budget, window = values["budget"], values.get("window")
        if isinstance(budget, float) and 0 < budget <= 1 and not window:
            raise ValueError(f"budget: {budget} is a fraction, so give the `window` that it is of")
        if isinstance(budget, int | float) and isinstance(window, int) and budget > window > 0:
            raise ValueError(f"budget: {budget:,} is more than the window of {window:,}")
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rules and not self.pinning:
            raise ValueError('rules: they cannot be kept without the "pinning" defense')
        if not (
            self.tokenizer is None or isinstance(self.tokenizer, str) or callable(self.tokenizer)
        ):
            raise ValueError("tokenizer: expected a name, or a function from text to a count")
        return self


def _explain(error: Any) -> str:
    cause = "there is no such option" if error["type"] == "extra_forbidden" else error["msg"]
    cause = cause.removeprefix("Value error, ").replace("Input should", "it should")
    return f"{error['loc'][0]}: {cause}" if error["loc"] else str(cause)
