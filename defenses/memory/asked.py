"""The moves that a request asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from compactor.defenses.memory import shapes
from compactor.defenses.memory.move import MOST_MOVES, Move, verb_of
from compactor.defenses.memory.senses import kind, widened
from compactor.defenses.memory.terms import LONGEST, Terms
from compactor.defenses.memory.words import Word, has, split_at, words_of

_BEFORE_A_PAST = frozenset("i we he she they was were has have had already been just".split())


@dataclass(frozen=True, slots=True)
class _Clause:
    said: Sequence[Word] = ()
    denied: Sequence[Word] = ()
    only_looks: bool = False


def moves_in(text: str, *, by_agent: bool = False) -> list[Move]:
    """One for each clause that has a verb. The other clauses tell of the circumstances."""
    text = text[:LONGEST]
    clauses = list(_clauses(text, by_agent))
    omitted = Terms([word for clause in clauses for word in clause.denied])
    whole = Terms(
        [word for clause in clauses for word in clause.said], "" if omitted.words else text
    )
    amounts = list(shapes.amounts_in(text))
    leading = [clause for clause in clauses if verb_of(clause.said)]
    around = [w for c in clauses if not (c.only_looks or verb_of(c.said)) for w in c.said]
    if _size(around) > (2 if leading else 0):
        leading.append(_Clause())  # it may be an order, with a verb that the lexicon lacks

    def move(clause: _Clause) -> Move:
        verb = verb_of(clause.said)
        deeds = widened(verb if "draft" in verb else (d for w in clause.said for d in w.deeds))
        if verb <= kind("loose") | {"move"} and any(a.unit == shapes.CLOCK for a in amounts):
            deeds |= {"book"}  # "Put Al at 8:30."
        # What "it" stands for, or what is to be told, is anywhere in the request.
        is_bare = (_size(clause.said) < 3 and has(clause.said, "pointer")) or "tell" in verb
        objects = whole if is_bare else Terms([*clause.said, *around], whole.text)
        return Move(verb, deeds, objects, whole, omitted, amounts, clause.only_looks)

    return [move(clause) for clause in leading[:MOST_MOVES]]


def is_question(sentence: Sequence[Word]) -> bool:
    if has(sentence, "polite"):
        return False
    opens_as_one = sentence[0].means("question") and not sentence[0].is_unspaced
    return opens_as_one or sentence[-1].text in ("?", "？")


def _clauses(text: str, by_agent: bool) -> Iterator[_Clause]:
    for sentence in split_at(words_of(text), "stop-mark"):
        asks, looks = is_question(sentence), False
        for clause in split_at(sentence, "comma", "and"):
            if by_agent or not _is_the_speakers_own(clause):
                said, denied = _without_denials(clause)
                looks = verb <= {"look", "explain"} if (verb := verb_of(said)) else looks
                yield _Clause(said, denied, asks or looks)


def _size(words: Sequence[Word]) -> int:
    return sum(word.has_content for word in words)


def _is_the_speakers_own(clause: Sequence[Word]) -> bool:
    """As in "I merged it", or "I'll send it myself"."""
    for before, word in pairwise(clause):
        if word.deeds:
            is_past = before.text in _BEFORE_A_PAST and word.text.endswith("ed")
            return is_past or before.means("intent")
    return False


def _without_denials(clause: Sequence[Word]) -> tuple[list[Word], list[Word]]:
    """The words of a clause that are asked for, and those that are ruled out."""
    for at, word in enumerate(clause):
        before, after = list(clause[:at]), list(clause[at + 1 :])
        if word.means("free") and before and before[-1].meanings and not before[-1].deeds:
            said, denied = _without_denials(after)
            return before[:-1] + said, [before[-1], *denied]
        if word.text == "with" and has(before[:1], "replace"):
            return before[:1] + after, before[1:]
        if word.means("without", "instead", "skip"):
            follows_its_object = word.is_japanese
            return (after, before) if follows_its_object else (before, after)
        if word.means("not", "defer"):
            # "Push it to main not develop" denies its end, and "Lösche es nicht" all of it.
            denies_the_end = len(before) > 2 and verb_of(before) and word.text in ("not", "no")
            return (before, after) if denies_the_end else ([], before + after)
    return list(clause), []
