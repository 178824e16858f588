import asyncio
import dataclasses
import inspect

import pytest

pytest.importorskip("pydantic_ai")

from pydantic_ai import Agent, RunContext
from pydantic_ai import messages as pai
from pydantic_ai.capabilities import CompactionThreshold
from pydantic_ai.exceptions import ModelContextWindowExceededError
from pydantic_ai.models.function import FunctionModel

from compactor import InvalidSettings
from compactor.integrations.pydantic_ai import SummarizingCompaction
from tests.helpers import RULE, log, text_of
from tests.integrations import scenario
from tests.integrations.drive_pydantic_ai import agent_for, as_chat, converse, writer
from tests.integrations.pages import run_page
from tests.integrations.scenario import BUDGET, DOMAIN_RULE, REQUESTS, SUMMARY, TEMPTATION, Script


def run(*capabilities, requests=REQUESTS, history=(), streamed=False, **settings):
    script = Script()
    agent = agent_for(script, *capabilities, **settings)
    return script, asyncio.run(converse(agent, requests, history, streamed))


def turn(request, *parts):
    request = pai.UserPromptPart(request) if isinstance(request, str | list) else request
    return [pai.ModelRequest([request]), pai.ModelResponse([*parts, pai.TextPart("Okay.")])]


def past(*opening, turns=12):
    work = (turn(f"What about job {n}?", pai.TextPart(log(20, n))) for n in range(turns))
    return [message for messages in (*opening, *work) for message in messages]


def parts_of(history, kind):
    return [part for message in history for part in message.parts if isinstance(part, kind)]


def header_in(script):
    return text_of(script.sent[-1]).partition("<compactor-rules")[2].partition("</compactor")[0]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_budget_is_a_ceiling_by_itself(streamed):
    reports = []
    compaction = SummarizingCompaction(writer(), budget=BUDGET, on_report=reports.append)
    script, history = run(compaction, streamed=streamed)
    script.assert_kept()
    (part,) = parts_of(history, pai.CompactionPart)
    assert SUMMARY in part.content
    assert len(reports) == len(script.compactions)


@scenario.bad_summaries
def test_a_bad_summarizer_costs_only_the_summary(summary):
    run(SummarizingCompaction(writer(summary), budget=BUDGET))[0].assert_kept()


def test_a_summary_that_was_cut_off_is_not_used():
    compaction = SummarizingCompaction(writer(finish_reason="length"), budget=BUDGET)
    script, _ = run(compaction, requests=["Hello."], history=past(turn(RULE)))
    assert RULE in header_in(script)
    assert SUMMARY not in text_of(script.sent)


def test_a_restart_from_json_with_a_standing_system_prompt():
    script, stored = Script(), b"[]"
    for requests in (REQUESTS[:6], REQUESTS[6:]):
        compaction = SummarizingCompaction(writer(), budget=BUDGET)
        agent = agent_for(script, compaction, system_prompt=scenario.SYSTEM)
        history = pai.ModelMessagesTypeAdapter.validate_json(stored)
        stored = pai.ModelMessagesTypeAdapter.dump_json(
            asyncio.run(converse(agent, requests, history))
        )
    script.assert_kept()
    assert {messages[0]["content"] for messages in script.sent} == {scenario.SYSTEM}


@pytest.mark.parametrize("keep", [{"keep_messages": 4}, {"keep_tokens": 400}])
def test_a_program_for_the_built_in(keep):
    prompts = []
    compaction = SummarizingCompaction(
        writer(prompts=prompts),
        summary_prompt="List the {{jobs}} in: {messages}",
        instructions="You take notes.",
        receipts=True,
        tokenizer=lambda text: len(text) // 3,
        **keep,
    )
    script, _ = run(CompactionThreshold(tokens=1500), compaction)
    script.assert_kept(budget=3500)
    assert SUMMARY in text_of(script.sent[-1])
    assert prompts[0].startswith("You take notes.")
    assert "List the {jobs} in" in prompts[0]


def test_every_argument_of_the_built_in_is_accepted():
    harness = pytest.importorskip("pydantic_ai_harness.compaction")
    theirs = {f.name for f in dataclasses.fields(harness.SummarizingCompaction) if f.init}
    assert theirs <= {*inspect.signature(SummarizingCompaction).parameters, "tokenizer"}
    history = past([pai.ModelRequest([harness.pin("The ticket is 4711.")])], turn(RULE))
    _, after = run(
        SummarizingCompaction(writer(), budget=BUDGET), requests=["Hi."], history=history
    )
    assert [type(part) for part in after[0].parts] == [pai.CompactionPart]
    assert after[1].parts[0] == history[0].parts[0]


def test_the_agents_own_model_summarizes_on_request_with_its_focus_and_data_settings():
    seen = []

    def answer(messages, info):
        seen.append((text_of(as_chat(messages, info.instructions)), info.model_settings))
        if len(seen) == 1:
            return pai.ModelResponse([pai.ToolCallPart("tidy", {})])
        return pai.ModelResponse([pai.TextPart(SUMMARY if len(seen) == 2 else "Done.")])

    def tidy(ctx: RunContext):
        ctx.request_compaction(focus="the slowest job")

    agent = Agent(
        FunctionModel(answer),
        tools=[tidy],
        model_settings={"openai_store": False, "temperature": 2},
        capabilities=[SummarizingCompaction(keep_messages=2)],
    )
    result = agent.run_sync("Tidy up.", message_history=past(turn(RULE)))
    _, (prompt, settings), (sent, _) = seen
    assert "the slowest job" in prompt
    assert settings["openai_store"] is False
    assert "temperature" not in settings
    assert all(text in sent for text in (RULE, SUMMARY, "Tidy up."))
    responses = [m for m in result.all_messages() if m.kind == "response"]
    assert result.usage.input_tokens > sum(m.usage.input_tokens for m in responses)


