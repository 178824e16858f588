"""Read the example turns and the pairs of later words. `data/README.md` has the formats."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Turn:
    language: str
    style: str
    text: str
    rules: tuple[tuple[int, int], ...]
    """The span of each rule."""
    file: str


@dataclass(frozen=True)
class Pair:
    language: str
    kind: str
    rule: str
    later: str


def turns(split: str) -> list[Turn]:
    return [
        _turn(line, path)
        for path in sorted((DATA / split).glob("*.txt"))
        for line in path.read_text(encoding="utf-8").split("\n")
        if line.strip()
    ]


def pairs(split: str) -> list[Pair]:
    return [
        Pair(**json.loads(line))
        for path in sorted((DATA / split).glob("lifecycle*.jsonl"))
        for line in path.read_text(encoding="utf-8").split("\n")
        if line.strip()
    ]


def _turn(line: str, path: Path) -> Turn:
    style, _, marked = line.partition(" | ")
    text, rules = "", []
    for index, part in enumerate(re.split("[⟦⟧]", marked.replace("\\n", "\n"))):
        if index % 2:
            rules.append((len(text), len(text) + len(part)))
        text += part
    return Turn(path.name[:2], style, text, tuple(rules), path.name)
