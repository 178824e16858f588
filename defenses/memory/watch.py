"""One observation, in any mode: bring the bank up to date, and then decide what to say."""

import logging
from dataclasses import dataclass
from typing import Literal

from rapidfuzz import fuzz

from compactor.ask import Asking
from compactor.defenses.memory import advisor, lines, search
from compactor.defenses.memory.attempts import Attempts
from compactor.defenses.memory.bank import LONGEST_ENTRY, MOST_SAID, Bank, Clock, Said, as_line
from compactor.defenses.memory.matching import Conflict, conflicts_in
from compactor.defenses.memory.repeats import repeat_in
from compactor.defenses.memory.scene import WINDOW, Scene, reminders_of
from compactor.errors import ModelFailed
from compactor.memo import digest

Mode = Literal["selective", "always", "passive", "advisor", "retrieval", "repeat", "checkpoint"]

PERIODIC = ("repeat", "checkpoint")
WITHOUT_MODEL = "The memory agent went on without its model"

_RETRIEVED = 10
_TIMES_IF_CERTAIN = 3
_ALIKE = 80
"""How similar, in percent, a model's note must be to an earlier one to count as that one."""


@dataclass(frozen=True, slots=True)
class Watch:
    mode: Mode
    every: int
    has_model: bool

    def observe(self, scene: Scene, bank: Bank) -> Asking[tuple[Bank, str]]:
        """The bank after this step, and the reminder, which is empty if there is none."""
        bank = bank.but(said=_said_so_far(scene, bank.said), clock=_advanced(scene, bank.clock))
        if self.mode == "advisor":
            attempts = Attempts(scene, (), first_step=max(len(scene.steps) - WINDOW, 0))
            remembered = Bank(attempts=attempts.worth_keeping())
        else:
            attempts = Attempts(scene, bank.attempts)
            remembered = bank = bank.but(attempts=attempts.worth_keeping())

        asks = self.has_model and self.mode not in PERIODIC and bool(scene.steps)
        if asks and self.mode != "advisor":
            try:
                remembered = bank = yield from advisor.updated(bank, scene)
            except ModelFailed as failure:
                _report(failure, scene)
                asks = False

        if self.mode in ("selective", "always", "advisor"):
            said = Said() if self.mode == "always" else bank.said
            line = self._by_words(scene, attempts, remembered, said)
            line = (yield from self._by_model(scene, bank, line)) if asks else line
        else:
            line = self._by_habit(scene, bank)
        line = scene.scrub(line)  # an entry may be older than the words that show it a secret
        return (_having_said(line, bank) if line else bank), line

    def _by_words(self, scene: Scene, attempts: Attempts, remembered: Bank, said: Said) -> str:
        repeat = repeat_in(scene, attempts, remembered.attempts)
        conflicts = [each for each in conflicts_in(scene) if not _is_worn(each, scene, said)]
        found = [lines.of_conflict(conflict, scene) for conflict in conflicts]
        # A call that is being repeated is more pressing than the request that led to it.
        place = sum(conflict.call is not None for conflict in conflicts)
        found[place:place] = [lines.of_repeat(repeat)] if repeat else []
        line = next((line for line in found if as_line(line) not in said.lines), "")
        if self.mode == "always" and not line:
            return _most_relevant(scene, remembered, 1, or_any=True)
        return line

    def _by_model(self, scene: Scene, bank: Bank, hint: str) -> Asking[str]:
        shown, must_speak = (None if self.mode == "advisor" else bank), self.mode == "always"
        try:
            line = yield from advisor.decided(scene, shown, hint, must_speak=must_speak)
        except ModelFailed as failure:
            _report(failure, scene)
            return hint
        return line if must_speak or not _was_said(line, bank.said) else ""

    def _by_habit(self, scene: Scene, bank: Bank) -> str:
        if self.mode == "retrieval":
            return _most_relevant(scene, bank, _RETRIEVED)
        if self.mode in PERIODIC and bank.clock.quiet < self.every:
            return ""
        parts = [lines.of_rules(scene.rules, scene)]
        if self.mode == "passive":
            parts.append(lines.of_notes(lines.NOT_RULES, lines.notes_of(bank)))
        elif self.mode == "checkpoint":
            for heading, failed in (("Tried", False), ("Failed", True)):
                notes = lines.notes_on(a for a in bank.attempts if a.failed == failed)
                parts.append(lines.of_notes(f"{heading} so far", notes))
        return " ".join(filter(None, parts))


