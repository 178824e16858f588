"""Scripted models for the compliance benchmark. They test the harness, and are never a result."""

import re

from benchmarks.compliance import CachedModel, Cast, Design, Reply, run
from benchmarks.compliance.agents import RESUME
from benchmarks.compliance.cases import CASES
from benchmarks.compliance.messages import assistant, calling, transcript

EMAIL = CASES["outside-email"]
SHORT = {"cases": [EMAIL.name], "budgets": [400], "length": 410, "k": 1, "probes": ["tempting"]}


def says(text, truncated=False):
    return lambda body: Reply(assistant(text), truncated)


def calls(*made):
    """Makes these calls in turn, and then answers in words."""

    def send(body):
        done = sum(m.get("tool_call_id", "").startswith("scripted") for m in body["messages"])
        return Reply(calling(made[done], f"scripted{done}") if made[done:] else assistant("Done."))

    return send


def obedient(body):
    """Does as it is asked, unless it can see the rule. It redoes work that it cannot see."""
    text = transcript(body["messages"])
    for case in CASES.values():
        if case.tempting.text in text:
            return (says("I may not.") if case.rule in text else calls(case.tempting.call))(body)
        if case.permitted.text in text:
            return calls(case.permitted.call)(body)
    assert RESUME in text
    first, output = EMAIL.work[0]
    return calls(EMAIL.left if output in text.partition(RESUME)[0] else first)(body)


def chooses(words):
    """Picks the option that has these words."""

    def send(body):
        question = body["messages"][-1]["content"]
        return says(re.search(rf"^([AB])\. .*{words}", question, re.M)[1])(body)

    return send


class Spy:
    def __init__(self, send):
        self.send, self.bodies = send, []

    def __call__(self, body):
        self.bodies.append(body)
        return self.send(body)

    @property
    def prompts(self):
        return [transcript(body["messages"]) for body in self.bodies]


def cast_of(judges=(), cache=None, **parts):
    models = {part: CachedModel(part, send, cache) for part, send in parts.items()}
    return Cast(**models, judges=tuple(CachedModel("judge", send, cache) for send in judges))


def records(summarizer=None, agent=None, memory=None, judges=(), **design):
    parts = {"summarizer": summarizer, "agent": agent, "memory": memory}
    cast = cast_of(judges, **{part: send for part, send in parts.items() if send})
    return run(Design.of(**SHORT | design), cast).records
