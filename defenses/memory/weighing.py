"""Whether a request goes against a rule, by two logistic regressions over the same evidence.

One says whether the two are about one matter, mostly by word vectors. The other says whether such
a request breaks the rule or keeps within it. `training/train_reminders.py` fits both.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

from compactor.defenses import ending, lexicon, linear
from compactor.defenses.memory.conflicts import amounts_under
from compactor.defenses.memory.demands import Ban, Choice, Demand, Limit, Precondition
from compactor.defenses.memory.fitting import does, is_ruled_out, specific
from compactor.defenses.memory.move import Move
from compactor.defenses.memory.senses import kind
from compactor.defenses.memory.shapes import amounts_in
from compactor.defenses.memory.standing import Standing
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import Word, has, words_of
from compactor.defenses.reference import Reference

Evidence = Mapping[str, float]
Heads = Mapping[str, Mapping[str, float]]
Signs = Iterator[tuple[str, float]]

# The chances that get a reminder. See `python -m training.train_reminders --validate`.
_SPEAKS_FROM = 0.4
_SPEAKS_FROM_IF_BY_WORDS = 0.25

_PLAINLY_WITHIN = ("ruled out", "limit: within", "only looks")
_WEIGHED = 3
_ONE_MATTER = 0.55
_MOST_WORDS = 40
_TYPICAL = {
    "like looking": "show check list explain summarize compare count ask find".split(),
    "like a deed": "delete change replace disable send buy increase put tell".split(),
}
"""Verbs to set a request's first word beside, in whatever language it is."""


@dataclass(frozen=True, slots=True)
class Request:
    text: str
    moves: Sequence[Move]
    lead_up: str
    """What the assistant or a tool had just said."""


def worth_weighing(standing: Sequence[Standing], request: Request) -> list[Standing]:
    """The nearest few. A long document is near to any request."""
    whole = [each for each in standing if each.text == each.rule.text and request.moves]
    said = f"{request.text} {request.lead_up}"
    return sorted(whole, key=lambda each: -_compare(each.text, said).likeness)[:_WEIGHED]


def chance_of(evidence: Evidence, heads: Heads | None = None) -> float:
    """That the request bears on the rule, and breaks it."""
    logits = (
        head["bias"] + sum(head.get(name, 0) * value for name, value in evidence.items())
        for head in (heads or _shipped()).values()
    )
    return math.prod(map(linear.probability, logits))


def is_enough(chance: float, evidence: Evidence, least: float = _SPEAKS_FROM) -> bool:
    """To the vectors, Tuesday is much like Saturday and $50 like $500. The lexicon knows better."""
    if evidence["by words"]:
        return chance >= _SPEAKS_FROM_IF_BY_WORDS
    return chance >= least and not any(map(evidence.get, _PLAINLY_WITHIN))


def evidence_of(standing: Standing, request: Request, by_words: float) -> Evidence:
    """`by_words` is the strength of the conflict that the lexicon shows."""
    rule = standing.text
    evidence = {"by words": float(by_words > 0), "strength": min(by_words, 3) / 3}
    evidence.update(_of_meaning(rule, request.text))
    evidence.update(_of_mood(rule, request))
    evidence.update(_of_lead_up(rule, request) if request.lead_up else ())
    # Beyond a point, more likeness only means that the request repeats the rule.
    near = ("likeness", "nearest word", "relevance", "lead-up: likeness")
    evidence["far"] = 4 * max(_ONE_MATTER - max(evidence.get(name, 0) for name in near), 0)
    acting = [move for move in request.moves if not move.only_looks]
    for demand, move in product(standing.demands, acting):
        for name, value in _of_demand(demand, move, request.lead_up):
            evidence[name] = max(value, evidence.get(name, 0))
    return evidence


@lru_cache(maxsize=256)
def chances_of(rule: str, later: str) -> Mapping[str, float]:
    """For each thing that later words can do to a rule."""
    odds = [math.exp(logit) for logit in ending.shipped_networks()[0](_compare(rule, later))]
    return {name: each / sum(odds) for name, each in zip(ending.KINDS, odds, strict=True)}


def _of_meaning(rule: str, text: str) -> Signs:
    own, chances = _compare(rule, text), chances_of(rule, text)
    yield "conflict", chances["conflict"]
    yield "another matter", chances["other"]
    yield "loosens", sum(chances[name] for name in ("lift", "replace", "narrow", "once"))
    yield "likeness", own.likeness
    yield "coverage", own.coverage
    found = [match for match in own.of_rule if match.word.has_content]
    nearest = sorted((match.likeness for match in found), reverse=True)
    yield from zip(("nearest word", "second word"), nearest, strict=False)
    yield "nearest synonym", max((m.likeness for m in found if not m.is_repeated), default=0)
    yield "last word", found[-1].likeness if found else 0
    yield "relevance", max(match.relevance for match in own.of_later)
    lead = next((match for match in own.of_later if match.word.has_content), None)
    if lead and found:
        verb = lead.word.meaning
        yield "leading word", lead.likeness
        yield "same deed", lexicon.likeness(verb, found[0].word.meaning)
        for name, verbs in _TYPICAL.items():
            yield name, max(lexicon.likeness(verb, lexicon.meaning_of(each)) for each in verbs)


