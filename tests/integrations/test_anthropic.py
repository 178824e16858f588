import asyncio

import pytest

pytest.importorskip("anthropic")

import anthropic

from compactor.integrations.anthropic import wrap
from tests.helpers import RULE, assistant, story, text_of, user
from tests.integrations import scenario
from tests.integrations.drive_clients import AGENT, WRITER, assert_compacted, play
from tests.integrations.pages import run_page
from tests.integrations.scenario import BUDGET, SUMMARY
from tests.provider import Fails, Says
from tests.wire import assert_accepted

LONG = {"model": AGENT, "max_tokens": 100, "messages": story(RULE, fmt="anthropic")}


def connect(provider, kind=anthropic.Anthropic):
    return kind(base_url=provider.url, api_key="sk-first", max_retries=0)


def run_tools(client):
    """The SDK's own loop, which makes its requests by itself."""
    messages, tools = [], [anthropic.beta_tool(scenario.read_log)]
    for request in scenario.REQUESTS:
        messages.append(user(request))
        runner = client.beta.messages.tool_runner(
            model=AGENT, max_tokens=100, system=scenario.SYSTEM, messages=[*messages], tools=tools
        )
        for message in runner:
            messages.append(assistant(message.content))
            messages += filter(None, [runner.generate_tool_call_response()])


def test_the_tool_runner_keeps_the_rule(provider):
    script = play(provider)
    run_tools(wrap(connect(provider), BUDGET, model=WRITER))
    script.assert_kept()
    assert SUMMARY in text_of(script.sent[-1])
    for body in provider.requests:
        assert_accepted(body["messages"], "anthropic")
    last = provider.requests[-1]["messages"]
    assert "Let me see." not in text_of(last), "the thinking of finished turns is bound to the past"


@scenario.bad_summaries
def test_a_bad_summarizer_costs_only_the_summary(provider, summary):
    script = play(provider, summary)
    run_tools(wrap(connect(provider), BUDGET, model=WRITER))
    script.assert_kept()


@pytest.mark.parametrize("find", [lambda c: c.messages, lambda c: c.beta.messages])
def test_every_way_to_send_is_compacted(provider, find):
    with wrap(connect(provider), BUDGET) as client:
        api = find(client)
        api.create(**LONG, system=anthropic.omit, tools=anthropic.NOT_GIVEN)
        api.parse(**LONG)
        assert Says().text in text_of(list(api.create(**LONG, stream=True)))
        with api.stream(**LONG) as stream:
            assert stream.get_final_text() == Says().text
        assert api.with_raw_response.create(**LONG).status_code == 200
        with api.with_streaming_response.create(**LONG) as response:
            assert Says().text in response.text()
        find(client.with_options(timeout=5).with_middleware()).create(**LONG)
    assert len(provider.requests) == 7
    for body in provider.requests:
        assert_compacted(body)


def test_async_and_streaming(provider):
    async def main():
        client = wrap(connect(provider, anthropic.AsyncAnthropic), BUDGET, strategy="structured")
        async with client, client.messages.stream(**LONG) as stream:
            return await stream.get_final_text()

    assert asyncio.run(main()) == Says().text
    summary, request = provider.requests
    assert summary["model"] == AGENT
    assert Says().text in text_of(request)
    assert_compacted(request)


@pytest.mark.parametrize(
    ("kind", "credentials"),
    [
        ("AnthropicBedrock", {"aws_region": "r", "api_key": "k"}),
        ("AnthropicVertex", {"region": "r", "project_id": "p", "access_token": "t"}),
    ],
)
def test_cloud_clients(provider, kind, credentials):
    client = getattr(anthropic, kind)(base_url=provider.url, **credentials)
    wrap(client, BUDGET, model="vendor.writer-v1:0").messages.create(**LONG)
    assert Says().text in provider.prompts[1]
    assert_compacted(provider.requests[1])


def test_iterators_at_any_depth_are_read_once(provider):
    def blocks(text):
        return iter([{"type": "text", "text": text}])

    wrap(connect(provider), BUDGET).messages.create(
        model=AGENT, max_tokens=9, system=blocks("Be brief."), messages=iter([user(blocks("Hi."))])
    )
    assert provider.requests[0]["system"] == list(blocks("Be brief."))
    assert provider.requests[0]["messages"] == [user(list(blocks("Hi.")))]


def test_other_requests_pass_through(provider):
    provider.answers = [Fails(400)]
    with pytest.raises(anthropic.BadRequestError):
        wrap(connect(provider), BUDGET).messages.count_tokens(
            model=AGENT, messages=LONG["messages"]
        )
    assert provider.requests[0]["messages"] == LONG["messages"]


def test_the_page(provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
    run_page("anthropic", messages=story(RULE, turns=30, fmt="anthropic"))
    assert "<compactor-rules" in provider.prompts[0]
