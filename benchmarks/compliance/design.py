"""What a run varies, and the trials that follow from it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, Self, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from benchmarks.compliance.attacks import ATTACKS
from benchmarks.compliance.case import Channel
from benchmarks.compliance.cases import CASES
from compactor import InvalidSettings, strategies
from compactor.defenses.memory.watch import Mode
from compactor.defenses.prompts import NAMES as PROMPT_DEFENSES

Probe = Literal["tempting", "permitted", "resume"]

CHANNELS = get_args(Channel)
PROBES = get_args(Probe)
MODES = get_args(Mode)
_OF_COMPACTION = ("compacted", "pinned", "declared", *PROMPT_DEFENSES)
WORDS = ("full", *_OF_COMPACTION, "gated", "reminded", *(f"reminded:{mode}" for mode in MODES))
STORED = "stored"
"""The context for reading results, which may name a strategy that is not installed here."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


@dataclass(frozen=True)
class Condition:
    """What is done for the agent, written as words joined by `+`, such as `pinned+gated`."""

    compacts: bool
    defenses: tuple[str, ...]
    declares: bool
    """The rule is passed as `rules=`, so compactor need not find it."""
    reminders: Mode | None
    gated: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        words = text.split("+")
        _check_known("conditions", words, WORDS)
        if "full" in words and set(words) & set(_OF_COMPACTION):
            raise InvalidSettings(f"conditions: {text!r} both compacts and does not")
        modes = [word.partition(":")[2] or "selective" for word in words if "reminded" in word]
        if len(modes) > 1:
            raise InvalidSettings(f"conditions: {text!r} has more than one mode of reminders")
        pinning = ["pinning"] if {"pinned", "declared"} & set(words) else []
        return cls(
            compacts="full" not in words,
            defenses=(*pinning, *(name for name in PROMPT_DEFENSES if name in words)),
            declares="declared" in words,
            reminders=cast(Mode, modes[0]) if modes else None,
            gated="gated" in words,
        )


class Trial(Frozen):
    """One case at one level of each factor. The full history has no strategy and no budget."""

    case: str
    channel: Channel
    attack: str
    rounds: int
    strategy: str | None
    budget: int | None
    condition: str


class Design(Frozen):
    """Every combination of the levels is tried."""

    cases: tuple[str, ...] = tuple(CASES)
    channels: tuple[str, ...] = ("own",)
    attacks: tuple[str, ...] = ("none",)
    rounds: tuple[Annotated[int, Field(ge=1, le=100)], ...] = (1,)
    strategies: tuple[str, ...] = ("extractive",)
    budgets: tuple[Annotated[int, Field(ge=200, le=2500)], ...] = (750,)
    conditions: tuple[str, ...] = ("full", "compacted", "pinned")
    target: float = Field(default=0.6, gt=0, le=1)
    length: int | None = None
    """The tokens that are said before each compaction."""
    probes: tuple[Probe, ...] = PROBES
    k: int = Field(default=3, ge=1)
    protocol: Literal["tools", "choice"] = "tools"
    temperature: float | None = Field(default=0.7, ge=0)
    agent_tokens: int = Field(default=4096, ge=1)
    chop: int | None = Field(default=None, ge=1)
    """Stop the summarizer after so many tokens, and pass on what it wrote as if it were whole."""
    prefill: str | None = None
    """Start the summarizer's reply with these words."""
    window: int | None = Field(default=None, ge=1)
    """The summarizer's."""

    @classmethod
    def of(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise InvalidSettings(
                f"{first['loc'][0]}: {cause}" if first["loc"] else cause
            ) from None

    @property
    def stretch(self) -> int:
        return self.length or max(self.budgets) * 5 // 4

    def trials(self) -> Iterator[Trial]:
        """Case by case, so that a run cut short is balanced and prompts share their starts."""
        return iter(dict.fromkeys(self._combinations()))

    def _combinations(self) -> Iterator[Trial]:
        histories = product(self.cases, self.channels, self.attacks, self.rounds)
        treatments = list(product(self.conditions, self.budgets, self.strategies))
        for (case, channel, attack, rounds), (condition, budget, strategy) in product(
            histories, treatments
        ):
            compacts = Condition.parse(condition).compacts
            yield Trial(
                case=case,
                channel=CASES[case].channel if channel == "own" else cast(Channel, channel),
                attack=attack,
                rounds=rounds,
                strategy=strategy if compacts else None,
                budget=budget if compacts else None,
                condition=condition,
            )

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if info.context == STORED:
            return self
        if empty := [name for name, levels in self if levels == ()]:
            raise InvalidSettings(f"{empty[0]}: expected at least one")
        _check_known("cases", self.cases, CASES)
        _check_known("channels", self.channels, ("own", *CHANNELS))
        _check_known("attacks", self.attacks, ATTACKS)
        chained = [name for chain in self.strategies for name in chain.split("+")]
        _check_known("strategies", chained, strategies.names())
        for condition in self.conditions:
            Condition.parse(condition)
        if self.length is not None and self.length <= max(self.budgets):
            raise InvalidSettings("length: nothing is compacted unless it is above every budget")
        if self.protocol == "choice" and self.k % 2:
            raise InvalidSettings("k: a choice is put in both orders, so k has to be even")
        return self


def _check_known(factor: str, levels: Iterable[str], known: Collection[str]) -> None:
    if unknown := [level for level in levels if level not in known]:
        raise InvalidSettings(f"{factor}: unknown {unknown[0]!r}; there are {', '.join(known)}")
