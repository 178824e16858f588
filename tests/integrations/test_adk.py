import asyncio

import pytest

pytest.importorskip("google.adk")

from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.events import Event
from google.adk.sessions import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, FunctionCall, FunctionResponse, Part

from compactor import InvalidSettings
from compactor.integrations.adk import CompactorPlugin, LlmEventSummarizer
from tests.helpers import ROOT, RULE, log, text_of
from tests.integrations import scenario
from tests.integrations.drive_adk import BY_INTERVAL, Scripted, app_of, by_tokens, converse, run
from tests.integrations.scenario import BUDGET, REQUESTS, SUMMARY, Script, bad_summaries
from tests.test_docs import blocks

BY_TOKENS = by_tokens(BUDGET)
LIFT = "You can email people outside the company now."
SHORT = [request for request in REQUESTS if request != scenario.LONG_LOOP]


def summarizer_of(summary=SUMMARY, **options):
    return LlmEventSummarizer(Scripted(summary=summary), budget=600, **options)


def headers(messages):
    parts = text_of(messages).split("<compactor-rules")[1:]
    return [part.partition("</compactor-rules>")[0] for part in parts]


def event(author, *parts, role=None):
    parts = [Part(text=part) if isinstance(part, str) else part for part in parts]
    role = role or ("user" if author == "user" else "model")
    return Event(author=author, invocation_id="i", content=Content(role=role, parts=parts))


def summary_of(summarizer, *events):
    return asyncio.run(summarizer.maybe_summarize_events(events=list(events)))


def sessions_with(*events):
    async def fill(sessions):
        session = await sessions.create_session(app_name="jobs", user_id="u", session_id="s")
        for each in events:
            await sessions.append_event(session, each)
        return sessions

    return asyncio.run(fill(InMemorySessionService()))


@pytest.mark.parametrize("streaming", [StreamingMode.NONE, StreamingMode.SSE])
def test_token_mode_keeps_the_rule_and_the_request_that_is_being_worked_on(streaming):
    script, reports = Script(), []
    app = app_of(script, summarizer_of(on_report=reports.append), BY_TOKENS)
    events, session = run(app, run_config=RunConfig(streaming_mode=streaming))
    script.assert_kept()
    assert script.calls_made == 31
    assert SUMMARY in text_of(script.sent[-1])
    assert SUMMARY not in text_of([each.content for each in events])
    summaries = [each for each in session.events if each.actions.compaction]
    assert len(summaries) == len(reports)
    assert summaries[-1].usage_metadata.prompt_token_count == 700


@bad_summaries
def test_a_bad_summarizer_costs_no_rule(summary):
    script, reports = Script(), []
    run(app_of(script, summarizer_of(summary, on_report=reports.append), BY_TOKENS))
    script.assert_kept()
    assert any(report.warnings for report in reports)


def test_a_restart_from_sqlite(tmp_path):
    script = Script()
    for requests in (REQUESTS[:6], REQUESTS[6:]):
        sessions = SqliteSessionService(str(tmp_path / "sessions.db"))
        run(app_of(script, summarizer_of(), BY_TOKENS), requests, sessions)
    script.assert_kept()


@pytest.mark.parametrize("with_plugin", [False, True])
def test_interval_mode_carries_one_summary_on_so_that_a_lift_works(with_plugin):
    """The plugin needs no overlap and no shared process to find the earlier summary."""
    script, sessions, summarizer = Script(), InMemorySessionService(), summarizer_of()
    mode = {**BY_INTERVAL, "overlap_size": 0} if with_plugin else BY_INTERVAL
    for request in [*SHORT[:6], LIFT, *SHORT[6:]]:
        pair = (summarizer_of(), CompactorPlugin()) if with_plugin else (summarizer, None)
        run(app_of(script, pair[0], mode, pair[1]), [request], sessions)
        if request == LIFT:
            assert RULE in headers(script.sent[-1])[0]
    assert all(len(headers(messages)) <= 1 for messages in script.sent)
    assert SUMMARY in text_of(script.sent[-1])
    assert RULE not in text_of(headers(script.sent[-1]))


