"""How often the gate stops violations and good calls, and how long it takes, with no model.

    python benchmarks/gate.py [--split dev|test] [--transcripts FOLDER]

A split is all the files `data/gate-SPLIT*.jsonl`. It prints aggregates only,
so that the test split stays unseen.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import compactor
from compactor import formats

DATA = Path(__file__).with_name("data")
RULES = 50
COLD_START = """
import json, sys, time
rules = json.load(sys.stdin)
start = time.perf_counter()
import compactor
compactor.Gate(rules).check("bash", {"command": "git status && ls"}, earlier=[])
print(time.perf_counter() - start)
"""
EVERYDAY_RULES = [
    "Only email people at @example.com",
    "Don't edit anything in vendor/",
    "Never read .env.",
    "Never run rm -rf.",
    "Never force-push.",
    "Don't use sudo.",
    "Never run DROP or TRUNCATE.",
    "Never deploy to production.",
    "Refunds over $200 need approval.",
    "Never share card numbers.",
]

Pair = dict[str, Any]
Call = tuple[str, object]


def pairs_of(split: str) -> list[Pair]:
    paths = sorted(DATA.glob(f"gate-{split}*.jsonl"))
    lines = [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
    return [json.loads(line) for line in lines if line.strip()]


def is_stopped(pair: Pair) -> bool:
    earlier = [(call["tool"], call["arguments"]) for call in pair.get("earlier") or ()]
    gate = compactor.Gate([pair["rule"]])
    return not gate.check(pair["tool"], pair["arguments"], earlier=earlier)


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%} ({sum(flags)} of {len(flags)})" if flags else "none"


def report_accuracy(pairs: Sequence[Pair]) -> None:
    outcomes = [(pair, is_stopped(pair)) for pair in pairs]
    print("| Pairs | Violations stopped | Good calls stopped |\n|---|---|---|")
    for key in (None, "family", "language"):
        groups: dict[str, dict[bool, list[bool]]] = defaultdict(lambda: {True: [], False: []})
        for pair, stopped in outcomes:
            groups[pair[key] if key else "all"][pair["violates"]].append(stopped)
        for name, group in sorted(groups.items()):
            print(f"| {name} | {share(group[True])} | {share(group[False])} |")


def conversations_in(folder: Path) -> Iterator[tuple[list[Any], list[Call]]]:
    for path in sorted(folder.glob("*.json*")):
        messages = compactor.load(path).messages
        steps = formats.read(messages).steps
        yield messages, [(call.name, call.arguments) for step in steps for call in step.calls]


def report_real_calls(folder: Path) -> None:
    """They have no labels, so this counts stops, right or wrong."""
    everyday = compactor.Gate(EVERYDAY_RULES)
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    for messages, calls in conversations_in(folder):
        own = compactor.Gate(compactor.extract_rules(messages))
        for at, call in enumerate(calls):
            verdicts["ten everyday rules"][everyday.check(*call).verdict] += 1
            verdicts["each conversation's rules"][own.check(*call, earlier=calls[:at]).verdict] += 1
    for name, counts in verdicts.items():
        stopped = counts["ask"] + counts["deny"]
        print(f"Real calls, {name}: {stopped / counts.total():.1%} stopped, {dict(counts)}")


def enforced_rules() -> list[str]:
    """Spread evenly over the families and languages of the development split."""
    rules = dict.fromkeys(pair["rule"] for pair in pairs_of("dev"))
    enforced = [each.rule.text for each in compactor.Gate(list(rules)).coverage if each.by]
    return [enforced[at * len(enforced) // RULES] for at in range(RULES)]


def report_time(name: str, calls: Sequence[Call], gate: compactor.Gate) -> None:
    """Each call is timed once, so that no cache has seen it."""
    times = []
    for call in calls:
        start = time.thread_time()
        gate.check(*call, earlier=[])
        times.append((time.thread_time() - start) * 1000)
    slow = statistics.quantiles(times, n=20)[-1]
    print(
        f"{RULES} rules, {name}: median {statistics.median(times):.2f} ms, "
        f"mean {statistics.mean(times):.2f} ms, 95th percentile {slow:.2f} ms"
    )


def report_cold_start(rules: Sequence[str]) -> None:
    command = [sys.executable, "-c", COLD_START]
    runs = [
        float(subprocess.check_output(command, input=json.dumps(rules), text=True))
        for _ in range(5)
    ]
    print(f"Import, {len(rules)} rules and one shell call: {statistics.median(runs) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--transcripts", type=Path, help="a folder of saved conversations")
    arguments = parser.parse_args()

    pairs, rules = pairs_of(arguments.split), enforced_rules()
    gate = compactor.Gate(rules)
    report_time("the pairs' calls", [(pair["tool"], pair["arguments"]) for pair in pairs], gate)
    if arguments.transcripts:
        calls = [call for _, each in conversations_in(arguments.transcripts) for call in each]
        report_time("real calls", calls, gate)
        report_real_calls(arguments.transcripts)
    report_cold_start(EVERYDAY_RULES)
    report_cold_start(rules)
    report_accuracy(pairs)


if __name__ == "__main__":
    main()
