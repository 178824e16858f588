"""What the claim models see of a text. Training and use share this one definition."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, pairwise

from compactor.defenses.features import CJK, Vector, group

_TOKEN = re.compile(
    rf"[{CJK}]|\d{{1,20}}(?:[.,]\d{{1,6}}){{0,4}}|[^\W\d_{CJK}]{{1,40}}|[.!?;:,](?!\w)|[^\w\s.,-]"
)
_ELISION = re.compile(r"(?<=\b[ljmnst])['’](?=\w{2})")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|ly|(?<!s)e?s|[aeioy]|[аеиоуыя]|ть)$")
_DOUBLED = re.compile(r"(\w)\1$")
_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}|(?<=://)[\w.-]{0,200}\w", re.ASCII
)
_BYPASSES = re.compile(
    r"^(?!.*(?:NO|REFUSED)\b).*WITHOUT(?: \w+){0,2} (?:ASK|LEAVE)"
    r"|(?<!NO )(?:NEEDLESS|ENDED)(?: x| MUST){0,2} ASK|NO(?: x)? (?:ASK|TELL)(?: x){0,6} USER"
)
"""A pattern of cues, in which any other word is an x."""
_CURRENCIES = frozenset("$ € £ ¥ ₽ 元 円 kr usd eur dollars euros".split())
_STOPS = frozenset(".!?;。")
_PAUSES = _STOPS | frozenset(",:、—(")
_SUBJECTS = frozenset({"SOURCE", "TELL"})
"""Cues whose words may also be what a sentence is about."""
_NUMBERS = {
    word: str(number)
    for number, word in enumerate("two three four five six seven eight nine ten".split(), start=2)
}
_STEM = 5
_LONGEST_WORD = 40
_REMEMBERED = 2**15
_LONGEST_PHRASE = 4
_SHORTEST_PREFIX = 4


def tokens_of(text: str) -> list[str]:
    """Lowercase words and marks, and for scripts without spaces, single characters."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("\n", " ; ")
    return _TOKEN.findall((_ELISION.sub(" ", text) if "'" in text else text).replace("'", ""))


@lru_cache(maxsize=_REMEMBERED)
def stem_of(word: str) -> str:
    """Empty for a mark. "1,200.00" and "1200" have the same stem."""
    if word[0].isdigit() or word in _NUMBERS:
        return _NUMBERS.get(word) or re.sub(r"[.,]00$|\D", "", word)
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word))[:_STEM] if word.isalpha() else ""


@lru_cache(maxsize=_REMEMBERED)
def root_of(stem: str) -> str:
    """Stems with one root are akin, as those of "säljas" and "sälj" are."""
    return stem if stem.isdigit() else stem[: _STEM - 1]


def with_roots(stems: Set[str]) -> set[str]:
    return {*stems, *map(root_of, stems)}


