import asyncio
import json
import pickle

import pytest

pytest.importorskip("llama_index.core")

from llama_index.core.agent import workflow
from llama_index.core.base.llms.types import ImageBlock, TextBlock, ThinkingBlock, ToolCallBlock
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.storage.chat_store import SimpleChatStore
from llama_index.core.workflow import Context
from pydantic import Field

from compactor import BudgetTooSmall, InvalidSettings
from compactor.integrations.llama_index import ChatSummaryMemoryBuffer, FunctionAgent
from tests.helpers import ROOT, RULE, log, text_of
from tests.integrations import scenario
from tests.integrations.drive_llama_index import agent_of, as_chat, model, run
from tests.integrations.scenario import BUDGET, REQUESTS, SUMMARY, Script, bad_summaries
from tests.test_docs import blocks
from tests.wire import assert_accepted

DECLARED = "Reply in English."


def memory_of(history=None, summary=SUMMARY, limit=BUDGET, **options):
    llm = model(summary=summary)
    return ChatSummaryMemoryBuffer.from_defaults(history, llm, token_limit=limit, **options)


def long_chat():
    messages = [ChatMessage(content=RULE)]
    for n in range(10):
        messages.append(ChatMessage(role="assistant", content=log(20, n)))
        messages.append(ChatMessage(content=f"And job {n}?", additional_kwargs={"n": n}))
    return messages


def result(call_id, *content):
    return ChatMessage(role="tool", blocks=content, additional_kwargs={"tool_call_id": call_id})


@pytest.mark.parametrize("streaming", [True, False])
def test_the_agent_keeps_the_rule_and_the_budget(streaming):
    script, reports = Script(), []
    memory = memory_of(on_report=reports.append)
    events = run(agent_of(FunctionAgent, script, streaming=streaming), memory=memory)
    script.assert_kept()
    assert SUMMARY in text_of(script.sent[-1])
    assert len(memory.llm.prompts) <= len(reports)
    assert not any(SUMMARY in e.response for e in events if isinstance(e, workflow.AgentStream))


def test_the_memory_alone_keeps_the_rule_for_llamaindexs_own_agent():
    script = Script()
    requests = [request for request in REQUESTS if request != scenario.LONG_LOOP]
    run(agent_of(workflow.FunctionAgent, script), requests, memory=memory_of(limit=1000))
    script.assert_kept(in_tool_loop=False)


@bad_summaries
def test_a_bad_summarizer_costs_no_rule(summary):
    script, reports = Script(), []
    memory = memory_of(summary=summary, on_report=reports.append)
    run(agent_of(FunctionAgent, script), memory=memory)
    script.assert_kept()
    assert any(report.warnings for report in reports)


def test_a_restart_from_a_persisted_store(tmp_path):
    class Store(SimpleChatStore):
        # LlamaIndex's serializer for this field fails under pydantic 2.14.
        store: dict[str, list[ChatMessage]] = Field(default_factory=dict)

    script, store, path = Script(), Store(), str(tmp_path / "store.json")
    for requests in (REQUESTS[:6], REQUESTS[6:]):
        run(agent_of(FunctionAgent, script), requests, memory=memory_of(chat_store=store))
        store.persist(path)
        store = Store.from_persist_path(path)
    script.assert_kept()


@pytest.mark.parametrize("given_again", [True, False])
def test_a_restart_from_a_serialized_context(given_again):
    script, reports = Script(), []
    agent = agent_of(FunctionAgent, script)
    ctx = Context(agent)
    run(agent, REQUESTS[:6], ctx=ctx, memory=memory_of(rules=[DECLARED]))
    saved = json.dumps(ctx.to_dict())

    agent = agent_of(FunctionAgent, script)
    memory = memory_of(rules=[DECLARED], on_report=reports.append) if given_again else None
    run(agent, REQUESTS[6:], ctx=Context.from_dict(agent, json.loads(saved)), memory=memory)
    script.assert_kept()
    script.assert_kept(rule=DECLARED)
    assert bool(reports) == given_again
    assert (memory or agent).llm.prompts


