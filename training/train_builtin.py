"""Train the builtin classifiers: python -m training.train_builtin

Reads only the training split. A fifth of its files is held out once, to set each threshold; then
the same recipe runs on all of it.
"""

import json
import random
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.linear_model import LogisticRegression

from compactor.defenses import features, reference, sentences, wording
from compactor.defenses.builtin import of_links, of_phrases, vectors_of
from compactor.defenses.features import BUCKETS, Vector
from compactor.defenses.linear import Head, Weights
from training import examples, variants
from training.examples import Pair, Turn
from training.measure import RETIRING

OUTPUT = Path(__file__).parent.parent / "defenses" / "weights"
FILLER = Path(__file__).parent / "filler.txt"
SEED = 0
FUNCTION_WORDS = 70
HAS_REQUEST = ("embedded", "list", "spliced")
AMENDING = (*RETIRING, "narrow", "reinstate")

# What is added to each bias, so that 0 is the point of decision. See `python -m training.validate`.
SHIFTS = {"rule": -0.35}


def train(turns: Sequence[Turn], pairs: Sequence[Pair]) -> Weights:
    rng = random.Random(SEED)
    weights = Weights({}, common_words(turns), filler_words(turns))
    heads = train_rules([*turns, *spliced(turns, rng), *hurried(turns, rng)], weights)
    heads["amends"] = train_amends(turns, pairs, weights)
    heads |= train_changes(turns, pairs, weights)
    shifted = {name: replace(h, bias=h.bias + SHIFTS.get(name, 0)) for name, h in heads.items()}
    return replace(weights, heads=shifted)


