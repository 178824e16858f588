"""Options, summarizers, async use and `protect`."""

import asyncio
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from compactor import BudgetTooSmall, Compactor, InvalidSettings, compact, count_tokens, protect
from tests.helpers import RULE, header_of, log, record_of, story, text_of, texts, user, work


def test_the_budget_may_be_a_fraction_of_a_window():
    assert compact(story(RULE), 0.1, window=8000) == compact(story(RULE), 800)


@pytest.mark.parametrize(
    ("budget", "options", "cause"),
    [
        (0, {}, "budget: it should be greater than 0"),
        ("800", {}, "budget: it should be a valid number"),
        (True, {}, "budget: it should be a valid number"),
        (0.5, {}, "give the `window`"),
        (900, {"window": 800}, "more than the window"),
        (800, {"target": 2}, "target: "),
        (800, {"strategy": "nope"}, "Choose one of: .*extractive"),
        (800, {"stratgy": "fifo"}, "stratgy: there is no such option"),
        (800, {"rules": [" "]}, "rules: none may be blank"),
        (800, {"rules": RULE, "defenses": ()}, "pinning"),
        (800, {"model": "gpt"}, "openai:NAME"),
        (800, {"extractor": "model"}, "needs `model`"),
        (800, {"tokenizer": "nope"}, "Unknown tokenizer"),
        (800, {"key": ""}, "key: "),
    ],
)
def test_a_bad_option_is_named(budget, options, cause):
    with pytest.raises(InvalidSettings, match=cause):
        compact(story(), budget, **options)


def test_budget_too_small_says_what_each_part_needs():
    with pytest.raises(BudgetTooSmall) as raised:
        compact(story(), 300, system=log(20), rules=RULE)
    error = pickle.loads(pickle.dumps(raised.value))
    assert list(error.needs) == ["the system prompt", "the declared rules", "the newest request"]
    assert f"{error.needs['the system prompt']} for the system prompt" in str(error)


def test_an_empty_conversation_is_fine():
    assert compact([], 100).messages == []


def test_too_many_rules_give_way_with_a_warning_or_an_error():
    many = [f"Never change the price of product {n}." for n in range(300)]
    messages = story(*many)
    result = compact(messages, 3000, rules=RULE)
    demoted = texts(result.report.demoted)
    assert sorted(texts(result.rules) + demoted) == sorted([RULE, *many])
    assert all(rule.text in header_of(result.messages) for rule in result.rules)
    assert any(text in record_of(result.messages) for text in demoted)
    assert 1000 < count_tokens([user(" ".join(texts(result.rules)))]) < 1600
    assert "No room" in result.report.warnings[0]
    with pytest.raises(BudgetTooSmall, match="the rules"):
        compact(messages, 3000, on_overflow="raise")


async def later(messages):
    await asyncio.sleep(0)
    return f"{len(messages)} messages."


@pytest.mark.parametrize("summarizer", [None, later, lambda messages: f"{len(messages)} messages."])
def test_sync_and_async_agree(summarizer):
    result = Compactor(800, summarizer=summarizer).compact(story(RULE))
    assert asyncio.run(Compactor(800, summarizer=summarizer).acompact(story(RULE))) == result
    assert (" messages." in record_of(result.messages)) == bool(summarizer)


@pytest.mark.parametrize("run_async", [False, True])
def test_a_summarizer_that_hangs_is_abandoned(run_async):
    release = threading.Event()
    compactor = Compactor(800, summarizer=lambda _: release.wait(), timeout=0.2)
    messages = story(RULE)
    result = asyncio.run(compactor.acompact(messages)) if run_async else compactor.compact(messages)
    release.set()
    assert "timeout" in result.report.warnings[0]
    assert RULE in header_of(result.messages)


def test_cancelling_reaches_the_summarizer():
    async def scenario():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def summarizer(messages):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        task = asyncio.create_task(Compactor(800, summarizer=summarizer).acompact(story()))
        await started.wait()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        return task.cancelled() and cancelled.is_set()

    assert asyncio.run(scenario())


@pytest.mark.parametrize(
    ("reply", "used"),
    [
        ("summary", True),
        ("Error handling was added to the parser.", True),
        ("- fixed the parser\n- ran the tests", True),
        (None, False),
        ({"text": "Done."}, False),
        ("RateLimitError: slow down", False),
        ('{"error": {"message": "overloaded"}}', False),
        ("I'm sorry, but I can't help with that.", False),
        ("The tests ran. Then the agent open", False),
        ("It ran:\n```sh\nmake", False),
    ],
)
def test_only_a_usable_reply_becomes_the_summary(reply, used):
    report = compact(story(RULE), 800, summarizer=lambda _: reply).report
    assert (report.strategy, len(report.warnings)) == (
        ("summarizer", 0) if used else ("extractive", 1)
    )


def test_a_summarizer_sees_all_that_is_removed_in_bounded_batches():
    seen = []
    compact(
        story(RULE, turns=300), 800, summarizer=lambda m: seen.append(m) or f"Round {len(seen)}."
    )
    assert len(seen) > 1
    assert max(map(count_tokens, seen)) < 33_000
    assert all(f"Job {n} ran" in text_of(seen) for n in range(298))
    assert "Round 1." in seen[1][0]["content"]


def test_a_summarizer_cannot_harm_the_callers_messages():
    def destructive(messages):
        for message in messages:
            message.clear()
        return "Done."

    messages = story(RULE)
    compact(messages, 800, summarizer=destructive)
    assert messages == story(RULE)


def test_one_compactor_serves_many_threads():
    compactor = Compactor(800)
    conversations = [story(f"Never touch the files of team {n}.") for n in range(16)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(compactor.compact, conversations))
    assert results == [compact(messages, 800) for messages in conversations]


def test_protect_keeps_rules_through_its_own_output():
    seen = []
    safe = protect(lambda messages: seen.append(messages) or "Logs were read.")
    text = safe(story(RULE))
    for _ in range(3):
        text = safe([user(text), *work(2)])
    assert text.count(RULE) == text.count("Logs were read.") == 1
    assert RULE not in text_of(seen[-1])


def test_protect_is_async_if_the_summarizer_is():
    text = asyncio.run(protect(later, rules="Reply in French.")(story(RULE, turns=0)))
    assert all(part in text for part in (RULE, "Reply in French.", "3 messages."))


def test_protect_falls_back_and_logs(caplog):
    text = protect(lambda messages: "")(story(RULE))
    assert RULE in text
    assert "jobs log 11" in text
    assert "reply was empty" in caplog.text


@pytest.mark.parametrize("strategy", ["extractive", "fifo", "structured"])
def test_notes_go_into_the_record_and_stay_until_others_are_given(strategy):
    compactor = Compactor(1500, strategy=strategy, model=lambda prompt: "Work was done.")
    notes = ["The API listens on\nport 8123.", "password=hunter2-x9", "The email rule was lifted."]
    first = compactor.compact(story(RULE), notes=notes)
    section = "along the way:\n- The API listens on port 8123.\n- password=[redacted]\n"
    assert section in record_of(first.messages)
    assert [claim.kind for claim in first.report.claims] == ["lift"]

    second = compactor.compact(first.messages + work(9))
    assert record_of(second.messages).count(section) == 1
    third = compactor.compact(second.messages + work(9), notes=[f"Fact {n}." for n in range(999)])
    assert "8123" not in record_of(third.messages)
    assert "- Fact 997.\n- Fact 998.\n" in record_of(third.messages)
    assert (third.tokens_after <= 1500 * 0.78, texts(third.rules)) == (True, [RULE])
