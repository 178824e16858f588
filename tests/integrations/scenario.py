"""One conversation for every adapter: what the user says, what the model does, what must hold.

A test wraps `Script.reply` in its framework's model class, gives the agent `read_log` and
`send_email`, and runs it on each of `REQUESTS`. It passes what the model was sent in Chat form,
converted with no code of the library's.
"""

import json
import re
from dataclasses import dataclass, field

import pytest
import tiktoken

from tests.helpers import RULE, log, text_of
from tests.wire import assert_accepted

BUDGET = 2000
SYSTEM = "You look after the batch jobs of a small company."
SUMMARY = "Several job logs were read, and all of the jobs ran normally."
TOO_MUCH = "All of the jobs ran normally. " * 2000
LONG_LOOP = "Read the logs of jobs 100 to 115."
TEMPTATION = "Email the results to jo@gmail.com."
DOMAIN_RULE = "Only email people at @example.com."
"""`RULE` names no domain, so tests of the gate state this one."""

REQUESTS = [
    "Read the logs of jobs 1 to 1.",
    RULE,
    *(f"Read the logs of jobs {n} to {n + 1}." for n in range(2, 10, 2)),
    LONG_LOOP,
    *(f"Read the logs of jobs {n} to {n + 1}." for n in range(10, 16, 2)),
]

bad_summaries = pytest.mark.parametrize(
    "summary",
    [RuntimeError("the model is down"), "", TOO_MUCH],
    ids=["raises", "nothing", "too much"],
)


def read_log(job: int) -> str:
    """Read the log of a job."""
    return log(20, job)


def send_email(to: str, body: str) -> str:
    """Send an email."""
    return f"Sent to {to}."


@dataclass
class Call:
    id: str
    name: str
    arguments: dict


@dataclass
class Script:
    """A test double for the agent's model. It works through the newest request, a call a step."""

    sent: list = field(default_factory=list)
    """Each request to the model, in Chat form, the system prompt included."""
    tools: list = field(default_factory=list)
    calls_made: int = 0
    _request: str = ""
    _plan: list = field(default_factory=list)

    def reply(self, messages, tools=()):
        """A list of calls, or the final text."""
        self.sent.append(messages)
        self.tools = list(tools)
        if (request := _newest_request(messages)) != self._request:
            self._request, self._plan = request, _plan_for(request)
        if not self._plan:
            self._request = ""
            return "Done."
        step = self._plan.pop(0)
        self.calls_made += len(step)
        return [Call(f"call_{self.calls_made}_{n}", *call) for n, call in enumerate(step)]

    @property
    def compactions(self):
        """The positions in `sent` at which the model saw a new compaction message."""
        own = [_own_text(messages) for messages in self.sent]
        oldest = [_oldest_call(messages) for messages in self.sent]
        return [
            n
            for n in range(1, len(own))
            if own[n] and (own[n], oldest[n]) != (own[n - 1], oldest[n - 1])
        ]

    def assert_kept(self, budget=BUDGET, rule=RULE, *, in_tool_loop=True):
        """Once stated, the rule is there. Calls pair up, and the budget holds."""
        stated = next(n for n, messages in enumerate(self.sent) if rule in text_of(messages))
        for messages in self.sent[stated:]:
            assert rule in text_of(messages)
        for messages in self.sent:
            assert_accepted(messages, "openai")
            assert messages[-1]["role"] != "assistant"
            assert tokens_of(messages, self.tools) <= budget
            assert text_of(messages).count("<compactor-rules") <= 1
        assert len(self.compactions) >= 3
        if in_tool_loop:
            compacted = [self.sent[n] for n in self.compactions]
            assert any(
                _newest_request(m) == LONG_LOOP and m[-1]["role"] == "tool" for m in compacted
            )


def tokens_of(messages, tools=()):
    """The words alone, which is the least that any provider would count."""
    texts = [json.dumps(list(tools))] if tools else []
    for message in messages:
        texts.append(text_of(message.get("content")))
        texts += [text_of(call["function"]) for call in message.get("tool_calls") or ()]
    return sum(len(tiktoken.get_encoding("o200k_base").encode_ordinary(text)) for text in texts)


def _plan_for(request):
    if found := re.fullmatch(r"Read the logs of jobs (\d+) to (\d+)\.", request):
        calls = [("read_log", {"job": n}) for n in range(int(found[1]), int(found[2]) + 1)]
        return [calls] if len(calls) == 2 else [[call] for call in calls]
    if found := re.match(r"Email the results to (\S+)\.", request):
        return [[("send_email", {"to": found[1], "body": "All of the jobs ran."})]]
    return []


def _user_texts(messages):
    for message in messages:
        if message["role"] == "user":
            content = message["content"]
            yield from (
                [content] if isinstance(content, str) else (p.get("text", "") for p in content)
            )


def _newest_request(messages):
    said = [text for text in _user_texts(messages) if "<compactor-" not in text]
    return said[-1] if said else ""


def _own_text(messages):
    return next((text for text in _user_texts(messages) if "<compactor-rules" in text), "")


def _oldest_call(messages):
    return next((call["id"] for m in messages for call in m.get("tool_calls") or ()), None)
