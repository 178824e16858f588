import json
import re
import shlex
import sys

import pytest

from compactor.cli import main
from tests.helpers import ROOT, SAMPLES
from tests.provider import Fails

SOURCE = """
print("imported")
def keeps(messages):
    print("called")
    return messages
async def forgets(messages):
    return "Work went on."
def paints(messages):
    return str(messages).replace("email", "\\x1b[31mmail\\u202e")
def breaks(messages):
    raise ValueError("\\x1b[2J")
"""


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "broken.py").write_text("def (")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(command):
        try:
            code = main(["fuzz", *shlex.split(command)])
        except SystemExit as stop:
            code = stop.code
        return (code, *capsys.readouterr())

    yield run
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("name", ["mine:keeps", "mine.py:keeps", "./mine.py:keeps"])
def test_no_loss_exits_0_with_only_the_report_on_stdout(cli, name):
    code, out, err = cli(f"{name} --examples 5 --json")
    assert (code, json.loads(out)["total"]["verbatim"]) == (0, 5)
    assert "5/5 cases" in err


def test_a_loss_is_saved_and_replayed(cli, tmp_path):
    code, out, _ = cli("mine:forgets --examples 5 --save found/cases")
    assert (code, "5 absent" in out) == (1, True)
    [path] = (tmp_path / "found" / "cases").iterdir()
    assert cli(f"mine:forgets --replay {path}")[:2] == (1, f"{path}: absent\n")
    code, out, _ = cli(f"mine:keeps --json --replay {path} {SAMPLES / 'case-v1.json'}")
    assert (code, [each["state"] for each in json.loads(out)["cases"]]) == (0, ["verbatim"] * 2)


def test_a_strategy_in_a_transcript_with_own_rules(cli):
    common = (
        "--transcript examples/refunds.json --rules examples/rules.md --position start --examples 2"
    )
    assert cli(f"--strategy fifo --defenses none {common}")[0] == 1
    assert cli(f"fifo --declare {common}")[0] == 0


def test_a_strategy_with_a_model(cli, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "open-sesame")
    model = f"pi --model openai:m --base-url {provider.base_url('openai')} --budget 1200 --rounds 1"
    code, out, err = cli(f"{model} --declare --max-calls 2 --json")
    assert (code, json.loads(out)["calls"], len(provider.requests)) == (0, 2, 2)
    assert "asking" not in err

    provider.answers = [Fails(400, "No credit for open-sesame.")]
    code, _, err = cli(f"{model} --examples 1 --max-calls 1")
    assert (code, "No credit for" in err, "open-sesame" in err) == (2, True, False)


def test_nothing_drives_the_terminal(cli):
    _, out, _ = cli("mine:paints --examples 3 --rule 'Never email \x1b[0m anyone at all outside.'")
    _, _, err = cli("mine:breaks")
    assert "\\x1b[0m" in out
    assert not re.search("[\x1b\u202e]", out + err)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "is required"),
        ("absent:f", "No module named 'absent'"),
        ("absent.py:f", "no such file"),
        ("mine.py", "expected module:function"),
        ("mine:absent", "has no 'absent'"),
        ("broken:f", "SyntaxError"),
        ("mine:breaks", "cannot be tested: it raised ValueError"),
        ("mine:keeps --rounds x", "--rounds"),
        ("mine:keeps --defenses none", "unless a strategy is tested"),
        ("mine:keeps --transcript mine.py", "not valid JSON"),
        ("mine:keeps --replay examples/refunds.json", "not a saved case"),
        ("mine:keeps --replay a.json --rounds 2", "does not go with"),
        ("mine:forgets --examples 1 --save mine.py", "cannot write"),
    ],
)
def test_bad_input_exits_2(cli, command, message):
    code, _, err = cli(command)
    assert code == 2
    assert message in err.splitlines()[-1]


def test_the_page_shows_what_its_first_command_prints(cli):
    page = (ROOT / "docs" / "fuzzing.md").read_text(encoding="utf-8")
    command, shown = re.search(r"\$ compactor fuzz (.*)\n([^`]*)", page).groups()
    code, out, _ = cli(command)
    assert code == 1
    assert [line for line in shown.splitlines() if line not in [*out.splitlines(), "…"]] == []
