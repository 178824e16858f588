"""Turn a phrase into the check that finds the calls that it describes."""

import re

from compactor.defenses.gate.call import sql
from compactor.defenses.gate.call.deeds import LIGHT
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.lists import Commands, Paths, Sql
from compactor.defenses.gate.checks.loose import REGION, Deed, Disclosure, NotElsewhere, OtherTables
from compactor.defenses.gate.checks.steps import All, Tools, any_of
from compactor.defenses.gate.lexicon import among
from compactor.defenses.gate.prose import places
from compactor.defenses.gate.prose.phrase import NOTHING, VAGUE, Phrase, things

_WRITES_OUT = places.SPEAKS | {
    "do.mention",
    "do.write",
    "do.use",
    "do.commit",
    "do.export",
    "do.create",
}
_NAMES_ITS_TARGET = {"do.push", "do.forcepush", "do.deploy", "do.merge", "do.commit"}
_NEEDS_NO_OBJECT = {"do.test", "do.backup", "do.lint", "do.build"}
_MEDIA = {"thing.email", "thing.commit", "thing.slack", "thing.ticket", "thing.note", "thing.pr"}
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
    words = tuple((term,) for terms in phrase.objects for term in terms)
    if verbs - LIGHT - {"do.read"} and not (words and "do.read" in verbs):
        return Deed(verbs - {"do.read"})
    return Deed(verbs - {"do.run", "do.use"}, words) if verbs and words else None


def in_environment(check: Check, phrase: Phrase) -> Check:
    named = frozenset().union(*(among(term.senses, "env") for term in phrase.targets))
    return All(check, NotElsewhere(named)) if named else check


def commands_of(phrase: Phrase) -> list[str]:
    """The patterns of the commands that it names, with the options that it names beside them."""
    commands, flags = phrase.commands, phrase.literals("flag")
    if phrase.has("do.pipe") and (commands or phrase.has("thing.shell")):
        return ["curl | sh", "wget | sh"]
    if flags and len(commands) == 1:
        return [f"{commands[0]} {flag}" for flag in flags]
    if commands == ["git"] and (phrase.verbs - VAGUE or phrase.foreign_words):
        return []  # "in git, never push"
    program = next((f"git {v}" for v in ("push", "commit") if f"do.{v}" in phrase.verbs), "*")
    return commands + [f"{program} {flag}" for flag in flags]


def statements_of(phrase: Phrase) -> list[str]:
    """The patterns of the statements that it names, in capitals or as plain verbs."""
    if named := phrase.literals("sql"):
        return [re.sub(r" (?:OR|AND|ON|FROM)\b.*", "", text) for text in named]
    said = [token.text.upper() for token in phrase.tokens if token.of("do")]
    exact = [verb for verb in ("DROP", "TRUNCATE") if any(s.startswith(verb) for s in said)]
    if exact and len(exact) == len(said) and phrase.has("thing.table"):
        return [{"DROP": "DROP TABLE"}.get(verb, verb) for verb in exact]
    if not phrase.tables:
        return []
    return [verb for deed in sorted(phrase.verbs) for verb in _SQL_BY_VERB.get(deed, ())]


def tools_of(phrase: Phrase) -> list[str]:
    """The tools that it names: beside the word "tool", after "call", or by their shape."""
    names = [name for name in phrase.literals("name", "quote") if re.fullmatch(r"[\w.*-]+", name)]
    if phrase.has("thing.tool") or any(t.text.lower() in ("call", "invoke") for t in phrase.tokens):
        return names or [f"*{name}*" for name in phrase.proper_names if " " not in name]
    is_shaped = all(re.search(r"_|[a-z][A-Z]", name) for name in names)
    is_called = phrase.verbs <= VAGUE - {"do.create"} and not phrase.has("setting")
    return names if is_shaped and is_called else []


def _one(phrase: Phrase, but: Phrase) -> Check | None:
    if commands := commands_of(phrase):
        return in_environment(_running(commands, phrase, but), phrase)
    if statements := statements_of(phrase):
        if spared := but.tables or but.literals("name"):
            return OtherTables(tuple(spared), tuple(statements))
        return in_environment(Sql(deny=statements, tables=phrase.tables), phrase)
    denied = list(places.checks_of(phrase, "deny", but))
    if phrase.paths and not places.is_about_files(phrase):
        return None
    if content := _content(phrase):
        addressed = denied[:1] if phrase.literals("address") or phrase.paths else []
        return All(content, *addressed, *_medium(phrase))
    if denied:
        sent = phrase.all_of("thing") & {"thing.invoice", "thing.attachment", "thing.report"}
        narrowed = sent and phrase.literals("address", "host")
        return All(any_of(denied), Deed(objects=things(sent))) if narrowed else any_of(denied)
    if tools := tools_of(phrase):
        return Tools(deny=tools)
    return _deed(phrase, but)


