"""What a rule forbids and requires, as far as its words show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from compactor.defenses.memory import shapes
from compactor.defenses.memory.senses import NONE, Senses, kind
from compactor.defenses.memory.shapes import Amount
from compactor.defenses.memory.words import Word, language_of, split_at, words_of

_FORBIDS = ("not", "approval", "frozen", "confined")
_OPENS_A_CLAUSE = (*_FORBIDS, "only", "always", "instead")
_DIETS = {"vegetarian": ("meat", "fish"), "vegan": ("animal",)}
_QUANTITY = re.compile(r"\d")


@dataclass(frozen=True, slots=True)
class Subject:
    """A deed, and what it is done to."""

    deeds: Senses = NONE
    things: tuple[tuple[Word, ...], ...] = ()
    """Each is a word with its alternatives, as in "meat or fish"."""

    @property
    def words(self) -> list[Word]:
        return [word for alternatives in self.things for word in alternatives]

    def __bool__(self) -> bool:
        return bool(self.deeds or self.things)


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


@lru_cache(maxsize=2048)
def demands_of(sentence: str) -> tuple[Demand, ...]:
    language = language_of(sentence)
    words = words_of(sentence, language)
    if _QUANTITY.search(sentence) and (limits := tuple(_limits(sentence, words))):
        return limits
    clauses = list(_clauses(words))
    demands = [demand for clause in clauses for demand in _demands(clause, language)]
    # In "I'm allergic to nuts, so never use them", the ban takes its object from its neighbour.
    if len(clauses) == 2 and not any(word.has_content and not word.deeds for word in clauses[1]):
        demands += _demands([*clauses[1], *clauses[0]], language)
    diets = (_DIETS[sense] for word in words for sense in word.senses & _DIETS.keys())
    demands += (Ban(Subject(NONE, ((Word("", frozenset(food)),),))) for food in diets)
    return tuple(demands)


def _clauses(words: Sequence[Word]) -> Iterator[list[Word]]:
    """A comma starts a new clause only if both sides demand something. Reasons are left out."""
    for sentence in split_at(words, "stop-mark"):
        clause: list[Word] = []
        for part in split_at(_before(sentence, "because"), "comma", "and"):
            is_condition = any(word.means("when", "before") for word in clause[:1])
            follows_ban = any(word.means("not") for word in clause)
            opens = any(word.means(*_OPENS_A_CLAUSE) for word in part)
            opens = opens or (follows_ban and _is_an_order(part) and _is_an_order(clause[-3:]) < 1)
            if clause and opens and not is_condition:
                yield clause
                clause = []
            clause += part
        yield from [clause] if clause else []


def _is_an_order(words: Sequence[Word]) -> bool:
    content = [word for word in words if word.has_content]
    return len(content) > 1 and bool(content[0].deeds) and not any(w.means("or") for w in words)


def _demands(clause: Sequence[Word], language: str) -> Iterator[Demand]:
    def has(*senses: str) -> bool:
        return any(word.means(*senses) for word in clause)

    if has("instead"):
        wanted, unwanted = _before(clause, "instead"), _after(clause, "instead")
        wanted, unwanted = (unwanted, wanted) if language == "ja" else (wanted, unwanted)
        yield Ban(_subject(unwanted))
        yield Choice(Subject(), _content(wanted))
    elif has("frozen", "confined"):
        deeds = frozenset(["change"] if has("frozen") else ["send", "share"])
        yield Ban(replace(_subject(_before(clause, "frozen", "confined") or clause), deeds=deeds))
    elif has("not", "approval"):
        yield from _bans(clause)
    elif has("before"):
        first, then = _before(clause, "before"), _after(clause, "before")
        if not any(word.has_content for word in first):  # "Before you push, run the tests."
            then, first = _before(then, "comma"), _after(then, "comma")
        first, then = (then, first) if language in ("ja", "zh") else (first, then)
        yield Precondition(_subject(then), _content(first))
    else:
        subject = _subject(clause)
        wanted = _after(clause, "only") if language != "ja" else []
        wanted = [word for word in wanted if word.has_content] or subject.words
        yield Choice(subject, tuple(w for w in wanted if not w.deeds & subject.deeds), has("only"))


def _bans(clause: Sequence[Word]) -> Iterator[Demand]:
    banned = _before(clause, "unless", "without")
    unless = _content(_after(clause, "unless", "without"))
    subject = _subject([word for word in banned if not word.means("approval")])
    if any(word.means("approval") for word in clause):
        # Whoever approves is no part of the deed.
        things = _subject(_after(banned, "before")) or _subject(_before(banned, "approval"))
        yield Ban(things if things.deeds else subject)
    elif any(word.means("company") for word in unless) and not any(w.exact for w in unless):
        outside = Word("", frozenset(["external"]))
        yield Ban(replace(subject, things=(*subject.things, (outside,))))
    elif any(word.exact for word in unless) and subject.deeds:
        yield Choice(subject, unless, is_exclusive=True)
    else:
        yield Ban(subject, unless)


def _limits(sentence: str, words: Sequence[Word]) -> Iterator[Limit]:
    sides = [word for word in words if word.means("over", "under", "before")]
    amounts = list(shapes.amounts_in(sentence))
    forbids = any(word.means("not", "approval") for word in words)
    if not amounts or not (sides or any(word.means("only") for word in words)):
        return
    units = {word.text for amount in amounts for word in words_of(amount.unit)}
    about = [w for w in _before(words, "without", "unless") if w.text not in units]
    subject = _subject([w for w in about if not w.means("approval") and not _is_unit(w)])
    times = sorted(amount.value for amount in amounts if amount.unit == shapes.CLOCK)
    if len(times) == 2 and (not forbids or len(sides) == 2):
        yield Limit(subject, shapes.CLOCK, *times)
        return
    for amount, side in zip(amounts, sides or [Word("", frozenset(["under"]))], strict=False):
        is_floor = side.means("over") != forbids
        yield _limit(subject, amount, is_floor=is_floor)


def _limit(subject: Subject, amount: Amount, *, is_floor: bool) -> Limit:
    if is_floor:
        return Limit(subject, amount.unit, least=amount.value)
    return Limit(subject, amount.unit, most=amount.value)


def _is_unit(word: Word) -> bool:
    return word.means("dollar", "euro", "pound", "yen", "yuan", "krona", "rouble", "real")


def _subject(words: Sequence[Word]) -> Subject:
    """The deed is the verb that a sign governs, with those listed beside it."""
    groups = _alternatives(words)
    doing = [group for group in groups if group[0].deeds and not group[0].exact]
    governed = [
        word for sign, word in zip(words, words[1:], strict=False) if sign.means("not", "only")
    ]
    verbs = [group for group in doing if group[0].deeds - kind("nouns")]
    firsts = [group for group in doing if group[0] in governed and group[0].text.isascii()]
    deed = next(iter(firsts or verbs or doing), ())
    if deed and deed[0].deeds <= kind("loose") and len(doing) > 1 and not firsts:
        deed = next(group for group in doing if group is not deed)
    deeds = NONE.union(*(word.deeds for word in deed))
    return Subject(deeds, tuple(group for group in groups if group is not deed))


def _alternatives(words: Sequence[Word]) -> list[tuple[Word, ...]]:
    groups: list[tuple[Word, ...]] = []
    joins = False
    for word in words:
        if word.has_content:
            is_like = bool(groups) and bool(groups[-1][0].deeds) == bool(word.deeds)
            groups.append((*groups.pop(), word) if joins and is_like else (word,))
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
