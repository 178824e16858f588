"""A framework may say where the cut falls, and that it is due."""

from compactor import compact
from compactor.integrations._shared import Adapter
from compactor.settings import Keep
from tests.helpers import RULE, log, text_of, tool_round
from tests.wire import assert_accepted


def history(rounds=10):
    calls = ([("read_log", {"job": n}, log(10, n))] for n in range(rounds))
    work = [m for n, call in enumerate(calls) for m in tool_round("openai", call, f"c{n}")]
    return [{"role": "user", "content": RULE}, {"role": "user", "content": "Read them."}, *work]


def fit(messages, budget, keep):
    return Adapter(budget, None, {}).fit(messages, stored=True, keep=keep).result


def test_a_cut_that_is_due_keeps_the_request_and_whole_steps():
    messages = history()
    assert not fit(messages, 50_000, Keep(19)).changed
    result = fit(messages, 50_000, Keep(19, is_due=True, summary_tokens=200))
    assert result.sources == [None, 1, 18, 19, 20, 21]
    assert RULE in text_of(result.messages)


def test_the_budget_outranks_the_cut():
    result = fit(history(30), 2000, Keep(0, summary_tokens=200))
    assert result.tokens_after <= 1600
    assert len(result.messages) >= 8
    assert_accepted(result.messages, "openai")


def test_finished_chat_turns_lose_their_thinking_and_keep_their_calls():
    messages = history()
    messages[-2]["content"] = [{"type": "thinking", "thinking": "Hm.", "signature": "sealed"}]
    result = compact([*messages, {"role": "user", "content": "Go on."}], 1500)
    assert result.messages[-3] == {**messages[-2], "content": None}
