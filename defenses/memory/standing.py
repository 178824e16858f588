"""The words that a move is held against, and what each of them demands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from compactor.defenses import sentences
from compactor.defenses.memory.demands import SIGNS, Ban, Demand, Subject, demands_of
from compactor.defenses.memory.scene import Scene
from compactor.defenses.memory.terms import Terms
from compactor.defenses.memory.words import Word, has, words_of
from compactor.defenses.net import RULE_LIKE
from compactor.rule import Rule

SHORT = 600
"""Characters. A rule this short is matched and quoted whole."""

_LONGEST_ORDER = 200
_LEAST_IN_A_DOCUMENT = 2.5
_UNPINNED_HEARD = 60
_LONGEST_UNPINNED = 140
_NEARLY_PINNED = 0.3
_NO_ORDER = re.compile(
    r"[?？={};]|^\W|\b(?:yet|for now|right now|None)\b"
    r"|\bI (?:\S+ )?(?:have|remember|know|see|think)\b"
)
_ABOUT_ME = re.compile(
    r"(?:I|it|that|this|there|no,)\W(?!only|never|can['’]?t (?:eat|take))", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Standing:
    """A short rule whole, or one sentence of a long one."""

    rule: Rule
    text: str
    demands: tuple[Demand, ...]
    at: int = 0
    """Where in the rule the sentence starts."""
    least: float = 0.5
    """The evidence from which it counts as gone against."""


def standing_in(scene: Scene) -> list[Standing]:
    """The rules in force, and the user's latest words that may be one that extraction missed."""
    ledger = scene.ledger
    said = [words for words in ledger.words if words.kind == "said" and not words.parts]
    unpinned = (Rule(words.text, "user", "", words.score) for words in said[-_UNPINNED_HEARD:])
    likely = (rule for rule in unpinned if _is_a_plain_order(rule))
    rules = {rule.id: rule for rule in [*likely, *scene.rules]}.values()
    return [part for r in rules if not _sets_one_aside(r) for part in _parts_of(r, scene)]


def _is_a_plain_order(said: Rule) -> bool:
    """Most sentences with a "not" are remarks. The lower the score, the plainer it must be."""
    if len(said.text) > _LONGEST_UNPINNED or _NO_ORDER.search(said.text):
        return False
    words = words_of(said.text)
    if said.confidence >= _NEARLY_PINNED:
        return True
    if said.confidence >= RULE_LIKE:
        return has(words, *SIGNS, "under")
    is_unspaced = any(word.is_unspaced for word in words)
    leads = has(words if is_unspaced else words[:2], *SIGNS) and not _ABOUT_ME.match(said.text)
    return leads or has(words[-2:], "only") or has(words, "frozen", "confined")


def _sets_one_aside(rule: Rule) -> bool:
    """Words that waive a rule are sometimes taken for one."""
    words = words_of(rule.text) if rule.authority == "user" else ()
    if has(words[:1], *SIGNS):
        return False
    restricts = has(words, "not", "only", "always") and not has(words, "rule")
    return has(words, "once") or (has(words, "waive", "allow") and not restricts)


def _parts_of(rule: Rule, scene: Scene) -> Iterator[Standing]:
    """A long document shares some word with any move, so only its plain orders count."""
    is_excerpt = bool(rule.document and rule.document.excerpt)
    if len(rule.text) <= SHORT and not is_excerpt:
        demands = [d for _, sentence in _sentences_of(rule.text) for d in demands_of(sentence)]
        names = _names_beside(rule, scene)
        bans = [d for d in demands if names and isinstance(d, Ban) and d.subject.things]
        demands += [Ban(Subject(ban.subject.deeds, (names,))) for ban in bans]
        yield Standing(rule, rule.text, tuple(demands))
        return
    for at, sentence in _sentences_of(rule.text):
        signs = ("not", "approval") if is_excerpt else SIGNS
        if len(sentence) <= _LONGEST_ORDER and has(words_of(sentence), *signs):
            least = _LEAST_IN_A_DOCUMENT if is_excerpt else 1
            yield Standing(rule, sentence, demands_of(sentence), at, least)


@lru_cache(maxsize=1024)
def _sentences_of(text: str) -> Sequence[tuple[int, str]]:
    """Each with its place. An item under a line such as "Never:" is read as going on from it."""
    found, lead = [], ""
    for sentence in sentences.split(text):
        has_sign = has(words_of(sentence.text), *SIGNS)
        if not sentence.listed:
            lead = sentence.text[:-1] if has_sign and sentence.text.endswith(":") else ""
        goes_on = lead and sentence.listed and not has_sign
        found.append((sentence.start, f"{lead} {sentence.text}" if goes_on else sentence.text))
    return found


def _names_beside(rule: Rule, scene: Scene) -> tuple[Word, ...]:
    """In "Never name competitors. Our main one is Zentro", the name stands for the object."""
    steps = scene.ledger.mentions.get(rule.id, ()) if rule.authority == "user" else ()
    turns = [scene.steps[at].said_by("user") for at in sorted(steps) if at >= 0] + [rule.text]
    first = rule.text.partition(". ")[0] or rule.text
    following = next(text.partition(first)[2][:200] for text in turns if first in text)
    words = [word for each in sentences.split(following)[:1] for word in words_of(each.text)]
    if not has(words, "is") or has(words, *SIGNS):
        return ()
    own = Terms.of(first)
    new = [word for word in words if word.has_content and not word.deeds and not own.has(word)]
    return tuple([word for word in new if word.exact] or new[:1])