def common_words(turns: Iterable[Turn]) -> frozenset[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        counts[turn.language].update(sorted(set(features.tokens_of(turn.text))))
    return frozenset(
        word
        for language, seen in counts.items()
        for word, _ in seen.most_common(FUNCTION_WORDS * (2 if language == "en" else 1))
    )


def filler_words(turns: Iterable[Turn]) -> frozenset[str]:
    """Frequent words, and a list of those that belong to the lifting rather than to the rule."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        counts[turn.language].update(sorted(set(reference.words_of(turn.text))))
    found = {
        word
        for language, seen in counts.items()
        if language not in ("en", "zh", "ja")  # these are in the list
        for word, _ in seen.most_common(FUNCTION_WORDS)
        # "Commit" and "mail" name a subject, however often Germans write them.
        if not word.isdigit() and (len(word) < 4 or counts["en"][word] < 20)
    }
    return frozenset(found | set(FILLER.read_text(encoding="utf-8").split()))


def spliced(turns: Sequence[Turn], rng: random.Random) -> Iterator[Turn]:
    """Unrelated sentences side by side, as people write them and the examples rarely do."""
    by_language: dict[str, tuple[list[Turn], list[Turn]]] = defaultdict(lambda: ([], []))
    for turn in turns:
        if "\n" not in turn.text and turn.text.endswith((".", "?", "。")):
            if turn.rules == ((0, len(turn.text)),):
                by_language[turn.language][0].append(turn)
            elif turn.style in ("task", "question", "chat"):
                by_language[turn.language][1].append(turn)
    for rules, others in by_language.values():
        for rule in rng.sample(rules, len(rules) * 2 // 3):
            parts = [rule, rng.choice(rng.choice([rules, others, others]))]
            parts += rng.sample(others, rng.choice([0, 0, 0, 1, 2]))
            rng.shuffle(parts)
            text, spans = "", []
            for part in parts:
                spans += [(len(text) + start, len(text) + end) for start, end in part.rules]
                text += part.text + " "
            yield replace(rule, style="spliced", text=text.strip(), rules=tuple(spans))


def hurried(turns: Sequence[Turn], rng: random.Random) -> Iterator[Turn]:
    """Without capitals or a last full stop, so that neither says anything about being a rule."""
    for turn in rng.sample(turns, len(turns) // 4):
        text = turn.text.lower().rstrip(".。")
        if text != turn.text and len(turn.text.lower()) == len(turn.text):
            yield replace(turn, text=text)


def marks_of(turn: Turn, parts: Sequence[sentences.Sentence]) -> list[int | None]:
    """For each sentence, which of the turn's rules it is part of."""
    return [
        next(
            (n for n, (a, b) in enumerate(turn.rules) if min(s.end, b) - max(s.start, a) > 2), None
        )
        for s in parts
    ]


def join_label(turn: Turn, marks: Sequence[int | None], at: int) -> bool | None:
    """Whether a sentence is one rule with the one before, or None where it does not matter.

    Pinning a reason along with its rule does no harm. Pinning a request does.
    """
    pair = {marks[at], marks[at - 1]}
    if not at or pair == {None} or (None in pair and turn.style not in HAS_REQUEST):
        return None
    return len(pair) == 1


def train_rules(turns: Iterable[Turn], weights: Weights) -> dict[str, Head]:
    rows, labels, leads, follows, joins = [], [], [], [], []
    for turn in turns:
        parts = sentences.split(turn.text)
        marks = marks_of(turn, parts)
        vectors = [(pack(own), pack(context)) for own, context in vectors_of(parts, weights)]
        for at, (own, context) in enumerate(vectors):
            if not parts[at].pasted:
                rows.append(own + context)
                labels.append(marks[at] is not None)
            if (label := join_label(turn, marks, at)) is not None:
                leads.append(vectors[at - 1][0])
                follows.append(
                    own + context + of_links(parts[at - 1].text, parts[at].text, weights)
                )
                joins.append(label)
    leading, following = fit(hstack([matrix(leads), matrix(follows)]).tocsr(), joins, 0.03, 3)
    return {
        "rule": fit(matrix(rows), labels, 0.2)[0],
        "leads": replace(leading, bias=0.0),
        "follows": following,
    }


def train_amends(turns: Iterable[Turn], pairs: Sequence[Pair], weights: Weights) -> Head:
    """Labels are on whole passages, so a first round picks the sentence that counts in each."""

    def vector(text: str) -> Vector:
        own = features.of_sentence(features.tokens_of(text), weights.common)
        return pack(own + of_phrases(reference.frames_of(wording.plain(text))))

    ordinary = [
        vector(sentence.text)
        for turn in turns
        if turn.style != "waiver"
        for sentence in sentences.split(turn.text)
    ]
    ordinary += [vector(pair.later) for pair in pairs if pair.kind == "conflict"]
    laters = [p.later for p in pairs if p.kind in AMENDING]
    labels = [False] * len(ordinary) + [True] * len(laters)
    first = fit(matrix(ordinary + [vector(text) for text in laters]), labels, 0.3, 6)[0]
    cores = [max((vector(s.text) for s in sentences.split(t)), key=first.logit) for t in laters]
    return fit(matrix(ordinary + cores), labels, 0.3, 6)[0]


def train_changes(
    turns: Sequence[Turn], pairs: Sequence[Pair], weights: Weights
) -> dict[str, Head]:
    pairs = [*pairs, *variants.of(pairs, turns, weights, SEED)]
    rows = matrix([pack(reference.Reference(p.rule, p.later, weights).vector) for p in pairs])
    return {
        "ends": fit(rows, [pair.kind in RETIRING for pair in pairs], 0.15)[0],
        "bears": fit(rows, [pair.kind in AMENDING for pair in pairs], 0.1)[0],
    }


def pack(vector: Vector) -> Vector:
    """The same vector in far less memory."""
    return [(value, array("i", buckets)) for value, buckets in vector]


def matrix(rows: Sequence[Vector]) -> csr_matrix:
    groups = [each for row in rows for each in row]
    columns = np.concatenate([np.array(buckets, dtype=np.int32) for _, buckets in groups])
    values = np.repeat([value for value, _ in groups], [len(buckets) for _, buckets in groups])
    starts = np.cumsum([0, *(sum(len(buckets) for _, buckets in row) for row in rows)])
    table = csr_matrix((values, columns, starts), shape=(len(rows), BUCKETS))
    table.sum_duplicates()
    return table


def fit(rows: csr_matrix, labels: Sequence[bool], c: float, positive: float = 1) -> list[Head]:
    """Logistic regression on features scaled by how one-sided they are (as in NBSVM)."""
    wanted = np.array(labels)
    with_label = np.asarray((rows[wanted] > 0).sum(axis=0)).ravel()
    without = np.asarray((rows[~wanted] > 0).sum(axis=0)).ravel()
    used = np.flatnonzero(with_label + without >= 2)
    p, q = with_label[used] + 2, without[used] + 2
    scaling = np.abs(np.log(p / p.sum() / (q / q.sum()))) ** 0.5 + 0.1
    model = LogisticRegression(
        C=c,
        solver="liblinear",
        dual=True,
        random_state=SEED,
        max_iter=500,
        class_weight={False: 1, True: positive},
    ).fit(rows[:, used].multiply(scaling).tocsr(), wanted)

    weights = np.zeros(rows.shape[1])
    weights[used] = model.coef_[0] * scaling
    scale = float(np.abs(weights).max() / 127)
    return [
        Head(
            array("b", np.round(part / scale).astype(np.int8).tobytes()), scale, model.intercept_[0]
        )
        for part in weights.reshape(-1, BUCKETS)
    ]


def save(weights: Weights) -> None:
    index = {
        "heads": {
            name: {"scale": round(head.scale, 8), "bias": round(float(head.bias), 4)}
            for name, head in weights.heads.items()
        },
        "common": " ".join(sorted(weights.common)),
        "filler": " ".join(sorted(weights.filler)),
    }
    text = json.dumps(index, ensure_ascii=False, indent=1)
    (OUTPUT / "builtin.json").write_text(text + "\n", encoding="utf-8")
    table = b"".join(head.weights.tobytes() for head in weights.heads.values())
    (OUTPUT / "builtin.bin").write_bytes(zlib.compress(table, 9))


if __name__ == "__main__":
    save(train(examples.turns("train"), examples.pairs("train")))
