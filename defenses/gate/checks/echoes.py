"""Checks that go by a rule's own words, wherever a call repeats them. No list need know them."""

import re
from dataclasses import dataclass
from typing import Literal

from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.checks.base import Check, listed
from compactor.defenses.gate.checks.deeds import Term
from compactor.defenses.gate.finding import Finding, firmest, shown
from compactor.defenses.gate.lexicon import Meanings, among, senses_of, spelling, tagged, words_of

Manner = Literal["use", "change", "make"]
"""What a rule with no verb of its own forbids: any call, all but lookups, or only making one."""

_MAKES = LIGHT | tagged("do", "send grant")
_NAMES_A_RECORD = frozenset("id ids name title path file query url".split())


@dataclass(frozen=True, slots=True)
class Echo(Check):
    """Calls that share a verb and its object with a rule: `reroute_shipment`, `run_payroll`."""

    verb: Term | Manner
    nouns: tuple[Term, ...]
    qualifiers: tuple[Term, ...]
    """One must be in the call too: "legal" in "escalate to legal"."""
    said: frozenset[str]
    """The senses of all the words of the rule."""

    def find(self, action: Action) -> Finding | None:
        key = self.verb if isinstance(self.verb, Term) else self.nouns[-1]
        if not key.is_in(action.labels) or action.statements.items or not self._fits(action):
            return None
        if self.qualifiers and not any(term.is_in(action.labels) for term in self.qualifiers):
            return None
        return Finding(f"{shown(action.tool)} repeats the rule's words {self}")

    def _fits(self, action: Action) -> bool:
        own, nouns, deeds = action.purpose, self.nouns, action.deeds
        has_all = all(term.is_in(action.labels) for term in nouns)
        others = [each for each in action.name_parts if each.isdisjoint(self.said)]
        says_no_more = not any(not among(each, "do") or among(each, "thing") for each in others)
        is_about_looking = self.verb == "use" or (self.verb != "change" and "do.read" in self.said)
        if action.only_looks and "do.read" in deeds and not is_about_looking:
            return False
        if isinstance(self.verb, Term):
            has_head = has_all or any(term.is_in(own) for term in (nouns[-1], *self.qualifiers))
            is_rare = not among(self.verb.senses, "do") and "do.read" not in self.said
            return self.verb.is_in(own) and (has_head or (is_rare and says_no_more))
        may_make = deeds & (_MAKES | self.said) or not (others and (deeds or LIGHT & self.said))
        if self.verb == "make" and not may_make:
            return False
        if not nouns[-1].is_in(own):  # an argument is named for it
            is_edit = "do.edit" in deeds and self.verb == "change"
            return has_all and (is_edit or any(term.is_in(own) for term in nouns))
        # "Market" is missing from `place_order(type="limit")`, and only unsaid in `place_order()`.
        says_no_more &= len(action.name_parts) > 1
        return has_all or (says_no_more and not any("setting" in f.kind for f in action.options))

    @property
    def is_guess(self) -> bool:
        return True

    def __str__(self) -> str:
        verb = [self.verb] if isinstance(self.verb, Term) else []
        return listed(term.text for term in (*verb, *self.nouns, *self.qualifiers))


@dataclass(frozen=True, slots=True)
class Step(Check):
    """Calls that are named for any of these words, and so may be the step that a rule asks for."""

    terms: tuple[Term, ...]
    lookups_too: bool
    """To list the backups is not to make one."""

    def find(self, action: Action) -> Finding | None:
        if action.only_looks and "do.read" in action.deeds and not self.lookups_too:
            return None
        commands = (act.senses for act in action.acts.items[1:])
        flags = (senses_of(field.words) for field in action.settings if field.text == "true")
        senses = action.purpose.union(*commands, *flags)
        return Finding(str(self)) if any(term.is_in(senses) for term in self.terms) else None

    @property
    def is_guess(self) -> bool:
        return True

    def __str__(self) -> str:
        return f"a call named for {listed(term.text for term in self.terms)}"


