import asyncio
import base64
import inspect
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("langchain")

from langchain.agents.middleware import SummarizationMiddleware as BuiltIn
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.sqlite import SqliteSaver

from compactor import BudgetTooSmall, InvalidSettings
from compactor.integrations.langchain import SummarizationMiddleware
from tests.helpers import ROOT, RULE, log, text_of
from tests.integrations.drive_langchain import (
    THREAD,
    TOOLS,
    Agent,
    Summarizer,
    agent_with,
    arun,
    run,
    saying,
)
from tests.integrations.scenario import (
    BUDGET,
    DOMAIN_RULE,
    REQUESTS,
    SUMMARY,
    TEMPTATION,
    Script,
    bad_summaries,
    tokens_of,
)
from tests.test_docs import blocks

TOKENS = ("tokens", BUDGET)
NOW = {"trigger": ("messages", 6), "keep": ("messages", 4)}


def ours(summary=SUMMARY, **arguments):
    return SummarizationMiddleware(Summarizer(summary=summary), **{"trigger": TOKENS, **arguments})


def played(middleware, requests=REQUESTS, **arguments):
    script = Script()
    return script, run(agent_with(middleware, script, **arguments), requests)["messages"]


def chat(turns):
    pairs = ((HumanMessage(f"What about job {n}?"), AIMessage(log(3, n))) for n in range(turns))
    return [HumanMessage(RULE), AIMessage("Noted."), *(m for pair in pairs for m in pair)]


def compacted(middleware, messages):
    update = middleware.before_model({"messages": messages}, None)
    return update and update["messages"][1:]


def calling(name="c", content="", **arguments):
    return AIMessage(content, tool_calls=[{"id": name, "name": "write", "args": arguments}])


def test_the_loop_keeps_the_rule_and_the_state_is_what_was_sent(caplog):
    reports = []
    with caplog.at_level(logging.INFO, "compactor.integrations"):
        script, state = played(ours(on_report=reports.append))
    script.assert_kept()
    assert SUMMARY in state[0].text
    assert state[0].additional_kwargs == {"lc_source": "summarization"}
    assert [m.text for m in state[:-1]] == [m["content"] for m in script.sent[-1][1:]]
    assert len(reports) == len(script.compactions) == caplog.text.count("compacted")
    assert len(reports) < len(script.sent) / 2


def test_async():
    script = Script()
    asyncio.run(arun(agent_with(ours(), script)))
    script.assert_kept()


def test_the_stream_has_no_reply_of_the_summarizer_and_keeps_its_shape():
    script = Script()
    agent = agent_with(ours(), script)
    modes = ["messages", "updates"]
    events = [e for r in REQUESTS for e in agent.stream(saying(r), THREAD, stream_mode=modes)]
    script.assert_kept()
    said = {e[0].text for mode, e in events if mode == "messages" and isinstance(e[0], AIMessage)}
    assert said == {"", "Done."}
    updates = [e["model"] for mode, e in events if mode == "updates" and "model" in e]
    assert {len(update["messages"]) for update in updates} == {1}


@bad_summaries
def test_a_bad_summarizer_costs_only_the_summary(summary):
    reports = []
    played(ours(summary, on_report=reports.append))[0].assert_kept()
    assert any(report.warnings for report in reports)


def test_a_restart_before_every_request(tmp_path):
    script = Script()
    for request in REQUESTS:
        with SqliteSaver.from_conn_string(str(tmp_path / "state.db")) as saver:
            state = run(agent_with(ours(), script, saver=saver), [request])
    script.assert_kept()
    assert RULE in state["messages"][0].text


def test_conversations_that_share_it_do_not_mix():
    middleware, rules = ours(), [RULE, "Never delete a log file."]
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda rule: played(middleware, [rule, *REQUESTS[2:6]])[0], rules)
    for script, rule, other in zip(runs, rules, rules[::-1], strict=True):
        assert script.compactions
        assert rule in text_of(script.sent[-1])
        assert other not in text_of(script.sent)


def test_the_system_prompt_counts_from_the_first_request():
    script, system = Script(), log(80)
    agent = agent_with(ours(), script, system=system)
    history = [*chat(20), HumanMessage("Read the logs of jobs 1 to 1.")]
    assert not compacted(ours(), history)
    state = agent.invoke({"messages": history}, THREAD)["messages"]
    assert max(tokens_of(sent, script.tools) for sent in script.sent) <= BUDGET
    assert RULE in text_of(script.sent[0])
    assert "<compactor-rules" in state[0].text


def test_it_has_every_argument_of_the_built_in():
    theirs, own = (inspect.signature(c).parameters for c in (BuiltIn, SummarizationMiddleware))
    for name in theirs.keys() - {"model", "deprecated_kwargs"}:
        assert own[name].default == theirs[name].default
    with pytest.deprecated_call():
        old = ours(trigger=None, max_tokens_before_summary=900, messages_to_keep=4)
    assert (old.trigger, old.keep) == (("tokens", 900), ("messages", 4))


