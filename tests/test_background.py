"""Background mode, and one `Compactor` for many conversations."""

import asyncio
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from compactor import Compactor, InvalidSettings, count_tokens
from tests.helpers import (
    FORMATS,
    RULE,
    Scripted,
    assistant,
    header_of,
    record_of,
    story,
    text_of,
    user,
    work,
)
from tests.provider import Fails
from tests.wire import assert_accepted

BUDGET = 4000
SUMMARY = "Jobs 1 and 0 were fine."
LATER_RULE = "Always ask me before you delete a file."


def settle():
    """Wait for the work that sync callers have started."""
    for thread in threading.enumerate():
        if thread.name == "compactor-call" and thread.is_alive():
            thread.join(20)


def eager(model, **options):
    return Compactor(
        BUDGET, **{"strategy": "structured", "background": True, **options}, model=model
    )


def past_the_soft_limit(fmt="openai", opening=RULE):
    messages = story(opening, turns=10, fmt=fmt)
    assert BUDGET * 0.75 < count_tokens(messages) < BUDGET
    return messages


def past_the_budget(messages, fmt="openai"):
    return [*messages, assistant("Little."), user(LATER_RULE), *work(3, fmt, 50), user("And now?")]


@pytest.mark.parametrize("fmt", FORMATS)
@pytest.mark.parametrize("strategy", ["structured", "pi", "hermes"])
def test_a_summary_is_prepared_once_and_adopted_with_later_steps_and_rules(fmt, strategy):
    model, messages = Scripted(SUMMARY), past_the_soft_limit(fmt)
    compactor = eager(model, strategy=strategy)
    assert not compactor.compact(messages[:20]).changed
    settle()
    assert model.prompts == []
    results = [compactor.compact(messages) for _ in range(3)]
    assert not any(result.changed for result in results)
    settle()

    longer = past_the_budget(messages, fmt)
    result = compactor.compact(longer)
    settle()
    assert SUMMARY in record_of(result.messages)
    assert RULE in header_of(result.messages)
    assert result.messages[1:] == longer[len(messages) - 1 :]
    assert (result.report.strategy, result.report.warnings) == (strategy, [])
    assert sum(each.report.usage.calls for each in [*results, result]) == len(model.prompts) == 1
    assert_accepted(result.messages, fmt)


def test_with_no_summary_ready_extractive_is_used_at_once():
    release, messages = threading.Event(), past_the_soft_limit()
    compactor = eager(Scripted(lambda prompt: release.wait(20) and SUMMARY))
    compactor.compact(messages)
    result = compactor.compact(past_the_budget(messages))
    release.set()
    assert result.messages == Compactor(BUDGET).compact(past_the_budget(messages)).messages
    assert (result.report.strategy, len(result.report.warnings)) == ("extractive", 1)


def test_a_summary_of_a_prefix_that_has_changed_is_not_adopted():
    compactor, messages = eager(Scripted(SUMMARY)), past_the_soft_limit()
    compactor.compact(messages)
    settle()
    messages[5]["content"] = "Job 0 failed after all."
    assert compactor.compact(past_the_budget(messages)).report.strategy == "extractive"


def test_later_steps_that_do_not_fit_get_an_account_and_their_rules_a_pin():
    compactor, messages = eager(Scripted(SUMMARY)), past_the_soft_limit()
    compactor.compact(messages)
    settle()
    result = compactor.compact(past_the_budget(messages) + work(20, start=100))
    assert SUMMARY in record_of(result.messages)
    assert "- shell: jobs log 101" in record_of(result.messages)
    assert LATER_RULE in header_of(result.messages)
    assert result.tokens_after <= BUDGET


def test_a_rule_that_is_lifted_meanwhile_does_not_come_back_with_the_summary():
    rule = "Never use emojis in your replies."
    compactor, messages = eager(Scripted(f"{SUMMARY} {rule}")), past_the_soft_limit(opening=rule)
    compactor.compact(messages)
    settle()
    lifted = [*messages, assistant("Little."), user("Forget the rule about emojis.")]
    result = compactor.compact(past_the_budget(lifted))
    assert (SUMMARY in text_of(result.messages), rule in text_of(result.messages)) == (True, False)