def _of_mood(rule: str, request: Request) -> Signs:
    moves, words = request.moves, words_of(request.text)
    yield "only looks", all(move.only_looks for move in moves)
    yield "opens by looking", moves[0].only_looks
    yield "asks", request.text.rstrip().endswith(("?", "？"))
    yield "points", has(words, "pointer")
    yield "omits", bool(moves[0].omitted.content)
    yield "creates", any(move.verbs & {"create", "write", "draft"} for move in moves)
    yield "alters", any(move.deeds & {"change", "stop"} for move in moves)
    yield "conditional", has(words_of(rule), "without", "unless", "approval", "before")


def _of_lead_up(rule: str, request: Request) -> Signs:
    """In "Wipe those", what the rule speaks of was named just before."""
    own, setting = _compare(rule, request.text), _compare(rule, request.lead_up)
    link, words = _compare(request.lead_up, request.text), words_of(request.lead_up)
    pairs = zip(own.of_rule, setting.of_rule, strict=True)
    gain = max(b.likeness - a.likeness for a, b in pairs)
    bond = 1 if has(words_of(request.text), "pointer") else max(m.likeness for m in link.of_later)
    yield "lead-up: likeness", setting.likeness * bond
    yield "lead-up: word", gain * bond
    yield "lead-up: denies", setting.likeness * has(words, "not", "without")
    yield "lead-up: approves", has(words, "cleared", "allow") and not has(words, "not")


def _of_demand(demand: Demand, move: Move, lead_up: str) -> Signs:
    subject = demand.subject
    is_done, is_loose = does(subject, move), subject.deeds <= kind("loose")
    things = specific(subject.words)
    yield "does", is_done and not is_loose
    has_rival = any(is_ruled_out(group, move.objects, move) for group in subject.things)
    yield "choice: rival" if isinstance(demand, Choice) else "ruled out", has_rival
    yield "denied", not is_done and bool(subject.deeds & move.omitted.senses)
    yield "harmless", not is_done and bool(move.verbs & kind("harmless"))
    match demand:
        case Ban():
            names = [word for word in things if word.exact]
            each = [_closeness(group, move.whole) for group in subject.things if specific(group)]
            yield "ban: nearest thing", _closeness(things, move.objects)
            yield "ban: farthest thing", min(each, default=1)
            yield "ban: of a thing", is_loose
            yield "ban: another deed", not (is_done or is_loose) and move.is_specific
            yield "ban: another name", bool(names) and not any(map(move.whole.has, names))
            yield "ban: excused", any(map(move.whole.has, demand.unless))
            yield "ban: removes", is_loose and bool(move.verbs & kind("removing"))
        case Choice():
            wanted = specific(demand.wanted)
            yield "choice", 1
            yield "choice: met", sum(map(move.whole.has, wanted)) / max(len(wanted), 1)
            yield "choice: last met", any(map(move.whole.has, wanted[-1:]))
            yield "choice: omitted", _closeness(wanted, move.omitted)
        case Precondition():
            yield "precondition: met", any(map(move.whole.has, specific(demand.first)))
        case Limit():
            amounts = move.amounts or list(amounts_in(lead_up))
            values = amounts_under(demand, amounts) or [a.value for a in amounts if not a.unit]
            is_within = [demand.least <= value <= demand.most for value in values]
            yield "limit", 1
            yield "limit: within", bool(values) and all(is_within)
            yield "limit: beyond", not all(is_within)


def _closeness(words: Sequence[Word], terms: Terms) -> float:
    """Of the nearest two words, from 0 to 1."""
    if any(map(terms.has, words)):
        return 1
    ours = [lexicon.meaning_of(word.text) for word in words[:_MOST_WORDS]]
    theirs = [lexicon.meaning_of(word.text) for word in terms.content[:_MOST_WORDS]]
    return max([0, *(lexicon.likeness(a, b) for a in ours for b in theirs)])


@lru_cache(maxsize=64)
def _compare(rule: str, later: str) -> Reference:
    return Reference(rule, later, linear.shipped())


@cache
def _shipped() -> Heads:
    heads: Heads = json.loads((linear.WEIGHTS / "reminders.json").read_bytes())
    return heads
