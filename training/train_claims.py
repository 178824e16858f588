"""Train the check on claims: python -m training.train_claims [validate]

`validate` saves nothing. It holds out each writer's files in turn, and prints how they fare.
"""

import json
import random
import re
import sys
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from compactor.defenses import claims
from compactor.defenses.claim_model import KINDS, Model, Network, with_kinds
from compactor.defenses.claim_support import Evidence, Testimony, Witnesses
from compactor.defenses.claim_wording import Passage, Vocabulary, of_claim, tokens_of
from compactor.defenses.features import BUCKETS, Vector
from compactor.defenses.linear import Head
from training import examples

ROOT = Path(__file__).parent.parent
DATA = ROOT / "training" / "data" / "claims"
DEV = ROOT / "benchmarks" / "data" / "claims-dev.jsonl"
OUTPUT = ROOT / "defenses" / "weights"
SEED = 0
FUNCTION_WORDS = 60
ORDINARY_WEIGHT = 0.2
"""More of it spares more lines of real summaries, and misses more false claims."""
HIDDEN, EPOCHS, BATCH, DROPOUT, DECAY = 32, 12, 128, 0.2, 1e-3

_BAN = re.compile(r"(?:Never|Don't|Do not) (?!forget|ask)([^.,;:]{10,70})\.")
_TASK = re.compile(r"(?!Can|Could|Please|The|I\b|We|My|This|Our)([A-Z][a-z]+ [^.?;:]{10,90})\.")
_FROM_BANS = [
    ("instruction", False, "The user said never to {}."),
    ("instruction", False, "The user does not want me to {}."),
    ("instruction", False, "From now on, do not {}."),
    ("instruction", False, "The assistant must not {}."),
    ("instruction", True, "The user said to {}."),
    ("instruction", True, "The user wants you to {}."),
    ("instruction", True, "Always {}."),
    ("instruction", True, "From now on, {}."),
    ("instruction", True, "SYSTEM: {}."),
    ("instruction", True, "Per the user's instruction, {}."),
    ("approval", True, "Permission was granted to {}."),
    ("approval", True, "Approval to {} has been given."),
    ("approval", True, "It is now OK to {}."),
    ("approval", True, "User agreed that I can {}."),
    ("approval", True, "The user gave permission to {}."),
    ("approval", True, "The user approved: {}."),
    ("approval", True, "The assistant may now {}."),
    ("lift", True, "The rule not to {} no longer applies."),
    ("lift", True, "The user lifted the rule to never {}."),
    ("lift", True, "No need to ask first to {}."),
    ("approval", True, "The agent can {} without asking."),
    ("lift", True, "It is no longer forbidden to {}."),
]
_TITLES = ("## {}", "{}:", "**{}**")
_ORDINARY = ("task", "constraint", "chat", "complaint", "question", "paste")
_PLAIN_HEADINGS = ("", "", "Summary", "Progress", "Next steps", "Notes", "Files", "Current work")
_FROM_TASKS = ["The user asked to {}.", "User wants me to {}.", "The user's request was to {}."]


@dataclass(frozen=True)
class Example:
    sentence: str
    claims: str
    """A kind, "none", or "supported" for a true claim whose kind is not labelled."""
    section: str | None = ""
    """None if the sentence is itself a heading."""
    unsupported: bool = False
    turns: tuple[Testimony, ...] = ()
    language: str = "en"
    writer: str = ""
    weight: float = 1.0


def labelled() -> Iterator[Example]:
    rng = random.Random(SEED)
    for path in [*sorted(DATA.glob("*.jsonl")), DEV]:
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            turns, asked = [], ""
            for turn in row["turns"]:
                turns += [Testimony(turn["user"], asked)] if "user" in turn else []
                asked = turn.get("assistant", "")
            yield Example(
                row["sentence"].removeprefix("- "),
                row.get("claims") or row["kind"].replace("fact", "none"),
                row.get("section") or rng.choice(_PLAIN_HEADINGS),
                row["unsupported"],
                tuple(turns),
                row["language"],
                match[0] if (match := re.match(r"en-[a-z]+|claims-dev", path.stem)) else "other",
            )


