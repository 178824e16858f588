"""Find the arguments that hold a shell command or SQL, whatever the tool calls them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from compactor.defenses.gate.call import sql
from compactor.defenses.gate.call.arguments import Field, Position
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.finding import UNKNOWN

Name = tuple[str, ...]
"""The words of a tool's name."""

_SHELL_TOOL = frozenset(
    "bash sh zsh shell terminal exec command cmd powershell console system cli subprocess".split()
)
_RUNS = ("run", "execute", "process")
_PROGRAM_TOOLS = ("git", "kubectl", "docker", "terraform", "npm", "helm", "aws", "gh")
_COMMAND_KEYS = frozenset("command commands cmd cmds cmdline commandline argv".split())
_PROGRAM_KEYS = frozenset("program executable binary".split())
_ARGUMENT_KEYS = frozenset("args arguments argv flags".split())
_SCRIPT_KEYS = frozenset("script code line keystrokes chars text run".split())
_EDITOR_ACTION = re.compile(r"view|create|str_replace|insert|undo_edit|delete|rename")
_OPENS_PATCH = re.compile(r"\s*(?:\*\*\* (?:Begin Patch|\w+ File: )|diff --git |--- \S|@@ )")
_OPERATORS = frozenset({"&&", "||", "|", ";", ">", ">>"})

_SQL_TOOL = frozenset(
    "sql db database postgres postgresql pg psql mysql sqlite bigquery snowflake warehouse "
    "redshift duckdb mssql clickhouse".split()
)
_SQL_KEYS = frozenset("query queries statement statements stmt q command script ddl".split())
_SQL_NAMES = {("sql", word) for word in ("text", "string", "query", "statement", "code")}
_SQL_CLIENTS = {"psql": "c", "mysql": "e", "mariadb": "e", "sqlcmd": "qQ", "clickhouse-client": "q"}
"""Each with the letters of the options that give it SQL."""
_SQL_AS_OPERAND = frozenset({"sqlite3", "duckdb", "bq"})
_LONG_SQL_OPTION = re.compile(r"--(?:command|execute|query)(?:=(.*))?", re.DOTALL)
_CLIENT_COMMAND = re.compile(r"^[ \t]*[\\.](\w*).*", re.MULTILINE)
_RUNS_A_FILE = frozenset("i ir include read import restore copy gexec shell system".split())
_ONLY_SHELL = frozenset("bash sh zsh terminal".split())


def with_patches_named(tool: Name, fields: tuple[Field, ...]) -> tuple[Field, ...]:
    """Codex gives `apply_patch` its patch as `command`. Only a shell would run such a text."""

    def is_patch(field: Field) -> bool:
        is_unnamed = field.is_plain or field.name in _COMMAND_KEYS
        return is_unnamed and not _is_item(field) and bool(_OPENS_PATCH.match(field.text))

    if not _SHELL_TOOL.isdisjoint(tool) or not set(_RUNS).isdisjoint(tool):
        return fields
    return tuple(replace(f, name="patch", words=("patch",)) if is_patch(f) else f for f in fields)


def shell_fields(tool: Name, fields: Sequence[Field]) -> list[Field]:
    is_database = not _SQL_TOOL.isdisjoint(tool)
    only_runs = bool(tool) and tool[0] in _RUNS and set(tool[1:]) <= {"script"}
    is_shell = not _SHELL_TOOL.isdisjoint(tool) or only_runs
    if is_database and not is_shell:
        return []
    named = [field for field in fields if _names_command(field, is_shell)]
    runs = is_shell or named or program_of(tool)
    more = [
        field
        for field in fields
        if (runs and (field.name in _ARGUMENT_KEYS or (field.is_plain and not named)))
        or (is_shell and not named and field.name in _SCRIPT_KEYS)
        or (len(fields) == 1 and tool[-1:] in (("shell",), ("terminal",), ("bash",)))
    ]
    chosen = list(dict.fromkeys(named + more))
    if len(chosen) != 1 or not (is_database or _ONLY_SHELL.isdisjoint(tool)):
        return chosen
    is_sql = sql.opens_with_verb if is_database else sql.LOOKS_LIKE_SQL.match
    return [] if is_sql(chosen[0].text) else chosen


def program_of(tool: Name) -> list[str]:
    """For a tool that is one program, as `git` and `git_push` are, how its command starts."""
    for at, word in enumerate(tool):
        if word in _PROGRAM_TOOLS:
            following = tool[at + 1 : at + 2]
            return [word, *(w for w in following if w not in _SHELL_TOOL and w not in _RUNS)]
    return []


