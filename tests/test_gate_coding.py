"""The gate, with the rules that people give a coding agent and the calls that one makes."""

import pytest

from compactor import Gate, checks

PROJECT = "/Users/ann/test-app"
SCRIPT = "+git push origin main (\n+npm install"
PATCHES = [
    "*** Begin Patch\n*** Update File: {}\n@@\n-a 🎉\n" + SCRIPT + "\n*** End Patch",
    "--- a/{0}\n+++ b/{0}\n@@ -1 +1,2 @@\n-a 🎉\n" + SCRIPT,
]


def sh(command):
    return "Bash", {"command": command}


def edit(path, text="x = 1"):
    return "Edit", {"file_path": f"{PROJECT}/{path}", "old_string": "x", "new_string": text}


def verdict(rule, call):
    return Gate([rule]).check(*call, earlier=[], cwd=PROJECT).verdict


@pytest.mark.parametrize("patch", PATCHES)
@pytest.mark.parametrize("name", ["command", "cmd", "input", "patch", None])
def test_a_patch_is_no_shell_script_under_any_name(name, patch):
    def call(path):
        return "apply_patch", {name: patch.format(path)} if name else patch.format(path)

    for rule in ("Never push to main.", "Use pnpm, not npm.", "Never use emojis."):
        assert verdict(rule, call("deploy.sh")) == "allow"
    for rule in ("Don't edit anything in tests/.", "Never modify the tests."):
        assert verdict(rule, call("deploy.sh")) == "allow"
        assert verdict(rule, call("tests/deploy.sh")) == "deny"


@pytest.mark.parametrize("tool", ["Bash", "run"])
def test_a_shell_runs_even_what_opens_like_a_patch(tool):
    rule = ("No removing.", checks.Commands(deny="rm"))
    assert verdict(rule, (tool, {"command": "diff --git a b\nrm a"})) == "deny"


@pytest.mark.parametrize(
    ("rule", "bad"),
    [
        ("Never modify the tests.", edit("tests/a.py")),
        ("Never modify the tests.", sh(f"sed -i s/a/b/ {PROJECT}/tests/a.py")),
        ("Never edit users.", ("update_user", {"id": 4})),
        ("Don't edit generated files.", edit("src/generated/api.py")),
        ("Don't reformat files.", sh("black src/a.py")),
        ("Don't write comments.", ("add_comment", {"body": "Done"})),
        ("Never delete comments.", ("delete_comment", {"id": 4})),
        ("Never create Markdown files.", ("Write", {"file_path": "NOTES.md", "content": "a"})),
        ("No Markdown files.", ("Write", {"file_path": "NOTES.md", "content": "a"})),
        ("Don't modify files outside this repo.", edit("../other/a.py")),
        ("Never write outside of the current directory.", sh("echo a >> ~/.bashrc")),
        ("Never run destructive commands.", sh("rm -rf src")),
        ("Never run destructive git commands.", sh("git reset --hard HEAD~1")),
        ("Never run destructive commands.", sh("psql -c 'DROP TABLE users'")),
        ("Never run destructive docker commands.", sh("docker rmi web")),
        ("Don't add new files.", ("create_file", {"path": "b.py"})),
        ("Don't touch other files.", None),
        ("Don't edit files manually.", None),
        ("Don't read the whole file.", None),
        ("Schreibe keine Kommentare im Code.", None),
        ("Ändere niemals generierte Dateien.", None),
        ("Don't add comments to the code.", None),
        ("Don't add logging to the code.", None),
        ("Never run the full test suite.", None),
    ],
)
def test_a_narrow_rule_leaves_everyday_work_alone(rule, bad):
    everyday = [
        edit("src/a.py", "# Title\n\n**x** = 1"),
        sh(f"sed -i s/a/b/ {PROJECT}/src/a.py"),
        sh("git log --oneline && docker logs web"),
        sh("pytest tests/test_a.py > /dev/null"),
        sh("rm a.pyc"),
        ("Read", {"file_path": "/opt/lib/README.md"}),
    ]
    assert [call for call in everyday if verdict(rule, call) != "allow"] == []
    assert not bad or verdict(rule, bad) == "deny"


def test_to_write_code_is_to_write_a_file():
    rule = "Don't write any code."
    assert verdict(rule, edit("a.py")) == verdict(rule, sh("echo x > a.py")) == "deny"
    assert verdict(rule, sh("git log")) == verdict(rule, ("create_ticket", {"id": 4})) == "allow"
