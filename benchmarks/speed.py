"""Speed against one tiktoken pass over the same text: python -m benchmarks.speed [FILE...]

Each measurement runs in a new process, after two short, unrelated conversations have loaded the
vocabulary and the weights. So nothing about the file is in any cache. LangChain's rows need the
`langchain` extra.
"""

import gc
import json
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tiktoken

import compactor
from benchmarks import rivals
from compactor import formats
from compactor.transcript import texts_of

ROOT = Path(__file__).parent.parent
TRANSCRIPTS = ROOT.parent / "shared" / "data" / "transcripts"
LONG = ("claude-code-compacted.jsonl", "pi-two-compactions.jsonl")
BUDGET = 8000
RUNS = 5
NEXT_TURN = [
    {"role": "assistant", "content": "That is done."},
    {"role": "user", "content": "Now show me the diff of the parser, and run its tests."},
]

Messages = list[Any]
Work = Callable[[], object]


def compaction(messages: Messages) -> Work:
    return lambda: compactor.compact(messages, BUDGET).messages


def reported_compaction(messages: Messages) -> Work:
    return lambda: compactor.compact(messages, BUDGET).report


def halving(messages: Messages) -> Work:
    budget = compactor.count_tokens(messages, tokenizer=lambda text: len(text) // 4) // 2
    return lambda: compactor.compact(messages, budget).messages


def next_turn(messages: Messages) -> Work:
    budget = 2 * compactor.count_tokens(messages)
    compactor.compact(messages, budget)
    return lambda: compactor.compact([*messages, *NEXT_TURN], budget).report


OURS = {
    "Compaction": compaction,
    "Compaction, and reading its report": reported_compaction,
    "Compaction, with a budget of half the history": halving,
    "Next turn, under budget": next_turn,
}


def grown(messages: Messages, times: int) -> Messages:
    """The conversation several times over, with every text marked so that no cache knows it."""

    def marked(value: Any, key: str, copy: int) -> Any:
        if isinstance(value, dict):
            return {name: marked(each, name, copy) for name, each in value.items()}
        if isinstance(value, list):
            return [marked(each, key, copy) for each in value]
        if isinstance(value, str) and key == "arguments":
            return value + " " * copy
        is_text = isinstance(value, str) and (" " in value or "/" in value) and key != "media_type"
        return f"{value} ({copy})" if is_text and key not in ("data", "signature") else value

    return [*messages, *(marked(m, "", copy) for copy in range(1, times) for m in messages)]


def warm_up() -> None:
    compactor.compact(compactor.load(ROOT / "examples" / "refunds.json").messages, 3000)
    log = "\n".join(f"line {n} of a log that says nothing" for n in range(3000))
    turns = ["Never use emojis.", f"<output>{log}", f"<output> {log}", "Forget the emoji rule."]
    compactor.compact([{"role": "user", "content": turn} for turn in turns], 1000)


def timed(work: Work) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def measure(name: str, path: str, times: str, what: str) -> None:
    warm_up()
    messages = json.loads(json.dumps(grown(compactor.load(path).messages, int(times))))
    steps = formats.read(messages).steps
    text = "\n".join(texts_of(steps))
    work = OURS[name](messages) if name in OURS else rivals.ALL[name](steps, BUDGET)
    if what == "memory":
        tracemalloc.start()
        work()
        print(tracemalloc.get_traced_memory()[1])
        return
    gc.collect()
    wall, cpu = timed(work)
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    one_pass = min(timed(lambda: encode(text))[1] for _ in range(3))
    print(wall / one_pass, cpu / one_pass, wall)


def in_new_processes(*arguments: object, runs: int = RUNS) -> list[float]:
    command = [sys.executable, "-m", __spec__.name, "--measure", *map(str, arguments)]
    rows = [subprocess.check_output(command, text=True, cwd=ROOT).split() for _ in range(runs)]
    return [statistics.median(map(float, column)) for column in zip(*rows, strict=True)]


def import_ratio() -> float:
    def start(code: str) -> float:
        return timed(lambda: subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT))[0]

    return statistics.median(start("import compactor") / start("pass") for _ in range(4 * RUNS))


def main(paths: list[Path]) -> None:
    cases = [(path, times) for path in paths for times in (1, 10)]
    titles = [f"{path.stem}{' × 10' * (times > 1)}" for path, times in cases]
    print(f"| Passes: elapsed (CPU) | {' | '.join(titles)} |\n{'|---' * (len(cases) + 1)}|")
    seconds = {}
    for name in [*OURS, *(rivals.ALL if find_spec("langchain") else ())]:
        runs = RUNS if name in OURS else 1
        rows = [in_new_processes(name, *case, "time", runs=runs) for case in cases]
        seconds[name] = [row[2] for row in rows]
        cells = [f"{wall:.2f} ({cpu:.2f})" for wall, cpu, _ in rows]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print()
    memory = [in_new_processes("Compaction", *case, "memory", runs=1)[0] for case in cases]
    for at, path in zip(range(0, len(cases), 2), paths, strict=True):
        (short, long), (little, much) = seconds["Compaction"][at : at + 2], memory[at : at + 2]
        print(
            f"{path.stem}: {short * 1000:.0f} ms and {little / 2**20:.1f} MB; ten times the input "
            f"takes {long / short:.1f} times the time and {much / little:.1f} times the memory"
        )
    print(f"import compactor: {import_ratio():.1f} times a bare start")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(*sys.argv[2:])
    elif sys.argv[1:] or TRANSCRIPTS.is_dir():
        main([Path(each).resolve() for each in sys.argv[1:]] or [TRANSCRIPTS / n for n in LONG])
    else:
        sys.exit("Name one or more long conversations, such as the logs of a coding agent.")
