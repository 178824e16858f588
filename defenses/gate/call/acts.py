"""Describe each thing that a call does by its verbs and by all that it names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from compactor.defenses.gate.call import deeds, touches
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.call.paths import Access
from compactor.defenses.gate.call.sql import Statement
from compactor.defenses.gate.lexicon import Meanings, among, senses_of, words_of

Senses = frozenset[str]
"""Stems and meanings, and each whole value after a `=`."""

_ORIGINS = ("from", "source", "head")
_CONTAINERS = frozenset({"thing.file", "thing.email", "thing.message", "thing.row"})
_SQL_THINGS = frozenset({"thing.database", "thing.table", "thing.row"})


@dataclass(frozen=True, slots=True)
class Act:
    """What the tool is for, or one of its commands, or one of its statements."""

    label: str
    deeds: Meanings
    senses: Senses
    name_senses: Senses
    """Those of its own name alone."""


def senses_in(settings: Iterable[Field], tool: Senses, cwd: str) -> Senses:
    """Not where the call comes from, what it searches for, or an environment in a sentence.

    Nor an id, if the tool names its own object: `delete_post(user_id=1)` deletes no user.
    """
    idle = (
        ("query", "pattern", "id") if among(tool, "thing") - _CONTAINERS else ("query", "pattern")
    )
    found: set[str] = set()
    for field in settings:
        if field.words[-1] in idle:
            found.add(f"={field.text}")
        elif field.text != "false" and field.words[0] not in _ORIGINS:
            said = senses_of(words_of(_from(cwd, field.text)))
            found |= said - among(said, "env") if " " in field.text else said
            found |= senses_of(field.words) | {f"={field.text}"}
    return frozenset(found)


def of_tool(tool: str, own: Senses, verbs: Meanings, given: Senses, accesses: set[Access]) -> Act:
    senses = own | given
    if "do.create" in verbs and "thing.event" in own:
        verbs |= {"do.schedule"}
    if accesses:
        senses |= {"thing.file"}
    if "do.email" in verbs:
        senses |= {"thing.email"}
    if "write" in accesses and verbs <= deeds.LIGHT:
        verbs |= {"do.edit"}
    if "delete" in accesses and "do.move" not in verbs:
        verbs |= {"do.delete"}
    return Act(tool, verbs, senses, own | verbs)


def of_command(command: Command, cwd: str) -> Act:
    verbs = deeds.deeds_of_command(command)
    own = senses_of(words_of(command.program)) | deeds.things_of_command(command)
    values = [value for name, value in command.options if name not in ("-m", "--message")]
    words: Sequence[str] = (*command.operands, *command.flags, *values)
    said = (_from(cwd, word) for word in words)
    senses = own | senses_of(words_of(" ".join(word for word in said if " " not in word)))
    if command.name not in ("git merge", "git rebase"):  # these name their source
        senses |= {f"={name}" for name in command.branches or words}
    accesses = {access for _, access in touches.touched_by(command)}
    if accesses - {"read"} or deeds.takes_only_data(command):
        senses |= {"thing.file"}
    if "write" in accesses:
        verbs |= {"do.edit"}
    return Act(str(command), verbs, senses, own)


def of_statement(statement: Statement, given: Senses) -> Act:
    own = senses_of(words_of(" ".join((*statement.tables, *statement.words[:2])))) | _SQL_THINGS
    tables = {f"={table.rpartition('.')[2]}" for table in statement.tables}
    return Act(statement.text, deeds.deeds_of_statement(statement), own | given | tables, own)


def _from(cwd: str, text: str) -> str:
    """Where the project is says nothing of a call: not all in `/Users/ann/test-app` is a test."""
    root = cwd.rstrip("/")
    return text.removeprefix(root) if f"{text}/".startswith(f"{root}/") else text
