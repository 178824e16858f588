"""Tell which words of a phrase are its verbs. Many, such as "order" and "refund", are nouns too."""

from itertools import pairwise

from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.prose.tokens import MOODS, Tokens, has


def places_in(tokens: Tokens) -> set[int]:
    """In "cancel an order" the second word is no verb, and in "place an order" it is the one."""
    places = [
        at for at, token in enumerate(tokens) if token.of("do") and not _is_a_place(tokens, at)
    ]
    weighty = [at for at in places if tokens[at].of("do") - LIGHT]
    firm = [at for at in weighty if tokens[at].is_verb and not _is_adjective(tokens, at)]
    if firm and weighty[0] < firm[0] and _is_imperative(tokens, weighty[0]):
        firm = []
    elif firm and tokens[firm[0]].has("do.send"):  # to send a payment is to pay
        firm = [at for at in weighty if tokens[at].has("do.transfer", "do.pay")] or firm

    chosen = set((firm or weighty or places)[:1])
    for at, other in (*pairwise(places), *pairwise(reversed(places))):
        if at in chosen and _only_joins(tokens[min(at, other) + 1 : max(at, other)]):
            chosen.add(other)
    return chosen


def _only_joins(between: Tokens) -> bool:
    return has(between, "or", "comma") and all(t.has("or", "comma", "filler") for t in between)


def _is_a_place(tokens: Tokens, at: int) -> bool:
    """As in "no emojis in *posts*"."""
    is_led = any(
        t.is_english and t.text in ("in", "into", "out of") for t in tokens[max(at - 3, 0) : at]
    )
    is_noun = tokens[at].of("thing") and not tokens[at].text.endswith(("ed", "ing"))
    return is_led and bool(is_noun) and not has(tokens[at - 1 : at], *MOODS)


def _is_adjective(tokens: Tokens, at: int) -> bool:
    """As in "the *published* summaries"."""
    is_noun_next = any(each.is_unknown or each.of("thing") for each in tokens[at + 1 : at + 2])
    return tokens[at].is_english and tokens[at].text.endswith("ed") and is_noun_next


def _is_imperative(tokens: Tokens, at: int) -> bool:
    """Whether an English word stands where only a verb can: "never *email* ..."."""
    is_first = all(token.has("not", "only", "filler") for token in tokens[:at])
    return is_first and tokens[at].is_english and not tokens[at].text.endswith("s")
