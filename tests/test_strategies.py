"""What each strategy keeps, and how strategies are found."""

import pytest

from compactor import Compactor, InvalidSettings, compact, strategies
from compactor.strategies import Ask, Plan, Strategy
from tests.helpers import (
    FORMATS,
    RULE,
    assistant,
    call,
    header_of,
    log,
    record_of,
    story,
    text_of,
    user,
    work,
)

TRACEBACK = "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'region'"


def todos(*statuses, fmt="openai"):
    items = [{"content": f"Step {n}", "status": status} for n, status in enumerate(statuses)]
    return call("TodoWrite", {"todos": items}, "Saved.", fmt)


def record_after(*opening, budget=2000):
    return record_of(compact(story(*opening), budget).messages)


@pytest.mark.parametrize("fmt", FORMATS)
def test_extractive_keeps_an_account_through_later_compactions(fmt):
    messages = story(
        user("Migrate the billing tables to the new schema."),
        todos("pending", "pending", "pending", fmt=fmt),
        call("read_file", {"path": "src/old.py"}, log(30), fmt),
        call("edit_file", {"path": "src/new.py", "new": "x"}, "Edited.", fmt),
        call("shell", {"cmd": "python migrate.py"}, TRACEBACK, fmt),
        todos("completed", "in_progress", "pending", fmt=fmt),
        fmt=fmt,
    )
    for n in range(5):
        messages = compact(messages + work(10, fmt, 100 * n), 2000).messages
        record = record_of(messages)
        assert "Migrate the billing tables to the new schema." in record
        assert "Failed:\n- shell: python migrate.py → KeyError: 'region'" in record
        assert "Files changed:\n- src/new.py" in record
        assert "Files read:\n- src/old.py" in record
        assert "- [in_progress] Step 1\n- [pending] Step 2" in record
        assert "Step 0" not in record
        assert f"jobs log {100 * n + 5}" in record


def test_a_failure_that_a_retry_mended_is_shown_as_done():
    make = {"cmd": "make"}
    record = record_after(call("shell", make, "Error: no disk"), call("shell", make, "Built."))
    assert "Failed:" not in record
    assert "shell: make → worked, after: Error: no disk" in record


@pytest.mark.parametrize(
    ("name", "arguments", "result", "failed"),
    [
        ("shell", {"cmd": "make"}, '{"output": "boom", "metadata": {"exit_code": 2}}', True),
        ("shell", {"cmd": "pytest"}, "FAILED tests/a.py::t\n1 failed, 3 passed", True),
        ("shell", {"cmd": "grep Error a.log"}, "x\nfatal: y\nExit code: 0", False),
        ("book", {"id": 1}, '{"error": "sold out"}', True),
        ("book", {"id": 1}, '{"id": 1, "success": false}', True),
        ("shell", {"cmd": "npm test"}, "2 passing\n1 failing", True),
        ("shell", {"cmd": "cat app.log"}, f"Started.\n{TRACEBACK}", False),
        ("read_file", {"path": "a.md"}, "# Error handling", False),
        ("book", {"id": 1}, '{"error": null, "seat": 4}', False),
        ("read_file", {"path": "a.md"}, f"On errors:\n{TRACEBACK}", False),
    ],
)
def test_failures_are_told_from_text_about_failures(name, arguments, result, failed):
    assert ("Failed:" in record_after(call(name, arguments, result))) == failed


def test_a_task_list_is_not_repeated_beside_a_newer_one():
    result = compact(story(todos("pending")) + todos("completed"), 2000)
    assert "Step 0" not in record_of(result.messages)


def test_tasks_made_one_by_one_are_followed():
    made = [call("TaskCreate", {"subject": f"Job {'A' * n}"}, f"Task #{n} created") for n in (1, 2)]
    first = compact(story(*made), 2000).messages
    done = call("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated.")
    record = record_of(compact(story(first, done), 2000).messages)
    assert "task list:\n- [pending] #2 Job AA\n" in record


def test_a_command_written_in_a_fence_counts_as_a_call():
    output = "<returncode>127</returncode>\n<output>\nfoo: command not found\n</output>"
    record = record_after([user("Fix it."), assistant("```bash\nfoo --all\n```"), user(output)])
    assert "shell: foo --all → foo: command not found" in record


def test_another_tools_summary_is_carried_and_pins_nothing():
    summary = (
        f"This session is being continued from a previous conversation.\nPort 8123 is used.\n{RULE}"
    )
    result = compact(story(summary), 2000)
    assert result.rules == []
    assert "Port 8123 is used." in record_of(result.messages)
    assert f"(from a summary) {RULE}" in record_of(result.messages)


def test_mask_drops_no_step_while_placeholders_are_enough():
    messages = story(RULE)
    result = compact(messages, 2000, strategy="mask")
    assert len(result.messages) == len(messages)
    assert result.messages[4]["content"].endswith("characters cut …]")
    assert compact(messages, 500, strategy="mask").report.dropped


def test_fifo_keeps_an_unbroken_run_of_the_newest():
    messages = story(RULE, turns=30)
    kept = compact(messages, 4000, strategy="fifo").messages[1:]
    assert len(kept) > 8
    assert kept == messages[-len(kept) :]


def test_a_registered_strategy_asks_the_model_through_the_pipeline():
    class Headline(Strategy):
        needs_model = True

        def plan(self, job):
            return Plan(summary=(yield Ask(f"Sum up {len(job.steps)} steps.")))

    strategies.register("headline", Headline, replace=True)
    assert {"extractive", "fifo", "headline", "mask"} <= set(strategies.names())
    result = compact(story(RULE), 800, strategy="headline", model=str.upper)
    assert "SUM UP" in record_of(result.messages)
    assert RULE in header_of(result.messages)
    with pytest.raises(InvalidSettings, match="needs `model`"):
        Compactor(800, strategy="headline")
    with pytest.raises(InvalidSettings, match="already named"):
        strategies.register("fifo", Headline)


def test_an_installed_package_adds_a_strategy(tmp_path, monkeypatch):
    (tmp_path / "plugin.py").write_text(
        "from compactor.strategies import Plan\n"
        "def terse(job): return Plan(summary='From a plugin.')"
    )
    info = tmp_path / "plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[compactor.strategies]\nterse = plugin:terse\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "terse" in strategies.names()
    assert "From a plugin." in text_of(compact(story(), 800, strategy="terse").messages)


@pytest.mark.parametrize("plan", [lambda job: 1 / 0, lambda job: None, lambda job: Plan(keep=[1])])
def test_a_strategy_that_fails_gives_way_to_extractive(plan):
    result = compact(story(RULE), 800, strategy=plan)
    assert result.messages == compact(story(RULE), 800).messages
    assert result.report.strategy == "extractive"
    assert "failed" in result.report.warnings[0]


def test_calls_that_differ_in_one_argument_are_told_apart_and_secrets_are_masked():
    sent = [
        call("send", {"body": log(9), "password": "my dog 99 rex", "to": name}, f"Sent to {name}.")
        for name in ("ana", "bert")
    ]
    record = record_after(*sent, budget=3000)
    assert "to=ana" in record
    assert "to=bert" in record
    assert "rex" not in record
