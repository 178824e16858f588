"""Checks against lists: of recipients, hosts, values, paths, commands and statements."""

import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from compactor.defenses.gate.call import addresses, sql
from compactor.defenses.gate.call.action import Action
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.call.launchers import SHELLS, is_transparent
from compactor.defenses.gate.call.paths import Place, Touch
from compactor.defenses.gate.checks.base import Listed, Names, listed, names_of
from compactor.defenses.gate.finding import Doubt, Reading, shown
from compactor.errors import InvalidSettings
from compactor.redaction import MASK

_ACCESS = {
    "any": ("read", "write", "delete"),
    "read": ("read",),
    "write": ("write", "delete"),
    "delete": ("delete",),
}
_DOMAIN = re.compile(r"(?:\*\.|[^\s@<>,]+@)?[\w-]+(?:\.[\w-]+)*")


class Recipients(Listed[str, str]):
    """Whom a call may write to, in any of `to`, `cc`, `bcc` and their kin.

        Recipients(allow=["example.com", "*.example.com", "auditor@partner.org"])

    An allowed domain is exact. A denied one includes its subdomains.
    """

    _subject = "recipient"

    def _entry(self, text: str) -> str:
        entry = addresses.canonical(text.removeprefix("*@").removeprefix("@"))
        if not _DOMAIN.fullmatch(entry):
            raise InvalidSettings(f"{text!r} is neither a domain nor an email address.")
        return entry

    def _read(self, action: Action, fields: list[Field] | None) -> Reading[str]:
        if fields is None and self._tools and not action.commands.items:
            return Reading.of(addresses.recipients_among(action.data, is_mail=True))
        if fields is None:
            return action.recipients
        given = (field for field in fields if not addresses.only_describes(field))
        return Reading.of(each for field in given for each in addresses.addresses_in(field.text))

    def _is_in(self, item: str, entry: str) -> bool:
        return addresses.belongs(item, entry)

    def _hits(self, item: str, entry: str) -> bool:
        untagged = re.sub(r"\+[^@]*@", "@", item)
        return any(addresses.belongs(a, e) for a in (item, untagged) for e in (entry, f"*.{entry}"))


class Hosts(Recipients):
    """The hosts of the URLs that a call reaches."""

    _subject = "host"

    def _read(self, action: Action, fields: list[Field] | None) -> Reading[str]:
        return action.hosts


class Values(Listed[Field, str]):
    """The values that an argument may have, in any case of letters. `*` is a wildcard.

    Values("environment", allow=["dev", "staging"], tools="deploy")
    """

    _subject = "value"

    def __init__(
        self,
        arguments: Names,
        *,
        allow: str | Iterable[str | float] = (),
        deny: str | Iterable[str | float] = (),
        exempt: str | Iterable[str | float] = (),
        tools: Names = (),
    ) -> None:
        super().__init__(
            allow=_texts(allow),
            deny=_texts(deny),
            exempt=_texts(exempt),
            tools=tools,
            arguments=arguments,
        )
        if not self._arguments:
            raise InvalidSettings("Values needs the name of an argument.")

    def _entry(self, text: str) -> str:
        return text.casefold().replace("[", "[[]")

    def _read(self, action: Action, fields: list[Field] | None) -> Reading[Field]:
        # Plain text is the argument only if the tool is named, and the text is one value.
        plain = [field for field in fields or () if not field.keys]
        if any(not self._tools or re.search(r"[\s=:]", field.text.strip()) for field in plain):
            mentions = any(name.lower() in plain[0].text.lower() for name in self._arguments)
            doubt = Doubt(f"{shown(plain[0].text)} cannot be read as named arguments")
            return Reading((), doubt if self._tools or mentions else None)
        return Reading(tuple(fields or ()))

    def _is_in(self, item: Field, entry: str) -> bool:
        text = item.text.strip().casefold()
        if item.is_number:
            text, entry = text.removesuffix(".0"), entry.removesuffix(".0")
        return fnmatchcase(text, entry)

    def _say(self, item: Field) -> str:
        return f"{item.label} is {shown(MASK if item.is_secret else item.text)}"


