"""Walk through a conversation, and enter in the ledger what each step does to its rules."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from compactor.defenses import header, lifecycle, policy, record, trust
from compactor.defenses.extraction import PINNED_FROM, Finder, Finding, passages_of
from compactor.defenses.ledger import Ledger
from compactor.defenses.lifecycle import Change
from compactor.defenses.net import RULE_LIKE
from compactor.defenses.record import Words
from compactor.markup import blocks_of
from compactor.rule import Document, Rule, rule_id
from compactor.text import GAP, keep_ends, without_base64
from compactor.transcript import Call, Step, Text, Transcript

_REQUEST_LENGTHS = (12, 20_000)
"""Characters. A shorter turn is a greeting, and a longer one is cut."""
_MAY_BELONG = 0.01

# The record's marks on kept texts: a sentence that states no rule (any more), a turn that has been
# weighed against the rules, and a gap that is our own.
_VOID, _WEIGHED, _SHORTENED = "x", "w", "z"


class Bookkeeper:
    """Reads one conversation: `read_to` some step, as often as wanted, and then `close`."""

    def __init__(
        self,
        finder: Finder,
        declared: Iterable[str],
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
        self._spent: list[str] = []
        self._has_first_request = False
        self._done, self._boundary = 0, -1
        for rule in declared:
            self._ledger.add(Rule(redact(rule), "operator", "rules"))

    def fork(self) -> Self:
        """Another that has read as far, and goes on by itself."""
        other = copy(self)
        other._trust, other._ledger = self._trust.fork(), self._ledger.fork()
        other._spent = [*self._spent]
        return other

    def can_go_on_with(self, transcript: Transcript) -> bool:
        """A new header, or a provider's new block, changes what the earlier steps count for."""
        carriers = set(_carriers(transcript))
        return (transcript.boundary, carriers) == (self._boundary, self._ledger.carriers)

    def read_to(self, transcript: Transcript, end: int) -> None:
        ledger = self._ledger
        carriers = _carriers(transcript)
        ledger.carriers = set(carriers)
        # A header accounts for all that precedes it.
        steps = transcript.steps[max([self._done, *carriers]) : end]
        self._done, self._boundary = end, transcript.boundary
        self._finder.prepare(t.text for step in steps for t in step.texts if t.origin == "user")

        for step in steps:
            ledger.step = step.index
            for call in step.calls:
                self._read_call(call, step.index)
            for text in step.texts:
                if text is carriers.get(step.index):
                    self._read_own(text, visible=step.index > transcript.boundary)
                else:
                    self._read_text(text, step)

    def close(self, unpin: Iterable[str]) -> Ledger:
        ledger = self._ledger
        for name in unpin:
            ledger.unpin(name)
        for each in ledger.ended:
            # Where the user's own words stay in view, they must not bring the rule back.
            ledger.weighed += [(at, _mark(_VOID, each.rule.text)) for at in sorted(each.stated_in)]
        ledger.close()
        return ledger

    def _read_own(self, text: Text, *, visible: bool) -> None:
        ledger = self._ledger
        pinned, past = blocks_of(text.text)
        ledger.earlier = record.read(past)
        self._spent = list(ledger.earlier.spent)
        self._has_first_request = any(w.kind == "first request" for w in ledger.earlier.words)
        if pinned:
            self._read_header(pinned, text.position, visible=visible)
        for words in ledger.earlier.words:
            findings = self._finder.find(words.text)
            if words.kind == "lifted":
                ledger.remember(Rule(words.text, "user", header.SOURCE))
            elif words.kind == "said" and len(findings) > 1:
                self._offer(findings, header.SOURCE, step=-1)
                self._offer_passage(words.text, findings, step=-1)
            else:
                ledger.keep(replace(words, score=self._finder.score_of(words.text)), header.SOURCE)

    def _read_header(self, pinned: str, position: int, *, visible: bool) -> None:
        ledger = self._ledger
        try:
            rules, lost = header.read(pinned, self._keys, ledger.earlier.summary)
        except header.BrokenHeader as broken:
            ledger.warnings.append(
                f"The header in message {position} was read as ordinary user text: {broken}."
            )
            self._read_user(header.as_plain_text(pinned), position, step=-1)
            return
        ledger.shown = rules if visible else []
        ledger.warnings += [f"The record no longer holds the rule {start!r}." for start in lost]
        for rule in rules:
            if rule.authority != "operator":
                ledger.add(replace(rule, confidence=self._confidence_of(rule)))
            elif rule.said_by_user:
                ledger.add(Rule(rule.text, "user", header.SOURCE, self._confidence_of(rule)))
            elif rule.id not in ledger.rules:
                ledger.end(rule, "no longer in `rules`")

    def _confidence_of(self, pinned: Rule) -> float:
        """The header does not spend tokens on it, so it is worked out again."""
        if pinned.document:
            return self._finder.score_of(pinned.text) if pinned.document.excerpt else 1.0
        return max(self._finder.score_of(pinned.text), PINNED_FROM)

    def _read_text(self, text: Text, step: Step) -> None:
        if text.origin in ("user", "policy") and self._was_shortened(text.text, step):
            return
        if text.origin == "user":
            self._read_user(text.text, text.position, step.index)
        elif text.origin == "compactor":
            quoted = header.as_plain_text(blocks_of(text.text)[0])
            self._read_user(quoted, text.position, step.index)
        elif text.origin == "policy":
            name, _, body = text.text.partition("\n")
            self._read_policy(Document(trust.key_of(name), name), body, step.index, step.index)
        elif text.origin == "summary":
            self._ledger.words += [
                Words(self._redact(finding.text), "from a summary", finding.score, step.index)
                for finding in self._finder.find(text.text)
                if finding.score >= RULE_LIKE * 2
            ]

    def _was_shortened(self, text: str, step: Step) -> bool:
        """If we cut it, its rules were pinned, and what is left of it could mislead."""
        marks = [mark for mark in marks_of_gaps(text) if mark in self._spent]
        self._ledger.weighed += [(step.index, mark) for mark in marks]
        if marks and step.is_request:
            self._note_request(text, step.index)
        return bool(marks)

    def _note_request(self, text: str, step: int) -> None:
        shortest, longest = _REQUEST_LENGTHS
        if not (self._has_first_request or self._ledger.earlier.summary) and len(text) > shortest:
            self._has_first_request = True
            request = keep_ends(without_base64(text.strip()), longest, self._redact)
            self._ledger.words.append(Words(request, "first request", 1, step))

    def _read_user(self, text: str, position: int, step: int) -> None:
        findings = self._finder.find(text)
        own = [finding for finding in findings if not finding.pasted]
        self._trust.hear(finding.text for finding in own)
        void = self._take_spent(_VOID, (self._redact(each.text) for each in findings), step)
        is_weighed = self._take_spent(_WEIGHED, [text], step)
        source, others = f"message {position}", []
        amending = set() if is_weighed else self._amend(text, own, source, step)
        # Carried into the record, a one-time approval would read as a lasting one.
        one_time = lifecycle.one_time_approvals(own)

        for finding in findings:
            quote = self._redact(finding.text)
            if quote in void or finding in amending:
                continue
            if finding.is_rule:
                self._ledger.add(Rule(quote, "user", source, finding.score), step)
            elif finding not in one_time:
                others.append(finding)

        self._offer(others, source, step)
        if others and not one_time:
            self._note_request(text, step)
            for passage in () if amending or void else passages_of(text, own):
                self._offer_passage(text[passage[0].start : passage[-1].end], passage, step)

    def _offer(self, findings: Iterable[Finding], source: str, step: int) -> None:
        for finding in findings:
            quote = self._redact(without_base64(finding.text))
            kind: record.Kind = "pasted" if finding.pasted else "said"
            self._ledger.keep(Words(quote, kind, finding.score, step), source)

    def _offer_passage(self, text: str, findings: Sequence[Finding], step: int) -> None:
        """A sentence next to a rule may be its condition, and is best kept together with it."""
        ids = {rule_id(self._redact(finding.text)): finding.score for finding in findings}
        scores = [score for each, score in ids.items() if each not in self._ledger.rules]
        if scores:
            beside_a_rule = len(scores) < len(ids) and max(scores) >= _MAY_BELONG
            score = max(*scores, RULE_LIKE * beside_a_rule)
            if score >= RULE_LIKE:
                quote = self._redact(without_base64(text))
                self._ledger.words.append(Words(quote, "said", score, step, tuple(ids)))

    def _amend(self, text: str, own: Sequence[Finding], source: str, step: int) -> set[Finding]:
        """Apply what a turn says of earlier rules, and return the sentences that this uses up."""
        ledger = self._ledger
        if not lifecycle.may_change_rules(own):
            return set()
        rules, lifted = ledger.near(text)
        used: set[Finding] = set()
        for change in list(lifecycle.changes(own, rules, lifted, ledger.doubtful.keys())):
            quote = self._redact(text[change.by[0].start : change.by[-1].end])
            if self._apply(change, quote, step):
                used.update(change.by)
            if change.kind == "replace":
                # It is pinned at once: read again, it might not pass for a rule.
                score = max(PINNED_FROM, *(each.score for each in change.by))
                ledger.add(Rule(quote, "user", source, score))
        # Weighed again in the next round, against other rules, it might end a second one.
        ledger.weighed.append((step, _mark(_WEIGHED, text)))
        ledger.weighed += [(step, _mark(_VOID, self._redact(each.text))) for each in sorted(used)]
        return used

    def _take_spent(self, kind: str, texts: Iterable[str], step: int) -> set[str]:
        """Those texts that the record marks like this. Each mark serves once, and is passed on."""
        marked = {}
        for text in texts if self._spent else ():
            if (mark := _mark(kind, text)) in self._spent:
                marked[text] = mark
        for mark in dict.fromkeys(marked.values()):
            self._spent.remove(mark)
            self._ledger.weighed.append((step, mark))
        return set(marked)

    def _apply(self, change: Change, quote: str, step: int) -> bool:
        """Whether the words are used up by it."""
        ledger, rule = self._ledger, change.rule
        is_pinned = rule.id in ledger.rules
        if change.kind == "reinstate":
            ledger.reinstate(rule)
        elif rule.authority != "user":
            return change.kind != "note"  # only its author can end or soften a rule
        elif change.kind != "note":
            ledger.end(rule, f"the user said: {quote}", step)
            if is_pinned:
                ledger.remember(rule)
        elif is_pinned:
            ledger.note(rule, quote)
        only_amends = all(not each.is_rule or each.amends > each.score for each in change.by)
        return change.kind != "note" or (is_pinned and only_amends)

    def _read_call(self, call: Call, step: int) -> None:
        ledger = self._ledger
        if edited := self._trust.note_edits(call):
            for rule in ledger.rules.values():
                if rule.document and trust.file_name(rule.document.name) in edited:
                    document = replace(rule.document, edited=True)
                    ledger.rules[rule.id] = replace(rule, document=document)
                    ledger.homes.pop(rule.id, None)
        if read := self._trust.document_read_by(call):
            # A document that the user asked for would lose its standing with that request.
            home = step if self._trust.needs_no_request(call) else -1
            self._read_policy(read, trust.policy_text(call), step, home)

    def _read_policy(self, document: Document, text: str, step: int, home: int) -> None:
        ledger = self._ledger
        document = replace(document, name=self._redact(document.name))
        known = [(rule, rule.document) for rule in ledger.rules.values() if rule.document]
        name = trust.file_name(document.name)
        if any(each.edited and trust.file_name(each.name) == name for _, each in known):
            return
        old = [rule for rule, each in known if each.key == document.key]
        if old and document.excerpt:
            return  # only a complete read replaces an earlier one
        new = policy.rules_of(self._redact(text), document, self._finder)
        staying = {rule.id for rule in new}
        for rule in old:
            if rule.id not in staying:
                ledger.end(rule, "the document changed", step)
        for rule in new:
            ledger.add(rule, home)


def _mark(kind: str, text: str) -> str:
    return kind + rule_id(text)[:6]


def marks_of_gaps(text: str) -> list[str]:
    """For the record to say which gap markers are ours, since a user may paste one too."""
    return [_SHORTENED + re.sub(r"\D", "", marker) for marker in GAP.findall(text)]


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