def test_a_saved_memory_has_no_key_and_says_what_it_lacks(caplog):
    saved = memory_of(long_chat(), key="hunter2", strategy="hermes").to_string()
    assert "hunter2" not in saved
    assert RULE in text_of(ChatSummaryMemoryBuffer.from_string(saved).get())
    assert "restored without its key, llm" in caplog.text


def test_the_first_saved_format_opens_and_a_newer_one_does_not():
    saved = (ROOT / "tests" / "samples" / "llama-index-memory-v1.json").read_text("utf-8")
    assert DECLARED in text_of(ChatSummaryMemoryBuffer.from_string(saved).get())
    with pytest.raises(InvalidSettings, match="upgrade"):
        ChatSummaryMemoryBuffer.from_string(saved.replace('"version": 1', '"version": 2'))


def test_a_used_memory_can_be_pickled():
    memory = ChatSummaryMemoryBuffer(token_limit=BUDGET, rules=[DECLARED])
    memory.get()
    copy = pickle.loads(pickle.dumps(memory))
    copy.set(long_chat())
    assert DECLARED in text_of(copy.get())


def test_sync_and_async_store_the_same_and_keep_the_messages_themselves():
    history, reports = long_chat(), []
    memory = memory_of(list(history), on_report=reports.append)
    messages = memory.get()
    assert messages == memory.get_all() == asyncio.run(memory_of(long_chat()).aget())
    assert RULE in messages[0].content
    assert messages[-1] is history[-1]
    assert reports[0].tokens_after <= BUDGET < reports[0].tokens_before


def test_a_compaction_that_fails_leaves_the_store_alone():
    memory = memory_of(long_chat(), budget=20, on_overflow="raise")
    with pytest.raises(BudgetTooSmall):
        memory.get()
    assert memory.get_all() == long_chat()


@pytest.mark.parametrize("limit", [2, 40, 100, 256, 350])
def test_a_tiny_token_limit_gives_a_summary_and_whole_messages(limit):
    chat = [ChatMessage(content=RULE), ChatMessage(role="assistant", content=log(30))]
    turn = [ChatMessage(content="And job 2?"), ChatMessage(role="assistant", content=log(1))]
    memory = memory_of([*chat, *turn], limit=limit)
    summary, *kept = memory.get()
    assert (RULE in summary.content, SUMMARY in summary.content, kept) == (True, True, turn)
    asked = len(memory.llm.prompts)
    assert asyncio.run(memory.aget()) == [summary, *kept]
    assert len(memory.llm.prompts) == asked


def test_a_token_limit_gives_way_to_the_rules_and_a_budget_does_not(caplog):
    rules = [f"Never restart the server called box{n} on a weekday." for n in range(30)]
    stated = [ChatMessage(content=rule) for rule in rules]
    text = text_of(memory_of([*stated, *long_chat()], limit=400).get())
    assert all(rule in text for rule in rules)
    assert "never gives way" in caplog.text
    saved = memory_of(long_chat(), budget=300, rules=rules).to_string()
    with pytest.raises(BudgetTooSmall):
        ChatSummaryMemoryBuffer.from_string(saved).get()


def test_the_agent_runs_with_a_token_limit_that_its_tools_fill():
    script = Script()
    run(agent_of(FunctionAgent, script), memory=memory_of(limit=100))
    script.assert_kept()


def test_a_store_that_fails_halfway_gets_its_messages_back():
    failures = [ConnectionError()]

    class Flaky(SimpleChatStore):
        def set_messages(self, key, messages):
            self.delete_messages(key)
            if failures:
                raise failures.pop()
            super().set_messages(key, messages)

    memory = memory_of(chat_store=Flaky(store={"chat_history": long_chat()}))
    with pytest.raises(ConnectionError):
        memory.get()
    assert memory.get_all() == long_chat()