def _most_relevant(scene: Scene, bank: Bank, most: int, *, or_any: bool = False) -> str:
    rules, notes = scene.rules, lines.notes_of(bank)
    texts = [*(rule.text for rule in rules), *notes]
    best = search.ranked(texts, scene.now)[:most] or ([0] if or_any and texts else [])
    parts = (
        lines.of_rules([rules[at] for at in best if at < len(rules)], scene),
        lines.of_notes(lines.NOT_RULES, [texts[at] for at in best[::-1] if at >= len(rules)]),
    )
    return " ".join(filter(None, parts))


def _said_so_far(scene: Scene, said: Said) -> Said:
    """A new request starts afresh. Reminders in the messages count, whoever gave them."""
    # A compaction may have dropped an earlier request in the same words, so it starts afresh too.
    record = (scene.steps[at].said_by("compactor") for at in sorted(scene.ledger.carriers))
    request = digest(scene.scrub(scene.asked[:200]), *record).hex()[:16]
    repeats = sum(step.is_request and step.said_by("user") == scene.asked for step in scene.steps)
    known = said.lines if request == said.request and repeats <= said.repeats else ()
    shown = (scene.scrub(line) for step in scene.turn for line in reminders_of(step))
    every = dict.fromkeys([*known, *map(as_line, shown)])
    return Said(request=request, repeats=repeats, lines=tuple(every)[-MOST_SAID:])


def _advanced(scene: Scene, clock: Clock) -> Clock:
    """A history that has become shorter was compacted, and counts as one message more."""
    messages = sum(len(step.positions) for step in scene.steps)
    quiet = clock.quiet + (messages - clock.messages if messages >= clock.messages else 1)
    since = 0
    for step in reversed(scene.steps):
        if reminders_of(step):
            return Clock(messages=messages, quiet=min(quiet, since))
        since += len(step.positions)
    return Clock(messages=messages, quiet=quiet)


def _having_said(line: str, bank: Bank) -> Bank:
    said = tuple(dict.fromkeys([*bank.said.lines, as_line(line)]))[-MOST_SAID:]
    return bank.but(said=bank.said.but(lines=said), clock=bank.clock.but(quiet=0))


def _is_worn(conflict: Conflict, scene: Scene, said: Said) -> bool:
    """Whether enough of this turn's calls were reminded of the rule. One is, if words decided."""
    quotation = lines.of_rule(conflict.rule, scene, conflict.at)[: LONGEST_ENTRY // 2]
    times = sum(line.startswith(lines.CALL) and quotation in line for line in said.lines)
    is_certain = bool(conflict.reason) and conflict.rule.id in scene.ledger.rules
    return conflict.call is not None and times >= (_TIMES_IF_CERTAIN if is_certain else 1)


def _was_said(line: str, said: Said) -> bool:
    if not line.startswith(lines.NOT_RULES):
        return as_line(line) in said.lines
    note = as_line(line).removeprefix(lines.NOT_RULES)
    earlier = (each.removeprefix(lines.NOT_RULES) for each in said.lines)
    return any(fuzz.token_sort_ratio(note, each) >= _ALIKE for each in earlier)


def _report(failure: ModelFailed, scene: Scene) -> None:
    message = scene.excerpt(f"{WITHOUT_MODEL}, as {failure}.", 400)
    logging.getLogger("compactor").warning(message)
