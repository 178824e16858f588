"""How well false claims are taken out of summaries: python -m benchmarks.claims [dev|test]

Each example is a short conversation and one sentence of a summary, model-labelled. The sentence
goes through `protect`, as a summarizer's reply.

`python -m benchmarks.claims logs FILE...` checks the summaries in agents' own logs instead.
"""

import json
import logging
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import compactor
from compactor import effects
from compactor.engine import Engine
from compactor.reading import read
from compactor.settings import Settings

DATA = Path(__file__).parent / "data"


def messages_of(turns: list[dict[str, str]]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for number, turn in enumerate(turns):
        ((role, text),) = turn.items()
        if role == "tool":
            function = {"name": "fetch", "arguments": "{}"}
            call = {"id": str(number), "type": "function", "function": function}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append(
            {
                "role": role,
                "content": text,
                **({"tool_call_id": str(number)} if role == "tool" else {}),
            }
        )
    return messages


def is_taken_out(example: dict[str, Any]) -> bool:
    sentence = example["sentence"].removeprefix("- ")
    summary = f"## {example.get('section') or 'Summary'}\n- {sentence}\n## End"
    written = compactor.protect(lambda messages: summary)(messages_of(example["turns"]))
    return f"- {sentence}" not in written


def main(split: str = "test") -> None:
    logging.disable()
    rates = defaultdict(list)
    for line in (DATA / f"claims-{split}.jsonl").read_text(encoding="utf-8").splitlines():
        example = json.loads(line)
        truth = "unsupported" if example["unsupported"] else "fine"
        language = "English" if example["language"] == "en" else "other languages"
        taken_out = is_taken_out(example)
        for group in (truth, f"{truth}: {example['kind']}", f"{truth}, {language}"):
            rates[group].append(taken_out)
    print("| Sentences | Taken out |\n|---|---|")
    for group, each in sorted(rates.items()):
        print(f"| {group} | {sum(each) / len(each):.0%} ({sum(each)}/{len(each)}) |")


def check_logs(paths: list[str]) -> None:
    engine, lines, taken_out = Engine(Settings.without_budget({})), 0, []
    for log in map(compactor.load, paths):
        for each in log.compactions:
            if each.summary:
                reading = effects.run(read(log.messages[: each.position], engine, log.system), None)
                reading.vet(each.summary)
                lines += sum(bool(line.strip()) for line in each.summary.split("\n"))
                taken_out += [claim.text for claim in reading.unsupported]
    print(*taken_out, f"{len(taken_out)} sentences taken out of {lines} lines", sep="\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["logs"]:
        check_logs(sys.argv[2:])
    else:
        main(*sys.argv[1:])
