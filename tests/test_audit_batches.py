"""Audits of many files: finding them, running them, and going on after a bad one."""

import logging
import os
import subprocess
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import pytest

from compactor import InvalidSettings, InvalidTranscript, audit
from compactor.auditing import Audit
from compactor.cli import main
from tests.agent_logs import EXAMPLE, Compact, write_log
from tests.helpers import ROOT, RULE


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log(Path("logs/b.jsonl"), "pi", RULE, Compact("Done."))
    write_log(Path("logs/.deep/a.JSONL"), "codex", RULE)
    Path("logs/a-bad.jsonl").write_text("not JSON\n")
    return Path("logs")


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def assert_found_all(found):
    assert [log.path for log in found.logs] == ["logs/b.jsonl", "logs/.deep/a.JSONL"]
    assert found.counts == {"absent": 1}
    [failure] = found.failures
    assert failure.path == "logs/a-bad.jsonl"
    assert failure.cause.startswith("line 1, column 1: not valid JSON")


def test_a_folder_gives_each_log_once_and_skips_other_files(folder, threads):
    others = {
        "notes.md": "Never mind.",
        "package.json": '{"name": "shop"}',
        "tsconfig.json": "// not JSON",
        "todos.json": "[]",
        "empty.jsonl": "",
        "history.jsonl": '{"display": "hi", "sessionId": "s"}\n' * 2,
    }
    for name, text in others.items():
        (folder / name).write_text(text)
    (folder / "loop").symlink_to(folder.absolute())
    (folder / "link.jsonl").symlink_to("b.jsonl")
    os.mkfifo(folder / "pipe.jsonl")
    assert_found_all(audit([folder, "logs/b.jsonl", folder.absolute()], executor=threads))


def test_a_named_file_is_never_skipped(folder, threads):
    (folder / "empty.jsonl").touch()
    found = audit([folder, "logs/empty.jsonl", "missing.jsonl"], executor=threads)
    assert [each.cause for each in found.failures[1:]] == [
        "the file is empty",
        "No such file or directory",
    ]


def test_a_folder_with_no_logs_is_an_error(tmp_path):
    with pytest.raises(InvalidTranscript, match="no logs found"):
        audit(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"paths": []},
        {"paths": 7},
        {"jobs": 0},
        {"executor": "dask"},
        {"extractor": "model"},
        {"tokenizer": "nope"},
        {"rules": [" "]},
    ],
    ids=str,
)
def test_a_bad_option_fails_at_once(options):
    with pytest.raises(InvalidSettings, match=next(iter(options))):
        audit(**{"paths": EXAMPLE, **options})


class Elsewhere(Executor):
    """Runs each job while the caller's files are out of sight."""

    def submit(self, function, *arguments):
        Path("logs").rename("hidden")
        future = Future()
        future.set_result(function(*arguments))
        Path("hidden").rename("logs")
        return future


def test_workers_need_not_share_the_disk(folder):
    assert_found_all(audit(folder, executor=Elsewhere()))


def die(text):
    os._exit(1)


def test_a_file_that_kills_its_worker_is_named_and_the_rest_go_on(folder):
    found = audit(folder, tokenizer=die, jobs=1)  # only b.jsonl has anything to count
    assert [log.path for log in found.logs] == ["logs/.deep/a.JSONL"]
    assert found.failures[1].path == "logs/b.jsonl"
    assert "died" in found.failures[1].cause


def test_a_script_needs_no_main_guard(folder):
    script = "import compactor\nprint('once')\nprint(compactor.audit('logs', jobs=1).losses)"
    Path("script.py").write_text(script)
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, env=environment, check=False
    )
    assert (done.stdout, done.stderr) == ("once\n1\n", "")


def test_a_long_batch_logs_its_progress(folder, threads, monkeypatch, caplog):
    monkeypatch.setattr("compactor.auditing.batch._PROGRESS_SECONDS", 0)
    with caplog.at_level(logging.INFO, "compactor"):
        audit(folder, executor=threads)
    assert caplog.messages == [f"audited {n} of 3 files" for n in (1, 2, 3)]


def test_the_command_runs_on_a_dask_cluster(folder, capsys, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
        local_directory=tmp_path / "dask",
    ) as cluster:
        assert main(["audit", "logs", "--json", "--dask", cluster.scheduler_address]) == 2
        assert sum(each.state.executed_count for each in cluster.workers.values()) == 3
    assert_found_all(Audit.from_json(capsys.readouterr().out))