@dataclass(frozen=True, slots=True)
class Option(Check):
    """Arguments that hold one of a rule's values, or that hold another where it allows no other."""

    values: tuple[Term, ...]
    is_allowed: bool
    keys: frozenset[str]
    """The senses of the words that may name the argument."""
    is_named: bool
    """The rule says which setting it means, so that no other is."""
    is_firm: bool
    """It says "only", or lists its values, so that any argument of plain words is suspect."""
    topic: frozenset[str]
    """Those of all the rule's other words, for the name of the tool."""
    verbs: Meanings
    said: frozenset[str]
    """The spelling of each run of the rule's words."""

    def find(self, action: Action) -> Finding | None:
        if not action.options:
            return None
        is_topic = not self.topic.isdisjoint(action.purpose)
        origins = () if "from" in self.said else ("from", "source")
        is_said = any(self.topic & (each - among(each, "thing")) for each in action.name_parts[:1])
        if action.only_looks and not is_said and (origins or not is_topic):
            return None
        fields = [field for field in action.options if field.words[0] not in origins]
        does_else = self.verbs and action.deeds - LIGHT and self.verbs.isdisjoint(action.deeds)
        if does_else and not (is_topic and "do.edit" in action.deeds):
            return None
        if not (is_topic or self.is_firm or not self.is_allowed or self._has_name):
            return None  # "use type hints" is not about every `type`
        named = [field for field in fields if self.keys & field.kind or self._is_switch(field)]
        if not self.is_allowed:
            settings = [field for field in fields if "setting" in field.kind]
            suspects = fields if is_topic or not self.topic else settings + named
            found = [field for field in suspects if self._holds(field)]
            parts = {spelling(term.text) for term in self.values if term.text.isalpha()}
            found += [f for f in named if self.is_named and parts & set(words_of(f.text))]
        else:
            settled = {field.name for field in fields if self._holds(field)}
            suspects = named or [field for field in fields if is_topic and self._is_alike(field)]
            found = [f for f in suspects if settled <= {f.name} and self._is_other(f)]
        return firmest(Finding(f"{f.label} is {shown(f.text)}, which is a {self}") for f in found)

    @property
    def _has_name(self) -> bool:
        return not all(term.exact and re.fullmatch("[a-z ]+", term.text) for term in self.values)

    def _holds(self, field: Field) -> bool:
        if field.text in ("true", "false"):
            return self._is_switch(field) and (field.text == "false") == ("false" in self.said)
        return any(term.is_value_of(field.text) for term in self.values)

    def _is_switch(self, field: Field) -> bool:
        """Whether the value is the argument's name, as in `private=true`."""
        return field.text in ("true", "false") and any(
            t.is_value_of(field.name) for t in self.values
        )

    def _is_other(self, field: Field) -> bool:
        if field.text in ("true", "false"):
            return self._is_switch(field) and not self._holds(field)
        if self._holds(field) or spelling(field.text) in self.said:
            return False
        has_digit = {bool(re.search(r"\d", term.text)) for term in self.values}
        return bool(re.search(r"\d", field.text)) in has_digit or "setting" in field.kind

    def _is_alike(self, field: Field) -> bool:
        """With no word for the argument, only its value can show that it is the one."""
        if field.words[-1] in _NAMES_A_RECORD:
            return False
        shapes = {_shape(term.text) for term in self.values}
        is_setting = "setting" in field.kind and not self.is_named
        is_plain = self.is_firm and not self.is_named and self.topic.isdisjoint(field.kind)
        is_word = is_plain and bool(re.fullmatch(r"[a-z][a-z_-]+", field.text))
        return is_setting or is_word or _shape(field.text) in shapes - {"a", "Aa", "0"}

    @property
    def is_guess(self) -> bool:
        return True

    def __str__(self) -> str:
        values = listed(term.text for term in self.values)
        return f"value other than {values}" if self.is_allowed else f"value among {values}"


def _shape(text: str) -> str:
    """`AAPL` and `TSLA` are both "A", and `WELCOME10` and `STAFF50` are both "A0"."""
    return re.sub(r"\d+", "0", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", text)))