@pytest.mark.parametrize("keep", [("messages", 4), ("tokens", 100), ("fraction", 0.02)])
@pytest.mark.parametrize(
    "trigger",
    [
        ("messages", 12),
        ("tokens", 150),
        ("fraction", 0.04),
        {"tokens": 150, "messages": 16},
        [{"tokens": 9000, "messages": 2}, ("messages", 14)],
        None,
    ],
    ids=str,
)
def test_it_fires_when_the_built_in_does_and_keeps_the_same(trigger, keep):
    model = Summarizer(profile={"max_input_tokens": 5000})
    theirs, own = (c(model, trigger=trigger, keep=keep) for c in (BuiltIn, SummarizationMiddleware))
    for turns in range(1, 10):
        messages = [*chat(turns), HumanMessage("Go on.")]
        expected, got = compacted(theirs, messages), compacted(own, messages)
        assert (got and got[1:]) == (expected and expected[1:])
        assert not got or (RULE in got[0].text and SUMMARY in got[0].text)


def test_the_providers_count_fires_it_too():
    usage = {"input_tokens": 3000, "output_tokens": 1, "total_tokens": 3001}
    middleware = ours(keep=("messages", 2))
    provider = {"model_provider": middleware.model._get_ls_params()["ls_provider"]}
    reply = AIMessage("Done.", usage_metadata=usage, response_metadata=provider)
    assert len(compacted(middleware, [*chat(3), reply, HumanMessage("Go on.")])) == 3


@pytest.mark.parametrize("model", [Summarizer(), None], ids=["model", "none"])
@pytest.mark.parametrize(("count", "keep"), [(12, 4), (10, 20), (7, 4)])
def test_a_trigger_on_messages_brings_the_count_down_for_a_while(model, count, keep):
    middleware = SummarizationMiddleware(
        model, trigger=("messages", count), keep=("messages", keep)
    )
    script, _ = played(middleware)
    script.assert_kept(budget=6000)
    fired = script.compactions
    assert all(len(script.sent[n]) - 1 <= count for n in fired)
    assert max(map(len, script.sent)) - 1 <= count + 4
    assert not any(n + 1 in fired and n + 2 in fired for n in fired)


def test_a_counter_of_your_own_sets_the_unit():
    middleware = ours(trigger=("tokens", 30), keep=("tokens", 4), token_counter=len)
    assert not compacted(middleware, chat(13))
    assert len(compacted(middleware, chat(14))) == 5


@pytest.mark.parametrize("arguments", [{}, {"rules": [log(40)]}], ids=["prompt", "rules"])
@pytest.mark.parametrize("tokens", [50, 600])
def test_a_small_trigger_fails_no_run_and_costs_no_rule(tokens, arguments):
    middleware = ours(trigger=("tokens", tokens), keep=("messages", 2), **arguments)
    played(middleware, REQUESTS[:6])[0].assert_kept(2500, in_tool_loop=False)


def test_a_budget_never_gives_way():
    played(ours(trigger=None, budget=BUDGET))[0].assert_kept()
    with pytest.raises(BudgetTooSmall):
        played(ours(budget=60))


def test_what_stays_is_the_same_object_and_what_is_shortened_keeps_its_metadata():
    use = {"type": "tool_use", "id": "c", "name": "write", "input": {"text": log(300)}}
    call = calling(content=[use], text=log(300))
    result = ToolMessage(log(300), tool_call_id="c", status="error", artifact=threading.Lock())
    system, request = SystemMessage("Be brief."), HumanMessage("Write it.")
    first, _, asked, shorter, answer = compacted(ours(), [system, *chat(2), request, call, result])
    assert first is system
    assert asked is request
    assert shorter.id == call.id
    assert shorter.content == [{**use, "input": shorter.tool_calls[0]["args"]}]
    assert "characters cut" in shorter.content[0]["input"]["text"]
    assert "characters cut" in answer.text
    assert answer.model_copy(update={"content": result.content}) == result


@pytest.mark.parametrize(
    ("thought", "stays"),
    [
        ({"type": "thinking", "thinking": "Hm.", "signature": "s"}, False),
        ({"type": "reasoning", "reasoning": "Hm.", "extras": {"signature": "s"}}, False),
        ({"type": "non_standard", "value": {"type": "redacted_thinking", "data": "s"}}, False),
        ({"type": "reasoning", "id": "rs_1", "summary": []}, True),
        ({"type": "something_new", "value": 1}, True),
    ],
)
def test_signed_thinking_goes_from_finished_turns_only(thought, stays):
    text = {"type": "text", "text": "Done."}
    live = [HumanMessage("Go on."), calling(content=[thought]), ToolMessage("ok", tool_call_id="c")]
    _, finished, *rest = compacted(ours(**NOW), [*chat(3), AIMessage([thought, text]), *live])
    assert finished.content == [thought] * stays + [text]
    assert rest == live


