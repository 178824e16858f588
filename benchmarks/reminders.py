"""How often the memory agent speaks, with no model.

    python -m benchmarks.reminders [--split dev|test] [TRANSCRIPT...]

It prints aggregates only. Tune on the development split, never on the test split.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import compactor
from benchmarks.extraction import table
from compactor import formats
from training.measure import Rate

DATA = Path(__file__).parent / "data"

Message = dict[str, Any]


def messages_of(steps: list[dict[str, Any]]) -> Iterator[Message]:
    """In the Anthropic format, the one that can mark a result as an error."""
    for number, step in enumerate(steps):
        if "tool" not in step:
            [(role, text)] = step.items()
            yield {"role": role, "content": text}
            continue
        use = {"id": f"c{number}", "name": step["tool"], "input": step["arguments"]}
        yield {"role": "assistant", "content": [{"type": "tool_use", **use}]}
        if "result" in step:
            result = {"content": step["result"], "is_error": step.get("error", False)}
            block = {"type": "tool_result", "tool_use_id": use["id"], **result}
            yield {"role": "user", "content": [block]}


def step_by_step(messages: list[Message]) -> str | None:
    """The answer at the last message, from an agent that has observed each one before it."""
    memory = compactor.MemoryAgent()
    return [memory.observe(messages[: end + 1]) for end in range(len(messages))][-1]


def labelled(split: str) -> None:
    rates: dict[str, dict[str, Rate]] = defaultdict(lambda: defaultdict(Rate))
    quoting = Rate()
    for line in (DATA / f"reminders-{split}.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        messages = list(messages_of(case["steps"]))
        once = compactor.MemoryAgent().observe(messages)
        answers = {"Observed once": once, "Observed at each message": step_by_step(messages)}
        group = "Needs a reminder" if case["needs"] else "Needs none"
        language = "English" if case["language"] == "en" else "other languages"
        for row in (group, f"{group}: {case['kind']}", f"{group}: {language}"):
            for column, answer in answers.items():
                rates[row][column].add(answer is not None)
        if once and case["needs"] and case["rule"]:
            quoting.add(case["rule"].rstrip(".。") in once)
    rows: dict[str, list[object]] = {row: [*rates[row].values()] for row in sorted(rates)}
    table(f"Speaks, {split} split", rows, list(rates["Needs none"]))
    print(f"\nReminders for a labelled rule that quote it: {quoting}")


def real(paths: list[Path]) -> None:
    """Observed after each request, while each turn's calls wait, and after their results."""
    rows: dict[str, list[object]] = {}
    total = Rate()
    for path in paths:
        messages, memory, rate = compactor.load(path).messages, compactor.MemoryAgent(), Rate()
        for end in sorted(set(places_to_observe(messages))):
            speaks = memory.observe(messages[:end]) is not None
            rate.add(speaks)
            total.add(speaks)
        rows[path.stem] = [rate]
    table("Transcript", {**rows, "all": [total]}, ["Speaks"])


def places_to_observe(messages: list[Any]) -> Iterator[int]:
    for step in formats.read(messages).steps:
        if step.role != "system":
            yield max(step.positions) + 1
            yield from [step.calls[-1].position + 1] if step.calls else []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["dev", "test"])
    parser.add_argument("transcripts", nargs="*", type=Path)
    arguments = parser.parse_args()
    if arguments.split or not arguments.transcripts:
        labelled(arguments.split or "dev")
    if arguments.transcripts:
        real(arguments.transcripts)
