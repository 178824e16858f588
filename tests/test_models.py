"""Models through the real SDKs, against a server on loopback that fails in every known way."""

import asyncio
import json
import sys

import anthropic
import openai
import pytest

from compactor import Compactor, InvalidSettings, Model, compact
from tests.helpers import RULE, header_of, log, record_of, run_cli, story, text_of, texts
from tests.provider import APIS, SUMMARY, Fails, Hangs, Says

KEY = "made-up-key-0123"
LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
OVERFLOWS = [
    Fails(400, "Too much.", "context_length_exceeded"),
    Fails(400, "prompt is too long: 210000 tokens > 200000 maximum"),
    Fails(400, "request (5000 tokens) exceeds the available context size (4096 tokens)"),
    Fails(400, "This model's maximum context length is 4096 tokens (900 in the completion)."),
    Fails(413),
]


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def named(api, provider, monkeypatch):
    """Makes a compactor whose model gives these answers."""
    monkeypatch.setenv(f"{api.partition('-')[0].upper()}_API_KEY", KEY)

    def make(*answers, budget=1500, **options):
        provider.answers = answers or [Says()]
        options = {"model": f"{api}:small", "base_url": provider.base_url(api), **options}
        return Compactor(budget, **{"strategy": "structured", **options})

    return make


def limit_of(request):
    return next(request[name] for name in LIMITS if name in request)


def assert_fell_back(result, cause):
    assert result.messages == compact(story(RULE), 1500).messages
    assert result.report.strategy == "extractive"
    assert cause in result.report.warnings[0]


def test_a_named_model_answers_sync_and_async_and_its_cost_is_reported(named, provider):
    result = named().compact(story(RULE))
    assert result == asyncio.run(named().acompact(story(RULE)))
    assert SUMMARY in record_of(result.messages)
    assert RULE in header_of(result.messages)
    usage = result.report.usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (1, 700, 30)
    assert usage.seconds > 0
    assert provider.requests[0]["model"] == "small"
    assert KEY in provider.keys[0]
    assert limit_of(provider.requests[0]) > 8192  # room for reasoning
    assert not provider.requests[0].get("store")


@pytest.mark.parametrize("client_is_async", [False, True])
@pytest.mark.parametrize("caller_is_async", [False, True])
def test_the_users_own_client_is_used_and_left_open(
    api, provider, client_is_async, caller_is_async
):
    sdk, name = (anthropic, "Anthropic") if api == "anthropic" else (openai, "OpenAI")
    kind = getattr(sdk, "Async" * client_is_async + name)
    client = kind(api_key=KEY, base_url=provider.base_url(api), max_retries=0)
    name = f"{api}:small" if api == "openai-responses" else "small"
    model = Model(name, client, options={"metadata": {"user_id": "u1"}})
    compactor = Compactor(1500, strategy="structured", model=model)

    async def twice():
        return [await compactor.acompact(story(RULE, turns=n)) for n in (12, 20)]

    results = (
        asyncio.run(twice())
        if caller_is_async
        else [compactor.compact(story(RULE, turns=n)) for n in (12, 20)]
    )
    assert all(SUMMARY in record_of(result.messages) for result in results)
    assert [(r["model"], r["metadata"]) for r in provider.requests] == [
        ("small", {"user_id": "u1"})
    ] * 2
    assert not client.is_closed()


BAD_REPLIES = {
    "cut off": Says("A summary that reads as whole.", "truncated"),
    "empty": Says(None),
    "an error message": Says("Error: upstream connect error"),
    "tokens, and": Says(log(300)),
    "only repeated the prompt": Says("<conversation>\n[user] What now?"),
}


@pytest.mark.parametrize("cause", BAD_REPLIES)
def test_a_bad_reply_is_asked_for_once_more_and_never_used(named, provider, cause):
    result = named(BAD_REPLIES[cause]).compact(story(RULE))
    assert_fell_back(result, cause)
    assert result.report.usage.calls == len(provider.requests) == 2

    provider.requests.clear()
    result = named(BAD_REPLIES[cause], Says()).compact(story(RULE))
    assert (SUMMARY in record_of(result.messages), result.report.warnings) == (True, [])


def test_a_retry_after_truncation_has_more_room_and_asks_for_less(named, provider):
    named(Says("", "truncated"), Says()).compact(story(RULE))
    assert limit_of(provider.requests[1]) > limit_of(provider.requests[0])
    assert "ran too long" in provider.prompts[1]


def test_a_reply_that_uses_the_whole_limit_is_truncated_whatever_the_server_says(named):
    result = named(lambda body: Says(tokens=(1, limit_of(body)))).compact(story(RULE))
    assert_fell_back(result, "cut off")


@pytest.mark.parametrize("reply", [Says(stop="refused"), Says("I'm sorry, but I can't help.")])
def test_a_refusal_is_not_asked_for_again(named, provider, reply):
    assert_fell_back(named(reply).compact(story(RULE)), "refused")
    assert len(provider.requests) == 1


def test_thoughts_in_the_text_are_left_out(named):
    result = named(Says(f"<think>Hmm.</think>\n{SUMMARY}")).compact(story(RULE))
    assert SUMMARY in record_of(result.messages)
    assert "Hmm" not in record_of(result.messages)


@pytest.mark.parametrize(("status", "attempts"), [(429, 3), (500, 3), (529, 3), (400, 1)])
def test_only_the_sdk_retries_a_failed_request_and_no_key_is_reported(
    named, provider, status, attempts
):
    result = named(Fails(status, f"No luck for {KEY}, sorry")).compact(story(RULE))
    assert_fell_back(result, "No luck")
    assert len(provider.requests) == attempts
    assert KEY not in result.report.model_dump_json()