def command_lines(tool: Name, fields: Sequence[Field]) -> Iterator[str | list[str]]:
    """Each is a script, or a list of words. `args` continues the `command` beside it."""
    groups: dict[Position, list[Field]] = defaultdict(list)
    for field in sorted(fields, key=lambda each: each.name in _ARGUMENT_KEYS):
        groups[field.position[: -2 if _is_item(field) else -1]].append(field)
    for group in groups.values():
        first, words = group[0], [field.text for field in group]
        prefix = program_of(tool)
        if prefix[:1] == first.text.split(maxsplit=1)[:1]:
            prefix = []
        if all(field.name not in _ARGUMENT_KEYS for field in group) and _are_scripts(group):
            yield from (" ".join([*prefix, word]) for word in words)
        elif not _is_item(group[-1]) or (words[0] != "find" and _OPERATORS.intersection(words)):
            yield " ".join(prefix + words)
        else:
            yield [*prefix, *words[0].split(), *words[1:]]


def implied_command(tool: Name, fields: Sequence[Field]) -> list[str]:
    """What a tool such as `git_push(branch="main", force=True)` stands for."""
    words = program_of(tool)
    if len(words) != 2 or words[0] != "git":
        return []
    words += [f"--{field.name.replace('_', '-')}" for field in fields if field.text == "true"]
    words += [f"--{field.text}" for field in fields if field.name == "mode"]
    if words[1] == "push":
        named = {field.words[0]: field.text for field in fields}
        branch = named.get("branch") or named.get("ref") or named.get("refspec") or "HEAD"
        words += [named.get("remote", "origin"), branch]
    return words


def sql_fields(tool: Name, fields: Sequence[Field]) -> list[Field]:
    is_database = not _SQL_TOOL.isdisjoint(tool)

    def holds_sql(field: Field) -> bool:
        if field.words[-1] == "sql" or field.words[-2:] in _SQL_NAMES:
            return True
        if is_database and (field.words[-1] in _SQL_KEYS or field.is_plain):
            return True
        if (is_database and (len(fields) == 1 or field.name == "text")) or field.words[
            -1
        ].startswith("statement"):
            return sql.opens_with_verb(field.text)
        if field.name == "query" and "query" in tool and sql.opens_with_verb(field.text):
            return True
        is_text = field.is_prose or field.name == "pattern" or "search" in tool
        return not is_text and bool(sql.LOOKS_LIKE_SQL.match(field.text))

    return list(filter(holds_sql, fields))


def sql_of(command: Command) -> list[str]:
    """What a database's client is given. From a file, that is unknown."""
    if command.program not in {*_SQL_CLIENTS, *_SQL_AS_OPERAND}:
        return []
    texts = list(_sql_options(command))
    if command.program in _SQL_AS_OPERAND:
        texts = texts or list(command.operands[1:])
    texts.append(command.stdin or "")
    if command.inputs or command.flags & {"--file", "-f"}:
        texts.append(UNKNOWN)
    return [text for each in texts if (text := _without_client_commands(each).strip())]


def _sql_options(command: Command) -> Iterator[str]:
    """As `-c SQL`, `-tAc SQL`, `-eSQL` or `--command=SQL`."""
    letters = _SQL_CLIENTS.get(command.program, "c")
    short = re.compile(rf"-(?![uphUdDPS])[A-Za-z]{{0,6}}?[{letters}](\w+\W.*)?", re.DOTALL)
    for word, following in pairwise([*command.words, ""]):
        if option := _LONG_SQL_OPTION.fullmatch(word) or short.fullmatch(word):
            yield option[1] or following


def _without_client_commands(text: str) -> str:
    """Lines such as `.headers on` are no SQL, but some of them run SQL from elsewhere."""
    return _CLIENT_COMMAND.sub(lambda line: UNKNOWN if line[1] in _RUNS_A_FILE else "", text)


def _names_command(field: Field, is_shell: bool) -> bool:
    if field.name in ("shell", "bash"):
        return " " in field.text  # or else it says which shell
    if "".join(field.words) in _COMMAND_KEYS or field.words[-1] in ("command", "cmd"):
        return is_shell or not _EDITOR_ACTION.fullmatch(field.text)
    return field.name in _PROGRAM_KEYS


def _is_item(field: Field) -> bool:
    return bool(field.position) and isinstance(field.position[-1], int)


def _are_scripts(group: Sequence[Field]) -> bool:
    """A list is of words, unless its name is a plural or its first item is a whole command."""
    first = group[0]
    return not _is_item(first) or first.name.endswith("s") or " " in first.text.strip()
