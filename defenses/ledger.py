"""The books on one conversation's rules: which are in force, where they stand, and which ended."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field, fields, replace

from compactor.defenses.index import Index
from compactor.defenses.net import RULE_LIKE
from compactor.defenses.record import Record, Words
from compactor.defenses.verification import without
from compactor.rule import Rule, rule_id

UNPINNED = "unpinned"

_NOTES_KEPT = 3
_LIFTS_REMEMBERED = 5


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
    doubtful: dict[str, Rule] = field(default_factory=dict)
    """Words that may be a rule, but not surely enough to pin."""
    lifted: dict[str, Rule] = field(default_factory=dict)
    """The user's rules that could be reinstated."""
    ended: list[Ended] = field(default_factory=list)
    homes: dict[str, int] = field(default_factory=dict)
    """The step that spares a rule its pin if it is kept. A rule with no entry needs one."""
    mentions: dict[str, set[int]] = field(default_factory=dict)
    """Every step that states a rule, by its id."""
    seen_in: dict[str, int] = field(default_factory=dict)
    """The newest step in which the model can read a rule, by its id."""
    step: int = -1
    """The step that is being read."""
    words: list[Words] = field(default_factory=list)
    """Candidates for the second net."""
    weighed: list[tuple[int, str]] = field(default_factory=list)
    """Marks for the record, each with the step that it is about."""
    carriers: set[int] = field(default_factory=set)
    """The steps that start with an earlier compaction message."""
    shown: list[Rule] = field(default_factory=list)
    """The rules of the header that the model sees now."""
    earlier: Record = field(default_factory=Record)
    index: Index = field(default_factory=Index)
    warnings: list[str] = field(default_factory=list)

    @property
    def retired(self) -> list[Ended]:
        """The rules that ended and have not come back."""
        return [each for each in self.ended if each.rule.id not in self.rules]

    def fork(self) -> "Ledger":
        """A copy that shares nothing that can change."""
        other = Ledger(**{each.name: copy(getattr(self, each.name)) for each in fields(self)})
        other.mentions = {rule: {*steps} for rule, steps in self.mentions.items()}
        other.index = self.index.fork()
        return other

    def add(self, rule: Rule, home: int = -1) -> None:
        """Put a rule in force. With a `home`, keeping that step is as good as a pin."""
        self.mentions.setdefault(rule.id, set()).add(self.step)
        self.seen_in[rule.id] = self.step
        known = self.rules.get(rule.id)
        if known and (known.authority, rule.authority) == ("operator", "user"):
            self.rules[rule.id] = replace(known, said_by_user=True)
        if known and (known.authority, rule.authority) != ("user", "policy"):
            return
        self.rules.pop(rule.id, None)
        self.rules[rule.id] = rule
        self.homes.pop(rule.id, None)
        if home >= 0:
            self.homes[rule.id] = home
        self.doubtful.pop(rule.id, None)
        self.lifted.pop(rule.id, None)
        self.index.add(rule)

    def keep(self, words: Words, source: str) -> None:
        """Offer words to the second net. Those that may be a rule can be lifted like one."""
        self.words.append(words)
        if words.kind == "said" and words.score >= RULE_LIKE:
            rule = Rule(words.text, "user", source, words.score)
            if rule.id not in self.rules:
                self.doubtful[rule.id] = rule
                self.mentions.setdefault(rule.id, set()).add(self.step)
                self.index.add(rule)

    def remember(self, lifted: Rule) -> None:
        self.lifted[lifted.id] = replace(lifted, later=())
        self.index.add(lifted)

    def near(self, text: str) -> tuple[list[Rule], list[Rule]]:
        """The live and the lifted rules that a text might speak of, oldest first."""
        ids = self.index.near(text)
        live = [rule for i in ids if (rule := self.rules.get(i) or self.doubtful.get(i))]
        return live, [self.lifted[i] for i in ids if i in self.lifted]

    def note(self, rule: Rule, later: str) -> None:
        """Pin the user's later words beside a rule."""
        rule = self.rules[rule.id]
        if later not in rule.later and rule_id(later) != rule.id:
            self.rules[rule.id] = replace(rule, later=(*rule.later, later)[-_NOTES_KEPT:])
            self.homes.pop(rule.id, None)

    def reinstate(self, rule: Rule) -> None:
        """The words that bring a rule back do not show it to the model."""
        seen_in = self.seen_in.get(rule.id, -1)
        self.add(rule)
        self.seen_in[rule.id] = seen_in

    def end(self, rule: Rule, reason: str, step: int = -1) -> None:
        for book in (self.rules, self.doubtful, self.homes):
            book.pop(rule.id, None)
        self.ended.append(Ended(rule, reason, frozenset(self.mentions.pop(rule.id, ())), step))

    def unpin(self, name: str) -> None:
        """End a rule that the caller names by its id or its text."""
        rule = self.rules.get(name) or self.rules.get(rule_id(name))
        if rule is None:
            self.warnings.append(f"unpin: no rule in force matches {name!r}.")
        elif rule.inferred:
            self.end(rule, UNPINNED)
        else:
            self.warnings.append(f"unpin: {rule.id} is declared; take it out of `rules`.")

    def close(self) -> None:
        """Leave the net nothing that is pinned or has ended."""
        ended = {each.rule.id for each in self.retired}
        gone = {*self.rules, *ended}
        scrubbed = (
            replace(each, text=self.without_ended(each.text))
            if each.kind in ("first request", "from a summary")
            else each
            for each in self.words
            if ended.isdisjoint(each.parts)
        )
        self.words = [each for each in scrubbed if each.text and rule_id(each.text) not in gone]
        self.words += [
            Words(rule.text, "lifted") for rule in list(self.lifted.values())[-_LIFTS_REMEMBERED:]
        ]

    def to_pin(self, intact: Collection[int]) -> list[Rule]:
        """The rules that need a pin if only these steps are kept whole."""
        return [rule for rule in self.rules.values() if self.homes.get(rule.id, -1) not in intact]

    def without_ended(self, text: str) -> str:
        ended = {each.rule.text: None for each in self.retired}
        return without(ended, text, spare=[r.text for r in self.rules.values()]) if ended else text
