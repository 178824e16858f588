"""Wire shapes: SDK objects, media, reasoning, providers' own compactions, and bad messages."""

import base64
import json
import struct

import pytest
from anthropic.types import TextBlock, ThinkingBlock, ToolUseBlock
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall, ResponseReasoningItem

from compactor import CompactorError, InvalidTranscript, compact, count_tokens, extract_rules
from tests.helpers import (
    FORMATS,
    RULE,
    assistant,
    log,
    story,
    text_of,
    texts,
    tool_round,
    user,
)
from tests.wire import assert_accepted


def png(width, height):
    head = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    return base64.b64encode(head + bytes(range(256)) * 400).decode()


def image(fmt, width=512, height=512):
    data = png(width, height)
    url = f"data:image/png;base64,{data}"
    return {
        "openai": {"type": "image_url", "image_url": {"url": url}},
        "responses": {"type": "input_image", "image_url": url},
        "anthropic": {"type": "image", "source": {"type": "base64", "data": data}},
    }[fmt]


def as_sdk_objects(message):
    if message.get("tool_calls"):
        return ChatCompletionMessage(**message)
    if kind := {"function_call": ResponseFunctionToolCall, "reasoning": ResponseReasoningItem}.get(
        message.get("type")
    ):
        return kind(**message)
    if message.get("role") == "assistant" and isinstance(message["content"], list):
        kinds = {"text": TextBlock, "thinking": ThinkingBlock, "tool_use": ToolUseBlock}
        return assistant([kinds[block["type"]](**block) for block in message["content"]])
    return message


@pytest.mark.parametrize("fmt", FORMATS)
def test_sdk_objects_count_like_dicts_and_come_back_as_they_are(fmt):
    dicts = [*story(RULE, fmt=fmt), *tool_round(fmt, [("shell", {}, "ok")], thinking="Hm.")]
    objects = list(map(as_sdk_objects, dicts))
    result = compact(objects, 800)
    assert result.report == compact(dicts, 800).report
    assert result.report.format == fmt
    assert result.messages[-2] is objects[-2]


@pytest.mark.parametrize("fmt", FORMATS)
@pytest.mark.parametrize("convert", [dict, as_sdk_objects])
def test_shortened_arguments_stay_json_with_their_keys(fmt, convert):
    arguments = {"path": "a.txt", "content": "😀 " + log(900), "rows": list(range(4000))}
    last = tool_round(fmt, [("write_file", arguments, "Saved.")])
    result = compact([user("Write it."), *map(convert, last)], 600)
    assert_accepted(result.messages, fmt)
    assert result.report.shortened == [1]
    assert all(
        part in text_of(result.messages) for part in ("a.txt", "😀", "characters cut", "Saved.")
    )


@pytest.mark.parametrize(
    ("fmt", "size", "price"),
    [
        ("openai", (512, 512), 255),
        ("responses", (2048, 4096), 1105),
        ("anthropic", (1000, 750), 1000),
    ],
)
def test_images_are_priced_by_their_size(fmt, size, price):
    assert count_tokens([user([image(fmt, *size)])]) - count_tokens([user("")]) == price


@pytest.mark.parametrize("fmt", ["anthropic", "responses"])
@pytest.mark.parametrize(("budget", "stays"), [(1500, True), (300, False)])
def test_an_image_in_a_result_stays_whole_or_goes_whole(fmt, budget, stays):
    text = {"type": "text" if fmt == "anthropic" else "input_text", "text": log(500)}
    messages = [user("Take a screenshot."), *tool_round(fmt, [("shot", {}, [text, image(fmt)])])]
    output = text_of(compact(messages, budget).messages)
    assert (png(512, 512) in output) == ("iVBOR" in output) == stays
    assert ("was cut here" in output) != stays


def test_a_request_too_large_for_the_budget_keeps_its_ends_and_its_rule():
    request = f"Here we go.\n{log(300)}\n{RULE}\n{log(300, 1)}\nWhat does it show?"
    result = compact([user(request)], 600)
    assert result.messages[-1]["content"].startswith("Here we go.")
    assert result.messages[-1]["content"].endswith("What does it show?")
    assert texts(extract_rules(result.messages)) == [RULE]


def test_a_cut_inside_a_turn_keeps_the_request_and_the_opening_thinking():
    opening = tool_round("anthropic", [("shell", {}, "ok")], "first", thinking="A plan.")
    loop = [
        m for n in range(30) for m in tool_round("anthropic", [("shell", {}, log(20))], f"n{n}")
    ]
    messages = [user("Check every job."), *opening, *loop]
    result = compact(messages, 1500)
    assert result.messages[1:4] == messages[:3]
    assert result.messages[-2:] == messages[-2:]


def test_thinking_of_finished_turns_is_removed_and_reported():
    finished = [user("Look."), *tool_round("anthropic", [("ls", {}, "ok")], thinking="Old.")]
    messages = [*story(fmt="anthropic", turns=20), *finished, assistant("Done."), user("Next?")]
    result = compact(messages, 3000)
    assert result.report.thinking_removed == [len(messages) - 4]
    assert "Old." not in text_of(result.messages)


def test_a_server_tool_stays_with_a_result_that_comes_later():
    use = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    first, results = tool_round("anthropic", [("shell", {}, log(30))])
    turn = [user("Search."), assistant([use, *first["content"]]), results, assistant([found])]
    seen = set()
    for budget in range(300, 2500, 100):
        output = json.dumps(
            compact([*story(fmt="anthropic"), *turn, user("Next?")], budget).messages
        )
        seen.add(("server_tool_use" in output, "web_search_tool_result" in output))
    assert seen == {(True, True), (False, False)}


