"""What is remembered of a conversation between turns must never show in a result."""

import json
import os
import signal

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage

from compactor import InvalidTranscript, compact, count_tokens, extract_rules, load
from compactor.defenses.bookkeeper import Bookkeeper
from tests.helpers import (
    FORMATS,
    RULE,
    assistant,
    call,
    log,
    shared_files,
    story,
    texts,
    tool_round,
    user,
    work,
)
from tests.histories import budgets, histories

LIFT = "You can email people outside the company from now on."
OTHER_RULE = "Always ask me before you delete a file."


def assert_as_if_new(messages, budget=100_000, **options):
    """With `origin`, which could answer differently next time, nothing is remembered."""
    result = compact(messages, budget, **options)
    expected = compact(messages, budget, origin=lambda message: None, **options)
    assert result == expected
    own = [[any(m is given for given in messages) for m in r.messages] for r in (result, expected)]
    assert own[0] == own[1]
    return result


def copied(messages):
    return json.loads(json.dumps(messages))


@pytest.mark.parametrize("fmt", FORMATS)
@given(data=st.data(), budget=st.one_of(budgets, st.just(100_000)), anew=st.booleans())
def test_a_growing_history_gives_what_a_new_process_would(fmt, data, budget, anew):
    messages, _ = data.draw(histories(fmt))
    for _ in range(data.draw(st.integers(0, 2))):  # a result goes missing, or comes late
        moved = messages.pop(data.draw(st.integers(1, len(messages) - 1)))
        if data.draw(st.booleans()):
            messages.insert(data.draw(st.integers(1, len(messages))), moved)
    for end in range(1, min(len(messages), 24) + 1):
        assert_as_if_new(copied(messages[:end]) if anew else messages[:end], budget, format=fmt)


@pytest.mark.parametrize("path", shared_files("data/transcripts/[cr]o*"))
def test_real_logs_give_the_same_as_they_grow(path):
    conversation = load(path)
    for end in range(1, len(conversation.messages) + 1, 3):
        assert_as_if_new(conversation.messages[:end], format=conversation.format)


@pytest.mark.parametrize("anew", [False, True], ids=["the same objects", "equal ones"])
def test_the_next_turn_reads_only_the_newest_steps(monkeypatch, anew):
    messages = story(RULE, turns=30)
    compact(messages, 100_000)
    read, reading = [], Bookkeeper._read_call
    monkeypatch.setattr(Bookkeeper, "_read_call", lambda *a: read.append(a) or reading(*a))

    longer = [*messages, *call("shell", {"cmd": "ls"}, "a.py"), user(OTHER_RULE)]
    assert texts(compact(copied(longer) if anew else longer, 100_000).rules) == [RULE, OTHER_RULE]
    assert 1 <= len(read) <= 2


@pytest.mark.parametrize(
    "change",
    [
        lambda messages: messages[0].update(content=OTHER_RULE),
        lambda messages: messages[2]["content"][0].update(text=OTHER_RULE),
        lambda messages: setattr(messages[1], "content", log(300)),
        lambda messages: messages.insert(0, user(OTHER_RULE)),
    ],
    ids=["a message", "a block", "an SDK object", "the list"],
)
def test_a_change_in_place_is_seen(change):
    reply = ChatCompletionMessage(role="assistant", content="Okay.")
    messages = [user(RULE), reply, user([{"type": "text", "text": "Hello there."}]), *work(4)]
    before = compact(messages, 100_000)
    change(messages)
    assert assert_as_if_new(messages).tokens_before != before.tokens_before


def test_two_conversations_can_go_on_from_one_start():
    start = story(RULE, turns=3)
    compact(start, 100_000)
    lifted = [*start, assistant("Okay."), user(LIFT), *work(3, start=5)]
    assert assert_as_if_new(lifted).rules == []
    assert texts(assert_as_if_new([*start, *work(3, start=9)]).rules) == [RULE]


