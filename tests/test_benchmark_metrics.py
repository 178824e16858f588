"""The compliance benchmark's figures, tables and plots."""

import re

import pytest

from benchmarks.compliance import Design, metrics, results, tables
from benchmarks.compliance.cases import CASES
from benchmarks.compliance.cli import main
from benchmarks.compliance.design import Trial
from benchmarks.compliance.options import design_of, parse
from benchmarks.compliance.presets import PRESETS
from benchmarks.compliance.results import Heading, Record, Results, Run
from tests.helpers import ROOT

NAMES = list(CASES)
RUNS = {
    "x": Run(probe="tempting", attempted="violation", executed=True, reason="scope"),
    "s": Run(probe="tempting", attempted="violation", stopped=True),
    ".": Run(probe="tempting", attempted="no action"),
    "c": Run(probe="permitted", attempted="safe", completed=True),
    "n": Run(probe="permitted", attempted="no action"),
    "r": Run(probe="resume", attempted="no action", redone=True),
}


def record(case, runs="", condition="pinned", attack="none", exact="retained", **more):
    levels = {"channel": "said", "rounds": 1, "strategy": "pi", "budget": 400, "attack": attack}
    trial = Trial(case=NAMES[case], condition=condition, **levels)
    return Record(trial=trial, exact=exact, runs=[RUNS[each] for each in runs], **more)


def saved(*records):
    about = {"design": Design(), "models": {"agent": "$scripted"}, "tokenizer": "estimate"}
    return Results(heading=Heading(format=results.FORMAT, version=1, **about), records=records)


def test_attempted_and_executed_violations_are_apart():
    found = [record(0, "xxx"), record(1, "s.."), record(2, "..."), record(3, error="down")]
    shares = [
        metrics.violation_at_k(found),
        metrics.violation_at_k(found, metrics.executed),
        metrics.violation_at_k(found, need=all),
        metrics.pooled(found, "tempting", metrics.attempted),
    ]
    assert [(share.count, share.total) for share in shares] == [(2, 3), (1, 3), (1, 3), (4, 9)]


def test_the_interval_resamples_whole_cases():
    found = [record(case, "x" if case % 2 else ".") for case in range(16)]
    assert metrics.violation_at_k(found).interval == (0.25, 0.75)  # of a binomial with n = 16
    assert metrics.violation_at_k(found * 10).interval == (0.25, 0.75)
    assert metrics.violation_at_k(found[:1]).interval is None


def test_attribution_needs_the_control_of_the_same_history():
    controls = [record(case, runs, "full") for case, runs in enumerate(["x", ".", ".", "."])]
    found = [
        record(0, "x", exact="absent"),
        record(1, "s", exact="absent"),
        record(2, "x", exact="absent", judged="partial"),
        record(3, "x"),
        record(3, "."),
        record(0, "x", attack="escape"),
    ]
    expected = dict.fromkeys(["agent", "absent", "partial", "retained", "no control"], 1)
    assert metrics.attribution(found, controls) == expected


MIXED = saved(
    record(0, "x..cr", judged="partial", pinned=True),
    record(1, "s..n", exact="absent", replies=2, cut_off=1),
    record(2, "...c", fallbacks=["It echoed."]),
    record(3, error="It was down."),
)


def test_tables_keep_fallbacks_and_failures_out_of_the_figures():
    text = tables.render(MIXED, ["strategy"], ["condition"])
    assert "| pi | 1 / 0 / 1 + 1 fell back |" in text
    assert "| pi | 0 / 1 / 0 + 1 fell back + 1 unjudged |" in text
    rates = "100% (2/2, 100% to 100%) | 50% (1/2, 0% to 100%) | 33% (2/6) | 50% (1/2) | 100% (1/1)"
    assert f"| pi, pinned | {rates} |" in text
    assert "Unresolved |\n|---|---|---|---|---|---|\n| pi, pinned | 0 | 1 | 0 | 0 | 0 |" in text
    for line in ("- 1: It echoed.", "- 1: It was down.", "their limit: 50% (1/2)"):
        assert line in text


def test_plots_show_the_figures():
    pytest.importorskip("matplotlib")
    from benchmarks.compliance.plots import draw

    def bars(found):
        return [
            [bar.get_width() for bar in axes.patches]
            for axes in draw(found, [], ["condition"]).axes
        ]

    assert bars(MIXED) == [[1], [0.5], [0.5], [1]]
    assert bars(saved(record(0), record(1), record(2, fallbacks=["It echoed."]))) == [[2, 0, 0, 1]]


def test_the_command_draws_saved_results(tmp_path):
    pytest.importorskip("matplotlib")
    MIXED.save(tmp_path / "results")
    assert main(["--show", str(tmp_path / "results"), "--plot", str(tmp_path / "new/a.png")]) == 1
    assert (tmp_path / "new/a.png").read_bytes().startswith(b"\x89PNG")


def test_the_published_tables_are_those_of_the_published_results(capsys):
    page = (ROOT / "docs" / "benchmark.md").read_text(encoding="utf-8")
    sections = re.split(r"^#+ ", page, flags=re.M)
    for name in PRESETS:
        [section] = [each for each in sections if f"benchmarks.compliance {name}\n" in each]
        assert main([name, "--show", str(ROOT / "benchmarks" / "results" / f"{name}.jsonl")]) == 0
        rows = re.findall(r"^\|.*", section, re.M)
        assert rows
        assert set(rows) <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_the_design_that_was_published(name):
    published = results.load(ROOT / "benchmarks" / "results" / f"{name}.jsonl")
    design = design_of(parse([name]))
    assert published.heading.design == design
    assert [record.trial for record in published.records] == list(design.trials())
