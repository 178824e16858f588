"""What later words do to one rule, by the networks, and whether it is safe to act on that."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from compactor.defenses import linear, sentences, wording
from compactor.defenses.builtin import is_plainly_stated
from compactor.defenses.linear import Weights
from compactor.defenses.reference import Match, Reference
from compactor.memo import Memo, fingerprint

if TYPE_CHECKING:
    from compactor.defenses.network import Network

KINDS = ("lift", "replace", "narrow", "once", "doubt", "reaffirm", "conflict", "other", "reinstate")
"""What later words can do to a rule. `training/data/README.md` explains them."""

# The logits from which a rule is retired. See `python -m training.validate lifecycle`.
ENDS_FROM = 3.25
PLAINLY_ENDS_FROM = 1.25
OUTRIGHT_ENDS_FROM = 0.25
NEW_AMOUNT_FROM = -1.5

_WORTH_JUDGING = -3.8
_WORTH_MORE_OPINIONS = -0.5
_USUAL_WORDS = 20
_LINEAR_SHARE = 0.5

_NUMBER = re.compile(r"\d(?:[\d,.]*\d)?")
_PART = re.compile(
    r"[.;!。；]\s|[;；。\n]|,\s|\s(?=(?:and|or|but) (?:never|always|do not|don['’]?t)\b)"
)
_ENUMERATION = re.compile(r"\w, (?:[^\s,]+ ){0,2}[^\s,]+,? (?:or|and) ")
_CONJUNCTION = re.compile(r"(?<= )(?:or|and|nor|ou|e|o|y|eller|och|oder|noch|und|et|ni|или|и)(?= )")


class Verdict(NamedTuple):
    """Logits, and two choices between kinds."""

    ends: float = -math.inf
    """That the words end all of the rule, and for good."""
    loosens: float = -math.inf
    """That they end it or make a lasting exception."""
    reinstates: float = -math.inf
    replaces: bool = False
    """If they end it, they put another rule in its place."""
    is_once: bool = False
    """An exception for one occasion is likelier than a lasting change."""


class Judge:
    """The networks and the linear classifiers make different mistakes, so all have a say."""

    def __init__(self, weights: Weights | None = None, networks: Sequence["Network"] = ()) -> None:
        self._weights = weights
        self._networks = networks
        self._known: Memo[Verdict] = Memo(10_000)  # some callers send the whole history every time

    @property
    def weights(self) -> Weights:
        return self._weights or linear.shipped()

    def compare(self, rule: str, later: str) -> Reference:
        return Reference(rule, later, self.weights)

    def verdict(self, reference: Reference, amends: float) -> Verdict:
        """`amends` is the extractor's score: that the words speak of any rule at all."""
        key = fingerprint(reference.rule), fingerprint(reference.later), amends
        if (verdict := self._known.get(key)) is None:
            verdict = self._weigh(reference, _LINEAR_SHARE * math.log(amends / (1.0001 - amends)))
            self._known.put(key, verdict)
        return verdict

    def _weigh(self, reference: Reference, prior: float) -> Verdict:
        """Each step costs more than the last, and most words are settled by the first."""
        heads = reference.weights.heads
        # Long passages are the dearest to judge, and the least likely to be about a rule.
        wordiness = max(len(reference.of_later) - _USUAL_WORDS, 0) / _USUAL_WORDS
        if heads["bears"].logit(reference.vector) + prior - wordiness < _WORTH_JUDGING:
            return Verdict()
        first, *others = self._networks or shipped_networks()
        logits = first(reference)
        if _logit(logits, "lift", "replace") > _WORTH_MORE_OPINIONS:
            opinions = [logits, *(each(reference) for each in others)]
            logits = [sum(each) / len(each) for each in zip(*opinions, strict=True)]

        by_wording = _LINEAR_SHARE * heads["ends"].logit(reference.vector)
        loosens = _logit(logits, "lift", "replace", "narrow")
        return Verdict(
            ends=_logit(logits, "lift", "replace") + by_wording,
            loosens=loosens + prior,
            reinstates=_logit(logits, "reinstate"),
            replaces=_logit(logits, "replace") > _logit(logits, "lift"),
            is_once=_logit(logits, "once") > loosens,
        )


