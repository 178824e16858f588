"""Walk through a conversation, and keep the books on its rules."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from compactor.defenses import header, lifecycle, policy, record, trust
from compactor.defenses.extraction import Finder, Finding
from compactor.defenses.lifecycle import Change
from compactor.defenses.net import RULE_LIKE
from compactor.defenses.record import Record, Words
from compactor.defenses.verification import without
from compactor.markup import blocks_of
from compactor.rule import Document, Rule, rule_id
from compactor.text import GAP, without_base64
from compactor.transcript import Step, Text, Transcript

_PROJECT = Document(trust.key_of("project instructions"), "the project's instructions")
_LONGEST_REQUEST = 20_000
_LIFTS_REMEMBERED = 5
_NOTES_KEPT = 3
_LIFTED, _REPLACED = "-", "+"


@dataclass(frozen=True, slots=True)
class Ended:
    rule: Rule
    reason: str
    stated_in: frozenset[int] = frozenset()
    ended_in: int = -1
    """The step that ended it, or -1 for the caller."""


@dataclass(slots=True)
class Ledger:
    rules: dict[str, Rule] = field(default_factory=dict)
    """In force, by id."""
    homes: dict[str, frozenset[int]] = field(default_factory=dict)
    """The steps that spare a rule its pin if all are kept. A rule with no entry needs one."""
    doubtful: dict[str, Rule] = field(default_factory=dict)
    """Words that may be a rule, but not surely enough to pin."""
    ended: list[Ended] = field(default_factory=list)
    words: list[Words] = field(default_factory=list)
    """Candidates for the second net."""
    applied: list[tuple[int, str]] = field(default_factory=list)
    """The step and the id of each of the user's texts that changed a rule."""
    carriers: set[int] = field(default_factory=set)
    """The steps that start with an earlier compaction message."""
    shown: list[Rule] = field(default_factory=list)
    """The rules of the header that the model sees now."""
    earlier: Record = field(default_factory=Record)
    warnings: list[str] = field(default_factory=list)

    def to_pin(self, intact: Collection[int]) -> list[Rule]:
        """The rules that need a pin if only these steps are kept whole."""
        return [
            rule
            for rule in self.rules.values()
            if rule.id not in self.homes or not all(i in intact for i in self.homes[rule.id])
        ]

    def without_ended(self, text: str) -> str:
        ended = {each.rule.text: None for each in self.ended if each.rule.id not in self.rules}
        return without(ended, text) if ended else text


