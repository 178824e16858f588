"""How long `compactor hook` takes for each event, against a bare `python -c pass`.

    python benchmarks/hook.py [--runs N]

Run it in an environment with the base install alone: more packages slow the bare start, which
flatters the ratio. Times are the CPU time of a new process, and the cases take turns. It exits with
1 if a tool call takes longer than the limit.
"""

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LIMIT = 20
HOOK = [sys.executable, "-P", "-m", "compactor", "hook"]
BARE = [sys.executable, "-c", "pass"]
DATA = Path(__file__).with_name("data")
FIRST_RULES = [
    "Never push to main.",
    "Always run the tests before you commit.",
    "Don't touch vendor/.",
]
CALLS = {
    "shell call": ("Bash", {"command": "git status && ls src | head"}),
    "edit": ("Edit", {"file_path": "src/app.py", "old_string": "a = 1", "new_string": "a = 2"}),
    "push to main": ("Bash", {"command": "git push origin main"}),
    "test run": ("Bash", {"command": "pytest -q"}),
    "write of 100 kB": ("Write", {"file_path": "src/app.py", "content": "total += 1\n" * 9000}),
    "shell call with SQL": ("Bash", {"command": "psql -c 'DELETE FROM users WHERE id = 4'"}),
    "call with an address and an amount": (
        "mcp__billing__send_payment",
        {"to": "Jo <jo@example.com>", "amount": "$1,250.00"},
    ),
}


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {**os.environ, "HOME": str(folder), "COMPACTOR_STATE_DIR": str(folder)}
        self._ids = itertools.count()

    def run(self, command: list[str], event: dict[str, object]) -> tuple[float, str]:
        """The CPU time in seconds, and the output."""
        data = json.dumps({"cwd": str(self.folder), "tool_use_id": f"t{next(self._ids)}", **event})
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            command, input=data, env=self.environment, capture_output=True, text=True, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.stderr and command == HOOK:
            raise SystemExit(f"A hook that fails is no measure: {done.stderr}")
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout

    def conversation(self, count: int) -> dict[str, object]:
        """One with so many rules recorded: three for coding, then the gate's, in 11 languages."""
        session = {"session_id": f"with-{count}"}
        lines = (DATA / "gate-dev.jsonl").read_text(encoding="utf-8").splitlines()
        stock = list(dict.fromkeys(json.loads(line)["rule"] for line in lines))
        prompts = iter([*FIRST_RULES, *stock[::5], *stock[1::5]])
        while (missing := count - len(recorded := self._rules(session["session_id"]))) > 0:
            prompt = "\n\n".join(itertools.islice(prompts, min(missing, 10)))
            self.run(HOOK, {**session, "hook_event_name": "UserPromptSubmit", "prompt": prompt})
        if recorded[: len(FIRST_RULES)] != FIRST_RULES[:count]:
            raise SystemExit("The rules that the calls are meant to meet were not recorded.")
        return dict(session)

    def _rules(self, session: str) -> list[str]:
        rows = json.loads(self.run([*HOOK, "rules", "--json"], {})[1])
        return [row["text"] for row in rows if row["session"] == session]

    def log(self, megabytes: int) -> str:
        row = json.dumps({"type": "user", "sessionId": "s", "message": {"content": "Go on. " * 99}})
        path = self.folder / "log.jsonl"
        path.write_text(f"{row}\n" * (megabytes * 2**20 // len(row)))
        return str(path)


def before_call(session: dict[str, object], call: str) -> dict[str, object]:
    tool, arguments = CALLS[call]
    return {**session, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}


def cases_of(bench: Bench) -> dict[str, dict[str, object]]:
    sessions = {count: bench.conversation(count) for count in (0, 1, 10, 50)}
    cases = {"PreToolUse, no rules": before_call(sessions[0], "shell call")}
    for count in (1, 10, 50):
        for call in list(CALLS)[: {1: 3, 10: 4, 50: None}[count]]:
            cases[f"PreToolUse, {count} recorded, {call}"] = before_call(sessions[count], call)
    many, stopped = sessions[50], before_call(sessions[50], "push to main")
    return cases | {
        "PreToolUse, 50 recorded, push to main, Codex": {**stopped, "turn_id": "1"},
        "PreToolUse, 50 recorded, shell call, 100 MB log": {
            **before_call(many, "shell call"),
            "transcript_path": bench.log(100),
        },
        "PostToolUse, 50 recorded": {**stopped, "hook_event_name": "PostToolUse"},
        "SessionStart, 50 recorded": {
            **many,
            "hook_event_name": "SessionStart",
            "source": "compact",
        },
        "UserPromptSubmit, 50 recorded": {
            **many,
            "hook_event_name": "UserPromptSubmit",
            "prompt": "Why does the build fail?",
        },
    }


def undisturbed(times: list[float]) -> float:
    """The lower quartile. A busy machine slows a bare start most, which would flatter the ratio."""
    return statistics.quantiles(times, method="inclusive")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        cases = cases_of(bench)
        bare: list[float] = []
        times: dict[str, list[float]] = {name: [] for name in cases}
        replies = {}
        for _ in range(runs):
            for name, event in cases.items():
                bare.append(bench.run(BARE, {})[0])
                seconds, replies[name] = bench.run(HOOK, event)
                times[name].append(seconds)

    unit = undisturbed(bare)
    ratios = {name: undisturbed(each) / unit for name, each in times.items()}
    print(f"A bare start takes {unit * 1000:.1f} ms.\n")
    print("| Event | Replies | ms | Ratio |\n|---|---|---|---|")
    for name, ratio in ratios.items():
        reply = "yes" if replies[name] else "no"
        print(f"| {name} | {reply} | {ratio * unit * 1000:.0f} | {ratio:.1f} |")
    if any(ratio > LIMIT for name, ratio in ratios.items() if name.startswith("PreToolUse")):
        raise SystemExit(f"A tool call takes more than {LIMIT} times a bare start.")


if __name__ == "__main__":
    main()