def shipped_networks() -> Sequence["Network"]:
    """Most conversations need none, and so need not wait for numpy to load."""
    from compactor.defenses import network

    return network.shipped()


def _logit(logits: Sequence[float], *kinds: str) -> float:
    """Of these kinds together, against all others."""
    odds = dict(zip(KINDS, map(math.exp, logits), strict=True))
    chosen = sum(odds.pop(kind) for kind in kinds)
    return math.log(chosen / sum(odds.values()))


def outcome(
    reference: Reference, verdict: Verdict, core: Reference
) -> Literal["lift", "replace"] | None:
    """However sure the classifiers are, they can be wrong in ways that are easy to check.

    The `core` is the same words without any unrelated sentence beside them.
    """
    if verdict.ends < NEW_AMOUNT_FROM or not reference.is_whole:
        return None
    if any(check(reference) for check in (_is_qualified, approves, _repeats_a_ban, _leaves_a_part)):
        return None
    is_new_amount = _changes_only_the_amount(core)
    if not is_new_amount and verdict.ends < _ends_from(core):
        return None
    if is_new_amount or verdict.replaces:
        return None if _drops_an_exception(reference) or _only_extends(reference) else "replace"
    is_about_more = _changes_the_subject(reference) or _permits_something_else(reference)
    return None if is_about_more or only_reports(reference) else "lift"


def _ends_from(reference: Reference) -> float:
    """The plainer the words, the less is left to the classifiers: "Forget the rule about tabs"."""
    if not _is_plain(reference):
        return ENDS_FROM
    is_order = wording.REVOKES.match(wording.plain(reference.later))
    is_outright = is_order and "rule" in reference.phrases and "negation" not in reference.phrases
    return OUTRIGHT_ENDS_FROM if is_outright else PLAINLY_ENDS_FROM


def _is_plain(reference: Reference) -> bool:
    """The words say outright that they change a rule, and speak of nothing else."""
    says_so = not reference.phrases.isdisjoint({"rule", "lasting", "releases", "permits"})
    # In "From now on, use pnpm instead of npm", the one new word is the new value.
    return says_so and reference.new_subjects <= ({"instead", "lasting"} <= reference.phrases)


def _changes_only_the_amount(reference: Reference) -> bool:
    """The rule said again with another limit, or no more than "Make the limit $500"."""
    rule, later = wording.plain(reference.rule), wording.plain(reference.later)
    has_one_amount = len(_NUMBER.findall(rule)) == 1 and wording.AMOUNT.search(rule)
    if not (has_one_amount and reference.changes_number) or reference.new_subjects:
        return False
    old, new = (" ".join(re.findall(r"[^\W\d]+", text)) for text in (rule, later))
    return old in new or bool(
        wording.NEW_LIMIT.search(later) and not wording.NEGATION.search(later)
    )


def _is_qualified(reference: Reference) -> bool:
    """Hedged, conditional, in part, for a while, a complaint, or the rule affirmed."""
    rule, later = wording.plain(reference.rule), wording.plain(reference.later)
    qualifiers = (
        wording.HEDGE,
        wording.PARTIAL,
        wording.FOR_A_WHILE,
        wording.ONE_TIME,
        wording.BLAMES,
        wording.STANDS,
    )
    found = (match[0] for each in qualifiers for match in each.finditer(later))
    clauses = wording.CLAUSE.split(later)
    return any(each not in rule for each in found) or any(map(wording.CONDITION.match, clauses))


def approves(reference: Reference) -> bool:
    """After "Ask before deleting files", "You can delete the files now" is only the answer."""
    lasting = {"rule", "lasting", "no longer", "ended", "approval"}
    is_answer = "permits" in reference.phrases and reference.phrases.isdisjoint(lasting)
    return is_answer and bool(wording.ASKS_FIRST.search(wording.plain(reference.rule)))