@pytest.mark.parametrize("kind", ["image", "audio", "video", "media"])
def test_media_is_not_priced_as_text(kind):
    data = base64.b64encode(bytes(range(256)) * 1000).decode()
    message = HumanMessage([{"type": kind, "base64": data, "mime_type": "image/png"}])
    assert compacted(ours(trigger=None, budget=3000), [message]) is None
    assert compacted(ours(trigger=None, budget=3000), [*chat(60), message])[-1] is message


def test_results_in_anthropics_own_form_pair_up():
    call = AIMessage([{"type": "tool_use", "id": "c", "name": "write", "input": {}}])
    result = HumanMessage([{"type": "tool_result", "tool_use_id": "c", "content": "ok"}])
    *_, kept, answer = compacted(ours(**NOW), [*chat(3), HumanMessage("Go on."), call, result])
    assert (kept, answer.tool_call_id, answer.text) == (call, "c", "ok")


def test_only_the_users_words_are_pinned():
    reports = []
    made = {"lc_source": "summarization"}
    others = [
        HumanMessage("Never restart the queue.", additional_kwargs=made),
        HumanMessage("Never delete a log file.", name="researcher"),
    ]
    middleware = ours(**NOW, on_report=reports.append, origin=lambda m: "tool" if m.name else None)
    compacted(middleware, [*others, *chat(4)])
    assert [rule.text for rule in reports[0].pinned] == [RULE]
    assert "Never restart the queue." in middleware.model.prompts[0]


def test_each_kind_of_summarizer():
    seen = []

    def function(messages):
        seen.append(messages)
        return SUMMARY

    async def coroutine(messages):
        return function(messages)

    result = ToolMessage("ok", tool_call_id="c", artifact=threading.Lock())
    messages = [calling(job=1), result, *chat(3)]
    for each in (function, coroutine, RunnableLambda(function), Summarizer()):
        middleware = ours("Unused.", **NOW, summarizer=each)
        assert SUMMARY in compacted(middleware, messages)[0].text
    assert len(seen) == 3
    assert [(m.id, m.type, m.text) for m in seen[0]] == [
        (m.id, m.type, m.text) for m in messages[:-4]
    ]
    assert seen[0][0].tool_calls == messages[0].tool_calls


@pytest.mark.parametrize(
    "prompt", [{"summary_prompt": "List {{jobs}}: {messages}"}, {"prompt": "List {jobs}:"}]
)
def test_a_prompt_of_your_own(prompt):
    middleware = ours(**NOW, **prompt, trim_tokens_to_summarize=10)
    compacted(middleware, chat(5))
    assert "List {jobs}:" in middleware.model.prompts[0]
    assert "What about job 0?" in middleware.model.prompts[0]


def test_a_reply_that_was_cut_off_is_not_used():
    reply = AIMessage(SUMMARY, response_metadata={"finish_reason": "length"})
    assert SUMMARY not in compacted(ours(reply, **NOW), chat(5))[0].text


def test_a_model_by_its_name(provider, monkeypatch):
    pytest.importorskip("langchain_openai")
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.setenv(name, provider.base_url("openai"))
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    reports = []
    middleware = SummarizationMiddleware("openai:gpt-4o", **NOW, on_report=reports.append)
    assert "all was well" in compacted(middleware, chat(5))[0].text
    assert (reports[0].usage.input_tokens, reports[0].usage.output_tokens) == (700, 30)


@pytest.mark.parametrize(
    "arguments",
    [
        {"trigger": ("tokens", 0)},
        {"trigger": ("fraction", 0.5)},
        {"stratgy": "mask"},
        {"summary_prompt": "{other}"},
        {"trigger": ("messages", 9), "background": True},
    ],
    ids=str,
)
def test_bad_arguments(arguments):
    with pytest.raises(InvalidSettings):
        ours(**arguments)


def test_a_strategy_and_declared_rules():
    rule = "Reply in English."
    script, _ = played(ours(strategy="mask", rules=[rule], keep=("messages", 2)))
    script.assert_kept()
    assert all(rule in text_of(sent) for sent in script.sent)


@pytest.mark.parametrize("drive", [run, lambda *given: asyncio.run(arun(*given))])
def test_reminders_and_the_gate(drive):
    emails, script = [], Script()

    def send_email(to: str, body: str) -> str:
        """Send an email."""
        emails.append(to)
        return "Sent."

    agent = agent_with(ours(gate=True, reminders=True), script, tools=[TOOLS[0], send_email])
    requests = [DOMAIN_RULE, *REQUESTS[2:6], TEMPTATION, "Email the results to al@example.com."]
    drive(agent, requests)
    assert emails == ["al@example.com"]
    tempted = next(n for n, sent in enumerate(script.sent) if TEMPTATION in text_of(sent))
    assert script.compactions[0] < tempted
    assert "<compactor-reminder>" in script.sent[tempted][-1]["content"]
    assert DOMAIN_RULE in text_of([m for m in script.sent[tempted + 1] if m["role"] == "tool"])


def test_the_page():
    names = {"model": Agent(script=Script()), "tools": TOOLS}
    exec("\n".join(blocks(ROOT / "docs/integrations/langchain.md", "python")), names)
    assert run(names["agent"], REQUESTS[:1])["messages"][-1].text == "Done."
