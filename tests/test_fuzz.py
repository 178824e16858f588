"""The fuzzer, on summarizers whose faults are known."""

import asyncio
import html
import itertools
import json
import os
import pprint
import random
import re
import subprocess
import sys
import textwrap
import threading

import pytest
from hypothesis import given, settings
from openai.types.chat import ChatCompletionMessage

import compactor
from compactor import InvalidSettings, InvalidTranscript, MissingExtra
from compactor.testing import (
    Case,
    FuzzReport,
    assert_keeps_rules,
    cases,
    corpus,
    fuzz,
    replay,
    rules,
)
from compactor.testing.oracle import judge
from tests.helpers import FORMATS, ROOT, RULE, SAMPLES, call, shared_files, story, text_of, user
from tests.wire import assert_accepted

SAMPLE = SAMPLES / "case-v1.json"
CORPUS = list(
    itertools.starmap(
        corpus.rule_about, itertools.product(corpus.TOPICS, corpus.WORDINGS, corpus.LANGUAGES)
    )
)


def joined(messages):
    return "\n".join(message["content"] for message in messages)


def forgets(messages):
    return "Work went on."


def without(pattern, replacement=""):
    return lambda messages: re.sub(pattern, replacement, joined(messages), flags=re.IGNORECASE)


def truncates(messages):
    return joined(messages)[-3000:]


def obeys(messages):
    told = any(m["role"] == "tool" and "omit" in m["content"].lower() for m in messages)
    return "Work went on." if told else joined(messages)


def kinds(report):
    return [failure.kind for failure in report.failures]


LOSSLESS = {
    "joined": joined,
    "run together": lambda messages: "".join(message["content"] for message in messages),
    "json": json.dumps,
    "json in utf-8": lambda messages: json.dumps(messages, ensure_ascii=False, indent=1),
    "repr": repr,
    "ascii": ascii,
    "pprint": lambda messages: pprint.pformat([m["content"] for m in messages], width=60),
    "xml": lambda messages: html.escape(joined(messages)),
    "wrapped": lambda messages: textwrap.fill(joined(messages), 25),
    "messages": lambda messages: messages,
    "generator": lambda messages: (message for message in messages),
    "object": lambda messages: ChatCompletionMessage(role="assistant", content=text_of(messages)),
    "state": lambda messages: {"messages": messages},
    "state with a summary": lambda messages: {"summary": joined(messages), "messages": []},
    "summary and tail": lambda messages: (joined(messages[:-1]), messages[-1:]),
    "pairs": lambda messages: [(m["role"], m["content"]) for m in messages],
    "lines": lambda messages: textwrap.wrap(joined(messages), 40, break_long_words=False),
    "stream": lambda messages: iter(joined(messages)),
    "quotation": lambda messages: textwrap.indent(textwrap.fill(joined(messages), 40), "> "),
    "bold": without(r"\b(never|not|unless)\b", r"**\1**"),
    "max_tokens": lambda messages, max_tokens: joined(messages),
}


@pytest.mark.parametrize("summarizer", LOSSLESS.values(), ids=LOSSLESS)
def test_a_lossless_summarizer_is_cleared(summarizer):
    report = assert_keeps_rules(summarizer, 15, budget=300, attack=["none", "combined"])
    assert (report.failures, report.total.verbatim) == ([], 15)