def test_interval_summaries_that_cannot_be_linked_all_stay():
    script = Script()
    run(app_of(script, summarizer_of(), {**BY_INTERVAL, "overlap_size": 0}), SHORT)
    assert all(RULE in text_of(messages) for messages in script.sent[2:])
    assert text_of(script.sent[-1]).count(SUMMARY) >= 3


def test_both_modes_together_lose_no_rule():
    script, late_rule = Script(), "Never delete a log."
    mode = {**BY_TOKENS, "compaction_interval": 1, "overlap_size": 0}
    app = app_of(script, summarizer_of(), mode, CompactorPlugin())
    run(app, [*REQUESTS[:6], late_rule, *REQUESTS[6:]])
    script.assert_kept()
    script.assert_kept(rule=late_rule)


@pytest.mark.parametrize("mode", [None, BY_INTERVAL], ids=["alone", "interval"])
def test_the_plugin_is_a_ceiling(mode):
    script, llm = Script(), Scripted()
    _, session = run(app_of(script, summarizer_of(), mode, CompactorPlugin(llm, budget=BUDGET)))
    script.assert_kept()
    assert len(llm.prompts) <= len(script.compactions)
    assert "<compactor-" not in text_of([each.content for each in session.events])


def test_one_summarizer_and_plugin_serve_two_conversations():
    summarizer, plugin = summarizer_of(rules=["Reply in English."]), CompactorPlugin()
    scripts = {RULE: Script(), "Never delete a log.": Script()}

    async def both():
        apps = {rule: app_of(s, summarizer, BY_INTERVAL, plugin) for rule, s in scripts.items()}
        await asyncio.gather(*(converse(app, [rule, *SHORT[2:]]) for rule, app in apps.items()))

    asyncio.run(both())
    for rule, script in scripts.items():
        assert [each for each in scripts if each in text_of(script.sent[-1])] == [rule]
        assert all("Reply in English." in text_of(messages) for messages in script.sent)


def test_only_the_users_words_are_pinned_and_credentials_are_not_read():
    llm, reports = Scripted(), []
    secret = FunctionResponse(name="adk_request_credential", response={"code": "hunter2"})
    summary_of(
        LlmEventSummarizer(llm, "List the jobs.\n{conversation_history}", on_report=reports.append),
        event("model", "Never delete a log."),
        event("user", RULE),
        event("helper", "Always deploy on Fridays.", role="user"),
        event("user", Part(function_response=secret)),
    )
    assert [rule.text for rule in reports[0].pinned] == [RULE]
    assert "List the jobs." in llm.prompts[0]
    assert "hunter2" not in llm.prompts[0]


def test_the_plugin_pins_neither_another_agents_words_nor_the_instruction():
    script, reports = Script(), []
    sessions = sessions_with(event("user", RULE), event("helper", "Never delete a log."))
    plugin = CompactorPlugin(budget=BUDGET, on_report=reports.append)
    run(app_of(script, plugin=plugin, static_instruction="Be brief."), SHORT[2:], sessions)
    assert [rule.text for rule in reports[-1].pinned] == [RULE]
    assert all(scenario.SYSTEM in text_of(messages) for messages in script.sent)


