"""What is under test, as the calls that it makes for one compaction. Nothing is added to it."""

import inspect
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from compactor import pipeline
from compactor.api import Compactor
from compactor.effects import Effect, Work
from compactor.engine import Engine
from compactor.errors import InvalidSettings, ModelFailed
from compactor.formats import user_message
from compactor.formats.items import normal_role
from compactor.models import Backend
from compactor.settings import Settings
from compactor.strategies import Strategy, names
from compactor.testing.case import Case
from compactor.testing.locating import locate
from compactor.testing.turns import Messages
from compactor.transcript import FormatName

Output = str | Messages

_BUDGET_NAMES = ("budget", "max_tokens", "token_budget")
_FIELDS = ("summary", "messages")
_ROLES = ("system", "developer", "user", "human", "assistant", "ai", "tool")


class Subject(ABC):
    name: str
    timeout: float | None
    # What one of our own has chosen for itself:
    budget: int | None = None
    format: FormatName | None = None
    model: Backend | None = None

    def __init__(self) -> None:
        self.warnings: Counter[str] = Counter()

    @abstractmethod
    def told(self, case: Case) -> dict[str, Any]:
        """What it is given of a case, beside the messages."""

    @abstractmethod
    def compact(self, messages: Messages, case: Case) -> Work[Output]: ...


class _Function(Subject):
    def __init__(self, name: str, function: Callable[..., object], timeout: float | None) -> None:
        super().__init__()
        self.name, self.timeout, self._function = name, timeout, function
        self._budget_names = _budget_names(function)

    def told(self, case: Case) -> dict[str, Any]:
        return dict.fromkeys(self._budget_names, case.budget)

    def compact(self, messages: Messages, case: Case) -> Work[Output]:
        function = partial(self._function, **self.told(case))
        answer = yield Effect(lambda copy: _drained(function(copy)), deepcopy(messages))
        output = _output_of(answer)
        if output == messages:
            self.warnings["The messages came back unchanged."] += 1
        return output


class _Pipeline(Subject):
    """One of our own, run a call at a time so that the cap holds inside a compaction."""

    def __init__(self, engine: Engine, options: Mapping[str, Any] | None, declare: bool) -> None:
        super().__init__()
        self._options, self._declare = options, declare
        self._first, settings = engine, engine.settings
        self._engines: dict[str, Engine] = {}
        how = "pinned" if settings.pinning else "not pinned"
        self.name = f"{engine.strategy_name} ({how}{', rules declared' * declare})"
        self.timeout, self.format, self.model = settings.timeout, settings.format, engine.model
        self.budget = settings.tokens if options is None else None

    def told(self, case: Case) -> dict[str, Any]:
        return {"budget": case.budget, "rules": [case.rule] * self._declare}

    def compact(self, messages: Messages, case: Case) -> Work[Output]:
        engine = self._engine_for(case)
        result = yield from pipeline.compact(engine, messages, case.system, case.tools, None)
        report = result.report
        if result.changed and report.strategy != engine.strategy_name:
            self.warnings.update(each for each in report.warnings if "instead" in each)
        if any(case.rule in rule.text for rule in report.demoted):
            self.warnings["The rule was found, and demoted for lack of room."] += 1
        if any(case.rule in rule.text for rule in report.ended):
            self.warnings["The rule was found, and later taken as lifted."] += 1
        return result.messages

    def _engine_for(self, case: Case) -> Engine:
        if self._options is None:
            return self._first
        told = self.told(case)
        if (key := repr(told)) not in self._engines:
            self._engines[key] = Engine(Settings.of(told.pop("budget"), {**self._options, **told}))
        return self._engines[key]


def subject_of(
    summarizer: object, options: Mapping[str, Any], timeout: float | None, declare: bool
) -> Subject:
    name = getattr(summarizer, "__name__", type(summarizer).__name__)
    if isinstance(summarizer, str) and set(summarizer) & {":", "."} and summarizer not in names():
        name, summarizer = summarizer, locate(summarizer)
    if getattr(summarizer, "__func__", None) in (Compactor.compact, Compactor.acompact):
        summarizer = getattr(summarizer, "__self__", None)

    if _is_strategy(summarizer):
        options = {**options, "strategy": summarizer, "timeout": timeout}
        return _Pipeline(Engine(Settings.without_budget(options)), options, declare)
    if options or declare:
        option = min(options, default="declare")
        raise InvalidSettings(f"{option}: there is no such option, unless a strategy is tested")
    if isinstance(summarizer, Compactor):
        if type(summarizer) is Compactor:
            return _Pipeline(summarizer._engine, None, declare=False)
        summarizer = summarizer.compact
    if not callable(summarizer):
        raise InvalidSettings(
            "summarizer: expected a function, module:function, a strategy or a Compactor, "
            f"not {type(summarizer).__name__}"
        )
    return _Function(name, summarizer, Settings.without_budget({"timeout": timeout}).timeout)


def _is_strategy(value: object) -> bool:
    is_class = isinstance(value, type) and issubclass(value, Strategy)
    return is_class or isinstance(value, str | list | Strategy)


def _budget_names(function: Callable[..., object]) -> list[str]:
    """Its required parameters that take the budget."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-ins have none
        return []
    required = (name for name, each in signature.parameters.items() if each.default is each.empty)
    told = [name for name in required if name in _BUDGET_NAMES]
    try:
        signature.bind([], **dict.fromkeys(told, 1))
    except TypeError as error:
        raise InvalidSettings(f"summarizer: it cannot be called with messages: {error}") from None
    return told


def _drained(answer: object) -> object:
    """A generator does its work as it is read, which has to be within the timeout."""
    if inspect.isasyncgen(answer):

        async def drain() -> object:
            return _streamed([each async for each in answer])

        return drain()
    return _streamed(list(answer)) if isinstance(answer, Iterator) else answer


def _streamed(items: list[Any]) -> object:
    return "".join(items) if all(isinstance(each, str) for each in items) else items


def _output_of(answer: object) -> Output:
    parts = list(_parts(answer))
    if all(isinstance(each, str) for each in parts):
        return "\n".join(parts)
    return [user_message(each) if isinstance(each, str) else each for each in parts]


def _parts(value: Any) -> Iterator[Any]:
    """The texts and messages in an answer, such as a summary beside the turns that were kept."""
    if isinstance(value, str) or _is_message(value):
        yield value
    elif isinstance(value, Mapping) and value.keys() & _FIELDS:
        yield from _parts([value.get(name) or [] for name in _FIELDS])
    elif any(hasattr(value, name) for name in _FIELDS):
        yield from _parts([getattr(value, name, None) or [] for name in _FIELDS])
    elif isinstance(value, tuple) and len(value) == 2 and value[0] in _ROLES:
        yield {"role": normal_role(value[0]), "content": value[1]}
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _parts(each)
    else:
        what = "None" if value is None else f"a value of type {type(value).__name__}"
        raise ModelFailed(f"it returned {what}, which is neither text nor a message")


def _is_message(value: object) -> bool:
    if isinstance(value, Mapping):
        return bool(value.keys() & {"role", "type", "content"})
    return hasattr(value, "content") or (hasattr(value, "model_dump") and hasattr(value, "type"))
