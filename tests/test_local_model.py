"""Both SDKs against llama.cpp: python -m scripts.local_model python -m pytest -n 0 THIS_FILE"""

import asyncio
import json
import os

import anthropic
import pytest

from compactor import Compactor, Model, count_tokens
from tests.helpers import RULE, assistant, header_of, record_of, run_cli, user
from tests.wire import assert_accepted

URL = os.environ.get("LOCAL_MODEL_URL", "")
BUDGET = 470
PROMPT = "In one sentence, say which cities the travel plan visits."
# Left alone, so small a model copies its input until the limit. The last test lets it.
ONE_SENTENCE = {"extra_body": {"temperature": 0, "stop": ["."], "stop_sequences": ["."]}}
CITIES = "Lisbon Madrid Paris Berlin Prague Vienna Rome Oslo Dublin Athens".split()

pytestmark = pytest.mark.skipif(not URL, reason="needs a real model: see scripts/local_model.py")


def trip(days):
    messages = [user(RULE), assistant("Okay.")]
    for day in range(days):
        city = CITIES[day % len(CITIES)]
        messages += [
            user(f"What is the plan for day {day + 1} of the trip?"),
            assistant(
                f"You take the morning train to {city} and leave your bags at the hotel by the "
                "station. After lunch there is a guided walk through the old town, and the evening "
                "is free for dinner by the river."
            ),
        ]
    return [*messages, user("Thanks. What should I pack?")]


def local(name, base_url):
    return Model(name, base_url=base_url, reasoning_tokens=0, options=ONE_SENTENCE)


def assert_promises_hold(result):
    assert RULE in header_of(result.messages)
    assert count_tokens(result.messages) <= BUDGET
    assert_accepted(result.messages, "openai")
    assert result.report.usage.output_tokens > 0


def assert_summarized(result):
    assert_promises_hold(result)
    assert (result.report.strategy, result.report.warnings) == ("structured", [])
    summary = record_of(result.messages).partition("Earlier words")[0]
    assert any(city in summary for city in CITIES)


@pytest.mark.parametrize(
    ("name", "path"),
    [("openai:smol", "/v1"), ("openai-responses:smol", "/v1"), ("anthropic:smol", "")],
)
def test_each_api_gives_a_summary(name, path):
    compactor = Compactor(
        BUDGET, strategy="structured", prompt=PROMPT, model=local(name, URL + path)
    )
    assert_summarized(compactor.compact(trip(8)))


def test_the_users_own_async_client():
    async def compact():
        async with anthropic.AsyncAnthropic(base_url=URL, api_key="none") as client:
            model = Model("smol", client, reasoning_tokens=0, options=ONE_SENTENCE)
            compactor = Compactor(BUDGET, strategy="structured", prompt=PROMPT, model=model)
            return await compactor.acompact(trip(8))

    assert_summarized(asyncio.run(compact()))


def test_a_history_beyond_the_servers_window_is_asked_for_in_chunks():
    model = local("openai:smol", f"{URL}/v1")
    compactor = Compactor(BUDGET, strategy="structured", prompt=PROMPT, model=model, timeout=300)
    result = compactor.compact(trip(36))
    assert_promises_hold(result)
    assert (result.report.strategy, result.report.warnings) == ("structured", [])
    assert result.report.usage.calls >= 3


def test_the_command_keeps_its_promises_whatever_so_small_a_model_makes_of_a_published_prompt():
    flags = f"--budget {BUDGET} --strategy acon-utco --model anthropic:smol --base-url {URL}"
    done = run_cli(
        "compact", "-", *flags.split(), "--model-window", 1200, stdin=json.dumps(trip(8)).encode()
    )
    assert done.returncode == 0
    assert RULE in header_of(json.loads(done.stdout))
    assert b"summarizing 0% to" in done.stderr
    assert b"tokens in" in done.stderr
