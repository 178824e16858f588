import asyncio
import inspect
from dataclasses import asdict

import pytest

pytest.importorskip("langgraph")

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import add_messages
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel

from compactor import InvalidSettings, InvalidTranscript
from compactor.integrations.langgraph import (
    RunningSummary,
    SummarizationNode,
    asummarize_messages,
    pre_model_hook,
    summarize_messages,
)
from tests.helpers import ROOT, RULE, log, text_of
from tests.integrations.drive_langchain import THREAD, TOOLS, Agent, Summarizer, arun, run, saying
from tests.integrations.drive_langgraph import agent_with
from tests.integrations.scenario import (
    BUDGET,
    DOMAIN_RULE,
    REQUESTS,
    SUMMARY,
    SYSTEM,
    TEMPTATION,
    Script,
    bad_summaries,
)
from tests.test_docs import blocks

BESIDE = {"system": SYSTEM, "tools": TOOLS}


def node(summary=SUMMARY, key="llm_input_messages", **arguments):
    arguments = {"max_tokens": BUDGET, "output_messages_key": key, **BESIDE, **arguments}
    return SummarizationNode(model=Summarizer(summary=summary), **arguments)


def overwriting_node(summary=SUMMARY, **arguments):
    return node(summary, "messages", **arguments)


def hook(summary=SUMMARY, **arguments):
    return pre_model_hook(Summarizer(summary=summary), budget=BUDGET, **BESIDE, **arguments)


def sending_hook(summary=SUMMARY, **arguments):
    return hook(summary, persist=False, **arguments)


def chat(turns):
    pairs = ((HumanMessage(f"What about job {n}?"), AIMessage(log(3, n))) for n in range(turns))
    messages = [HumanMessage(RULE), AIMessage("Noted."), *(m for pair in pairs for m in pair)]
    return [m.model_copy(update={"id": str(n)}) for n, m in enumerate(messages)]


@pytest.mark.parametrize("make", [node, overwriting_node, hook, sending_hook])
def test_the_loop_with_a_restart_before_every_request(make, tmp_path):
    script, reports = Script(), []
    for request in REQUESTS:
        with SqliteSaver.from_conn_string(str(tmp_path / "state.db")) as saver:
            state = run(agent_with(make(on_report=reports.append), script, saver=saver), [request])
    script.assert_kept()
    assert SUMMARY in text_of(script.sent[-1])
    assert (state["messages"][0].text == REQUESTS[0]) == (make in (node, sending_hook))
    assert make is sending_hook or len(reports) == len(script.compactions)


@pytest.mark.parametrize("make", [node, hook])
def test_async_streaming(make):
    script = Script()
    agent = agent_with(make(), script)

    async def streamed():
        streams = (agent.astream(saying(r), THREAD, stream_mode="messages") for r in REQUESTS)
        return [message for stream in streams async for message, _ in stream]

    assert {m.text for m in asyncio.run(streamed()) if isinstance(m, AIMessage)} == {"", "Done."}
    script.assert_kept()


@bad_summaries
@pytest.mark.parametrize("make", [node, hook])
def test_a_bad_summarizer_costs_only_the_summary(make, summary):
    script = Script()
    run(agent_with(make(summary), script))
    script.assert_kept()


def test_a_checkpointer_that_builds_no_class_of_ours():
    script = Script()
    saver = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    run(agent_with(node(), script, saver=saver))
    script.assert_kept()


def test_the_running_summary_covers_what_is_not_sent():
    model, messages = Summarizer(), [SystemMessage(SYSTEM), *chat(12)]
    arguments = {"model": model, "max_tokens": 2000, "max_tokens_before_summary": 400}
    short = summarize_messages(messages[:5], running_summary=None, **arguments)
    assert (short.messages, short.running_summary) == (messages[:5], None)

    first = summarize_messages(messages, running_summary=None, **arguments)
    running, (system, summary, *tail) = first.running_summary, first.messages
    gone = messages[1 : -len(tail)]
    assert (system, tail) == (messages[0], messages[-len(tail) :])
    assert running == RunningSummary(summary.text, {m.id for m in gone}, gone[-1].id)
    assert RULE in running.summary
    assert asyncio.run(asummarize_messages(messages, running_summary=running, **arguments)) == first
    assert len(model.prompts) == 1


