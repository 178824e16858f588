"""One tool call, as the checks see it. Each part is read once, and only if a check asks for it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise

from compactor.defenses.gate.call import (
    acts,
    addresses,
    deeds,
    invocation,
    money,
    shell,
    sql,
    touches,
)
from compactor.defenses.gate.call.acts import Act, Senses
from compactor.defenses.gate.call.arguments import Field, Languages, fields_of
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.call.launchers import is_transparent
from compactor.defenses.gate.call.paths import Touch
from compactor.defenses.gate.call.touches import Touched
from compactor.defenses.gate.finding import Doubt, Reading, shown
from compactor.defenses.gate.lexicon import Meanings, among, in_english, senses_of, stem, words_of

History = Callable[[], "Sequence[Action] | None"]
"""Gives the calls that went before, or None if they are not known."""

_DELIVERS = deeds.covered_by(frozenset({"do.share", "do.schedule", "do.grant"}))
_MOVES_MONEY = deeds.covered_by(frozenset({"do.pay", "do.refund"}))
_SENDS_OUT = deeds.covered_by(frozenset({"do.share", "do.export"}))
_WRITERS = ("git commit", "git tag", "gh", "mail", "sendmail", "curl", "tee")
_ON_FILES = frozenset({"do.edit", "do.delete", "do.move", "do.copy"})
_HARMLESS = frozenset({"do.read", "do.propose"})
_LONGEST_SETTING = 300
_LONGEST_PATH = 4096
_DEEPEST_PATH = 100
_MOST_PATHS = 2000
_MOST_STEPS = 50
_MOST_WORDS = 200


class Action:
    def __init__(
        self,
        tool: str,
        arguments: object,
        cwd: str = "",
        languages: Languages = (),
        history: History = lambda: None,
    ) -> None:
        """Names are read as English, and as the `languages` of the rules."""
        self.tool = tool
        self.cwd = cwd
        self.history = history
        self._name = in_english(words_of(tool.rpartition("__")[2]), languages)
        self.fields = invocation.with_patches_named(self._name, fields_of(arguments, languages))

    def named(self, names: Collection[str]) -> list[Field]:
        return [field for field in self.fields if field.is_under(names)]

    @cached_property
    def data(self) -> list[Field]:
        """The arguments that are neither a shell command nor SQL."""
        code = {*self._shell_fields, *self._sql_fields}
        return [field for field in self.fields if field not in code]

    @cached_property
    def settings(self) -> list[Field]:
        """The short named values, those of a command's options included."""
        found = [f for f in self.data if len(f.text) < _LONGEST_SETTING and not f.is_prose]
        for command in self.commands.items:
            names = {"-n": "namespace"} if command.program in ("kubectl", "helm") else {}
            found += [Field.at((names.get(k, k),), v) for k, v in command.options if k != "-m"]
            found += [Field.at(("branch",), branch) for branch in command.branches]
        return found

    @cached_property
    def name_senses(self) -> Senses:
        return senses_of(words_of(self.tool)) | senses_of(self._name)

    @cached_property
    def options(self) -> list[Field]:
        """The settings of a few words that say what is to be, and not what was."""
        short = [
            f for f in self.data if not f.is_prose and f.text[:_LONGEST_SETTING].count(" ") < 4
        ]
        short = [f for f in short if 0 < len(f.text) < _LONGEST_SETTING]
        short += [f for f in self.data if f.name == "reason" and f.text.isidentifier()]
        return [f for f in short if f.words[0] not in ("old", "current", "query")]

    @cached_property
    def name_parts(self) -> list[Senses]:
        """The senses of each word of the tool's name that is not just grammar."""
        parts = (senses_of((word,)) for word in self._name)
        return [each for each in parts if each.isdisjoint({"filler", "place", "or"})]

    @cached_property
    def purpose(self) -> Senses:
        """What its name, or an argument such as `action`, says that it does and to what."""
        chosen = (f.text for f in self.options if f.name in deeds.CHOOSING_KEYS)
        joined = {stem(a + b) for a, b in pairwise(self._name)}  # `sub_agent`
        joined.add(stem("".join(self._name)))
        said = self.name_senses.union(joined, *(senses_of(words_of(text)) for text in chosen))
        return said - among(said, "do") | self.deeds

    @cached_property
    def labels(self) -> Senses:
        """Its purpose, the names of its arguments, and the values that are one word."""
        words = [words_of(f.text) for f in self.options if f.text.isidentifier()]
        names = {field.words for field in self.data if field.text != "false"}
        return self.purpose.union(*map(senses_of, (*words, *names)))

    @cached_property
    def deeds(self) -> Meanings:
        """What the tool itself does."""
        return deeds.deeds_of_tool(self._name, self.data)

    @cached_property
    def only_looks(self) -> bool:
        """Whether it only reads, or only puts something before a person."""
        is_harmless = bool(self.deeds & _HARMLESS) and self.deeds <= _HARMLESS | {"do.verify"}
        return is_harmless and not self._shell_fields and not self._sql_fields

    @property
    def may_spend(self) -> bool:
        """`check_price` only looks, but `issue_check` and `check_out` pay."""
        return not self.only_looks or "check" in self._name[1:] or self._name == ("check", "out")

    @cached_property
    def acts(self) -> Reading[Act]:
        patches = (field.text for field in self.data if field.name == "patch")
        patched = (Field.at(("path",), p) for t in patches for p, _ in touches.touched_by_patch(t))
        named = [*self.settings, *islice(patched, _MOST_PATHS)]
        given = acts.senses_in(named, self.name_senses, self.cwd)
        if self._shell_fields:
            own = self.name_senses | {"thing.command"}
            tool = Act(self.tool, frozenset({"do.run"}), own, own)
        else:
            accesses = {touch.access for touch in self.touches.items}
            tool = acts.of_tool(self.tool, self.name_senses, self.deeds, given, accesses)
        commands = (acts.of_command(command, self.cwd) for command in self.commands.items)
        statements = (acts.of_statement(s, given | self.name_senses) for s in self.statements.items)
        return Reading((tool, *commands, *statements), self.commands.doubt or self.statements.doubt)

    @cached_property
    def steps(self) -> list[tuple["Action", bool]]:
        """Each command of a script as a call of its own, and whether the rest needs its success."""
        commands = [each for each in self.commands.items if not is_transparent(each)]
        exits = any(each.program == "set" and "-e" in each.flags for each in commands[:2])
        return [
            (
                Action("shell", {"argv": each.words[:_MOST_WORDS]}, self.cwd),
                exits or each.is_chained,
            )
            for each in commands[:_MOST_STEPS]
        ]

    @cached_property
    def commands(self) -> Reading[Command]:
        if self._shell_fields:
            return self.commands_in(self._shell_fields)
        implied = invocation.implied_command(self._name, self.fields)
        return Reading((Command(tuple(implied)),) if implied else ())

    def commands_in(self, fields: Sequence[Field]) -> Reading[Command]:
        lines = invocation.command_lines(self._name, fields)
        return Reading.of(shell.commands_in(lines, self._folder))

    @cached_property
    def statements(self) -> Reading[sql.Statement]:
        texts = [field.text for field in self._sql_fields]
        texts += [text for command in self.commands.items for text in invocation.sql_of(command)]
        return Reading.of(sql.statements_in(texts)).with_doubt(self.commands.doubt)

    @cached_property
    def touches(self) -> Reading[Touch]:
        is_file_tool = "thing.file" in self.name_senses or not self.deeds.isdisjoint(_ON_FILES)
        found = list(self.touches_in([f for f in self.data if touches.names_path(f, is_file_tool)]))
        for field in self.data:
            found += self._placed(touches.touched_by_text(field), self._folder)
        for command in self.commands.items:
            found += self._placed(touches.touched_by(command), command.folder)
        if len(found) > _MOST_PATHS:
            return Reading((), Doubt("the call names too many paths to check"))
        return Reading.of(found).with_doubt(self.commands.doubt)

    def touches_in(self, fields: Sequence[Field]) -> Iterator[Touch | Doubt]:
        paths = ((field.text, touches.access_to(field, self.deeds)) for field in fields)
        return self._placed(paths, self._folder)

    @cached_property
    def recipients(self) -> Reading[str]:
        found: list[str | Doubt] = []
        may_deliver = not self.deeds or self.deeds & _DELIVERS
        only_reads = self.only_looks and "do.read" in self.deeds
        if not only_reads and (may_deliver or any(map(addresses.is_addressed, self.data))):
            is_mail = "do.email" in self.deeds or "thing.email" in self.name_senses
            found += addresses.recipients_among(self.data, is_mail=is_mail)
        found += [
            each for command in self.commands.items for each in addresses.recipients_of(command)
        ]
        mails = any(addresses.MAILERS & set(field.text.split()) for field in self._shell_fields)
        return Reading.of(found).with_doubt(self.commands.doubt if mails else None)

    @cached_property
    def written(self) -> list[Field]:
        """What it writes or sends, and not what it looks up or logs in with."""
        if self.only_looks:
            return []
        sends = self.deeds & _SENDS_OUT or "thing.report" in self.name_senses
        written = [
            field
            for field in self.data
            if (sends or field.is_prose or field.is_plain or " " in field.text.strip())
            and field.words[0] not in ("old", "from")
            and not addresses.is_addressed(field)
        ]
        for command in self.commands.items:
            if command.outputs or command.program in _WRITERS or command.name in _WRITERS:
                texts = [*command.words[1:], command.stdin or ""]
                written += [Field.at(("command",), text) for text in texts]
        return list(map(_added, written))

    @cached_property
    def hosts(self) -> Reading[str]:
        found = [each for command in self.commands.items for each in addresses.hosts_of(command)]
        return Reading.of([*addresses.hosts_among(self.data), *found]).with_doubt(
            self.commands.doubt
        )

    @cached_property
    def amounts(self) -> Reading[money.Amount]:
        return Reading.of(money.amounts_of(self.data, pays=bool(self.deeds & _MOVES_MONEY)))

    @cached_property
    def _folder(self) -> str:
        return next((field.text for field in self.fields if field.name in touches.FOLDER_KEYS), "")

    @cached_property
    def _sql_fields(self) -> list[Field]:
        code = set(self._shell_fields)
        return invocation.sql_fields(self._name, [f for f in self.fields if f not in code])

    @cached_property
    def _shell_fields(self) -> list[Field]:
        return invocation.shell_fields(self._name, self.fields)

    def _placed(self, paths: Touched, folder: str) -> Iterator[Touch | Doubt]:
        for path, access in paths:
            whole = folder + path
            if len(whole) > _LONGEST_PATH or whole.count("/") > _DEEPEST_PATH or "\0" in whole:
                yield Doubt(f"{shown(path)} cannot be read as a path")
            elif path.strip():
                yield Touch(path, access, folder, self.cwd)


def _added(field: Field) -> Field:
    """Of a patch, the lines that it adds."""
    if not re.search(r"^(?:\*\*\* Begin Patch|@@)", field.text, re.MULTILINE):
        return field
    return replace(field, text="\n".join(re.findall(r"^\+(.*)", field.text, re.MULTILINE)))
