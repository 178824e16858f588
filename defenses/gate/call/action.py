"""One tool call, as the checks see it. Each part is read once, and only if a check asks for it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from compactor.defenses.gate.call import addresses, deeds, launchers, money, shell, sql, touches
from compactor.defenses.gate.call.arguments import Field, Languages, Position, fields_of
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.call.paths import Touch
from compactor.defenses.gate.call.touches import Touched
from compactor.defenses.gate.finding import Doubt, Reading, shown
from compactor.defenses.gate.lexicon import Meanings, among, in_english, senses_of, words_of

History = Callable[[], "Sequence[Action] | None"]
"""Gives the calls that went before, or None if they are not known."""

_SHELL_TOOL = frozenset("bash sh zsh shell terminal exec command cmd powershell console system cli subprocess".split())
_COMMAND_KEYS = frozenset("command commands cmd cmds cmdline commandline argv bash shell".split())
_PROGRAM_KEYS = frozenset("program executable binary".split())
_ARGUMENT_KEYS = frozenset("args arguments argv flags".split())
_SQL_TOOL = frozenset(
    "sql db database postgres postgresql pg psql mysql sqlite bigquery snowflake warehouse redshift "
    "duckdb mssql clickhouse".split()
)
_SQL_KEYS = frozenset("query queries statement statements stmt q command script ddl".split())
_SQL_CLIENTS = frozenset("psql mysql mariadb sqlite3 duckdb sqlcmd clickhouse-client bq".split())
_ACTION_KEYS = frozenset("action operation op method verb command subcommand status state".split())
_BY_METHOD = {"put": "update", "post": "create"}
_EDITOR_ACTION = re.compile(r"view|create|str_replace|insert|undo_edit|delete|rename")
_DELIVERS = deeds.covered_by(frozenset({"do.share", "do.schedule", "do.grant"}))
_MOVES_MONEY = deeds.covered_by(frozenset({"do.pay", "do.refund"}))
_ORIGINS = ("from", "source", "head")
_LONGEST_PATH = 4096


@dataclass(frozen=True, slots=True)
class Act:
    """One thing that a call does: what the tool is for, a command, or a statement."""

    label: str
    deeds: Meanings
    senses: frozenset[str]
    """The stems and meanings of all that it names, and each whole value after a `=`."""
    name_senses: frozenset[str]
    """Those of its own name alone."""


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
        self.fields = fields_of(arguments, languages)
        self.cwd = cwd
        self.history = history
        self._words = in_english(words_of(tool.rpartition("__")[2]), languages)

    @cached_property
    def deeds(self) -> Meanings:
        """What the tool does, by its name or by an argument such as `action`."""
        said = [
            word
            for field in self.fields
            if field.name in _ACTION_KEYS and len(field.keys) < 3 and not self._is_shell(field)
            for word in words_of(_BY_METHOD.get(field.text.lower(), field.text))[:4]
        ]
        by_name, by_argument = deeds.deeds_in(self._words), deeds.deeds_in(tuple(said))
        found = by_name | by_argument
        if "do.propose" in by_name and by_name <= deeds.LIGHT | {"do.propose", "do.edit", "do.write"}:
            return frozenset({"do.propose"})
        if by_name == {"do.read"} or (by_argument == {"do.read"} and not self._has("status")):
            found = frozenset({"do.read"})
        if "do.push" in found and any("force" in f.words and f.text == "true" for f in self.fields):
            found |= {"do.forcepush"}
        if "do.send" in found and any(f.name == "to" and "@" in f.text[1:] for f in self.fields):
            found |= {"do.email"}
        return found

    @cached_property
    def only_looks(self) -> bool:
        """Whether it only reads, or only puts something before a person."""
        looks = {"do.read", "do.propose"}
        return bool(self.deeds & looks) and self.deeds <= looks | {"do.verify"}

    @cached_property
    def acts(self) -> Reading[Act]:
        found = [self._own_act(), *map(self._act_of_command, self.commands.items)]
        for statement in self.statements.items:
            named = senses_of(words_of(" ".join((*statement.tables, *statement.words[:2]))))
            senses = named | self.setting_senses | {"thing.database", "thing.table", "thing.row"}
            senses |= {f"={table.rpartition('.')[2]}" for table in statement.tables}
            found.append(Act(statement.text, deeds.deeds_of_statement(statement), senses, senses))
        return Reading(tuple(found), self.commands.doubt or self.statements.doubt)

    @cached_property
    def settings(self) -> tuple[Field, ...]:
        """The short named values, those of a command's options included."""
        taken = {*self._shell_fields, *self._sql_fields}
        own = [f for f in self.fields if len(f.text) < 300 and not f.is_prose and f not in taken]
        for command in self.commands.items:
            names = {"-n": "namespace"} if command.program in ("kubectl", "helm") else {}
            own += [Field.at((names.get(k, k),), v) for k, v in command.options if k != "-m"]
            own += [Field.at(("branch",), branch) for branch in command.branches]
        return tuple(own)

    @cached_property
    def setting_senses(self) -> frozenset[str]:
        fields = [f for f in self.settings if f.text != "false" and f.words[0] not in _ORIGINS]
        named = [senses_of(field.words) for field in fields]
        for field in fields:
            senses = senses_of(words_of(field.text))
            named.append(senses - among(senses, "env") if " " in field.text else senses)
        return senses_of(words_of(self.tool)).union(senses_of(self._words), *named, (f"={f.text}" for f in fields))

    @cached_property
    def commands(self) -> Reading[Command]:
        return self.commands_in(self._shell_fields)

    def commands_in(self, fields: Sequence[Field]) -> Reading[Command]:
        lines = list(self._command_lines(fields))
        if sum(len(field.text) for field in fields) > 100_000 or len(lines) > 200:
            return Reading((), Doubt("the command is too long to read"))
        return Reading.of(each for line in lines for each in shell.commands_in(line, self._folder))

    @cached_property
    def statements(self) -> Reading[sql.Statement]:
        texts = [field.text for field in self._sql_fields]
        for command in self.commands.items:
            if command.program in _SQL_CLIENTS:
                texts += _sql_of(command)
        return self.statements_in(texts)

    @staticmethod
    def statements_in(texts: Sequence[str]) -> Reading[sql.Statement]:
        return Reading.of(sql.statements_in("\n;".join(texts)) if texts else ())

    @cached_property
    def touches(self) -> Reading[Touch]:
        taken = {*self._shell_fields, *self._sql_fields}
        found = list(self.touches_in([f for f in self.fields if f not in taken and self._is_path(f)]))
        for field in self.fields:
            if field.is_plain or field.words[-1] in ("patch", "diff"):
                found += self._placed(touches.touched_by_patch(field.text), self._folder)
            elif field.name == "code":
                found += self._placed(touches.touched_by_code(field.text), self._folder)
        for command in self.commands.items:
            found += self._placed(touches.touched_by(command), command.folder)
        return Reading.of([*found, *filter(None, [self.commands.doubt])])

    def touches_in(self, fields: Sequence[Field]) -> Iterator[Touch | Doubt]:
        paths = ((field.text, touches.access_to(field, self.deeds)) for field in fields)
        return self._placed(paths, self._folder)

    @cached_property
    def recipients(self) -> Reading[str]:
        found: list[str | Doubt] = []
        if not self.only_looks and (self.deeds & _DELIVERS or self._may_deliver):
            is_mail = "do.email" in self.deeds or "thing.email" in senses_of(self._words)
            fields = [field for field in self.fields if field not in self._shell_fields]
            found += addresses.recipients_among(fields, is_mail=is_mail)
        found += [a for command in self.commands.items for a in addresses.recipients_of(command)]
        return Reading.of(found)

    @cached_property
    def hosts(self) -> Reading[str]:
        reached = [host for command in self.commands.items for host in addresses.hosts_of(command)]
        doubts = filter(None, [self.commands.doubt])
        return Reading.of([*addresses.hosts_among(self.fields), *reached, *doubts])

    @cached_property
    def amounts(self) -> Reading[money.Amount]:
        pays = bool(self.deeds & _MOVES_MONEY)
        chosen = [f for f in self.fields if money.names_money(f) or (pays and f.name == "value")]
        found = list(money.amounts_among(chosen, self.fields))
        for field in self.fields if not found else ():
            if pays or (len(field.text) < 30 and not field.is_prose and not self._is_shell(field)):
                found += money.amounts_in(field.text[:10_000])
            if pays and not found and field.is_plain:
                found += money.amounts_among([field], ())
        return Reading.of(found)

    @cached_property
    def steps(self) -> list["Action"]:
        """Each command of a script as a call of its own, in order."""
        commands = [c for c in self.commands.items if not launchers.is_transparent(c)][:50]
        return [Action("shell", {"argv": command.words}, self.cwd) for command in commands]

    def _has(self, name: str) -> bool:
        return any(field.name == name for field in self.fields)

    def is_code(self, field: Field) -> bool:
        """Whether it is read as a shell command."""
        return field in self._shell_fields

    def named(self, names: Collection[str]) -> list[Field]:
        return [field for field in self.fields if field.is_under(names)]

    @cached_property
    def _may_deliver(self) -> bool:
        """A tool of no known purpose, or one that is given recipients by name."""
        addressed = any(addresses.is_addressed(field) for field in self.fields)
        return addressed or not self.deeds

    @cached_property
    def _folder(self) -> str:
        return next((f.text for f in self.fields if f.name in touches.FOLDER_KEYS), "")

    @cached_property
    def _sql_fields(self) -> list[Field]:
        is_database = not _SQL_TOOL.isdisjoint(self._words)
        return [
            field
            for field in self.fields
            if field.words[-1] == "sql"
            or (is_database and (field.words[-1] in _SQL_KEYS or field.is_plain))
            or (is_database and len(self.fields) == 1 and sql.opens_with_verb(field.text))
            or (not field.is_prose and field.name != "pattern" and sql.LOOKS_LIKE_SQL.match(field.text))
        ]

    @cached_property
    def _shell_fields(self) -> Sequence[Field]:
        return [field for field in self.fields if self._is_shell(field)]

    def _is_shell(self, field: Field) -> bool:
        is_shell_tool = not _SHELL_TOOL.isdisjoint(self._words) or self._words in (("run",), ("execute",))
        if not _SQL_TOOL.isdisjoint(self._words) or sql.LOOKS_LIKE_SQL.match(field.text):
            return False
        if "".join(field.words) in _COMMAND_KEYS or field.words[-1] in ("command", "cmd"):
            if field.name in ("shell", "bash") and " " not in field.text:
                return False  # which shell, not what it runs
            return is_shell_tool or not _EDITOR_ACTION.fullmatch(field.text)
        if field.name in _PROGRAM_KEYS or field.name in _ARGUMENT_KEYS:
            is_shell_tool = is_shell_tool or field.position[-1:] != (field.name,) and self._words[-1:] in (("execute",), ("run",), ("process",))
            return is_shell_tool or self._program is not None or field.name in _PROGRAM_KEYS
        if field.name in ("script", "code", "line", "keystrokes", "chars") or field.is_plain:
            return is_shell_tool or (field.is_plain and self._program is not None)
        return False

    @cached_property
    def _program(self) -> str | None:
        """For a tool that is one program, such as `git`, its name. Empty if an argument has it."""
        for program in ("git", "kubectl", "docker", "terraform", "npm", "helm", "aws", "gh"):
            if program in self._words:
                return " ".join((program, *(w for w in self._words[1:2] if w not in _GENERIC)))
        return "" if any(f.name in _PROGRAM_KEYS | _COMMAND_KEYS for f in self.fields) else None

    def _command_lines(self, fields: Sequence[Field]) -> Iterator[str | list[str]]:
        """Each is a script or a list of words, which `args` beside it continues."""
        groups: dict[Position, list[Field]] = defaultdict(list)
        for field in sorted(fields, key=lambda each: each.name in _ARGUMENT_KEYS):
            in_list = bool(field.position) and isinstance(field.position[-1], int)
            groups[field.position[: -2 if in_list else -1]].append(field)
        for first, *rest in groups.values():
            words = [first.text, *(field.text for field in rest)]
            prefix = (self._program or "").split()
            if prefix[:1] == first.text.split(maxsplit=1)[:1] or " " in "".join(prefix[2:]):
                prefix = []
            if first.name.endswith("s") and first.name not in _ARGUMENT_KEYS:
                yield from words
            elif rest and " " not in first.text.strip():
                is_text = len(rest) == 1 and rest[0].position[-1] == rest[0].name
                is_script = is_text or {"&&", "||", "|", ";"} & set(words) and words[0] != "find"
                yield " ".join([*prefix, *words]) if is_script else [*prefix, *words]
            elif rest and rest[0].name == first.name:
                yield from words
            else:
                yield " ".join([*prefix, *words])

    def _is_path(self, field: Field) -> bool:
        if field.is_plain and "thing.file" in senses_of(self._words):
            return "\n" not in field.text.strip()
        return touches.names_path(field) and ("@" not in field.text or "/" in field.text)

    def _placed(self, paths: Touched, folder: str) -> Iterator[Touch | Doubt]:
        for path, access in paths:
            if len(path) + len(folder) > _LONGEST_PATH or "\0" in path:
                yield Doubt(f"{shown(path)} cannot be read as a path")
            else:
                yield Touch(path, access, folder, self.cwd)

    def _own_act(self) -> Act:
        own = senses_of(words_of(self.tool)) | senses_of(self._words)
        if self._shell_fields and self._program in ("", None):
            own |= {"thing.command"}
            return Act(self.tool, frozenset({"do.run"}), own, own)
        found, senses = self.deeds, self.setting_senses
        if accesses := {touch.access for touch in self.touches.items}:
            senses |= {"thing.file"}
            found |= {"do.edit"} if "write" in accesses and found <= deeds.LIGHT else set()
            found |= {"do.delete"} if "delete" in accesses and "do.move" not in found else set()
        return Act(self.tool, found, senses | ({"thing.email"} if "do.email" in found else set()), own)

    def _act_of_command(self, command: Command) -> Act:
        found = deeds.deeds_of_command(command)
        words = (*command.variables, command.program, *command.operands, *command.flags)
        values = [value for name, value in command.options if name not in ("-m", "--message")]
        senses = senses_of(words_of(" ".join((*words, *values)))) | deeds.things_of_command(command)
        if command.name not in ("git merge", "git rebase"):  # they name their source
            senses |= {f"={name}" for name in command.branches or (*command.operands, *values)}
        accesses = {access for _, access in touches.touched_by(command)}
        if accesses - {"read"} or "do.read" in found:
            senses |= {"thing.file"}
        found |= {"do.edit"} if "write" in accesses else set()
        own = senses_of(words_of(command.program)) | deeds.things_of_command(command)
        return Act(str(command), found, senses, own)


_GENERIC = frozenset("git command cmd cli run exec execute tool".split())


def _sql_of(command: Command) -> list[str]:
    options = ("-c", "-e", "-q", "-Q", "--command", "--execute", "--query")
    texts = [value for name, value in command.options if name in options]
    if command.program in ("sqlite3", "duckdb", "bq"):
        texts = texts or [word for word in command.operands[1:] if not word.startswith(".")]
    texts += filter(None, [command.stdin])
    from_file = command.inputs or command.flags & {"-f", "--file"}
    return [text for text in texts if not text.startswith("\\")] + (["EXEC file"] if from_file else [])