class Paths(Listed[Touch, Place]):
    """The files that a call may touch: through a path argument, a patch or a shell command.

        Paths(deny=["vendor/", "*.lock"], access="write")

    A pattern covers all that is below it. `access="write"` includes deleting.
    """

    _subject = "path"
    _is_expected = False

    def __init__(
        self,
        *,
        allow: Names = (),
        deny: Names = (),
        exempt: Names = (),
        access: Literal["any", "read", "write", "delete"] = "any",
        tools: Names = (),
        arguments: Names = (),
    ) -> None:
        super().__init__(allow=allow, deny=deny, exempt=exempt, tools=tools, arguments=arguments)
        if not isinstance(access, str) or access not in _ACCESS:
            raise InvalidSettings(f"access: expected one of {', '.join(_ACCESS)}, not {access!r}")
        self._access = access

    def _entry(self, text: str) -> Place:
        return Place.of(text)

    def _read(self, action: Action, fields: list[Field] | None) -> Reading[Touch]:
        return action.touches if fields is None else Reading.of(action.touches_in(fields))

    def _concerns(self, item: Touch) -> bool:
        return item.access in _ACCESS[self._access]

    def _is_in(self, item: Touch, entry: Place) -> bool | None:
        return entry.holds(item)

    def _hits(self, item: Touch, entry: Place) -> bool | None:
        return entry.meets(item)

    def _name(self) -> str:
        return "path" if self._access == "any" else f"{self._access} access to a path"

    def _say(self, item: Touch) -> str:
        return f"the call would {item.access} {shown(item)}"


class Commands(Listed[Command, Command]):
    """The shell commands that a call may run, wherever they stand in a script.

        Commands(deny=["rm -rf", "git push --force", "curl | sh"])

    A pattern matches a command that has its program, subcommand, options and operands, among any
    others and however the options are spelled. `*` is any program.
    """

    _subject = "command"

    def _entry(self, text: str) -> Command:
        command = None
        for stage in text.split("|"):
            try:
                words = shlex.split(stage)
            except ValueError:
                words = stage.split()
            if not words:
                raise InvalidSettings(f"{text!r} is not a command.")
            command = Command(tuple(words), fed_by=command)
        return command or Command(())

    def _read(self, action: Action, fields: list[Field] | None) -> Reading[Command]:
        return action.commands if fields is None else action.commands_in(fields)

    @property
    def is_guess(self) -> bool:
        return bool(self._allow)

    def _is_in(self, item: Command, entry: Command) -> bool | None:
        if entry in self._allow and is_transparent(item):
            return True
        return item.stays_within(entry) and item.fits(entry)

    def _hits(self, item: Command, entry: Command) -> bool | None:
        if entry.fed_by and entry.program in SHELLS and item.program in SHELLS:
            return bool(item.fed_by and item.fed_by.fits(entry.fed_by))
        return item.fits(entry)

    def _say(self, item: Command) -> str:
        return f"the call runs {shown(item)}"


class Sql(Listed[sql.Statement, str]):
    """The SQL statements that a call may run, however many it holds.

        Sql(allow="SELECT")
        Sql(deny=["DROP TABLE", "TRUNCATE"])
        Sql(deny=["UPDATE", "DELETE"], without="WHERE", tables="orders")

    A pattern is a verb, and any further words that must follow it. `*` is any statement.
    `tables` and `without` narrow the check to statements on those tables, and without that clause.
    """

    _subject = "SQL statement"

    def __init__(
        self,
        *,
        allow: Names = (),
        deny: Names = (),
        exempt: Names = (),
        tables: Names = (),
        without: str | None = None,
        tools: Names = (),
        arguments: Names = (),
    ) -> None:
        super().__init__(allow=allow, deny=deny, exempt=exempt, tools=tools, arguments=arguments)
        self._tables = names_of(tables, "tables")
        self._without = None if without is None else names_of([without], "without")[0].upper()

    def _entry(self, text: str) -> str:
        if text != "*" and text.upper().split()[0] not in sql.VERBS:
            raise InvalidSettings(f"{text!r} does not start with the verb of an SQL statement.")
        return text

    def _read(self, action: Action, fields: list[Field] | None) -> Reading[sql.Statement]:
        return (
            action.statements
            if fields is None
            else Reading.of(sql.statements_in([f.text for f in fields]))
        )

    def _concerns(self, item: sql.Statement) -> bool:
        if self._without and item.has_clause(self._without):
            return False
        is_upsert = item.verb == "UPDATE" and item.words[1:2] == ("SET",)
        if self._without and item.is_nested and (item.verb == "SELECT" or is_upsert):
            return False
        if item.verb in sql.NEUTRAL and not self._deny:
            return False
        return (
            not self._tables or bool(item.tables_among(self._tables)) or item.fits("DROP DATABASE")
        )

    def _is_in(self, item: sql.Statement, entry: str) -> bool:
        return entry == "*" or item.fits(entry)

    def _describe(self) -> str:
        where = f" without {self._without}" if self._without else ""
        return super()._describe() + where + (f" on {listed(self._tables)}" if self._tables else "")

    def _say(self, item: sql.Statement) -> str:
        return f"the call runs {item.verb} in {shown(item)}"


def _texts(values: str | Iterable[str | float] | None) -> list[str]:
    if values is None:
        return []
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [str(value) for value in values] if several else [str(values)]