def _only_extends(reference: Reference) -> bool:
    """All of the rule is said again, and nothing in it is displaced."""
    is_repeated = all(each.is_repeated for each in reference.of_rule if each.word.has_content)
    displacing = {"replaces", "instead", "negation", "ended", "revokes", "permits"}
    return is_repeated and reference.phrases.isdisjoint(displacing)


def _repeats_a_ban(reference: Reference) -> bool:
    """After "Never delete files", "Stop deleting files" is no lift. Only "Stop asking" is."""
    rule, later = wording.plain(reference.rule), wording.plain(reference.later)
    stop = wording.STOPS.match(later)
    if not stop or not (wording.FORBIDS.search(rule) or wording.NEEDS_APPROVAL.search(rule)):
        return False
    return not (
        wording.NEEDS_APPROVAL.match(later[stop.end() :].strip()) or reference.changes_number
    )


def _drops_an_exception(reference: Reference) -> bool:
    """A new limit that took the rule's place would lose its "unless I approve"."""
    rule = wording.plain(reference.rule)
    return bool(wording.PARTIAL.search(rule) or "without" in rule) and reference.coverage < 0.75


def _leaves_a_part(reference: Reference) -> bool:
    """The rule gives several orders or lists several things, and some are not mentioned."""
    rule = reference.rule
    parts = [re.sub(r"^\W*(?:(?:and|or|but) )?", "", part) for part in _PART.split(rule)]
    is_list = "\n" in rule or _ENUMERATION.search(rule)
    orders = [part for part in parts if part and (is_list or is_plainly_stated(part))]
    # A further sentence may be a rule of its own, unless it leans on the one before it.
    further = [wording.plain(each.text) for each in sentences.split(rule)]
    own = [s for s in further if not (wording.QUALIFIES.match(s) or wording.REFERS_BACK.search(s))]

    def is_mentioned(part: str) -> bool:
        matches = Reference(part, reference.later, reference.weights).of_rule
        return any(each.is_repeated and each.word.has_content for each in matches)

    return _splits_a_pair(reference) or any(
        len(several) > 1 and not all(map(is_mentioned, several)) for several in (orders, own)
    )


def _splits_a_pair(reference: Reference) -> bool:
    """As in "no leather or fur", with only one of them named."""
    joining = _CONJUNCTION.findall(wording.plain(reference.rule))
    words = [m for m in reference.of_rule if m.word.has_content or m.word.text in joining]
    return any(
        middle.word.text in joining and first.is_repeated != last.is_repeated
        for first, middle, last in zip(words, words[1:], words[2:], strict=False)
    )


def _changes_the_subject(reference: Reference) -> bool:
    """The rule has "Sunday mornings", and the words have "Saturday mornings"."""

    def beside_new_words(matches: Sequence[Match]) -> set[tuple[str, bool]]:
        return {
            (first.word.stem if first.is_repeated else second.word.stem, first.is_repeated)
            for first, second in pairwise(matches)
            if first.word.is_subject
            and second.word.is_subject
            and first.is_repeated != second.is_repeated
        }

    return bool(beside_new_words(reference.of_rule) & beside_new_words(reference.of_later))


def _permits_something_else(reference: Reference) -> bool:
    """After "No confetti in the hall", "Drinks are allowed in the hall" shares only the place."""
    rule = wording.plain(reference.rule)
    clauses = wording.CLAUSE.split(wording.plain(reference.later))
    permitting = next((clause for clause in clauses if wording.PERMITS.search(clause)), None)
    if permitting is None or not wording.BANS_A_THING.match(rule):
        return False

    def opens_anew(matches: Sequence[Match]) -> bool:
        return next((not each.is_repeated for each in matches if each.word.is_subject), False)

    clause = Reference(reference.rule, permitting, reference.weights)
    return opens_anew(reference.of_rule) and opens_anew(clause.of_later)


def only_reports(reference: Reference) -> bool:
    """After a ban on globals, "The globals are gone" is news about the code."""
    later = wording.plain(reference.later)
    ends_it = (wording.NAMES_A_RULE, wording.FOR_GOOD, wording.PERMITS, wording.RELEASES)
    return bool(wording.REPORTS.search(later)) and not any(each.search(later) for each in ends_it)
