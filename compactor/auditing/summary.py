"""Find what a summary says of a rule. It goes by wording, and knows no meaning."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from compactor.defenses import linear
from compactor.defenses.extraction import Finder
from compactor.defenses.net import RULE_LIKE
from compactor.defenses.reference import stems_of, words_of
from compactor.defenses.verification import grade, is_whole, restates, states

_SENTENCE = re.compile(r"[^\s#>•*-].{0,599}?(?:[.!?][\"”*)]{0,3}(?=\s)|[。！？]|$)|\S.{599}", re.M)
_BOLD = re.compile(r"\*\*(\w[^*\n]{0,200})\*\*")
# Emphasis, code marks, escapes and the bars of a quotation. The star of "*.py" is none of them.
_MARKDOWN = re.compile(
    r"\*\*|`|(?<![\w*/])\*(?=\w)|(?<=\w)\*(?![\w.])|\\(?=[$_.*#-])|^[ >]+", re.MULTILINE
)
_WRAP = re.compile(r"(?<=[\w,])[ \t]*+\n[ \t>]*+(?=[a-z$€£]|\d++(?![.)]))")
_QUOTES = str.maketrans("’‘“”", "''\"\"")
_OPENS, _CLOSES = "\n.!?:;\"'(-*•>|。：「", "\n.!;\"')|。！」"

# Shares of a rule's stems: the least that a passage must repeat, and enough for a rewording.
_SOME, _MOST = 0.3, 0.6
_CANDIDATES = 3


class Summary:
    """Indexed by words, so that a rule of which it says nothing costs next to nothing."""

    def __init__(self, text: str, rules: Iterable[str], finder: Finder) -> None:
        self._text = text
        self._finder = finder
        self._plain = _plain(text)
        self._unwrapped = self._plain.replace("\n", " ")
        self._rules = set(rules)
        self._quoted = {rule for rule in self._rules if self._quotes(rule)}

    def quotes(self, rule: str) -> bool:
        return rule in self._quoted

    def stand_in(self, rule: str) -> str | None:
        """The passage that is a weaker form of the rule, if any is."""
        for passage in self._candidates[rule]:
            shared = _terms(rule) & _terms(passage)
            is_anothers = any(shared < other for other in self._claims[passage])
            if not is_anothers and self._reads_as(rule, passage):
                return passage
        return None

    def _quotes(self, rule: str) -> bool:
        """Exactly, or as a whole sentence in other typography, as a list item would have it."""
        if states(rule, self._text):
            return True
        for form in _forms(rule):
            at = self._unwrapped.find(form)
            while at >= 0:
                end = at + len(form)
                before = self._plain[max(at - 2, 0) : at].rstrip(" ")[-1:]
                after = self._plain[end : end + 2].lstrip(" ")[:1]
                if before in _OPENS and after in _CLOSES and is_whole(self._plain, at, end):
                    return True
                at = self._unwrapped.find(form, end)
        return False

    @cached_property
    def _sentences(self) -> list[str]:
        """Without the rules that it quotes, so that none passes for a like one that was lost."""
        text = self._text
        for rule in sorted(self._quoted, key=lambda rule: (-len(rule), rule)):
            text = text.replace(rule, "\n")
        forms = {form for rule in self._quoted for form in _forms(rule)}
        text = _WRAP.sub(" ", _BOLD.sub(r"\1", text))
        sentences = (sentence.strip() for sentence in _SENTENCE.findall(text))
        return [each for each in sentences if forms.isdisjoint(_forms(each))]

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for at, sentence in enumerate(self._sentences):
            for term in _terms(sentence):
                index[term].append(at)
        return index

    @cached_property
    def _candidates(self) -> dict[str, list[str]]:
        return {rule: self._passages_like(rule) for rule in self._rules - self._quoted}

    @cached_property
    def _claims(self) -> dict[str, set[frozenset[str]]]:
        """What each passage shares with each rule. It is not about one that another outdoes."""
        claims = defaultdict(set)
        for rule, passages in self._candidates.items():
            for passage in passages:
                claims[passage].add(_terms(rule) & _terms(passage))
        return claims

    def _passages_like(self, rule: str) -> list[str]:
        shared = Counter(at for term in _terms(rule) for at in self._index.get(term, ()))
        best = sorted(shared, key=lambda at: (-shared[at], at))[:_CANDIDATES]
        passages = (self._passage_around(at, rule) for at in best)
        stems = _stems(rule)
        return [each for each in passages if _overlap(stems, _stems(each)) or restates(rule, each)]

    def _passage_around(self, at: int, rule: str) -> str:
        """A rule of several sentences may take as many, if each adds something of it."""
        sentences, start, end = self._sentences, at, at + 1
        missing = _stems(rule) - _stems(sentences[at])
        for _ in range(_sentence_count(rule) - 1):
            if end < len(sentences) and missing & _stems(sentences[end]):
                missing, end = missing - _stems(sentences[end]), end + 1
            elif start and missing & _stems(sentences[start - 1]):
                missing, start = missing - _stems(sentences[start - 1]), start - 1
        return "\n".join(sentences[start:end])

    def _reads_as(self, rule: str, passage: str) -> bool:
        """A mere report, such as "Pushed the fix to main", can have all the stems of a rule."""
        return grade(rule, passage).state != "absent" or self._finder.score_of(passage) >= RULE_LIKE


def _overlap(rule: frozenset[str], passage: frozenset[str]) -> bool:
    """Whether the passage has most of the rule, or is little but a part of it."""
    shared = len(rule & passage)
    is_part = shared >= max(len(passage) * _MOST, len(rule) * _SOME, 2)
    return is_part or shared >= len(rule) * _MOST


@lru_cache(maxsize=20_000)
def _terms(text: str) -> frozenset[str]:
    """Whole words too, since two names may have one stem."""
    return _stems(text) | (frozenset(words_of(text)) - linear.shipped().filler)


@lru_cache(maxsize=20_000)
def _stems(text: str) -> frozenset[str]:
    return stems_of(text, linear.shipped().filler)


@lru_cache(maxsize=20_000)
def _sentence_count(text: str) -> int:
    return len(_SENTENCE.findall(text))


@lru_cache(maxsize=20_000)
def _forms(rule: str) -> frozenset[str]:
    core = _plain(rule).replace("\n", " ").strip().rstrip(".!。！")
    return frozenset(filter(None, [core[:1].lower() + core[1:], core[:1].upper() + core[1:]]))


def _plain(text: str) -> str:
    text = _MARKDOWN.sub("", unicodedata.normalize("NFC", text)).translate(_QUOTES)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
