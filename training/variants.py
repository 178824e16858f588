"""More pairs of later words, made from the written ones so that the label follows."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from compactor.defenses import lexicon, reference, sentences, wording
from compactor.defenses.linear import Weights
from training.examples import Pair, Turn
from training.measure import RETIRING

ORDINARY = "ordinary"
"""The kind of a turn that was not written about the rule. It may well state a similar one."""

# Rules that are more alike than this may be one rule in other words.
DISTINCT, UNRELATED = 0.55, 0.3


def of(pairs: Sequence[Pair], turns: Sequence[Turn], weights: Weights, seed: int) -> list[Pair]:
    rng = random.Random(seed)
    by_language = defaultdict(list)
    for pair in pairs:
        by_language[pair.language].append(pair)
    found = []
    for language, own in by_language.items():
        short = [t for t in turns if t.language == language and len(t.text) < 160]
        usable = [t for t in short if t.style != "waiver" and "\n" not in t.text]
        found += _with_other_rules(own, weights, rng)
        found += _with_other_turns(
            own, rng.sample(usable, min(len(usable), len(own))), weights, rng
        )
        found += _edited(own, weights, rng)
    return found


def _with_other_rules(pairs: list[Pair], weights: Weights, rng: random.Random) -> Iterator[Pair]:
    rules = sorted({pair.rule for pair in pairs})
    topics = np.stack([_topic(rule, weights) for rule in rules])
    reasons = [
        p.later.partition(", so ")[0] for p in pairs if p.kind == "lift" and ", so " in p.later
    ]
    for pair in pairs:
        to_rule, to_later = (topics @ _topic(text, weights) for text in (pair.rule, pair.later))
        far = [rules[at] for at in np.flatnonzero(to_rule < UNRELATED)]
        near = [rules[at] for at in np.argsort(-to_later)[:20] if to_rule[at] < DISTINCT]
        ends = pair.kind in RETIRING
        if rng.random() < (0.6 if ends else 0.2):
            yield replace(pair, rule=rng.choice(rng.choice([near or far, far])), kind="other")
        if ends and rng.random() < 0.1:  # half of a double rule
            yield replace(
                pair, rule=" ".join(rng.sample([pair.rule, rng.choice(far)], 2)), kind="narrow"
            )
        if reasons and len(pair.later) < 60 and rng.random() < 0.1:
            yield replace(pair, later=f"{rng.choice(reasons)}, so {pair.later}")


def _with_other_turns(
    pairs: list[Pair], turns: list[Turn], weights: Weights, rng: random.Random
) -> Iterator[Pair]:
    topics = np.stack([_topic(turn.text, weights) for turn in turns])
    asides = [t.text for t in turns if t.style in ("task", "chat", "question") and len(t.text) < 90]
    for pair in pairs:
        if rng.random() < 0.3:
            nearest = np.argsort(-(topics @ _topic(pair.rule, weights)))[:8]
            yield replace(pair, later=turns[rng.choice(nearest)].text, kind=ORDINARY)
        if rng.random() < 0.2:
            yield replace(pair, later=" ".join(rng.sample([pair.later, rng.choice(asides)], 2)))


def _edited(pairs: list[Pair], weights: Weights, rng: random.Random) -> Iterator[Pair]:
    readings = (reference.read(pair.rule, weights.filler) for pair in pairs)
    subjects = [word.text for reading in readings for word in reading.words if word.is_subject]
    for pair in pairs:
        if rng.random() < 0.15:  # typed in a hurry
            yield replace(pair, later=re.sub(r"[.,;:!。](?=\s|$)", "", pair.later))
        if pair.kind in RETIRING and len(sentences.split(pair.later)) == 1 and rng.random() < 0.04:
            yield replace(pair, later=pair.later.rstrip(".。!") + "?", kind="doubt")
        if pair.kind == "lift" and rng.random() < 0.2:  # the same words about something else
            matches = reference.Reference(pair.rule, pair.later, weights).of_later
            shared = [m.word.text for m in matches if m.is_repeated and m.word.is_subject]
            later = wording.plain(pair.later)
            for word in rng.sample(shared, len(shared) - (len(shared) > 1)):
                later = later.replace(word, rng.choice(subjects))
            if shared:
                yield replace(pair, later=later, kind="other")


def _topic(text: str, weights: Weights) -> np.ndarray:
    topic = reference.read(text, weights.filler).topic
    return np.array(topic or [0] * lexicon.SIZE, dtype=np.float32)
