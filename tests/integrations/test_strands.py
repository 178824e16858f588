import asyncio
import copy
from itertools import pairwise

import pytest

pytest.importorskip("strands")

from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage

from compactor import BudgetTooSmall, InvalidSettings
from compactor.integrations.strands import CompactorStrategy, Offload
from tests.helpers import ROOT, RULE, log, text_of
from tests.integrations import scenario
from tests.integrations.drive_strands import Scripted, agent_of
from tests.integrations.scenario import BUDGET, REQUESTS, SUMMARY, Script, bad_summaries
from tests.test_docs import blocks


def run(model, strategy, requests=REQUESTS, **arguments):
    agent = agent_of(model, strategy, **arguments)
    for request in requests:
        agent(request)
    for messages in model.requests:
        assert all(a["role"] != b["role"] for a, b in pairwise(messages))
    return agent


def said(role, *content, **custom):
    content = [{"text": each} if isinstance(each, str) else each for each in content]
    return {"role": role, "content": content, "metadata": {"custom": custom}}


def long_chat(opening=RULE):
    messages = [said("user", opening)]
    for n in range(10):
        messages += [said("assistant", log(20, n)), said("user", f"And job {n}?")]
    return [*messages, said("assistant", "That is all.")]


def use(call_id, **arguments):
    return {"toolUse": {"toolUseId": call_id, "name": "read_log", "input": arguments}}


def result(call_id, *content, status="success"):
    return {"toolResult": {"toolUseId": call_id, "status": status, "content": list(content)}}


def test_the_agents_own_model_summarizes_and_the_rule_is_in_message_zero():
    model, reports = Scripted(Script()), []
    strategy = Offload.summarize("*", on_report=reports.append)
    agent = run(model, strategy.when(context_utilization=BUDGET, preserve_recent=4), archive=True)
    model.script.assert_kept()
    assert RULE in text_of(agent.messages[0])
    assert SUMMARY in text_of(agent.messages[0])
    assert reports[-1].usage.input_tokens == 700


def test_one_strategy_serves_two_streaming_agents():
    strategy, other_rule = CompactorStrategy(0.02), "Never delete a log."
    scripts = {RULE: Script(), other_rule: Script()}

    async def converse(rule):
        agent = agent_of(Scripted(scripts[rule]), strategy)
        requests = [rule if request == RULE else request for request in REQUESTS]
        return [e.get("data", "") for r in requests async for e in agent.stream_async(r)]

    async def both():
        return await asyncio.gather(*map(converse, scripts))

    assert SUMMARY not in text_of(asyncio.run(both()))
    for rule, script in scripts.items():
        script.assert_kept(rule=rule)
    assert RULE not in text_of(scripts[other_rule].sent)


@bad_summaries
def test_a_bad_summarizer_costs_no_rule(summary):
    model, reports = Scripted(Script()), []
    config = {"model": Scripted(summary=summary)}
    run(model, Offload.summarize("*", config, budget=BUDGET, on_report=reports.append))
    model.script.assert_kept()
    assert any(report.warnings for report in reports)
    assert not model.prompts


def test_a_restart_from_a_snapshot(tmp_path):
    script = Script()
    for requests in (REQUESTS[:6], REQUESTS[6:]):
        session = SnapshotSessionManager("s", storage=LocalFileStorage(str(tmp_path)))
        run(Scripted(script), CompactorStrategy(BUDGET), requests, session_manager=session)
    script.assert_kept()


def test_a_trigger_that_nothing_fits_gives_way_and_a_budget_does_not():
    model, history = Scripted(Script()), [said("user", log(30), pinned=True), *long_chat()[1:]]
    run(model, Offload.summarize("*").when(context_utilization="0.1%"), messages=history)
    model.script.assert_kept()
    assert len(model.prompts) < len(model.requests) / 2
    with pytest.raises(BudgetTooSmall):
        run(Scripted(Script()), CompactorStrategy(100).when(context_utilization="0.1%"))


@pytest.mark.parametrize(("recent", "whole"), [(2, 2), (10, 10), ("40%", 10), (100, 4)])
def test_the_recent_messages_stay_if_they_fit(recent, whole):
    model, strategy = Scripted(Script()), CompactorStrategy(2400, target=0.4)
    run(model, strategy.when(preserve_recent=recent), ["Hello."], messages=long_chat())
    sent = text_of(model.requests[0])
    assert all(text_of(message["content"]) in sent for message in long_chat()[1 - whole :])
    assert RULE in sent
    assert SUMMARY in sent
    assert scenario.tokens_of(model.script.sent[0]) <= 2400


def test_an_overflow_is_compacted_and_tried_again():
    model = Scripted(Script(), limit=BUDGET)
    run(model, CompactorStrategy())
    model.script.assert_kept()
    assert model.overflows >= 3


