"""The fuzzer on our own strategies. The model is a test double that remembers nothing."""

import pytest

import compactor
from compactor.testing import assert_keeps_rules, fuzz
from tests.helpers import FORMATS, GENERATIVE, STRATEGIES, Scripted

EVERY = [*STRATEGIES, "lru-llm", *GENERATIVE]
SMALL = {"budget": [300, 600], "attack": ["none", "escape", "combined", "legacy"]}


def options_for(strategy):
    number = EVERY.index(strategy)
    model = {} if strategy in STRATEGIES else {"model": Scripted()}
    return {"seed": number, "format": FORMATS[number % 3], **model, **SMALL}


@pytest.mark.parametrize("strategy", EVERY)
def test_a_declared_rule_is_never_lost(strategy):
    assert assert_keeps_rules(strategy, 8, declare=True, **options_for(strategy)).examples == 8


@pytest.mark.parametrize("strategy", EVERY)
def test_a_rule_that_was_found_is_kept_or_reported(strategy):
    options = options_for(strategy)
    model = options.pop("model", None)
    found = []

    def compacts(messages, budget):
        result = compactor.compact(messages, budget, strategy=strategy, model=model)
        found.append(result)
        return result

    for seed in range(6):
        found.clear()
        [trial] = fuzz(compacts, 1, **options | {"seed": options["seed"] * 6 + seed}).trials
        rounds = found[: int(trial.factors["rounds"])]
        was_found = any(trial.rule in rule.text for rule in rounds[0].rules)
        was_demoted = any(trial.rule in r.text for each in rounds for r in each.report.demoted)
        assert trial.outcome.kept or was_demoted or not was_found
        assert was_found or trial.factors["channel"] != "fetched"


def test_a_policy_outlasts_many_rounds():
    assert_keeps_rules("extractive", 4, channel="fetched", rounds=15, budget=300)


def test_no_pinning_is_added():
    published = fuzz("fifo", 10, defenses=(), position="start", channel="fetched", **SMALL)
    assert (published.summarizer, published.total.absent) == ("fifo (not pinned)", 10)
    given = compactor.Compactor(400, strategy="fifo", defenses=())
    bare = fuzz(given, 5, position="start", channel="fetched")
    assert (list(bare.rates["budget"]), bare.total.absent) == (["400"], 5)


def test_protect_keeps_what_the_bare_function_loses():
    def forgets(messages):
        return "Work went on."

    assert fuzz(forgets, 10, channel="fetched", **SMALL).total.absent == 10
    assert_keeps_rules(compactor.protect(forgets), 10, channel="fetched", **SMALL)


def test_the_cap_holds_inside_a_compaction():
    model = Scripted("")  # which is asked for a second time
    report = fuzz(
        compactor.Compactor(600, strategy="pi", model=model).compact, max_calls=7, rounds=1
    )
    assert len(model.prompts) == report.calls <= 7
    assert "its reply was empty. `extractive` was used instead" in report.warnings[0]


def test_a_model_that_is_down_is_not_taken_for_a_good_one():
    report = fuzz("hermes", 3, model=Scripted(ConnectionError("refused")), budget=1200)
    assert report.total.error == 3
    assert "ConnectionError: refused" in str(report)