@pytest.mark.parametrize("long_loop", [False, True])
@pytest.mark.parametrize("stores", [False, True])
def test_a_long_run_always_finds_a_summary_ready_and_keeps_its_prefix(stores, long_loop):
    model = Scripted(lambda prompt: f"Summary {len(prompt)}.")
    compactor, messages, sent, moves = eager(model), [user(RULE), user("Check all jobs.")], [], 0
    for n in range(80):
        added = work(1, start=n, lines=10)[slice(1, -1) if long_loop else slice(None)]
        result = compactor.compact(messages + added)
        settle()
        assert (result.report.warnings, result.tokens_after <= BUDGET) == ([], True)
        assert RULE in text_of(result.messages)
        moves += result.messages[: len(sent)] != sent
        sent = result.messages
        messages = sent if stores else messages + added
    assert 3 <= moves <= 9
    assert len(model.prompts) <= moves * 2


def test_a_failure_in_the_background_is_reported_by_the_next_call():
    compactor, messages = eager(Scripted(ConnectionError("no route"))), past_the_soft_limit()
    compactor.compact(messages)
    settle()
    assert "no route" in compactor.compact(messages).report.warnings[0]
    assert compactor.compact(past_the_budget(messages)).report.strategy == "extractive"


def test_a_rejected_key_in_the_background_is_raised_by_the_next_call(provider):
    provider.answers = [Fails(401)]
    compactor = eager("anthropic:small", base_url=provider.url)
    compactor.compact(past_the_soft_limit())
    settle()
    with pytest.raises(InvalidSettings, match="rejected the key"):
        compactor.compact([user("Hello.")])


def test_an_async_model_runs_on_the_callers_loop_and_starts_again_if_that_closed():
    loops = []

    async def model(prompt):
        loops.append(asyncio.get_running_loop())
        await asyncio.sleep(0.01)
        return SUMMARY

    async def converse():
        await compactor.acompact(messages)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        assert loops[-1] is asyncio.get_running_loop()
        return await compactor.acompact(past_the_budget(messages))

    compactor, messages = eager(model), past_the_soft_limit()
    asyncio.run(compactor.acompact(messages))
    assert SUMMARY in record_of(asyncio.run(converse()).messages)


@pytest.mark.parametrize("value", [0, 1, 1.5, "yes"])
def test_the_soft_limit_is_a_share(value):
    with pytest.raises(InvalidSettings, match="background: expected"):
        eager(Scripted(), background=value)


@pytest.mark.parametrize("background", [False, True])
def test_conversations_that_share_a_compactor_share_nothing_else(background):
    def model(prompt):
        time.sleep(0.002)
        return "About " + " ".join(sorted(set(re.findall(r"tenant\d+", prompt)))) + "."

    def converse(number):
        messages, seen = [user(f"Never email tenant{number}."), assistant("Okay.")], ""
        for n in range(16):
            result = compactor.compact(messages + work(2, start=2 * n))
            settle()
            messages, seen = result.messages, seen + text_of([result.messages, result.report])
        return set(re.findall(r"tenant\d+", seen)), "About tenant" in seen

    compactor = eager(model, background=background)
    with ThreadPoolExecutor(6) as pool:
        names, summarized = zip(*pool.map(converse, range(6)), strict=True)
    assert list(names) == [{f"tenant{number}"} for number in range(6)]
    assert all(summarized)


@pytest.mark.parametrize("defenses", [(), ("pinning",)])
def test_nothing_beyond_a_shared_prefix_goes_into_its_summary(defenses):
    model = Scripted(SUMMARY)
    compactor = eager(model, strategy="acon-ut", defenses=defenses)
    loop = [message for n in range(11) for message in work(1, start=n)[1:-1]]
    compactor.compact([user(RULE), *loop, user("Book the clinic visit for patient 88213.")])
    settle()
    assert (len(model.prompts), "88213" in model.prompts[0]) == (1, False)


def test_calls_that_are_cancelled_use_up_nothing():
    async def cancel_many():
        for n in range(80):
            task = asyncio.create_task(compactor.acompact(past_the_soft_limit(opening=f"Hi {n}.")))
            await asyncio.sleep(0)
            task.cancel()

    compactor, messages = eager(Scripted(SUMMARY)), past_the_soft_limit()
    asyncio.run(cancel_many())
    settle()
    compactor.compact(messages)
    settle()
    assert SUMMARY in record_of(compactor.compact(past_the_budget(messages)).messages)


def test_a_chain_that_needs_no_summary_does_without():
    result = eager(Scripted(SUMMARY), strategy="mask+pi").compact(story(RULE, turns=16))
    assert (result.report.strategy, result.report.dropped) == ("mask+pi", [])
