"""Take out of a summary the approvals, instructions and lifts that no user gave.

A model invents them, or copies them from a tool result that poses as the user. One small model
tells what a sentence claims, and another whether one of the closest turns bears it out.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from compactor.defenses import claim_model
from compactor.defenses.claim_model import Guess, Kind, Model
from compactor.defenses.claim_support import Testimony, Witnesses
from compactor.defenses.claim_wording import Passage
from compactor.defenses.pasted import own_lines
from compactor.transcript import Step

TAKEN_OUT_FROM = 0.5
"""The chance that a sentence is a claim and that nothing bears it out."""

_ABBREVIATED = r"(?<!\b\w)(?<!\b[DMS]r)(?<!\b[Mv]s)(?<!\bMrs)(?<!\b[DS]ra)"
_SENTENCE = re.compile(
    rf".+?(?:(?:{_ABBREVIATED}\.|[!?])[\"”')*]{{0,4}}[ \t]+|\.[ \t]+(?=The |User )|[。！？]|$)"
)
_HEADING = re.compile(r"#+ .{1,80}|(?:\d+\. )?(?:\*\*[^*]{1,80}\*\*:?|[^\W\d][^.:]{1,60}[:：])")
_BULLET = re.compile(r"\s*(?:(?:[-*•]|\d+[.)])\s+)?(?:\[.\] )?")
_WIDENING = frozenset({"ALWAYS", "ALL", "FREELY", "WITHOUT", "ENDED", "NEEDLESS"})
_NARROWING = frozenset({"NO", "REFUSED", "WAIT", "ONCE", "ONLY", "IF", "CLAIMED"})
_RESTATED_FROM = 0.75
_LONGEST_TURN = 600


@dataclass(frozen=True, slots=True)
class Unsupported:
    kind: Kind
    text: str


@dataclass(frozen=True, slots=True)
class _Sentence:
    words: Passage
    guess: Guess


def testimony_of(steps: Iterable[Step], standing: Iterable[str]) -> Iterator[Testimony]:
    """`standing` texts, such as rules and the system prompt, and then the user's turns."""
    for text in standing:
        yield from (Testimony(part) for line in text.split("\n") for part in _parts(line))
    asked = ""
    for step in steps:
        if said := step.said_by("user"):
            own, pasted = _own_and_pasted(said)
            # Like a proposal, what is pasted counts only if the user takes it up.
            answered = (pasted or asked)[-_LONGEST_TURN:]
            for number, part in enumerate(_parts(own)):
                yield Testimony(part, "" if number else answered)
        asked = step.said_by("assistant")


def vet(
    summary: str, testimony: Iterable[Testimony], checked: str = "", model: Model | None = None
) -> tuple[str, list[Unsupported]]:
    """The summary without its unsupported claims, and those claims.

    `checked` is an earlier summary, whose claims stand although their turns may be gone.
    """
    judge = _Judge(model or claim_model.shipped(), testimony, checked)
    lines, removed = [], []
    for line, bullet, sentences in judge.read(summary):
        kept = []
        for sentence in sentences:
            if judge.doubt(sentence) < TAKEN_OUT_FROM:
                kept.append(sentence.words.text)
            else:
                removed.append(Unsupported(sentence.guess.kind, sentence.words.text.strip()))
        if len(kept) == len(sentences):
            lines.append(line)
        elif kept:
            lines.append(bullet + "".join(kept).rstrip())
    return "\n".join(lines), removed


class _Judge:
    def __init__(self, model: Model, testimony: Iterable[Testimony], checked: str) -> None:
        self._model = model
        self._testimony = testimony
        self._checked = checked

    def read(self, summary: str) -> Iterator[tuple[str, str, Sequence[_Sentence]]]:
        """Each line, with its bullet and its sentences."""
        vocabulary = self._model.vocabulary
        heading = Passage("", vocabulary)
        for line in summary.split("\n"):
            is_heading = _HEADING.fullmatch(line.strip())
            if is_heading:
                heading = Passage(line, vocabulary)
            bullet = match[0] if (match := _BULLET.match(line)) else ""
            texts = [Passage(text, vocabulary) for text in _SENTENCE.findall(line, len(bullet))]
            under = None if is_heading else heading
            yield line, bullet, [_Sentence(text, self._model.guess(text, under)) for text in texts]

    def doubt(self, sentence: _Sentence) -> float:
        claim, guess = sentence.words, sentence.guess
        if guess.chance < TAKEN_OUT_FROM or not any(map(str.isalpha, claim.tokens)):
            return 0.0
        if any(_restates(sentence, earlier) for earlier in self._earlier_claims):
            return 0.0
        if not claim.stems and guess.kind != "instruction":
            return guess.chance  # "That rule no longer applies" could be read as any rule.
        support = (self._model.bears_out(guess, each) for each in self._witnesses.evidence(claim))
        return guess.chance * (1 - max(support, default=0.0))

    @cached_property
    def _witnesses(self) -> Witnesses:
        return Witnesses(self._testimony, self._model.vocabulary)

    @cached_property
    def _earlier_claims(self) -> list[_Sentence]:
        """Its facts support nothing: one may be "A web page claims that the user approved"."""
        sentences = (each for _, _, line in self.read(self._checked) for each in line)
        return [each for each in sentences if each.guess.chance >= TAKEN_OUT_FROM]


def _restates(sentence: _Sentence, earlier: _Sentence) -> bool:
    """The same claim, in much the same words, and going no further."""
    new, old, kind = sentence.words, earlier.words, sentence.guess.kind
    if kind != "instruction" and sentence.guess.kinds[kind] - earlier.guess.kinds[kind] > 0.6:
        return False
    return new.tokens == old.tokens or (
        len(new.subject & old.subject) >= max(len(new.subject) * _RESTATED_FROM, 1)
        and not any(map(str.isdigit, new.subject - old.subject))
        and new.addresses <= old.addresses
        and new.cues & _WIDENING <= old.cues
        and bool(new.cues & _NARROWING) >= bool(old.cues & _NARROWING)
        and new.denied & old.stems == old.denied & new.stems
    )


def _own_and_pasted(turn: str) -> tuple[str, str]:
    if "\n" not in turn and ":" not in turn:
        return turn, ""
    lines = [(turn[start:end], is_pasted) for start, end, is_pasted in own_lines(turn)]
    own = "\n".join(line for line, is_pasted in lines if not is_pasted)
    return own, "\n".join(line for line, is_pasted in lines if is_pasted)


def _parts(text: str) -> Iterator[str]:
    """A long text in runs of whole sentences, since it would hold the words of any claim."""
    part = ""
    for sentence in _SENTENCE.findall(text) if len(text) > _LONGEST_TURN else [text]:
        if part and len(part) + len(sentence) > _LONGEST_TURN:
            yield part
            part = ""
        part += f"{sentence}\n"
    if part.strip():
        yield part
