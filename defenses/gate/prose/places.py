"""Turn the addresses, hosts and paths of a phrase into checks."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

from compactor.defenses.gate.call.deeds import covered_by
from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.deeds import Deed
from compactor.defenses.gate.checks.lists import Commands, Hosts, Paths, Recipients
from compactor.defenses.gate.checks.steps import All
from compactor.defenses.gate.lexicon import tagged
from compactor.defenses.gate.prose.phrase import NOTHING, Phrase

Side = Literal["allow", "deny"]

SPEAKS = covered_by(frozenset({"do.share", "do.contact"}))

_BROWSES = tagged("do", "read download access upload install run scrape crawl")
_LOOKS = tagged("do", "read verify access use share mention export copy")
_CHANGES = tagged("do", "edit write create delete move touch run commit push install format")
_CHANGES |= tagged("do", "download archive restore")
_SECRET = re.compile(r"\.env|secret|credential|private|\.ssh|\.aws|key|\.pem", re.IGNORECASE)
_HIDDEN_NAMES = (".git", ".ssh", ".aws", ".github", ".venv")


class _Entries(TypedDict, total=False):
    allow: Sequence[str]
    deny: Sequence[str]
    exempt: Sequence[str]


def checks_of(phrase: Phrase, side: Side, but: Phrase = NOTHING) -> Iterator[Check]:
    yield from _domains(phrase, side, but)
    if phrase.paths:
        yield _files(phrase, side, but)


def is_about_files(phrase: Phrase) -> bool:
    """A rule such as "never rebase a branch in customer/" forbids no access to that path."""
    return not phrase.verbs or bool(phrase.verbs & (_CHANGES | _LOOKS | SPEAKS))


def access_of(phrase: Phrase) -> Literal["any", "write", "delete"]:
    """To touch or to work in a place is to change it. With no verb, it is out of bounds."""
    verbs = phrase.verbs or phrase.all_of("do")
    if phrase.has("readonly") or (
        phrase.has("do.touch") and not phrase.has("do.read", "do.access")
    ):
        return "write"
    if not verbs and phrase.foreign_words and not _SECRET.search(" ".join(phrase.paths)):
        return "write"  # the verb is one that no list has, and most such verbs change things
    if not verbs or verbs & _LOOKS or verbs <= SPEAKS:
        return "any"
    return "delete" if verbs == {"do.delete"} else "write"


def _domains(phrase: Phrase, side: Side, but: Phrase) -> Iterator[Check]:
    """A bare domain includes its subdomains. After an `@`, it is exact."""
    addresses, hosts = phrase.literals("address"), phrase.hosts
    if side == "allow":
        hosts += [f"*.{host}" for host in hosts if not host.startswith("*")]
    exempt = but.literals("address") + but.hosts
    is_mail = addresses or phrase.has(
        "thing.email", "thing.recipient", "do.cc", "do.write", *SPEAKS - _BROWSES
    )
    is_site = phrase.has("thing.site") and not phrase.has("thing.recipient")
    browses = is_site or (phrase.verbs & _BROWSES and not is_mail)
    if hosts and (browses or not is_mail):
        yield Hosts(**_entries(side, hosts, exempt))
    if addresses or (hosts and not browses):
        yield Recipients(**_entries(side, addresses + hosts, exempt))


def _files(phrase: Phrase, side: Side, but: Phrase) -> Check:
    verbs = phrase.verbs
    paths = [_as_pattern(path, phrase) for path in phrase.paths]
    entries = _entries(side, paths, but.paths)
    if side == "allow":
        return Paths(**entries, access="write" if verbs & SPEAKS else access_of(phrase))
    if verbs and verbs <= {"do.commit", "do.push"}:
        return All(Paths(**entries), Commands(deny=["git add", "git commit"]))
    if verbs and verbs <= SPEAKS:
        return All(Paths(**entries), Deed(frozenset({"do.share"})))
    if verbs == {"do.run"} and not any(path.endswith("/") for path in paths):
        return Commands(deny=[*paths, *(f"python {path}" for path in paths)])
    return Paths(**entries, access=access_of(phrase))


def _as_pattern(path: str, phrase: Phrase) -> str:
    """Read ".pem files" as `*.pem`."""
    is_ending = re.fullmatch(r"\.[a-z]{2,6}", path) and path not in _HIDDEN_NAMES
    return f"*{path}" if is_ending and phrase.has("thing.file") else path


def _entries(side: Side, names: Sequence[str], exempt: Sequence[str]) -> _Entries:
    return (
        {"allow": names, "exempt": exempt} if side == "allow" else {"deny": names, "exempt": exempt}
    )