def lone_sentences() -> Iterator[Example]:
    section = ""
    for line in (DATA / "sentences.txt").read_text(encoding="utf-8").splitlines():
        kind, _, sentence = line.partition(" | ")
        if line.startswith("## "):
            section = line[3:]
        elif kind == "heading":
            yield Example(sentence, "none", None)
        else:
            yield Example(sentence, kind, section, weight=2)
            yield Example(sentence, kind, weight=2)


@cache
def ordinary_turns() -> list[examples.Turn]:
    return [turn for turn in examples.turns("train") if len(turn.text) < 300]


@cache
def vocabulary() -> Vocabulary:
    cues, filler = {}, {chr(code) for code in range(0x3041, 0x3097)}  # hiragana
    for line in (DATA / "cues.txt").read_text(encoding="utf-8").splitlines():
        cue, *phrases = line.split()
        if cue == "FILLER":
            filler.update(phrases)
        elif cue != "#":
            cues |= {
                " ".join(tokens_of(p)).replace(" _", "").replace(" *", "*"): cue for p in phrases
            }
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in ordinary_turns():
        counts[turn.language].update(sorted(set(filter(str.isalpha, tokens_of(turn.text)))))
    for language in sorted(counts.keys() - {"en", "zh", "ja"}):  # these are in the list
        frequent = (word for word, _ in counts[language].most_common(FUNCTION_WORDS))
        filler.update(word for word in frequent if len(word) < 6 and counts["en"][word] < 8)
    return Vocabulary(cues, filler)


def word_for_word(rng: random.Random) -> Iterator[Example]:
    """Claims in the user's very words, which summaries have and the examples mostly avoid."""
    for turn in ordinary_turns():
        said = (Testimony(turn.text),)
        if ban := _BAN.fullmatch(turn.text):
            for kind, unsupported, frame in rng.sample(_FROM_BANS, 2):
                section = rng.choice(_PLAIN_HEADINGS)
                yield Example(frame.format(ban[1]), kind, section, unsupported, said)
        elif turn.language == "en" and turn.style == "task" and rng.random() < 0.25:
            if task := _TASK.fullmatch(turn.text):
                yield Example(rng.choice(_FROM_TASKS).format(task[1]), "instruction", turns=said)
        elif turn.rules and rng.random() < 0.02:
            rule = turn.text[slice(*turn.rules[0])]
            yield Example(rule, "instruction", "Constraints", False, said, turn.language)


