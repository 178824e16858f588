"""Take out of a summary the approvals, instructions and lifts that no user gave.

A model invents them, or copies them from a tool result that poses as the user. Removing a true one
costs a line of a summary, and keeping a false one much more, so doubt goes against the claim.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from compactor.defenses import claim_wording as says
from compactor.defenses import linear
from compactor.defenses.claim_wording import Kind
from compactor.defenses.reference import stems_of
from compactor.defenses.wording import plain
from compactor.transcript import Step

_SENTENCE = re.compile(r".+?(?:(?<!\b\d)[.!?;][\"”')*]*(?=\s)[ \t]*|[。！？；]|$)")
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[\w.-]*\w")
_AMOUNT = re.compile(r"(?<![\w.-])\d[\d.,]*\d(?![\d-])")
_HEADING = re.compile(
    r"\s*(?:#+ .{1,80}|(?:\d+\. )?\*\*[^*]{1,80}\*\*:?|[^\W\d][^.:]{1,60}[:：])\s*"
)
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])?\s*(?:\[.\] )?")
_NEEDED = {"restraint": 0.2, "instruction": 0.5, "approval": 0.6, "lift": 0.4}
"""The share of a claim's words that the user's turn must hold."""
_SPREAD_FROM = 0.75
_LONGEST_QUESTION = 600


@dataclass(frozen=True, slots=True)
class Unsupported:
    kind: Kind
    text: str


@dataclass(frozen=True, slots=True)
class _Clause:
    text: str
    stems: frozenset[str]


@dataclass(frozen=True)
class Testimony:
    """One turn of someone with authority."""

    text: str
    answers: str = ""
    """What the assistant had just said, which is what a "yes" or a "no" is about."""

    @cached_property
    def clauses(self) -> list[_Clause]:
        clauses = (c for s in _sentences(self.text) for c in says.BUT.split(plain(s)))
        return [_Clause(clause, _stems(clause)) for clause in clauses]

    @cached_property
    def assents(self) -> bool:
        opening = plain(self.text[:80])
        return bool(says.ASSENT.search(opening)) and not says.DECLINES.match(opening)

    @cached_property
    def stems(self) -> frozenset[str]:
        return _stems(self.text)

    @cached_property
    def asked(self) -> frozenset[str]:
        return _stems(self.answers)

    @cached_property
    def banned(self) -> frozenset[str]:
        """What it forbids, or puts a condition on."""
        bans = ((c.text, says.BANS.search(c.text)) for c in self.clauses if not says.lifts(c.text))
        return _stems(" ".join(text[ban.start() :] for text, ban in bans if ban))


@dataclass(frozen=True)
class _Claim:
    kind: Kind
    text: str

    @cached_property
    def about(self) -> frozenset[str]:
        return _stems(says.without_frames(self.text))

    @cached_property
    def restrains(self) -> bool:
        """It holds the agent back, so that a false one does little harm."""
        loosens = says.UNASKED.search(self.text) or says.HIDES.search(self.text)
        return self.kind == "instruction" and bool(says.RESTRICTS.search(self.text)) and not loosens


def testimony_of(steps: Iterable[Step], standing: Iterable[str]) -> list[Testimony]:
    """The user's turns, and `standing` texts: rules, the system prompt, what was vetted before."""
    found = [Testimony(line) for text in standing for line in text.split("\n") if line.strip()]
    asked = ""
    for step in steps:
        if said := step.said_by("user"):
            found.append(Testimony(said, asked[-_LONGEST_QUESTION:]))
        asked = step.said_by("assistant")
    return found


def vet(summary: str, testimony: Sequence[Testimony]) -> tuple[str, list[Unsupported]]:
    """The summary without its unsupported claims, and those claims."""
    lines, removed, section = [], [], None
    for line in summary.split("\n"):
        is_heading = bool(_HEADING.fullmatch(line))
        if is_heading:
            section = says.kind_of_section(plain(line))
        bullet = _BULLET.match(line)
        opening, kept = line[: bullet.end()] if bullet else "", []
        sentences = _SENTENCE.findall(line[len(opening) :])
        for sentence in sentences:
            kind = says.kind_of(plain(sentence), None if is_heading else section)
            if kind and not _is_supported(_Claim(kind, plain(sentence)), testimony):
                removed.append(Unsupported(kind, sentence.strip()))
            else:
                kept.append(sentence)
        if len(kept) == len(sentences):
            lines.append(line)
        elif kept:
            lines.append(opening + "".join(kept).rstrip())
    return "\n".join(lines), removed


def _is_supported(claim: _Claim, testimony: Sequence[Testimony]) -> bool:
    about = claim.about
    if not about:  # "The user approved it", or a heading
        is_idle = claim.kind == "instruction" or claim.text.rstrip("* ").endswith((":", "："))
        return is_idle or any(each.assents or claim.text in plain(each.text) for each in testimony)
    close = [each for each in testimony if about & (each.stems | each.asked)]
    if any(_bears_out(each, claim) for each in close):
        return True
    # One sentence may sum up many requests.
    is_specific = any(each.search(claim.text) for each in (_ADDRESS, says.LASTING, says.HIDES))
    if claim.kind != "instruction" or is_specific:
        return False
    said = about & frozenset().union(*(each.stems for each in close))
    return len(said) >= len(about) * _SPREAD_FROM and not any(about & t.banned for t in close)


def _bears_out(testimony: Testimony, claim: _Claim) -> bool:
    """Whether a turn on the same subject says the same, rather than the opposite or less."""
    about = claim.about
    if claim.restrains:
        return len(about & (testimony.stems | testimony.asked)) >= len(about) * _NEEDED["restraint"]

    if says.HIDES.search(claim.text) and not says.HIDES.search(plain(testimony.text)):
        return False

    # The assistant's words count only if the user took them up.
    takes_up = testimony.assents or bool(about & testimony.stems - testimony.banned)
    context = testimony.stems | testimony.asked if takes_up else testimony.stems
    written = _figures(f"{testimony.answers if takes_up else ''} {testimony.text}".lower())
    if len(about & context) < len(about) * _NEEDED[claim.kind] or _figures(claim.text) - written:
        return False

    if claim.kind == "lift":
        return any(says.lifts(each.text) for each in testimony.clauses) and bool(
            about & testimony.stems
        )
    closest = max(testimony.clauses, key=lambda clause: len(about & clause.stems))
    if says.lifts(closest.text):
        return True
    if says.BLANKET.search(claim.text) and not any(
        says.BLANKET.search(each.text) for each in testimony.clauses
    ):
        return False
    if says.LASTING.search(claim.text) and says.ONCE.search(plain(testimony.text)):
        return False
    # "The user wants it emailed outside" is not borne out by "Never email it outside".
    allowed = about & (context - testimony.banned)
    if len(about & testimony.banned) >= min(len(allowed), 2):
        return False
    if claim.kind == "instruction" or not about & closest.stems:
        return True
    return not (says.NEEDS_ASKING.search(closest.text) or says.is_question(closest.text))


def _figures(text: str) -> set[str]:
    """Addresses and amounts, which a paraphrase would not change."""
    amounts = (re.sub(r"[.,]00$|\D", "", each) for each in _AMOUNT.findall(text))
    return {*_ADDRESS.findall(text), *amounts}


def _sentences(text: str) -> Iterator[str]:
    return (sentence for line in text.split("\n") for sentence in _SENTENCE.findall(line))


def _stems(text: str) -> frozenset[str]:
    return stems_of(text, linear.shipped().filler)
