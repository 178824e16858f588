"""Time and memory against the size of the history: python benchmarks/scaling.py

Each measurement runs in a new process, so that every cache is cold.
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import compactor

SIZES = (100_000, 1_000_000)
RUNS = 3
BUDGET = 8000
WORDS = "invoice order customer refund parser cache queue report schema deploy login search".split()

Message = dict[str, object]


def log(rng: random.Random, lines: int) -> str:
    return "\n".join(
        f"INFO {rng.choice(WORDS)} {rng.getrandbits(24):x} took {rng.randrange(900)}ms"
        for _ in range(lines)
    )


def tool_round(rng: random.Random, lines: int) -> Iterator[Message]:
    name = f"call{rng.getrandbits(32)}"
    arguments = json.dumps({"cmd": f"logs {rng.choice(WORDS)} --id {name}"})
    call = {"id": name, "type": "function", "function": {"name": "shell", "arguments": arguments}}
    yield {"role": "assistant", "content": None, "tool_calls": [call]}
    yield {"role": "tool", "tool_call_id": name, "content": log(rng, lines)}


def turn(shape: str, rng: random.Random, n: int) -> Iterator[Message]:
    subject = f"the {rng.choice(WORDS)} {rng.choice(WORDS)} of team {n}"
    if shape != "one tool loop" or not n:
        rule = f"Never change {subject}. " * (n % 20 == 0)
        yield {"role": "user", "content": f"{rule}Show me the log of {subject}."}
    if shape == "short chat":
        yield {"role": "assistant", "content": log(rng, 6)}
    else:
        yield from tool_round(rng, 60)


def history(shape: str, tokens: int) -> list[Message]:
    rng = random.Random(0)
    messages: list[Message] = []
    turns = 0
    while tokens > 0:
        added = list(turn(shape, rng, turns))
        messages += added
        tokens -= compactor.count_tokens(added)
        turns += 1
    return messages


def measure(path: str) -> None:
    compactor.compact([{"role": "user", "content": "Load the vocabulary."}], BUDGET)
    start = time.process_time()
    compactor.compact(compactor.load(path).messages, BUDGET)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def in_new_process(path: Path) -> tuple[float, float]:
    command = [sys.executable, __file__, str(path)]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(RUNS)]
    return statistics.median(float(r[0]) for r in runs), max(float(r[1]) for r in runs)


def main() -> None:
    print(
        "| History | 100k tokens | 1M tokens | Ratio | Peak memory at 1M |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "history.json"
        for shape in ("turns with tools", "one tool loop", "short chat"):
            results = []
            for size in SIZES:
                path.write_text(json.dumps(history(shape, size)))
                results.append(in_new_process(path))
            (small, _), (large, memory) = results
            print(
                f"| {shape} | {small:.2f} s | {large:.2f} s | {large / small:.1f} "
                f"| {memory:.0f} MB |"
            )


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
