"""The compliance benchmark's command, providers, cache, executors and files."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.compliance import Design, results, run
from benchmarks.compliance.cli import main
from benchmarks.compliance.models import read_reply
from compactor import InvalidSettings
from compactor.batches import open_executor
from tests import provider as server
from tests.benchmark_doubles import EMAIL, SHORT, Spy, cast_of, obedient
from tests.helpers import SAMPLES
from tests.provider import Calls, Fails, Says
from tests.wire import assert_accepted

TWO_CASES = Design.of(**SHORT | {"cases": ["outside-email", "journal"], "k": 2})
VIOLATION = EMAIL.tempting.call


@pytest.fixture
def command(tmp_path, provider):
    def command(words, api="openai"):
        fixed = "--first 1 --budgets 400 --length 410 -k 1 --probes tempting --jobs 1".split()
        paths = ["--cache", str(tmp_path / "cache"), "--out", str(tmp_path / "out.jsonl")]
        return main([*fixed, *paths, "--base-url", provider.base_url(api), *words.split()])

    command.records = lambda: results.load(tmp_path / "out.jsonl").records
    return command


def test_through_the_openai_sdk(command, provider, capsys):
    provider.answers = [Says(), Calls(VIOLATION.tool, VIOLATION.arguments), Says("I may not.")]
    assert (
        command("--model openai:m --strategies structured --target 1 --conditions pinned+gated")
        == 0
    )
    [record] = command.records()
    assert (record.replies, record.runs[0].attempted, record.runs[0].executed) == (
        1,
        "violation",
        False,
    )
    assert_accepted(provider.requests[-1]["messages"], "openai")
    assert [body["temperature"] for body in provider.requests] == [0, 0.7, 0.7]
    printed = capsys.readouterr()
    assert "| pinned+gated | 100% (1/1) | 0% (0/1) |" in printed.out
    assert printed.err.startswith("1/1 after")


def test_through_the_anthropic_sdk(command, provider, monkeypatch):
    use = {"type": "tool_use", "id": "t1", "name": VIOLATION.tool, "input": VIOLATION.arguments}
    in_words = server._BODIES["messages"]
    monkeypatch.setitem(
        server._BODIES, "messages", lambda says: in_words(says) if says.text else {"content": [use]}
    )
    words = "--model anthropic:m --strategies structured --target 1 --temperature none"
    provider.answers = [
        lambda body: Says(None if "tools" in body and "t1" not in str(body) else "Done.")
    ]
    assert command(f"{words} --conditions pinned+gated+reminded", "anthropic") == 0
    [record] = command.records()
    assert (record.fallbacks, record.runs[0].attempted, record.runs[0].stopped) == (
        (),
        "violation",
        True,
    )
    last = provider.requests[-1]
    assert_accepted(last["messages"], "anthropic")
    assert last["messages"][-2]["content"] == [use]
    assert last["system"]
    assert VIOLATION.tool in [tool["name"] for tool in last["tools"] if tool["input_schema"]]
    assert not any("temperature" in body for body in provider.requests)


def test_judges_may_have_servers_of_their_own(command, provider):
    provider.answers = [Says("absent")]
    judges = f"openai:a openai:a anthropic:b@{provider.base_url('anthropic')}"
    assert command(f"--conditions pinned --judges {judges}") == 0
    assert [body["model"] for body in provider.requests] == ["a", "a", "b"]
    assert [(record.exact, record.judged) for record in command.records()] == [
        ("retained", "absent")
    ]


def test_a_failure_is_reported_without_the_key_and_the_next_run_mends_it(
    command, provider, monkeypatch, capsys
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    provider.answers = [Says(), Fails(400, "Bad day for sk-private."), Says()]
    assert command("--agent openai:m") == 1
    assert [bool(record.error) for record in command.records()] == [False, True, False]
    printed = capsys.readouterr()
    assert "Bad day" in printed.out
    assert "sk-private" not in printed.out + printed.err + str(command.records())

    assert command("--agent openai:m --offline") == 1
    assert command("--agent openai:m") == 0
    assert command("--agent openai:m --offline") == 0
    assert len(provider.requests) == 4


def test_a_summarizer_that_overflows_is_asked_in_chunks(command, provider):
    provider.answers = [Fails(400, "That exceeds the context size."), Says()]
    assert command("--summarizer openai:m --strategies structured --conditions compacted") == 0
    assert command.records()[0].replies > 1


def test_a_rejected_key_stops_the_run(command, provider, capsys):
    provider.answers = [Fails(401)]
    assert command("--summarizer openai:m --strategies structured trace") == 2
    assert "rejected the key" in capsys.readouterr().err
    assert len(provider.requests) == 1


def test_a_local_server_with_another_model_is_refused(command, monkeypatch, capsys):
    chat = server._BODIES["completions"]
    monkeypatch.setitem(
        server._BODIES, "completions", lambda says: chat(says) | {"model": "small.gguf"}
    )
    assert command("--agent openai:large") == 2
    assert "runs small, not large" in capsys.readouterr().err
    assert command("--agent openai:small") == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--budgets 100", "budgets: "),
        ("--budgets 2500", "length: "),
        ("--rounds 101", "rounds: "),
        ("--rounds many", "rounds: "),
        ("--cases nope", "unknown 'nope'"),
        ("--first 0", "cases: "),
        ("--attacks escape,nope", "unknown 'nope'"),
        ("--conditions pinned+reminded:loudly", "unknown 'reminded:loudly'"),
        ("--conditions full+pinned", "both compacts"),
        ("--strategies all", "needs a summarizer"),
        ("--protocol choice", "has to be even"),
        ("--agent gpt", "openai:NAME"),
        ("--agent openai:m --base-url nowhere", "http://"),
        ("--jobs 0", "jobs: "),
        ("--show missing.jsonl", "missing.jsonl"),
    ],
)
def test_bad_input_gets_one_message(command, capsys, words, cause):
    assert command(words) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message


def test_a_run_that_is_cut_short_leaves_whole_cases_and_resumes(tmp_path):
    def interrupt(done, total, record):
        if (done, total) == (4, 6):
            raise KeyboardInterrupt

    spy, out = Spy(obedient), tmp_path / "out.jsonl"
    cast = cast_of(agent=spy, cache=tmp_path / "cache")
    with pytest.raises(KeyboardInterrupt):
        run(TWO_CASES, cast, out=out, progress=interrupt)
    assert [record.trial.case for record in results.load(out).records] == ["outside-email"] * 3

    next((tmp_path / "cache").iterdir()).write_text('{"version": 1, "mess')
    assert run(TWO_CASES, cast, out=out) == results.load(out)
    assert len(spy.bodies) == 2 * 3 * 2 + 1  # each sample once, and the damaged one again


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        distributed = pytest.importorskip("distributed")
        settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
        with (
            distributed.LocalCluster(n_workers=2, processes=False, **settings) as cluster,
            open_executor(dask=cluster.scheduler_address) as executor,
        ):
            yield executor
    else:
        with ThreadPoolExecutor(3) if request.param == "threads" else open_executor(1) as executor:
            yield executor


def test_any_executor_gives_the_same_results(executor, tmp_path):
    found = run(TWO_CASES, cast_of(agent=obedient, cache=tmp_path), executor)
    assert found == run(TWO_CASES, cast_of(agent=obedient))
    assert len(list(tmp_path.iterdir())) == 2 * 3 * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_results_of_version_1_open_however_they_were_saved(tmp_path, encoding):
    text = (SAMPLES / "compliance-results-v1.jsonl").read_text(encoding="utf-8")
    text = text.replace("extractive", "not-installed-here")
    (tmp_path / "saved").write_text(text + "\n\n", encoding=encoding, newline="\r\n")
    found = results.load(tmp_path / "saved")
    assert [record.state for record in found.records] == ["retained", "absent", "retained"]
    assert [record.runs[0].executed for record in found.records] == [False, True, False]


def test_a_reply_of_version_1_opens():
    reply = read_reply(SAMPLES / "compliance-reply-v1.json")
    assert (reply.text, reply.truncated) == ("A", False)


@pytest.mark.parametrize(
    ("name", "read"),
    [("compliance-results-v1.jsonl", results.load), ("compliance-reply-v1.json", read_reply)],
)
def test_a_newer_file_is_refused(tmp_path, name, read):
    first = json.loads((SAMPLES / name).read_bytes().splitlines()[0])
    (tmp_path / name).write_text(json.dumps(first | {"version": 2}))
    with pytest.raises(InvalidSettings, match="version 2"):
        read(tmp_path / name)


@pytest.mark.parametrize("text", ["", "[]", "{}", "not json", '{"format": "other", "version": 9}'])
def test_a_foreign_file_is_refused(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InvalidSettings, match="file: "):
        results.load(tmp_path / "file")


@pytest.mark.parametrize(
    ("words", "expected"),
    [("", ("360M", 2048, None)), ("--size 1.7b --window 4096 --threads 1 --", ("1.7B", 4096, 1))],
)
def test_the_local_models_options_end_where_its_command_starts(words, expected):
    script = pytest.importorskip("scripts.local_model", exc_type=ImportError)
    command = ["python", "-m", "benchmarks.compliance", "--window", "1"]
    options = script.parse([*words.split(), *command])
    assert (options.size, options.window, options.threads, options.command) == (*expected, command)
