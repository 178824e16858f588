"""The strategy, and the hooks that it adds to an agent."""

import asyncio
import copy
from dataclasses import dataclass
from typing import Any, Self, Unpack
from weakref import WeakKeyDictionary

from strands import Agent, context_manager
from strands._context_manager.strategies.offload.conditions import ResolvedConditions
from strands.context_manager import ContextState, OffloadStrategy, OffloadTarget, SummarizeConfig
from strands.hooks import AfterModelCallEvent, BeforeModelCallEvent, BeforeToolCallEvent, HookOrder
from strands.models import Model
from strands.models._defaults import DEFAULT_CONTEXT_WINDOW_LIMIT

from compactor import models
from compactor.errors import BudgetTooSmall, InvalidSettings
from compactor.integrations._shared import AdapterOptions
from compactor.integrations._shared.blocks import adapter_for
from compactor.integrations._shared.lenient import LenientAdapter
from compactor.integrations._shared.options import rereadable
from compactor.integrations.strands.messages import History
from compactor.integrations.strands.model import invocation, summarizer_for
from compactor.settings import Keep, ModelFunction

_DEFAULT_SHARE = 0.85
_AFTER_OVERFLOW = 0.75
"""The provider counts more than we do, by an unknown amount. Strands tries three times."""


@dataclass
class _Attachment:
    adapter: LenientAdapter
    """Its budget is the ceiling."""
    limit: int
    failure: tuple[Exception, list[Any]] | None = None
    """What went wrong in this pass, and the messages as they were."""


class CompactorStrategy:
    """Keeps each request within `budget`: tokens, or a share of the window, 85% by default.

    The agent's own model writes the summaries, unless there is a `model`.
    """

    name = "compactor"

    def __init__(
        self,
        budget: float | None = None,
        model: Model | str | models.Model | ModelFunction | None = None,
        **options: Unpack[AdapterOptions],
    ) -> None:
        self._budget, self._model = budget, model
        # They are read once for each agent.
        self._options = rereadable(options)
        self._conditions = ResolvedConditions()
        self._agents: WeakKeyDictionary[Any, _Attachment] = WeakKeyDictionary()

    def when(
        self,
        *,
        context_utilization: float | str | None = None,
        block_threshold: int | str | None = None,
        preserve_recent: int | str | None = None,
    ) -> Self:
        """A copy with `context_utilization` as a limit. The limit outranks `preserve_recent`."""
        conditions: Any = {
            "context_utilization": context_utilization,
            "block_threshold": block_threshold,
            "preserve_recent": preserve_recent,
        }
        other = copy.copy(self)
        other._conditions, other._agents = ResolvedConditions(conditions), WeakKeyDictionary()
        return other

    def init(self, agent: Agent) -> None:
        model = self._model or agent.model
        summarizer = summarizer_for(model) if isinstance(model, Model) else model
        limit, ceiling = self._limits(agent)
        adapter = adapter_for(ceiling, summarizer, self._options)
        self._agents[agent] = _Attachment(adapter, limit or adapter.budget)
        agent.hooks.add_callback(BeforeModelCallEvent, self._raise, order=HookOrder.SDK_LAST)
        agent.hooks.add_callback(AfterModelCallEvent, self._raise, order=HookOrder.SDK_LAST)
        if adapter.has_gate:
            # Last, so that it checks the call as other hooks have left it.
            agent.hooks.add_callback(BeforeToolCallEvent, self._gate, order=HookOrder.SDK_LAST)

    async def apply(self, context: ContextState) -> bool:
        if context.agent not in self._agents:
            self.init(context.agent)
        attachment = self._agents[context.agent]
        token = invocation.set(context.invocation_context)
        try:
            return await self._compact(attachment, context)
        except Exception as error:
            attachment.failure = error, list(context.messages)
            raise
        finally:
            invocation.reset(token)

    async def _compact(self, attachment: _Attachment, context: ContextState) -> bool:
        adapter, agent, history = attachment.adapter, context.agent, History(context.messages)
        beside = agent.system_prompt, agent.tool_registry.get_all_tool_specs()
        tokens = await asyncio.to_thread(adapter.count, history.messages, *beside)
        ceiling = adapter.budget
        if excess := await _excess_of(context):
            ceiling = min(ceiling, int(tokens * _AFTER_OVERFLOW / excess))
        limit = adapter.workable(attachment.limit, ceiling, adapter.count(history.pinned, *beside))
        if history.pinned and tokens > limit:
            pinned = adapter.count(history.pinned)
            if pinned >= limit:
                raise BudgetTooSmall(limit, {"the pinned messages": pinned})
            limit, ceiling = limit - pinned, ceiling - pinned

        keep = None
        if recent := self._conditions.preserve_recent:
            keep = Keep(max(len(history.messages) - recent.of(len(context.messages)), 0))
        fitted = await adapter.afit_within(limit, ceiling, history.messages, *beside, keep=keep)
        if fitted.changed:
            context.messages[:] = history.after(fitted)
        return fitted.changed

    def _limits(self, agent: Agent) -> tuple[int | None, float]:
        """What `context_utilization` asks for, and how far that may give way."""
        known: Any = self._options.get("window") or agent.model.context_window_limit
        window: int = known or DEFAULT_CONTEXT_WINDOW_LIMIT
        utilization = self._conditions.context_utilization
        limit, budget = utilization.of(window) if utilization else None, self._budget
        if budget is None:
            return limit, max(limit or 0, int(_DEFAULT_SHARE * window))
        is_share = isinstance(budget, float) and 0 < budget <= 1
        return limit, int(budget * window) if is_share else budget

    def _raise(self, event: BeforeModelCallEvent | AfterModelCallEvent) -> None:
        """Strands only logs what a strategy raises, and then drops messages, rules and all."""
        attachment = self._agents[event.agent]
        if attachment.failure:
            error, event.agent.messages[:] = attachment.failure
            attachment.failure = None
            raise error

    async def _gate(self, event: BeforeToolCallEvent) -> None:
        if event.cancel_tool:
            return
        adapter, use = self._agents[event.agent].adapter, event.tool_use
        messages = History(event.agent.messages).messages
        if objection := await adapter.aobjection(use["name"], use["input"], messages):
            event.cancel_tool = objection


async def _excess_of(context: ContextState) -> float:
    """The windows that the messages fill by Strands' count, if it is about to truncate them."""
    if context.overflow:
        return 1
    if context.utilization < 1:
        return 0
    model = context.agent.model
    filled = model.estimate_utilization(await model.count_tokens(context.messages))
    return filled if filled >= 1 else 0


class Offload:
    """Strands' builders. Only `summarize("*")` differs."""

    drop = context_manager.Offload.drop
    truncate = context_manager.Offload.truncate

    @staticmethod
    def summarize(
        target: OffloadTarget = "*",
        config: SummarizeConfig | None = None,
        *,
        budget: float | None = None,
        **options: Any,
    ) -> OffloadStrategy:
        """It takes the options of `CompactorStrategy`, but for `target`, which is Strands'."""
        config = config or {}
        if target != "*":
            if options or budget is not None:
                raise InvalidSettings('target: compactor and its options apply only to "*"')
            return context_manager.Offload.summarize(target, config)
        if prompt := config.get("system_prompt"):
            options.setdefault("prompt", prompt)
        return CompactorStrategy(budget, options.pop("model", config.get("model")), **options)
