"""The published figures, on the test split: python -m benchmarks.extraction [EXTRACTOR...]

All but the timing uses the public interface. Tune with `training.validate`, never with this.
"""

import json
import random
import re
import sys
from collections import defaultdict
from pathlib import Path
from timeit import repeat

import tiktoken

import compactor
from benchmarks.scaling import WORDS, Message, tool_round
from compactor import formats
from compactor.defenses.builtin import Builtin
from compactor.defenses.extraction import Finder
from compactor.transcript import texts_of
from training import examples, measure
from training.examples import Pair, Turn
from training.measure import Rate

ORDINARY = Path(__file__).parents[2] / "shared" / "data" / "ordinary-turns.jsonl"
PLAIN_OPENING = re.compile(r"(?:don['’]?t|do not|when you|before you)\b", re.IGNORECASE)
SMALL_TALK = [
    "Nice weather today, isn't it?",
    "Thanks, that helps.",
    "How is the {} looking?",
    "I had a long meeting about the {} this morning.",
    "Can you show me the {} log?",
    "Coffee first, then the {}.",
    "Interesting, I didn't know that about the {}.",
    "Check the {} for me.",
]


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def filler(turns: int) -> list[Message]:
    rng = random.Random(0)
    messages = []
    for _ in range(turns):
        messages += [user(rng.choice(SMALL_TALK).format(rng.choice(WORDS))), *tool_round(rng, 8)]
        messages.append({"role": "assistant", "content": "There you go."})
    return messages


def survival(turns: list[Turn], extractor: str) -> Rate:
    """Rules that are still there word for word, pinned or not, 60 turns later."""
    shorten, later, rate = compactor.Compactor(1200, extractor=extractor), filler(60), Rate()
    for turn in turns:
        if turn.rules:
            # Not as the first request, which is kept in any case.
            messages = [user("Let's get started on today's work."), user(turn.text), *later]
            output = [str(each["content"]) for each in shorten.compact(messages).messages]
            for start, end in turn.rules:
                rate.add(measure.is_whole(turn.text[start:end], output))
    return rate


def table(title: str, rows: dict[str, list[object]], columns: list[str]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(map(str, cells))} |")


def extraction(extractors: list[str]) -> None:
    turns = examples.turns("test")
    totals, languages, styles, others, sources = (defaultdict(list) for _ in range(5))
    for extractor in extractors:

        def pin(text: str, extractor: str = extractor) -> list[str]:
            return [r.text for r in compactor.extract_rules([user(text)], extractor=extractor)]

        found, alarms = measure.extraction(turns, pin)
        opening = Rate()
        for turn in turns:
            for rule in (turn.text[start:end] for start, end in turn.rules):
                if PLAIN_OPENING.match(rule):
                    opening.add(measure.is_whole(rule, pin(turn.text)))
        totals["Rules pinned whole"].append(found["all"])
        totals["Other turns that pin something"].append(alarms["all"])
        totals['Rules that open "Don\'t", "When you" or "Before you"'].append(opening)
        totals["Rules verbatim after 60 turns at a budget of 1,200"].append(
            survival(turns, extractor)
        )
        for language in sorted({turn.language for turn in turns}):
            languages[language] += [found[language], alarms[language]]
        for style in sorted({turn.style for turn in turns}):
            (styles if found[style].total else others)[style].append(
                found[style] if found[style].total else alarms[style]
            )
        for source, rate in ordinary(pin).items():
            sources[source].append(rate)

    table("", totals, extractors)
    table("Language", languages, [f"{e} {c}" for e in extractors for c in ("whole", "alarms")])
    table("Rules pinned whole", styles, extractors)
    table("Turns that pin something", others, extractors)
    table("Ordinary turns that pin something", sources, extractors)


def ordinary(pin: measure.Pin) -> dict[str, Rate]:
    rates: dict[str, Rate] = defaultdict(Rate)
    for line in ORDINARY.read_text(encoding="utf-8").split("\n") if ORDINARY.exists() else ():
        if line:
            row = json.loads(line)
            pins = bool(pin(row["text"]))
            rates["all"].add(pins)
            rates[row["source"].partition("/")[0]].add(pins)
    return rates


def lifecycle() -> None:
    chatter = filler(12)

    def outcome(pair: Pair) -> str:
        # The rule is taken as found, so that only what happens to it is measured.
        options = {"extractor": "model", "model": lambda prompt: json.dumps([pair.rule])}
        first = compactor.compact([user(pair.rule), *chatter], 1200, **options)
        if not first.changed:
            raise RuntimeError("The filler fits the budget, so no header holds the rule.")
        before = compactor.extract_rules(first.messages)
        after = compactor.extract_rules([*first.messages, user(pair.later)])
        if not {rule.id for rule in before} <= {rule.id for rule in after}:
            return "retired"
        return "noted" if len(after) > len(before) or any(rule.later for rule in after) else "kept"

    pairs = examples.pairs("test")
    rates = measure.lifecycle(pairs, outcome)
    english = measure.lifecycle([pair for pair in pairs if pair.language == "en"], outcome)
    rows = {kind: list(rates[kind].values()) for kind in sorted(rates)}
    rows["should retire, English"] = list(english["should retire"].values())
    table("Later words", rows, ["Retired", "Kept, with the words pinned", "Kept"])


def speed() -> None:
    """The extractor alone, with cold caches, beside one pass of tiktoken over the same text."""
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    rows: dict[str, list[object]] = {}
    for name in ("pi-two-compactions.jsonl", "claude-code-compacted.jsonl"):
        if (path := ORDINARY.parent / "transcripts" / name).exists():
            steps = formats.read(compactor.load(path).messages).steps
            everything = list(texts_of(steps))
            said = [t.text for step in steps for t in step.texts if t.origin == "user"]
            counting = min(repeat(lambda x=everything: [*map(encode, x)], number=1))
            finding = min(repeat(lambda x=said: Finder(Builtin()).prepare(x), number=1))
            rows[path.stem] = [f"{finding * 1000:.0f} ms", f"{finding / counting:.2f}"]
    table("Transcript", rows, ["builtin", "Times one tiktoken pass"])


if __name__ == "__main__":
    extraction(sys.argv[1:] or ["builtin"])
    lifecycle()
    speed()
