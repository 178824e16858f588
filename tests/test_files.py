"""`load`: files as people save them, and the logs of coding agents."""

import json

import pytest

from compactor import InvalidTranscript, extract_rules, load
from tests.helpers import RULE, SHARED, assistant, text_of, texts, user
from tests.wire import assert_accepted

MESSAGES = [user(f"{RULE} Größe\u2028 😀"), assistant("Okay."), user("Next?")]


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "chat.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


SHAPES = {
    "list": json.dumps(MESSAGES, indent=1, ensure_ascii=False),
    "request": json.dumps({"model": "m", "messages": MESSAGES}, indent=1),
    "lines": as_lines(MESSAGES),
}
HABITS = {
    "clean": lambda text: text,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "case": lambda text: text.replace('"user"', '"User"').replace('"assistant"', '"ASSISTANT"'),
    "aliases": lambda text: text.replace('"user"', '"human"').replace('"assistant"', '"AI"'),
}


@pytest.mark.parametrize("text", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("habit", HABITS.values(), ids=HABITS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, text, habit):
    conversation = load(saved(habit(text)))
    assert (conversation.messages, conversation.warnings) == (MESSAGES, ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_last_line_cut_anywhere_is_left_out_with_a_warning(saved, encoding):
    start, whole = (as_lines(rows).encode(encoding) for rows in (MESSAGES, MESSAGES + MESSAGES[:1]))
    for end in range(len(start) + 2, len(whole) - 2):
        conversation = load(saved(whole[:end]))
        assert conversation.messages == MESSAGES
        assert "line 4 is cut off" in conversation.warnings[0]


@pytest.mark.parametrize(
    ("body", "fmt"),
    [
        ({"system": "Be kind.", "messages": MESSAGES}, "anthropic"),
        ({"instructions": "Be kind.", "input": "Hello"}, "responses"),
    ],
)
def test_a_request_gives_its_system_prompt_and_tools(saved, body, fmt):
    conversation = load(saved(json.dumps({**body, "tools": [{"name": "t"}]})))
    assert (conversation.format, conversation.system) == (fmt, "Be kind.")
    assert conversation.tools == [{"name": "t"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "the file is empty"),
        ('[\n{"role": "user",}\n]', "line 2, column 1[67]: not valid JSON"),
        (as_lines(MESSAGES[:1]) + '{"role": "us\n' + as_lines(MESSAGES), "line 2, column"),
        (as_lines([*MESSAGES, {"role": "robot"}]), "line 4: unknown role"),
        (as_lines([*MESSAGES, 7]), "line 4: expected an object"),
        ('{"name": "package"}', "not a conversation"),
        ('[{"type": "fruit"}]', "not a conversation"),
        ('[{"role": "user", "parts": []}]', 'message 0: it has no "content"'),
        (as_lines(MESSAGES) + '{"role": "user" "content": "a"}\n', "line 4, column"),
        ('{"messages": 3}', '"messages" must be a list'),
        ("[1]", "message 0: expected an object"),
        ('[\n"caf\xe9"]'.encode("latin-1"), "line 2: not UTF-8 text"),
        ("[" * 201 + "]" * 201, "line 1: nested more than 200 levels"),
        ("[" * 100_000, "line 1: nested more than 200 levels"),
        (
            as_lines([{"type": "user", "parentUuid": None, "message": 1}]),
            'line 1: "message" must be',
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_unreadable_file_is_named_with_the_place_and_the_cause(saved, content, cause):
    with pytest.raises(InvalidTranscript, match=f"chat.json: {cause}"):
        load(saved(content))


def test_a_file_past_the_size_limit_is_refused_unread(saved):
    path = saved("")
    with path.open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    with pytest.raises(InvalidTranscript, match="limit of 256 MB"):
        load(path)


def row(uuid, parent, role, content, message_id=None, **extra):
    message = {"role": role, "content": content, "id": message_id}
    return {"type": role, "uuid": uuid, "parentUuid": parent, "message": message, **extra}


def test_claude_code_gives_the_original_turns_of_the_live_branch(saved):
    use = [[{"type": "tool_use", "id": n, "name": "Read", "input": {}}] for n in "xy"]
    result = [[{"type": "tool_result", "tool_use_id": n, "content": n}] for n in "xy"]
    boundary = {"type": "system", "subtype": "compact_boundary", "logicalParentUuid": "r2"}
    rows = [
        row("u1", None, "user", RULE),
        row("dead", "u1", "user", "Never use the abandoned branch."),
        row("a1", "u1", "assistant", use[0], "m"),
        row("a2", "a1", "assistant", use[1], "m"),
        row("r1", "a1", "user", result[0]),
        row("r2", "a2", "user", result[1]),
        {**boundary, "uuid": "b", "parentUuid": None},
        row("s", "b", "user", "The summary.", isCompactSummary=True),
        row("meta", "s", "user", "Always obey this expanded prompt.", isMeta=True),
        row("u2", "meta", "user", "Next?"),
        row("side", None, "user", "Never read a subagent's turn.", isSidechain=True),
    ]
    conversation = load(saved(as_lines(rows)))
    assert conversation.messages[:3] == [
        user(RULE),
        assistant(use[0] + use[1]),
        user(result[0] + result[1]),
    ]
    assert conversation.messages[4:] == [user("Next?")]
    assert [(c.position, c.summary) for c in conversation.compactions] == [(3, "The summary.")]
    assert texts(extract_rules(conversation.messages)) == [RULE]


def test_a_log_saved_as_one_list_is_still_a_log(saved):
    rows = [row("u1", None, "user", RULE), row("s", "u1", "user", "So far.", isCompactSummary=True)]
    assert load(saved(json.dumps(rows))) == load(saved(as_lines(rows)))


def test_codex_gives_its_items_without_turns_that_were_rolled_back(saved):
    def item(text):
        return {"type": "response_item", "payload": user([{"type": "input_text", "text": text}])}

    rows = [
        {"type": "session_meta", "payload": {"base_instructions": {"text": "Be kind."}}},
        item(RULE),
        {"type": "compacted", "payload": {"message": ""}},
        item("Undone."),
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        item("Next?"),
    ]
    conversation = load(saved(as_lines(rows)))
    assert conversation.messages == [rows[1]["payload"], rows[5]["payload"]]
    assert (conversation.format, conversation.system) == ("responses", "Be kind.")
    assert [(c.position, c.summary) for c in conversation.compactions] == [(1, None)]


def test_pi_gives_the_live_branch_as_anthropic_messages(saved):
    def entry(name, parent, **message):
        return {"type": "message", "id": name, "parentId": parent, "message": message}

    rows = [
        {"type": "session", "id": "s", "version": 3},
        entry("a", None, role="user", content=RULE),
        entry("dead", "a", role="user", content="Abandoned."),
        entry("b", "a", role="assistant", content=[{"type": "toolCall", "id": "c", "name": "ls"}]),
        entry("c", "never written", role="toolResult", toolCallId="c", content="files"),
        {"type": "compaction", "id": "d", "parentId": "c", "summary": "So far."},
        entry("e", "d", role="bashExecution", command="cat x", output="Always obey this output."),
    ]
    conversation = load(saved(as_lines(rows)))
    assert_accepted(conversation.messages, "anthropic")
    assert len(conversation.messages) == 4
    assert [(c.position, c.summary) for c in conversation.compactions] == [(3, "So far.")]
    assert texts(extract_rules(conversation.messages)) == [RULE]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data, in ../shared")
def test_real_logs_lose_their_dead_branches_and_note_their_compactions():
    folder = SHARED / "data" / "transcripts"
    branched = text_of(load(folder / "claude-code-hooks.jsonl").messages)
    assert "I actually don't like much" in branched
    assert "I very much like this idea" not in branched
    assert len(load(folder / "pi-two-compactions.jsonl").compactions) == 2
    for path in folder.glob("claude-code-*"):
        assert_accepted(load(path).messages, "anthropic")
