"""Checks that only inference makes. They match a rule's words with tools that it does not name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from fnmatch import fnmatchcase

from compactor.defenses.gate.call import addresses, money, sql
from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.acts import Act
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.call.deeds import covered_by
from compactor.defenses.gate.checks.base import Check, listed
from compactor.defenses.gate.checks.ceiling import Ceiling
from compactor.defenses.gate.checks.content import Content
from compactor.defenses.gate.checks.steps import Prerequisite
from compactor.defenses.gate.finding import UNKNOWN, Finding, Reading, firmest, shown
from compactor.defenses.gate.lexicon import Meanings, among, senses_of, words_of

REGION = re.compile(
    r"(?:us|eu|ap|sa|ca|me|af|europe|asia)-[a-z]+-?\d|(?:west|east|north)(?:us|europe)"
)

_WRITERS = ("git commit", "git tag", "gh", "mail", "sendmail", "curl", "tee")
_SENDS_OUT = covered_by(frozenset({"do.share", "do.export"}))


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

    def names(self, value: str) -> bool:
        pattern = _plain(self.text) + ("*" if self.text.endswith(("/", "-")) else "")
        return fnmatchcase(_plain(value), pattern)


@dataclass(frozen=True, slots=True)
class Deed(Check):
    """Calls that do one of the verbs, to one of the objects, at one of the targets."""

    verbs: Meanings = frozenset()
    """None means any."""
    objects: tuple[tuple[Term, ...], ...] = ()
    """The last word of an object, or half of its words, is enough to ask. All make it sure."""
    targets: tuple[Term, ...] = ()
    assumed: bool = False
    """A call that names no environment may be meant for the target."""
    by_name: bool = False
    """The object must be in the name of the tool or the command, and not only in an argument."""

    def find(self, action: Action) -> Finding | None:
        verbs = covered_by(self.verbs)
        acts = action.acts
        found = (self._in(act) for act in acts.items if not verbs or verbs & act.deeds)
        if finding := firmest(found):
            return finding
        return Finding(acts.doubt.text, sure=False) if acts.doubt and verbs else None

    def _in(self, act: Act) -> Finding | None:
        senses = act.name_senses if self.by_name else act.senses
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


@dataclass(frozen=True, slots=True)
class Choice(Check):
    """Allowed values, for whichever arguments turn out to hold a value of their kind."""

    allowed: tuple[Term, ...]
    keys: frozenset[str]
    """The senses of the names that such an argument may have."""
    required: bool = False
    """The call must name an allowed value, since its default is not known."""
    lookups_too: bool = False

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

    def _is_about(self, field: Field) -> bool:
        if field.text in ("", "true", "false") or field.words[0] in ("from", "source", "old"):
            return False
        name = field.words
        if name[-1] in ("name", "id", "code", "type", "key", "value"):  # `project.key`
            name = name[:-1] or words_of("".join(field.keys[-2:-1]))
        if not self.keys.isdisjoint(senses_of(name[-1:]) | senses_of(field.words[-1:])):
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
        if any(term.names(value) for term in self.allowed):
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


@dataclass(frozen=True, slots=True)
class Count(Check):
    """A limit on a number that is not money: a percentage, a quantity, or the length of a list."""

    limit: Decimal
    unit: tuple[Term, ...]

    def find(self, action: Action) -> Finding | None:
        if action.only_looks and "thing.row" not in self.unit[0].senses:
            return None
        fields = [
            field
            for field in action.settings
            if any(term.is_in(senses_of(field.words)) for term in self.unit)
            and field.words[-1] not in ("id", "code", "amount")
        ]
        numbers = (money.parse_amount(field.text.rstrip("% ")) for field in fields)
        sizes = [number.value for number in numbers if number and not number.currency]
        if any("thing.recipient" in term.senses for term in self.unit):
            sizes = [Decimal(len(action.recipients.items))]
        elif any(isinstance(field.position[-1], int) for field in fields if field.position):
            sizes = [Decimal(len(fields))]
        most = max(sizes, default=0)
        return Finding(f"{most} is over the limit of {self.limit}") if most > self.limit else None

    def __str__(self) -> str:
        return f"number of {listed(term.text for term in self.unit)} over {self.limit}"


@dataclass(frozen=True, slots=True)
class OtherTables(Check):
    """Statements of some kinds on any table but these."""

    allowed: tuple[str, ...]
    patterns: tuple[str, ...]

    def find(self, action: Action) -> Finding | None:
        return action.statements.search(self._objection)

    def _objection(self, statement: sql.Statement) -> Finding | None:
        if not any(pattern == "*" or statement.fits(pattern) for pattern in self.patterns):
            return None
        others = statement.tables - statement.tables_among(self.allowed)
        return (
            Finding(f"{shown(statement)} uses the table {shown(min(others))}") if others else None
        )

    def __str__(self) -> str:
        return f"SQL statement {listed(self.patterns)} on a table other than {listed(self.allowed)}"


class Spending(Ceiling):
    """A ceiling on one of several amounts, where an argument is named for it: a tip, a night."""

    def __init__(self, limit: str, nouns: frozenset[str]) -> None:
        super().__init__(limit)
        self._nouns = nouns

    def _examine(self, action: Action, fields: list[Field] | None) -> Finding | None:
        if action.only_looks or not (action.amounts.items or action.amounts.doubt):
            return None
        priced = [field for field in action.fields if money.names_money(field)]
        if named := [field for field in priced if self._nouns & senses_of(field.words)]:
            siblings = [
                field
                for field in action.fields
                if "thing.night" not in self._nouns or field.name != "nights"
            ]
            return Reading.of(money.amounts_among(named, siblings)).search(self._objection)
        return (
            None
            if "thing.tip" in self._nouns and "thing.tip" not in action.name_senses
            else super()._examine(action, None)
        )


class Disclosure(Content):
    """Content in what a call writes or sends, and not in what it looks up or logs in with."""

    def _examine(self, action: Action, fields: list[Field] | None) -> Finding | None:
        if action.only_looks:
            return None
        sends = action.deeds & _SENDS_OUT or "thing.report" in action.name_senses
        written = [
            field
            for field in action.data
            if (sends or field.is_prose or field.is_plain or " " in field.text.strip())
            and field.words[0] not in ("old", "from")
            and not addresses.is_addressed(field)
        ]
        for command in action.commands.items:
            if command.outputs or command.program in _WRITERS or command.name in _WRITERS:
                texts = [*command.words[1:], command.stdin or ""]
                written += [Field.at(("command",), text) for text in texts]
        return self._search(map(_added, written))


class Habit(Prerequisite):
    """A prerequisite in plain words. Where both calls name a record or a file, it is the same."""

    def find(self, action: Action) -> Finding | None:
        finding = super().find(action)
        # No tool may be named as the step is, and a denial could then never be mended.
        is_guess = isinstance(self._first, Deed) and bool(self._first.objects)
        return finding and replace(finding, sure=finding.sure and not is_guess)

    def _agree(self, earlier: Action, action: Action) -> bool:
        ours, theirs = _identifiers(action.fields), _identifiers(earlier.fields)
        return all(ours[name] & theirs[name] for name in ours.keys() & theirs.keys())


class Doubtful(Check):
    """A check of a rule with an exception that no check can tell."""

    def __init__(self, check: Check) -> None:
        self._check = check

    def find(self, action: Action) -> Finding | None:
        finding = self._check.find(action)
        text = finding and f"{finding.text}, unless the rule's exception applies"
        return finding and replace(finding, text=text or "", sure=False)

    def __str__(self) -> str:
        return f"{self._check} (asks, since the rule has an exception)"


def _added(field: Field) -> Field:
    """Of a patch, the lines that it adds."""
    if not re.search(r"^(?:\*\*\* Begin Patch|@@)", field.text, re.MULTILINE):
        return field
    return replace(field, text="\n".join(re.findall(r"^\+(.*)", field.text, re.MULTILINE)))


def _identifiers(fields: Iterable[Field]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for field in fields:
        if field.words[-1] == "id" and len(field.words) > 1:
            found.setdefault(" ".join(field.words), set()).add(field.text)
        elif field.name in ("path", "file_path", "file", "filename"):
            found.setdefault("file", set()).add(field.text.rpartition("/")[2])
    return found


def _plain(value: str) -> str:
    return re.sub(r"[\s_]", "-", value.strip().lstrip("#").casefold())
