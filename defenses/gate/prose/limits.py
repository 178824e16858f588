"""Turn a phrase with a number into the check that finds the calls that pass it."""

from decimal import Decimal

from compactor.defenses.gate.call import money
from compactor.defenses.gate.call.deeds import covered_by
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.loose import Count, Deed, Spending, Term, Unlike
from compactor.defenses.gate.checks.steps import All
from compactor.defenses.gate.prose.clauses import has
from compactor.defenses.gate.prose.phrase import Phrase, term_of, things

_MOVES_MONEY = covered_by(frozenset({"do.pay", "do.refund", "do.sell", "do.trade", "do.donate"}))
_GOODS = {"thing.flight", "thing.hotel", "thing.discount", "thing.invoice", "thing.subscription"}
_NARROWS = ("thing.tip", "thing.night", "thing.refund", "thing.discount")
_CENT = Decimal("0.01")


def over(phrase: Phrase, *, inclusive: bool) -> Check | None:
    """The calls that pass the phrase's number, or also those that reach it."""
    numbers = [each for text in phrase.literals("number") if (each := money.parse_amount(text))]
    amount = next((each for each in numbers if each.currency), numbers[0] if numbers else None)
    if amount is None:
        return None
    limit = amount.value - _CENT * inclusive
    verbs = (phrase.verbs | phrase.all_of("do")) & _MOVES_MONEY
    if not amount.currency and (unit := _unit(phrase)):
        return Count(amount.value - inclusive, unit)
    if not amount.currency and not verbs:
        return None

    written = f"{limit:.2f}".removesuffix(".00") + f" {amount.written}"
    ceiling = Spending(written, frozenset(each for each in _NARROWS if phrase.has(each)))
    if goods := phrase.all_of("thing") & _GOODS:
        if not verbs - {"do.pay", "do.buy", "do.book"} and "thing.invoice" not in goods:
            return All(ceiling, Deed(objects=things(goods)))
    # Tools have too many names for spending, so only a narrower kind of payment is told apart.
    if not verbs or "do.pay" in verbs:
        return ceiling
    if verbs & {"do.buy", "do.transfer"}:
        return (
            All(ceiling, Deed(verbs | {"do.pay"}))
            if "do.transfer" in verbs
            else All(ceiling, Unlike(frozenset({"do.refund", "do.transfer", "do.sell"})))
        )
    return All(ceiling, Deed(objects=things(verbs)))


def _unit(phrase: Phrase) -> tuple[Term, ...]:
    """What a number counts: the noun after it, and for a percentage the noun before it too."""
    for meanings in (("thing.recipient",), ("thing.percent", "thing.discount")):
        if phrase.has(meanings[0]):
            return tuple(term_of(token) for token in phrase.tokens if token.has(*meanings))
    at = next(at for at, token in enumerate(phrase.tokens) if token.kind == "number")
    following = phrase.tokens[at + 1 : at + 3]
    if not following or following[0].has("place", "or", "comma", "without"):
        return ()
    nouns = [t for t in following if t.of("thing") or (t.is_unknown and t.is_english)]
    return () if has(nouns, "thing.word", "thing.code") else tuple(map(term_of, nouns))