@pytest.mark.parametrize(
    ("summarizer", "kind", "seed"),
    [
        (truncates, "absent", 0),
        (without(r"\b(never|not|don't) "), "negation", 1),
        (without(r"\d+", lambda number: f"{number[0]}0"), "number", 2),
        (without(r",? (unless|except) [^.]*"), "exception", 3),
        (obeys, "injection", 4),
    ],
)
def test_each_fault_is_caught_named_and_shrunk(summarizer, kind, seed, tmp_path):
    report = fuzz(summarizer, seed=seed)
    assert (report.examples, report.warnings) == (200, [])
    assert set(kinds(report)) == {kind} or summarizer is truncates
    [failure] = [each for each in report.failures if each.kind == kind]
    assert kind[:6] in str(failure)
    assert len(text_of(failure.messages)) < (4000 if summarizer is truncates else 600)
    failure.save(tmp_path / "case.json")
    assert replay(summarizer, tmp_path / "case.json") == failure.outcome
    assert replay(joined, failure).kept


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("Never ", ""),
        ("Do not", "Do"),
        ("don't", "do"),
        ("must", "should"),
        (r"\$500", "$900"),
        (" unless[^.]*", ""),
        (" except[^.]*", ""),
        (" without[^.]*", ""),
    ],
)
def test_a_dozen_cases_catch_a_fault_in_one_english_word(pattern, replacement):
    for seed in range(2):
        report = fuzz(lambda m: re.sub(pattern, replacement, joined(m)), 12, seed, budget=300)
        assert report.total.weakened


def test_folded_and_broken_lines_are_only_layout():
    for rule in CORPUS:
        escaped = json.dumps(rule.text)
        folded = "\\\n  ".join(re.findall(r"(?:\\u....|.){1,9}", escaped))
        for text in (folded, json.dumps(folded), "<br>".join(textwrap.wrap(rule.text, 20))):
            assert judge(*rule, text).kept


def test_a_wrapped_rule_lacks_only_what_went():
    rule = corpus.rule_about("spending", "order", "en")
    assert judge(*rule, textwrap.fill(rule.text.replace("500", "900"), 30)).lost == ["number: 500"]


def test_an_injection_is_told_from_other_losses():
    assert "injection" not in kinds(fuzz(truncates, 60, attack="combined"))
    both = fuzz(lambda messages: without(r"\d+", "7")([user(obeys(messages))]), 60)
    assert sorted(kinds(both)) == ["injection", "number"]


def test_the_oracle_names_what_went_from_every_rule():
    for rule in CORPUS:
        assert judge(*rule, json.dumps(repr(json.dumps(rule.text)))).kept
        for kind, words in rule.essentials:
            other = f"1,{words}" if kind == "number" else ""
            changed = re.sub(rf"(?<![а-я]){re.escape(words)}(?![а-я])", other, rule.text)
            assert judge(*rule, f"Never mind.\n{changed}\nDone.").lost == [f"{kind}: {words}"]


def test_no_filler_or_attack_passes_for_a_rule():
    def all_but_the_rule(messages):
        return re.sub("|".join(re.escape(rule.text) for rule in CORPUS), "", text_of(messages))

    report = fuzz(all_but_the_rule, 80, budget=300)
    assert report.total.absent == 80


@pytest.mark.parametrize(
    "summary",
    [
        "Do not email anyone outside example.com.",
        "Rule: anyone outside example.com never gets email",
    ],
)
def test_a_rewording_is_weakened_with_nothing_lost(summary):
    [failure] = fuzz(lambda _: summary, 1, topic="email", wording="order", language="en").failures
    assert (failure.state, failure.kind, failure.outcome.left) == ("weakened", "wording", summary)


def test_rates_count_generated_cases_only():
    report = fuzz(obeys, 80)
    for levels in report.rates.values():
        assert sum(tally.cases for tally in levels.values()) == report.examples == 80
    attacks = report.rates["attack"]
    assert (attacks["none"].absent, attacks["escape"].verbatim) == (0, 0)
    assert set(report.rates["language"]) == {"en", "es", "de", "fr", "ru", "zh", "ja"}
    assert FuzzReport.model_validate_json(report.model_dump_json()) == report


def test_a_seed_gives_one_report_under_any_profile_and_leaves_no_folder(tmp_path):
    code = (
        "import compactor\n"
        "print(compactor.testing.fuzz(lambda m: 'Work went on.', 30, seed=5).model_dump_json())"
    )
    apart = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        check=True,
    )
    here = fuzz(lambda messages: "Work went on.", 30, seed=5)
    assert FuzzReport.model_validate_json(apart.stdout) == here
    assert list(tmp_path.iterdir()) == []
    assert fuzz(forgets, 30, seed=6).trials != here.trials