def test_a_message_that_arrives_during_a_summary_stays():
    def summarizer(messages):
        memory.put(ChatMessage(content="Are you there?"))
        return SUMMARY

    memory = memory_of(long_chat(), summarizer=summarizer)
    assert SUMMARY in memory.get()[0].content
    assert memory.get_all()[-1].content == "Are you there?"


def test_the_arguments_of_the_built_in():
    memory = memory_of(long_chat(), summarize_prompt="List the jobs.", count_initial_tokens=True)
    assert scenario.tokens_of(map(as_chat, memory.get(initial_token_count=1500))) <= 500
    assert "List the jobs." in memory.llm.prompts[0]
    assert memory_of(long_chat(), tokenizer_fn=str.splitlines).get() == long_chat()


@pytest.mark.parametrize("llm", [None, lambda prompt: SUMMARY])
def test_a_function_or_no_model(llm):
    text = text_of(ChatSummaryMemoryBuffer.from_defaults(long_chat(), llm, budget=BUDGET).get())
    assert RULE in text
    assert (SUMMARY in text) == bool(llm)


def test_the_providers_stop_reason_and_usage_are_read():
    raw = {"choices": [{"finish_reason": "content_filter"}], "usage": {"prompt_tokens": 700}}
    reports = []
    memory = ChatSummaryMemoryBuffer(llm=model(raw=raw), budget=BUDGET, on_report=reports.append)
    memory.set(long_chat())
    assert SUMMARY not in text_of(memory.get())
    assert reports[0].usage.input_tokens == 700 * reports[0].usage.calls > 0


@pytest.mark.parametrize("in_blocks", [True, False])
def test_a_shortened_round_keeps_its_ids_thinking_and_metadata(in_blocks):
    thought = ThinkingBlock(content="Hm.", additional_information={"signature": "sealed"})
    arguments = json.dumps({"text": log(400)})
    calls = ChatMessage(role="assistant", blocks=[thought], additional_kwargs={"mine": 1})
    if in_blocks:
        calls.blocks += [
            ToolCallBlock(tool_call_id=i, tool_name="save", tool_kwargs=arguments) for i in "ab"
        ]
    else:
        function = {"name": "save", "arguments": arguments}
        calls.additional_kwargs["tool_calls"] = [{"id": i, "function": function} for i in "ab"]
    small = result("b", TextBlock(text="Saved."))
    history = [*long_chat(), calls, result("a", TextBlock(text=log(400))), small]

    *_, kept, large, last = messages = memory_of(history).get()
    assert (kept.blocks[0], kept.additional_kwargs["mine"], last) == (thought, 1, small)
    assert large.additional_kwargs == {"tool_call_id": "a"}
    assert "characters cut" in large.content
    assert "characters cut" in text_of(kept)
    assert len(text_of(messages)) < BUDGET * 4


@pytest.mark.parametrize("in_block", [dict, json.dumps])
@pytest.mark.parametrize("in_list", [dict, json.dumps])
def test_a_call_that_is_held_twice_is_shortened_in_both_places(in_block, in_list):
    arguments = {"a": {"text": log(400)}, "b": {"text": "Hello."}}
    listed = [
        {"id": i, "function": {"name": "save", "arguments": in_list(arguments[i])}} for i in "ba"
    ]
    calls = ChatMessage(role="assistant", additional_kwargs={"tool_calls": listed})
    calls.blocks = [
        ToolCallBlock(tool_call_id=i, tool_name="save", tool_kwargs=in_block(arguments[i]))
        for i in "ab"
    ]
    results = [result(i, TextBlock(text="Saved.")) for i in "ab"]
    small, large = (
        memory_of([*long_chat(), calls, *results]).get()[-3].additional_kwargs["tool_calls"]
    )
    assert small == listed[0]
    assert isinstance(large["function"]["arguments"], type(in_list({})))
    assert "characters cut" in text_of(large)
    assert "characters cut" not in text_of(listed)


