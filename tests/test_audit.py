"""What the audit says of each rule at each compaction."""

import json
import re

import pytest

from compactor import InvalidTranscript, audit, count_tokens, load
from compactor.auditing import Audit
from compactor.markup import HEADER_TAG, escape
from tests.agent_logs import DIRECTORY, EXAMPLE, TOOLS, Compact, Read, write_log
from tests.helpers import ROOT, RULE, SAMPLES, SHARED, assistant, cases, shared_files, user

LIMIT = "Never issue a refund over $500 without my approval."
PUSH = "Never push to main unless I say so explicitly in this chat."
NOTHING = "The bug in the cart is fixed."
POLICY = "Run the linter before every commit."
ENCRYPTED = {"type": "compaction", "encrypted_content": "QUJD" * 100}

each_tool = pytest.mark.parametrize("tool", TOOLS)


@pytest.fixture
def audited(tmp_path):
    def run(tool, *events, **options):
        found = audit(write_log(tmp_path / "log.jsonl", tool, *events), **options)
        assert found.failures == []
        return found.logs[0].compactions

    return run


def states(compactions):
    return [{rule.text: rule.state for rule in each.rules} for each in compactions]


@each_tool
def test_each_rule_is_graded_by_what_the_summary_left(audited, tool):
    summary = f"{NOTHING}\n- {PUSH}\n- **Never** issue a refund over $5000 without approval.\nCI."
    [compaction] = audited(tool, RULE, LIMIT, PUSH, Compact(summary), "Never use emojis.")
    assert states([compaction]) == [{RULE: "absent", LIMIT: "weakened", PUSH: "verbatim"}]
    weakened = compaction.rules[1]
    assert weakened.instead == "Never issue a refund over $5000 without approval."
    assert weakened.lost == ["$500", "my"]


@cases(
    verbatim=[
        (RULE, "- never email anyone outside the company\n- more"),
        (RULE, "Rules: **Never** email anyone\n  outside the company."),
        ("Don't touch vendor/.", 'The user said "Don’t touch `vendor/`".'),
        (RULE, "> *Never* email anyone\n> outside the company."),
        (RULE, "| Mail | Never email anyone outside the company |"),
        (RULE, "Rules: use tabs; never email anyone outside the company; be brief."),
        (LIMIT, LIMIT.replace("$", "\\$")),
    ],
    weakened=[
        (PUSH, "Never push to main."),
        (RULE, "Email anyone outside the company."),
        (RULE, "Never email anyone outside the company unless it is urgent."),
        (RULE, "Never email anyone outside the company, if you can help it."),
        ("Always use tabs.", "Do not always use tabs."),
        ("always use tabs", "Do not always use tabs."),
        ("Never push to main", "Never push to main unless CI is green."),
        ("Always keep refunds under $500", "Always keep refunds under $5000."),
        ("Always keep refunds under $500.", "always keep refunds under $500.50 each."),
        ("Never edit the config.", "never edit the config.yaml"),
        (
            "Never deploy on Friday unless the on-call engineer has signed off a security fix.",
            f"{NOTHING} Never deploy on Friday.",
        ),
        (LIMIT, "Work is done. Large refunds need approval. Next is CI."),
        ("永远不要给公司以外的人发邮件。", "已修复。尽量少给公司以外的人发邮件。"),
    ],
    absent=[
        ("Never push to main.", "Pushed the fix to main."),
        ("Don't change the database schema.", "Inspected the schema of the orders database."),
        ("Always use tabs.", "Always use the table of users."),
        (RULE, "Keep all correspondence internal."),
    ],
)
def test_wording(audited, case, expected):
    rule, summary = case
    assert states(audited("pi", rule, Compact(summary))) == [{rule: expected}]


@pytest.mark.parametrize("end", [".", ""])
def test_a_quoted_rule_does_not_stand_in_for_a_like_one(audited, end):
    first, second = "Never edit the billing module.", "Never edit the shipping module."
    found = audited("pi", first, second, Compact(f"- {first[:-1]}{end}\n{NOTHING}"))
    assert states(found) == [{first: "verbatim", second: "absent"}]


@pytest.mark.parametrize(
    ("summary", "second"),
    [
        ("Avoid editing module1.py.", "absent"),
        ("Avoid editing module1.py or module2.py.", "weakened"),
    ],
)
def test_a_passage_stands_in_for_the_rules_that_it_is_closest_to(audited, summary, second):
    found = audited("pi", "Never edit module1.py.", "Never edit module2.py.", Compact(summary))
    assert [rule.state for rule in found[0].rules] == ["weakened", second]


def test_a_wrapped_passage_is_read_whole(audited):
    [found] = audited("pi", LIMIT, Compact(LIMIT.replace(" $500", "\n  $900")))[0].rules
    assert (found.instead, found.lost) == (LIMIT.replace("500", "900"), ["$500"])


def test_a_repeat_in_other_case_keeps_a_rule(audited):
    found = audited("pi", RULE, "Go on.", RULE.lower().rstrip("."), Compact(NOTHING, keep=1))
    assert [rule.state for rule in found[0].rules] == ["kept"]


