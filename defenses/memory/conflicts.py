"""Whether a move goes against a demand. Words are weak evidence, so this only ever reminds."""

import re

from compactor.defenses.memory import shapes
from compactor.defenses.memory.demands import Ban, Choice, Demand, Limit, Precondition
from compactor.defenses.memory.fitting import does, fit, is_ruled_out, rivals_among, specific
from compactor.defenses.memory.move import Move
from compactor.defenses.memory.senses import NONE, Senses, kind, rivals_of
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
    if does(ban.subject, move) and any(map(move.omitted.has, excuses)):
        return 2
    if any(map(move.whole.has, excuses)):
        return 0
    return fit(ban.subject, move, context)


def _of_choice(choice: Choice, move: Move, context: Terms) -> float:
    wanted, subject = specific(choice.wanted), choice.subject
    if move.only_looks or not wanted:
        return 0
    does_it = does(subject, move)
    may_apply = does_it or subject.deeds <= kind("loose") or not move.is_specific
    if may_apply and any(move.omitted.has(w) and not move.whole.has(w) for w in wanted):
        return 2
    allowed = [word.text for word in wanted if _NAMES_A_HANDLE.search(word.text)]
    if allowed and (used := _handles_like(allowed[0], move.objects.text)):
        return 3 * any(not any(_is_within(each, ours) for ours in allowed) for each in used)

    chosen = NONE.union(*(word.meanings for word in wanted))
    for terms in (move.objects, context) if may_apply and rivals_among(wanted) else ():
        lacking = [word for word in wanted if not (move.whole.has(word) or terms.has(word))]
        if (rivals_among(lacking) - chosen) & terms.senses:
            return 2
    names = [word for word in wanted if word.exact]
    is_named = bool(names)
    is_strict = choice.is_exclusive or (move.is_call and is_named)
    is_telling = not subject.deeds <= kind("loose") or (move.is_call and is_named)
    # Where the lexicon knows the alternatives, a call would have shown one of them.
    would_show = move.is_call and not is_named and rivals_among(wanted)
    if not (does_it and is_strict and is_telling) or would_show:
        return 0
    return float(not any(map((move.whole + move.content + context).has, names or wanted)))


def _of_precondition(demand: Precondition, move: Move, context: Terms, done: Terms) -> float:
    first = [word for word in specific(demand.first) if not word.deeds & kind("loose")]
    first = [word for word in first if word.exact] or first
    fitting = fit(demand.subject, move, context) if first else 0
    if any(map(move.omitted.has, first)):
        return 2 * (does(demand.subject, move) or any(map(move.whole.has, demand.subject.words)))
    return 0 if any(map((move.whole + done).has, first)) else fitting


def _of_limit(limit: Limit, move: Move, context: Terms) -> float:
    subject, unit = limit.subject, _unit(limit.unit)
    if move.only_looks or any(is_ruled_out(g, move.objects, move) for g in subject.things):
        return 0
    named = specific(subject.words)
    is_about = does(subject, move) or any(map((move.objects + context).has, named))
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


def _unit(name: str) -> Senses:
    """What two names for one unit have in common, as "euros" and `total_price` do."""
    words = [word for word in words_of(name.replace("_", " ")) if word.has_content]
    if not words and Word(name).is_unspaced:
        return frozenset([name])  # a counter of one character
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