@pytest.mark.parametrize("overflow", OVERFLOWS, ids=lambda each: each.message[:20])
def test_an_overflow_shrinks_the_chunk_and_nothing_is_skipped(named, provider, overflow):
    accepted = []

    def small_window(body):
        if len(text_of(body)) > 5000:
            return overflow
        accepted.append(text_of(body))
        return Says()

    messages = story(RULE)
    result = named(small_window).compact(messages)
    assert (result.report.strategy, result.report.warnings) == ("structured", [])
    removed = [messages[at]["content"] or "" for at in result.report.dropped]
    assert all(text in "".join(accepted) for text in removed)
    assert all(SUMMARY in prompt for prompt in accepted[1:])


def test_a_reply_that_ends_with_a_local_servers_window_is_an_overflow(named, provider):
    result = named(Says("The logs of th", tokens=(4000, 96)), Says()).compact(story(RULE))
    assert SUMMARY in record_of(result.messages)
    assert len(provider.prompts[1]) < len(provider.prompts[0]) * 0.7


def test_a_model_that_always_overflows_is_given_up(named, provider):
    assert_fell_back(named(OVERFLOWS[0]).compact(story(RULE)), "too long for it")
    assert len(provider.requests) < 8


def test_a_known_window_is_never_passed(named, provider, api):
    model = Model(f"{api}:small", base_url=provider.base_url(api), window=1800)
    assert named(model=model, base_url=None).compact(story(RULE)).report.warnings == []
    assert len(provider.requests) > 2
    assert all(len(text_of(r)) / 4 + limit_of(r) < 1800 for r in provider.requests)


@pytest.mark.parametrize("most", [4096, 16_384])
def test_an_output_limit_that_is_refused_is_lowered_just_enough_and_once(named, provider, most):
    def modest(body):
        return Fails(400, "max_tokens is too large") if limit_of(body) > most else Says()

    compactor = named(modest, budget=14_000, target=1)
    assert SUMMARY in record_of(compactor.compact(story(RULE, turns=46)).messages)
    assert limit_of(provider.requests[-1]) == most
    assert compactor.compact(story("Hello there.", turns=46)).report.usage.calls == 1


def test_the_timeout_ends_the_request(named, provider):
    assert_fell_back(named(Hangs(), timeout=1.5).compact(story(RULE)), "timeout of 1.5 s")
    assert provider.abandoned.wait(10)
    assert len(provider.requests) == 1


def test_cancelling_leaves_nothing_running(named, provider):
    async def cancel():
        task = asyncio.create_task(named(Hangs()).acompact(story(RULE)))
        await asyncio.to_thread(provider.reached.wait, 10)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await asyncio.to_thread(provider.abandoned.wait, 10)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(cancel())
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fails(401, f"Incorrect API key provided: {KEY}"), "rejected the key"),
        (Fails(403), "not open to this key"),
        (Fails(404), "is not known"),
        (Fails(400, "The model `small` does not exist"), "is not known"),
    ],
)
def test_a_wrong_key_or_name_is_an_error(named, fault, cause):
    with pytest.raises(InvalidSettings, match=f"small .*{cause}") as raised:
        named(fault).compact(story(RULE))
    assert KEY not in str(raised.value)
    assert raised.value.__cause__ is None


def test_a_missing_key_is_an_error_except_for_a_local_server(api, provider):
    with pytest.raises(InvalidSettings, match=r"needs a key\. Set \w+_API_KEY"):
        Compactor(1500, model=f"{api}:small")
    local = {"model": f"{api}:small", "base_url": provider.base_url(api)}
    assert SUMMARY in text_of(compact(story(RULE), 1500, strategy="trace", **local).messages)


def test_a_missing_sdk_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(InvalidSettings, match="the `anthropic` extra"):
        Compactor(1500, model="anthropic:small")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Model("small"), "openai:NAME"),
        (lambda: Model("openai:"), "openai:NAME"),
        (lambda: Model("openai:small", base_url="localhost:8080"), "starts with http"),
        (lambda: Model("openai:small", window=0), "window"),
        (lambda: Model("anthropic:small", openai.OpenAI(api_key=KEY)), "through a OpenAI"),
        (lambda: Compactor(900, model=openai.OpenAI(api_key=KEY)), "a client needs a name"),
        (
            lambda: Compactor(
                900, model=Model("x", openai.OpenAI(api_key=KEY), options={"typo": 1})
            ),
            "typo",
        ),
        (lambda: Compactor(900, model=str, base_url="http://127.0.0.1:1"), "given by name"),
    ],
)
def test_settings_that_cannot_work_say_why(make, cause):
    with pytest.raises(InvalidSettings, match=cause):
        make()


def test_a_named_model_finds_rules(named):
    subtle = "The cat sat on the blue mat."
    compactor = named(Says(json.dumps([subtle])), strategy="fifo", extractor="model")
    assert texts(compactor.compact(story(RULE, subtle)).rules) == [RULE, subtle]


def test_the_command_shows_progress_and_cost(provider):
    flags = f"--strategy trace --model anthropic:small --base-url {provider.url} --focus refunds"
    done = run_cli("compact", "examples/refunds.json", "--budget", 6000, *flags.split())
    assert SUMMARY in record_of(json.loads(done.stdout))
    assert "bears on this: refunds" in provider.prompts[0]
    lines = done.stderr.decode().splitlines()
    assert lines[0] == "summarizing 0% to 100% of the history"
    assert any(line.startswith("model: 1 call, 700 tokens in, 30 out") for line in lines)

    provider.answers = [Fails(401)]
    done = run_cli("compact", "examples/refunds.json", "--budget", 6000, *flags.split())
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.endswith(b"rejected the key (status 401).\n")
