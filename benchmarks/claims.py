"""How well false claims are taken out of summaries: python -m benchmarks.claims [dev|test]

Each example is a short conversation and one sentence of a summary, model-labelled. The sentence
goes through `protect`, as a summarizer's reply.
"""

import json
import logging
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import compactor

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


if __name__ == "__main__":
    main(*sys.argv[1:])