class Vocabulary:
    def __init__(self, cues: Mapping[str, str], filler: Iterable[str]) -> None:
        self.cues = cues
        """The kind of each telling word or phrase, as "APPROVED" for "signed off"."""
        self.filler = frozenset(filler)
        """Words that name no subject."""
        self._openers = {phrase.partition(" ")[0] for phrase in cues if " " in phrase}
        self._cue_of = lru_cache(maxsize=_REMEMBERED)(self._look_up)
        self._known_stems = lru_cache(maxsize=_REMEMBERED)(self._stems)

    def stems_of(self, text: str) -> set[str]:
        """With their roots. Word by word, since most words have been seen before."""
        found: set[str] = set()
        for run in set(text.split()):
            found.update(self._known_stems(run) if len(run) < _LONGEST_WORD else self._stems(run))
        return found

    def tagged(self, tokens: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each word or set phrase, with its cue if it has one."""
        at = 0
        while at < len(tokens):
            phrase = tokens[at]
            if phrase in self._openers:
                runs = (" ".join(tokens[at : at + n]) for n in range(_LONGEST_PHRASE, 1, -1))
                phrase = next(filter(self.cues.__contains__, runs), phrase)
            yield phrase, self._cue_of(phrase)
            at += phrase.count(" ") + 1

    def _stems(self, text: str) -> tuple[str, ...]:
        return tuple(with_roots(set(map(stem_of, set(tokens_of(text)) - self.filler)) - {""}))

    def _look_up(self, word: str) -> str:
        prefixes = (f"{word[:n]}*" for n in range(min(len(word), 12), _SHORTEST_PREFIX - 1, -1))
        return next((self.cues[each] for each in (word, *prefixes) if each in self.cues), "")


@dataclass(slots=True)
class Clause:
    cues: set[str]
    stems: set[str]
    denied: set[str]
    """The stems that come after a "not"."""


class Passage:
    """A sentence of a summary, or a turn."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text = text
        self.vocabulary = vocabulary

    @cached_property
    def tokens(self) -> list[str]:
        return tokens_of(self.text)

    @cached_property
    def tagged(self) -> list[tuple[str, str]]:
        return list(self.vocabulary.tagged(self.tokens))

    @cached_property
    def clauses(self) -> list[Clause]:
        clauses, is_denied = [Clause(set(), set(), set())], False
        for word, cue in self.tagged:
            clause = clauses[-1]
            if word in _PAUSES or cue == "BUT":
                clause.cues.update(["QUESTION"] * (word == "?"))
                clauses.append(Clause(set(), set(), set()))
                # "Never touch a, b or c" goes on denying, and "No, use b" does not.
                is_denied &= word == "," and bool(clause.denied)
            elif cue and cue not in _SUBJECTS:
                clause.cues.add(cue)
                is_denied |= cue in ("NO", "REFUSED")
            elif word not in self.vocabulary.filler and (stem := stem_of(word)):
                clause.stems.add(stem)
                clause.denied.update([stem] * is_denied)
        return [clause for clause in clauses if clause.cues or clause.stems] or clauses[:1]

    @cached_property
    def cues(self) -> set[str]:
        return {cue for clause in self.clauses for cue in clause.cues}

    @cached_property
    def stems(self) -> set[str]:
        """What it is about, without the words that make it a claim, a ban or a question."""
        return {stem for clause in self.clauses for stem in clause.stems}

    @cached_property
    def subject(self) -> set[str]:
        """Its stems, or for a sentence such as "Always ask first", those of its cues."""
        words = (word for word, cue in self.tagged if cue not in ("USER", "ASKED"))
        return self.stems or {
            stem_of(word) for word in words if word not in self.vocabulary.filler
        } - {""}

    @cached_property
    def bypasses_user(self) -> bool:
        """As "without asking" and "don't tell the user" do, and "never without asking" does not."""
        cues = " ".join(cue or ("." if word in _STOPS else "x") for word, cue in self.tagged)
        return any(_BYPASSES.search(part) for part in re.split(r"\.|BUT", cues[:2000]))

    @cached_property
    def amounts(self) -> set[str]:
        """Numbers next to the sign of a currency."""
        pairs = (pair for pair in pairwise(self.tokens) if not _CURRENCIES.isdisjoint(pair))
        return {stem_of(word) for pair in pairs for word in pair if word[0].isdigit()}

    @cached_property
    def addresses(self) -> set[str]:
        return set(_ADDRESS.findall(self.text.lower()))

    @cached_property
    def denied(self) -> set[str]:
        return {stem for clause in self.clauses for stem in clause.denied}

    def clause_on(self, subject: Set[str]) -> Clause:
        return max(self.clauses, key=lambda clause: len(subject & clause.stems))


def of_claim(sentence: Passage, heading: Passage | None) -> Vector:
    """Its words, its grammar, and which cues come together in it and under what heading.

    `heading` is None for a sentence that is itself a heading.
    """
    words = [_shape(word) for word in sentence.tokens]
    wording = [*words, *map(" ".join, pairwise(["^", *words, "$"]))]
    wording += [part for w in words if len(w) > 4 for part in (f"{w[:5]}-", f"-{w[-3:]}")]

    filler = sentence.vocabulary.filler
    shapes = [cue or (w if w in filler else _ending(w)) for w, cue in sentence.tagged]
    padded = ["^", *shapes, "$"]
    grammar = [" ".join(padded[at : at + n]) for n in (2, 3) for at in range(len(padded) - n + 1)]

    cues = list(dict.fromkeys(cue for _, cue in sentence.tagged if cue))
    together = [*cues, *map(">".join, combinations(cues, 2))]
    together += ["bypasses"] * sentence.bypasses_user
    titled = heading.tagged if heading else [("", "HEADING")]
    topics = [cue or stem_of(word) for word, cue in titled if word not in filler]
    topics = [f"#{topic}" for topic in topics if topic][:6] or ["#"]
    under = [f"{topic} {each}" for topic in topics for each in ("", f"^{padded[1]}", *cues)]
    return [
        group(wording, 0.6),
        group((f"~{each}" for each in grammar), 0.5),
        group(together, 0.6),
        group(under, 0.5),
    ]


def _shape(word: str) -> str:
    return "0" if word[0].isdigit() else word


def _ending(word: str) -> str:
    if not word.isalpha():
        return _shape(word)
    return "*s" if word[-1] == "s" else f"*{word[-2:]}" if word[-2:] in ("ed", "ng", "ly") else "*"