def test_it_takes_langmems_arguments_and_makes_its_cut():
    langmem = pytest.importorskip("langmem.short_term")
    names = (
        inspect.signature(c).parameters for c in (langmem.SummarizationNode, SummarizationNode)
    )
    assert next(names).keys() <= next(names).keys()
    arguments = {"model": Summarizer(), "max_tokens": 2000, "max_tokens_before_summary": 300}
    theirs, own = (
        function(chat(12), running_summary=None, **arguments)
        for function in (langmem.summarize_messages, summarize_messages)
    )
    assert own.messages[1:] == theirs.messages[1:]
    assert own.running_summary.summarized_message_ids == (
        theirs.running_summary.summarized_message_ids
    )


@pytest.mark.parametrize("key", ["llm_input_messages", "messages"])
def test_what_langmem_stored_carries_over(key):
    langmem = pytest.importorskip("langmem.short_term")
    script, saver, earlier = Script(), InMemorySaver(), "Job 1 was slow."
    theirs = langmem.SummarizationNode(
        model=Summarizer(summary=earlier), max_tokens=300, output_messages_key=key
    )
    run(agent_with(theirs, script, saver=saver), [RULE, "Read the logs of jobs 1 to 3."])
    assert RULE not in text_of(script.sent[-1])

    script, own = Script(), node(key=key)
    run(agent_with(own, script, saver=saver), REQUESTS[2:6])
    assert text_of(script.sent[0]).count(earlier) == 1
    assert earlier in own.model.prompts[0]
    assert earlier not in text_of(script.sent[-1])
    assert key == "messages" or all(RULE in text_of(sent) for sent in script.sent)


def test_a_pydantic_state_keeps_the_rest_of_its_context():
    class State(BaseModel):
        history: list
        context: dict

    stored = asdict(RunningSummary("Job 1 was slow.", {"0", "1"}, "1"))
    state = State(history=chat(50), context={"user": "jo", "running_summary": stored})
    update = node(key="short", input_messages_key="history").invoke(state)
    assert update["context"]["user"] == "jo"
    assert {"0", "1", "2"} <= update["context"]["running_summary"].summarized_message_ids
    assert RULE in update["short"][0].text


def test_the_state_brings_no_signed_thinking_back():
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    reply = AIMessage([thought, {"type": "text", "text": "Done."}], id="reply")
    state = {"messages": [*chat(10), reply, HumanMessage("Go on.", id="last")]}
    own = node(key="short", max_tokens_before_summary=300)
    first = own.invoke(state)
    assert first["short"][-2].content == reply.content[1:]
    assert own.invoke({**state, **first}) == first


def test_langmems_prompts():
    def template(*parts):
        return ChatPromptTemplate.from_messages([*parts])

    conversation = ("placeholder", "{messages}")
    own = overwriting_node(
        max_tokens_before_summary=300,
        initial_summary_prompt=template(conversation, ("user", "List the jobs.")),
        existing_summary_prompt=template(conversation, ("user", "Add to {existing_summary}")),
        final_prompt=template(("system", "Be brief. So far: {summary}"), conversation),
    )
    state = {"messages": []}
    for new in (chat(20)[:20], chat(20)[20:]):
        messages = add_messages(state["messages"], new)
        update = own.invoke({**state, "messages": messages})
        state = {**update, "messages": add_messages(messages, update["messages"])}
    assert ["List the jobs." in p for p in own.model.prompts] == [True, False]
    assert "Add to" in own.model.prompts[1]
    (system,) = [m for m in state["messages"] if isinstance(m, SystemMessage)]
    assert system.text.startswith("Be brief.")
    assert SUMMARY in state["messages"][1].text
    assert SUMMARY not in system.text


