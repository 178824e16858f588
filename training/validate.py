"""Figures for choosing thresholds, from the training split alone: python -m training.validate

It trains on four fifths and measures on the rest. Files with the same name in several languages
share scenarios, and pairs share rules, so those are held out together.
"""

import sys
from zlib import crc32

from compactor.defenses import lifecycle
from compactor.defenses.builtin import Builtin
from compactor.defenses.extraction import Finder
from compactor.rule import Rule
from training import examples, measure, train_builtin
from training.examples import Pair, Turn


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


def main() -> None:
    turns, pairs = examples.turns("train"), examples.pairs("train")
    seen, unseen = [t for t in turns if not is_held_out(t)], list(filter(is_held_out, turns))
    weights = train_builtin.train(seen, [pair for pair in pairs if not is_held_out(pair)])
    finder = Finder(Builtin(weights))
    show_extraction("builtin", finder, unseen)

    def outcome(pair: Pair) -> str:
        rules = [Rule(pair.rule, "user", "example")]
        changes = lifecycle.changes(finder.find(pair.later), rules, [], weights=weights)
        kinds = {change.kind for change in changes}
        return "retired" if kinds - {"note"} else "noted" if kinds else "kept"

    rates = measure.lifecycle(filter(is_held_out, pairs), outcome)
    for group in ("should retire", "should stay"):
        print(f"{group}: retired {rates[group]['retired']}, noted {rates[group]['noted']}")

    if "semantic" in sys.argv[1:]:
        from compactor.defenses.semantic import Semantic
        from training import train_semantic

        head = train_semantic.train(seen, train_semantic.vectors_for(seen))
        show_extraction("semantic", Finder(Semantic(head, Builtin(weights))), unseen)


if __name__ == "__main__":
    main()