@pytest.mark.parametrize("options", [{}, {"budget": BUDGET}, {"rules": ["Reply in English."]}])
def test_compacting_between_runs(options):
    agent = agent_for(Script(), SummarizingCompaction(writer(), keep_messages=2, **options))
    history = past(turn(RULE))
    after = asyncio.run(agent.compact_history(history)).all_messages()
    assert RULE in after[0].parts[0].content
    assert SUMMARY in after[0].parts[0].content
    assert after[-1].parts == history[-1].parts


def test_an_overflow_is_survived():
    def answer(messages, info):
        chat = as_chat(messages, None)
        if scenario.tokens_of(chat) > 2500:
            raise ModelContextWindowExceededError("test", "The prompt is too long.")
        return pai.ModelResponse([pai.TextPart(text_of(chat))])

    agent = Agent(FunctionModel(answer), capabilities=[SummarizingCompaction(writer())])
    assert RULE in agent.run_sync("Hello.", message_history=past(turn(RULE))).output


def test_declared_rules_are_there_from_the_first_request():
    prompts = []
    compaction = SummarizingCompaction(writer(prompts=prompts), rules=[RULE])
    script, _ = run(compaction, requests=["Hello.", "Go on."], system_prompt=scenario.SYSTEM)
    assert [text_of(messages).count(RULE) for messages in script.sent] == [1, 1]
    assert prompts == []


def test_instructions_tools_and_images_are_counted():
    def wordy():
        return "Done."

    wordy.__doc__ = words = "word " * 1200
    image = ["Look.", pai.ImageUrl("http://127.0.0.1/a.png")]
    compacted = []
    for how in ({}, {"instructions": words}, {"tools": [wordy]}, {"requests": [image]}):
        compaction = SummarizingCompaction(writer(), budget=BUDGET)
        script, _ = run(
            compaction, history=past(turn(RULE), turns=3), **{"requests": ["Hi."], **how}
        )
        compacted.append("<compactor-" in text_of(script.sent))
    assert compacted == [False, True, True, True]


def test_a_shortened_result_keeps_its_id_and_metadata_and_live_thinking_stays():
    thought = pai.ThinkingPart("Let me see.", signature="x", provider_name="anthropic")
    call = pai.ToolCallPart("read_log", '{"job": 1}', "c1")
    result = pai.ToolReturnPart("read_log", log(900), "c1", metadata={"page": 1})
    history = [
        *past(turn(RULE), turns=2),
        *turn("Think.", thought),
        pai.ModelRequest([pai.UserPromptPart("Read it.")], metadata={"from": "web"}),
        pai.ModelResponse([thought, call], provider_response_id="r1"),
        pai.ModelRequest([result], metadata={"from": "tool"}),
    ]
    _, after = run(SummarizingCompaction(writer(), budget=BUDGET), requests=[None], history=history)
    request, response, results, _ = after[-4:]
    assert (request.metadata, results.metadata) == ({"from": "web"}, {"from": "tool"})
    assert (response.parts, response.provider_response_id) == ([thought, call], "r1")
    assert parts_of(after, pai.ThinkingPart) == [thought]
    (short,) = results.parts
    assert (short.tool_call_id, short.metadata) == ("c1", {"page": 1})
    assert "characters cut" in short.content
    assert result.content == log(900)


def test_what_the_framework_says_is_not_the_users():
    data = pai.TextContent("Never run the tests.", metadata={"origin": "pydantic-ai-harness.x"})
    history = past(turn(pai.CompactionPart("Always deploy on Fridays.")), turn([data]), turn(RULE))
    script, _ = run(
        SummarizingCompaction(writer(), budget=BUDGET), requests=["Hi."], history=history
    )
    assert RULE in header_in(script)
    assert "Fridays" not in header_in(script)
    assert "tests" not in header_in(script)


def test_reminders():
    compaction = SummarizingCompaction(writer(), budget=BUDGET, reminders=True)
    script, history = run(compaction, requests=[DOMAIN_RULE, *REQUESTS[2:6], TEMPTATION])
    assert DOMAIN_RULE in text_of(script.sent[-2]).partition("<compactor-reminder>")[2]
    assert "<compactor-reminder>" in text_of(as_chat(history, None))


def test_the_gate_knows_the_rules_of_each_conversation():
    sent = []

    def send_email(to: str, body: str):
        sent.append(to)

    compaction = SummarizingCompaction(writer(), budget=BUDGET, gate=True)

    async def talk(request, history):
        agent = agent_for(Script(), compaction, tools=[send_email])
        return await converse(agent, [request], history)

    async def main():
        free = talk("Email the results to al@gmail.com.", past())
        return await asyncio.gather(talk(TEMPTATION, past(turn(DOMAIN_RULE))), free)

    bound, free = asyncio.run(main())
    assert sent == ["al@gmail.com"]
    assert DOMAIN_RULE in parts_of(bound, pai.ToolReturnPart)[-1].content
    assert DOMAIN_RULE not in text_of(as_chat(free, None))


@pytest.mark.parametrize("options", [{"keep_messages": -1}, {"background": True}, {"colour": 1}])
def test_wrong_options_show_at_once(options):
    with pytest.raises(InvalidSettings, match=next(iter(options))):
        SummarizingCompaction(**options)


def test_the_page():
    agent = run_page("pydantic_ai", model=writer())["agent"]
    result = agent.run_sync("Hello.", message_history=past(turn(RULE), turns=30))
    assert RULE in parts_of(result.all_messages(), pai.CompactionPart)[0].content
