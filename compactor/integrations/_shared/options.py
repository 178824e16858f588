"""The options that every adapter takes, beside those of the framework's own summarizer."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from compactor.errors import InvalidSettings
from compactor.gate import Decision, Gate
from compactor.memory import MemoryAgent
from compactor.models import Backend, Reply, Request
from compactor.report import Report
from compactor.settings import CompactionOptions, RuleOptions

Approve = Callable[[Decision, str, Any], bool | Awaitable[bool]]

_DEFAULT_WITH_MODEL = "structured"


class ReportOptions(CompactionOptions, total=False):
    """For an adapter that has no hook before a model call or a tool call."""

    on_report: Callable[[Report], object] | None


class _Obeying(TypedDict, total=False):
    reminders: bool | MemoryAgent
    gate: bool | Gate
    approve: Approve | None


class AdapterOptions(ReportOptions, _Obeying, total=False):
    pass


@dataclass(frozen=True, slots=True)
class FrameworkModel:
    """A framework's model object, as calls. It needs only one of them."""

    label: str
    ask: Callable[[Request], Reply] | None = None
    aask: Callable[[Request], Awaitable[Reply]] | None = None
    window: int | None = None
    reasoning_tokens: int = 0
    """Room for thinking, which providers count toward the limit of a reply."""

    def backend(self, *, for_async: bool) -> Backend:
        call = (self.aask or self.ask) if for_async else (self.ask or self.aask)
        if call is None:
            raise InvalidSettings(f"model: {self.label} cannot be called")
        return Backend(self.label, call, window=self.window, reasoning_tokens=self.reasoning_tokens)


def rereadable(options: Mapping[str, Any]) -> dict[str, Any]:
    """An adapter reads its options more than once, and `rules` may be an iterator."""
    return {k: list(v) if isinstance(v, Iterator) else v for k, v in options.items()}


def for_compaction(options: Mapping[str, Any], model: object, *, for_async: bool) -> dict[str, Any]:
    """A model is given in order to write summaries, so it changes the default strategy."""
    ours = {"on_report", *_Obeying.__annotations__}
    chosen = {name: value for name, value in options.items() if name not in ours}
    if model is None:
        return chosen
    if isinstance(model, FrameworkModel):
        model = model.backend(for_async=for_async)
    return {"strategy": _DEFAULT_WITH_MODEL, **chosen, "model": model}


def for_rules(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that find the same rules with no model call."""
    names = RuleOptions.__annotations__.keys() - {"model", "base_url"}
    chosen = {name: value for name, value in options.items() if name in names}
    return {**chosen, "extractor": "builtin"} if chosen.get("extractor") == "model" else chosen


def check(options: Mapping[str, Any]) -> None:
    for name, kind in (("reminders", MemoryAgent), ("gate", Gate)):
        if not isinstance(options.get(name, False), bool | kind):
            raise InvalidSettings(f"{name}: expected True, False or a {kind.__name__}")
    for name in ("on_report", "approve"):
        if options.get(name) is not None and not callable(options[name]):
            raise InvalidSettings(f"{name}: expected a function")
    if options.get("approve") and not options.get("gate"):
        raise InvalidSettings("approve: it answers the gate's questions, so it needs `gate`")