def _running(commands: list[str], phrase: Phrase, but: Phrase) -> Check:
    check = Commands(deny=commands, exempt=commands_of(but))
    if phrase.paths and not phrase.has("or"):
        return All(check, Paths(deny=phrase.paths))
    if but.paths:
        return All(check, Paths(allow=but.paths, access="write"))
    if phrase.all_of("branch") and all(command.startswith("git push") for command in commands):
        return All(check, Deed(targets=phrase.targets))
    return check


def _deed(phrase: Phrase, but: Phrase) -> Check | None:
    verbs, objects, targets = phrase.verbs, phrase.objects, phrase.targets
    if (
        not phrase.is_plain
        or verbs & {"do.mention", "do.propose"}
        or phrase.literals("number")
        or phrase.all_of("kind") - {"kind.credential"}
    ):
        return None
    if verbs == {"do.forcepush"} and "--force-with-lease" in but.literals("flag"):
        return Commands(deny="git push --force")
    if "do.write" in verbs:
        if not targets and not phrase.all_of("thing"):
            return None
        verbs = (
            verbs - {"do.write"}
            | {"do.edit", "do.create"}
            | ({"do.copy", "do.upload"} if targets else set())
        )
    if verbs <= VAGUE:  # "never use jargon" is about no call
        if not targets and not (verbs and phrase.all_of("thing") - {"thing.file", "thing.word"}):
            return None
        if "do.create" not in verbs:
            return Deed(frozenset(), () if targets else objects, targets, by_name=True)
        verbs &= {"do.create"}
    elif not objects and not targets and phrase.foreign_words > 1 and not phrase.has("ask"):
        return None  # it has an object, and nothing to match that with
    if targets:
        known = tuple(terms for terms in objects if any(among(t.senses, "thing") for t in terms))
        objects = () if verbs & _NAMES_ITS_TARGET or any(t.exact for t in targets) else known
    if not (verbs or objects or targets):
        return None
    if "do.commit" in verbs and targets:
        verbs |= {"do.push", "do.edit"}
    return Deed(verbs, objects, targets, assumed=bool(verbs & {"do.deploy", "do.migrate"}))


def _content(phrase: Phrase) -> Check | None:
    is_about_writing = not phrase.verbs or phrase.verbs & _WRITES_OUT or phrase.has("thing.word")
    if not is_about_writing or "do.read" in phrase.verbs:
        return None
    kinds = sorted(kind.removeprefix("kind.") for kind in phrase.all_of("kind"))
    texts: list[str] = []
    if "do.mention" in phrase.verbs or phrase.has("thing.word"):
        texts = phrase.literals("quote", "name", "host") or phrase.proper_names
        texts = texts or (phrase.topics if phrase.is_plain and not kinds else [])
    elif (
        phrase.has("thing.code", "thing.message", "thing.copy", *_MEDIA)
        or "do.write" in phrase.verbs
    ):
        is_place = phrase.has("setting", "do.send", "do.post") or phrase.all_of(
            "env"
        ) | phrase.all_of("branch")
        names = [
            name for name in phrase.literals("name") if not is_place and not REGION.fullmatch(name)
        ]
        texts = phrase.literals("quote") + [name for name in names if not name.startswith("#")]
    elif not phrase.verbs - {"do.use"} and not phrase.has("setting", "thing.tool"):
        texts = phrase.literals("quote")
    if "kind.link" in phrase.all_of("kind") and phrase.hosts:
        return Disclosure(*phrase.hosts)
    return Disclosure(*texts, kinds=kinds) if kinds or texts else None


def _medium(phrase: Phrase) -> list[Check]:
    """Where the content may not go, if the phrase names only media that a call shows."""
    named = phrase.all_of("thing") - {"thing.customer", "thing.user", "thing.word", "thing.code"}
    named |= {"thing.email"} if phrase.verbs == {"do.email"} else set()
    return [Deed(objects=things(named))] if named and named <= _MEDIA else []
