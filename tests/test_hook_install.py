"""`compactor hook install`, on settings files in folders of the test's own."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from compactor.cli import main

SETTINGS = Path(".claude/settings.json")
THEIRS = {"type": "command", "command": "nice python -m compactor hook"}


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("COMPACTOR_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    SETTINGS.parent.mkdir()


def hook(action, *flags):
    return main(["hook", action, "--for", "claude-code", *flags])


def commands(path=SETTINGS):
    hooks = json.loads(path.read_bytes())["hooks"]
    return {e: [h["command"] for g in groups for h in g["hooks"]] for e, groups in hooks.items()}


@pytest.mark.parametrize(
    ("agent", "path", "verdict"),
    [("claude-code", SETTINGS, "ask"), ("codex", Path(".codex/hooks.json"), "deny")],
)
def test_the_command_works_with_no_path_and_odd_folders(
    tmp_path, monkeypatch, agent, path, verdict
):
    odd = tmp_path / "it's my $env"
    odd.symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(odd / "bin" / Path(sys.executable).name))
    Path("json.py").write_text("raise SystemExit(2)")
    assert main(["hook", "install", "--for", agent]) == 0

    def send(name, **fields):
        [command] = commands(path)[name]
        event = json.dumps({"hook_event_name": name, "session_id": "one", **fields})
        where = {"PATH": "/nowhere", "HOME": str(tmp_path / "home")}
        return subprocess.check_output(command, shell=True, input=event, text=True, env=where)

    assert send("UserPromptSubmit", prompt="Never push to main.") == ""
    assert "Never push to main." in send("SessionStart", source="compact")
    call = {"tool_name": "Bash", "tool_input": {"command": "git push origin main"}}
    assert f'"{verdict}"' in send("PreToolUse", **call)
    assert main(["hook", "uninstall"]) == 0
    assert json.loads(path.read_text()) == {}


@pytest.mark.parametrize("removal", [["uninstall"], ["install", "--uninstall"]])
@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        '{"z":1.50,"a":["x","\\u00e9"]}',
        '{\n\t"permissions": {"allow": ["Bash(ls)", "é"]},\n\n\t"env": {"hooks": "}"}\n}\n\n',
        '\ufeff{\r\n    "model": "m"\r\n}\r\n',
    ],
)
def test_other_settings_keep_every_byte(text, removal):
    SETTINGS.write_bytes(text.encode())
    assert hook("install") == 0
    once = SETTINGS.read_bytes()
    assert once.decode().startswith(text.rstrip()[:-1].rstrip())
    assert once.count(b"\r\n") == (once.count(b"\n") if "\r" in text else 0)
    assert [len(each) for each in commands().values()] == [1, 1, 1]

    assert hook("install") == 0
    assert SETTINGS.read_bytes() == once
    assert hook(*removal) == 0
    assert SETTINGS.read_bytes() == text.encode()


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_other_hooks_keep_their_place(indent):
    hooks = {"Stop": [], "PreToolUse": [{"matcher": "Bash", "hooks": [THEIRS]}]}
    text = json.dumps({"z": 1, "hooks": hooks, "a": 2}, indent=indent)
    SETTINGS.write_text(text)
    hook("install")
    settings = json.loads(SETTINGS.read_text())
    assert SETTINGS.read_text() == json.dumps(settings, indent=indent)
    assert (list(settings), list(settings["hooks"])[:2]) == (["z", "hooks", "a"], list(hooks))
    assert settings["hooks"]["PreToolUse"][:-1] == hooks["PreToolUse"]
    hook("uninstall")
    assert SETTINGS.read_text() == text


@pytest.mark.parametrize(
    "old",
    [
        "compactor hook",
        "'/old env/bin/compactor' hook",
        "/old/python -m compactor hook",
        "/usr/bin/env 'PYTHONPATH=/a b' '/c d/python' -P -m compactor hook --for codex",
    ],
)
def test_an_older_entry_is_updated_in_place(old):
    group = {"hooks": [{"type": "command", "command": old, "timeout": 5}, THEIRS]}
    SETTINGS.write_text(json.dumps({"hooks": {"PreToolUse": [group]}, "a": 2}))
    hook("install")
    assert commands()["PreToolUse"] == [*commands()["SessionStart"], THEIRS["command"]]
    assert '"timeout": 5' in SETTINGS.read_text()
    hook("uninstall")
    assert commands() == {"PreToolUse": [THEIRS["command"]]}


@pytest.mark.parametrize(
    ("agent", "event"), [("claude-code", "PostToolUseFailure"), ("codex", "PostToolUse")]
)
def test_an_undocumented_event_is_registered_only_on_request(agent, event):
    install = ["hook", "install", "--for", agent, "--settings", str(SETTINGS)]
    documented = ["SessionStart", "UserPromptSubmit", "PreToolUse"]
    for flags, events in [([], documented), (["--track-failures"], [*documented, event])] * 2:
        assert main([*install, *flags]) == 0
        assert list(commands()) == events
    assert main([*install, "--uninstall"]) == 0
    assert json.loads(SETTINGS.read_text()) == {}


def test_a_link_and_a_mode_survive():
    target = Path("dotfile.json")
    target.write_text("{}")
    target.chmod(0o640)
    SETTINGS.symlink_to(target.absolute())
    hook("install")
    assert SETTINGS.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640
    assert "PreToolUse" in commands(target)


@pytest.mark.parametrize("data", [b"", b" \n", '{"a": "é"}'.encode("utf-16"), b'{"hooks": null}'])
def test_files_as_people_save_them(data):
    SETTINGS.write_bytes(data)
    assert hook("install") == 0
    assert "PreToolUse" in commands()


def test_a_dry_run_shows_the_result_and_writes_nothing(capsys):
    SETTINGS.parent.rmdir()
    assert hook("install", "--dry-run") == 0
    assert hook("uninstall") == 0
    assert list(Path().iterdir()) == []
    shown = capsys.readouterr().out
    hook("install")
    assert SETTINGS.read_text() == shown
    assert hook("uninstall", "--dry-run") == 0
    assert SETTINGS.read_text() == shown


def test_another_project_or_file():
    Path("shop").mkdir()
    hook("install", "--project", "shop")
    hook("install", "--settings", ".claude/settings.local.json")
    assert commands("shop" / SETTINGS) == commands(Path(".claude/settings.local.json"))
    assert not SETTINGS.exists()
    assert hook("install", "--project", "shpo") == 2
    assert main(["hook", "install"]) == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{\n  // mine\n  "a": 1\n}', "line 2, column 3"),
        (b"[]", "JSON object"),
        (b'{"hooks": []}', '"hooks" must be an object'),
        (b'{"hooks": {"PreToolUse": {}}}', '"hooks.PreToolUse" must be a list'),
        (b'{"hooks": {}, "hooks": {}}', '"hooks" twice'),
        (b'{"a": "\xe9"}', "utf-8"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(capsys, data, cause):
    SETTINGS.write_bytes(data)
    assert hook("install") == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert str(SETTINGS) in line
    assert SETTINGS.read_bytes() == data
