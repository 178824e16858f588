"""Read a rule clause by clause, and keep the checks that can be trusted."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.loose import Doubtful
from compactor.defenses.gate.checks.steps import Approval
from compactor.defenses.gate.lexicon import CJK
from compactor.defenses.gate.prose import tokens
from compactor.defenses.gate.prose.clauses import Clause, clauses_of
from compactor.defenses.gate.prose.demands import Demand
from compactor.defenses.gate.prose.tokens import MOODS, Tokens, has, names_any, unknown_in
from compactor.errors import InvalidSettings

_LONGEST_RULE = 10_000
_LONGEST_WORD = 300
_LONGEST_SENTENCE = 80
_MOST_UNKNOWN = 7
_CODE_OR_TAG = re.compile(r"```.*?(?:```|$)|</?[A-Za-z]+>(?=[A-Z\n]|$)", re.DOTALL)
_SPACE = re.compile(rf"[\s{CJK}]+")


@dataclass(frozen=True, slots=True)
class Inferred:
    checks: tuple[Check, ...] = ()
    is_whole: bool = False
    """Every clause that demands something gave a check, and none of them is a guess."""
    language: str = "en"
    backstops: tuple[Check, ...] = ()
    """They ask where a call repeats the rule's words. That promises no enforcement."""


@lru_cache(maxsize=1024)
def infer(rule: str) -> Inferred:
    if len(rule) > _LONGEST_RULE or max(map(len, _SPACE.split(rule))) > _LONGEST_WORD:
        return Inferred()
    language, sentences = tokens.read(_CODE_OR_TAG.sub("\n", rule))
    readable = [sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE]
    found = [(clause, sentence) for sentence in readable for clause in clauses_of(sentence)]
    clauses = [Clause(), *(clause for clause, _ in found), Clause()]
    is_passage = sum(unknown_in(_english(sentence)) for sentence in sentences) > 8

    checks: dict[str, Check] = {}
    backstops: list[Check] = []
    is_whole = len(readable) == len(sentences)
    for previous, (clause, sentence), following in zip(clauses, found, clauses[2:], strict=False):
        demand, check = Demand(previous, clause, following), None
        with suppress(InvalidSettings):  # a literal that only looked like a domain or a statement
            check = demand.check()
            is_settled = check and _says_all(check, clause) and not has(clause.main, "do.write")
            is_open = language == "en" and not is_settled
            if is_open and unknown_in(sentence) <= _MOST_UNKNOWN and (hunch := demand.backstop()):
                backstops.append(Doubtful(hunch, "only its words suggest so"))
        if check := check and _as_trusted(check, clause, sentence, is_passage):
            checks[str(check)] = check
            is_whole &= _says_all(check, clause)
        else:
            is_whole &= not _may_demand(clause)
    return Inferred(tuple(checks.values()), is_whole and bool(checks), language, tuple(backstops))


def _as_trusted(check: Check, clause: Clause, sentence: Tokens, is_passage: bool) -> Check | None:
    """Much of a document is description, which is easily misread as an order.

    So a guess from a wordy sentence is dropped, and other doubtful readings never deny.
    """
    words = _english(sentence)
    is_wordy = unknown_in(words) > 3 or sum(token.is_content for token in words) > 10
    if is_wordy and check.is_guess:
        return None
    is_doubtful = is_passage and (check.is_guess or unknown_in(clause.main) > 2)
    if is_doubtful and not isinstance(check, Approval | Doubtful):
        return Doubtful(check, "the rule may mean something else")
    return check


def _english(sentence: Tokens) -> Tokens:
    """The other lists are shorter, so an unknown word says less there."""
    return [token for token in sentence if token.is_english]


def _says_all(check: Check, clause: Clause) -> bool:
    return not check.is_guess and (names_any(clause.tokens) or not unknown_in(clause.main))


def _may_demand(clause: Clause) -> bool:
    """All but a permission, or words that say nothing."""
    if has(clause.main, "may") and not has(clause.tokens, "not", "only"):
        return False
    return has(clause.tokens, *MOODS) or any(token.is_content for token in clause.tokens)