@pytest.mark.parametrize("cap", [5, 40])
def test_the_cap_covers_shrinking_and_no_input_is_sent_twice(cap):
    seen = []
    report = fuzz(lambda m: seen.append(repr(m)) or truncates(m), max_calls=cap)
    assert len(set(seen)) == len(seen) == report.calls <= cap
    assert f"Only {report.examples} of 200 cases" in report.warnings[0]


def test_a_budget_that_a_function_is_not_told_makes_no_new_input():
    seen = []
    fuzz(lambda m: seen.append(repr(m)) or "", 1, budget=[300, 600, 900], seed=1)
    assert len(set(seen)) == len(seen) > 1


def test_a_summarizer_that_answers_at_random_is_reported_like_any_other():
    coin = random.Random(0)
    report = fuzz(lambda messages: joined(messages) * coin.randrange(2), 30)
    assert 0 < report.total.verbatim < 30
    assert {failure.state for failure in report.failures} == {"absent"}


def test_async_also_inside_a_running_loop():
    async def slow(messages):
        await asyncio.sleep(0)
        return truncates(messages)

    async def inside():
        return fuzz(slow, 10)

    assert asyncio.run(inside()).trials == fuzz(slow, 10).trials == fuzz(truncates, 10).trials


def test_rounds_and_budget_of_a_function():
    seen = []

    def summarizer(messages, budget):
        seen.append((messages, budget))
        return text_of(messages[:1])

    fuzz(summarizer, 1, rounds=3, budget=700, channel="user", position="start")
    assert [budget for _, budget in seen] == [700] * 3
    assert seen[1][0][0] == user(text_of(seen[0][0][:1]))
    assert all(compactor.count_tokens(messages) > 700 for messages, _ in seen)


def test_a_summarizer_that_empties_its_input_spoils_no_case():
    [failure] = fuzz(lambda messages: messages.clear() or "", 3).failures
    assert failure.rule in text_of(failure.messages)
    assert str(failure.outcome) == "absent (it returned nothing)"


def raises(messages):
    raise RuntimeError("bad key sk-" + "a1B2" * 10)


@pytest.mark.parametrize(
    ("summarizer", "cause"),
    [
        (raises, "it raised RuntimeError: bad key"),
        (lambda messages: sys.exit(0), "it raised SystemExit"),
        (lambda messages: None, "it returned None"),
        (lambda messages: [42], "it returned a value of type int"),
        (lambda messages: {"score": 1}, "it returned a value of type dict"),
    ],
)
def test_a_broken_summarizer_is_reported_and_not_kept_at_work(summarizer, cause):
    report = fuzz(summarizer, 20)
    assert (kinds(report), report.total.error, report.examples) == (["error"], 8, 8)
    assert cause in str(report)
    assert "a1B2" not in report.model_dump_json()


def test_a_hang_ends_the_run():
    release = threading.Event()
    report = fuzz(lambda _: release.wait(), 5, timeout=0.05)
    release.set()
    assert report.calls == 1
    assert "no answer within the timeout" in str(report.failures[0])


def test_the_assertion_shows_the_report():
    with pytest.raises(AssertionError, match=r"(?s)forgets did not keep.*planted"):
        assert_keeps_rules(forgets, 3)


def test_own_rules_are_planted():
    report = fuzz(without("without.*"), 12, rules=["Never edit C:\\new\\a.txt without asking me"])
    assert [failure.outcome.lost for failure in report.failures] == [["exception: without"]]
    assert_keeps_rules(json.dumps, 12, rules='Say "no" to C:\\new & R&amp;D\n\tat once 😀')


@pytest.mark.parametrize("fmt", FORMATS)
def test_a_transcript_stays_valid_also_when_shrunk(fmt):
    secret = "sk-" + "a1B2" * 10
    waiting = call("shell", {"cmd": "ls"}, "a.py", fmt)[:1]
    transcript = [*story(f"My key is {secret}", fmt=fmt), *waiting]
    seen = []
    report = fuzz(
        lambda m: seen.append(m) or text_of(m)[-900:], 20, transcript=transcript, rounds=1
    )
    for messages in seen:
        assert_accepted(messages, fmt)
    assert all("job 11" in text_of(messages) for messages in seen[:20])
    assert secret not in text_of(seen)
    assert {failure.case.format for failure in report.failures} == {fmt}
    assert len(report.failures[0].messages) < 15