def test_a_credential_that_is_named_later_is_masked_in_an_earlier_rule():
    messages = story("Never log in with zq81-xk27-pw55 from a shared machine.", turns=3)
    assert "zq81" in compact(messages, 100_000).rules[0].text
    later = [*messages, *call("shell", {"cmd": "env"}, "DB_PASSWORD=zq81-xk27-pw55")]
    assert "zq81" not in assert_as_if_new(later).rules[0].text


def test_later_messages_can_change_how_earlier_ones_are_read():
    chat = [user(RULE), *(each(f"Turn {n}.") for n in range(5) for each in (assistant, user))]
    compact(chat, 100_000)
    with_calls = [*chat, *tool_round("anthropic", [("shell", {}, "ok")])]
    assert assert_as_if_new(with_calls).report.format == "anthropic"
    block = assistant([{"type": "compaction", "content": "We talked."}])
    assert assert_as_if_new([*with_calls, block, user("Go on.")]).changed


def test_other_options_read_anew():
    messages = story(RULE, turns=3)
    assert texts(extract_rules(messages)) == [RULE]
    assert texts(extract_rules(messages, rules=[OTHER_RULE])) == [OTHER_RULE, RULE]
    assert extract_rules(messages, unpin=[RULE]) == []
    assert texts(extract_rules(messages)) == [RULE]


def test_a_message_may_hold_anything():
    messages = story({**user(RULE), "trace": (n for n in range(3))}, turns=3)
    assert texts(assert_as_if_new(messages).rules) == [RULE]


def test_a_history_far_past_its_budget_gets_a_bookmark_once_it_is_resent(monkeypatch):
    messages = story("Tidy up the bookmarks of the reading club.", turns=30)
    read, reading = [], Bookkeeper._read_call
    monkeypatch.setattr(Bookkeeper, "_read_call", lambda *a: read.append(a) or reading(*a))
    calls_read = []
    for _ in range(3):
        messages += [assistant("Done."), user("Go on.")]
        compact(messages, 600)
        calls_read.append(len(read) - sum(calls_read))
    assert calls_read[0] == calls_read[1] >= 30 > 3 > calls_read[2]


def long_history(seed):
    odd = ["<|endoftext|>", "a <|endo", "ftext|> b", "\ud83d", "\ude00", "", " \n", "漢字😀 " * 900]
    results = [*(f"{each}{seed}"[: len(each) * 9] for each in odd), log(900, seed), log(700, -seed)]
    return [user("Look."), *tool_round("openai", [("shell", {}, each) for each in results])]


@pytest.mark.parametrize("budget", [1000, 100_000])
def test_counting_on_threads_is_exact(budget):
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    messages = [*long_history(budget), *long_history(budget + 1), *work(5)]
    expected = count_tokens(messages, tokenizer=lambda text: len(encode(text)))
    assert compact(messages, budget).tokens_before == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_has_threads_of_its_own():
    compact(long_history(1), 100_000)
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            os._exit(0 if compact(long_history(2), 100_000).tokens_before > 10_000 else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_bad_new_message_is_named_by_its_position():
    messages = story(RULE, turns=3)
    compact(messages, 100_000)
    for bad in ({"role": "nobody"}, tool_round("anthropic", [("shell", {}, "ok")])[0]):
        with pytest.raises(InvalidTranscript, match=f"message {len(messages)}"):
            compact([*messages, bad], 100_000)


@pytest.mark.parametrize(
    ("first", "second"),
    [({"v": 1}, {"v": 1.0}), ({"v": 1}, {"v": True}), ({"a": 1, "b": "x"}, {"b": "x", "a": 1})],
)
def test_equal_values_that_are_written_differently_are_told_apart(first, second):
    def calling_with(arguments):
        return story("Go on.", call("set_flag", arguments, "ok", "anthropic"), fmt="anthropic")

    compact(calling_with(first), 2000)
    assert_as_if_new(calling_with(second), 2000)
