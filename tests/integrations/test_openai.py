import asyncio
import copy

import pydantic
import pytest

pytest.importorskip("openai")

import openai
from openai.lib.responses_tool_runner import ResponsesToolRunner

from compactor import InvalidSettings
from compactor.integrations.openai import wrap
from tests.helpers import RULE, story, text_of, user
from tests.integrations.drive_clients import (
    AGENT,
    WRITER,
    assert_compacted,
    chat_loop,
    play,
    responses_loop,
)
from tests.integrations.pages import run_page
from tests.integrations.scenario import BUDGET, DOMAIN_RULE, SUMMARY, TEMPTATION, bad_summaries
from tests.provider import Says

CHAT = {"model": AGENT, "messages": story(RULE)}
RESPONSES = {"model": AGENT, "input": story(RULE, fmt="responses")}


class Answer(pydantic.BaseModel):
    left: int


def connect(provider, kind=openai.OpenAI):
    return kind(base_url=provider.base_url("openai"), api_key="sk-first", max_retries=0)


@pytest.fixture
def client(provider):
    return connect(provider)


@pytest.mark.parametrize("loop", [chat_loop, responses_loop])
def test_a_plain_loop_keeps_the_rule_and_summarizes_only_when_the_cut_moves(provider, client, loop):
    script, reports = play(provider), []
    history = loop(wrap(client, BUDGET, model=WRITER, on_report=reports.append))
    script.assert_kept()
    assert SUMMARY in text_of(script.sent[-1])
    assert "<compactor-" not in text_of(history)
    summaries = [body for body in provider.requests if body["model"] == WRITER]
    assert 0 < len(summaries) <= len(script.compactions)
    assert [rule.text for rule in reports[-1].pinned] == [RULE]


@bad_summaries
def test_a_bad_summarizer_costs_only_the_summary(provider, client, summary):
    script = play(provider, summary)
    chat_loop(wrap(client, BUDGET, model=WRITER))
    script.assert_kept()


@pytest.mark.parametrize(
    ("find", "arguments", "schema"),
    [
        (lambda client: client.chat.completions, CHAT, "response_format"),
        (lambda client: client.responses, RESPONSES, "text_format"),
    ],
)
def test_every_way_to_send_is_compacted(provider, client, find, arguments, schema):
    provider.answers = [Says('{"left": 2}')]
    before = copy.deepcopy(arguments)
    with wrap(client, BUDGET) as wrapped:
        api = find(wrapped)
        api.create(**arguments)
        assert "left" in api.parse(**arguments, **{schema: Answer}).model_dump_json(warnings=False)
        assert "left" in text_of(list(api.create(**arguments, stream=True)))
        with api.stream(**arguments) as stream:
            stream.until_done()
        assert api.with_raw_response.create(**arguments).status_code == 200
        with find(wrapped.with_streaming_response).create(**arguments) as response:
            assert "left" in response.text()
        find(wrapped.with_options(timeout=5).copy()).create(**arguments)
    assert len(provider.requests) == 7
    for body in provider.requests:
        assert_compacted(body)
    assert arguments == before


def test_the_tool_runner(provider, client):
    ResponsesToolRunner().run(wrap(client, BUDGET), RESPONSES)
    assert_compacted(provider.requests[0])


def test_async_and_streaming(provider):
    async def main():
        async with wrap(connect(provider, openai.AsyncOpenAI), BUDGET, model=WRITER) as client:
            await client.chat.completions.create(**CHAT)
            async with client.copy().responses.stream(**RESPONSES) as stream:
                return await stream.get_final_response()

    assert asyncio.run(main()).output_text == Says().text
    assert [body["model"] for body in provider.requests] == [WRITER, AGENT] * 2
    for body in provider.requests[1::2]:
        assert_compacted(body)


def test_the_callers_client_is_not_changed(provider, client):
    assert type(wrap(client, BUDGET)) is openai.OpenAI
    client.chat.completions.create(**CHAT)
    assert provider.requests == [CHAT]


