"""The running summary, and the conversation that it and the later messages make up."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage, SystemMessage

from compactor.errors import InvalidTranscript
from compactor.integrations._langchain.blocks import is_thinking
from compactor.integrations._langchain.history import History, field_of
from compactor.integrations._langchain.messages import (
    is_ours,
    is_request,
    is_summary,
    summary_message,
)


@dataclass
class RunningSummary:
    summary: str
    """The pinned rules and then the record. The header carries the format's version."""
    summarized_message_ids: set[str]
    last_summarized_message_id: str | None


def running_summary_of(stored: object) -> RunningSummary | None:
    """Ours, LangMem's, or the dictionary that a checkpointer makes of a class it cannot import."""
    if not stored:
        return None
    summary = field_of(stored, "summary")
    if not isinstance(summary, str | list):  # LangMem stores a reply's content, blocks and all
        raise InvalidTranscript("running_summary: expected a RunningSummary")
    return RunningSummary(
        str(SystemMessage(summary).text),
        set(field_of(stored, "summarized_message_ids") or ()),
        field_of(stored, "last_summarized_message_id"),
    )


def resumed(
    messages: list[BaseMessage], running: RunningSummary | None, history: History
) -> list[BaseMessage]:
    """The system messages, the summary, and what it does not cover."""
    if running is None or any(running.summary in m.text for m in messages if is_summary(m)):
        return messages
    if is_ours(running.summary):
        rest = [m for m in messages if m.id not in running.summarized_message_ids]
    else:
        rest = _after_langmem(messages, running, history)
    start = next((n for n, m in enumerate(rest) if not isinstance(m, SystemMessage)), len(rest))
    return [*rest[:start], summary_message(running.summary), *_without_old_thinking(rest[start:])]


def advanced(
    running: RunningSummary | None, messages: Sequence[BaseMessage], kept: Sequence[BaseMessage]
) -> RunningSummary | None:
    """The running summary once these messages have been compacted to `kept`."""
    summary = next((str(m.text) for m in kept if is_summary(m) and is_ours(m.text)), None)
    if summary is None:
        return running
    staying = {message.id for message in kept}
    gone = [m.id for m in messages if m.id and m.id not in staying and not is_summary(m)]
    earlier = running or RunningSummary("", set(), None)
    last = gone[-1] if gone else earlier.last_summarized_message_id
    return RunningSummary(summary, {*earlier.summarized_message_ids, *gone}, last)


def _after_langmem(
    messages: list[BaseMessage], running: RunningSummary, history: History
) -> list[BaseMessage]:
    """Its summary may have lost a rule, so a message that states one stays until it is pinned."""
    ids = [message.id for message in messages]
    last = running.last_summarized_message_id
    covered = {*running.summarized_message_ids, *ids[: ids.index(last) + 1 if last in ids else 0]}
    rules = [rule.text for rule in history.rules(messages) if rule.authority == "user"]

    def stays(message: BaseMessage) -> bool:
        if isinstance(message, SystemMessage):  # its own `final_prompt` may have written this
            return not (running.summary and running.summary in message.text)
        states_rule = is_request(message) and any(rule in message.text for rule in rules)
        return message.id not in covered or states_rule

    return [*filter(stays, messages)]


def _without_old_thinking(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The state still has what a compaction removed, signed over a prefix that is gone."""
    live = max((n for n, message in enumerate(messages) if is_request(message)), default=0)
    finished = []
    for message in messages[:live]:
        blocks = [] if isinstance(message.content, str) else message.content
        if not any(map(is_thinking, blocks)):
            finished.append(message)
        elif (rest := [b for b in blocks if not is_thinking(b)]) or field_of(message, "tool_calls"):
            finished.append(message.model_copy(update={"content": rest}))
    return [*finished, *messages[live:]]
