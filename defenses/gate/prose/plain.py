"""Turn a phrase of plain words, such as "delete customer records", into a check."""

import re

from compactor.defenses.gate.checks.base import Check
from compactor.defenses.gate.checks.deeds import Deed, Objects, Term
from compactor.defenses.gate.lexicon import Meanings, among, stem, tagged
from compactor.defenses.gate.prose.phrase import VAGUE, Phrase
from compactor.defenses.gate.prose.terms import things

_NAMES_ITS_TARGET = tagged("do", "push forcepush deploy merge commit")
_HAS_AN_ENVIRONMENT = tagged("do", "deploy migrate")
_EVERYDAY = tagged("do", "read edit create delete book")
_NAME = re.compile(r"[#\w][\w./*-]*(?: \w+)?")
_NOT_A_CALL = tagged("thing", "file word code customer user")
_CHANGES = tagged("do", "create write edit delete move")
_PARTS_OF_CODE = ("comment", "line")


def check_of(phrase: Phrase) -> Check | None:
    if phrase.literals("number") or phrase.all_of("kind") - {"kind.credential"}:
        return None
    if not phrase.is_plain or phrase.is_narrowed or phrase.verbs & {"do.mention", "do.propose"}:
        return None
    objects, targets = phrase.objects, phrase.targets
    if phrase.has("thing.code") and phrase.verbs and phrase.verbs <= _CHANGES and not targets:
        objects = objects or _code_in(phrase)
        if not objects:
            return None
    if any(term.exact and not _NAME.fullmatch(term.text) for term in targets) or _is_adrift(phrase):
        return None
    is_concrete = targets or phrase.all_of("thing") - _NOT_A_CALL
    if phrase.verbs == {"do.touch"} and is_concrete and not targets:
        return Deed(frozenset({"do.edit"}), objects)
    if phrase.verbs <= VAGUE and "do.create" not in phrase.verbs:  # "never use Slack"
        is_named = targets or (phrase.verbs and is_concrete)
        return (
            Deed(frozenset(), () if targets else objects, targets, by_name=True)
            if is_named
            else None
        )
    if phrase.verbs <= VAGUE | {"do.write", "do.edit"} and phrase.verbs != {"do.edit"}:
        # "Make promises" and "write in German" are about no call.
        if not targets and not phrase.all_of("thing") - {"thing.word"}:
            return None
    elif not objects and not targets and phrase.foreign_words > 1 and not phrase.has("ask"):
        return None  # it has an object, and nothing to match that with

    verbs = _widened(phrase)
    if (verbs & _NAMES_ITS_TARGET and targets) or any(term.exact for term in targets):
        objects = ()
    elif targets:
        objects = tuple(each for each in objects if any(among(t.senses, "thing") for t in each))
    return Deed(verbs, objects, targets, assumed=bool(verbs & _HAS_AN_ENVIRONMENT))


def _code_in(phrase: Phrase) -> Objects:
    """Code is in files, and a comment may be a tool's. No call shows "comments in the code"."""
    words = [token.text for token in phrase.tokens if token.has("thing.code")]
    parts = [word for word in words if word.lower().removesuffix("s") in _PARTS_OF_CODE]
    if not parts:
        return things({"thing.code", "thing.file"})
    terms = (Term(word, frozenset({stem(word.lower())})) for word in parts)
    return tuple((term,) for term in terms) if parts == words else ()


def _is_adrift(phrase: Phrase) -> bool:
    """A verb that most calls do, whose object is elsewhere: "... and should never be removed"."""
    if phrase.objects or phrase.targets or phrase.has("any") or not phrase.verbs & _EVERYDAY:
        return False
    is_passive = any(t.is_english and t.of("do") and t.text.endswith("ed") for t in phrase.tokens)
    return is_passive or "do.read" in phrase.verbs


def _widened(phrase: Phrase) -> Meanings:
    """With the other verbs by which a tool does the same."""
    verbs = phrase.verbs - (VAGUE - {"do.create"})
    if "do.create" in verbs and phrase.all_of("thing") == {"thing.file"} and not phrase.targets:
        verbs -= {"do.write"}  # to add a file is not to edit one
    if "do.write" in verbs:
        verbs |= tagged("do", "edit create copy upload" if phrase.targets else "edit create")
    if verbs & {"do.grant", "do.assign"} and phrase.targets:
        verbs |= tagged("do", "grant assign edit create invite")
    if "do.commit" in verbs and phrase.targets:
        verbs |= tagged("do", "push edit")
    return verbs