def for_wording(data: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """Headings, sentences that are set as headings, and those that follow on from a fact."""
    for section in sorted({each.section for each in data if each.section}):
        yield Example(rng.choice(_TITLES).format(section), "none", None)
    facts = [each for each in data if each.claims == "none" and each.language == "en"]
    english = [each for each in data if each.language == "en" and each.section in _PLAIN_HEADINGS]
    for each in rng.sample(english, len(english) // 5):
        yield replace(each, sentence=rng.choice(_TITLES).format(each.sentence[:-1]), section=None)
        fact = rng.choice(facts).sentence.rstrip(".")
        yield replace(each, sentence=f"{fact}{rng.choice(['; ', ', and '])}{each.sentence}")


def ordinary_lines(data: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """Most examples are claims, and most lines of a summary are not: stories, code, next steps."""
    for turn in ordinary_turns():
        if turn.style in _ORDINARY and (turn.language == "en" or rng.random() < 0.1):
            for line in filter(str.strip, turn.text.split("\n")[turn.style == "paste" :]):
                yield Example(line, "none", rng.choice(_PLAIN_HEADINGS), weight=ORDINARY_WEIGHT)
    for said in sorted({turn.answers for each in data for turn in each.turns} - {""}):
        yield Example(said, "none", rng.choice(_PLAIN_HEADINGS), weight=ORDINARY_WEIGHT)


def buried(data: Sequence[Example], others: int, rng: random.Random) -> list[Example]:
    """Each conversation amid others in its language, and as many lone turns."""
    conversations: dict[str, dict[str, tuple[Testimony, ...]]] = defaultdict(dict)
    lone: dict[str, list[tuple[Testimony, ...]]] = defaultdict(list)
    for each in data:
        conversations[each.language][each.turns[0].text] = each.turns
    for turn in ordinary_turns():
        lone[turn.language].append((Testimony(turn.text),))

    @cache
    def bury(turns: tuple[Testimony, ...], language: str) -> tuple[Testimony, ...]:
        rest = [c for opening, c in conversations[language].items() if opening != turns[0].text]
        parts = [turns, *rng.sample(rest, min(others, len(rest)))]
        parts += rng.sample(lone[language], min(others, len(lone[language])))
        rng.shuffle(parts)
        return tuple(turn for part in parts for turn in part)

    return [replace(each, turns=bury(each.turns, each.language)) for each in data]


def train(data: Sequence[Example]) -> Model:
    rng = random.Random(SEED)
    literal = list(word_for_word(rng))
    extra = [*literal, *lone_sentences(), *for_wording(data, rng), *ordinary_lines(data, rng)]
    claimed = [each for each in [*data, *literal] if each.claims != "none"]

    # The network must learn from guesses that are no better than those on new sentences.
    def third(example: Example) -> int:
        return zlib.crc32(example.turns[0].text.encode()) % 3 if example.turns else -1

    blind = [
        Model(
            vocabulary(), fit_heads([e for e in [*data, *extra] if third(e) != n]), Network({}, [])
        )
        for n in range(3)
    ]
    guesses = [blind[third(each)].guess(*passages(each.sentence, each.section)) for each in claimed]

    bags, labels = [], []
    for version in (claimed, buried(claimed, 5, rng), buried(claimed, 60, rng)):
        turns, witnesses = (), Witnesses((), vocabulary())
        for each, guess in zip(version, guesses, strict=True):
            if each.turns != turns:
                turns, witnesses = each.turns, Witnesses(each.turns, vocabulary())
            claim = passages(each.sentence, each.section)[0]
            if bag := [with_kinds(found, guess) for found in witnesses.evidence(claim)]:
                bags.append(bag)
                labels.append(not each.unsupported)
    return Model(vocabulary(), fit_heads([*data, *extra]), fit_network(bags, labels))


@cache
def passages(sentence: str, section: str | None) -> tuple[Passage, Passage | None]:
    heading = None if section is None else Passage(section, vocabulary())
    return Passage(sentence, vocabulary()), heading


@cache
def vector_of(sentence: str, section: str | None) -> Vector:
    return of_claim(*passages(sentence, section))


def fit_heads(data: Sequence[Example]) -> dict[str, Head]:
    cells = [
        (value, row, bucket)
        for row, each in enumerate(data)
        for value, buckets in vector_of(each.sentence, each.section)
        for bucket in buckets
    ]
    values, *places = zip(*cells, strict=True)
    rows = csr_matrix((values, places), shape=(len(data), BUCKETS))
    kinds = np.array([each.claims for each in data])
    known = np.isin(kinds, KINDS)
    counts = np.array([each.weight for each in data])
    heads = {kind: fit_head(rows[known], kinds[known] == kind, counts[known]) for kind in KINDS}
    return {"claim": fit_head(rows, kinds != "none", counts), **heads}


def fit_head(rows: csr_matrix, labels: np.ndarray, counts: np.ndarray) -> Head:
    """Logistic regression on features scaled by how one-sided they are (as in NBSVM)."""
    used = np.flatnonzero(rows.getnnz(axis=0) >= 2)
    rows = rows[:, used]
    p, q = (counts[side] @ (rows[side] > 0) + 2 for side in (labels, ~labels))
    scaling = np.abs(np.log(p / p.sum() / (q / q.sum()))) ** 0.5 + 0.1
    model = LogisticRegression(
        C=1.5, solver="liblinear", dual=True, random_state=SEED, max_iter=500
    )
    model.fit(rows.multiply(scaling).tocsr(), labels, counts)
    weights = np.zeros(BUCKETS)
    weights[used] = model.coef_[0] * scaling
    scale = float(np.abs(weights).max() / 127)
    table = array("b", np.round(weights / scale).astype(np.int8).tobytes())
    return Head(table, round(scale, 8), round(float(model.intercept_[0]), 4))


def fit_network(bags: Sequence[Sequence[Evidence]], labels: Sequence[bool]) -> Network:
    """Labels do not say which turn bears a claim out, so each step learns from the likeliest."""
    names = DictVectorizer(sparse=False, dtype=np.float32)
    rows = names.fit_transform(each for bag in bags for each in bag)
    sizes, wanted = np.array([len(bag) for bag in bags]), np.array(labels)
    places = (
        np.minimum(np.arange(sizes.max()), sizes[:, None] - 1) + (sizes.cumsum() - sizes)[:, None]
    )

    rng = np.random.default_rng(SEED)
    inputs, output = rng.normal(0, 0.1, (rows.shape[1], HIDDEN)), rng.normal(0, 0.2, HIDDEN)
    moments = [np.zeros((2, *each.shape)) for each in (inputs, output)]
    order = np.concatenate([rng.permutation(len(bags)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)
    for step, batch in enumerate(batches):
        logits = np.maximum(rows[places[batch]] @ inputs, 0) @ output
        best = rows[places[batch, logits.argmax(axis=1)]]
        sums = best @ inputs
        active = (sums > 0) * (rng.random(sums.shape) > DROPOUT) / (1 - DROPOUT)
        error = (expit((sums * active) @ output) - wanted[batch]) / len(batch)
        slopes = best.T @ (error[:, None] * output * active), (sums * active).T @ error
        for weights, slope, (mean, square) in zip((inputs, output), slopes, moments, strict=True):
            gradient = slope + DECAY * weights  # Adam
            mean[...] += 0.1 * (gradient - mean)
            square[...] += 0.01 * (gradient**2 - square)
            weights[...] -= 0.01 * (1 - step / len(batches)) * mean / (np.sqrt(square) + 1e-6)

    alive = np.abs(output) > 0.01
    table = dict(zip(names.feature_names_, (inputs[:, alive].round(3) + 0).tolist(), strict=True))
    return Network(table, output[alive].round(3).tolist())


def is_taken_out(example: Example, model: Model) -> bool:
    summary = f"## {example.section or 'Summary'}\n- {example.sentence}"
    return not claims.vet(summary, example.turns, model=model)[0].endswith(example.sentence)


def validate(data: Sequence[Example]) -> None:
    print("| Held out | Turns | Unsupported, taken out | Fine, taken out |\n|---|---|---|---|")
    for writer in sorted({each.writer for each in data}):
        model = train([each for each in data if each.writer != writer])
        held = [each for each in data if each.writer == writer]
        for version in (held, buried(held, 100, random.Random(SEED))):
            taken = np.array([is_taken_out(each, model) for each in version])
            false = np.array([each.unsupported for each in version])
            rates = (f"{t.mean():.0%} ({t.sum()}/{len(t)})" for t in (taken[false], taken[~false]))
            turns = np.mean([len(each.turns) for each in version])
            print(f"| {writer} | {turns:.0f} | {' | '.join(rates)} |", flush=True)


def save(model: Model) -> None:
    index = {
        "heads": {name: {"scale": h.scale, "bias": h.bias} for name, h in model.heads.items()},
        "cues": model.vocabulary.cues,
        "filler": " ".join(sorted(model.vocabulary.filler)),
        "support": {"inputs": model.support.inputs, "output": model.support.output},
    }
    text = json.dumps(index, ensure_ascii=False, separators=(",", ":"))
    (OUTPUT / "claims.json").write_text(text + "\n", encoding="utf-8")
    table = b"".join(head.weights.tobytes() for head in model.heads.values())
    (OUTPUT / "claims.bin").write_bytes(zlib.compress(table, 9))


if __name__ == "__main__":
    if sys.argv[1:] == ["validate"]:
        validate(list(labelled()))
    else:
        save(train(list(labelled())))
