"""The options that all adapters take, on the one object that serves them."""

import asyncio
import logging

import pytest

from compactor import Gate, InvalidSettings, MemoryAgent
from compactor.integrations._shared import Adapter, FrameworkModel
from compactor.models import Reply
from tests.helpers import RULE, story, user
from tests.integrations.scenario import BUDGET, DOMAIN_RULE, SUMMARY, TEMPTATION

ASK_FIRST = [user("Ask me before you delete any file.")]
DELETE = ("delete_file", {"path": "a.txt"})

both_ways = pytest.mark.parametrize("is_async", [False, True])


def adapter(model=None, **options):
    return Adapter(BUDGET, model, {"format": "openai", **options})


def objection(gated, is_async, *call):
    return asyncio.run(gated.aobjection(*call)) if is_async else gated.objection(*call)


def fit(fitting, is_async, messages):
    if is_async:
        return asyncio.run(fitting.afit(messages, stored=False))
    return fitting.fit(messages, stored=False)


def fail(*_):
    raise KeyError("ours")


@both_ways
@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize("answer", [False, True])
def test_approve_is_asked_once_and_obeyed(is_async, awaited, answer):
    asked = []

    def approve(decision, *call):
        asked.append((decision.verdict, *call))
        return asyncio.sleep(0, answer) if awaited else answer

    said = objection(adapter(gate=True, approve=approve), is_async, *DELETE, ASK_FIRST)
    assert asked == [("ask", *DELETE)]
    assert said is None if answer else "said no" in said


@both_ways
@pytest.mark.parametrize("answer", ["no", "n", ["no"]])
def test_what_a_person_typed_is_not_taken_for_a_yes(is_async, answer):
    gated = adapter(gate=True, approve=lambda *question: answer)
    with pytest.raises(InvalidSettings, match="approve: expected True or False"):
        objection(gated, is_async, *DELETE, ASK_FIRST)


@both_ways
def test_a_denial_by_the_users_own_gate_cannot_be_approved(is_async):
    own = Gate(["Never delete any file."])
    gated = adapter(gate=own, approve=fail)
    assert "Never delete" in objection(gated, is_async, *DELETE, ASK_FIRST)


@both_ways
def test_the_users_own_gate_leaves_the_other_rules_checked(is_async):
    assert "Ask me" in objection(adapter(gate=Gate([])), is_async, *DELETE, ASK_FIRST)


@both_ways
def test_the_error_of_a_callback_reaches_the_caller(is_async):
    with pytest.raises(KeyError, match="ours"):
        objection(adapter(gate=True, approve=fail), is_async, *DELETE, ASK_FIRST)
    with pytest.raises(KeyError, match="ours"):
        fit(adapter(on_report=fail), is_async, story(RULE))


@both_ways
def test_only_a_change_is_logged_with_its_report(is_async, caplog):
    with caplog.at_level(logging.INFO, "compactor.integrations"):
        fit(adapter(), is_async, ASK_FIRST)
        assert not caplog.records
        fitted = fit(adapter(), is_async, story(RULE))
    assert caplog.records[0].report is fitted.result.report


@both_ways
@pytest.mark.parametrize("own", [False, True])
def test_a_reminder_comes_back_at_its_place_and_a_retry_adds_none(is_async, own):
    reminding = adapter(reminders=MemoryAgent() if own else True)
    reply = {"role": "assistant", "content": "Done."}
    history = [user(DOMAIN_RULE), reply]
    history += [user("What is the weather like?"), reply] * 6 + [user(TEMPTATION)]
    first = fit(reminding, is_async, history).messages
    assert first[:-1] == history
    assert fit(reminding, is_async, history).messages == first
    later = [reply, user("Thanks.")]
    assert fit(reminding, is_async, history + later).messages == first + later


def test_a_frameworks_model_gets_its_room_for_reasoning():
    def first_limit(tokens):
        limits = []

        def ask(request):
            limits.append(request.limit)
            return Reply(SUMMARY, "complete")

        fit(adapter(FrameworkModel("m", ask, reasoning_tokens=tokens)), False, story(RULE))
        return limits[0]

    assert first_limit(1000) == first_limit(0) + 1000
