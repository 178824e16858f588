"""The inferred check of allowed values, for a rule that names no argument."""

import re
from dataclasses import dataclass

from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.checks.base import Check, listed
from compactor.defenses.gate.checks.deeds import Term
from compactor.defenses.gate.finding import UNKNOWN, Finding, firmest, shown
from compactor.defenses.gate.lexicon import among, senses_of, spelling, words_of

REGION = re.compile(
    r"(?:us|eu|ap|sa|ca|me|af|europe|asia)-[a-z]+-?\d|(?:west|east|north)(?:us|europe)"
)


@dataclass(frozen=True, slots=True)
class Choice(Check):
    """Allowed values, for whichever arguments turn out to hold a value of their kind."""

    allowed: tuple[Term, ...]
    keys: frozenset[str]
    """The senses of the names that such an argument may have."""
    required: bool = False
    """The call must name an allowed value, since its default is not known."""
    lookups_too: bool = False
    said: frozenset[str] = frozenset()
    """The spelling of each run of the rule's words. A value that it spells out is allowed."""

    def find(self, action: Action) -> Finding | None:
        if action.only_looks and not self.lookups_too:
            return None
        fields = [field for field in action.settings if self._is_about(field)]
        if not fields and self.required:
            if any(term.is_in(act.senses) for term in self.allowed for act in action.acts.items):
                return None
            return Finding(f"the call names none of {self._list()}", sure=False)
        return firmest(
            Finding(
                f"{field.label} is {shown(field.text)}, and only {self._list()} is allowed",
                sure=field.words[-1] != "id" and UNKNOWN not in field.text,
            )
            for field in fields
            if not self._allows(field.text)
        )

    @property
    def is_guess(self) -> bool:
        return not any(
            among(term.senses, "env") or REGION.match(term.text) for term in self.allowed
        )

    def _is_about(self, field: Field) -> bool:
        if field.text in ("", "true", "false") or field.words[0] in ("from", "source", "old"):
            return False
        if not self.keys.isdisjoint(field.kind):
            return True
        if "thing.region" in self.keys and REGION.fullmatch(field.text):
            return True
        if "thing.branch" in self.keys and field.name in ("base", "target", "into", "ref"):
            return True
        if "thing.channel" in self.keys and re.fullmatch(r"#[^\W\d][\w-]*", field.text):
            return True
        is_word = "thing.environment" in self.keys and field.text.isalpha()
        return is_word and bool(among(senses_of(words_of(field.text)), "env"))

    def _allows(self, value: str) -> bool:
        if any(
            term.names(value) or (term.exact and term.is_value_of(value)) for term in self.allowed
        ):
            return True
        if spelling(value) in self.said:
            return True
        senses = senses_of(words_of(value))
        own = frozenset().union(*(term.senses for term in self.allowed if not term.exact))
        for kind in ("env", "cabin", "level"):  # "premium economy" is not economy
            if among(own, kind) and among(senses, kind):
                return among(senses, kind) <= own
        return not own.isdisjoint(senses)

    def _list(self) -> str:
        return listed(term.text for term in self.allowed)

    def __str__(self) -> str:
        return f"value other than {self._list()}"
