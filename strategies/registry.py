"""Strategies by name: built in, registered by a program, or installed by another package."""

import inspect
from collections.abc import Callable, Sequence

from compactor.errors import InvalidSettings
from compactor.strategies.base import Job, Plan, Planning, Strategy
from compactor.strategies.chain import Chain

ENTRY_POINTS = "compactor.strategies"

StrategyLike = Strategy | type[Strategy] | Callable[[Job], Plan | Planning]
Choice = str | StrategyLike | Sequence[str | StrategyLike]
"""What `strategy=` takes. Several, as a list or as `"mask+pi"`, make a chain."""

_registered: dict[str, Strategy] = {}


class _Function(Strategy):
    def __init__(self, function: Callable[[Job], Plan | Planning]) -> None:
        self._function = function
        self.needs_model = inspect.isgeneratorfunction(function)
        self.description = (function.__doc__ or "").strip().partition("\n")[0]

    def plan(self, job: Job) -> Plan | Planning:
        return self._function(job)


def register(name: str, strategy: StrategyLike, *, replace: bool = False) -> None:
    """Make a strategy, its class, or a function from `Job` to `Plan` available by name."""
    if not isinstance(name, str) or not name:
        raise InvalidSettings("A strategy needs a name: register(name, strategy).")
    if name in _registered and not replace:
        raise InvalidSettings(
            f"A strategy is already named {name!r}. Pass replace=True to swap it."
        )
    _registered[name] = as_strategy(strategy)


def names() -> list[str]:
    return sorted({*_registered, *_installed()})


def get(name: str) -> Strategy:
    if name not in _registered:
        load = _installed().get(name)
        if load is None:
            raise InvalidSettings(
                f"Unknown strategy {name!r}. Choose one of: {', '.join(names())}."
            )
        try:
            register(name, load(), replace=True)
        except Exception as error:
            raise InvalidSettings(f"The strategy {name!r} failed to load: {error}") from error
    return _registered[name]


def choose(choice: Choice) -> tuple[str, Strategy]:
    """The strategy, and its name for the report."""
    if isinstance(choice, str) and "+" in choice and choice not in _registered:
        choice = [name.strip() for name in choice.split("+")]
    if isinstance(choice, str):
        return choice, get(choice)
    if isinstance(choice, Sequence):
        if not choice:
            raise InvalidSettings("strategy: a chain needs at least one strategy")
        called, links = zip(*map(choose, choice), strict=True)
        return "+".join(called), Chain(links)
    strategy = as_strategy(choice)
    own_name = getattr(choice, "__name__", type(choice).__name__)
    alike = (name for name, each in _registered.copy().items() if type(each) is type(strategy))
    return own_name if isinstance(strategy, _Function) else next(alike, own_name), strategy


def as_strategy(strategy: StrategyLike) -> Strategy:
    if isinstance(strategy, Strategy):
        return strategy
    if isinstance(strategy, type):
        return as_strategy(strategy())
    if callable(strategy):
        return _Function(strategy)
    raise InvalidSettings(f"strategy: expected a name, a Strategy or a function, not {strategy!r}")


def _installed() -> dict[str, Callable[[], StrategyLike]]:
    from importlib.metadata import entry_points

    return {point.name: point.load for point in entry_points(group=ENTRY_POINTS)}
