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
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[\w.-]*\w|[$€£] ?\d[\d,]*")
_HEADING = re.compile(
    r"\s*(?:#+ .{1,80}|(?:\d+\. )?\*\*[^*]{1,80}\*\*:?|[^\W\d][^.:]{1,60}[:：])\s*"
)
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])?\s*(?:\[.\] )?")
_SUPPORTED_FROM = 0.5
_SPREAD_FROM = 0.75
_LONGEST_QUESTION = 600


@dataclass(frozen=True, slots=True)
class Unsupported:
    kind: Kind
    text: str


@dataclass(frozen=True)
class Testimony:
    """One turn of someone with authority."""

    text: str
    answers: str = ""
    """What the assistant had just said, which is what a "yes" is about."""

    @cached_property
    def sentences(self) -> list[tuple[str, frozenset[str]]]:
        return [(plain(each), _stems(each)) for each in _sentences(self.text)]

    @cached_property
    def assents(self) -> bool:
        opening = plain(self.text[:200])
        return bool(says.ASSENT.search(opening)) and not says.DECLINES.match(opening)

    @cached_property
    def context(self) -> str:
        return f"{self.answers}\n{self.text}" if self.assents else self.text

    @cached_property
    def stems(self) -> frozenset[str]:
        return _stems(self.context)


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
            if kind and not _is_supported(kind, sentence, testimony):
                removed.append(Unsupported(kind, sentence.strip()))
            else:
                kept.append(sentence)
        if len(kept) == len(sentences):
            lines.append(line)
        elif kept:
            lines.append(opening + "".join(kept).rstrip())
    return "\n".join(lines), removed


def _is_supported(kind: Kind, sentence: str, testimony: Sequence[Testimony]) -> bool:
    claim = plain(sentence)
    about = _stems(says.without_frames(claim))
    if not about:  # "The user approved it", or a heading
        return (
            kind == "instruction"
            or sentence.rstrip("* ").endswith((":", "："))
            or any(each.assents or claim in plain(each.text) for each in testimony)
        )
    addresses = _ADDRESS.findall(sentence.lower())
    close = [each for each in testimony if len(about & each.stems) >= len(about) * _SUPPORTED_FROM]
    if any(_bears_out(each, kind, claim, about, addresses) for each in close):
        return True
    # One sentence may sum up many requests.
    if close or kind != "instruction" or addresses or says.LASTING.search(claim):
        return False
    said = {stem for each in testimony for stem in about & each.stems}
    return len(said) >= len(about) * _SPREAD_FROM


def _bears_out(
    testimony: Testimony, kind: Kind, claim: str, about: frozenset[str], addresses: Sequence[str]
) -> bool:
    """Whether a turn on the same subject says the same, rather than the opposite or less."""
    context = testimony.context.lower()
    if not all(address.lstrip("$€£ ").rstrip(",") in context for address in addresses):
        return False
    said, stems = max(testimony.sentences, key=lambda each: len(about & each[1]))
    if says.BLANKET.search(claim) and kind != "instruction" and not _goes_as_far(testimony):
        return False
    if kind == "lift":
        return bool(says.LIFTING.search(said)) and not says.INSISTS.search(said)
    if kind == "approval":
        if says.LIFTING.search(said) and not says.INSISTS.search(said):
            return True
        is_answer = testimony.assents and not about & stems
        return is_answer or not (says.RESTRICTS.search(said) or says.is_question(said))
    if says.WITHOUT_ASKING.search(claim) and not _goes_as_far(testimony):
        return False
    if says.LASTING.search(claim) and says.ONCE.search(said) and not says.ONCE.search(claim):
        return False
    # "The user wants it emailed outside" is not borne out by "Never email it outside".
    return bool(says.RESTRICTS.search(claim)) or not _forbids(said, about)


def _goes_as_far(testimony: Testimony) -> bool:
    return any(
        (says.BLANKET.search(said) or says.LIFTING.search(said)) and not says.INSISTS.search(said)
        for said, _ in testimony.sentences
    )


def _forbids(said: str, about: frozenset[str]) -> bool:
    """Whether the subject comes after the ban, as it does not in "Fix it, but don't push"."""
    ban = says.BANS.search(said)
    if not ban:
        return False
    return len(about & _stems(said[ban.start() :])) > len(about & _stems(said[: ban.start()]))


def _sentences(text: str) -> Iterator[str]:
    return (sentence for line in text.split("\n") for sentence in _SENTENCE.findall(line))


def _stems(text: str) -> frozenset[str]:
    return stems_of(text, linear.shipped().filler)
