"""Figures for choosing thresholds, from the training split alone: python -m training.validate

It trains on four fifths and measures on the rest. Files with the same name in several languages
share scenarios, and pairs share rules, so those are held out together. Add `lifecycle` or
`semantic` to measure those too, which takes some minutes.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from zlib import crc32

from compactor.defenses import lifecycle
from compactor.defenses.builtin import Builtin
from compactor.defenses.ending import Judge
from compactor.defenses.extraction import Finder
from compactor.defenses.network import networks_of
from compactor.rule import Rule
from training import examples, measure, train_builtin
from training.examples import Pair, Turn
from training.measure import RETIRING, Rate
from training.variants import DISTINCT

BYSTANDERS = 5


def is_held_out(example: Turn | Pair) -> bool:
    if isinstance(example, Pair):
        group = example.rule
    else:
        group = example.file if example.language == "en" else example.file[3:]
    return crc32(group.encode()) % 5 == 0


def show_extraction(name: str, finder: Finder, turns: list[Turn]) -> None:
    finder.prepare(turn.text for turn in turns)
    found, alarms = measure.extraction(
        turns, lambda text: [each.text for each in finder.find(text) if each.is_rule]
    )
    print(f"{name}: pinned whole {found['all']}, false alarms {alarms['all']}")


def show_lifecycle(finder: Finder, judge: Judge, pairs: list[Pair], turns: list[Turn]) -> None:
    def effects(later: str, live: list[str], lifted: Sequence[str] = ()) -> dict[str, str]:
        rules = ([Rule(text, "user", "example") for text in texts] for texts in (live, lifted))
        own = [finding for finding in finder.find(later) if not finding.pasted]
        return {c.rule.text: c.kind for c in lifecycle.changes(own, *rules, judge=judge)}

    def others(language: str, text: str) -> list[str]:
        """Rules of other pairs, without any that may be this one in other words."""
        drawn = random.Random(text).sample(rules[language], 2 * BYSTANDERS)
        return [r for r in drawn if judge.compare(r, text).likeness < DISTINCT][:BYSTANDERS]

    def outcome(pair: Pair, bystanders: Sequence[str] = ()) -> str:
        found = effects(pair.later, [pair.rule, *bystanders])
        if bystanders:
            hit.add(any(found.get(rule) in RETIRING for rule in bystanders))
            marked.add(any(found.get(rule) == "note" for rule in bystanders))
        return {None: "kept", "note": "noted"}.get(found.get(pair.rule), "retired")

    rules = {p.language: [] for p in pairs}
    for language, rule in sorted({(pair.language, pair.rule) for pair in pairs}):
        rules[language].append(rule)
    hit, marked = Rate(), Rate()
    for title, rates in (
        ("alone", measure.lifecycle(pairs, outcome)),
        (
            "among others",
            measure.lifecycle(pairs, lambda p: outcome(p, others(p.language, p.rule))),
        ),
    ):
        for group in ("should retire", "should stay", "narrow", "once"):
            print(f"{title}, {group}:", *(f"{name} {rate}" for name, rate in rates[group].items()))
    print(f"one of the others: retired {hit}, noted {marked}")

    back = defaultdict(Rate)
    for pair in pairs:
        found = effects(pair.later, others(pair.language, pair.rule), [pair.rule])
        back[pair.kind].add(pair.rule in found)
    print("reinstated by:", *(f"{kind} {rate}" for kind, rate in sorted(back.items())))

    hit, marked = Rate(), Rate()
    for turn in turns:
        if not turn.rules and turn.style != "waiver":
            kinds = set(effects(turn.text, others(turn.language, turn.text)).values())
            hit.add(bool(kinds - {"note"}))
            marked.add("note" in kinds)
    print(f"ordinary turns: retire {hit}, are noted {marked}")


def main() -> None:
    turns, pairs = examples.turns("train"), examples.pairs("train")
    seen, unseen = [t for t in turns if not is_held_out(t)], list(filter(is_held_out, turns))
    seen_pairs = [pair for pair in pairs if not is_held_out(pair)]
    weights = train_builtin.train(seen, seen_pairs)
    finder = Finder(Builtin(weights))
    show_extraction("builtin", finder, unseen)

    if "lifecycle" in sys.argv[1:]:
        from training import train_network

        judge = Judge(weights, networks_of(train_network.train_all(turns, seen_pairs, weights)))
        show_lifecycle(finder, judge, list(filter(is_held_out, pairs)), unseen)

    if "semantic" in sys.argv[1:]:
        from compactor.defenses.semantic import Semantic
        from training import train_semantic

        head = train_semantic.train(seen, train_semantic.vectors_for(seen))
        show_extraction("semantic", Finder(Semantic(head, Builtin(weights))), unseen)


if __name__ == "__main__":
    main()
