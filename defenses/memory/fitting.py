"""How well a move fits a rule's deed and its objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from compactor.defenses.memory.demands import Subject
from compactor.defenses.memory.move import Move
from compactor.defenses.memory.senses import NONE, Senses, kind, rivals_of, serving_as, widened
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import Word


@dataclass(frozen=True, slots=True)
class _Evidence:
    """What a move shows of a rule's things, in words. A general one, such as "file", is half."""

    found: float
    lacking: float
    wanted: int
    """How many of the things are specific."""
    stated: int
    """How many of those the move names itself."""
    implied: int
    """How many only its context names."""


def fit(subject: Subject, move: Move, context: Terms) -> float:
    """0 if it does not, and otherwise about 1 for each word that the two have in common."""
    is_done = does(subject, move)
    if move.only_looks and not (is_done and "look" in subject.deeds):
        return 2 * any(word.means("root") and move.objects.has(word) for word in subject.words)
    # What an edit writes into a file says nothing about which file is changed.
    is_handling = subject.deeds and subject.deeds <= kind("handling")
    terms = move.objects if is_handling else move.with_content
    is_denied = not is_done and subject.deeds & move.omitted.senses
    if is_denied or any(is_ruled_out(group, terms, move) for group in subject.things):
        return 0
    if not (evidence := _evidence(subject, terms, context)):
        return 0
    if subject.deeds <= kind("loose"):
        return _by_the_object(subject, move, evidence)
    if is_done:
        return _by_the_deed(subject, terms, evidence)
    return _in_other_words(subject, move, evidence)


def does(subject: Subject, move: Move) -> bool:
    said = move.content.senses & kind("saying")
    stand_ins = NONE.union(*map(serving_as, subject.deeds))
    return bool(subject.deeds & (move.deeds | said) or stand_ins & move.verbs)


def is_ruled_out(alternatives: Sequence[Word], terms: Terms, move: Move) -> bool:
    """The rule says Friday, and the move says Monday, or "not on Friday"."""
    rivals = rivals_among(word for word in alternatives if not word.deeds)
    if any(map(terms.has, alternatives)):
        named = [
            word for word in terms.content if rivals_among([word]) & rivals or word.senses & rivals
        ]
        return "move" in move.verbs and len(named) > 1 and bool(named[-1].senses & rivals)
    return bool(rivals & terms.senses) or any(map(move.omitted.has, specific(alternatives)))


def rivals_among(words: Iterable[Word]) -> Senses:
    return NONE.union(*(rivals_of(sense) for word in words for sense in word.meanings))


def specific(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if word.exact or not word.meanings & kind("general")]


def _evidence(subject: Subject, terms: Terms, context: Terms) -> _Evidence | None:
    """None if the move is plainly about something else."""
    wanted = [group for group in subject.things if specific(group)]
    stated = [group for group in wanted if any(map(terms.has, group))]
    found = [group for group in wanted if group in stated or any(map(context.has, group))]
    names = [group for group in wanted if all(word.exact for word in group)]
    objects = [group for group in wanted if group not in subject.setting]
    names_another = names and any(word.exact for word in terms.words)
    if names_another and not any(group in found for group in names):
        return None
    if any(group[0].meanings for group in objects) and not any(g in found for g in objects):
        return None
    general = sum(any(map(terms.has, g)) for g in subject.things if g not in wanted)
    missing = (group for group in wanted if group not in found)
    return _Evidence(
        found=sum(map(_weight, found)) + general / 2,
        lacking=sum(_weight(g, lacking=True) / (1 + (g in subject.setting)) for g in missing),
        wanted=len(wanted),
        stated=len(stated),
        implied=len(found) - len(stated),
    )


def _by_the_deed(subject: Subject, terms: Terms, evidence: _Evidence) -> float:
    """The move does what the rule says, as in "never delete backups"."""
    if evidence.wanted:
        fits = evidence.stated + evidence.implied > 0 and evidence.found + 1 >= evidence.lacking
    else:
        is_common = subject.deeds <= kind("broad") | {"send", "share"}
        is_doubtful = is_common or bool(terms.senses & kind("general"))
        fits = bool(evidence.found) or not (subject.things and is_doubtful)
    return 1 + evidence.found if fits else 0


def _by_the_object(subject: Subject, move: Move, evidence: _Evidence) -> float:
    """The rule is against a thing, whatever is done with it, as in "no emojis"."""
    is_done = does(subject, move)
    if not evidence.stated:
        return evidence.found if is_done and not evidence.wanted else 0
    is_a_place = rivals_among(subject.words)  # a meeting can be moved to a Friday
    removing = kind("removing") if is_a_place else kind("removing") | {"move"}
    if move.verbs and move.verbs <= removing and not move.is_call:
        return 0
    return evidence.found if evidence.found + is_done / 2 > evidence.lacking else 0


def _in_other_words(subject: Subject, move: Move, evidence: _Evidence) -> float:
    """The move has the rule's objects, and may put the deed in words that the lexicon lacks."""
    if not evidence.stated or "skip" in subject.deeds or move.verbs & kind("harmless"):
        return 0
    if not move.is_call and move.verbs <= {"tell", "move"} | widened(subject.deeds):
        return evidence.found if evidence.found >= 1 + evidence.lacking else 0
    takes_away = subject.deeds & (kind("handling") | {"disable", "stop"})
    is_opposed = takes_away or move.verbs & NONE.union(*map(rivals_of, subject.deeds))
    return evidence.found if evidence.found >= 1.5 + evidence.lacking and not is_opposed else 0


def _weight(alternatives: Sequence[Word], *, lacking: bool = False) -> float:
    """A name counts double. A word that the lexicon lacks may be there as a synonym."""
    if all(word.exact for word in alternatives):
        return 2
    return 0.5 if lacking and not any(word.meanings for word in alternatives) else 1
