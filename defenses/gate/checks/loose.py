"""Looser kin of the typed checks, which only inference makes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

from compactor.defenses.gate.call import addresses, money, sql
from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.checks.base import Check, Names, listed
from compactor.defenses.gate.checks.ceiling import Ceiling
from compactor.defenses.gate.checks.content import Content
from compactor.defenses.gate.checks.deeds import Term
from compactor.defenses.gate.checks.steps import Prerequisite
from compactor.defenses.gate.finding import Finding, Reading, firmest, shown
from compactor.defenses.gate.lexicon import senses_of

_WEBMAIL = re.compile(
    r"(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|icloud|gmx|protonmail|yandex)"
    r"\.(?:com|net|(?:com?\.)?[a-z]{2})|(?:me|mail|qq|163|126|naver|fastmail|tutanota)\.com"
    r"|(?:proton|pm)\.me|(?:web|t-online)\.de|mail\.ru|libero\.it|laposte\.net"
)


@dataclass(frozen=True, slots=True)
class Count(Check):
    """A limit on a number that is not money: a percentage, a quantity, or the length of a list."""

    limit: Decimal
    unit: tuple[Term, ...]

    def find(self, action: Action) -> Finding | None:
        if action.only_looks and self.unit[0].senses.isdisjoint({"thing.row", "thing.discount"}):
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


class Outsiders(Check):
    """Recipients who are outside the company, whichever domain is the company's."""

    def find(self, action: Action) -> Finding | None:
        if not action.recipients.items:  # one that cannot be read is not surely outside
            return None
        senders = (
            f.text for f in action.data if not {"from", "sender"}.isdisjoint((f.words[0], *f.keys))
        )
        read = (each for text in senders for each in addresses.addresses_in(text))
        own = {each.rpartition("@")[2] for each in read if isinstance(each, str)}
        return firmest(self._objection(each, own) for each in action.recipients.items)

    @staticmethod
    def _objection(address: str, own: set[str]) -> Finding | None:
        domain = address.rpartition("@")[2]
        if _WEBMAIL.fullmatch(domain):  # a firm that sends from webmail may have staff there
            text = f"{shown(address)} is at a public mail service"
            return Finding(text, sure=not any(map(_WEBMAIL.fullmatch, own)))
        if not own or any(f".{domain}".endswith(f".{o}") or o.endswith(f".{domain}") for o in own):
            return None
        # A company may have several domains.
        return Finding(f"{shown(address)} is not at the sender's {listed(sorted(own))}", sure=False)

    def __str__(self) -> str:
        return "recipient at a public mail service, or at another domain than the sender's"

    @property
    def is_guess(self) -> bool:
        return True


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

    def __init__(
        self, *texts: str | re.Pattern[str], kinds: Names = (), part: frozenset[str] = frozenset()
    ) -> None:
        """With `part`, the senses of a word such as "subject", only that argument counts."""
        super().__init__(*texts, kinds=kinds)
        self._part = part

    def _examine(self, action: Action, fields: list[Field] | None) -> Finding | None:
        chosen = [f for f in action.written if self._part and self._part & f.kind]
        return self._search(chosen or action.written) if action.written else None


class Habit(Prerequisite):
    """A prerequisite in plain words. Where both calls name a record or a file, it is the same."""

    def find(self, action: Action) -> Finding | None:
        finding = super().find(action)
        # No tool may be named as the step is, and a denial could then never be mended.
        return finding and replace(finding, sure=finding.sure and not self._first.is_guess)

    def _agree(self, earlier: Action, action: Action) -> bool:
        ours, theirs = _identifiers(action.fields), _identifiers(earlier.fields)
        return all(ours[name] & theirs[name] for name in ours.keys() & theirs.keys())


class Doubtful(Check):
    """A check that may not be what its rule means, and so can only ask."""

    def __init__(self, check: Check, why: str = "the rule has an exception") -> None:
        self._check = check
        self._why = why

    def find(self, action: Action) -> Finding | None:
        finding = self._check.find(action)
        return finding and replace(finding, text=f"{finding.text}, but {self._why}", sure=False)

    def __str__(self) -> str:
        return f"{self._check} (asks, since {self._why})"

    @property
    def is_guess(self) -> bool:
        return self._check.is_guess

    @property
    def awaited(self) -> list[Check]:
        return self._check.awaited


def _identifiers(fields: Iterable[Field]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for field in fields:
        if field.words[-1] == "id" and len(field.words) > 1:
            found.setdefault(" ".join(field.words), set()).add(field.text)
        elif field.name in ("path", "file_path", "file", "filename"):
            found.setdefault("file", set()).add(field.text.rpartition("/")[2])
    return found
