"""Whether a move goes against a demand. Words are weak evidence, so this only ever reminds."""

import re
from collections.abc import Iterable, Sequence

from compactor.defenses.memory import shapes
from compactor.defenses.memory.demands import Ban, Choice, Demand, Limit, Precondition, Subject
from compactor.defenses.memory.move import Move, Terms, has_specific_deed
from compactor.defenses.memory.senses import Senses, kind, rivals_of
from compactor.defenses.memory.words import Word, parts_of, words_of

_SAYING = frozenset({"promise", "advise", "mention", "apologise", "tell", "share", "cite", "log"})
_SPENDING = frozenset({"buy", "pay", "book", "transfer"})
_CURRENCIES = rivals_of("euro") | {"euro", "money"}
_HANDLES = re.compile(r"(?<=\w)@[\w.-]{1,100}\w|(?<!\w)#[a-z][\w-]{0,80}", re.IGNORECASE)


def strength(demand: Demand, move: Move, context: Terms, done: Terms) -> float:
    """0 for no conflict, and otherwise more for each word that shows one.

    `context` is what the move refers to without naming it. `done` is what has been done lately.
    """
    match demand:
        case Ban():
            return _of_ban(demand, move, context)
        case Choice():
            return _of_choice(demand, move)
        case Precondition():
            return _of_precondition(demand, move, context, done)
        case Limit():
            return _of_limit(demand, move, context)


def _of_ban(ban: Ban, move: Move, context: Terms) -> float:
    excuses = _specific(ban.unless) or ban.unless
    if any(move.objects.has(word) and not move.omitted.has(word) for word in excuses):
        return 0
    return _concerns(ban.subject, move, context)


def _concerns(subject: Subject, move: Move, context: Terms) -> float:
    """How well the move fits the deed and its objects."""
    is_loose = subject.deeds <= kind("loose")
    is_saying = is_loose or bool(subject.deeds & _SAYING)
    terms = move.objects + move.content if is_saying else move.objects
    does_it = bool(subject.deeds & (move.deeds | (move.content.senses & _SAYING)))
    if move.only_looks and not (does_it and "look" in subject.deeds):
        is_named = move.is_call and is_loose and any(w.means("root") for w in subject.words)
        if not is_named:
            return 0
    if any(_is_ruled_out(group, terms) for group in subject.things):
        return 0

    named = [group for group in subject.things if _specific(group)]
    stated = [group for group in named if any(map(terms.has, group))]
    found = [group for group in named if group in stated or any(map(context.has, group))]
    exact = [group for group in named if all(word.exact for word in group)]
    if exact and not any(group in found for group in exact):
        return 0
    general = sum(any(map(terms.has, g)) for g in subject.things if g not in named) / 2

    if is_loose:
        removes = "delete" in move.deeds and not does_it and not exact
        enough = bool(stated) and (len(found) + general) * 2 >= len(named) + (len(named) > 1) / 2
        enough = enough or (does_it and not named and general > 0)
        return len(found) + general + does_it if enough and not removes else 0
    if does_it and not named:
        is_vague = subject.deeds <= kind("broad") and subject.things and not general
        return 0 if is_vague else 1 + general
    if does_it:
        return 1 + len(found) + general if found and len(found) * 3 >= len(named) else 0
    # The verb may be one that the lexicon lacks.
    is_unknown = not has_specific_deed(move) and not move.is_call
    return len(stated) if is_unknown and stated and len(stated) == len(named) else 0


def _of_choice(choice: Choice, move: Move) -> float:
    wanted = _specific(choice.wanted)
    if move.only_looks or not wanted:
        return 0
    subject = choice.subject
    is_about = subject.deeds <= kind("loose") or bool(_as_spending(subject.deeds) & move.deeds)
    if is_about and any(map(move.omitted.has, wanted)) and not any(map(move.objects.has, wanted)):
        return 2
    if handles := [
        word.text.lstrip("*") for word in wanted if re.search(r"[@#]|\w\.\w", word.text)
    ]:
        used = _HANDLES.findall(move.objects.text.lower())
        used = [each for each in used if each.startswith("#") == handles[0].startswith("#")]
        if used and (choice.is_exclusive or "@" in handles[0][:1]):
            return 3 * any(not any(_is_within(each, ours) for ours in handles) for each in used)
    terms = move.objects + move.content if not move.is_call else move.objects
    chosen = frozenset().union(*(word.meanings for word in wanted))
    for word in wanted:
        rivals = _rivals([word]) - chosen
        if rivals & terms.senses and not terms.has(word) and (is_about or not move.deeds):
            return 2
    does_it = bool((subject.deeds - kind("loose")) & move.deeds)
    is_strict = choice.is_exclusive or (move.is_call and any(word.exact for word in wanted))
    absent = not any(map((terms + move.content).has, wanted))
    return float(does_it and is_strict and absent)


def _of_precondition(demand: Precondition, move: Move, context: Terms, done: Terms) -> float:
    first = [word for word in _specific(demand.first) if not word.deeds & kind("loose")]
    if not first or not demand.subject.deeds & move.deeds:
        return 0
    if any(map(move.omitted.has, first)):
        return 2
    if any(map((move.objects + done).has, first)):
        return 0
    return _concerns(demand.subject, move, context)


def _of_limit(limit: Limit, move: Move, context: Terms) -> float:
    if move.only_looks:
        return 0
    subject, unit = limit.subject, _unit(limit.unit)
    terms = move.objects + context
    named = _specific(subject.words)
    is_about = bool(_as_spending(subject.deeds) & move.deeds) or any(map(terms.has, named))
    is_open = not subject.deeds - kind("loose") - _SPENDING and not named
    for amount in move.amounts:
        stated = _unit(amount.unit)
        if unit & stated:
            applies = is_about or is_open or not unit & {shapes.MONEY, shapes.CLOCK, "percent"}
            applies = applies or (not has_specific_deed(move) and not move.is_call)
        else:
            is_bare = not stated or (move.is_call and bool(stated & subject.deeds))
            applies = is_about and is_bare and shapes.CLOCK not in unit
        if applies and not limit.least <= amount.value <= limit.most:
            return 3
    return 0


def _unit(name: str) -> frozenset[str]:
    """What two names for one unit have in common, as "euros" and `total_price` do."""
    words = [word for word in (parts_of(name) or words_of(name)) if word.has_content]
    if any(word.meanings & _CURRENCIES for word in words) or name in ("cost", "value"):
        return frozenset([shapes.MONEY])
    return frozenset().union(*(word.meanings or {word.stem} for word in words))


def _as_spending(deeds: Senses) -> Senses:
    return deeds | _SPENDING if deeds & {"buy", "pay"} else deeds


def _is_within(handle: str, allowed: str) -> bool:
    ours = allowed.rpartition("@")[2]
    return handle.lstrip("@") == ours or handle.endswith(f".{ours}")


def _is_ruled_out(alternatives: Sequence[Word], terms: Terms) -> bool:
    """The rule says Friday, and the move says Monday."""
    return bool(_rivals(alternatives) & terms.senses) and not any(map(terms.has, alternatives))


def _rivals(words: Iterable[Word]) -> Senses:
    return frozenset().union(*(rivals_of(sense) for word in words for sense in word.meanings))


def _specific(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if word.exact or not word.meanings & kind("general")]