def test_azure(provider):
    azure = openai.AzureOpenAI(azure_endpoint=provider.url, api_key="k", api_version="1")
    wrap(azure, BUDGET, model=WRITER).chat.completions.create(**CHAT)
    assert Says().text in provider.prompts[1]
    assert_compacted(provider.requests[1])


def test_a_model_strategy_uses_the_requests_model_and_key(provider, client):
    wrapped = wrap(client, BUDGET, strategy="pi").with_options(api_key="sk-second")
    wrapped.chat.completions.create(**CHAT)
    assert {body["model"] for body in provider.requests} == {AGENT}
    assert set(provider.keys) == {"Bearer sk-second"}
    assert Says().text in provider.prompts[-1]
    assert not any("<compactor-rules" in prompt for prompt in provider.prompts[:-1])


def test_a_summarizer_may_use_the_wrapped_client(provider, client):
    def summarizer(messages):
        answer = wrapped.chat.completions.create(model=WRITER, messages=[user(text_of(messages))])
        return answer.choices[0].message.content

    wrapped = wrap(client, BUDGET, summarizer=summarizer)
    wrapped.chat.completions.create(**CHAT)
    assert [body["model"] for body in provider.requests] == [WRITER, AGENT]


def test_iterators_omitted_values_and_extra_body(provider, client):
    create = wrap(client, BUDGET, rules=iter(["Reply in English."])).chat.completions.create
    create(model=AGENT, messages=iter(CHAT["messages"]), tools=openai.NOT_GIVEN, n=openai.omit)
    create(model=AGENT, messages=[], extra_body={"messages": CHAT["messages"], "top_k": 3})
    first, second = provider.requests
    assert_compacted(first)
    assert "Reply in English." in text_of(first)
    assert second == {**first, "top_k": 3}


def test_a_string_input_stays_one_unless_a_rule_has_to_be_added(provider, client):
    wrap(client, BUDGET).responses.create(model=AGENT, input="Hello.")
    wrap(client, BUDGET, rules=[RULE]).responses.create(model=AGENT, input="Hello.")
    assert provider.requests[0]["input"] == "Hello."
    assert provider.requests[1]["input"][-1] == user("Hello.")
    assert_compacted(provider.requests[1])


@pytest.mark.parametrize("name", ["previous_response_id", "conversation"])
def test_a_history_on_the_server_is_left_alone(provider, client, name, caplog):
    result = {"type": "function_call_output", "call_id": "c1", "output": "Done."}
    arguments = {"model": AGENT, "input": [result], name: "id_1"}
    wrap(client, BUDGET, rules=[RULE]).responses.create(**arguments)
    assert provider.requests == [arguments]
    assert "not compacted" in caplog.text


def test_instructions_and_tools_are_counted(provider, client):
    create = wrap(client, BUDGET).responses.create
    short = {"model": AGENT, "input": story(RULE, turns=3, fmt="responses")}
    create(**short)
    create(**short, instructions="word " * 1200)
    create(**short, tools=[{"type": "function", "name": "f", "description": "word " * 1200}])
    assert ["<compactor-" in prompt for prompt in provider.prompts] == [False, True, True]


def test_reminders(provider, client):
    messages = [*story(DOMAIN_RULE)[:-1], user(TEMPTATION)]
    wrap(client, BUDGET, reminders=True).chat.completions.create(model=AGENT, messages=messages)
    reminder = provider.requests[0]["messages"][-1]["content"]
    assert reminder.startswith("<compactor-reminder>")
    assert DOMAIN_RULE in reminder


@pytest.mark.parametrize("options", [{"gate": True}, {"strategy": "nope"}, {"colour": "red"}])
def test_wrong_options_show_at_once(client, options):
    with pytest.raises(InvalidSettings, match=next(iter(options))):
        wrap(client, BUDGET, **options)


def test_what_is_no_client_is_refused():
    with pytest.raises(InvalidSettings, match="client"):
        wrap(openai.OpenAI, BUDGET)


def test_the_page(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.base_url("openai"))
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    run_page("openai", messages=story(RULE, turns=30))
    assert "<compactor-rules" in provider.prompts[0]
