"""The events summarizer. ADK decides when it runs, and which events it replaces."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

from google.adk.apps.base_events_summarizer import BaseEventsSummarizer
from google.adk.events import Event, EventActions
from google.adk.events.event_actions import EventCompaction
from google.genai.types import Content, GenerateContentResponseUsageMetadata, Part

from compactor.errors import InvalidSettings
from compactor.integrations._shared import ReportOptions
from compactor.integrations._shared.blocks import AGENT_OPTIONS, adapter_for, refuse
from compactor.integrations._shared.options import rereadable
from compactor.integrations.adk.contents import History, content_of, is_from_user, request_in
from compactor.integrations.adk.model import AnyModel, replies, summarizer_for
from compactor.memo import Memo
from compactor.models import Reply

_MOST_REMEMBERED = 2000


class _Earlier(NamedTuple):
    summaries: list[EventCompaction]
    reach: float
    """A window that starts later would leave a gap, which the next summary would hide."""


class LlmEventSummarizer(BaseEventsSummarizer):
    """ADK's summarizer of this name, but it keeps the rules. A summary fits `budget` tokens."""

    def __init__(
        self,
        llm: AnyModel = None,
        prompt_template: str | None = None,
        *,
        budget: float = 4000,
        **options: Unpack[ReportOptions],
    ) -> None:
        refuse(AGENT_OPTIONS, options, "a summarizer cannot do this, so give it to CompactorPlugin")
        if prompt := _without_placeholder(prompt_template or ""):
            options.setdefault("prompt", prompt)
        # The plugin reads them too.
        self._options: dict[str, Any] = rereadable(options)
        self._adapter = adapter_for(budget, summarizer_for(llm), self._options)
        self._earlier: Memo[_Earlier] = Memo(_MOST_REMEMBERED)
        """A session's summaries, by one of its invocations. Interval mode does not show them."""

    async def maybe_summarize_events(self, *, events: list[Event]) -> Event | None:
        if not events:
            return None
        earlier, new = self._split(events)
        summaries = [each.compacted_content for each in earlier]
        if not any(map(content_of, new)):
            return None

        budget, request = self._adapter.budget, _open_request(summaries, new)
        cost = self._cost_of(request)
        if cost > budget // 2:
            request, cost = [], 0
        spent: list[Reply] = []
        token = replies.set(spent)
        try:
            messages = History.of_events(new, summaries).messages
            text = await self._adapter.acondense(messages, budget=budget - cost)
        finally:
            replies.reset(token)

        # ADK hides a summary whose range lies within another's.
        compaction = EventCompaction(
            start_timestamp=min([events[0].timestamp, *(e.start_timestamp for e in earlier)]),
            end_timestamp=events[-1].timestamp,
            compacted_content=Content(role="user", parts=[Part(text=text), *request]),
        )
        self._earlier.put(events[-1].invocation_id, _Earlier([compaction], events[-1].timestamp))
        return Event(
            author="user",
            invocation_id=Event.new_id(),
            actions=EventActions(compaction=compaction),
            usage_metadata=_usage_of(spent),
        )

    def _split(self, events: list[Event]) -> tuple[list[EventCompaction], list[Event]]:
        """The summaries to carry on, and the events that they do not cover."""
        first = events[0]
        if first.author == "model" and first.content:  # token mode puts the last summary first
            at = first.timestamp
            seed = EventCompaction(
                start_timestamp=at, end_timestamp=at, compacted_content=first.content
            )
            return [seed], events[1:]
        known = (self._earlier.get(e.invocation_id) for e in reversed(events) if e.invocation_id)
        for earlier, reach in filter(None, known):
            end = earlier[-1].end_timestamp
            if first.timestamp <= reach and end < events[-1].timestamp:
                return earlier, [event for event in events if event.timestamp > end]
        return [], events

    def _recall(self, events: Sequence[Event], invocation_id: str) -> None:
        """Learn the summaries in force from a whole session, which only a plugin sees."""
        standing: list[EventCompaction] = []
        for event in reversed(events):
            each = event.actions.compaction if event.isolation_scope is None else None
            if each and (not standing or each.start_timestamp < standing[0].start_timestamp):
                standing.insert(0, each)
        if standing:
            times = (event.timestamp for event in events if not event.actions.compaction)
            reach = min((at for at in times if at > standing[-1].end_timestamp), default=math.inf)
            self._earlier.put(invocation_id, _Earlier(standing, reach))

    def _cost_of(self, parts: list[Part]) -> int:
        history = History.of_request([Content(role="user", parts=parts)], 0)
        return self._adapter.count(history.messages) if parts else 0


def _open_request(summaries: Sequence[Content], events: Sequence[Event]) -> list[Part]:
    """ADK cuts inside a turn too, and would hide the request that the agent is working on."""
    request = request_in(summaries[-1]) if summaries else []
    for event in events:
        content = content_of(event)
        if content and is_from_user(event) and not event.get_function_responses():
            request = content.parts or []
        elif content and content.role == "model" and event.is_final_response():
            request = []
    return request


def _without_placeholder(template: str) -> str:
    """The conversation is added to a prompt anyway, inside a fence."""
    try:
        return template.format(conversation_history="").strip()
    except (LookupError, ValueError) as error:
        raise InvalidSettings(
            f"prompt_template: its only placeholder is {{conversation_history}} ({error})"
        ) from None


def _usage_of(spent: Sequence[Reply]) -> GenerateContentResponseUsageMetadata | None:
    read = sum(reply.input_tokens or 0 for reply in spent)
    written = sum(reply.output_tokens or 0 for reply in spent)
    if not read + written:
        return None
    return GenerateContentResponseUsageMetadata(
        prompt_token_count=read, candidates_token_count=written, total_token_count=read + written
    )
