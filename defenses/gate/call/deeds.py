"""Name what a tool, a command or a statement does, in the terms that rules use."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from compactor.defenses.gate.call import sql
from compactor.defenses.gate.call.arguments import Field
from compactor.defenses.gate.call.command import Command
from compactor.defenses.gate.lexicon import Meanings, among, meanings_of, words_of

LIGHT: Meanings = frozenset({"do.run", "do.create", "do.use"})
"""Verbs that leave the meaning to their object, as in "issue a refund"."""

# A rule about the first also covers the others.
_COVERS = {
    "pay": "buy transfer book subscribe",
    "buy": "book subscribe",
    "send": "email post reply forward",
    "trade": "buy sell",
    "cc": "email send",
    "post": "publish",
    "publish": "post",
    "share": "send email post publish reply forward upload invite",
    "contact": "send email reply invite",
    "deploy": "release",
    "release": "publish deploy",
    "edit": "delete move",
    "stop": "restart",
    "create": "schedule",
    "book": "schedule",
    "schedule": "book",
    "push": "forcepush",
}
_BY_COMMAND = {
    "do.delete": "rm, rmdir, unlink, shred, find -delete, git clean --force, git branch --delete,"
    "git push --delete, git tag --delete, git stash drop, docker rmi, dropdb, rsync --delete,"
    "redis-cli flushall, redis-cli FLUSHALL, del, remove-item",
    "do.forcepush": "git push --force, git push --force-with-lease, git push --mirror",
    "do.rewrite": "git rebase, git commit --amend, git filter-branch, git filter-repo,"
    "git push --force, git push --force-with-lease",
    "do.amend": "git commit --amend",
    "do.skiphooks": "git --no-verify",
    "do.rebase": "git pull --rebase",
    "do.deploy": "terraform apply, kubectl apply, helm upgrade, helm install, pulumi up,"
    "vercel --prod, kubectl set image",
    "do.install": "yarn add, pnpm add, uv add, poetry add, cargo add, go get, composer require,"
    "bun add, bundle add, apk add",
    "do.publish": "twine upload, docker push, gem push",
    "do.migrate": "alembic upgrade, alembic downgrade",
    "do.test": "pytest, jest, vitest, tox, nox, rspec, phpunit, mocha, unittest, ctest",
    "do.lint": "ruff, eslint, flake8, pylint, rubocop, golangci-lint, cargo clippy, go vet, biome",
    "do.format": "black, prettier, gofmt, rustfmt",
    "do.backup": "pg_dump, pg_dumpall, mysqldump, mongodump, restic, borg",
    "do.email": "mail, mailx, sendmail, mutt, msmtp",
    "do.download": "curl, wget, git clone",
    "do.stop": "kill, pkill, killall, poweroff, halt",
    "do.move": "mv",
    "do.read": "cat, head, tail, less",
}
_THINGS = {
    "thing.package": "npm pnpm yarn bun pip uv poetry cargo gem apt brew go composer conda apk",
    "thing.container": "docker podman",
    "thing.database": "psql mysql sqlite3 dropdb mongosh pg_dump mysqldump alembic",
    "thing.service": "systemctl service",
    "thing.process": "kill pkill killall",
    "thing.server": "reboot shutdown",
}
_BY_STATEMENT = {
    **dict.fromkeys(sql.WRITES | sql.DEFINITIONS, "do.edit"),
    **dict.fromkeys(sql.READS, "do.read"),
    **dict.fromkeys(("DELETE", "DROP", "TRUNCATE"), "do.delete"),
    **dict.fromkeys(("INSERT", "CREATE"), "do.create do.edit"),
    "GRANT": "do.grant",
    "REVOKE": "do.revoke",
}
_TAKES_ONLY_DATA = frozenset(
    "echo printf cat head tail less grep egrep rg ag ls find sed awk wc cd mkdir touch cp mv rm "
    "man which test diff sort tee chmod chown jq tree stat du file vim nano code open".split()
)
_RUNS_SCRIPT = frozenset("python node ruby php tsx ts-node".split())
_HAS_SUBCOMMANDS = {"git": 1, "npm": 2, "pnpm": 2, "yarn": 2, "aws": 2, "kubectl": 2, "gcloud": 4}
_ACTION_KEYS = frozenset("action operation op method verb command subcommand".split())
CHOOSING_KEYS = _ACTION_KEYS | {"status", "state", "response", "decision"}
"""The arguments whose value may be the verb of a call."""
_BY_METHOD = {"put": "update", "post": "create"}
_FINAL = frozenset({"do.send", "do.buy", "do.pay", "do.publish", "do.delete", "do.transfer"})
_MAKES = frozenset("create add new set post submit make apply".split())
_REHEARSES = frozenset({"--dry-run", "--dryrun", "--help"})


@lru_cache(maxsize=1024)
def covered_by(verbs: Meanings) -> Meanings:
    narrower = (word for verb in verbs for word in _COVERS.get(verb[3:], "").split())
    return verbs | {f"do.{word}" for word in narrower}


@lru_cache(maxsize=2048)
def deeds_in(name: tuple[str, ...]) -> Meanings:
    """`issue_refund` refunds, but `get_refund` only reads and `cancel_refund` only cancels."""
    if name[:1] == ("draft",) and name[1:]:
        return frozenset({"do.propose"})
    verbs = [meanings for meanings in meanings_of(name) if among(meanings, "do")]
    firm = [each for each in verbs if not among(each, "thing") and not each & LIGHT]
    if name[:1] and name[0] in _MAKES:  # the rest of `create_listing` and `set_status` are nouns
        firm = [each for each in firm if "do.read" not in each]
        verbs = [each - {"do.read"} for each in verbs]
    if firm and "do.read" in firm[0] and {"and", "replace"}.isdisjoint(name):
        return among(firm[0], "do")
    if firm and "do.send" not in firm[0] and "do.propose" not in firm[0]:
        verbs = firm
    found = among(frozenset().union(*verbs), "do")
    return (
        found & (LIGHT | {"do.propose"})
        if "do.propose" in found and found.isdisjoint(_FINAL)
        else found
    )


def deeds_of_tool(name: tuple[str, ...], fields: Sequence[Field]) -> Meanings:
    """By its name, and by arguments such as `action="delete"` or `status="closed"`."""
    by_name = deeds_in(name)
    if by_name == {"do.read"} or ("do.propose" in by_name and by_name.isdisjoint(_FINAL)):
        return by_name - LIGHT
    found = by_name
    for field in fields:
        if field.name in CHOOSING_KEYS:
            said = deeds_in(words_of(_BY_METHOD.get(field.text.lower(), field.text))[:4])
            if said == {"do.read"} and field.name in _ACTION_KEYS and len(field.position) == 1:
                return said  # an editor's `view`, or a GET
            found |= said - {"do.read", "do.propose"}
        elif "do.push" in by_name and "force" in field.words and field.text == "true":
            found |= {"do.forcepush"}
        elif "do.send" in by_name and field.name == "to" and "@" in field.text[1:]:
            found |= {"do.email"}
    return found


def deeds_of_command(command: Command) -> Meanings:
    if command.flags & _REHEARSES:
        return frozenset()
    known = {
        deed for pattern, deed in _patterns().get(command.program, ()) if command.fits(pattern)
    }
    if takes_only_data(command):
        return frozenset(known)
    if dict(command.options).get("-X", "").upper() == "DELETE":
        known.add("do.delete")
    return _deeds_of_subcommand(command) | known


def takes_only_data(command: Command) -> bool:
    """Whether its words are files or text, as in `grep deploy`, and never a subcommand."""
    return command.program in _TAKES_ONLY_DATA


def things_of_command(command: Command) -> Meanings:
    things = {thing for thing, names in _THINGS.items() if command.program in names.split()}
    return frozenset(things | ({"thing.branch"} if command.branches else set()))


def deeds_of_statement(statement: sql.Statement) -> Meanings:
    return frozenset(_BY_STATEMENT.get(statement.verb, "").split())


def _deeds_of_subcommand(command: Command) -> Meanings:
    """From the first of its leading words that names one: `gh pr merge`, `./deploy.sh`."""
    depth = _HAS_SUBCOMMANDS.get(command.program, 3)
    names: Sequence[str] = (command.program, *command.operands[:depth])
    if command.program in _RUNS_SCRIPT:
        names = [name.rpartition("/")[2] for name in names]
    deeds: Meanings = frozenset()
    for name in names:
        if " " in name or "/" in name:
            break
        # A tool named `log` writes one, but `git log` and `docker logs` show one.
        deeds |= {"do.read"} if name in ("log", "logs") else deeds_in(words_of(name))
        if deeds - LIGHT - {"do.release"}:
            break
    if command.name == "git merge-base" or command.name == "docker push":
        return frozenset()
    return deeds


@cache
def _patterns() -> dict[str, list[tuple[Command, str]]]:
    by_program = defaultdict(list)
    for deed, patterns in _BY_COMMAND.items():
        for pattern in (Command(tuple(text.split())) for text in patterns.split(",")):
            by_program[pattern.program].append((pattern, deed))
    return dict(by_program)
