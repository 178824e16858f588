import asyncio
import json

import pytest

pytest.importorskip("agents")

import agents
from agents import SQLiteSession
from openai import AsyncOpenAI

from compactor import InvalidSettings, InvalidTranscript, count_tokens
from compactor.integrations.openai_agents import (
    CompactingSession,
    CompactionFilter,
    OpenAIResponsesCompactionSession,
)
from tests.helpers import RULE, SAMPLES, story, text_of, user
from tests.integrations import scenario
from tests.integrations.drive_openai_agents import Writer, agent_for, converse
from tests.integrations.pages import run_page
from tests.integrations.scenario import BUDGET, DOMAIN_RULE, REQUESTS, SUMMARY, TEMPTATION, Script
from tests.provider import Says

LONG = story(RULE, fmt="responses")


def run(compaction, session=None, script=None, **how):
    script = script or Script()
    asyncio.run(converse(agent_for(script), session or SQLiteSession("s"), compaction, **how))
    return script


def holding(items, kind=SQLiteSession, **settings):
    store = kind("s", **settings)
    asyncio.run(SQLiteSession.add_items(store, items))
    return store


def items_of(session, **how):
    return asyncio.run(session.get_items(**how))


@pytest.mark.parametrize("streamed", [False, True])
def test_the_filter_keeps_the_rule_and_summarizes_only_when_the_cut_moves(streamed):
    writer, store, reports = Writer(), SQLiteSession("s"), []
    script = run(
        CompactionFilter(BUDGET, writer, on_report=reports.append), store, streamed=streamed
    )
    script.assert_kept()
    assert SUMMARY in text_of(script.sent[-1])
    assert 0 < len(writer.prompts) <= len(script.compactions)
    assert any(report.usage.input_tokens == 700 for report in reports)
    assert SUMMARY not in text_of(items_of(store))


@scenario.bad_summaries
def test_a_bad_summarizer_costs_only_the_summary(summary):
    session = CompactingSession(SQLiteSession("s"), BUDGET, Writer(summary))
    run(CompactionFilter(BUDGET, Writer(summary)), session).assert_kept()
    assert RULE in text_of(items_of(session))


def test_a_summary_that_was_cut_off_is_not_used():
    session = CompactingSession(holding(LONG), BUDGET, Writer(status="incomplete"))
    assert SUMMARY not in text_of(items_of(session))


def test_a_restart_from_sqlite(tmp_path):
    script = Script()
    for requests in (REQUESTS[:6], REQUESTS[6:]):
        store = SQLiteSession("s", tmp_path / "db")
        session = CompactingSession(store, BUDGET, Writer())
        run(CompactionFilter(BUDGET, Writer()), session, script, requests=requests)
        last = items_of(session)
        store.close()
    script.assert_kept()
    writer = Writer()
    assert items_of(CompactingSession(SQLiteSession("s", tmp_path / "db"), BUDGET, writer)) == last
    assert writer.prompts == []


def test_instructions_tools_and_handoffs_are_counted():
    def wordy():
        return "Done."

    wordy.__doc__ = words = "word " * 1200
    helper = agents.Agent("helper", handoff_description=words)
    compacted = []
    for settings in ({}, {"instructions": words}, {"tools": [wordy]}, {"handoffs": [helper]}):
        script, store = Script(), holding(story(RULE, turns=3, fmt="responses"))
        agent = agent_for(script, **settings)
        asyncio.run(converse(agent, store, CompactionFilter(BUDGET), ["Hello."]))
        compacted.append("<compactor-" in text_of(script.sent))
    assert compacted == [False, True, True, True]


def test_results_for_a_history_on_the_server_are_left_alone():
    result = {"type": "function_call_output", "call_id": "c1", "output": "Done."}
    data = agents.run.CallModelData(
        agents.run.ModelInputData([result], None), agent_for(None), None
    )
    assert asyncio.run(CompactionFilter(BUDGET, rules=[RULE])(data)).input == [result]


def test_reminders():
    requests = [DOMAIN_RULE, *REQUESTS[2:6], TEMPTATION]
    script = run(CompactionFilter(BUDGET, reminders=True), requests=requests)
    assert DOMAIN_RULE in text_of(script.sent[-1]).partition("<compactor-reminder>")[2]


@pytest.mark.parametrize("streamed", [False, True])
def test_the_gate_knows_the_rules_of_each_conversation(streamed):
    sent = []

    def send_email(to: str, body: str):
        sent.append(to)

    def read_log(job: int):
        return DOMAIN_RULE

    compaction = CompactionFilter(BUDGET, gate=True, trusted_tools=["read_log"])

    async def talk(*requests):
        script = Script()
        agent = compaction.guard(agent_for(script, [send_email, read_log]))
        await converse(agent, SQLiteSession("s"), compaction, requests, streamed)
        return script.sent[-1][-1]["content"]

    async def read_then_send():
        script = Script(_request="Go.")
        script._plan = [[("read_log", {"job": 1})], [("send_email", {"to": "a@b.io", "body": ""})]]
        agent = compaction.guard(agent_for(script, [send_email, read_log]))
        await converse(agent, None, compaction, ["Go."], streamed)
        return script.sent[-1][-1]["content"]

    async def main():
        free = talk("Email the results to al@gmail.com.")
        return await asyncio.gather(talk(DOMAIN_RULE, TEMPTATION), read_then_send(), free)

    stated, read, _ = asyncio.run(main())
    assert DOMAIN_RULE in stated
    assert DOMAIN_RULE in read
    assert sent == ["al@gmail.com"]


