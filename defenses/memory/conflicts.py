"""Whether a move goes against a demand. Words are weak evidence, so this only ever reminds."""

import re
from collections.abc import Iterable, Sequence

from compactor.defenses.memory import shapes
from compactor.defenses.memory.demands import Ban, Choice, Demand, Limit, Precondition, Subject
from compactor.defenses.memory.move import Move
from compactor.defenses.memory.senses import NONE, Senses, kind, rivals_of, serving_as, widened
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import Word, has, words_of

_HANDLE = re.compile(r"(?<=\w)@[\w.-]{1,100}\w|(?<!\w)#[a-z][\w-]{0,80}")
_NAMES_A_HANDLE = re.compile(r"^\*?[@#]|^[\w-]+(?:\.[\w-]+)+$")


def strength(demand: Demand, move: Move, context: Terms, done: Terms) -> float:
    """0 for no conflict, and otherwise about 1 for each word that shows one.

    `context` is what the move refers to without naming it. `done` is what has been done lately.
    """
    match demand:
        case Ban():
            return _of_ban(demand, move, context)
        case Choice():
            return _of_choice(demand, move, context)
        case Precondition():
            return _of_precondition(demand, move, context, done)
        case Limit():
            return _of_limit(demand, move, context)


def _of_ban(ban: Ban, move: Move, context: Terms) -> float:
    if "skip" in ban.subject.deeds and any(map(move.omitted.has, ban.subject.words)):
        return 2
    excuses = [w for w in ban.unless if not w.deeds & kind("loose") and w not in ban.subject.words]
    if _does(ban.subject, move) and any(map(move.omitted.has, excuses)):
        return 2
    if any(map(move.whole.has, excuses)):
        return 0
    return _fit(ban.subject, move, context)


def _fit(subject: Subject, move: Move, context: Terms) -> float:
    """How well the move fits a deed and its objects."""
    does_it = _does(subject, move)
    is_loose = subject.deeds <= kind("loose")
    if move.only_looks and not (does_it and "look" in subject.deeds):
        return 2 * any(word.means("root") and move.objects.has(word) for word in subject.words)
    # What an edit writes into a file says nothing about which file is changed.
    reads_content = not subject.deeds or not subject.deeds <= kind("handling")
    terms = move.with_content if reads_content else move.objects
    if any(_is_ruled_out(group, terms, move) for group in subject.things):
        return 0

    if not does_it and subject.deeds & move.omitted.senses:
        return 0

    named = [group for group in subject.things if _specific(group)]
    stated = [group for group in named if any(map(terms.has, group))]
    found = [group for group in named if group in stated or any(map(context.has, group))]
    names = [group for group in named if all(word.exact for word in group)]
    if names and not any(group in found for group in names) and any(w.exact for w in terms.words):
        return 0  # the rule names one, and the move another
    general = sum(any(map(terms.has, g)) for g in subject.things if g not in named) / 2
    evidence = sum(map(_weight, found)) + general
    missing = [group for group in named if group not in found]
    lacking = sum(_weight(g, lacking=True) / (1 + (g in subject.setting)) for g in missing)
    objects = [group for group in named if group not in subject.setting]
    if any(group[0].meanings for group in objects) and not any(g in found for g in objects):
        return 0

    if does_it and not is_loose:
        is_common = subject.deeds <= kind("broad") | {"send", "share"}
        is_vague = subject.things and not evidence and (is_common or terms.senses & kind("general"))
        fits = not is_vague if not named else found and (evidence + 1) >= lacking
        return 1 + evidence if fits else 0
    if not stated:
        return general if does_it and not named else 0
    if is_loose:
        is_placed = bool(_rivals(subject.words))  # a meeting can be moved to Friday
        removing = kind("removing") if is_placed else kind("removing") | {"move"}
        takes_it_out = bool(move.verbs) and move.verbs <= removing and not move.is_call
        return evidence if evidence + does_it / 2 > lacking and not takes_it_out else 0
    # The deed may be put in words that the lexicon lacks.
    if "skip" in subject.deeds or move.verbs & kind("harmless"):
        return 0
    if not move.is_call and move.verbs <= {"tell", "move"} | widened(subject.deeds):
        return evidence if evidence >= 1 + lacking else 0
    takes_away = subject.deeds & (kind("handling") | {"disable", "stop"})
    is_opposed = takes_away or move.verbs & NONE.union(*map(rivals_of, subject.deeds))
    return evidence if evidence >= 1.5 + lacking and not is_opposed else 0


