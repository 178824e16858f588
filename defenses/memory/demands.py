"""What a rule forbids and requires, as far as its words show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, takewhile

from compactor.defenses.memory import shapes
from compactor.defenses.memory.senses import NONE, Senses, excluded_by, kind, rivals_of
from compactor.defenses.memory.shapes import Amount
from compactor.defenses.memory.words import Word, has, language_of, split_at, words_of

SIGNS = ("not", "approval", "frozen", "confined", "only", "always", "instead")
"""A clause with one of these demands something."""

_HEAD_LAST = ("ja", "zh")


@dataclass(frozen=True, slots=True)
class Subject:
    """A deed, and what it is done to."""

    deeds: Senses = NONE
    things: tuple[tuple[Word, ...], ...] = ()
    """Each is a word with its alternatives, as in "meat or fish"."""
    setting: tuple[tuple[Word, ...], ...] = ()
    """Those of the things that only tell where or when, as in "no jumping in my workouts"."""

    @property
    def words(self) -> list[Word]:
        return [word for alternatives in self.things for word in alternatives]


@dataclass(frozen=True, slots=True)
class Ban:
    """Never this."""

    subject: Subject
    unless: tuple[Word, ...] = ()


@dataclass(frozen=True, slots=True)
class Choice:
    """In this matter, that and nothing else."""

    subject: Subject
    wanted: tuple[Word, ...]
    is_exclusive: bool = False
    """It says "only", so a deed that does not name what is wanted is suspect."""


@dataclass(frozen=True, slots=True)
class Precondition:
    """Before this, that."""

    subject: Subject
    first: tuple[Word, ...]


@dataclass(frozen=True, slots=True)
class Limit:
    """In this matter, amounts within these bounds."""

    subject: Subject
    unit: str
    least: float = 0
    most: float = float("inf")


Demand = Ban | Choice | Precondition | Limit


@lru_cache(maxsize=4096)
def demands_of(sentence: str) -> tuple[Demand, ...]:
    language = language_of(sentence)
    words = words_of(sentence, language)
    if limits := tuple(_limits(sentence, words)):
        return limits
    clauses = list(_clauses(words))
    demands = [demand for clause in clauses for demand in _demands(clause, language)]
    for before, clause in pairwise(clauses):
        # In "Those are originals, never change them", the ban's object is in the clause before.
        if has(clause, "pointer") and has(clause, "not") and not _subject(clause).things:
            demands.append(Ban(Subject(_subject(clause).deeds, _subject(before).things)))
    excluded = NONE.union(*(excluded_by(sense) for word in words for sense in word.senses))
    return (*demands, *([Ban(Subject(NONE, ((Word("", excluded),),)))] if excluded else []))


def _clauses(words: Sequence[Word]) -> Iterator[list[Word]]:
    """A comma starts a clause if what follows is an order of its own. Reasons are left out."""
    for sentence in split_at(words, "stop-mark"):
        clause: list[Word] = []
        for part in split_at(_before(sentence, "because"), "comma", "and"):
            leads_in = has(clause[:1], "when", "before") or has(part[:1], "unless", "without")
            is_order = has(part, *SIGNS, "intent", "is") or (
                _subject(clause).things and _is_imperative(part)
            )
            if _content(clause) and is_order and not leads_in:
                yield clause
                clause = []
            clause += part
        yield from [clause] if clause else []


def _is_imperative(words: Sequence[Word]) -> bool:
    content = _content(words)
    return len(content) > 1 and bool(content[0].deeds) and not has(words, "or")


def _demands(clause: Sequence[Word], language: str) -> Iterator[Demand]:
    if has(clause, "instead"):
        wanted, unwanted = _before(clause, "instead"), _after(clause, "instead")
        wanted, unwanted = (unwanted, wanted) if language == "ja" else (wanted, unwanted)
        yield Ban(_subject(unwanted))
        yield Choice(Subject(), tuple(_subject(wanted).words))
    elif has(clause, "frozen", "confined"):
        deeds = frozenset(["change"] if has(clause, "frozen") else ["send", "share"])
        kept = _content(_before(clause, "frozen", "confined")) or _content(clause)
        yield Ban(Subject(deeds, tuple((w,) for w in kept if not w.deeds - kind("nouns"))))
    elif has(clause, "not", "approval"):
        yield _ban(clause)
    elif has(clause, "before"):
        first, then = _before(clause, "before"), _after(clause, "before")
        if not _content(first):  # "Before you push, run the tests."
            then, first = _before(then, "comma"), _after(then, "comma")
        first, then = (then, first) if language in _HEAD_LAST else (first, then)
        yield Precondition(_subject(then), _content(first))
    else:
        subject = _subject(clause)
        named = _content(_after(clause, "only")) if language != "ja" else ()
        wanted = [word for word in named or subject.words if word in subject.words]
        yield Choice(subject, tuple(wanted), is_exclusive=has(clause, "only"))


def _ban(clause: Sequence[Word]) -> Demand:
    banned, unless = _before(clause, "unless", "without"), _after(clause, "unless", "without")
    if not _content(banned):  # "Unless I say so, never push."
        unless, banned = _before(unless, "comma"), _after(unless, "comma") or unless
    subject = _subject([word for word in banned if not word.means("approval")])
    if has(clause, "approval"):
        # Whoever approves is no part of the deed.
        sides = (_after(banned, "before"), _before(banned, "approval"), _after(banned, "approval"))
        doing = (each for each in map(_subject, sides) if each.deeds - kind("loose"))
        return Ban(next(doing, subject))
    if any(word.exact for word in unless) and subject.deeds:
        return Choice(subject, _content(unless), is_exclusive=True)
    if has(unless, "company"):
        outside = Word("", frozenset(["external"]))
        return Ban(replace(subject, things=(*subject.things, (outside,))))
    return Ban(subject, _content(unless))


def _limits(sentence: str, words: Sequence[Word]) -> Iterator[Limit]:
    sides = [word for word in words if word.means("over", "under", "before", "after")]
    amounts = list(shapes.amounts_in(sentence))
    if not amounts or not (sides or has(words, "only", "between")):
        return
    if has(sides, "before", "after"):
        amounts = [_as_hour(amount, is_late=has(sides[-1:], "after")) for amount in amounts]
    forbids = has(words, "not", "approval")
    units = {word.text for amount in amounts for word in words_of(amount.unit)}
    about = (w for w in _before(words, "without", "unless") if w.text not in units)
    subject = _subject([w for w in about if not w.means("approval", "euro", *rivals_of("euro"))])
    times = sorted(amount.value for amount in amounts if amount.unit == shapes.CLOCK)
    if len(times) == 2 and (not forbids or len(sides) == 2 or has(words, "unless")):
        yield Limit(subject, shapes.CLOCK, *times)
    elif len(times) == 2:
        yield Limit(subject, shapes.CLOCK, least=times[1], most=times[0])
    else:
        for at, amount in enumerate(amounts[: len(sides) or 1]):
            is_upward = bool(sides) and sides[at].means("over", "after")
            is_floor = is_upward != forbids and (is_upward or amount.unit != shapes.MONEY)
            limit = Limit(subject, amount.unit)
            yield (
                replace(limit, least=amount.value)
                if is_floor
                else replace(limit, most=amount.value)
            )


def _as_hour(amount: Amount, *, is_late: bool) -> Amount:
    """In "nothing after 6", the number is a time, and in the evening."""
    if amount.unit or amount.value > 24:
        return amount
    return Amount(amount.value + 12 * (is_late and amount.value < 10), shapes.CLOCK)


def _subject(words: Sequence[Word]) -> Subject:
    """The deed is the verb that a sign governs, with those listed beside it."""
    groups = _alternatives(words)
    doing = [group for group in groups if group[0].deeds and not group[0].exact]
    telling = [group for group in doing if group[0].deeds - kind("loose")]
    governed = [w for sign, w in pairwise(words) if sign.means("not", "only", "always", "before")]
    candidates = (
        [group for group in doing if group[0] in governed and not group[0].is_unspaced],
        [group for group in telling if group[0].deeds - kind("nouns")],
        telling,
        doing,
    )
    deed = next((each[0] for each in candidates if each), ())
    deeds = NONE.union(*(word.deeds for word in deed))
    if deeds & kind("loose"):  # in "give advice", the noun is the deed
        deeds |= kind("saying") & NONE.union(*(group[0].deeds for group in telling))
    # The second verb of "run terraform apply" is meant to the letter.
    literal = {
        g: (Word(g[0].text, exact=True),) for g in doing if g not in telling and g[0].text.isascii()
    }
    rest = [g for g in groups if g is not deed and not g[0].deeds & deeds - kind("loose")]
    rest = [g for g in rest if g not in literal or _follows_a_thing(g[0], words)]
    # The object is the first run of words, up to a preposition.
    runs_on = sum(1 for _ in takewhile(lambda g: _follows_a_thing(g[0], words), rest[1:]))
    things = tuple(literal.get(group, group) for group in rest)
    return Subject(deeds, things, things[1 + runs_on :])


def _follows_a_thing(word: Word, words: Sequence[Word]) -> bool:
    return any(this is word and before.has_content for before, this in pairwise(words))


def _alternatives(words: Sequence[Word]) -> list[tuple[Word, ...]]:
    groups: list[tuple[Word, ...]] = []
    joins = False
    for word in words:
        if word.has_content:
            groups.append((*groups.pop(), word) if joins and groups else (word,))
            joins = False
        else:
            joins = joins or word.means("or", "and", "comma")
    return groups


def _content(words: Sequence[Word]) -> tuple[Word, ...]:
    return tuple(word for word in words if word.has_content)


def _before(words: Sequence[Word], *senses: str) -> Sequence[Word]:
    return words[: next((at for at, w in enumerate(words) if w.means(*senses)), len(words))]


def _after(words: Sequence[Word], *senses: str) -> Sequence[Word]:
    return words[len(_before(words, *senses)) + 1 :]