def test_langmems_own_final_prompt_is_not_taken_for_a_summary():
    langmem = pytest.importorskip("langmem.short_term.summarization")
    own = overwriting_node(
        max_tokens_before_summary=300, final_prompt=langmem.DEFAULT_FINAL_SUMMARY_PROMPT
    )
    state, texts = {"messages": chat(10)}, []
    for _ in range(3):
        update = own.invoke(state)
        state = {**update, "messages": add_messages(state["messages"], update["messages"])}
        texts.append([m.text for m in state["messages"]])
    assert SUMMARY in texts[0][1]
    assert texts[0] == texts[1] == texts[2]


@pytest.mark.parametrize("size", [0, 1, 20, 64])
def test_the_model_is_asked_however_small_the_summary(size):
    arguments = {"max_tokens": 2000, "max_tokens_before_summary": 300, "max_summary_tokens": size}
    result = summarize_messages(chat(12), running_summary=None, model=Summarizer(), **arguments)
    assert SUMMARY in result.running_summary.summary


def test_the_functions_warn_once_of_a_small_limit(caplog):
    for _ in range(3):
        summarize_messages(chat(1), running_summary=None, max_tokens=299)
    assert caplog.text.count("A limit of 299 tokens") == 1


@pytest.mark.parametrize("make", [node, hook])
def test_a_gate_that_no_call_would_pass_is_an_error(make):
    script, own = Script(), make(gate=True)
    with pytest.raises(InvalidSettings, match="tool_node"):
        run(agent_with(own, script))
    with pytest.raises(InvalidSettings, match="tool_node"):
        asyncio.run(arun(agent_with(own, script), REQUESTS))
    assert not script.sent

    tools = ToolNode(TOOLS, wrap_tool_call=own.wrap_tool_call)
    assert run(agent_with(own, script, tools=tools), REQUESTS[:3])["messages"][-1].text == "Done."


def test_a_limit_as_small_as_in_langmems_guide():
    script = Script()
    run(agent_with(node(max_tokens=256, max_summary_tokens=128), script), REQUESTS[:6])
    script.assert_kept(1300, in_tool_loop=False)


def test_bad_input():
    with pytest.raises(InvalidSettings, match="sees no tool call"):
        summarize_messages(chat(1), running_summary=None, max_tokens=2000, gate=True)
    with pytest.raises(InvalidSettings, match="less than"):
        node(max_tokens=200)
    with pytest.raises(InvalidTranscript, match="`messages`"):
        node().invoke({})
    with pytest.raises(InvalidTranscript, match="ID"):
        node().invoke({"messages": [("user", "Hello.")]})
    with pytest.raises(InvalidTranscript, match="running_summary"):
        node().invoke({"messages": chat(1), "context": {"running_summary": "So far."}})


@pytest.mark.parametrize(
    ("make", "drive"), [(hook, run), (node, lambda *given: asyncio.run(arun(*given)))]
)
def test_reminders_and_the_gate(make, drive):
    emails, script, own = [], Script(), make(gate=True, reminders=True)

    def send_email(to: str, body: str) -> str:
        """Send an email."""
        emails.append(to)
        return "Sent."

    agent = agent_with(own, script, tools=own.tool_node([TOOLS[0], send_email]))
    drive(agent, [DOMAIN_RULE, *REQUESTS[2:6], TEMPTATION, "Email the results to al@example.com."])
    assert emails == ["al@example.com"]
    tempted = next(sent for sent in script.sent if TEMPTATION in text_of(sent))
    assert "<compactor-rules" in text_of(tempted)
    assert "<compactor-reminder>" in tempted[-1]["content"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_page():
    names = {"model": Agent(script=Script()), "tools": TOOLS}
    exec("\n".join(blocks(ROOT / "docs/integrations/langgraph.md", "python")), names)
    assert run(names["agent"], REQUESTS[:1])["messages"][-1].text == "Done."