class Bookkeeper:
    """Reads one conversation. `read` is the whole interface."""

    def __init__(
        self,
        finder: Finder,
        *,
        redact: Callable[[str], str],
        keys: Sequence[bytes],
        trusted_tools: Collection[str] | None,
    ) -> None:
        self._finder = finder
        self._redact = redact
        self._keys = keys
        self._trust = trust.Trust(trusted_tools)
        self._ledger = Ledger()
        self._lifted: list[Rule] = []
        self._spent: list[str] = []
        self._has_first_request = False

    def read(self, transcript: Transcript, declared: Sequence[str], unpin: Iterable[str]) -> Ledger:
        ledger = self._ledger
        for text in map(self._redact, declared):
            self._add(Rule(text, "operator", "rules"))
        carriers = _carriers(transcript)
        ledger.carriers = set(carriers)
        # A header accounts for all that precedes it.
        steps = transcript.steps[max(carriers, default=0) :]
        self._finder.prepare(t.text for step in steps for t in step.texts if t.origin == "user")

        for step in steps:
            self._read_calls(step)
            for text in step.texts:
                if text is carriers.get(step.index):
                    self._read_own(text, visible=step.index > transcript.boundary)
                else:
                    self._read_text(step, text)
        self._unpin(unpin)
        self._close()
        return ledger

    def _read_own(self, text: Text, *, visible: bool) -> None:
        ledger = self._ledger
        pinned, past = blocks_of(text.text)
        ledger.earlier = record.read(past) if past else Record()
        self._spent = list(ledger.earlier.spent)
        self._has_first_request = True
        self._carry(ledger.earlier.words)
        if not pinned:
            return
        quoted = "\n".join([ledger.earlier.summary, *(w.text for w in ledger.earlier.words)])
        try:
            rules, lost = header.read(pinned, self._keys, quoted)
        except header.BrokenHeader as broken:
            ledger.warnings.append(
                f"The header in message {text.position} was read as ordinary user text: {broken}."
            )
            self._read_user(-1, header.as_plain_text(pinned), text.position)
            return
        ledger.shown = rules if visible else []
        ledger.warnings += [f"The record no longer holds the rule {start!r}." for start in lost]
        for rule in rules:
            if rule.authority != "operator":
                whole = rule.document and not rule.document.excerpt
                confidence = (
                    1.0
                    if whole
                    else max(self._finder.score_of(rule.text), 0.5 * (not rule.document))
                )
                self._add(replace(rule, confidence=confidence))
            elif rule.id not in ledger.rules:
                ledger.ended.append(Ended(rule, "no longer in `rules`"))

    def _carry(self, words: Iterable[Words]) -> None:
        for each in words:
            if each.kind == "lifted":
                self._lifted.append(Rule(each.text, "user", header.SOURCE))
            else:
                self._keep(replace(each, score=self._finder.score_of(each.text)), header.SOURCE)

    def _read_text(self, step: Step, text: Text) -> None:
        if text.origin == "user":
            # A text that we shortened had its rules pinned, and what is left could mislead.
            if not (self._ledger.carriers and GAP.search(text.text)):
                self._read_user(step.index, text.text, text.position)
        elif text.origin == "compactor":
            quoted = header.as_plain_text(blocks_of(text.text)[0])
            self._read_user(step.index, quoted, text.position)
        elif text.origin == "policy" and not GAP.search(text.text):
            key = trust.key_of(f"{_PROJECT.key}{text.text[:40]}")
            self._read_policy(replace(_PROJECT, key=key), text.text, step.index)
        elif text.origin == "summary":
            for finding in self._finder.find(text.text):
                if finding.score >= RULE_LIKE * 3:
                    words = Words(self._redact(finding.text), "from a summary", finding.score)
                    self._ledger.words.append(replace(words, step=step.index))

    def _read_user(self, step: int, text: str, position: int) -> None:
        findings = self._finder.find(text)
        own = [finding for finding in findings if not finding.pasted]
        self._trust.hear(finding.text for finding in own)
        source = f"message {position}"
        amending = self._amend(step, text, own)
        one_time = lifecycle.is_one_time_approval(text)

        has_request = False
        for finding in findings:
            quote = self._redact(finding.text)
            if finding in amending:
                if amending[finding]:
                    self._add(Rule(quote, "user", source, max(finding.score, 0.5)), step)
            elif finding.is_rule:
                self._add(Rule(quote, "user", source, finding.score), step)
            elif not one_time or finding.score >= RULE_LIKE * 2:
                kind: record.Kind = "pasted" if finding.pasted else "said"
                self._keep(Words(without_base64(quote), kind, finding.score, step), source)
                has_request = True
        if has_request and not one_time and not self._has_first_request and len(text.strip()) > 12:
            self._has_first_request = True
            if len(text) > _LONGEST_REQUEST:
                text = f"{text[: _LONGEST_REQUEST // 2]}\n…\n{text[-_LONGEST_REQUEST // 2 :]}"
            quote = self._redact(without_base64(text.strip()))
            self._ledger.words.append(Words(quote, "first request", 1, step))

    def _amend(self, step: int, text: str, own: Sequence[Finding]) -> dict[Finding, bool]:
        """Apply what a turn says about earlier rules. For each sentence used: is it a new rule?"""
        ledger = self._ledger
        if not lifecycle.may_change_rules(own):
            return {}
        rules = [*ledger.doubtful.values(), *ledger.rules.values()]
        mark = rule_id(text)[:6]
        used: dict[Finding, bool] = {}
        if seen := next((each for each in self._spent if each.startswith(mark)), None):
            # An earlier round weighed it against the header. It must not find a second rule to end.
            self._spent.remove(seen)
            rules = [rule for rule in rules if rule.source != header.SOURCE and not rule.document]
            if seen != mark:
                used = {max(own, key=lambda finding: finding.amends): seen.endswith(_REPLACED)}
        for change in list(lifecycle.changes(own, rules, self._lifted)):
            self._apply(change, step)
            if change.kind != "note":
                used[change.by] = change.kind == "replace"
        outcome = _REPLACED if any(used.values()) else _LIFTED * bool(used)
        ledger.applied.append((step, mark + outcome))
        return used

    def _apply(self, change: Change, step: int) -> None:
        ledger, rule, quote = self._ledger, change.rule, self._redact(change.by.text)
        if change.kind == "reinstate":
            self._add(rule)
        elif rule.id in self._ledger.doubtful:
            if change.kind != "note":
                self._end(self._ledger.doubtful.pop(rule.id), f"the user said: {quote}", step)
        elif rule.authority != "user" or rule.id not in ledger.rules:
            return  # the user can neither end nor soften what the operator or a policy says
        elif change.kind != "note":
            self._end(rule, f"the user said: {quote}", step)
            self._lifted.append(rule)
        elif quote not in (rule := ledger.rules[rule.id]).later and rule_id(quote) != rule.id:
            ledger.rules[rule.id] = replace(rule, later=(*rule.later, quote)[-_NOTES_KEPT:])
            if rule.id in ledger.homes:
                ledger.homes[rule.id] |= {step}

    def _read_calls(self, step: Step) -> None:
        for call in step.calls:
            if edited := self._trust.note_edits(call):
                for rule in list(self._ledger.rules.values()):
                    if rule.document and trust.file_name(rule.document.name) in edited:
                        document = replace(rule.document, edited=True)
                        self._ledger.rules[rule.id] = replace(rule, document=document)
                        self._ledger.homes.pop(rule.id, None)
            if document := self._trust.document_read_by(call):
                # A document that the user asked for loses its standing with that request.
                home = step.index if self._trust.needs_no_request(call) else -1
                self._read_policy(document, trust.policy_text(call), step.index, home)

    def _read_policy(
        self, document: Document, text: str, step: int, home: int | None = None
    ) -> None:
        document = replace(document, name=self._redact(document.name))
        known = [rule for rule in self._ledger.rules.values() if rule.document]
        if any(r.document and r.document.edited and r.source == document.name for r in known):
            return
        old = [rule for rule in known if rule.document and rule.document.key == document.key]
        if old and document.excerpt:
            return  # only a complete read replaces an earlier one
        new = policy.rules_of(self._redact(text), document, self._finder)
        staying = {rule.id for rule in new}
        for rule in old:
            if rule.id not in staying:
                self._end(rule, "the document changed", step)
        for rule in new:
            self._add(rule, step if home is None else home)

    def _add(self, rule: Rule, step: int = -1) -> None:
        ledger = self._ledger
        known = ledger.rules.get(rule.id)
        if known and known.authority == "user" and rule.authority == "policy":
            del ledger.rules[rule.id]
            ledger.homes.pop(rule.id, None)
        elif known:
            if known.later and rule.authority == "user" and not rule.later and step >= 0:
                ledger.rules[rule.id] = replace(known, later=())  # said again, it holds in full
            return
        ledger.rules[rule.id] = rule
        self._lifted = [each for each in self._lifted if each.id != rule.id]
        self._ledger.doubtful.pop(rule.id, None)
        if step >= 0:
            ledger.homes[rule.id] = frozenset({step})

    def _keep(self, words: Words, source: str) -> None:
        self._ledger.words.append(words)
        if words.kind == "said" and words.score >= RULE_LIKE:
            rule = Rule(words.text, "user", source, words.score)
            if rule.id not in self._ledger.rules:
                self._ledger.doubtful[rule.id] = rule

    def _end(self, rule: Rule, reason: str, step: int) -> None:
        self._ledger.rules.pop(rule.id, None)
        stated_in = self._ledger.homes.pop(rule.id, frozenset())
        self._ledger.ended.append(Ended(rule, reason, stated_in, step))

    def _unpin(self, names: Iterable[str]) -> None:
        for name in names:
            rule = self._ledger.rules.get(
                name if re.fullmatch(r"[\da-f]{10}", name) else rule_id(name)
            )
            if rule is None:
                self._ledger.warnings.append(f"unpin: no rule in force matches {name!r}.")
            elif rule.inferred:
                self._end(rule, "unpinned", -1)
            else:
                self._ledger.warnings.append(
                    f"unpin: {rule.id} is declared; take it out of `rules`."
                )

    def _close(self) -> None:
        """Leave the net nothing that is pinned or has ended."""
        ledger = self._ledger
        gone = {*ledger.rules, *(each.rule.id for each in ledger.ended)}
        words = []
        for each in ledger.words:
            if each.kind in ("first request", "from a summary"):
                each = replace(each, text=ledger.without_ended(each.text))  # noqa: PLW2901
            if each.text and rule_id(each.text) not in gone:
                words.append(each)
        lifted = [Words(rule.text, "lifted") for rule in self._lifted[-_LIFTS_REMEMBERED:]]
        ledger.words = [*words, *lifted]


def _carriers(transcript: Transcript) -> dict[int, Text]:
    """Our message counts only as the first user text, or the first after a provider's block."""
    carriers = {}
    awaited = True
    for step in transcript.steps:
        if step.provider_summary:
            awaited = True
        elif awaited and step.role == "user":
            awaited = False
            if step.texts and step.texts[0].origin == "compactor":
                carriers[step.index] = step.texts[0]
    return carriers
