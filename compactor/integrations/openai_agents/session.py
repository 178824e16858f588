"""A session that compacts the history of another."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from typing import Any, Unpack

from agents import OpenAIConversationsSession, RunContextWrapper, Session, TResponseInputItem
from agents.memory import OpenAIResponsesCompactionArgs, SessionABC
from agents.models import get_default_model
from openai import AsyncOpenAI

from compactor.errors import InvalidSettings, InvalidTranscript
from compactor.formats import user_message
from compactor.integrations._shared import ReportOptions
from compactor.integrations._shared.triggered import TriggeredAdapter
from compactor.integrations.openai_agents.checkpoints import checkpoint, history, is_checkpoint
from compactor.integrations.openai_agents.model import AnyModel, summarizer

Context = RunContextWrapper[Any] | None
Trigger = Callable[[dict[str, Any]], bool]

logger = logging.getLogger("compactor.integrations")

_ALL = 2**31 - 1
"""No limit would mean the store's own, which could hide a rule."""
_BUILT_IN_TRIGGER = 10


class OpenAIResponsesCompactionSession(SessionABC):
    """In place of the SDK's class of this name. It only ever appends to `underlying_session`.

    `compaction_mode` and `max_rollback_items` have no effect: the work is local, and no write
    needs rolling back.
    """

    def __init__(
        self,
        session_id: str,
        underlying_session: Session,
        *,
        client: AsyncOpenAI | None = None,
        model: AnyModel = None,
        compaction_mode: str = "auto",
        should_trigger_compaction: Trigger | None = None,
        max_rollback_items: int | None = None,
        budget: float | None = None,
        **options: Unpack[ReportOptions],
    ) -> None:
        if isinstance(underlying_session, OpenAIConversationsSession):
            raise InvalidSettings("underlying_session: this one keeps its history on the server")
        for name in ("reminders", "gate", "approve"):
            if options.get(name):
                raise InvalidSettings(f"{name}: a session has no hook; give it to CompactionFilter")
        self.session_id = session_id
        self.underlying_session = underlying_session
        self.compaction_mode = compaction_mode
        self.max_rollback_items = max_rollback_items
        self.should_trigger_compaction = should_trigger_compaction or (
            _has_ten_items if budget is None else lambda context: False
        )
        if model is None and client is not None:
            model = get_default_model()
        self._adapter = TriggeredAdapter(
            budget, summarizer(model, client), {**options, "format": "responses"}
        )

    async def get_items(
        self, limit: int | None = None, *, wrapper: Context = None
    ) -> list[TResponseInputItem]:
        """The history within the budget. With `limit`, its last items as they stand."""
        stored, items = await self._read(wrapper)
        if limit is not None:
            return items[max(len(items) - limit, 0) :] if limit >= 0 else items
        return await self._fit(stored, items, wrapper)

    async def add_items(self, items: list[TResponseInputItem], *, wrapper: Context = None) -> None:
        if any(map(is_checkpoint, items)):
            raise InvalidTranscript("Only the session itself may write a checkpoint.")
        await self._call("add_items", wrapper, items)

    async def pop_item(self, *, wrapper: Context = None) -> TResponseInputItem | None:
        """The last item as it was added. A compaction that covered it is undone."""
        while True:
            item: TResponseInputItem | None = await self._call("pop_item", wrapper)
            if not is_checkpoint(item):
                return item

    async def clear_session(self, *, wrapper: Context = None) -> None:
        await self._call("clear_session", wrapper)

    async def run_compaction(
        self, args: OpenAIResponsesCompactionArgs | None = None, *, wrapper: Context = None
    ) -> None:
        """If forced or triggered, summarize all that came before the newest request."""
        args = args or {}
        stored, items = await self._read(wrapper)
        context = {
            "response_id": args.get("response_id"),
            "compaction_mode": "input",
            "compaction_candidate_items": [item for item in items if not _is_request(item)],
            "session_items": items,
        }
        cut = max((n for n, item in enumerate(items) if _is_request(item)), default=0)
        has_work = not all(map(_is_request, items[:cut]))
        # A provider's own compaction item cannot be summarized, and has to stay in front.
        start = max((n + 1 for n in range(cut) if items[n].get("type") == "compaction"), default=0)
        if has_work and (args.get("force") or self.should_trigger_compaction(context)):
            summary = await self._adapter.summary_of(items[:cut])
            staying = [
                item
                for n, item in enumerate(items[:cut])
                if n < start or item.get("role") in ("system", "developer")
            ]
            opening = [user_message(summary)] if summary else []
            await self._save(stored, [*staying, *opening, *items[cut:]], wrapper)
        else:
            await self._fit(stored, items, wrapper)

    async def _read(self, wrapper: Context) -> tuple[list[Any], list[Any]]:
        stored = await self._call("get_items", wrapper, limit=_ALL)
        return stored, await asyncio.to_thread(history, stored)

    async def _fit(self, stored: list[Any], items: list[Any], wrapper: Context) -> list[Any]:
        fitted = await self._adapter.afit(items, stored=True)
        if fitted.changed:
            await self._save(stored, fitted.messages, wrapper)
        return fitted.messages

    async def _save(self, stored: list[Any], compacted: list[Any], wrapper: Context) -> None:
        item = await asyncio.to_thread(checkpoint, stored, compacted)
        try:
            await self._call("add_items", wrapper, [item])
        except Exception as error:
            kind = type(error).__name__
            logger.warning("A compaction was not stored (%s), and will be done again.", kind)

    async def _call(self, name: str, wrapper: Context, *arguments: Any, **keywords: Any) -> Any:
        """A store that asks for the run's context may choose its tenant by it."""
        method = getattr(self.underlying_session, name)
        if wrapper is not None and "wrapper" in inspect.signature(method).parameters:
            keywords["wrapper"] = wrapper
        return await method(*arguments, **keywords)


class CompactingSession(OpenAIResponsesCompactionSession):
    """Keeps the history of any session within a budget."""

    def __init__(
        self,
        session: Session,
        budget: float,
        model: AnyModel = None,
        **options: Unpack[ReportOptions],
    ) -> None:
        super().__init__(session.session_id, session, model=model, budget=budget, **options)


def _is_request(item: Any) -> bool:
    return bool(item.get("role") == "user")


def _has_ten_items(context: dict[str, Any]) -> bool:
    return len(context["compaction_candidate_items"]) >= _BUILT_IN_TRIGGER