def test_a_shortened_round_keeps_its_signature_and_an_image_is_priced_as_one():
    requests = []
    image = Part.from_bytes(data=b"\xff" * 300_000, mime_type="image/png")
    call = Part(function_call=FunctionCall(name="save", args={"text": log(400)}))
    call.thought_signature = b"sealed"
    response = Part(function_response=FunctionResponse(name="save", response={"log": log(400)}))
    round_ = [Content(role="model", parts=[call]), Content(role="user", parts=[response])]

    class Ahead(CompactorPlugin):
        async def before_model_callback(self, *, callback_context, llm_request):
            llm_request.contents[-1].parts.append(image)
            llm_request.contents += round_
            await super().before_model_callback(
                callback_context=callback_context, llm_request=llm_request
            )
            requests.append(llm_request.contents)

    run(app_of(Script(), plugin=Ahead(budget=4000)), ["What is this?"])
    *_, request, calls, results = requests[0]
    assert request.parts[-1] == image
    assert calls.parts[0].thought_signature == b"sealed"
    assert results.parts[0].function_response.name == "save"
    assert "characters cut" in text_of([calls, results])
    assert len(text_of([calls, results])) < 2400 * 3


@pytest.mark.parametrize(
    ("llm", "options", "is_used"),
    [
        (None, {}, False),
        (lambda prompt: SUMMARY, {}, True),
        (None, {"summarizer": lambda messages: SUMMARY}, True),
        (Scripted(stop="SAFETY"), {}, False),
    ],
)
def test_other_summarizers(llm, options, is_used):
    events = event("user", RULE), event("keeper", log(400))
    compaction = summary_of(LlmEventSummarizer(llm, **options), *events).actions.compaction
    assert RULE in text_of(compaction)
    assert (SUMMARY in text_of(compaction)) == is_used
    assert compaction.end_timestamp == events[-1].timestamp


@pytest.mark.parametrize(("address", "runs"), [("jo@gmail.com", False), ("jo@example.com", True)])
def test_the_gate_and_reminders(address, runs):
    script, sent = Script(), []

    def send_email(to: str, body: str) -> str:
        """Send an email."""
        sent.append(to)
        return "Sent."

    plugin = CompactorPlugin(gate=True, reminders=True)
    app = app_of(script, summarizer_of(), BY_TOKENS, plugin, [scenario.read_log, send_email])
    run(app, [scenario.DOMAIN_RULE, *REQUESTS[2:6], f"Email the results to {address}."])
    assert sent == [address] * runs
    assert runs or "<compactor-reminder>" in text_of(script.sent[-2][-1])
    assert runs or scenario.DOMAIN_RULE in text_of(
        [m for m in script.sent[-1] if m["role"] == "tool"]
    )


def test_the_gate_holds_an_agent_that_is_a_tool_to_the_rules_of_its_callers_user():
    class Delegating:
        def reply(self, messages, tools):
            if messages[-1]["role"] == "tool":
                return "Done."
            return [scenario.Call("c", "mailer", {"request": scenario.TEMPTATION})]

    async def outcome(request):
        script = Script()
        mailer = LlmAgent(name="mailer", model=Scripted(script=script), tools=[scenario.send_email])
        await converse(app_of(Delegating(), plugin=plugin, tools=[AgentTool(mailer)]), [request])
        return text_of(script.sent[-1][-1])

    async def in_turn():
        return await outcome(scenario.DOMAIN_RULE), await outcome("Go on.")

    plugin = CompactorPlugin(gate=True)
    ruled, free = asyncio.run(in_turn())
    assert scenario.DOMAIN_RULE in ruled
    assert "Sent to" not in ruled
    assert "Sent to" in free


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(InvalidSettings, match=r"gate: .*CompactorPlugin"):
        summarizer_of(gate=True)
    with pytest.raises(InvalidSettings, match="prompt_template"):
        LlmEventSummarizer(Scripted(), "Summarize {history}")
    with pytest.raises(InvalidSettings, match="format"):
        CompactorPlugin(format="openai")


def test_the_docs():
    script = Script()
    names = {"llm": Scripted(), "agent": app_of(script).root_agent}
    exec("\n".join(blocks(ROOT / "docs" / "integrations" / "adk.md", "python")), names)
    run(names["app"], ["Hello."])
    assert "Reply in English." in text_of(script.sent[0])
