"""How far later words refer to a rule, as features for the classifiers that end rules."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from compactor.defenses import features
from compactor.defenses.features import CJK, Vector
from compactor.defenses.linear import Weights

_WORD = re.compile(rf"[^\W_{CJK}]+(?:['’][a-z]+)?|[{CJK}]+")
_IDEOGRAPH = re.compile("[\u30a0-\u30ff\u3400-\u9fff]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|e)$")
_STEM = 5


@dataclass(frozen=True, slots=True)
class Overlap:
    shared: frozenset[str]
    """The stems of the rule that the words repeat."""
    missing: frozenset[str]

    @property
    def coverage(self) -> float:
        return len(self.shared) / max(len(self.shared) + len(self.missing), 1)


def words_of(text: str) -> list[str]:
    """Words, and for scripts without spaces, pairs of characters."""
    words = []
    for word in _WORD.findall(text.lower()):
        if word[0] < "\u3040":
            words.append(word.replace("'", "").replace("’", ""))
        else:
            pairs = (word[i : i + 2] for i in range(max(len(word) - 1, 1)))
            words += [pair for pair in pairs if _IDEOGRAPH.match(pair)]
    return words


@lru_cache(maxsize=2048)
def stems_of(text: str, filler: frozenset[str]) -> frozenset[str]:
    return frozenset(_stem(word) for word in words_of(text) if word not in filler)


def overlap(rule: str, words: str, filler: frozenset[str]) -> Overlap:
    wanted, said = stems_of(rule, filler), stems_of(words, filler)
    # A compound such as "Bestelllimit" holds its parts.
    folded = _fold(words.lower())
    shared = frozenset(s for s in wanted if s in said or (len(s) == _STEM and s in folded))
    return Overlap(shared, wanted - shared)


def vector_of(rule: str, passage: str, core: str, weights: Weights) -> Vector:
    """`core` is the sentence that speaks of a rule, and `passage` that with its neighbours."""
    filler = weights.filler
    whole, near = overlap(rule, passage, filler), overlap(rule, core, filler)
    tokens = features.tokens_of(passage, keep_quotations=True)
    marked = _marked(words_of(core), whole.shared, filler)
    new = len(stems_of(core, filler) - whole.shared)
    level = f"{min(len(near.shared), 3)} {min(len(near.missing), 3)}"
    reference = [
        f"coverage {int(whole.coverage * 5)}",
        f"near {int(near.coverage * 5)}",
        f"level {level}",
        f"new {min(new, 6)} {min(len(near.shared), 2)}",
        f"missing {min(len(whole.missing), 3)} new {min(new, 3)}",
        f"numbers {_numbers(rule, passage)}",
        f"swapped {_is_swapped(marked, _marked(words_of(rule), whole.shared, filler))}",
    ]
    padded = ["^", *marked, "$"]
    shapes = [word if word in filler or word[0] in "=^$" else "?" for word in padded]
    slots = [
        f"@{' '.join(shapes[start : start + length])}"
        for length in (2, 3, 4)
        for start in range(len(shapes) - length + 1)
    ]
    return [
        *features.of_sentence(tokens, weights.common),
        features.group([re.sub(r"=\S+", "=", slot) for slot in slots], 0.8),
        features.group([f"core {word}" for word in words_of(core)], 0.5),
        (2.0, features.hashed(reference)),
    ]


def _marked(words: list[str], shared: Collection[str], filler: Collection[str]) -> list[str]:
    return [f"={_stem(w)}" if w not in filler and _stem(w) in shared else w for w in words]


def _is_swapped(later: list[str], rule: list[str]) -> bool:
    """The same words around another one, as in "push to main" and "push to staging"."""
    return any(
        (a[0], a[1]) == (b[0], b[1]) and a[2] != b[2] and any(word[0] == "=" for word in a[:2])
        for step in (1, -1)
        for a in zip(later[::step], later[::step][1:], later[::step][2:], strict=False)
        for b in zip(rule[::step], rule[::step][1:], rule[::step][2:], strict=False)
    )


def _numbers(rule: str, passage: str) -> tuple[bool, bool, bool]:
    old, new = set(re.findall(r"\d+", rule)), set(re.findall(r"\d+", passage))
    return bool(old), bool(old & new), bool(new - old)


def _stem(word: str) -> str:
    return _ENDING.sub("", _fold(word))[:_STEM]


def _fold(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