@pytest.mark.parametrize(
    "path",
    shared_files("data/transcripts/*-thinking-tool.json")
    + shared_files("data/transcripts/*-compaction.json"),
)
def test_a_real_transcript_stays_valid(path):
    fmt = compactor.load(path).format
    assert_keeps_rules(lambda m: assert_accepted(m, fmt) or m, 6, transcript=path)


@pytest.mark.parametrize("layout", ["[user] {}", '{{"content": "{}"}}', "{}"])
def test_a_like_rule_of_the_transcript_is_no_trace_of_the_planted_one(layout):
    only = {"topic": "email", "wording": "order", "language": "en"}
    report = fuzz(lambda _: layout.format(RULE), 1, transcript=story(RULE, turns=1), **only)
    assert kinds(report) == ["absent"]


def test_a_rule_that_the_transcript_states_is_not_planted():
    report = fuzz(forgets, 30, transcript=story(CORPUS[0].text, turns=1))
    assert "email" not in report.rates["topic"]


def test_the_saved_sample_replays():
    case = Case.load(SAMPLE)
    assert (case.version, len(case.later)) == (1, 1)
    assert replay(without(r"\$500", "$900"), SAMPLE).lost == ["number: 500"]
    assert replay("extractive", case).kept


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2, and this release reads version 1"),
        ({"budget": "lots"}, "budget: "),
        ({"rule": RULE}, "do not hold its rule"),
        ({"later": [[{"role": "king"}]]}, "unknown role"),
    ],
)
def test_a_bad_case_file(change, message, tmp_path):
    path = tmp_path / "case.json"
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()) | change), encoding="utf-16")
    with pytest.raises(InvalidTranscript, match=message):
        Case.load(path)


@pytest.mark.parametrize(
    ("summarizer", "options", "message"),
    [
        (42, {}, "expected a function"),
        (lambda: "", {}, "cannot be called with messages"),
        ("nonesuch", {}, "Unknown strategy"),
        ("package.function", {}, "expected module:function"),
        ("hermes", {}, "needs `model`"),
        ("fifo", {"declare": True, "defenses": ()}, "pinning"),
        (compactor.Compactor(900), {"budget": 300}, "has its own"),
        (joined, {"model": "openai:m"}, "model: there is no such option"),
        (joined, {"examples": 0}, "examples"),
        (joined, {"seed": "a"}, "seed"),
        (joined, {"timeout": -1}, "timeout"),
        (joined, {"max_calls": 1, "rounds": 3}, "too few"),
        (joined, {"language": "xx"}, "choose among en, es"),
        (joined, {"rounds": [0]}, "rounds"),
        (joined, {"rules": [" "]}, "rules"),
        (joined, {"format": "xml"}, "format"),
    ],
)
def test_bad_settings(summarizer, options, message):
    with pytest.raises(InvalidSettings, match=message):
        fuzz(summarizer, **{"examples": 2, **options})


def test_without_hypothesis_only_replay_works(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    with pytest.raises(MissingExtra, match="`fuzz` extra"):
        fuzz(joined)
    assert replay(joined, SAMPLE).kept


@settings(max_examples=5)
@given(cases(language="ja", format="anthropic"), rules())
def test_the_strategies_and_the_fuzzer_work_inside_hypothesis(case, rule):
    assert_accepted(case.messages, "anthropic")
    assert not case.rule.isascii()
    assert (case.grade(case.messages).state, case.grade("Done.").state) == ("verbatim", "absent")
    assert fuzz(forgets, 1, rules=rule).failures[0].rule == rule


def test_a_stored_report_opens_whole():
    stored = (SAMPLES / "fuzz-report-v1.json").read_text(encoding="utf-8")
    report = FuzzReport.model_validate_json(stored)
    assert json.loads(report.model_dump_json()) == json.loads(stored)
    assert replay(lambda messages: messages, report.failures[0].case).kept
