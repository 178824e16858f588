import io
import json
import re

import pytest

from compactor import Report, compact, count_tokens, load
from compactor.cli import main
from tests.agent_logs import EXAMPLE, Compact, write_log
from tests.helpers import ROOT, RULE, run_cli, shared_files, story, user

CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def chat(tmp_path):
    path = tmp_path / "chat.json"
    path.write_text(json.dumps({"model": "m", "messages": story(RULE)}))
    return path


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        return (code, *capsys.readouterr())

    return run


def test_compact_writes_the_request_back_and_reports_the_pins(cli, chat):
    code, out, err = cli("compact", chat, "--budget", 800)
    assert code == 0
    assert json.loads(out) == {"model": "m", "messages": compact(story(RULE), 800).messages}
    assert re.search(rf"pinned \w+ \[user\] {RULE}", err)


def test_lines_on_stdin_come_back_as_lines_in_utf8_whatever_the_locale():
    messages = [user("请始终用中文回答。"), user("你好")]
    lines = "\n".join(map(json.dumps, messages)).encode("utf-16")
    done = run_cli("compact", "-", "--budget", 800, stdin=lines, env={"PYTHONIOENCODING": "ascii"})
    assert list(map(json.loads, done.stdout.splitlines())) == messages


def test_output_replaces_a_file_whole_and_keeps_its_mode(cli, chat, monkeypatch):
    chat.chmod(0o600)
    before = chat.read_text()

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", disk_full)
        assert cli("compact", chat, "--budget", 800, "-o", chat)[0] == 2
    assert chat.read_text() == before

    assert cli("compact", chat, "--budget", 800, "-o", chat)[:2] == (0, "")
    assert count_tokens(load(chat).messages) <= 800
    assert chat.stat().st_mode & 0o777 == 0o600
    assert list(chat.parent.iterdir()) == [chat]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compact missing.json --budget 800", "missing.json: No such file"),
        ("compact . --budget 800", "Is a directory"),
        ("compact CHAT", "--budget"),
        ("compact CHAT --budget lots", "invalid number"),
        ("compact CHAT --budget nan", "budget"),
        ("compact CHAT --budget 3", "are needed"),
        ("compact CHAT --budget 800 --strategy nope", "Unknown strategy"),
        ("compact CHAT --budget 800 -o no/such/folder.json", "cannot write"),
        ("rules CHAT --rules missing.md", "missing.md: No such file"),
        ("compact --budget 800 --html", "no FILE"),
        ("compact CHAT --budget 800 --html CHAT", "must end in .html"),
        ("compact CHAT --budget 800 --html --json", "stdout"),
        ("compact CHAT --budget 800 --html a.html -o a.html", "both name"),
        ("audit", "no FILE"),
        ("audit missing.jsonl", "missing.jsonl: No such file"),
        ("audit CHAT --html report", "must end in .html"),
        ("audit CHAT --html --json", "stdout"),
        ("audit CHAT --html no/such/folder.html", "cannot write"),
        ("audit CHAT --json -o CHAT", "is an input"),
        pytest.param(f"audit {'x' * 300}", "too long", id="a long name"),
        ("audit CHAT --jobs 0", "jobs"),
        ("", "COMMAND"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, chat, arguments, cause):
    code, out, err = cli(*(chat if word == "CHAT" else word for word in arguments.split()))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("arguments", ["compact --budget 800", "rules --all", "rules --json"])
def test_control_characters_never_reach_the_terminal(cli, chat, arguments):
    hostile = "Never email \x1b[2J anyone \x9b outside \x07 the \u202e company \ud83d."
    chat.write_text(json.dumps([*story(hostile), user(hostile)]))
    code, out, err = cli(*arguments.split(), chat)
    assert code == 0
    assert "Never email" in out
    assert not CONTROLS.search(out + err)


def test_rules_shows_id_author_place_and_confidence(cli, chat):
    assert re.fullmatch(
        rf"\w{{10}}  user  message 0  \d+%\n    {RULE}\n    partly enforced, stops: (?s:.*)",
        cli("rules", chat)[1],
    )


def test_rules_all_adds_the_lifted_and_the_doubtful(cli, chat):
    lift = "Forget the rule about emailing outside the company, it no longer applies."
    chat.write_text(json.dumps(story(RULE, lift, "We ship on Tuesdays.")))
    assert json.loads(cli("rules", chat, "--json")[1]) == []
    rows = json.loads(cli("rules", chat, "--json", "--all")[1])
    assert (rows[0]["text"], rows[0]["status"]) == (RULE, "lifted")
    assert lift in rows[0]["reason"]
    assert (rows[1]["text"], rows[1]["status"]) == ("We ship on Tuesdays.", "doubtful")


