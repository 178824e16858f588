"""Read a rule clause by clause, and collect the checks that they give."""

from dataclasses import dataclass
from functools import lru_cache

from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.prose import tokens
from compactor.defenses.gate.prose.clauses import MOODS, Clause, clauses_of
from compactor.defenses.gate.prose.demands import Demand
from compactor.defenses.gate.prose.phrase import Phrase
from compactor.defenses.gate.prose.tokens import has, names_any
from compactor.errors import InvalidSettings

_LONGEST_RULE = 10_000
_LONGEST_WORD = 300
_LONGEST_SENTENCE = 80


@dataclass(frozen=True, slots=True)
class Inferred:
    checks: tuple[Check, ...] = ()
    is_whole: bool = False
    """Every clause that demands something gave a check, and none rests on matching nouns."""
    language: str = "en"


@lru_cache(maxsize=1024)
def infer(rule: str) -> Inferred:
    is_blob = any(len(word) > _LONGEST_WORD and word.isascii() for word in rule.split())
    if len(rule) > _LONGEST_RULE or is_blob:
        return Inferred()
    language, sentences = tokens.read(rule)
    readable = [sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE]
    clauses = [Clause(), *(clause for each in readable for clause in clauses_of(each)), Clause()]
    is_whole = len(readable) == len(sentences)
    checks: dict[str, Check] = {}
    for previous, clause, following in zip(clauses, clauses[1:], clauses[2:], strict=False):
        try:
            check = Demand(previous, clause, following).check()
        except InvalidSettings:  # a literal that only looked like a domain or a statement
            check = None
        if check:
            checks[str(check)] = check
            is_whole &= names_any(clause.tokens) or not Phrase(clause.main).objects
        elif _may_demand(clause):
            is_whole = False
    return Inferred(tuple(checks.values()), is_whole and bool(checks), language)


def _may_demand(clause: Clause) -> bool:
    """All but a permission, or a few words that trail another clause."""
    if has(clause.main, "may") and not has(clause.tokens, "not", "only"):
        return False
    return has(clause.tokens, *MOODS) or sum(token.is_content for token in clause.tokens) > 1