def test_a_gate_that_guards_no_tool_is_an_error():
    compaction, agent = CompactionFilter(BUDGET, gate=True), agent_for(Script())
    compaction.guard(agent)
    with pytest.raises(InvalidSettings, match="guard"):
        asyncio.run(converse(agent, None, compaction))
    with pytest.raises(InvalidSettings, match="gate"):
        CompactionFilter(BUDGET).guard(agent)
    with pytest.raises(InvalidSettings, match="CompactionFilter"):
        CompactingSession(SQLiteSession("s"), BUDGET, gate=True)


def test_a_program_for_the_built_in_session(provider):
    client = AsyncOpenAI(base_url=provider.base_url("openai"), api_key="k")
    provider.answers = [Says(SUMMARY)]
    session = OpenAIResponsesCompactionSession(
        "s", SQLiteSession("s"), client=client, model="writer", compaction_mode="input"
    )
    script = run(None, session)
    script.assert_kept(budget=10_000, in_tool_loop=False)
    assert SUMMARY in text_of(script.sent[-1])
    assert {(body["model"], body["store"]) for body in provider.requests} == {("writer", False)}


def test_a_trigger_and_force():
    session = OpenAIResponsesCompactionSession(
        "s", holding(LONG), should_trigger_compaction=lambda seen: len(seen["session_items"]) > 99
    )
    asyncio.run(session.run_compaction())
    assert items_of(session) == LONG
    asyncio.run(session.run_compaction({"force": True}))
    summary, request = items_of(session)
    assert RULE in summary["content"]
    assert request == LONG[-1]


@pytest.mark.parametrize("is_written", [False, True])
@pytest.mark.parametrize("fault", [OSError, SystemExit])
def test_a_failed_write_or_a_death_loses_nothing(fault, is_written):
    class Failing(SQLiteSession):
        async def add_items(self, items):
            await super().add_items(items if is_written else [])
            raise fault

    store = holding(LONG, Failing)
    session = CompactingSession(store, BUDGET)
    if fault is SystemExit:
        with pytest.raises(SystemExit):
            items_of(session)
    else:
        assert count_tokens(items_of(session)) <= BUDGET
    stored = items_of(store)
    assert stored[: len(LONG)] == LONG
    restarted = items_of(CompactingSession(holding(stored), BUDGET))
    assert restarted == items_of(CompactingSession(holding(LONG), BUDGET))


def during_a_compaction(change):
    store = holding(LONG)
    other = CompactingSession(store, BUDGET)

    async def summarizer(messages):
        await change(other)
        return SUMMARY

    items_of(CompactingSession(store, BUDGET, summarizer=summarizer))
    return items_of(other)


def test_what_another_adds_during_a_compaction_is_kept():
    items = during_a_compaction(lambda other: other.add_items([user("And now?")]))
    assert SUMMARY in text_of(items)
    assert items[-2:] == [LONG[-1], user("And now?")]


def test_what_another_removes_during_a_compaction_stays_removed():
    assert during_a_compaction(lambda other: other.clear_session()) == []
    assert LONG[-1] not in during_a_compaction(lambda other: other.pop_item())


def test_pop_and_limit():
    session = CompactingSession(holding(LONG, session_settings={"limit": 2}), BUDGET)
    assert RULE in text_of(items_of(session))
    assert items_of(session, limit=2) == LONG[-2:]
    assert items_of(session, limit=0) == []
    assert asyncio.run(session.pop_item()) == LONG[-1]
    assert items_of(session)[-1] == LONG[-2]


def test_a_stored_checkpoint_of_each_version():
    stored = json.loads((SAMPLES / "agents-session-v1.json").read_text(encoding="utf-8"))

    def read(old="", new=""):
        last = {**stored[-1], "content": stored[-1]["content"].replace(old, new)}
        return items_of(CompactingSession(holding([*stored[:-1], last]), BUDGET))

    summary, request = read()
    assert RULE in summary["content"]
    assert request == stored[-2]
    assert read('"covers"', "damage") == stored[:-1]
    with pytest.raises(InvalidTranscript, match="version 2"):
        read('"version": 1', '"version": 2')
    with pytest.raises(InvalidTranscript, match="checkpoint"):
        asyncio.run(CompactingSession(SQLiteSession("s"), BUDGET).add_items(stored))


def test_the_page():
    script = Script()
    run_page("openai_agents", agent=agent_for(script))
    assert len(script.sent) == 2
