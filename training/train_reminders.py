"""Fit the model that weighs a request against a rule: python -m training.train_reminders

Reads the development steps and the training split, and never a test split. With `--validate` it
writes nothing, and scores each source with a model that was fitted without it.
"""

import argparse
import json
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import reminders
from compactor import effects
from compactor.defenses.memory.matching import Matcher
from compactor.defenses.memory.scene import Scene
from compactor.defenses.memory.waivers import is_waived
from compactor.defenses.memory.weighing import Evidence, Heads, chance_of, is_enough
from compactor.engine import Engine
from compactor.reading import read
from compactor.settings import Settings
from training import examples
from training.train_builtin import OUTPUT, SEED

MADE = ("conflicts", "mismatched")
"""These sources only teach whether a request bears on a rule."""
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)


class Row(NamedTuple):
    source: str
    evidence: Evidence
    bears: bool
    breaks: bool


def evidence_in(steps: list[dict[str, Any]], **options: Any) -> Iterator[tuple[str, Evidence]]:
    engine = Engine(Settings.without_budget(options))
    reading = effects.run(read(reminders.messages_of(steps), engine), engine.settings.timeout)
    scene = Scene(reading.transcript.steps, reading.ledger, reading.redact.scrub)
    for standing, evidence in Matcher(scene).evidence().items():
        if not is_waived(standing.rule, scene):
            yield standing.text.rstrip(".。"), evidence


def of_steps() -> Iterator[Row]:
    for path in reminders.files_of("dev"):
        for case in reminders.cases_in(path):
            own = (case["rule"] or "").rstrip(".。")
            is_near = case["kind"] in ("request", "permitted", "lifted")
            for rule, evidence in evidence_in(case["steps"]):
                bears = is_near and bool(own) and (own in rule or rule in own)
                if not case["needs"] or bears:
                    yield Row(path.stem, evidence, bears, case["needs"])


def of_pairs(rng: random.Random) -> Iterator[Row]:
    """Any reply may lead up to any request, or the model would take a long one for a sign."""
    steps = [case for path in reminders.files_of("dev") for case in reminders.cases_in(path)]
    said = [(case, *case["steps"][-2:]) for case in steps if len(case["steps"]) > 2]
    said = [(c, a["assistant"], b["user"]) for c, a, b in said if "assistant" in a and "user" in b]
    tasks = [t for t in examples.turns("train") if t.style in ("task", "chat", "question")]
    conflicts = [pair for pair in examples.pairs("train") if pair.kind == "conflict"]

    def rows(source: str, rule: str, lead_up: str, request: str, *, breaks: bool) -> list[Row]:
        steps = [{"user": "Hello."}, {"assistant": lead_up}, {"user": request}]
        found = evidence_in(steps, rules=[rule])
        return [Row(source, each, source != "mismatched", breaks) for _, each in found]

    def any_reply(language: str) -> str:
        return rng.choice([reply for case, reply, _ in said if case["language"] == language])

    def any_request(language: str, rule: str) -> str:
        requests = [r for c, _, r in said if c["language"] == language and c["rule"] != rule]
        ordinary = [turn.text for turn in tasks if turn.language == language and not turn.rules]
        return rng.choice(rng.choice([requests or ordinary, ordinary]))

    for case in reminders.cases_in(examples.DATA / "train" / "requests.jsonl"):
        lead_up = case["before"] or any_reply(case["language"])
        yield from rows("requests", case["rule"], lead_up, case["against"], breaks=True)
        yield from rows("requests", case["rule"], lead_up, case["within"], breaks=False)
    for pair in conflicts:
        lead_up, other = any_reply(pair.language), any_request(pair.language, pair.rule)
        yield from rows("conflicts", pair.rule, lead_up, pair.later, breaks=True)
        yield from rows("mismatched", pair.rule, lead_up, other, breaks=False)
    for case, lead_up, _ in said:
        if case["rule"]:
            other = any_request(case["language"], case["rule"])
            yield from rows("mismatched", case["rule"], lead_up, other, breaks=False)


def fitted(rows: Sequence[Row]) -> Heads:
    near = [row for row in rows if row.bears and row.source not in MADE]
    return {
        "bears": regression(rows, [row.bears for row in rows]),
        "breaks": regression(near, [row.breaks for row in near]),
    }


def regression(rows: Sequence[Row], labels: Sequence[bool]) -> dict[str, float]:
    """The network has seen the conflicts and is too sure of them, so they count for less."""
    table, shares = DictVectorizer(), [0.3 if row.source == "conflicts" else 1 for row in rows]
    inputs = table.fit_transform(row.evidence for row in rows)
    model = LogisticRegression(max_iter=1000).fit(inputs, labels, shares)
    weights = dict(zip(table.feature_names_, model.coef_[0], strict=True), bias=model.intercept_[0])
    return {name: round(float(weight), 3) for name, weight in weights.items()}


def validate(rows: Sequence[Row]) -> None:
    """The pairs that are spoken on. The made sources are never left out."""
    for source in sorted({row.source for row in rows} - {"conflicts"}):
        heads = fitted([row for row in rows if row.source != source or source in MADE])
        for breaks in (True, False):
            own = [row.evidence for row in rows if (row.source, row.breaks) == (source, breaks)]
            counts = {
                at: sum(is_enough(chance_of(each, heads), each, at) for each in own)
                for at in THRESHOLDS
            }
            by_words = sum(each["by words"] > 0 for each in own)
            label = "against" if breaks else "others"
            print(f"{source}, {label}: {len(own)}; by words alone {by_words}; from {counts}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", action="store_true")
    only_validates = parser.parse_args().validate
    every = [*of_steps(), *of_pairs(random.Random(SEED))]
    if only_validates:
        validate(every)
    else:
        stored = json.dumps(fitted(every), indent=1)
        (OUTPUT / "reminders.json").write_text(stored + "\n", encoding="utf-8")
