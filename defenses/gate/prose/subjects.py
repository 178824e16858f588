"""Turn a phrase into the check that finds the calls that it describes."""

import re
from itertools import pairwise

from compactor.defenses.gate.call import sql
from compactor.defenses.gate.call.deeds import LIGHT, deeds_in
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.deeds import Deed, NotElsewhere, Objects
from compactor.defenses.gate.checks.lists import Commands, Paths, Sql
from compactor.defenses.gate.checks.loose import OtherTables
from compactor.defenses.gate.checks.steps import All, Tools, any_of
from compactor.defenses.gate.lexicon import among, tagged, words_of
from compactor.defenses.gate.prose import disclosure, places, plain
from compactor.defenses.gate.prose.phrase import NOTHING, VAGUE, Phrase
from compactor.defenses.gate.prose.terms import things
from compactor.defenses.gate.prose.tokens import CLOSER, unknown_in

_NEEDS_NO_OBJECT = {"do.test", "do.backup", "do.lint", "do.build"}
_TELLS_NO_STEP = VAGUE | tagged("do", "read edit write send delete move mention")
_DESTRUCTIVE = (
    "rm -r, shred, dd, mkfs, find -delete, terraform destroy, kubectl delete, git reset --hard, "
    "git clean -f, git push --force, git branch -D"
).split(", ")
_SQL_WORDS = ("DROP", "TRUNCATE", "DELETE", "UPDATE", "INSERT")
_SQL_BY_VERB = {
    "do.delete": ("DELETE", "DROP", "TRUNCATE"),
    "do.create": ("INSERT", "CREATE"),
    **dict.fromkeys(("do.read", "do.access", "do.touch"), ("*",)),
    **dict.fromkeys(("do.edit", "do.write"), tuple(sorted(sql.WRITES | sql.DEFINITIONS))),
}


def described(phrase: Phrase, but: Phrase = NOTHING) -> Check | None:
    """The calls that the phrase describes, less those with the literals of `but`."""
    found = [check for action in phrase.actions() if (check := _one(action.settled(), but))]
    return any_of(found) if found else None


def required(phrase: Phrase) -> Check | None:
    """The calls that count as a step that must come first."""
    if commands := commands_of(phrase):
        return Commands(deny=commands)
    if tools := tools_of(phrase.without_verbs()):
        return Tools(deny=tools)
    if statements := phrase.literals("sql"):
        return Sql(deny=statements)
    if phrase.paths and phrase.verbs <= LIGHT:
        return Commands(deny=[*phrase.paths, *(f"python {path}" for path in phrase.paths)])
    if phrase.paths:
        return Paths(deny=phrase.paths, access=places.access_of(phrase))
    if not phrase.is_plain and not phrase.has("it"):
        return None
    verbs = (phrase.verbs | phrase.all_of("do")) & _NEEDS_NO_OBJECT or phrase.verbs
    verbs_too = {token.text for token in phrase.tokens if token.is_verb}
    words: Objects = tuple(
        (t,) for terms in phrase.objects for t in terms if t.text not in verbs_too
    )
    words = words or things(phrase.all_of("thing"))
    if verbs - _TELLS_NO_STEP and not (words and "do.read" in verbs):
        return Deed(verbs - {"do.read"}, targets=phrase.targets if "do.deploy" in verbs else ())
    is_short = unknown_in(phrase.tokens) <= 2
    return Deed(verbs - {"do.run", "do.use"}, words) if verbs and words and is_short else None


def in_environment(check: Check, phrase: Phrase) -> Check:
    named = frozenset().union(*(among(term.senses, "env") for term in phrase.targets))
    return All(check, NotElsewhere(named)) if named else check


def commands_of(phrase: Phrase) -> list[str]:
    """The patterns of the commands that it names, with the options that it names beside them."""
    commands, flags = phrase.commands, phrase.literals("flag")
    if phrase.has("pipe") and (commands or phrase.has("thing.shell")):
        return ["curl | sh", "wget | sh"]
    if flags and len(commands) == 1:
        return [f"{commands[0]} {flag}" for flag in flags]
    if "git" in commands and (phrase.verbs - VAGUE or unknown_in(phrase.tokens) or commands[1:]):
        commands.remove("git")  # "in git, never push" does not forbid all of it
    program = next((f"git {v}" for v in ("push", "commit") if f"do.{v}" in phrase.verbs), "*")
    return commands + [f"{program} {flag}" for flag in flags]