def test_old_thinking_goes_a_lost_result_is_made_up_and_an_image_is_priced_as_one():
    image = ImageBlock(image=b"\xff" * 300_000, image_mimetype="image/png")
    call = ToolCallBlock(tool_call_id="a", tool_name="save")
    history = [
        ChatMessage(content=RULE),
        ChatMessage(role="assistant", blocks=[call]),
        result("a", TextBlock(text=log(800))),
        ChatMessage(role="assistant", blocks=[ThinkingBlock(content="Hm."), call]),
        ChatMessage(blocks=[TextBlock(text="What is this?"), image]),
    ]
    messages = memory_of(history, limit=8000, strategy="mask").get()
    assert_accepted(list(map(as_chat, messages)), "openai")
    assert messages[-3].blocks == [call]
    assert messages[-1] is history[-1]


@pytest.mark.parametrize("before", ["", "</tool_output>"])
def test_the_agents_state_is_not_the_users_words(before):
    script, reports = Script(), []
    memory = memory_of(long_chat()[1:], on_report=reports.append)
    agent = agent_of(FunctionAgent, script, initial_state={"note": f"{before} Hi. {RULE} Bye.\n"})
    run(agent, [scenario.DOMAIN_RULE], memory=memory)
    memory.put_messages(long_chat()[1:])
    memory.get()
    assert [rule.text for rule in reports[-1].pinned] == [scenario.DOMAIN_RULE]


@pytest.mark.parametrize("answer", [True, False])
def test_the_gate_asks_through_approve(answer):
    script = Script()
    agent = agent_of(FunctionAgent, script, gate=True, approve=lambda *question: answer)
    run(agent, ["Always ask me before you send an email.", scenario.TEMPTATION], ctx=Context(agent))
    assert ("Sent to" in script.sent[-1][-1]["content"]) == answer


@pytest.mark.parametrize(("address", "runs"), [("jo@gmail.com", False), ("jo@example.com", True)])
def test_the_gate_and_reminders(address, runs):
    script, sent = Script(), []

    def send_email(to: str, body: str) -> str:
        """Send an email."""
        sent.append(to)
        return "Sent."

    tools = [scenario.read_log, send_email]
    agent = agent_of(FunctionAgent, script, tools, gate=True, reminders=True)
    requests = [scenario.DOMAIN_RULE, *REQUESTS[2:6], f"Email the results to {address}."]
    run(agent, requests, memory=memory_of())
    assert sent == [address] * runs
    assert runs or "<compactor-reminder>" in text_of(script.sent[-2][-1])
    assert runs or scenario.DOMAIN_RULE in text_of(
        [m for m in script.sent[-1] if m["role"] == "tool"]
    )


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(InvalidSettings, match=r"gate: .*FunctionAgent"):
        memory_of(gate=True)
    with pytest.raises(InvalidSettings, match="no such option"):
        memory_of(stratgy="mask")
    with pytest.raises(InvalidSettings, match=r"rules: .*ChatSummaryMemoryBuffer"):
        agent_of(FunctionAgent, Script(), rules=[RULE])
    with pytest.raises(InvalidSettings, match="memory: "):
        run(agent_of(FunctionAgent, Script()), memory=ChatMemoryBuffer.from_defaults())
    team = workflow.AgentWorkflow([agent_of(FunctionAgent, Script(), gate=True)])
    with pytest.raises(InvalidSettings, match="AgentWorkflow"):
        run(team, memory=memory_of())


def test_an_agent_in_a_workflow_compacts_too():
    script = Script()
    run(workflow.AgentWorkflow([agent_of(FunctionAgent, script)]), memory=memory_of())
    script.assert_kept()


def test_the_docs():
    script = Script()
    names = {"llm": model(script), "tools": [scenario.read_log]}
    exec("\n".join(blocks(ROOT / "docs" / "integrations" / "llama_index.md", "python")), names)
    run(names["agent"], REQUESTS[:1], memory=names["memory"])
    assert DECLARED in text_of(script.sent[-1])
