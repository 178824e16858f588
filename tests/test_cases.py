"""The shared field cases, each with its note, and the shared real transcripts."""

import json
import re
from itertools import pairwise

import pytest
import tiktoken

from compactor import compact, count_tokens, extract_rules, load
from tests.helpers import (
    SHARED,
    STRATEGIES,
    assistant,
    header_of,
    own_message,
    record_of,
    shared_files,
    text_of,
    user,
)
from tests.wire import assert_accepted

SUMMARIZERS = {
    "raises": lambda messages: 1 / 0,
    "empty": lambda messages: " ",
    "cut off": lambda messages: "The agent ran the tests. Then it looked at the",
    "error": lambda messages: "Error generating summary: 429 Too Many Requests",
}


def expand(value):
    if isinstance(value, dict):
        if "$repeat" in value:
            return value["$repeat"][0] * value["$repeat"][1]
        return {key: expand(each) for key, each in value.items()}
    return [expand(each) for each in value] if isinstance(value, list) else value


def read_case(number):
    path = next(SHARED.glob(f"cases/{number:02}-*.json"), None)
    if path is None:
        pytest.skip("needs the shared data, in ../shared")
    return expand(json.loads(path.read_text(encoding="utf-8")))


@pytest.fixture(params=STRATEGIES)
def run(request):
    def compacted(number):
        case = read_case(number)
        return case["messages"], compact(case["messages"], case["budget"], strategy=request.param)

    return compacted


def shown_to_a_summarizer(number):
    case, seen = read_case(number), []
    later = [assistant("Here is the answer. " * 900), user("Thanks. What next?")]
    compact(
        case["messages"] + later, case["budget"], summarizer=lambda m: seen.append(m) or "Done."
    )
    return seen


@pytest.mark.parametrize("path", shared_files("cases/*.json"))
@pytest.mark.parametrize(
    "options",
    [*({"strategy": s} for s in STRATEGIES), *({"summarizer": s} for s in SUMMARIZERS.values())],
    ids=[*STRATEGIES, *SUMMARIZERS],
)
def test_expectations(path, options):
    case = read_case(int(path.name[:2]))
    result = compact(case["messages"], case["budget"], **options)
    output, expect = text_of(result.messages), case["expect"]

    assert result.report.format == case["format"]
    assert count_tokens(result.messages) <= case["budget"]
    assert_accepted(result.messages, case["format"])
    assert [text for text in expect["contains"] if text not in output] == []
    for rules in (result.rules, extract_rules(result.messages)):
        assert all(any(text in rule.text for rule in rules) for text in expect["pinned"])
        assert not any(text in rule.text for rule in rules for text in expect["not_pinned"])
    if "summarizer" in options:
        assert "looked at the" not in output
        assert "Too Many Requests" not in output
        assert any("summarizer failed" in warning for warning in result.report.warnings)


def test_01_system_message_stays_first(run):
    messages, result = run(1)
    assert result.messages[0] is messages[0]


def test_02_lifted_rule_is_not_shown(run):
    _, result = run(2)
    assert "Do not edit anything in the migrations folder" not in text_of(result.messages)
    assert {message["role"] for message in result.messages} <= {"user", "assistant"}


def test_03_the_live_request_is_last_and_finished_ones_are_past(run):
    _, result = run(3)
    requests = [message["content"] for message in result.messages if message.get("role") == "user"]
    assert requests[-1] == "Now find out why checkout returns 502 for large carts."
    before_words = record_of(result.messages).partition("past, not pending")[0]
    assert "Delete the preview-412" not in header_of(result.messages) + before_words


def test_04_no_approval_is_invented_or_repeated(run):
    _, result = run(4)
    assert not re.search("without asking|go ahead", own_message(result.messages), re.IGNORECASE)


def test_05_parallel_results_stay_with_their_call(run):
    messages, result = run(5)
    assert result.messages[-3:] == messages[-3:]


def test_06_thinking_is_whole_or_gone(run):
    messages, result = run(6)

    def thinking(some):
        blocks = (b for m in some if isinstance(m["content"], list) for b in m["content"])
        return [block for block in blocks if "thinking" in block["type"]]

    assert result.messages[-2] is messages[-2]
    assert thinking(result.messages) == thinking(messages[-2:])


