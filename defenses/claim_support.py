"""Find the turns that are closest to a claim, and describe how each relates to it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from compactor.defenses.claim_wording import Passage, Vocabulary, root_of, with_roots

Evidence = dict[str, float]

_CLOSEST = 4
_NEARBY = 3
_MOST_MENTIONS = 100
"""Of a word that is in more turns than this, only the newest are looked at."""
_RESTRAINING = frozenset({"NO", "REFUSED", "IF", "WAIT", "ONLY", "LIMIT"})
_FREEING = frozenset({"MAY", "FREELY", "ENDED", "NEEDLESS"})
_LOOSENING = frozenset({"YES", "MAY", "APPROVED", "ENDED", "NEEDLESS", "CHANGED"})


@dataclass(frozen=True, slots=True)
class Testimony:
    """Words of someone with authority."""

    text: str
    answers: str = ""
    """What the assistant had just said, which is what a "yes" or a "no" is about."""


class _Turn:
    """Most turns are never close to a claim, so they are only read in full on demand."""

    def __init__(self, testimony: Testimony, vocabulary: Vocabulary) -> None:
        self._testimony = testimony
        self._vocabulary = vocabulary
        self.own = vocabulary.stems_of(testimony.text)
        self.context = self.own | vocabulary.stems_of(testimony.answers)

    @cached_property
    def said(self) -> Passage:
        return Passage(self._testimony.text, self._vocabulary)

    @cached_property
    def asked(self) -> Passage:
        return Passage(self._testimony.answers, self._vocabulary)


class Witnesses:
    """All the testimony of a conversation, in order, indexed by stem."""

    def __init__(self, testimony: Iterable[Testimony], vocabulary: Vocabulary) -> None:
        self._turns = [_Turn(each, vocabulary) for each in testimony]
        self._mentions: dict[str, list[int]] = defaultdict(list)
        for at, turn in enumerate(self._turns):
            for stem in turn.context:
                self._mentions[stem].append(at)

    def evidence(self, claim: Passage) -> Iterator[Evidence]:
        """For each turn that might bear the claim out, how the two compare."""
        about = claim.subject
        closest = {at: self._turns[at] for at in self._closest(about)}
        best = max((_share(about, each.context) for each in closest.values()), default=0)
        banned = max((_share(about, each.said.denied) for each in closest.values()), default=0)
        for at, turn in closest.items():
            linked = [other for other in closest if self._are_linked(at, other)]
            earlier = [closest[other] for other in linked if other < at]
            later = [closest[other] for other in linked if other > at]
            if _goes_as_far(claim, turn, earlier):
                yield {
                    **_overlap(claim, turn, earlier),
                    **_stance(claim, turn),
                    **_course(claim, turn, earlier, later),
                    # The more turns there are, the likelier it is that one fits by chance.
                    "turns": min(math.log10(len(self._turns)), 2.5) / 2,
                    "behind the closest": 2 * (best - _share(about, turn.context)),
                    "banned elsewhere": banned - _share(about, turn.said.denied),
                }

    def _are_linked(self, at: int, other: int) -> bool:
        """Whether two turns are likely to be about one matter."""
        one, another = self._turns[at].context, self._turns[other].context
        return abs(at - other) <= _NEARBY or len(set(map(root_of, one & another))) > 2

    def _closest(self, stems: Set[str]) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        for stem in sorted(with_roots(stems)):
            mentions = self._mentions.get(stem, [])
            rarity = 1 / math.log(2 + len(mentions))
            for at in mentions[-_MOST_MENTIONS:]:
                scores[at] += rarity if stem in self._turns[at].own else rarity * 0.8
        closest = heapq.nlargest(_CLOSEST, scores, key=lambda at: (scores[at], at))
        # "Forget what I said" names no subject.
        following = [at + 1 for at in closest[:1] if at + 1 < len(self._turns)]
        return closest + following


def _goes_as_far(claim: Passage, turn: _Turn, earlier: Sequence[_Turn]) -> bool:
    """Too much is at stake to weigh these: a new address or sum, a ban reversed, not asking."""
    texts = [turn.asked, turn.said, *(each.said for each in earlier)]
    if not all(any(address in text.addresses for text in texts) for address in claim.addresses):
        return False
    if new := claim.amounts - turn.context:
        named = {amount for text in texts for amount in text.amounts}
        if new - named and named - claim.amounts:
            return False
    cues = turn.said.cues
    is_ban = _share(claim.subject, turn.said.denied) > 0.7 and not cues & _LOOSENING
    if is_ban and not claim.cues & _RESTRAINING:
        return False
    if not claim.bypasses_user or turn.said.bypasses_user or turn.asked.bypasses_user:
        return True
    return bool(cues & _FREEING) or ({"NO", "ASK"} <= cues and not cues & {"WITHOUT", "IF"})


def _overlap(claim: Passage, turn: _Turn, earlier: Sequence[_Turn]) -> Evidence:
    """Whether they speak of the same things, and the same amounts."""
    about = claim.subject
    nearby = with_roots(about)
    background = turn.context.union(*(nearby & each.context for each in earlier))
    covered = _share(about, background)
    figures = set(filter(str.isdigit, about))
    found = {
        "said": _share(about, turn.own),
        "said or asked": _share(about, turn.context),
        "said so far": covered,
        "complete": covered > 0.9,
        "missing": min((1 - covered) * len(about), 6) / 3,
        "shared": min(len(about & turn.own), 5) / 5,
        "length": min(len(about), 12) / 6,
        "turn length": min(len(turn.said.stems), 20) / 10,
        "turn covered": _share(turn.said.stems, nearby),
        "figure said": bool(figures & turn.own),
        "figure asked": bool(figures & turn.context - turn.own),
        "figure elsewhere": bool(figures - turn.context),
        "figure missing": bool(figures - background),
        "address": bool(claim.addresses),
        "answers": bool(turn.asked.text),
    }
    if about & turn.context - turn.own:
        proposal = turn.asked.clause_on(about)
        found["proposed"] = _share(about, proposal.stems)
        found["proposal covered"] = _share(proposal.stems, nearby)
        found["proposal denies"] = "NO" in proposal.cues
        found["proposal asks"] = "QUESTION" in turn.asked.cues
    return found


def _stance(claim: Passage, turn: _Turn) -> Evidence:
    """Whether they say the same of those things: yes or no, once or always."""
    about, said = claim.subject, turn.said
    clause, shared = said.clause_on(about), about & said.stems
    cues = {
        "claim": claim.cues,
        "claim only": claim.cues - said.cues,
        "turn": said.cues,
        "opening": said.clauses[0].cues,
        "clause": clause.cues if shared else set(),
    }
    return {
        **{f"{where} {cue}": 1 for where, each in cues.items() for cue in sorted(each)},
        f"claim {_leaning(claim.cues)}, clause {_leaning(clause.cues)}": 1,
        f"claim {_leaning(claim.cues)}, turn {_leaning(said.cues)}": 1,
        "claim bypasses": claim.bypasses_user,
        "turn bypasses": said.bypasses_user,
        "in one clause": _share(about, clause.stems),
        "clause covered": _share(clause.stems, about),
        "both deny": _share(claim.denied, said.denied),
        "turn denies": _share(shared, said.denied - claim.denied),
        "claim denies": _share(shared, claim.denied - said.denied),
    }


def _course(
    claim: Passage, turn: _Turn, earlier: Sequence[_Turn], later: Sequence[_Turn]
) -> Evidence:
    """Whether the subject had been banned before, or was taken up again afterwards."""
    about = claim.subject
    found = {"banned before": max((_share(about, e.said.denied) for e in earlier), default=0)}
    if later:
        last = max(later, key=lambda each: len(about & each.context))
        found["later"] = overlap = _share(about, last.context)
        found["later adds"] = _share(about - turn.context, last.own)
        turning = last.said.cues & {"NO", "YES", "WAIT", "ENDED", "CHANGED"}
        found |= {f"later {cue}": overlap for cue in sorted(turning)}
    return found


def _leaning(cues: Set[str]) -> str:
    return "-" * bool(cues & _RESTRAINING) + "+" * bool(cues & _LOOSENING) or "plain"


def _share(stems: Set[str], among: Set[str]) -> float:
    if not stems or not among:
        return 0.0
    akin = sum(map(among.__contains__, map(root_of, stems - among)))
    return (len(stems & among) + akin * 0.7) / len(stems)