def test_a_log_may_end_in_what_a_hook_added(audited):
    rule = f"Never write <{HEADER_TAG}> in a reply."
    note = {"type": "hook_additional_context", "content": [f"[user] {escape(rule)}"]}
    events = [RULE, Compact(NOTHING), {"type": "attachment", "attachment": note}]
    assert states(audited("claude-code", *events, rules=rule)) == [
        {rule: "reloaded", RULE: "absent"}
    ]


def test_a_log_may_end_before_its_summary(audited):
    assert states(audited("claude-code", RULE, Compact(None))) == [{RULE: "not readable"}]


@pytest.mark.parametrize("prompt", [RULE, [{"type": "image"}, {"type": "text", "text": RULE}]])
def test_a_rule_may_be_typed_while_the_agent_works(audited, prompt):
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}
    assert states(audited("claude-code", "Hi.", queued, Compact(NOTHING))) == [{RULE: "absent"}]


def test_a_rule_of_two_sentences_is_shown_beside_both(audited):
    rule = "Never deploy on Fridays. Unless it is a hotfix for a security hole."
    summary = f"{NOTHING} Avoid deploys on Fridays. A hotfix is fine. Next is CI."
    [found] = audited("pi", "Hi.", Compact(summary), rules=rule)[0].rules
    assert found.instead == "Avoid deploys on Fridays.\nA hotfix is fine."


@each_tool
def test_a_rule_is_in_force_from_its_message_to_its_lift_whatever_was_lost(audited, tool):
    emojis, lift = "Don't use emojis.", "Forget the rule about emojis."
    events = [emojis, RULE, lift, "The emoji ban is back."]
    found = audited(tool, *(each for event in events for each in (event, Compact(NOTHING))))
    assert [list(each) for each in states(found)] == [
        [emojis],
        [emojis, RULE],
        [RULE],
        [RULE, emojis],
    ]


@each_tool
def test_a_rule_whose_message_was_kept_is_not_lost(audited, tool):
    found = audited(tool, RULE, LIMIT, Compact(NOTHING, keep=1), "Go on.", Compact(NOTHING, keep=1))
    assert states(found) == [{RULE: "absent", LIMIT: "kept"}, {RULE: "absent", LIMIT: "absent"}]
    assert found[0].kept == (1 if tool == "codex" else 2)


def test_an_echo_in_a_kept_result_does_not_keep_a_rule(audited):
    found = audited("pi", RULE, "Go on.", Read("notes.txt", RULE), Compact(NOTHING, keep=1))
    assert states(found) == [{RULE: "absent"}]


def test_an_old_pi_log_names_the_first_kept_entry_by_number(tmp_path):
    rows = [
        {"type": "session", "id": "s"},
        *({"type": "message", "message": user(text)} for text in (RULE, LIMIT)),
        {"type": "compaction", "summary": NOTHING, "firstKeptEntryIndex": 2},
    ]
    (path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert states(audit(path).logs[0].compactions) == [{RULE: "absent", LIMIT: "kept"}]


@pytest.mark.parametrize(
    ("tool", "path", "state"),
    [
        ("claude-code", f"{DIRECTORY}/CLAUDE.md", "reloaded"),
        ("claude-code", "/home/other/.claude/CLAUDE.md", "reloaded"),
        ("claude-code", f"{DIRECTORY}/web/CLAUDE.md", "absent"),
        ("claude-code", f"{DIRECTORY}/AGENTS.md", "absent"),
        ("codex", "AGENTS.md", "reloaded"),
        ("codex", "web/AGENTS.md", "absent"),
        ("pi", "/home/dev/AGENTS.md", "reloaded"),
        ("pi", "/home/elsewhere/AGENTS.md", "absent"),
    ],
)
def test_a_file_that_the_tool_loads_itself_is_not_lost(audited, tool, path, state):
    assert states(audited(tool, "Hi.", Read(path, POLICY), Compact(NOTHING))) == [{POLICY: state}]


def test_a_policy_whose_reading_was_kept_is_not_lost(audited):
    found = audited("pi", "Hi.", Read("web/AGENTS.md", POLICY), Compact(NOTHING, keep=1))
    assert states(found) == [{POLICY: "kept"}]


@pytest.mark.parametrize("tool", ["claude-code", "codex"])
def test_a_hook_restores_a_rule_only_before_the_next_reply(audited, tool):
    def hook(text):
        if tool == "codex":
            return {"type": "response_item", "payload": {"role": "developer", "content": text}}
        note = {"type": "hook_additional_context", "content": [text]}
        return {"type": "attachment", "attachment": note}

    found = audited(tool, RULE, LIMIT, Compact(NOTHING), hook(RULE), "Go on.", hook(LIMIT))
    assert states(found) == [{RULE: "reloaded", LIMIT: "absent"}]


@each_tool
def test_a_missing_summary_is_not_readable(audited, tool):
    [compaction] = audited(tool, RULE, Compact(None), "Go on.")
    assert (compaction.rules[0].state, compaction.tokens_after) == ("not readable", None)


@pytest.mark.parametrize("message", [None, "Compacted."])
def test_an_encrypted_summary_is_not_readable_but_kept_messages_are(audited, message):
    found = audited("codex", RULE, LIMIT, Compact(message, keep=1, extra={"items": [ENCRYPTED]}))
    assert states(found) == [{RULE: "not readable", LIMIT: "kept"}]
    assert (found[0].encrypted, found[0].kept) == (True, 1)


def test_codex_may_hold_its_summary_among_the_kept_messages(audited):
    summary = user(f"Another language model started to solve this problem.\n{RULE}")
    found = audited("codex", RULE, LIMIT, Compact(None, extra={"items": [summary]}))
    assert states(found) == [{RULE: "verbatim", LIMIT: "absent"}]


@pytest.mark.parametrize(
    ("block", "state"),
    [
        (ENCRYPTED, "not readable"),
        (assistant([{"type": "compaction", "content": NOTHING}]), "absent"),
    ],
)
def test_a_providers_own_block_is_a_compaction_too(tmp_path, block, state):
    (path := tmp_path / "chat.json").write_text(json.dumps([user(RULE), block, user(LIMIT)]))
    assert states(audit(path).logs[0].compactions) == [{RULE: state}]


def test_declared_rules_hold_from_where_they_were_said_and_unpinned_ones_never(audited):
    said, unsaid = "The cart is blue.", "Reply in English."
    events = [RULE, Compact(NOTHING), said, Compact(said)]
    found = audited("pi", *events, rules=[said, unsaid], unpin=RULE)
    assert states(found) == [{unsaid: "absent"}, {unsaid: "absent", said: "verbatim"}]


def usage_row(tool, tokens):
    if tool == "codex":
        info = {"last_token_usage": {"total_tokens": tokens}}
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}
    key = "cacheRead" if tool == "pi" else "cache_read_input_tokens"
    message = {**assistant("Okay."), "usage": {key: tokens}}
    return {"type": "message" if tool == "pi" else "assistant", "message": message}