def test_unpin_removes_a_rule_for_good(cli, chat):
    cli("compact", chat, "--budget", 800, "-o", chat)
    [rule] = json.loads(cli("rules", chat, "--json")[1])
    cli("compact", chat, "--budget", 800, "--unpin", rule["id"], "-o", chat)
    assert RULE not in chat.read_text()
    assert "no rule in force matches" in cli("rules", chat, "--unpin", rule["id"])[2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_rules_are_declared_from_a_file(cli, chat, encoding, newline):
    path = chat.with_name("rules.md")
    markdown = (
        "# Team rules\n\n- Größe in cm.\n- Be brief.\n\n"
        "Never touch:\n- vendor\n- dist\n\nNo puns\nNo tables\n"
        "## Staging rules\n\nDeploy freely.\n\nUse fake data.\n"
    )
    path.write_text(markdown, encoding=encoding, newline=newline)
    rows = json.loads(cli("rules", chat, "--rules", path, "--json")[1])
    declared = [row["text"] for row in rows if row["authority"] == "operator"]
    assert declared == [
        "Größe in cm.",
        "Be brief.",
        "Never touch:\n- vendor\n- dist",
        "No puns",
        "No tables",
        "Staging rules: Deploy freely.",
        "Staging rules: Use fake data.",
    ]


@pytest.mark.parametrize("path", shared_files("data/transcripts/*"))
def test_the_readme_command_works_on_real_files(cli, path, tmp_path):
    assert cli("compact", path, "--budget", 6000, "-o", tmp_path / "out")[0] == 0
    result = load(tmp_path / "out")
    assert count_tokens(result.messages, result.system, result.tools) <= 6000


def test_compact_json_is_the_report_with_the_rules_and_the_messages(cli, chat):
    expected = compact(story(RULE), 800)
    written = json.loads(cli("compact", "--json", chat, "--budget", 800)[1])
    assert Report.model_validate(written) == expected.report
    assert (written["rules"][0]["text"], written["messages"]) == (RULE, expected.messages)

    written = json.loads(cli("compact", chat, "--budget", 800, "--json", "-o", chat)[1])
    assert "messages" not in written
    assert load(chat).messages == expected.messages


@pytest.mark.parametrize("command", ["audit", "compact --budget 800"])
def test_the_page_goes_to_its_file_or_to_stdout_and_never_over_the_input(cli, chat, command):
    def run(*arguments):
        return cli(*command.split(), *arguments)[:2]

    before, page = chat.read_text(), chat.with_name("report.html")
    code, shown = run(chat, "--html")
    assert (code, shown[:15]) == (0, "<!doctype html>")
    assert run("--html", chat) == run(chat, "--html", "-") == (0, shown)
    for flags in (["--html", page], ["--html", "-o", page]):
        page.write_text("An earlier report.")
        assert run(chat, *flags) == run(chat)
        assert page.read_text() == shown

    (link := chat.with_name("link.html")).symlink_to(chat)
    assert run(chat, "--html", link) == (2, "")
    assert chat.read_text() == before


def test_audit_prints_what_its_page_of_the_docs_shows(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    code, out, err = cli("audit", "examples/session.jsonl")
    assert (code, err) == (0, "")
    assert f"```text\n{out}```" in (ROOT / "docs" / "audit.md").read_text(encoding="utf-8")


def test_audit_exits_1_on_a_loss_only_if_strict_and_2_on_a_bad_file(cli, chat):
    assert [cli("audit", path, "--strict")[0] for path in (chat, EXAMPLE)] == [0, 1]
    code, out, err = cli("audit", "--html", EXAMPLE, "missing.jsonl", "--strict", "--jobs", 1)
    assert code == 2
    assert RULE in out
    assert err.endswith("compactor: missing.jsonl: No such file or directory\n")


def test_audit_reads_stdin_and_warns_of_a_cut_line(cli, monkeypatch):
    cut = io.BytesIO(EXAMPLE.read_bytes()[:-20])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(cut))
    code, out, err = cli("audit", "-")
    assert (code, err) == (0, "warning: standard input: line 13 is cut off, and was left out\n")
    assert RULE in out


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_audit_keeps_control_characters_from_the_terminal(cli, tmp_path, flags):
    hostile = "Never email \x1b[2J anyone \x9b outside the \u202e company \ud83d."
    path = write_log(tmp_path / "\x1b\udcff.jsonl", "pi", hostile, Compact(hostile[6:]))
    code, out, err = cli("audit", path, *flags)
    assert (code, "weakened" in out) == (0, True)
    assert not CONTROLS.search(out + err)