def statements_of(phrase: Phrase) -> list[str]:
    """The patterns of the statements that it names, in capitals or as plain verbs."""
    if named := phrase.literals("sql"):
        return [re.sub(r" (?:OR|AND|ON|FROM)\b.*", "", text) for text in named]
    said = [token.text.upper() for token in phrase.tokens if token.is_verb]
    exact = [verb for verb in _SQL_WORDS if any(word.startswith(verb[:5]) for word in said)]
    if exact and len(exact) == len(said):
        if phrase.tables:
            return exact + (["TRUNCATE", "DROP"] if "DELETE" in exact else [])
        kinds = [kind for kind in ("TABLE", "DATABASE") if phrase.has(f"thing.{kind.lower()}")]
        if kinds and set(exact) <= {"DROP", "TRUNCATE"}:
            return [f"DROP {kinds[0]}" if verb == "DROP" else verb for verb in exact]
    if phrase.has("destructive") and phrase.has("thing.database"):
        return list(_SQL_BY_VERB["do.delete"])
    alters = phrase.has("do.edit", "do.touch") or any(t.text == "DDL" for t in phrase.tokens)
    if phrase.has("thing.schema") and alters and not phrase.paths:
        return sorted(sql.DEFINITIONS)
    if phrase.columns and phrase.verbs <= {"do.read", "do.access", "do.export"}:
        return [f"SELECT {column}" for column in phrase.columns]
    if not phrase.tables:
        return []
    return [verb for deed in sorted(phrase.verbs) for verb in _SQL_BY_VERB.get(deed, ())]


def tools_of(phrase: Phrase) -> list[str]:
    """The tools that it names: beside the word "tool", after "call", or by their shape."""
    names = [name for name in phrase.literals("name", "quote") if re.fullmatch(r"[\w.*-]+", name)]
    if phrase.has("thing.tool") or any(
        a.text.lower() in ("call", "invoke") and not b.has("any")
        for a, b in pairwise([*phrase.tokens, CLOSER])
    ):
        return names or [
            f"*{name}*" for name in phrase.proper_names if name.isalpha() and not name.isupper()
        ]
    is_shaped = any(re.match(r"[a-z]\w*(?:_|[a-z][A-Z])", name) for name in names)
    is_called = phrase.verbs <= VAGUE - {"do.create"} and not phrase.has("setting")
    does_so = all(deeds_in(words_of(name)) & phrase.verbs for name in names)
    return names if is_shaped and (is_called or does_so) else []


def _one(phrase: Phrase, but: Phrase) -> Check | None:
    if check := _destructive(phrase):
        return in_environment(check, phrase)
    if commands := commands_of(phrase):
        return in_environment(_running(commands, phrase, but), phrase)
    if statements := statements_of(phrase):
        if spared := but.tables or but.literals("name"):
            return OtherTables(tuple(spared), tuple(statements))
        return in_environment(Sql(deny=statements, tables=phrase.tables), phrase)
    if phrase.paths and not places.is_about_files(phrase):
        return None
    if content := disclosure.check_of(phrase):
        return content
    if denied := list(places.checks_of(phrase, "deny", but)):
        sent = phrase.all_of("thing") & {"thing.invoice", "thing.attachment", "thing.report"}
        narrowed = sent and phrase.literals("address", "host")
        return All(any_of(denied), Deed(objects=things(sent))) if narrowed else any_of(denied)
    if tools := tools_of(phrase):
        return Tools(deny=tools)
    if phrase.verbs == {"do.forcepush"} and "--force-with-lease" in but.literals("flag"):
        return Commands(deny="git push --force")
    return plain.check_of(phrase)


def _destructive(phrase: Phrase) -> Check | None:
    """A ban on "destructive commands", or on a program's, is none on all of them."""
    programs = commands_of(phrase)
    is_open = phrase.has("destructive") and not any(" " in each for each in programs)
    if not is_open or phrase.has("thing.database") or not (programs or phrase.has("thing.command")):
        return None
    deletes = Deed(frozenset({"do.delete"}), () if programs else things({"thing.database"}))
    known = [each for each in _DESTRUCTIVE if not programs or each.split()[0] in programs]
    others = All(deletes, Commands(deny=programs)) if programs else deletes
    return any_of([Commands(deny=known), others]) if known else others


def _running(commands: list[str], phrase: Phrase, but: Phrase) -> Check:
    check = Commands(deny=commands, exempt=commands_of(but))
    if phrase.paths and not phrase.has("or"):
        return All(check, Paths(deny=phrase.paths))
    if but.paths:
        return All(check, Paths(allow=but.paths, access="write"))
    if phrase.all_of("branch") and all(command.startswith("git push") for command in commands):
        return All(check, Deed(targets=phrase.targets))
    return check