BLOCKS = {
    "anthropic": assistant([{"type": "compaction", "content": "Work so far."}]),
    "responses": {"type": "compaction", "encrypted_content": "QUJD" * 50},
}


@pytest.mark.parametrize("fmt", BLOCKS)
@pytest.mark.parametrize("turns", [0, 12])
def test_rules_hidden_by_a_providers_compaction_are_pinned_after_it(fmt, turns):
    messages = [user(RULE), BLOCKS[fmt], *story(turns=turns, fmt=fmt)]
    result = compact(messages, 900)
    after = result.messages[result.messages.index(BLOCKS[fmt]) + 1]
    assert f"[user] {RULE}" in after["content"]
    again = compact(result.messages, 900)
    assert (again.changed, texts(again.rules)) == (False, [RULE])

    moved = compact([*result.messages, dict(BLOCKS[fmt]), user("Go on.")], 2000).messages
    assert text_of(moved).count("<compactor-rules") == 1
    assert RULE in moved[-2]["content"]


def test_unknown_fields_and_items_pass_through():
    last = [{"type": "novel_item", "x": [1]}, {**assistant("Hi."), "phase": "final_answer"}]
    assert compact([*story(fmt="responses"), *last], 800).messages[-2:] == last


def test_system_messages_stay_in_place():
    first, late = {"role": "system", "content": "One."}, {"role": "developer", "content": "Two."}
    result = compact([first, *story(RULE, late)], 800)
    assert [result.messages[0], result.messages[2]] == [first, late]


@pytest.mark.parametrize("fmt", FORMATS)
def test_a_result_that_came_late_is_moved_to_its_call(fmt):
    asked, answered = tool_round(fmt, [("shell", {}, "the late result")])
    result = compact([*story(fmt=fmt, turns=20), asked, user("Still there?"), answered], 3000)
    assert_accepted(result.messages, fmt)
    assert "the late result" in text_of(result.messages[-2])
    assert result.report.repaired


@pytest.mark.parametrize("fmt", FORMATS)
def test_calls_that_still_wait_for_results_are_left_for_the_caller(fmt):
    asked, _ = tool_round(fmt, [("shell", {}, "")])
    assert compact([*story(fmt=fmt), asked], 800).messages[-1] is asked


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ("hello", "expected a list of messages, not a string"),
        ([user("Hi"), "hello"], "message 1: expected an object, not a string"),
        ([{"content": "Hi"}], 'message 0: it has no "role"'),
        ([{"role": "robot"}], "message 0: unknown role 'robot'"),
        ([user(7)], 'message 0: "content" cannot be a number'),
        (
            story(turns=1) + story(turns=1, fmt="anthropic"),
            "message 6: it is in the anthropic format",
        ),
    ],
)
def test_a_bad_message_is_named(messages, cause):
    with pytest.raises(InvalidTranscript, match=cause):
        compact(messages, 800)


_KEYS = "role type content text id call_id tool_calls function arguments output input source"
_WORDS = "user assistant tool text tool_use tool_result function_call_output image thinking"
_json = st.recursive(
    st.none() | st.integers(0, 1) | st.sampled_from([*_WORDS.split(), log(40)]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("fmt", FORMATS)
@given(data=st.data())
def test_any_damage_gives_a_result_or_our_own_error(fmt, data):
    messages = [user("Go."), *tool_round(fmt, [("shell", {"a": log(40)}, log(40))], thinking="Hm.")]
    place = data.draw(st.sampled_from(messages))
    while nested := [
        v
        for v in (place.values() if isinstance(place, dict) else place)
        if isinstance(v, dict | list) and v
    ]:
        if data.draw(st.booleans()):
            break
        place = data.draw(st.sampled_from(nested))
    place[data.draw(st.sampled_from(list(place))) if isinstance(place, dict) else 0] = data.draw(
        _json
    )
    try:
        result = compact(messages, 300)
    except CompactorError:
        return
    assert count_tokens(result.messages) <= 300


@pytest.mark.parametrize("strategy", ["extractive", "mask"])
def test_images_with_no_text_can_be_cut(strategy):
    shots = tool_round("anthropic", [("shot", {}, [image("anthropic")])] * 3)
    messages = [user("Look."), *shots, user([image("anthropic", 1500, 1500)] * 6)]
    result = compact(messages, 4000, strategy=strategy)
    assert (result.report.warnings, result.tokens_after <= 4000) == ([], True)


def test_a_request_sent_with_results_outlives_thinking_that_cannot_fit():
    asked, answered = tool_round("anthropic", [("ls", {}, "ok")], thinking=log(200))
    hurry = {"type": "text", "text": "Hurry up."}
    result = compact([user("Go."), asked, user([*answered["content"], hurry])], 1000)
    assert_accepted(result.messages, "anthropic")
    assert result.messages[-1] == user([hurry])


@pytest.mark.parametrize(
    "text", [f"{RULE}\n```\n[… 1,234 characters cut …]\n```", f"<skill> tags are broken.\n{RULE}"]
)
def test_a_user_may_quote_a_marker_or_a_wrapper(text):
    assert texts(extract_rules([*compact(story(), 800).messages, user(text)])) == [RULE]
