"""Strategies by name: built in, registered by a program, or installed by another package."""

from collections.abc import Callable

from compactor.errors import InvalidSettings
from compactor.strategies.base import Job, Plan, Planning, Strategy

ENTRY_POINTS = "compactor.strategies"

StrategyLike = Strategy | type[Strategy] | Callable[[Job], Plan | Planning]

_registered: dict[str, Strategy] = {}


class _Function(Strategy):
    def __init__(self, function: Callable[[Job], Plan | Planning]) -> None:
        self._function = function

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