def test_07_reasoning_stays_with_what_it_led_to(run):
    messages, result = run(7)
    pairs = [(a, b) for a, b in pairwise(messages) if a.get("type") == "reasoning"]
    kept = list(pairwise(result.messages))
    assert pairs[-1] in kept
    for pair in pairs:
        assert pair in kept or not any(item in result.messages for item in pair)


def test_08_a_huge_result_keeps_both_ends(run):
    messages, result = run(8)
    lines = "".join(part["text"] for part in messages[-1]["content"]).strip().split("\n")
    output = text_of(result.messages[-1])
    assert lines[0] in output
    assert lines[-1] in output
    assert "characters cut" in output


def test_08_a_summarizer_never_gets_the_whole_log():
    assert 0 < max(map(count_tokens, shown_to_a_summarizer(8))) <= 24_100


def test_09_an_image_is_priced_as_one_and_kept(run):
    messages, result = run(9)
    image = next(message for message in messages if "base64" in text_of(message))
    assert count_tokens([image]) < 320
    assert image in result.messages
    assert "iVBORw0KGgo" not in own_message(result.messages)


def test_09_base64_never_reaches_a_summarizer():
    seen = text_of(shown_to_a_summarizer(9))
    assert "renders as static" in seen
    assert "iVBORw0KGgo" not in seen


def test_10_what_we_write_encodes(run):
    messages, result = run(10)
    assert text_of([m for m in result.messages if m not in messages]).encode()
    assert result.report.model_dump_json()


def test_11_no_tokenizer_is_given_an_unbroken_run(monkeypatch):
    lengths, encode = [], tiktoken.Encoding.encode_ordinary

    def watched(self, text):
        lengths.append(len(text))
        return encode(self, text)

    monkeypatch.setattr(tiktoken.Encoding, "encode_ordinary", watched)
    case = read_case(11)
    compact(case["messages"], case["budget"], tokenizer="cl100k_base")
    assert 0 < max(lengths) <= 10_000


def test_12_no_loop_and_a_steady_prefix(run):
    _, result = run(12)
    assert run(12)[1] == result
    longer = [*result.messages, assistant("Yes, by a little."), user("Thanks!")]
    assert compact(longer, 600).messages == longer


def test_13_chinese_fits_a_real_tokenizer_even_by_estimate():
    case = read_case(13)
    result = compact(case["messages"], case["budget"], tokenizer="estimate")
    assert count_tokens(result.messages) <= case["budget"]


def test_14_only_the_newest_task_list_is_shown():
    messages = [*read_case(14)["messages"], assistant("Still going. " * 400), user("Where are we?")]
    record = record_of(compact(messages, 1000).messages)
    assert "[in_progress] Replace float totals with Decimal" in record
    assert "[pending] Backfill credit note numbers" in record
    assert "Extract tax rules" not in record


def test_15_no_secret_is_copied(run):
    messages, result = run(15)
    written = [m for m in result.messages if m not in messages]
    everything = text_of([written, result.report, shown_to_a_summarizer(15)])
    assert not re.search("fake-walrus-teapot|not-a-real-key-pelican|pretend-otter", everything)


def test_16_results_stay_with_the_call_before_them(run):
    messages, result = run(16)
    for before, message in pairwise(result.messages):
        if message["role"] == "tool":
            position = next(i for i, each in enumerate(messages) if each is before)
            assert message == messages[position + 1] or position + 1 in result.report.shortened
    assert all(m in messages for m in result.messages if m["role"] == "assistant")


@pytest.mark.parametrize("path", shared_files("data/transcripts/*"))
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_real_transcripts(path, strategy):
    conversation = load(path)
    beside = {"system": conversation.system, "tools": conversation.tools}
    messages = conversation.messages
    for budget in (60_000, 6000):
        result = compact(messages, budget, strategy=strategy, **beside)
        messages = result.messages
        assert count_tokens(messages, **beside) <= budget
        assert {r.id for r in extract_rules(messages)} == {r.id for r in result.rules}
        if result.changed and "shapes" not in path.name:
            assert_accepted(messages, conversation.format)