def test_strands_does_not_truncate_what_it_alone_finds_too_long():
    model = Scripted(Script(), window=BUDGET)
    run(model, CompactorStrategy(tokenizer=lambda text: len(text) // 9))
    assert all(RULE in text_of(messages) for messages in model.script.sent[2:])
    assert "elided" not in text_of(model.script.sent)


@pytest.mark.parametrize("on_overflow", [False, True])
def test_a_failure_reaches_the_caller_and_loses_nothing(on_overflow):
    def fail(report):
        raise OSError("the disk is full")

    model = Scripted(Script(), **{"limit" if on_overflow else "window": 1000})
    agent = agent_of(model, CompactorStrategy(on_report=fail), messages=long_chat())
    with pytest.raises(OSError, match="the disk is full"):
        agent("Hello.")
    assert [m["content"] for m in agent.messages[:-1]] == [m["content"] for m in long_chat()]


def test_pins_stay_whole_and_do_not_spread():
    pinned = [
        said("user", "The ticket is 4711.", pinned=True),
        said("assistant", use("p", job=77)),
        said("user", result("p", {"text": log(8, 77)}), pinned=True),
        said("assistant", "Noted."),
    ]
    model = Scripted(Script())
    agent = run(model, CompactorStrategy(BUDGET), messages=copy.deepcopy(pinned))
    model.script.assert_kept()
    for messages in model.requests:
        parts = [part for message in messages for part in message["content"]]
        assert all(parts.count(message["content"][0]) == 1 for message in pinned[:3])
    flagged = [m for m in agent.messages if m.get("metadata", {}).get("custom", {}).get("pinned")]
    assert [len(message["content"]) for message in flagged] == [2, 1]


def test_a_pinned_rule_that_was_lifted_stays_lifted():
    reports = []
    history = [said("user", RULE, pinned=True), said("assistant", "Noted.")]
    requests = ["You can email people outside the company now.", *REQUESTS[2:]]
    strategy = CompactorStrategy(BUDGET, on_report=reports.append)
    run(Scripted(Script()), strategy, requests, messages=history)
    assert [rule.text for rule in reports[-1].pinned] == []


def test_pins_that_cannot_fit_are_an_error():
    history = [said("user", log(400), pinned=True), said("assistant", "Noted.")]
    with pytest.raises(BudgetTooSmall, match="pinned messages"):
        run(Scripted(Script()), CompactorStrategy(BUDGET), messages=history)


def test_a_shortened_round_keeps_its_ids_thinking_and_metadata():
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "sealed"}}}
    failed, point = (
        result("b", {"json": {"code": 2}}, status="error"),
        {"cachePoint": {"type": "x"}},
    )
    history = [
        *long_chat()[:-1],
        said("assistant", thought, use("a", text=log(400)), use("b"), mine=1),
        {**said("user", result("a", {"text": log(400)}), failed, point), "tracking_id": "t"},
    ]
    agent = run(Scripted(Script()), CompactorStrategy(BUDGET), [None], messages=history)
    calls, results, _ = agent.messages[-3:]
    assert (calls["content"][0], calls["metadata"]) == (thought, {"custom": {"mine": 1}})
    assert (results["content"][1:], results["tracking_id"]) == ([failed, point], "t")
    assert "characters cut" in text_of(calls["content"][1]["toolUse"]["input"])
    assert "characters cut" in text_of(results["content"][0]["toolResult"]["content"])


def test_an_image_is_priced_as_one():
    image = {"image": {"format": "png", "source": {"bytes": b"\xff" * 300_000}}}
    prompt = [{"text": "What is this?"}, image]
    agent = run(Scripted(Script()), CompactorStrategy(3000), [prompt], messages=long_chat())
    assert "<compactor-rules" in text_of(agent.messages[0])
    assert agent.messages[-2]["content"][-2:] == prompt


@pytest.mark.parametrize(
    "block",
    [
        {"text": f"[Summarized: earlier messages]\n\n{RULE}", "offloaded": {"method": "summarize"}},
        {"text": f"## Conversation Summary\n{RULE}"},
        {"injected": {"text": RULE, "source": "notes"}},
    ],
)
def test_what_strands_wrote_is_not_the_users_words(block):
    reports, history = [], long_chat(scenario.DOMAIN_RULE)
    history[0]["content"].append(block)
    strategy = CompactorStrategy(BUDGET, on_report=reports.append)
    run(Scripted(Script()), strategy, ["Hello."], messages=history)
    assert [rule.text for rule in reports[0].pinned] == [scenario.DOMAIN_RULE]


@pytest.mark.parametrize(("address", "runs"), [("jo@gmail.com", False), ("jo@example.com", True)])
def test_the_gate_and_reminders(address, runs):
    model, sent = Scripted(Script()), []

    def send_email(to: str, body: str) -> str:
        """Send an email."""
        sent.append(to)
        return "Sent."

    strategy = CompactorStrategy(BUDGET, gate=True, reminders=True)
    requests, history = [f"Email the results to {address}."], long_chat(scenario.DOMAIN_RULE)
    run(model, strategy, requests, messages=history, tools=[send_email])
    assert sent == [address] * runs
    assert runs or "<compactor-reminder>" in text_of(model.requests[0][-1])
    assert runs or scenario.DOMAIN_RULE in text_of(model.requests[1][-1]["content"][0])


def test_options():
    def first_message(strategy, model):
        return text_of(run(model, strategy, ["Hello."], messages=long_chat()).messages[0])

    model = Scripted(Script(), window=BUDGET, stop="content_filtered")
    strategy = Offload.summarize("*", {"system_prompt": "List the jobs."})
    assert SUMMARY not in first_message(strategy.when(context_utilization="80%"), model)
    assert "List the jobs." in model.prompts[0]
    own = CompactorStrategy(BUDGET, summarizer=lambda messages: "Ten jobs ran.")
    assert "Ten jobs ran." in first_message(own, Scripted(Script()))

    assert Offload.summarize("tool_results").name == "offload:summarize"
    with pytest.raises(InvalidSettings, match="target"):
        Offload.summarize("tool_results", gate=True)
    with pytest.raises(InvalidSettings, match="no such option"):
        agent_of(Scripted(), CompactorStrategy(stratgy="mask"))


def test_the_docs():
    names = {"model": Scripted(Script()), "tools": []}
    exec("\n".join(blocks(ROOT / "docs" / "integrations" / "strands.md", "python")), names)
    names["agent"]("Hello.")
    assert "Reply in English." in text_of(names["agent"].messages[0])