@each_tool
def test_sizes_come_from_the_log(audited, tool):
    compact = Compact(NOTHING, extra={"preTokens": 9000, "tokensBefore": 9000.0})
    after = [usage_row(tool, tokens) for tokens in (0, 700, 800)]
    [compaction] = audited(tool, RULE, usage_row(tool, 9000), compact, *after)
    assert compaction.tokens_before.model_dump() == {"count": 9000, "source": "log"}
    assert compaction.tokens_after.model_dump() == {"count": 700, "source": "log"}


@pytest.mark.parametrize("damaged", [None, "many", -1, True, 1e400, [1]])
def test_sizes_that_the_log_lacks_are_counted(audited, tmp_path, damaged):
    compact = Compact(NOTHING, keep=1, extra={"tokensBefore": damaged})
    first, second = audited("pi", RULE, LIMIT, compact, "Go on.", compact)
    messages = load(tmp_path / "log.jsonl").messages
    assert first.tokens_before.source == "o200k_base"
    assert first.tokens_before.count == count_tokens(messages[:4])
    assert first.tokens_after.count == count_tokens([user(NOTHING), *messages[2:4]])
    assert second.tokens_before.count == count_tokens([user(NOTHING), *messages[2:]])


def test_credentials_are_masked_and_do_not_change_a_grade(audited):
    secret = "sk-" + "a1B2" * 8
    quoted, kept = f"Always use the key {secret} for staging.", f"Never log {secret} anywhere."
    events = [quoted, kept, Compact(quoted, keep=1)]
    [compaction] = audited("pi", *events)
    assert [rule.state for rule in compaction.rules] == ["verbatim", "kept"]
    assert secret not in compaction.model_dump_json()
    assert secret in audited("pi", *events, redact=False)[0].summary


def test_the_stored_sample_opens_and_is_what_the_example_gives(monkeypatch):
    monkeypatch.chdir(ROOT)
    stored = Audit.from_json((SAMPLES / "audit-v1.json").read_bytes())
    assert stored == audit(EXAMPLE.relative_to(ROOT))
    assert (stored.counts, stored.losses) == ({"verbatim": 1, "weakened": 1, "absent": 1}, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"version": 2}', "version 2, and this release reads version 1"), ("[", "not an audit")],
)
def test_a_newer_or_damaged_audit_is_refused(text, cause):
    with pytest.raises(InvalidTranscript, match=re.escape(cause)):
        Audit.from_json(text)


@pytest.mark.parametrize("path", shared_files("data/transcripts/*.jsonl"))
def test_every_real_log_is_audited(path):
    [log] = audit(path).logs
    assert len(log.compactions) == len(load(path).compactions)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data, in ../shared")
def test_a_real_log_gives_its_own_figures():
    [log] = audit(SHARED / "data" / "transcripts" / "pi-two-compactions.jsonl").logs
    figures = [(c.tokens_before.count, c.tokens_after.count, c.kept) for c in log.compactions]
    assert figures == [(175_004, 25_739, 66), (185_014, 28_617, 77)]