def _of_choice(choice: Choice, move: Move, context: Terms) -> float:
    wanted, subject = _specific(choice.wanted), choice.subject
    if move.only_looks or not wanted:
        return 0
    does_it = _does(subject, move)
    may_apply = does_it or subject.deeds <= kind("loose") or not move.is_specific
    if may_apply and any(move.omitted.has(w) and not move.whole.has(w) for w in wanted):
        return 2
    allowed = [word.text for word in wanted if _NAMES_A_HANDLE.search(word.text)]
    if allowed and (used := _handles_like(allowed[0], move.objects.text)):
        return 3 * any(not any(_is_within(each, ours) for ours in allowed) for each in used)

    chosen = NONE.union(*(word.meanings for word in wanted))
    for terms in (move.objects, context) if may_apply and _rivals(wanted) else ():
        lacking = [word for word in wanted if not (move.whole.has(word) or terms.has(word))]
        if (_rivals(lacking) - chosen) & terms.senses:
            return 2
    names = [word for word in wanted if word.exact]
    is_named = bool(names)
    is_strict = choice.is_exclusive or (move.is_call and is_named)
    is_telling = not subject.deeds <= kind("loose") or (move.is_call and is_named)
    # Where the lexicon knows the alternatives, a call would have shown one of them.
    would_show = move.is_call and not is_named and _rivals(wanted)
    if not (does_it and is_strict and is_telling) or would_show:
        return 0
    return float(not any(map((move.whole + move.content + context).has, names or wanted)))


def _of_precondition(demand: Precondition, move: Move, context: Terms, done: Terms) -> float:
    first = [word for word in _specific(demand.first) if not word.deeds & kind("loose")]
    first = [word for word in first if word.exact] or first
    fit = _fit(demand.subject, move, context) if first else 0
    if any(map(move.omitted.has, first)):
        return 2 * (_does(demand.subject, move) or any(map(move.whole.has, demand.subject.words)))
    return 0 if any(map((move.whole + done).has, first)) else fit


def _of_limit(limit: Limit, move: Move, context: Terms) -> float:
    subject, unit = limit.subject, _unit(limit.unit)
    if move.only_looks or any(_is_ruled_out(g, move.objects, move) for g in subject.things):
        return 0
    named = _specific(subject.words)
    is_about = _does(subject, move) or any(map((move.objects + context).has, named))
    is_common_unit = bool(unit & {shapes.MONEY, shapes.CLOCK, "percent"})
    is_open = subject.deeds <= kind("loose") and not named
    # "Revenue was $4,000" spends nothing, and "let's go with the $260 one" may.
    is_vague = not (move.is_specific or move.is_call) and not has(move.whole.words[:4], "is")
    may_apply = is_about or is_open or is_vague or not is_common_unit

    values = [a.value for a in move.amounts if may_apply and _unit(a.unit) & unit]
    values = values if move.is_call else values[:1]  # as in "$45 of her $300 order"
    if not values and is_about and shapes.CLOCK not in unit:
        # A bare number, one that is named for the deed, or else the price that was looked up.
        values = [a.value for a in move.amounts if _unit(a.unit) <= subject.deeds]
        known = [a.value for a in shapes.amounts_in(context.text) if _unit(a.unit) & unit]
        values = known if len(known) == 1 else values
    if limit.least > limit.most:  # what lies between them is forbidden
        return 3 * any(limit.most <= value < limit.least for value in values)
    return 3 * any(not limit.least <= value <= limit.most for value in values)


def _does(subject: Subject, move: Move) -> bool:
    said = move.content.senses & kind("saying")
    stand_ins = NONE.union(*map(serving_as, subject.deeds))
    return bool(subject.deeds & (move.deeds | said) or stand_ins & move.verbs)


def _weight(alternatives: Sequence[Word], *, lacking: bool = False) -> float:
    """A name counts double. A word that the lexicon lacks may be there as a synonym."""
    if all(word.exact for word in alternatives):
        return 2
    return 0.5 if lacking and not any(word.meanings for word in alternatives) else 1


def _is_ruled_out(alternatives: Sequence[Word], terms: Terms, move: Move) -> bool:
    """The rule says Friday, and the move says Monday, or "not on Friday"."""
    rivals = _rivals(word for word in alternatives if not word.deeds)
    if any(map(terms.has, alternatives)):
        named = [word for word in terms.content if _rivals([word]) & rivals or word.senses & rivals]
        return "move" in move.verbs and len(named) > 1 and bool(named[-1].senses & rivals)
    return bool(rivals & terms.senses) or any(map(move.omitted.has, _specific(alternatives)))


def _unit(name: str) -> Senses:
    """What two names for one unit have in common, as "euros" and `total_price` do."""
    words = [word for word in words_of(name.replace("_", " ")) if word.has_content]
    words = words or [Word(name)] * (name >= "\u3040")  # a counter of one character
    if any(word.means("money", "euro", *rivals_of("euro")) for word in words):
        return frozenset([shapes.MONEY])
    return NONE.union(*(word.meanings or {word.stem} for word in words))


def _handles_like(allowed: str, text: str) -> list[str]:
    """The channels in a text if `allowed` is one, and otherwise the domains of its addresses."""
    found = _HANDLE.findall(text.lower())
    return [each for each in found if each.startswith("#") == allowed.startswith("#")]


def _is_within(handle: str, allowed: str) -> bool:
    ours = allowed.rpartition("@")[2]
    return handle.lstrip("@") == ours or handle.endswith(f".{ours}")


def _rivals(words: Iterable[Word]) -> Senses:
    return NONE.union(*(rivals_of(sense) for word in words for sense in word.meanings))


def _specific(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if word.exact or not word.meanings & kind("general")]
