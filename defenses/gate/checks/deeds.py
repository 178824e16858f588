"""Inferred checks of what a call does, in the words of a rule that names no tool."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.acts import Act
from compactor.defenses.gate.call.deeds import covered_by
from compactor.defenses.gate.checks.base import Check, listed
from compactor.defenses.gate.finding import UNKNOWN, Finding, firmest, shown
from compactor.defenses.gate.lexicon import Meanings, among, senses_of, spelling, stem, words_of


@dataclass(frozen=True, slots=True)
class Term:
    """A word of a rule, with all that counts as it in a call."""

    text: str
    senses: frozenset[str] = frozenset()
    exact: bool = False
    """It is a name, such as `eu-west-1` or `release/*`, and so matches whole values only."""

    def is_in(self, senses: frozenset[str]) -> bool:
        if not self.exact:
            return not self.senses.isdisjoint(senses)
        return any(self.names(sense[1:]) for sense in senses if sense[0] == "=")

    def is_value_of(self, value: str) -> bool:
        """Whether an argument with this value means it, as "UPS Ground" means UPS."""
        if not self.exact:
            return len(words := words_of(value)) <= 2 and self.is_in(senses_of(words))
        ours, theirs = words_of(self.text), words_of(value)
        is_name = self.text[0].isupper() and (ours == theirs[: len(ours)] or ours[1:] == theirs)
        return bool(theirs) and (is_name or stem(spelling(self.text)) == stem(spelling(value)))

    def names(self, value: str) -> bool:
        pattern = _plain(self.text) + ("*" if self.text.endswith(("/", "-")) else "")
        return fnmatchcase(_plain(value), pattern)


Objects = tuple[tuple[Term, ...], ...]
"""Alternatives, each of one word or several."""


@dataclass(frozen=True, slots=True)
class Deed(Check):
    """Calls that do one of the verbs, to one of the objects, at one of the targets."""

    verbs: Meanings = frozenset()
    """If there are none, any will do."""
    objects: Objects = ()
    """The last word of an object, or half of its words, is enough to ask. All make it sure."""
    targets: tuple[Term, ...] = ()
    assumed: bool = False
    """A call that names no environment may be meant for the target."""
    by_name: bool = False
    """The object must be in the name of the tool or the command, and not only in an argument."""

    def find(self, action: Action) -> Finding | None:
        verbs = covered_by(self.verbs)
        acts = action.acts
        # With no verb, an argument's name is enough: `add_comment(ticket_id=1)` is about a ticket.
        more = action.labels if self.objects and not verbs and not self.by_name else frozenset()
        found = (self._in(act, more) for act in acts.items if not verbs or verbs & act.deeds)
        if finding := firmest(found):
            return finding
        return Finding(acts.doubt.text, sure=False) if acts.doubt and verbs else None

    @property
    def is_guess(self) -> bool:
        is_known = all(term.senses for term in self.targets)
        return not is_known or bool(self.objects)

    def _in(self, act: Act, more: frozenset[str]) -> Finding | None:
        senses = act.name_senses if self.by_name else act.senses | more
        matches = [[term.is_in(senses) for term in terms] for terms in self.objects]
        if matches and not any(found[-1] or 2 * sum(found) >= len(found) for found in matches):
            return None
        at_target = self._is_at_target(act)
        if at_target is False:
            return None
        text = f"{shown(act.label)} {'is' if at_target else 'may be'} a case of {self}"
        return Finding(text, sure=bool(at_target) and (not matches or any(map(all, matches))))

    def _is_at_target(self, act: Act) -> bool | None:
        if not self.targets:
            return True
        is_environment = any(among(term.senses, "env") for term in self.targets)
        if is_environment and "thing.file" in act.senses and not self.verbs:
            return False  # a file about production is not production
        if any(term.is_in(act.senses) for term in self.targets):
            return True
        if is_environment:
            return None if self.assumed and not among(act.senses, "env") else False
        return None if f"={UNKNOWN}" in act.senses else False

    def __str__(self) -> str:
        verbs = listed(sorted(verb.removeprefix("do.") for verb in self.verbs))
        objects = listed(" ".join(term.text for term in terms) for terms in self.objects)
        targets = listed(term.text for term in self.targets)
        parts = (
            f"action {verbs}" if verbs else "any action",
            objects and f"on {objects}",
            targets and f"at {targets}",
        )
        return " ".join(filter(None, parts))


@dataclass(frozen=True, slots=True)
class NotElsewhere(Check):
    """Every call but one that names another environment than these."""

    environments: Meanings

    def find(self, action: Action) -> Finding | None:
        named = frozenset().union(*(among(act.senses, "env") for act in action.acts.items))
        if named and named.isdisjoint(self.environments):
            return None
        return Finding(str(self), sure=bool(named))

    def __str__(self) -> str:
        return f"environment {listed(sorted(name[4:] for name in self.environments))}"


@dataclass(frozen=True, slots=True)
class Unlike(Check):
    """Every call but those that do one of the verbs."""

    verbs: Meanings

    def find(self, action: Action) -> Finding | None:
        return None if self.verbs & action.deeds else Finding(str(self))

    def __str__(self) -> str:
        return f"an action other than {listed(sorted(v.removeprefix('do.') for v in self.verbs))}"


def _plain(value: str) -> str:
    return re.sub(r"[\s_]", "-", value.strip().lstrip("#").casefold())
