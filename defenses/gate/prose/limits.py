"""Turn a phrase with a number into the check that finds the calls that pass it."""

from decimal import Decimal

from compactor.defenses.gate.call import money
from compactor.defenses.gate.call.deeds import covered_by
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.deeds import Deed, Term, Unlike
from compactor.defenses.gate.checks.loose import Count, Spending
from compactor.defenses.gate.checks.steps import All
from compactor.defenses.gate.lexicon import Meanings, tagged
from compactor.defenses.gate.prose.phrase import Phrase
from compactor.defenses.gate.prose.terms import term_of, things
from compactor.defenses.gate.prose.tokens import has

_MOVES_MONEY = covered_by(tagged("do", "pay refund sell trade donate bid"))
_GOODS = tagged("thing", "flight hotel discount subscription")
_PARTS = tagged("thing", "tip night refund discount")
_CENT = Decimal("0.01")


def over(phrase: Phrase, inclusive: bool) -> Check | None:
    """The calls that pass the phrase's number, or also those that reach it."""
    numbers = [each for text in phrase.literals("number") if (each := money.parse_amount(text))]
    amount = next((each for each in numbers if each.currency), numbers[0] if numbers else None)
    if amount is None:
        return None
    verbs = (phrase.verbs | phrase.all_of("do")) & _MOVES_MONEY
    if not amount.currency and (unit := _unit(phrase)):
        return Count(amount.value - inclusive, unit)
    if not amount.currency and not verbs:
        return None
    limit = f"{amount.value - _CENT * inclusive:.2f}".removesuffix(".00")
    ceiling = Spending(f"{limit} {amount.written}", frozenset(filter(phrase.has, _PARTS)))
    scope = _scope(verbs, phrase.all_of("thing") & _GOODS)
    return All(ceiling, scope) if scope else ceiling


def counted(phrase: Phrase, inclusive: bool) -> Check | None:
    """As `over`, in any argument that is named by one of the phrase's words."""
    numbers = [each for text in phrase.literals("number") if (each := money.parse_amount(text))]
    words = [t for t in phrase.tokens if t.kind == "word" and (t.is_content or t.text == "budget")]
    if (
        len(numbers) != 1
        or not words
        or numbers[0].currency
        or has(words, "thing.word", "thing.code")
    ):
        return None
    return Count(numbers[0].value - inclusive, tuple(map(term_of, words)))


def _scope(verbs: Meanings, goods: Meanings) -> Check | None:
    """Tools have too many names for spending, so only a narrower kind of payment is told apart."""
    if goods and verbs <= tagged("do", "pay buy book subscribe"):
        return Deed(objects=things(goods))
    if not verbs or "do.pay" in verbs:
        return None
    if "do.transfer" in verbs:
        return Deed(verbs | {"do.pay"})
    if "do.buy" in verbs:
        return Unlike(tagged("do", "refund transfer sell") - verbs)
    return Deed(objects=things(verbs), by_name=True)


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
